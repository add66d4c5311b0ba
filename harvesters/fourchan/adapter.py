"""The 4chan adapter: polls a board while the window lasts, and reads threads before they go."""

import time
from bisect import bisect_left
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from harvesters.fourchan.api import API, Api
from harvesters.fourchan.records import thread_records, thread_url
from harvesters.fourchan.watch import Followed, Watch
from harvesters.kit.quota import server_time
from slicecore.adapter import Adapter, Context, Estimate, Output, Task
from slicecore.errors import Later
from slicecore.http.messages import Response
from slicecore.records import Forum, Gap, Post, Reason
from slicecore.settings import SourceSettings, WebAddress
from slicecore.urls import host_of
from slicecore.window import END, Select, from_epoch, iso

VANISHED = "thread vanished"
_DELAYS_PER_POLL = 10  # At one call a second, that is the API's ten seconds between polls.
_SHORTEST_POLL = 0.05
_LONGEST_LAPSE = 600  # Between two polls. The first round of a large board takes minutes.


class FourchanSettings(SourceSettings):
    board: Annotated[str, BeforeValidator(lambda name: str(name).strip("/ ").lower())] = Field(
        pattern="^[a-z0-9]+$"
    )
    base_url: WebAddress = API

    identity = ("board",)

    @classmethod
    def from_target(cls, target: str) -> dict[str, Any]:
        return {"board": target.partition(":")[2]}


