"""Chooses between the export and the API."""

from collections.abc import Iterator

from harvesters.disqus.api import DisqusClient
from harvesters.disqus.estimate import estimate_api
from harvesters.disqus.export import ExportReader
from harvesters.disqus.settings import DisqusSettings
from harvesters.disqus.walk import ApiWalk, first_task
from harvesters.kit.passes import ReadFiles
from slicecore.adapter import LOCAL, Adapter, Context, Estimate, Output, PostAddresses, Task


class DisqusAdapter(Adapter[DisqusSettings]):
    Settings = DisqusSettings

    def first_tasks(self) -> list[Task]:
        if self.settings.files:
            return [Task.of(ReadFiles(), "files", LOCAL)]
        return [first_task(self.settings, self.selection)]

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        if self.settings.files:
            return ExportReader(self.settings, self.selection, ctx).run()
        return ApiWalk(self.settings, self.selection, ctx).run(task)

    def estimate(self, ctx: Context) -> Estimate:
        if self.settings.files:
            return ExportReader(self.settings, self.selection, ctx).estimate()
        return estimate_api(self.settings, self.selection, ctx)

    def standing_posts(self, posts: PostAddresses, ctx: Context) -> set[str]:
        """A site's owner can merge threads, which moves their comments."""
        return set(filter(DisqusClient(ctx.http, self.settings).shows_post, posts))
