"""The 4chan adapter: polls a board while the window lasts, and reads threads before they go."""

import time
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from harvesters.fourchan.api import API, BoardApi, LiveThread
from harvesters.fourchan.records import thread_records, thread_url
from harvesters.fourchan.watch import BoardWatch, WatchedThread
from harvesters.kit.checks import count_check
from harvesters.kit.quota import server_time
from slicecore.adapter import Adapter, Context, Estimate, Output, Task, TaskArgs
from slicecore.errors import Later
from slicecore.http.messages import Response
from slicecore.records import Check, Forum, Gap, Post, Reason
from slicecore.settings import SourceSettings, WebAddress
from slicecore.urls import host_of
from slicecore.window import END, Select, from_epoch, iso

VANISHED = "thread vanished"
_DELAYS_PER_POLL = 10  # At one call a second, that is the API's ten seconds between polls.
_SHORTEST_POLL = 0.05
_LONGEST_LAPSE = 600  # Seconds between two polls. The first round of a large board takes minutes.


class FourchanSettings(SourceSettings):
    board: Annotated[str, BeforeValidator(lambda name: str(name).strip("/ ").lower())] = Field(
        pattern="^[a-z0-9]+$"
    )
    """The board's short name."""
    base_url: WebAddress = API
    """A mirror of the API."""

    identity = ("board",)

    @classmethod
    def from_target(cls, target: str) -> dict[str, Any]:
        return {"board": target.partition(":")[2]}


@dataclass
class PollBoard(TaskArgs):
    """Read the board's list of threads. Polls are numbered from 0."""

    kind = "poll"
    poll: int


@dataclass
class SearchArchive(TaskArgs):
    """Find the window's threads in the board's archive."""

    kind = "archive"


@dataclass
class FetchThread(TaskArgs):
    """Read a thread. `poll` is the number of the poll that listed it, or a label once it has left.

    `replies` is the last count that the board gave for a thread that has left.
    """

    kind = "thread"
    thread: str
    poll: int | str
    replies: int | None = None


@dataclass
class CheckCoverage(TaskArgs):
    """Report the part of the window whose threads were deleted before the harvest."""

    kind = "coverage"


