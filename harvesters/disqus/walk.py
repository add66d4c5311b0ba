"""Cuts the window through the API. The quota is 1,000 calls an hour, so calls are kept few."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from harvesters.disqus.api import PAGE, Page, call
from harvesters.disqus.records import (
    Fields,
    created_at,
    forum_record,
    id_of,
    post_records,
    thread_record,
)
from harvesters.disqus.settings import DisqusSettings
from harvesters.kit.two_pass import batches
from slicecore.adapter import Context, Output, Task
from slicecore.errors import Missed, SourceError
from slicecore.limits import TooLarge
from slicecore.records import Gap, Reason
from slicecore.urls import host_of
from slicecore.window import END, Select, Selection

THREADS_PER_CALL = 25
_MOST_EMPTY_PAGES = 20


def first_task(settings: DisqusSettings, selection: Selection) -> Task:
    """A second wider than the window, since the docs do not say whether bounds are included."""
    start = int(selection.window.start.timestamp()) - 1
    kind = "threads" if selection.mode == Select.STARTED else "window"
    return Task(kind, host_of(settings.api_root), {"since": start if start > 0 else None})


class Walk:
    """Serves one task."""

    def __init__(
        self, settings: DisqusSettings, selection: Selection, ctx: Context, task: Task
    ) -> None:
        self._settings = settings
        self._selection = selection
        self._ctx = ctx
        self._state = ctx.state
        self._task = task
        self._kind = task.key.partition(" ")[0]

    def run(self) -> Iterator[Output]:
        steps = {
            "threads": self._threads,
            "window": self._window,
            "details": self._details,
            "several": self._several,
            "thread": self._thread,
        }
        return steps[self._kind]()

    def listing(self) -> Page:
        since, end = self._task.args["since"], self._selection.window.end
        forum = self._settings.forum
        try:
            if self._kind == "threads":
                return self._call("forums/listThreads", forum=forum, since=since)
            until = int(end.timestamp()) + 1 if end < END else None
            return self._call("posts/list", forum=forum, start=since, end=until, related="thread")
        except Missed as missed:
            if missed.gap.reason != Reason.NOT_FOUND or "cursor" in self._task.args:
                raise
            why = missed.gap.detail
            raise SourceError(f"Disqus has no forum {forum!r} ({why}): check `forum`.") from None

    def _threads(self) -> Iterator[Output]:
        page, since = self.listing(), self._task.args["since"]
        moments = list(filter(None, map(created_at, page.items)))
        if since and moments and moments[0].timestamp() < since - 1:
            # The docs give `since` no direction. If it is not the usual one, read all.
            yield Task("threads all", self._task.host, {"since": None})
            return
        yield forum_record(str(self._settings.forum))
        wanted = {}
        for thread in page.items:
            if promised_by(thread) and created_at(thread) in self._selection.window:
                wanted[str(thread["id"])] = promised_by(thread)
                yield thread_record(thread)
            elif promised_by(thread) and not created_at(thread):
                yield _undated(page, thread)
        yield from map(self._task_for, _bundles(wanted))
        if not has_passed(page, self._selection.window.end):
            yield from self._next(page)

    def _window(self) -> Iterator[Output]:
        page = self.listing()
        posts = [
            p for p in page.items if created_at(p) in self._selection.window or not created_at(p)
        ]
        yield forum_record(str(self._settings.forum))
        yield from self._posts(page, posts)
        threads = {id_of(post.get("thread")): post.get("thread") for post in posts}
        yield from self._active([each for each in threads.values() if isinstance(each, dict)])
        bare = [key for key, each in threads.items() if key and not isinstance(each, dict)]
        asked = self._state.get_many(f"asked:{key}" for key in bare)
        for ids in batches((k for k in bare if f"asked:{k}" not in asked), most=THREADS_PER_CALL):
            for key in ids:
                self._state.set(f"asked:{key}", True)
            yield Task(f"details {ids[0]}", self._task.host, {"threads": ids})
        yield from self._next(page)

    def _details(self) -> Iterator[Output]:
        ids = self._task.args["threads"]
        page = self._call("threads/list", forum=self._settings.forum, thread=ids)
        found = {str(thread["id"]): thread for thread in page.items}
        yield from self._active([found[key] for key in ids if key in found])
        if lacking := [key for key in ids if key not in found]:
            detail = f"comments are left out, for want of their threads: {', '.join(lacking)}"
            yield Gap(Reason.NOT_FOUND, page.url, detail)

    def _active(self, threads: list[Fields]) -> Iterator[Output]:
        for thread in threads:
            yield thread_record(thread)
            if self._selection.mode == Select.ACTIVE:
                # It waits for the window's comments, which may be all that the thread has.
                yield self._task_for({str(thread["id"]): promised_by(thread)}, phase=1)

    def _several(self) -> Iterator[Output]:
        """Small threads share a call. One that comes short of its count gets its own."""
        promised = self._task.args["threads"]
        try:
            page = self._call("posts/list", forum=self._settings.forum, thread=list(promised))
        except Missed:
            page = None
        if page:
            yield from self._posts(
                page, [p for p in page.items if id_of(p.get("thread")) in promised]
            )
        for key, count in promised.items():
            if not page or page.next_cursor or self._held(key) < count:
                yield self._task_for({key: count})

    def _thread(self) -> Iterator[Output]:
        ((key, promised),) = self._task.args["threads"].items()
        if self._task.phase and self._held(key) == promised:
            return
        page = self._call("threads/listPosts", thread=key)
        yield from self._posts(page, page.items)
        if has_passed(page, self._selection.horizon):
            return
        yield from self._next(page)
        if not page.next_cursor and (held := self._held(key)) < promised:
            detail = f"thread {key} counts {promised:,} comments, and {held:,} were listed"
            yield Gap(Reason.FEWER_POSTS, page.url, detail, retry=False)

    def _posts(self, page: Page, posts: list[Fields]) -> Iterator[Output]:
        seen = self._state.get_many(f"post:{post['id']}" for post in posts)
        new = {post["id"]: post for post in posts if f"post:{post['id']}" not in seen}
        for key, count in Counter(id_of(post.get("thread")) for post in new.values()).items():
            self._state.set(f"held:{key}", self._held(str(key)) + count)
        for key, post in new.items():
            self._state.set(f"post:{key}", True)
            if not created_at(post):
                yield _undated(page, post)
            try:
                yield from post_records(post)
            except (TooLarge, KeyError, TypeError, AttributeError) as error:
                yield Gap(Reason.NOT_UNDERSTOOD, page.url, f"comment {key}: {error!r}", retry=False)

    def _held(self, thread_id: str) -> int:
        return int(self._state.get(f"held:{thread_id}", 0))

    def _next(self, page: Page) -> Iterator[Task | Gap]:
        """The queue would drop a repeated cursor in silence, so each one's finder is noted."""
        if not page.next_cursor:
            return
        args, own = self._task.args, self._task.key
        key = f"{own.partition(' from ')[0]} from {page.next_cursor}"
        empty = 0 if page.items else args.get("empty", 0) + 1
        if self._state.get(f"cursor:{key}", own) != own or empty > _MOST_EMPTY_PAGES:
            yield Gap(Reason.LISTING_CAP, page.url, "Disqus promises more, but its cursor is stuck")
            return
        self._state.set(f"cursor:{key}", own)
        yield Task(key, self._task.host, args | {"cursor": page.next_cursor, "empty": empty})

    def _task_for(self, promised: dict[str, int], phase: int = 0) -> Task:
        key = f"{'several' if len(promised) > 1 else 'thread'} {next(iter(promised))}"
        return Task(key, self._task.host, {"threads": promised}, phase=phase)

    def _call(self, resource: str, **params: Any) -> Page:
        params |= {"order": "asc", "cursor": self._task.args.get("cursor")}
        return call(self._ctx.http, self._settings, resource, params)


def promised_by(thread: Fields) -> int:
    """A thread that gives no count is read."""
    count = thread.get("posts")
    return count if isinstance(count, int) else -1


def _bundles(promised: dict[str, int]) -> Iterator[dict[str, int]]:
    """Threads whose comments fit one page together."""
    bundle: dict[str, int] = {}
    for key, count in sorted(promised.items(), key=lambda entry: entry[1]):
        is_full = len(bundle) == THREADS_PER_CALL or sum(bundle.values()) + count > PAGE
        if bundle and (is_full or min(bundle.values()) < 0):
            yield bundle
            bundle = {}
        bundle[key] = count
    if bundle:
        yield bundle


def has_passed(page: Page, end: datetime) -> bool:
    """Only a page that really is in rising order proves that the rest is later."""
    moments = list(filter(None, map(created_at, page.items)))
    return bool(moments) and moments == sorted(moments) and moments[-1] >= end


def _undated(page: Page, fields: Fields) -> Gap:
    detail = f"{fields['id']} is dated {fields.get('createdAt')!r:.60}"
    return Gap(Reason.UNREADABLE_DATE, page.url, detail, retry=False)
