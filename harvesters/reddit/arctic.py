"""Cuts a slice from the Arctic Shift archive of Reddit."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import islice
from math import ceil

from harvesters.kit.id_set import IdSet
from harvesters.reddit.arctic_client import IDS_PER_CALL, PAGE, ArcticClient, TimedOut
from harvesters.reddit.settings import RedditSettings
from harvesters.reddit.things import (
    SITE,
    Thing,
    checked,
    created,
    flattened,
    records_of,
    thread_id,
    thread_number,
)
from slicecore.adapter import Adapter, Checkpoint, Context, Estimate, Output, Task
from slicecore.errors import Later, Missed, SourceError, Unavailable
from slicecore.records import Gap, Reason
from slicecore.urls import host_of
from slicecore.window import END, Select

_BASE_URL = "https://arctic-shift.photon-reddit.com"
_LARGEST_TREE = 5000  # A larger one could pass the limit on a reply's size.
_SHORT_TAIL = timedelta(31)


class ArcticShift(Adapter[RedditSettings]):
    def first_tasks(self) -> Iterable[Task]:
        start = max(int(self.selection.window.start.timestamp()), 0)
        lists_comments = self._sweeps or self.selection.mode != Select.STARTED
        for name in self.settings.subreddits:
            yield self._search("posts", {"subreddit": name}, start, is_first=True)
            if lists_comments:
                yield self._search("comments", {"subreddit": name}, start)

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        steps = {"search": self._page, "tree": self._tree, "older": self._older_threads}
        return steps[task.args["step"]](task.args, ArcticClient(ctx.http, self._base_url), ctx)

    def estimate(self, ctx: Context) -> Estimate:
        api = ArcticClient(ctx.http, self._base_url)
        estimate = Estimate(host=host_of(self._base_url))
        try:
            threads, comments = self._count(api, "posts"), self._count(api, "comments")
        except (Missed, Unavailable, Later) as fault:
            estimate.notes.append(f"Arctic Shift gave no counts: {fault}")
            return estimate
        pages = ceil(comments / PAGE) if self._sweeps or self.selection.mode == Select.ACTIVE else 0
        listings = threads // PAGE + len(self.settings.subreddits)
        estimate.threads, estimate.posts = threads, threads + comments
        estimate.requests = listings + pages + (0 if self._sweeps else threads)
        estimate.notes.append("Counts what is dated in the window, whichever thread it is in.")
        return estimate

    @property
    def _base_url(self) -> str:
        return self.settings.base_url or _BASE_URL

    @property
    def _sweeps(self) -> bool:
        """Whether replies end so soon that listing them all beats a call for each thread."""
        window, horizon = self.selection.window, self.selection.horizon
        tail = max(window.end - window.start, _SHORT_TAIL)
        return self.selection.mode != Select.ACTIVE and horizon - window.end <= tail

    def _search(self, kind: str, query: Thing, start: int, is_first: bool = False) -> Task:
        args = {"step": "search", "kind": kind, "query": query, "start": start, "first": is_first}
        key = f"{kind} of {next(iter(query.values()))} from {start}"
        return Task(key, host_of(self._base_url), args, priority=int("subreddit" in query))

    def _page(self, args: Thing, api: ArcticClient, ctx: Context) -> Iterator[Output]:
        kind, query, window = args["kind"], args["query"], self.selection.window
        stores_comments = kind == "comments" and (self._sweeps or "link_id" in query)
        end = self.selection.horizon if stores_comments else window.end
        page = api.page(kind, query, args["start"], None if end == END else int(end.timestamp()))
        if args["first"] and not page.things:
            _expect_known(api, query["subreddit"])
        in_window = [thing for thing in page.things if created(thing) in window]
        if kind == "posts":
            yield from self._threads(in_window, ctx)
        elif "subreddit" in query and self.selection.mode != Select.STARTED:
            yield self._note_active(in_window, f"{query['subreddit']} {args['start']}", ctx)
        if stores_comments:
            yield from records_of(page.things, self.selection)
        if page.gap:
            yield page.gap
        if page.following:
            yield self._search(kind, query, page.following)

    def _threads(self, submissions: list[Thing], ctx: Context) -> Iterator[Output]:
        IdSet(ctx.state, "stored").add(map(thread_number, submissions))
        yield from records_of(submissions, self.selection)
        # The archive's num_comments can be that of the first minute, so even 0 proves nothing.
        for submission in () if self._sweeps else submissions:
            link_id = f"t3_{submission['id']}"
            if PAGE <= (submission.get("num_comments") or 0) <= _LARGEST_TREE:
                args = {"step": "tree", "link_id": link_id}
                yield Task(f"tree of {link_id}", host_of(self._base_url), args)
            else:
                yield self._search("comments", {"link_id": link_id}, 0)

    def _tree(self, args: Thing, api: ArcticClient, ctx: Context) -> Iterator[Output]:
        query = {"link_id": args["link_id"]}
        try:
            comments, stubs = flattened(api.data("comments/tree", **query, limit=2 * _LARGEST_TREE))
        except TimedOut:
            comments, stubs = [], []
        yield from records_of(map(checked, comments), self.selection)
        if stubs or not comments:
            yield self._search("comments", query, 0)

    def _note_active(self, comments: list[Thing], page: str, ctx: Context) -> Task:
        """Threads are looked up once the listings end, so that each call is a full one."""
        for comment in comments:
            ctx.state.set(f"active:{thread_id(comment)}", True)
        return Task(f"threads of {page}", host_of(self._base_url), {"step": "older"}, phase=1)

    def _older_threads(self, args: Thing, api: ArcticClient, ctx: Context) -> Iterator[Output]:
        while keys := [key for key, _ in islice(ctx.state.scan("active:"), IDS_PER_CALL)]:
            ids = [key.removeprefix("active:") for key in keys]
            stored = IdSet(ctx.state, "stored").among(int(each, 36) for each in ids)
            unknown = [each for each in ids if int(each, 36) not in stored]
            found = api.by_ids("posts", unknown)
            yield from self._threads(found, ctx)
            for absent in sorted(set(unknown) - {submission["id"] for submission in found}):
                detail = "Arctic Shift has comments of the window, but not their submission"
                yield Gap(Reason.NOT_SAVED, f"{SITE}/comments/{absent}/", detail, retry=False)
            for key in keys:
                ctx.state.set(key, None)
            yield Checkpoint(True)

    def _count(self, api: ArcticClient, kind: str) -> int:
        window = self.selection.window
        query = {"aggregate": "created_utc", "frequency": "year"}
        if window.end != END:
            after = max(int(window.start.timestamp()) - 1, 0)
            query |= {"after": str(after), "before": str(int(window.end.timestamp()))}
        return sum(
            int(period["count"])
            for name in self.settings.subreddits
            for period in api.data(f"{kind}/search/aggregate", subreddit=name, **query)
        )


def _expect_known(api: ArcticClient, subreddit: str) -> None:
    if not api.data("posts/search", subreddit=subreddit, limit=1):
        raise SourceError(
            f"Arctic Shift has no post of r/{subreddit}, of any date. Check the spelling. "
            "Private and quarantined subreddits are not archived."
        )
