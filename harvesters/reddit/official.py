"""Harvests a window from Reddit's own API: by listings where they reach, and by id beyond them."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from math import ceil

from harvesters.kit.api import ApiResult
from harvesters.kit.checks import count_check
from harvesters.kit.two_pass import batches
from harvesters.kit.updates import ReadLog
from harvesters.reddit.comment_tree import CommentTree
from harvesters.reddit.id_search import IDS_PER_CALL, ORDERED_SINCE, id_range
from harvesters.reddit.official_client import OfficialClient, submissions_in
from harvesters.reddit.settings import RedditSettings
from harvesters.reddit.things import (
    COMMENT_COUNTS,
    SITE,
    Thing,
    count_slack,
    counted_comments,
    created,
    records_of,
    subreddit_of,
    thread_number,
)
from slicecore.adapter import Adapter, Checkpoint, Context, Estimate, Output, Task, TaskArgs
from slicecore.errors import Later, Missed, SourceError, Unavailable
from slicecore.http.messages import Response
from slicecore.records import Check, Gap, Note, Reason, Thread
from slicecore.urls import host_of
from slicecore.window import Select, Selection, from_epoch, iso

log = logging.getLogger("threadslice")
_OPEN_FOR = timedelta(180)  # Then Reddit archives a thread, unless its subreddit opts out.
_SURELY_WHOLE = 200  # The cap is 1,000, but removed posts count towards it unseen.
_SECONDS_PER_CALL = 0.6  # Reddit allows 100 calls a minute.
_COMMENTS_PER_CALL = 100
_REACH = "listing reaches the window"
_REMOVED = "The rest may be removed comments, which Reddit counts and hides: try the dumps"


@dataclass
class ListSubreddit(TaskArgs):
    """Read the page of newest posts that follows `after`. Earlier pages had `seen` posts."""

    kind = "listing"
    name: str
    after: str | None = None
    seen: int = 0


@dataclass
class ReadCommentTree(TaskArgs):
    """Read a thread that has `counted` comments. It `is_repeat` if a first reading fell short."""

    kind = "tree"
    id: str
    counted: int | None = None
    is_repeat: bool = False


@dataclass
class RecountThreads(TaskArgs):
    """In an update, look up the stored threads by id, since the listings do not reach them."""

    kind = "recount"


@dataclass
class FindIdRange(TaskArgs):
    """Find the ids of the part of the window that the listings do not reach."""

    kind = "bounds"


@dataclass
class ScanIds(TaskArgs):
    kind = "scan"
    start: int
    stop: int


class OfficialApi(Adapter[RedditSettings]):
    def __init__(self, settings: RedditSettings, selection: Selection) -> None:
        super().__init__(settings, selection)
        self._api = OfficialClient(settings)
        look_back = timedelta(0) if selection.mode == Select.STARTED else _OPEN_FOR
        self._earliest = (selection.window.start - look_back).timestamp()

    def first_tasks(self) -> Iterable[Task]:
        return [self._listing_task(ListSubreddit(name)) for name in self.settings.subreddits]

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        match task.args_as(ListSubreddit, ReadCommentTree, ScanIds, RecountThreads, FindIdRange):
            case ListSubreddit() as page:
                return self._listing(page, ctx)
            case ReadCommentTree() as tree:
                return self._tree(tree, ctx)
            case RecountThreads():
                return self._recount(ctx)
            case ScanIds(start, stop):
                return self._scan(range(ctx.checkpoint or start, stop), ctx)
            case _:
                return self._bounds(ctx)

    def estimate(self, ctx: Context) -> Estimate:
        estimate = Estimate(host=host_of(self._api.url))
        try:
            sizes, calls = self._listed_threads(ctx)
            ids = self._unlisted_ids(ctx)
        except (Missed, Unavailable, Later) as fault:
            estimate.notes.append(f"Reddit gave no counts: {fault}")
            return estimate
        calls += sum(ceil(size / _COMMENTS_PER_CALL) for size in sizes)
        estimate.requests = calls + ceil(len(ids) / IDS_PER_CALL)
        estimate.seconds = estimate.requests * max(self.settings.delay, _SECONDS_PER_CALL)
        if ids:
            estimate.notes.append(
                f"{self._cost(ids)}, and at least one more for each thread found."
            )
        else:
            estimate.threads, estimate.posts = len(sizes), len(sizes) + sum(sizes)
        return estimate

    def _task(self, args: TaskArgs, key: str, priority: int = 0, phase: int = 0) -> Task:
        return Task.of(args, key, host_of(self._api.url), priority=priority, phase=phase)

    def _listing_task(self, page: ListSubreddit) -> Task:
        # Listings go first, since new posts push old ones over the cap.
        return self._task(page, f"r/{page.name} {page.after}", priority=-1)

    def _scan_task(self, start: int, stop: int) -> Task:
        return self._task(ScanIds(start, stop), f"ids {start}", priority=1)

    def _listing(self, page: ListSubreddit, ctx: Context) -> Iterator[Output]:
        name = page.name
        listing, response = self._listing_page(page, ctx)
        submissions = submissions_in(listing)
        yield from self._threads(submissions, response, ctx)
        seen = page.seen + len(submissions)
        if submissions:
            oldest = [thread_number(submissions[-1]), submissions[-1]["created_utc"]]
            ctx.state.set(f"oldest:{name}", oldest)
        oldest = ctx.state.get(f"oldest:{name}")
        is_reached = oldest and oldest[1] < self._earliest
        if is_reached:
            yield Check(_REACH, True, subject=name)
        if after := listing["data"].get("after"):
            if not is_reached or self.selection.mode != Select.STARTED:
                yield self._listing_task(ListSubreddit(name, after, seen))
        elif not is_reached and seen < _SURELY_WHOLE:
            yield Note(f"r/{name}", f"r/{name} lists only {seen} posts, taken to be all it has.")
            yield Check(_REACH, True if seen else None, detail="it ends early", subject=name)
        elif not is_reached:
            ctx.state.set(f"unreached:{name}", oldest)
            yield self._task(FindIdRange(), f"bounds for r/{name}", phase=1)
        if not self._api.names_its_user:
            yield Note("user agent", "Reddit asks for your user name: set `contact: /u/NAME`.")
        if self.selection.mode != Select.STARTED:
            text = f"Threads begun over {_OPEN_FOR.days} days before the window were not sought."
            yield Note("look back", f"{text} Reddit's API cannot search comments by date.")

    def _listing_page(self, page: ListSubreddit, ctx: Context) -> ApiResult:
        name = page.name
        try:
            return self._api.call(ctx.http, f"r/{name}/new", limit=100, after=page.after)
        except Missed as missed:
            if page.after or missed.gap.reason not in (Reason.NOT_FOUND, Reason.REFUSED):
                raise
            raise SourceError(
                f"r/{name} does not exist, or is banned, private or quarantined "
                f"({missed.gap.detail}). Check the spelling, or try the dumps."
            ) from None

    def _threads(
        self, submissions: list[Thing], response: Response, ctx: Context
    ) -> Iterator[Output]:
        wanted = [each for each in submissions if self.selection.may_want(created(each))]
        counts = {each["id"]: counted_comments(each) for each in wanted}
        changed = ReadLog(ctx).take_changed(counts)
        wanted = [each for each in wanted if each["id"] in changed]
        yield from records_of(wanted, self.selection, response, escaped=False)
        for thread, counted in counts.items():
            if thread in changed and counted != 0:
                yield self._task(ReadCommentTree(thread, counted), f"tree {thread}")

    def _tree(self, args: ReadCommentTree, ctx: Context) -> Iterator[Output]:
        tree, counted = CommentTree(self._api, args.id, ctx), args.counted
        yield from tree.read(self.selection)
        if counted is None:
            yield Check(COMMENT_COUNTS, None, detail="there is no count", subject=args.id)
            return
        slack = max(count_slack(counted), counted / 2)  # Strict moderators remove that many.
        if tree.found < counted - slack and not args.is_repeat:
            yield self._task(replace(args, is_repeat=True), f"tree {args.id} again")
            return
        url = f"{SITE}/comments/{args.id}/"
        yield from count_check(
            COMMENT_COUNTS, args.id, counted, tree.found, url=url, advice=_REMOVED, slack=slack
        )

    def _recount(self, ctx: Context) -> Iterator[Output]:
        unread = (thread for thread in ReadLog(ctx).ids() if thread > (ctx.checkpoint or ""))
        for threads in batches(unread, most=IDS_PER_CALL):
            found, response = self._api.submissions(ctx.http, [int(each, 36) for each in threads])
            yield from self._threads(found, response, ctx)
            yield Checkpoint(threads[-1])

    def _bounds(self, ctx: Context) -> Iterator[Output]:
        """One search serves every subreddit whose listing fell short."""
        ids = self._unlisted_ids(ctx)
        for key, _ in list(ctx.state.scan("unreached:")):
            ctx.state.set(key, None)
        if ctx.is_update:
            yield self._task(RecountThreads(), "recount")
        if ctx.state.get("before 2008"):
            detail = "listings end early, and ids before 2008 follow no order: use the dumps"
            yield Gap(Reason.LISTING_CAP, SITE, detail, retry=False)
            ctx.state.set("before 2008", None)
        if ids:
            log.warning("%s: %s.", self.settings.name, self._cost(ids))
            yield Note("search by id", f"{self._cost(ids)}. It assumes that ids rise with time.")
            yield self._scan_task(ids.start, ids.stop)

    def _unlisted_ids(self, ctx: Context) -> range:
        unreached = dict(ctx.state.scan("unreached:"))
        if not unreached:
            return range(0)
        known, listed_since = max(unreached.values())
        founded = min(self._founded(key.partition(":")[2], ctx) for key in unreached)
        start = max(self._earliest, founded, ReadLog(ctx).looks_back_to)
        end = self.selection.window.end.timestamp()
        if start < min(ORDERED_SINCE, end):
            ctx.state.set("before 2008", True)
        start, end = max(start, ORDERED_SINCE), min(end, listed_since + 1)
        if start >= end:
            return range(0)
        log.debug(
            "Searching Reddit's ids for the posts of %s to %s",
            iso(from_epoch(start)),
            iso(from_epoch(end)),
        )
        return id_range(lambda ids: self._api.submissions(ctx.http, ids).data, start, end, known)

    def _founded(self, name: str, ctx: Context) -> float:
        try:
            return float(self._api.call(ctx.http, f"r/{name}/about/").data["data"]["created_utc"])
        except Missed:
            return 0

    def _cost(self, ids: range) -> str:
        calls = ceil(len(ids) / IDS_PER_CALL)
        time = timedelta(seconds=round(calls * max(self.settings.delay, _SECONDS_PER_CALL)))
        return (
            f"Reddit's listings do not reach the window. A search through {len(ids):,} ids "
            f"takes {calls:,} requests, about {time}"
        )

    def _scan(self, ids: range, ctx: Context) -> Iterator[Output]:
        if len(ids) > self.settings.max_id_requests * IDS_PER_CALL:
            advice = "Raise max_id_requests to allow it, or use api: arctic-shift or the dumps"
            raise Missed(Reason.LISTING_CAP, SITE, f"{self._cost(ids)}. {advice}")
        for at in range(0, len(ids), IDS_PER_CALL):
            some = ids[at : at + IDS_PER_CALL]
            try:
                found, response = self._api.submissions(ctx.http, list(some))
            except Unavailable:
                if not at:
                    raise
                # A task that ends in a gap starts again from its top, so hand the rest on.
                yield self._scan_task(some.start, ids.stop)
                return
            ours = [s for s in found if subreddit_of(s).lower() in self.settings.subreddits]
            yield from self._threads(ours, response, ctx)
            yield Checkpoint(some.stop)
        yield Check("every id of the window was tried", True)

    def _listed_threads(self, ctx: Context) -> tuple[list[int], int]:
        """Return the comment counts of the wanted listed threads, and the number of calls made."""
        sizes, tasks = [], list(self.first_tasks())
        for task in tasks:
            for output in self._listing(task.args_as(ListSubreddit), ctx):
                if isinstance(output, Thread):
                    sizes.append(output.meta.get("num_comments", 0))
                elif isinstance(output, Task) and output.kind == ListSubreddit.kind:
                    tasks.append(output)
        return sizes, len(tasks) + 1
