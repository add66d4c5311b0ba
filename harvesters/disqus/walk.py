"""Harvests a window through the API, in few calls, since the quota is 1,000 an hour."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from harvesters.disqus.api import PAGE_SIZE, DisqusClient, ResultPage
from harvesters.disqus.records import (
    Fields,
    created_at,
    forum_record,
    id_of,
    post_records,
    thread_record,
)
from harvesters.disqus.settings import DisqusSettings
from harvesters.disqus.tasks import (
    DescribeThreads,
    ListComments,
    ListThreads,
    Paged,
    ReadComments,
    ReadSmallThreads,
)
from harvesters.kit.checks import count_check
from harvesters.kit.two_pass import batches
from harvesters.kit.updates import ReadLog
from slicecore.adapter import Context, Output, Task
from slicecore.errors import Missed, SourceError
from slicecore.limits import TooLarge
from slicecore.records import Check, Gap, Reason
from slicecore.urls import host_of
from slicecore.window import END, Select, Selection

THREADS_PER_CALL = 25
_MOST_EMPTY_PAGES = 20
_ALL_THREADS = "threads all"
_COMMENT_COUNTS = "comments in thread"
_LISTED = "list was read to its end"


def first_listing(selection: Selection) -> ListThreads | ListComments:
    """Start a second early, since the docs do not say whether bounds are included."""
    start = int(selection.window.start.timestamp()) - 1
    since = start if start > 0 else None
    return ListThreads(since) if selection.mode == Select.STARTED else ListComments(since)


def first_task(settings: DisqusSettings, selection: Selection) -> Task:
    listing = first_listing(selection)
    return Task.of(listing, listing.kind, host_of(settings.api_root))


class ApiWalk:
    """Runs one task against the API."""

    def __init__(self, settings: DisqusSettings, selection: Selection, ctx: Context) -> None:
        self._forum = str(settings.forum)
        self._host = host_of(settings.api_root)
        self._selection = selection
        self._window = selection.window
        self._state = ctx.state
        self._threads_read = ReadLog(ctx)
        self._comments_read = ReadLog(ctx, "comment")
        self._client = DisqusClient(ctx.http, settings)

    def run(self, task: Task) -> Iterator[Output]:
        kinds = (ListThreads, ListComments, DescribeThreads, ReadSmallThreads, ReadComments)
        match task.args_as(*kinds):
            case ListThreads() as args:
                yield from self._list_threads(task, args)
            case ListComments() as args:
                yield from self._list_comments(task, args)
            case DescribeThreads(ids):
                yield from self._describe(ids)
            case ReadSmallThreads(counts):
                yield from self._read_small_threads(counts)
            case ReadComments() as args:
                yield from self._read_thread(task, args)

    def listing(self, args: ListThreads | ListComments) -> ResultPage:
        """Return a page of the forum's threads or comments."""
        forum = self._forum
        params: dict[str, Any] = {"since": args.since}
        resource = "forums/listThreads"
        if isinstance(args, ListComments):
            # An update lists what is new, which for whole threads includes later replies.
            new_from = self._threads_read.looks_back_to
            until = self._selection.horizon if new_from else self._window.end
            end = max(int(until.timestamp()) + 1, new_from) if until < END else None
            start = max(args.since or 0, new_from) or None
            params = {"start": start, "end": end, "related": "thread"}
            resource = "posts/list"
        try:
            return self._client.page(resource, args.cursor, forum=forum, **params)
        except Missed as missed:
            if missed.gap.reason != Reason.NOT_FOUND or args.cursor:
                raise
            why = missed.gap.detail
            raise SourceError(f"Disqus has no forum {forum!r} ({why}): check `forum`.") from None

    def _list_threads(self, task: Task, args: ListThreads) -> Iterator[Output]:
        page = self.listing(args)
        moments = dates_of(page.items)
        if args.since and moments and moments[0].timestamp() < args.since - 1:
            # The docs give `since` no direction. If it is not the usual one, list every thread.
            yield Task.of(ListThreads(None), _ALL_THREADS, self._host)
            return
        yield forum_record(self._forum)
        wanted = {}
        for thread in filter(promised_by, page.items):
            started = created_at(thread)
            if not started:
                yield _undated(page, thread)
            elif started in self._window:
                wanted[str(thread["id"])] = thread
        counts = {key: promised_by(thread) for key, thread in wanted.items()}
        changed = self._threads_read.take_changed(counts)
        counts = {key: count for key, count in counts.items() if key in changed or count < 0}
        yield from (thread_record(wanted[key]) for key in counts)
        yield from map(self._reading_task, _bundles(counts))
        if has_passed(page, self._window.end) or not page.next_cursor:
            yield Check(_LISTED, True)
        else:
            is_first_listing = args.since == first_listing(self._selection).since
            name = args.kind if is_first_listing else _ALL_THREADS
            yield from self._next_page(task, args, name, page)

    def _list_comments(self, task: Task, args: ListComments) -> Iterator[Output]:
        page = self.listing(args)
        posts = self._new([post for post in page.items if self._may_want(post)])
        yield forum_record(self._forum)
        yield from self._posts(page, posts)
        threads = {id_of(post.get("thread")): post.get("thread") for post in posts}
        bare_ids = []
        for thread_id, thread in threads.items():
            if isinstance(thread, dict):
                yield from self._active_thread(thread)
            elif thread_id:
                bare_ids.append(thread_id)
        yield from self._describing_tasks(bare_ids)
        yield from self._next_page(task, args, args.kind, page)
        if not page.next_cursor:
            yield Check(_LISTED, True)
        if self._selection.mode == Select.POSTS:
            yield Check(_COMMENT_COUNTS, None, detail="Disqus counts only whole threads")

    def _may_want(self, post: Fields) -> bool:
        moment = created_at(post)
        if not moment or moment in self._window:
            return True
        log = self._threads_read
        return bool(log.looks_back_to and log.versions([str(id_of(post.get("thread")))]))

    def _new(self, posts: list[Fields]) -> list[Fields]:
        """Leave out the comments that an earlier run has stored."""
        times = {str(post["id"]): (created_at(post) or END).timestamp() for post in posts}
        new = self._comments_read.new_posts(times)
        return [post for post in posts if str(post["id"]) in new]

    def _describing_tasks(self, thread_ids: list[str]) -> Iterator[Task]:
        asked = self._state.get_many(f"asked:{key}" for key in thread_ids)
        new = [key for key in thread_ids if f"asked:{key}" not in asked]
        for key in new:
            self._state.set(f"asked:{key}", True)
        for ids in batches(new, most=THREADS_PER_CALL):
            yield Task.of(DescribeThreads(ids), f"details {ids[0]}", self._host)

    def _describe(self, ids: list[str]) -> Iterator[Output]:
        page = self._client.page("threads/list", forum=self._forum, thread=ids)
        found = {str(thread["id"]): thread for thread in page.items}
        missing = []
        for key in ids:
            if key in found:
                yield from self._active_thread(found[key])
            else:
                missing.append(key)
        if missing:
            detail = (
                "comments are left out, because their threads could not be read: "
                f"{', '.join(missing)}"
            )
            yield Gap(Reason.NOT_FOUND, page.response.url, detail)

    def _active_thread(self, thread: Fields) -> Iterator[Output]:
        yield thread_record(thread)
        if self._selection.mode == Select.ACTIVE:
            self._threads_read.remember(str(thread["id"]), promised_by(thread))
            # The task waits for the window's comments, which may be all that the thread has.
            yield self._reading_task({str(thread["id"]): promised_by(thread)}, phase=1)

    def _read_small_threads(self, counts: dict[str, int]) -> Iterator[Output]:
        """Read threads in one call. A thread that may be incomplete then gets its own task."""
        try:
            page = self._client.page("posts/list", forum=self._forum, thread=list(counts))
        except Missed:
            is_whole = False
        else:
            is_whole = not page.next_cursor
            posts = [post for post in page.items if id_of(post.get("thread")) in counts]
            yield from self._posts(page, posts)
        for key, count in counts.items():
            if not is_whole or self._stored_count(key) < count:
                yield self._reading_task({key: count})
            else:
                yield from self._check_count(key, count, page.response.url)

    def _read_thread(self, task: Task, args: ReadComments) -> Iterator[Output]:
        ((key, promised),) = args.threads.items()
        if task.phase and self._stored_count(key) == promised:
            yield Check(_COMMENT_COUNTS, True, promised, promised, subject=key)
            return
        page = self._client.page("threads/listPosts", args.cursor, thread=key)
        yield from self._posts(page, page.items)
        self._new(page.items)  # This logs them, so that the next update passes over them.
        list_name = f"thread {key}" + " again" * args.is_repeat
        if page.next_cursor and has_passed(page, self._selection.horizon):
            yield Check(_COMMENT_COUNTS, None, detail="it counts later replies too", subject=key)
        elif page.next_cursor:
            yield from self._next_page(task, args, list_name, page)
        elif self._stored_count(key) < promised and not args.is_repeat:
            again = ReadComments(args.threads, is_repeat=True)
            yield Task.of(again, f"{list_name} again", self._host)
        else:
            yield from self._check_count(key, promised, page.response.url)

    def _check_count(self, key: str, promised: int, url: str) -> Iterator[Output]:
        if promised < 0:
            yield Check(_COMMENT_COUNTS, None, detail="the thread gives no count", subject=key)
            return
        advice = f"The API does not list the rest of thread {key}: the owner's export has them"
        found = self._stored_count(key)
        yield from count_check(
            _COMMENT_COUNTS, key, promised, found, url=url, advice=advice, retry=False
        )

    def _posts(self, page: ResultPage, posts: list[Fields]) -> Iterator[Output]:
        """Yield the records of the comments not seen before, and count them by thread."""
        seen = self._state.get_many(f"post:{post['id']}" for post in posts)
        new = {post["id"]: post for post in posts if f"post:{post['id']}" not in seen}
        for key, count in Counter(id_of(post.get("thread")) for post in new.values()).items():
            self._state.set(f"held:{key}", self._stored_count(str(key)) + count)
        for key, post in new.items():
            self._state.set(f"post:{key}", True)
            if not created_at(post):
                yield _undated(page, post)
            try:
                yield from post_records(post, page.response)
            except (TooLarge, KeyError, TypeError, AttributeError) as error:
                detail = f"comment {key}: {error!r}"
                yield Gap(Reason.NOT_UNDERSTOOD, page.response.url, detail, retry=False)

    def _stored_count(self, thread_id: str) -> int:
        return int(self._state.get(f"held:{thread_id}", 0))

    def _next_page(
        self, task: Task, args: Paged, list_name: str, page: ResultPage
    ) -> Iterator[Task | Gap]:
        """Yield the task for a list's next page, or a gap if its cursor leads nowhere new."""
        if not page.next_cursor:
            return
        key = f"{list_name} from {page.next_cursor}"
        empty = 0 if page.items else args.empty + 1
        # The queue drops a repeated key in silence, so note which task found each cursor.
        is_repeated = self._state.get(f"cursor:{key}", task.key) != task.key
        if is_repeated or empty > _MOST_EMPTY_PAGES:
            why = "Disqus says that there is more, but gives no next page"
            yield Gap(Reason.LISTING_CAP, page.response.url, why)
            return
        self._state.set(f"cursor:{key}", task.key)
        yield Task.of(replace(args, cursor=page.next_cursor, empty=empty), key, self._host)

    def _reading_task(self, counts: dict[str, int], phase: int = 0) -> Task:
        args = ReadSmallThreads(counts) if len(counts) > 1 else ReadComments(counts)
        return Task.of(args, f"{args.kind} {next(iter(counts))}", self._host, phase=phase)


