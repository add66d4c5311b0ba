"""Cuts a slice from the Arctic Shift archive of Reddit."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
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
from slicecore.adapter import Adapter, Checkpoint, Context, Estimate, Output, Task, TaskArgs
from slicecore.errors import Later, Missed, SourceError, Unavailable
from slicecore.http.messages import Response
from slicecore.records import Gap, Reason
from slicecore.urls import host_of
from slicecore.window import END, Select

_BASE_URL = "https://arctic-shift.photon-reddit.com"
_LARGEST_TREE = 5000  # A larger one could pass the limit on a reply's size.
_SHORT_TAIL = timedelta(31)


@dataclass
class SearchThings(TaskArgs):
    """Read a page of `things`, "posts" or "comments", from the Unix time `start` on."""

    kind = "search"
    things: str
    query: dict[str, str]
    start: int
    first: bool = False


@dataclass
class ReadArchivedTree(TaskArgs):
    kind = "tree"
    link_id: str


@dataclass
class FindOlderSubmissions(TaskArgs):
    """Look up the threads that began before the window, and have a comment in it."""

    kind = "older"


class ArcticShift(Adapter[RedditSettings]):
    def first_tasks(self) -> Iterable[Task]:
        start = max(int(self.selection.window.start.timestamp()), 0)
        lists_comments = self._lists_all_comments or self.selection.mode != Select.STARTED
        for name in self.settings.subreddits:
            yield self._search("posts", {"subreddit": name}, start, is_first=True)
            if lists_comments:
                yield self._search("comments", {"subreddit": name}, start)

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        api = ArcticClient(ctx.http, self._base_url)
        match task.args_as(SearchThings, ReadArchivedTree, FindOlderSubmissions):
            case SearchThings() as search:
                return self._page(search, api, ctx)
            case ReadArchivedTree(link_id):
                return self._tree(link_id, api)
            case _:
                return self._older_threads(api, ctx)

    def estimate(self, ctx: Context) -> Estimate:
        api = ArcticClient(ctx.http, self._base_url)
        estimate = Estimate(host=host_of(self._base_url))
        try:
            threads, comments = self._count(api, "posts"), self._count(api, "comments")
        except (Missed, Unavailable, Later) as fault:
            estimate.notes.append(f"Arctic Shift gave no counts: {fault}")
            return estimate
        pages = (
            ceil(comments / PAGE)
            if self._lists_all_comments or self.selection.mode == Select.ACTIVE
            else 0
        )
        listings = threads // PAGE + len(self.settings.subreddits)
        estimate.threads, estimate.posts = threads, threads + comments
        estimate.requests = listings + pages + (0 if self._lists_all_comments else threads)
        estimate.notes.append("Counts what is dated in the window, whichever thread it is in.")
        return estimate

    @property
    def _base_url(self) -> str:
        return self.settings.base_url or _BASE_URL

    @property
    def _lists_all_comments(self) -> bool:
        """Whether replies end so soon that listing them all beats a call for each thread."""
        window, horizon = self.selection.window, self.selection.horizon
        tail = max(window.end - window.start, _SHORT_TAIL)
        return self.selection.mode != Select.ACTIVE and horizon - window.end <= tail

    def _search(self, things: str, query: Thing, start: int, is_first: bool = False) -> Task:
        (subject,) = query.values()
        args = SearchThings(things, query, start, is_first)
        key = f"{things} of {subject} from {start}"
        return Task.of(args, key, host_of(self._base_url), priority=int("subreddit" in query))

    def _page(self, search: SearchThings, api: ArcticClient, ctx: Context) -> Iterator[Output]:
        query, window = search.query, self.selection.window
        is_of_comments = search.things == "comments"
        stores_comments = is_of_comments and (self._lists_all_comments or "link_id" in query)
        end = self.selection.horizon if stores_comments else window.end
        last_second = None if end == END else int(end.timestamp())
        page = api.page(search.things, query, search.start, last_second)
        if search.first and not page.results[0].data:
            _expect_known(api, query["subreddit"])
        for things, response in page.results:
            in_window = [thing for thing in things if created(thing) in window]
            if not is_of_comments:
                yield from self._threads(in_window, response, ctx)
            elif "subreddit" in query and self.selection.mode != Select.STARTED:
                yield self._note_active(in_window, f"{query['subreddit']} {search.start}", ctx)
            if stores_comments:
                yield from records_of(things, self.selection, response)
        if page.gap:
            yield page.gap
        if page.following:
            yield self._search(search.things, query, page.following)

    def _threads(
        self, submissions: list[Thing], response: Response, ctx: Context
    ) -> Iterator[Output]:
        IdSet(ctx.state, "stored").add(map(thread_number, submissions))
        yield from records_of(submissions, self.selection, response)
        if not self._lists_all_comments:
            yield from map(self._comments_task, submissions)

    def _comments_task(self, submission: Thing) -> Task:
        link_id = f"t3_{submission['id']}"
        # The archive's num_comments can be that of the first minute, so even 0 proves nothing.
        if PAGE <= (submission.get("num_comments") or 0) <= _LARGEST_TREE:
            return Task.of(ReadArchivedTree(link_id), f"tree of {link_id}", host_of(self._base_url))
        return self._search("comments", {"link_id": link_id}, 0)

    def _tree(self, link_id: str, api: ArcticClient) -> Iterator[Output]:
        paged_search = self._search("comments", {"link_id": link_id}, 0)
        try:
            tree, response = api.call("comments/tree", link_id=link_id, limit=2 * _LARGEST_TREE)
        except TimedOut:
            yield paged_search
            return
        comments, stubs = flattened(tree["data"])
        yield from records_of(map(checked, comments), self.selection, response)
        if stubs or not comments:
            yield paged_search

    def _note_active(self, comments: list[Thing], page: str, ctx: Context) -> Task:
        """Threads are looked up once the listings end, so that each call is a full one."""
        for comment in comments:
            ctx.state.set(f"active:{thread_id(comment)}", True)
        return Task.of(
            FindOlderSubmissions(), f"threads of {page}", host_of(self._base_url), phase=1
        )

    def _older_threads(self, api: ArcticClient, ctx: Context) -> Iterator[Output]:
        while keys := [key for key, _ in islice(ctx.state.scan("active:"), IDS_PER_CALL)]:
            ids = [key.removeprefix("active:") for key in keys]
            stored = IdSet(ctx.state, "stored").among(int(each, 36) for each in ids)
            unknown = [each for each in ids if int(each, 36) not in stored]
            missing = set(unknown)
            for submissions, response in api.by_ids("posts", unknown):
                yield from self._threads(submissions, response, ctx)
                missing -= {submission["id"] for submission in submissions}
            for absent in sorted(missing):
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
            for period in api.call(f"{kind}/search/aggregate", subreddit=name, **query).data["data"]
        )


def _expect_known(api: ArcticClient, subreddit: str) -> None:
    if not api.call("posts/search", subreddit=subreddit, limit=1).data["data"]:
        raise SourceError(
            f"Arctic Shift has no post of r/{subreddit}, of any date. Check the spelling. "
            "Private and quarantined subreddits are not archived."
        )
