"""Harvests a window from the Arctic Shift archive of Reddit."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice
from math import ceil

from harvesters.kit.checks import count_check
from harvesters.kit.id_set import IdSet
from harvesters.kit.updates import ReadLog
from harvesters.reddit.arctic_client import IDS_PER_CALL, PAGE, ArcticClient, SearchPage, TimedOut
from harvesters.reddit.arctic_tasks import (
    CheckTotal,
    FindOlderSubmissions,
    ListNewComments,
    ReadArchivedTree,
    SearchThings,
)
from harvesters.reddit.settings import RedditSettings
from harvesters.reddit.things import (
    COMMENT_COUNTS,
    SITE,
    Thing,
    checked,
    count_slack,
    counted_comments,
    created,
    flattened,
    records_of,
    thread_id,
    thread_number,
)
from slicecore.adapter import Adapter, Checkpoint, Context, Estimate, Output, Task
from slicecore.errors import Later, Missed, SourceError, Unavailable
from slicecore.http.messages import Response
from slicecore.records import Check, Gap, Reason
from slicecore.urls import host_of
from slicecore.window import END, Select

_BASE_URL = "https://arctic-shift.photon-reddit.com"
_LARGEST_TREE = 5000  # A larger one could pass the limit on a reply's size.
_SHORT_TAIL = timedelta(31)
_LACKING = "Arctic Shift lacks the rest: try `api: reddit` or the dumps, or --refresh later"


class ArcticShift(Adapter[RedditSettings]):
    def first_tasks(self) -> Iterable[Task]:
        for name in self.settings.subreddits:
            query = {"subreddit": name}
            yield self._task(SearchThings("posts", query, self._start, first=True, found=0))
            if self._lists_comments:
                yield self._task(SearchThings("comments", query, self._start, found=0))

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        api = ArcticClient(ctx.http, self._base_url)
        kinds = (SearchThings, CheckTotal, ListNewComments, ReadArchivedTree, FindOlderSubmissions)
        match task.args_as(*kinds):
            case SearchThings() as search:
                return self._page(search, api, ctx)
            case CheckTotal(search):
                return self._check_total(search, api)
            case ListNewComments(subreddit, start):
                return self._new_comments(subreddit, start, api, ctx)
            case ReadArchivedTree(link_id, counted):
                return self._tree(link_id, counted, api, ctx)
            case _:
                return self._older_threads(api, ctx)

    def estimate(self, ctx: Context) -> Estimate:
        api = ArcticClient(ctx.http, self._base_url)
        estimate = Estimate(host=host_of(self._base_url))
        names = self.settings.subreddits
        try:
            threads = sum(self._count(api, "posts", name) for name in names)
            comments = sum(self._count(api, "comments", name) for name in names)
        except (Missed, Unavailable, Later) as fault:
            estimate.notes.append(f"Arctic Shift gave no counts: {fault}")
            return estimate
        pages = (
            ceil(comments / PAGE)
            if self._lists_all_comments or self.selection.mode == Select.ACTIVE
            else 0
        )
        totals = len(names) * (1 + self._lists_comments)
        listings = threads // PAGE + len(names) + totals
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

    @property
    def _lists_comments(self) -> bool:
        return self._lists_all_comments or self.selection.mode != Select.STARTED

    @property
    def _start(self) -> int:
        return max(int(self.selection.window.start.timestamp()), 0)

    def _task(self, search: SearchThings) -> Task:
        (subject,) = search.query.values()
        key = f"{search.things} of {subject} from {search.start}" + " again" * search.is_repeat
        priority = int("subreddit" in search.query)
        return Task.of(search, key, host_of(self._base_url), priority=priority)

    def _page(self, search: SearchThings, api: ArcticClient, ctx: Context) -> Iterator[Output]:
        query, window = search.query, self.selection.window
        is_of_comments = search.things == "comments"
        if ctx.is_update and is_of_comments and "subreddit" in query:
            return  # ListNewComments takes its place.
        stores_comments = is_of_comments and (self._lists_all_comments or "link_id" in query)
        end = self.selection.horizon if stores_comments else window.end
        page = api.page(search.things, query, search.start, _last_second(end))
        if search.first and not page.results[0].data:
            _expect_known(api, query["subreddit"])
        if search.first and ctx.is_update:
            since = max(ReadLog(ctx).looks_back_to, self._start)
            yield from self._new_comments_task(query["subreddit"], since)
        for things, response in page.results:
            in_window = [thing for thing in things if created(thing) in window]
            if not is_of_comments:
                yield from self._threads(in_window, response, ctx)
            elif "subreddit" in query and self.selection.mode != Select.STARTED:
                yield self._note_active(in_window, f"{query['subreddit']} {search.start}", ctx)
            if stores_comments:
                yield from records_of(_new(things, ctx), self.selection, response)
        yield from self._after_page(search, page)

    def _after_page(self, search: SearchThings, page: SearchPage) -> Iterator[Output]:
        """Count a page, and go on to the next one or to the search's check."""
        if search.found is not None:
            end = END if "link_id" in search.query else self.selection.window.end
            search = replace(search, found=search.found + page.count(search.start, end.timestamp()))
        if page.gap:
            yield page.gap
            search = replace(search, found=None)
        if page.following:
            yield self._task(replace(search, start=page.following, first=False))
        elif "link_id" in search.query:
            yield from self._check_thread(search)
        elif search.found is not None:
            key = f"total of {self._task(search).key}"
            yield Task.of(CheckTotal(search), key, host_of(self._base_url))

    def _check_thread(self, search: SearchThings) -> Iterator[Output]:
        counted, found = search.counted, search.found
        thread = search.query["link_id"].removeprefix("t3_")
        if counted is None or found is None:
            yield Check(COMMENT_COUNTS, None, detail="there is no count", subject=thread)
        elif found < counted and self.selection.horizon < datetime.now(UTC):
            yield Check(COMMENT_COUNTS, None, detail="it counts later replies too", subject=thread)
        elif found < counted - count_slack(counted) and not search.is_repeat:
            yield self._task(replace(search, start=0, found=0, is_repeat=True))
        else:
            yield from _thread_check(thread, counted, found)

    def _check_total(self, search: SearchThings, api: ArcticClient) -> Iterator[Output]:
        name, found = search.query["subreddit"], search.found or 0
        check = f"{search.things} in window"
        try:
            total = self._count(api, search.things, name, margin=0)
        except (Missed, TimedOut):
            yield Check(check, None, detail="Arctic Shift gave no total", subject=name)
            return
        if found < total and not search.is_repeat:
            yield self._task(
                replace(search, start=self._start, first=False, found=0, is_repeat=True)
            )
            return
        url, advice = f"{SITE}/r/{name}/", f"Its list of {search.things} is short: try --refresh"
        yield from count_check(check, name, total, found, url=url, advice=advice, retry=False)

    def _new_comments_task(self, subreddit: str, start: int) -> Iterator[Task]:
        if start < self.selection.horizon.timestamp():
            args, key = ListNewComments(subreddit, start), f"new in {subreddit} from {start}"
            yield Task.of(args, key, host_of(self._base_url), priority=2)

    def _new_comments(
        self, subreddit: str, start: int, api: ArcticClient, ctx: Context
    ) -> Iterator[Output]:
        """The archive stops updating a thread's count, so only this list shows late replies."""
        end = _last_second(self.selection.horizon)
        page = api.page("comments", {"subreddit": subreddit}, start, end)
        for comments, response in page.results:
            held = ReadLog(ctx).versions(map(thread_id, comments))
            wanted = [c for c in comments if self._lists_all_comments or thread_id(c) in held]
            yield from records_of(_new(wanted, ctx), self.selection, response)
            others = [each for each in comments if thread_id(each) not in held]
            active = [each for each in others if created(each) in self.selection.window]
            if active and self.selection.mode != Select.STARTED:
                yield self._note_active(active, f"{subreddit} {start}", ctx)
        if page.gap:
            yield page.gap
        if page.following:
            yield from self._new_comments_task(subreddit, page.following)

    def _threads(
        self, submissions: list[Thing], response: Response, ctx: Context
    ) -> Iterator[Output]:
        IdSet(ctx.state, "stored").add(map(thread_number, submissions))
        log = ReadLog(ctx)
        changed = log.take_changed({s["id"]: counted_comments(s) or 0 for s in submissions})
        submissions = [each for each in submissions if each["id"] in changed]
        yield from records_of(submissions, self.selection, response)
        for submission in submissions:
            if not self._lists_all_comments or submission["created_utc"] < log.looks_back_to:
                yield self._comments_task(submission)

    def _comments_task(self, submission: Thing) -> Task:
        link_id, counted = f"t3_{submission['id']}", counted_comments(submission)
        # The archive's num_comments can be that of the first minute, so even 0 proves nothing.
        if counted and PAGE <= counted <= _LARGEST_TREE:
            tree = ReadArchivedTree(link_id, counted)
            return Task.of(tree, f"tree of {link_id}", host_of(self._base_url))
        return self._task(
            SearchThings("comments", {"link_id": link_id}, 0, found=0, counted=counted)
        )

    def _tree(
        self, link_id: str, counted: int, api: ArcticClient, ctx: Context
    ) -> Iterator[Output]:
        paged_search = SearchThings("comments", {"link_id": link_id}, 0, found=0, counted=counted)
        try:
            tree, response = api.call("comments/tree", link_id=link_id, limit=2 * _LARGEST_TREE)
        except TimedOut:
            yield self._task(paged_search)
            return
        comments, stubs = flattened(tree["data"])
        yield from records_of(_new(list(map(checked, comments)), ctx), self.selection, response)
        if stubs or not comments or len(comments) < counted - count_slack(counted):
            yield self._task(replace(paged_search, is_repeat=True))
        else:
            yield from _thread_check(link_id.removeprefix("t3_"), counted, len(comments))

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

    def _count(self, api: ArcticClient, kind: str, subreddit: str, margin: int = 1) -> int:
        """Count the window's things. Without a `margin`, its edge seconds may be left out."""
        window = self.selection.window
        query: Thing = {"aggregate": "created_utc", "frequency": "year", "subreddit": subreddit}
        if window.end != END:
            before = int(window.end.timestamp()) - 1 + margin
            query |= {"after": max(self._start - margin, 0), "before": before}
        wrapper, response = api.call(f"{kind}/search/aggregate", **query)
        try:
            return sum(int(period["count"]) for period in wrapper["data"])
        except (KeyError, TypeError, ValueError):
            raise Missed(Reason.NOT_UNDERSTOOD, response.url, "it holds no counts") from None


def _last_second(end: datetime) -> int | None:
    return None if end == END else int(end.timestamp())


def _new(comments: list[Thing], ctx: Context) -> list[Thing]:
    times = {comment["id"]: comment["created_utc"] for comment in comments}
    new = ReadLog(ctx, "comment").new_posts(times)
    return [comment for comment in comments if comment["id"] in new]


def _thread_check(thread: str, counted: int, found: int) -> Iterator[Output]:
    url, slack = f"{SITE}/comments/{thread}/", count_slack(counted)
    return count_check(
        COMMENT_COUNTS, thread, counted, found, url=url, advice=_LACKING, slack=slack
    )


def _expect_known(api: ArcticClient, subreddit: str) -> None:
    if not api.call("posts/search", subreddit=subreddit, limit=1).data["data"]:
        raise SourceError(
            f"Arctic Shift has no post of r/{subreddit}, of any date. Check the spelling. "
            "Private and quarantined subreddits are not archived."
        )
