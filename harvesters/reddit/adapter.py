"""Hands a Reddit source to the backend that its settings choose."""

from collections.abc import Iterable, Iterator

from harvesters.reddit.arctic import ArcticShift
from harvesters.reddit.dumps import Dumps
from harvesters.reddit.settings import RedditSettings
from slicecore.adapter import Adapter, Context, Estimate, Output, Task
from slicecore.window import Selection


class RedditAdapter(Adapter[RedditSettings]):
    Settings = RedditSettings

    def __init__(self, settings: RedditSettings, selection: Selection) -> None:
        super().__init__(settings, selection)
        self._backend = _backend_class(settings.route)(settings, selection)

    def first_tasks(self) -> Iterable[Task]:
        return self._backend.first_tasks()

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        return self._backend.run(task, ctx)

    def estimate(self, ctx: Context) -> Estimate:
        return self._backend.estimate(ctx)


def _backend_class(route: str) -> type[Adapter[RedditSettings]]:
    if route == "reddit":
        from harvesters.reddit.official import OfficialApi  # praw is slow to import.

        return OfficialApi
    return Dumps if route == "files" else ArcticShift