class FourchanAdapter(Adapter[FourchanSettings]):
    Settings = FourchanSettings

    def first_tasks(self) -> Iterator[Task]:
        yield self._task("poll", poll=0)

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        api = Api(ctx.http, self.settings.base_url, self.settings.board)
        match task.key.partition(":")[0]:
            case "poll":
                yield from self._poll(api, ctx, task.args["poll"])
            case "archive":
                yield from self._search_archive(api, ctx)
            case "thread":
                yield from self._thread(api, ctx, task.args)
            case "coverage":
                yield from self._coverage(ctx)

    def estimate(self, ctx: Context) -> Estimate:
        api = Api(ctx.http, self.settings.base_url, self.settings.board)
        live, reply = api.live_threads()
        archived, _ = api.archived_threads()
        held, window = len(live or {}) + len(archived or []), self.selection.window
        notes = [f"The board holds {held:,} threads now. A past window has no more than those."]
        left = window.end.timestamp() - server_time(reply)
        seconds = left if left > 0 and window.end < END else None
        if seconds:
            notes.append("The window is followed until it is over, and its threads have ended.")
        return Estimate(seconds=seconds, host=host_of(self.settings.base_url), notes=notes)

    def _task(self, kind: str, **args: Any) -> Task:
        key = ":".join(map(str, [kind, args.get("thread", ""), args.get("poll", "")]))
        return Task(key, host_of(self.settings.base_url), args)

    def _poll(self, api: Api, ctx: Context, poll: int) -> Iterator[Output]:
        watch = _watch(ctx)  # A poll runs alone, so nothing changes it during the requests.
        live, reply = api.live_threads(watch.last_modified)
        now, window = server_time(reply), self.selection.window
        if live is not None:
            watch.last_modified = reply.header("Last-Modified")
            before = set(watch.archived)
            _read_archive(api, watch)
            yield from self._final_reads(watch, before, watch.update(live), poll)
            if before.isdisjoint(
                watch.archived
            ):  # Else all that was archived since is still there.
                yield from self._unwatched(watch.polled_at or now, now)
        watch.polled_at = now
        if not poll:
            watch.follows = now < window.end.timestamp() and window.end < END
            watch.note_kept(now)
            yield from (Forum(api.board, f"/{api.board}/"), self._task("archive"))
        has_ended = now >= window.end.timestamp() and not watch.has_running_threads()
        is_last = not watch.follows or has_ended or now >= self.selection.horizon.timestamp()
        yield from (self._task("thread", thread=key, poll=poll) for key in watch.due(poll, is_last))
        ctx.state.save("watch", watch)
        following = self._task("coverage") if is_last else self._task("poll", poll=poll + 1)
        following.phase, following.not_before = 1, 0 if is_last else time.time() + self._pause
        yield following

    @property
    def _pause(self) -> float:
        delay = max(self.settings.delay, self.settings.base_url == API)
        return max(_DELAYS_PER_POLL * delay, _SHORTEST_POLL)

    def _unwatched(self, since: float, until: float) -> Iterator[Gap]:
        window = self.selection.window
        overlap = min(until, window.end.timestamp()) - max(since, window.start.timestamp())
        if overlap > 0 and until - since > _LONGEST_LAPSE:
            times = f"{iso(from_epoch(since))} to {iso(from_epoch(until))}"
            detail = f"the board was not watched from {times}, and no archive covers that"
            yield Gap(Reason.NOT_COVERED, f"4chan:{self.settings.board}", detail, retry=False)

    def _final_reads(
        self, watch: Watch, before: set[int], left: dict[str, Followed], poll: int
    ) -> Iterator[Task]:
        """Threads that left the board, and those that came and went between two polls."""
        unseen = [str(number) for number in watch.archived if poll and number not in before]
        for key in {*left, *unseen}:
            replies = left[key].listed.replies if key in left else None
            yield self._task("thread", thread=key, poll=f"{poll} final", replies=replies)

    def _search_archive(self, api: Api, ctx: Context) -> Iterator[Output]:
        """Numbers rise with time, so the window's edges are found by bisection."""
        numbers, window = _watch(ctx).archived, self.selection.window
        read: dict[int, float | None] = {}
        found: list[Output] = []

        def began(number: int, if_gone: float) -> float:
            if number not in read:
                posts, reply = api.thread(number)
                found.extend(self._store(ctx, posts, reply) if posts else ())
                read[number] = posts[0]["time"] if posts else None
            return read[number] or if_gone

        for oldest in numbers[:1]:
            began(oldest, 0)
        # A thread that has just expired counts as inside, so that the range errs on the wide side.
        end = bisect_left(numbers, window.end.timestamp(), key=lambda n: began(n, 0))
        start = 0
        if self.selection.mode == Select.STARTED:
            edge = window.start.timestamp()
            start = bisect_left(numbers, edge, hi=end, key=lambda n: began(n, edge))
        yield from found
        for number in numbers[start:end]:
            if not read.get(number):
                yield self._task("thread", thread=str(number), poll="archived")

    def _thread(self, api: Api, ctx: Context, args: dict[str, Any]) -> Iterator[Output]:
        key = args["thread"]
        seen = ctx.state.get(f"seen:{key}", {})
        if not seen.get("is_wanted", True):
            return
        if (wait := seen.get("read_at", 0) + self._pause - time.time()) > 0:
            raise Later(wait)  # The API's ten seconds hold for each thread too.
        posts, reply = api.thread(key, seen.get("modified"))
        ctx.state.set(f"seen:{key}", seen | {"read_at": time.time()})
        is_listed = isinstance(args["poll"], int)
        if posts is None and not is_listed:  # If it is still listed, the next poll will miss it.
            yield self._vanished(key, len(seen.get("ids", [])), args.get("replies"))
        yield from self._store(ctx, posts, reply) if posts else ()
        watch = _watch(ctx)
        if is_listed and (followed := watch.threads.get(key)):
            followed.fetched, followed.fetched_in_poll = followed.listed.modified, args["poll"]
            if posts:
                followed.is_wanted = self.selection.may_want(from_epoch(posts[0]["time"]))
                followed.is_pinned = bool(posts[0].get("sticky"))
            elif posts is None and not watch.follows:
                yield self._vanished(key, 0, followed.listed.replies)
            ctx.state.save("watch", watch)

    def _store(self, ctx: Context, posts: list[Any], reply: Response) -> Iterator[Output]:
        head, key = posts[0], str(posts[0]["no"])
        ids = [str(post["no"]) for post in posts]
        gone = set(ctx.state.get(f"seen:{key}", {}).get("ids", [])) - set(ids)
        deleted = (Post(post_id, key, None, deleted=True) for post_id in sorted(gone))
        for record in (*thread_records(self.settings.board, posts), *deleted):
            if isinstance(record, Post):
                record.capture_id, record.captured_at = reply.id, reply.captured_at
            yield record
        is_wanted = self.selection.may_want(from_epoch(head["time"]))
        seen = {"ids": ids, "modified": reply.header("Last-Modified"), "is_wanted": is_wanted}
        ctx.state.set(f"seen:{key}", seen | {"read_at": time.time()})
        # Threads go in the order in which they fell silent, so none that outlasted this one has.
        silent_since = head.get("archived_on") or posts[-1]["time"]
        watch = _watch(ctx)
        if not head.get("sticky") and silent_since < (watch.kept_since or silent_since + 1):
            watch.note_kept(silent_since)
            ctx.state.save("watch", watch)

    def _vanished(self, key: str, seen: int, replies: int | None) -> Gap:
        listed = "" if replies is None else f" of at least {replies + 1}"
        detail = f"it went without reaching the archive, after {seen} posts{listed} were seen"
        return Gap(VANISHED, thread_url(self.settings.board, key), detail, retry=False)

    def _coverage(self, ctx: Context) -> Iterator[Gap]:
        since = _watch(ctx).kept_since
        if since and since > self.selection.window.start.timestamp():
            detail = (
                f"4chan deletes old threads: the board is whole only from {iso(from_epoch(since))}"
            )
            yield Gap(Reason.NOT_COVERED, f"4chan:{self.settings.board}", detail, retry=False)


def _read_archive(api: Api, watch: Watch) -> None:
    archived, reply = api.archived_threads(watch.archive_modified)
    if archived is not None:
        watch.archived, watch.archive_modified = archived, reply.header("Last-Modified")


def _watch(ctx: Context) -> Watch:
    return ctx.state.load("watch", Watch) or Watch()