def dates_of(items: list[Fields]) -> list[datetime]:
    return list(filter(None, map(created_at, items)))


def promised_by(thread: Fields) -> int:
    """Return a thread's count of comments, or -1 if it gives none."""
    count = thread.get("posts")
    return count if isinstance(count, int) else -1


def _bundles(promised: dict[str, int]) -> Iterator[dict[str, int]]:
    """Group threads whose comments fit one page together."""
    bundle: dict[str, int] = {}
    for key, count in sorted(promised.items(), key=lambda entry: entry[1]):
        is_full = len(bundle) == THREADS_PER_CALL or sum(bundle.values()) + count > PAGE_SIZE
        if bundle and (is_full or min(bundle.values()) < 0):
            yield bundle
            bundle = {}
        bundle[key] = count
    if bundle:
        yield bundle


def has_passed(page: ResultPage, end: datetime) -> bool:
    """Return whether the rest of a list lies after `end`. Only a page in order proves that."""
    moments = dates_of(page.items)
    return bool(moments) and moments == sorted(moments) and moments[-1] >= end


def _undated(page: ResultPage, fields: Fields) -> Gap:
    detail = f"{fields['id']} is dated {fields.get('createdAt')!r:.60}"
    return Gap(Reason.UNREADABLE_DATE, page.response.url, detail, retry=False)
