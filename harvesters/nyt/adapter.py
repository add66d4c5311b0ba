"""Lists the window's articles first, then gets their comments and counts what is missing."""

from collections.abc import Iterator
from dataclasses import dataclass

from harvesters.kit.passes import ReadFiles
from harvesters.nyt.api import ListArticles, ListCommentPage, NytApi, months_of
from harvesters.nyt.counts import CommentCounts
from harvesters.nyt.saved import SavedNytReader
from harvesters.nyt.settings import NytSettings
from slicecore.adapter import LOCAL, Adapter, Context, Estimate, Output, Task, TaskArgs
from slicecore.errors import Missed
from slicecore.records import Reason

_CALLS_PER_DAY = 500


@dataclass
class CountComments(TaskArgs):
    """Report the articles that have fewer comments than they should, after reading them again."""

    kind = "count"
    is_repeat: bool = False


class NytAdapter(Adapter[NytSettings]):
    Settings = NytSettings

    def first_tasks(self) -> list[Task]:
        host = self.settings.host
        months = [Task.of(ListArticles(month), f"month {month}", host) for month in self._months()]
        last = ReadFiles() if self.settings.files else CountComments()
        return [*months, Task.of(last, last.kind, LOCAL, phase=1)]

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        match task.args_as(ListArticles, ListCommentPage, ReadFiles, CountComments):
            case ListArticles(month):
                yield from NytApi(self.settings, self.selection, ctx).month(month)
            case ListCommentPage() as page:
                yield from NytApi(self.settings, self.selection, ctx).comments(page)
            case ReadFiles():
                yield from self._files(ctx)
            case CountComments(is_repeat):
                yield from self._count_comments(ctx, is_repeat)

    def estimate(self, ctx: Context) -> Estimate:
        """Estimate without requests, since listing a month costs as much as harvesting it."""
        settings, calls = self.settings, len(self._months())
        if not settings.uses_api:
            return SavedNytReader(settings, self.selection, ctx).estimate()
        if settings.serves_comments:
            note = f"{calls:,} calls list the articles, and each article takes at least one more."
            return Estimate(host=settings.host, notes=[note])
        days = 0 if settings.is_mirror else max(calls - 1, 0) // _CALLS_PER_DAY
        seconds = max(calls * settings.spacing, days * 86400)
        notes = [] if settings.files else ["Articles only: there is no supported API for comments."]
        return Estimate(requests=calls, seconds=seconds, host=settings.host, notes=notes)

    def _count_comments(self, ctx: Context, is_repeat: bool) -> Iterator[Output]:
        counts, api = CommentCounts(ctx.state), NytApi(self.settings, self.selection, ctx)
        short = [] if is_repeat else list(counts.short_articles())
        if not short:
            yield from counts.checks(self.settings.url_of("community/"), retry=True)
            return
        yield from (api.task_for(ListCommentPage(url, is_repeat=True)) for url in short)
        yield Task.of(CountComments(is_repeat=True), "count again", LOCAL, phase=2)

    def _months(self) -> list[str]:
        return months_of(self.selection) if self.settings.uses_api else []

    def _files(self, ctx: Context) -> Iterator[Output]:
        for month in self._months():
            if not ctx.state.get(f"month:{month}"):
                why = f"they are read once the articles of {month} are listed: run again"
                raise Missed(Reason.UNAVAILABLE, str(self.settings.files[0]), why)
        return SavedNytReader(self.settings, self.selection, ctx).run()
