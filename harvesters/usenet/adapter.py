"""Chooses between the files and the news server."""

from collections.abc import Iterator

from harvesters.kit.passes import ReadFiles
from harvesters.mail.files import MailboxReader
from harvesters.usenet.estimate import estimate_server
from harvesters.usenet.nntp import ConnectionPool
from harvesters.usenet.server import ListGroups, NewsServer
from harvesters.usenet.settings import UsenetSettings
from slicecore.adapter import LOCAL, Adapter, Context, Estimate, Output, Task
from slicecore.window import Selection


class UsenetAdapter(Adapter[UsenetSettings]):
    Settings = UsenetSettings

    def __init__(self, settings: UsenetSettings, selection: Selection) -> None:
        super().__init__(settings, selection)
        self._pool = ConnectionPool(settings)

    def first_tasks(self) -> list[Task]:
        if self.settings.files:
            return [Task.of(ReadFiles(), "files", LOCAL)]
        return [Task.of(ListGroups(), "groups", self.settings.host)]

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        if self.settings.files:
            return MailboxReader(self.settings, self.selection, ctx).run()
        return NewsServer(self.settings, self.selection, ctx, self._pool).run(task)

    def estimate(self, ctx: Context) -> Estimate:
        if self.settings.files:
            return MailboxReader(self.settings, self.selection, ctx).estimate()
        server = NewsServer(self.settings, self.selection, ctx, self._pool)
        return estimate_server(server, self.settings, self.selection.window)

    def close(self) -> None:
        self._pool.close()
