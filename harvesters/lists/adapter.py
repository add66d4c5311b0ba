"""The adapter that all list archives share, with its estimate for `plan`."""

from collections.abc import Iterator
from math import ceil
from typing import ClassVar, TypeVar

from harvesters.kit.estimates import STORED_BYTES_PER_POST
from harvesters.kit.passes import ReadFiles
from harvesters.lists.harvest import ListHarvest
from harvesters.lists.server import ListServer, Volume, overlap
from harvesters.lists.settings import ListSettings
from harvesters.lists.starts import VOLUMES_BACK_FOR_POSTS
from harvesters.lists.tasks import FindLists
from harvesters.lists.volumes import VolumeFiles, VolumeReader
from harvesters.mail.files import MailboxReader
from slicecore.adapter import LOCAL, Adapter, Context, Estimate, Output, Task
from slicecore.urls import host_of
from slicecore.window import Select, Selection

T = TypeVar("T")
_BOARD_KEYS = ("encoding", "include_forums", "exclude_forums", "max_reply_mb", "thorough")
_SAMPLED_LISTS = 5
_SAMPLED_VOLUMES = 4
_NOTE = (
    "From a sample of the window's volumes. It counts the messages dated in the window. Fewer "
    "requests are needed if the earlier volumes soon give every thread its start."
)


class ListAdapter(Adapter[ListSettings]):
    """A subclass names the `Server` that knows one kind of archive's addresses."""

    Settings: ClassVar[type[ListSettings]] = ListSettings
    Server: ClassVar[type[ListServer]]

    def __init__(self, settings: ListSettings, selection: Selection) -> None:
        super().__init__(settings, selection)
        self._files = VolumeFiles()

    def first_tasks(self) -> list[Task]:
        if self.settings.files:
            return [Task.of(ReadFiles(), "files", LOCAL)]
        return [FindLists(str(self.settings.url)).task()]

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        if self.settings.files:
            return MailboxReader(self.settings, self.selection, ctx).run()
        server = self.Server(self.selection, ctx)
        return ListHarvest(server, self._settings_in(ctx), ctx, self._files).run(task)

    def estimate(self, ctx: Context) -> Estimate:
        if self.settings.files:
            return MailboxReader(self.settings, self.selection, ctx).estimate()
        url, server = str(self.settings.url), self.Server(self.selection, ctx)
        harvest = ListHarvest(server, self._settings_in(ctx), ctx, self._files)
        lists = harvest.wanted_lists(url)
        sampled_lists = _spread(lists, _SAMPLED_LISTS)
        posts = threads = requests = 0.0
        for mailing_list in sampled_lists:
            weight = len(lists) / len(sampled_lists)
            needed, earlier = harvest.divide(mailing_list)
            if self.selection.mode == Select.POSTS:
                earlier = earlier[:VOLUMES_BACK_FOR_POSTS]
            inside = [each for each in needed if overlap(each.period, self.selection.window)]
            counting = len(inside) * server.REQUESTS_TO_COUNT
            requests += weight * (1 + len(needed) + len(earlier) + counting)
            sample = _spread(inside, _SAMPLED_VOLUMES)
            for volume in sample:
                messages, openings = self._count(server, volume)
                posts += weight * messages * len(inside) / len(sample)
                threads += weight * openings * len(inside) / len(sample)
        total = round(requests) + 2
        seconds, size = total * ctx.http.settings.delay, round(posts) * STORED_BYTES_PER_POST
        return Estimate(
            round(threads), round(posts), total, seconds, size, host_of(url), notes=[_NOTE]
        )

    def close(self) -> None:
        self._files.close()

    def _settings_in(self, ctx: Context) -> ListSettings:
        """A source that was recognised by its address has its keys in the settings of a board."""
        given = ctx.http.settings
        shared = given.model_fields_set.intersection(_BOARD_KEYS)
        return self.settings.model_copy(update={key: getattr(given, key) for key in shared})

    def _count(self, server: ListServer, volume: Volume) -> tuple[int, int]:
        """Return how many of a volume's messages are in the window, and how many open a thread."""
        self._files.download(server, volume)
        opens = {}
        for batch in VolumeReader(volume, self._files.path(volume), self.settings).batches():
            for message in batch:
                moment = message.dated.moment if message.dated else None
                is_own = moment in volume.period or not volume.has_whole_threads
                if moment in self.selection.window and is_own:
                    opens[message.id] = not message.references
        return len(opens), sum(opens.values())


def _spread(items: list[T], most: int) -> list[T]:
    return items[:: ceil(len(items) / most) or 1]
