"""Makes one source of each Stack Exchange site, and hands it to the API or the dump."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from string import digits

from harvesters.stackexchange.api import StackExchangeWalk
from harvesters.stackexchange.api_client import PAGE, SiteClient
from harvesters.stackexchange.dump import DataDump
from harvesters.stackexchange.dump_files import by_site
from harvesters.stackexchange.items import number_of
from harvesters.stackexchange.settings import ALL, StackExchangeSettings
from harvesters.stackexchange.sites import url_of
from slicecore.adapter import Adapter, Context, Estimate, Output, PostAddresses, Task
from slicecore.errors import ThreadsliceError
from slicecore.http.client import Client
from slicecore.window import Selection


class StackExchangeAdapter(Adapter[StackExchangeSettings]):
    Settings = StackExchangeSettings
    posts_per_lookup = PAGE

    def __init__(self, settings: StackExchangeSettings, selection: Selection) -> None:
        super().__init__(settings, selection)
        self._backend = (DataDump if settings.files else StackExchangeWalk)(settings, selection)

    @classmethod
    def expand(cls, settings: StackExchangeSettings, http: Client) -> list[StackExchangeSettings]:
        """Make a source of each site, since the post ids of different sites overlap."""
        if settings.files:
            return _dumps(settings)
        if settings.site != ALL:
            return [settings]
        try:
            sites = SiteClient(http, settings).sites()
        except ThreadsliceError:
            return [settings]  # Its own task reports the fault, and the other sources go on.
        return [_part(settings, site, site, []) for site in sites] or [settings]

    def first_tasks(self) -> Iterable[Task]:
        return self._backend.first_tasks()

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        return self._backend.run(task, ctx)

    def estimate(self, ctx: Context) -> Estimate:
        return self._backend.estimate(ctx)

    def standing_posts(self, posts: PostAddresses, ctx: Context) -> set[str]:
        """Merging two questions moves the answers and comments of one to the other."""
        api, standing = SiteClient(ctx.http, self.settings), set()
        for path, prefix in (("answers", ""), ("comments", "c")):
            numbers = [each.removeprefix(prefix) for each in posts if each.rstrip(digits) == prefix]
            if numbers:
                found = api.call_site(f"{path}/{';'.join(numbers)}", pagesize=PAGE).data["items"]
                standing |= {f"{prefix}{number_of(item)}" for item in found}
        return standing


def _dumps(settings: StackExchangeSettings) -> list[StackExchangeSettings]:
    groups = by_site(settings.paths())
    if settings.site and settings.site != ALL:
        url = url_of(settings.site)
        named = {key: paths for key, paths in groups.items() if key[0] and url_of(key[0]) == url}
        groups = named or {key: paths for key, paths in groups.items() if not key[0]}
    if len(groups) > 1:
        return [_part(settings, label, site, paths) for (site, label), paths in groups.items()]
    for (site, _), paths in groups.items():
        given = None if settings.site == ALL else settings.site
        return [settings.model_copy(update={"site": site or given, "files": paths})]
    return [settings]


def _part(
    settings: StackExchangeSettings, label: str, site: str | None, files: list[Path]
) -> StackExchangeSettings:
    name = f"{settings.name}/{label}"
    return settings.model_copy(update={"name": name, "site": site, "files": files})