class FourchanAdapter(Adapter[FourchanSettings]):
    Settings = FourchanSettings

    def first_tasks(self) -> Iterator[Task]:
        yield Task.of(PollBoard(0), "poll::0", self._host)

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        api = BoardApi(ctx.http, self.settings.base_url, self.settings.board)
        match task.args_as(PollBoard, SearchArchive, FetchThread, CheckCoverage):
            case PollBoard(poll):
                yield from self._poll(api, ctx, poll)
            case SearchArchive():
                yield from self._search_archive(api, ctx)
            case FetchThread() as args:
                yield from self._thread(api, ctx, args)
            case CheckCoverage():
                yield from self._coverage(ctx)

    def estimate(self, ctx: Context) -> Estimate:
        api = BoardApi(ctx.http, self.settings.base_url, self.settings.board)
        live, response = api.live_threads()
        archived, _ = api.archived_threads()
        held, window = len(live or {}) + len(archived or []), self.selection.window
        notes = [f"The board holds {held:,} threads now. A past window has no more than those."]
        left = window.end.timestamp() - server_time(response)
        seconds = left if left > 0 and window.end < END else None
        if seconds:
            notes.append("The window is followed until it is over, and its threads have ended.")
        return Estimate(seconds=seconds, host=self._host, notes=notes)

    @property
    def _host(self) -> str:
        return host_of(self.settings.base_url)

    @property
    def _pause(self) -> float:
        """The seconds between two polls, and between two reads of one thread."""
        least_delay = 1 if self.settings.base_url == API else 0
        return max(_DELAYS_PER_POLL * max(self.settings.delay, least_delay), _SHORTEST_POLL)

    def _thread_task(self, thread: str, poll: int | str, replies: int | None = None) -> Task:
        return Task.of(FetchThread(thread, poll, replies), f"thread:{thread}:{poll}", self._host)

    def _poll(self, api: BoardApi, ctx: Context, poll: int) -> Iterator[Output]:
        watch = _watch(ctx)  # A poll runs alone, so nothing changes this during the requests.
        is_first_look = watch.polled_at is None  # An update goes on from the last run's watch.
        live, response = api.live_threads(watch.last_modified)
        now = server_time(response)
        if live is not None:
            watch.last_modified = response.header("Last-Modified")
            archived_before = set(watch.archived)
            _read_archive(api, watch)
            yield from self._final_reads(watch, archived_before, live, poll)
            # If the two archives overlap, everything archived between the polls is still there.
            if archived_before.isdisjoint(watch.archived):
                yield from self._unwatched(watch.polled_at or now, now)
        watch.polled_at = now
        if poll == 0:
            window_end = self.selection.window.end
            watch.follows = now < window_end.timestamp() and window_end < END
            watch.note_kept(now)
            yield Forum(api.board, f"/{api.board}/")
            for thread in watch.threads.values():
                thread.fetched_in_poll = WatchedThread.fetched_in_poll
        if is_first_look:
            yield Task.of(SearchArchive(), "archive::", self._host)
        is_last = self._is_last_poll(watch, now)
        for key in watch.due(poll, is_last):
            yield self._thread_task(key, poll)
        ctx.state.save("watch", watch)
        if is_last:
            yield Task.of(CheckCoverage(), "coverage::", self._host, phase=1)
            return
        key = f"poll::{poll + 1}"
        due_at = time.time() + self._pause
        yield Task.of(PollBoard(poll + 1), key, self._host, phase=1, not_before=due_at)

    def _is_last_poll(self, watch: BoardWatch, now: float) -> bool:
        if not watch.follows or now >= self.selection.horizon.timestamp():
            return True
        return now >= self.selection.window.end.timestamp() and not watch.has_running_threads()

    def _unwatched(self, since: float, until: float) -> Iterator[Gap]:
        """Yield a gap if the window overlaps a long lapse between two polls."""
        window = self.selection.window
        overlap = min(until, window.end.timestamp()) - max(since, window.start.timestamp())
        if overlap > 0 and until - since > _LONGEST_LAPSE:
            times = f"{iso(from_epoch(since))} to {iso(from_epoch(until))}"
            detail = f"the board was not watched from {times}, and no archive covers that"
            yield Gap(Reason.NOT_COVERED, f"4chan:{self.settings.board}", detail, retry=False)

    def _final_reads(
        self, watch: BoardWatch, before: set[int], live: dict[str, LiveThread], poll: int
    ) -> Iterator[Task]:
        """Queue the threads that left the board, and those that came and went between polls."""
        # A thread that is new since a poll after the window's end began too late.
        wants_new = (watch.polled_at or 0) < self.selection.window.end.timestamp()
        left = watch.update(live, wants_new)
        is_between_polls = wants_new and watch.polled_at is not None
        unseen = [str(each) for each in watch.archived if is_between_polls and each not in before]
        for key in {*left, *unseen}:
            replies = left[key].listed.replies if key in left else None
            yield self._thread_task(key, f"{poll} final", replies)

    def _search_archive(self, api: BoardApi, ctx: Context) -> Iterator[Output]:
        """Numbers rise with time, so the window's edges are found by bisection."""
        numbers, window = _watch(ctx).archived, self.selection.window
        read: dict[int, float | None] = {}
        found: list[Output] = []

        def start_time(number: int, if_gone: float) -> float:
            if number not in read:
                posts, response = api.thread(number)
                found.extend(self._store(ctx, posts or [], response))
                read[number] = posts[0]["time"] if posts else None
            return read[number] or if_gone

        if numbers:  # The oldest thread shows how far back the board is whole.
            start_time(numbers[0], 0)
        # A thread that has just expired counts as inside, so that the range errs on the wide side.
        end = bisect_left(numbers, window.end.timestamp(), key=lambda n: start_time(n, 0))
        start = 0
        if self.selection.mode == Select.STARTED:
            edge = window.start.timestamp()
            start = bisect_left(numbers, edge, hi=end, key=lambda n: start_time(n, edge))
        yield from found
        for number in numbers[start:end]:
            if not read.get(number):
                yield self._thread_task(str(number), "archived")

    def _thread(self, api: BoardApi, ctx: Context, args: FetchThread) -> Iterator[Output]:
        key = args.thread
        seen = _seen(ctx, key)
        if not seen.get("is_wanted", True):
            return
        wait = seen.get("read_at", 0) + self._pause - time.time()
        if wait > 0:
            raise Later(wait)
        posts, response = api.thread(key, seen.get("modified"))
        ctx.state.set(f"seen:{key}", seen | {"read_at": time.time()})
        yield from self._store(ctx, posts or [], response)
        if isinstance(args.poll, int):
            yield from self._note_fetch(ctx, key, args.poll, posts)
        elif posts is None:
            yield self._vanished(key, len(seen.get("ids", [])), args.replies)

    def _note_fetch(
        self, ctx: Context, key: str, poll: int, posts: list[Any] | None
    ) -> Iterator[Gap]:
        """Record that a listed thread was read. If it is gone, the next poll reports that."""
        watch = _watch(ctx)
        thread = watch.threads.get(key)
        if not thread:
            return
        thread.fetched = thread.listed.modified
        thread.fetched_in_poll = poll
        if posts:
            thread.is_wanted = self.selection.may_want(from_epoch(posts[0]["time"]))
            thread.is_pinned = bool(posts[0].get("sticky"))
        elif posts is None and not watch.follows:  # There will be no next poll.
            yield self._vanished(key, 0, thread.listed.replies)
        ctx.state.save("watch", watch)

    def _store(self, ctx: Context, posts: list[Any], response: Response) -> Iterator[Output]:
        """Yield a thread's records, and mark the posts that have gone since it was last read."""
        if not posts:
            return
        opening = posts[0]
        key = str(opening["no"])
        ids = [str(post["no"]) for post in posts]
        for record in thread_records(self.settings.board, posts):
            yield record.cite(response) if isinstance(record, Post) else record
        earlier_ids = _seen(ctx, key).get("ids", [])
        for post_id in sorted(set(earlier_ids) - set(ids)):
            yield Post(post_id, key, None, deleted=True).cite(response)
        seen = {
            "ids": ids,
            "modified": response.header("Last-Modified"),
            "is_wanted": self.selection.may_want(from_epoch(opening["time"])),
            "read_at": time.time(),
        }
        # A pinned thread can drop its oldest replies.
        counted = None if opening.get("sticky") else opening.get("replies")
        if counted is not None:
            url, found = thread_url(self.settings.board, key), len(posts) - 1
            advice = "The API's reply was short: run again"
            yield from count_check("replies in thread", key, counted, found, url=url, advice=advice)
            if found < counted:  # The next reading must not be answered with 304.
                seen["modified"] = None
        ctx.state.set(f"seen:{key}", seen)
        ctx.knowledge.set(f"seen:{key}", seen)
        if opening.get("sticky"):
            return
        # Threads are deleted in the order in which they fell silent, so all later ones remain.
        silent_since = opening.get("archived_on") or posts[-1]["time"]
        watch = _watch(ctx)
        if not watch.kept_since or silent_since < watch.kept_since:
            watch.note_kept(silent_since)
            ctx.state.save("watch", watch)

    def _vanished(self, key: str, seen: int, replies: int | None) -> Gap:
        listed = "" if replies is None else f" of at least {replies + 1}"
        detail = (
            f"the thread was removed without being archived, after {seen} posts{listed} were seen"
        )
        return Gap(VANISHED, thread_url(self.settings.board, key), detail, retry=False)

    def _coverage(self, ctx: Context) -> Iterator[Output]:
        watch = _watch(ctx)
        ctx.knowledge.save("watch", watch)
        since = from_epoch(watch.kept_since or 0)
        is_covered = not watch.kept_since or since <= self.selection.window.start
        yield Check("board covers the window", is_covered)
        if not is_covered:
            detail = (
                f"4chan deletes old threads: the board is whole only from {iso(since)}. "
                "Start the window there"
            )
            yield Gap(Reason.NOT_COVERED, f"4chan:{self.settings.board}", detail, retry=False)


def _read_archive(api: BoardApi, watch: BoardWatch) -> None:
    archived, response = api.archived_threads(watch.archive_modified)
    if archived is not None:
        watch.archived, watch.archive_modified = archived, response.header("Last-Modified")


def _watch(ctx: Context) -> BoardWatch:
    if watch := ctx.state.load("watch", BoardWatch):
        return watch
    earlier = ctx.knowledge.load("watch", BoardWatch) if ctx.is_update else None
    return earlier or BoardWatch()


def _seen(ctx: Context, thread: str) -> dict[str, Any]:
    """Return what was noted when a thread was last read, in this run or before this update."""
    earlier = ctx.knowledge.get(f"seen:{thread}", {}) if ctx.is_update else {}
    return dict(ctx.state.get(f"seen:{thread}", earlier))
