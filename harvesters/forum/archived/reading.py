"""Reads the pages that an archive holds of a thread. Each page says itself which one it is."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from harvesters.forum import undated
from harvesters.forum.archived import missing, scope, sweep
from harvesters.forum.archived.board import SavedBoard
from harvesters.forum.archived.catalogue import CapturedPage
from harvesters.forum.archived.progress import (
    PAGE_SIZE,
    UNREAD_CAPTURE,
    PageSummary,
    ThreadProgress,
    load_progress,
    save_progress,
)
from harvesters.forum.board import FetchedPage
from harvesters.forum.tasks import Phase, ReadThread, ReadUnmapped, ReportMissing
from indexwalk import records
from indexwalk.dates.stamp import ORDER_TOLERANCE, Span
from indexwalk.page import Kind, Page, PagePost
from indexwalk.urls.pages import PageKey
from indexwalk.walk.seek import PageTimes, Seek
from slicecore.adapter import Checkpoint, Output, Task
from slicecore.archives.holdings import unpack
from slicecore.errors import Missed
from slicecore.records import Forum, Gap, Reason, Thread

_POST_READ = "post read:"
_MOST_OTHER_VIEWS = 30
_SAME_VISIT_SECONDS = 600


class _AmbiguousDates(Exception):
    """Another page may yet show which of day and month comes first."""


def read_thread(board: SavedBoard, args: ReadThread, checkpoint: Any) -> Iterator[Output]:
    """Read the wanted pages, and then other views, such as for print, while posts are missing."""
    progress = load_progress(board, args.thread) or ThreadProgress(args)
    pages = _captured_pages(board, args)
    plain = [page for page in pages if not page.page_key.view]
    other_views = [page for page in pages if page.page_key.view]
    ranges, marks = checkpoint or ([], [])
    seek = Seek(len(plain), ranges, [PageTimes(*mark) for mark in marks])
    try:
        while index := _next_index(board, progress, seek):
            yield from _read_page(board, args, progress, plain[index - 1], seek, index)
            if _next_index(board, progress, seek):
                save_progress(board, progress)
                yield Checkpoint([seek.ranges, [list(mark) for mark in seek.marks]])
        for page in other_views[:_MOST_OTHER_VIEWS]:
            if missing.gaps_of(board, progress):
                yield from _read_page(board, args, progress, page, Seek(), 1)
    except _AmbiguousDates:
        save_progress(board, progress)
        yield board.task(replace(args, is_deferred=True), Phase.DEFERRED)
        return
    yield from _finish(board, progress)


def read_unmapped(board: SavedBoard, args: ReadUnmapped) -> Iterator[Output]:
    """Read a capture whose address does not say which thread it shows."""
    is_in_hand = args.post and board.state.get(_POST_READ + args.post)
    try:
        if not is_in_hand:
            fetched = board.fetch_best(unpack(board.state.get(args.loose)))
            if fetched.page.kind == Kind.THREAD:
                yield from _add_to_its_thread(board, fetched)
    except Missed as missed:
        if missed.gap.retry:
            raise
    board.state.set(UNREAD_CAPTURE + args.loose, None)


def _add_to_its_thread(board: SavedBoard, fetched: FetchedPage) -> Iterator[Output]:
    """Store a page under the thread that it names, unless that thread is ruled out."""
    page = fetched.page
    _note_posts(board, page)
    thread_id = _thread_id(board, page)
    if thread_id is None:
        if any(post.created and post.created.utc in board.selection.window for post in page.posts):
            yield Gap(Reason.NOT_UNDERSTOOD, page.url, "it does not name its thread", retry=False)
        return
    listed = board.evidence.thread(thread_id)
    if sweep.verdict(board, listed, list(board.catalogue.pages(Kind.THREAD, thread_id))) is False:
        return
    args = ReadThread(page.url, thread_id)
    if listed:
        args = ReadThread(listed.url, thread_id, forum=listed.forum, title=listed.title)
    progress = load_progress(board, thread_id) or ThreadProgress(args)
    yield from _add_page(board, progress, fetched, page.pager.number)
    yield board.task(args)  # If it has not run, it reads the thread's other pages.
    yield from _finish(board, progress)


def _thread_id(board: SavedBoard, page: Page) -> str | None:
    links = filter(None, [page.pager.first_url, page.pager.next_url()])
    keys = filter(None, map(board.catalogue.key_of, links))
    return page.id or next((key.id for key in keys), None)


def _captured_pages(board: SavedBoard, args: ReadThread) -> list[CapturedPage]:
    if pages := list(board.catalogue.pages(Kind.THREAD, args.thread)):
        return pages
    # A row can give the id of a thread whose address does not.
    captures = board.catalogue.holdings.of(args.url)
    return [CapturedPage(PageKey(Kind.THREAD, args.thread), captures)] if captures else []


def _next_index(board: SavedBoard, progress: ThreadProgress, seek: Seek) -> int | None:
    """Return which page to read next, counted from 1 among the captured pages."""
    selection, unread = board.selection, seek.first_unread()
    if unread is None or not progress.may_be_wanted(selection):
        return None
    if not seek.marks or not progress.walk.is_ordered or not seek.is_ordered(ORDER_TOLERANCE):
        return unread
    start, end = progress.wanted_times(selection)
    if progress.seeks_window(selection):
        return seek.next_page(start, end)
    return unread if unread <= seek.bounds(start, end)[1] else None


def _read_page(
    board: SavedBoard,
    args: ReadThread,
    progress: ThreadProgress,
    captured: CapturedPage,
    seek: Seek,
    index: int,
) -> Iterator[Output]:
    try:
        fetched = board.fetch_best(captured.captures, Kind.THREAD)
    except Missed as missed:
        if missed.gap.retry:
            save_progress(board, progress)
            raise
        seek.note(index)
        if not captured.page_key.view:
            progress.problem = (missed.gap.reason, missed.gap.detail)
        return
    page = fetched.page
    if records.has_unsettled_dates(page) and not args.is_deferred:
        raise _AmbiguousDates
    seek.note(index)
    if page.id and page.id != args.thread:  # It was merged into another thread.
        progress.is_elsewhere = not progress.pages
        yield from _add_to_its_thread(board, fetched)
        return
    number = _page_number(progress, captured, page)
    if not _is_past_the_end(progress, fetched, number):
        yield from _add_page(board, progress, fetched, number)
    summary = progress.pages.get(number)
    if summary and summary.first and summary.last:
        seek.note(index, PageTimes(index, summary.first, summary.last, summary.last))


def _page_number(progress: ThreadProgress, captured: CapturedPage, page: Page) -> int:
    """Take the pager's word, unless the address shows that the pager was not understood."""
    claims_to_be_alone = page.pager.last == 1 and page.posts[0].id != progress.walk.head_id
    if captured.page_key.is_later_page and claims_to_be_alone:
        return max([1, *progress.pages]) + 1
    return page.pager.number


def _is_past_the_end(progress: ThreadProgress, fetched: FetchedPage, number: int) -> bool:
    """Some engines answer with an empty page, though the thread had no more at that time."""
    last = progress.pages.get(progress.last_page)
    if number <= progress.last_page or not (last and last.captured and fetched.served_at):
        return False
    return fetched.served_at <= last.captured + _SAME_VISIT_SECONDS


def _add_page(
    board: SavedBoard, progress: ThreadProgress, fetched: FetchedPage, number: int
) -> Iterator[Output]:
    """Yield a page's records and add it to the thread's progress, unless a better one is there."""
    page, walk, args = fetched.page, progress.walk, progress.args
    _note_posts(board, page)
    if not progress.pages and not args.forum:
        yield from _check_forum(board, progress, page)
    if progress.is_elsewhere or _is_superseded(fetched, progress.pages.get(number)):
        return
    for gap in records.unread_parts(page):
        yield replace(gap, retry=False)
    if page.pager.last > number:
        board.state.set(PAGE_SIZE, len(page.posts))
    walk.page_size = max(walk.page_size, board.state.get(PAGE_SIZE, len(page.posts)))
    placed = walk.observe(number, page, board.selection)
    progress.last_page = walk.seek.last_page = max(progress.last_page, number, page.pager.last)
    progress.pages[number] = _summary(fetched, number, [post for _, post in placed])
    opening = walk.opening_post(number, page)
    undated.note_opening(board, args, opening)
    if not opening and len(progress.pages) == 1:
        yield from _thread_without_opening(board, progress, page)
    yield from records.page_records(args.known_thread, page, fetched.response, placed, opening)


def _summary(fetched: FetchedPage, number: int, posts: list[PagePost]) -> PageSummary:
    times = [post.created.utc.timestamp() for post in posts if post.created and post.created.utc]
    return PageSummary(
        posts=len(fetched.page.posts),
        first=min(times, default=None),
        last=max(times, default=None),
        was_last=fetched.page.pager.last <= number,
        captured=fetched.served_at,
    )


def _is_superseded(fetched: FetchedPage, known: PageSummary | None) -> bool:
    """Return whether another capture of this page, with as many posts, has been read."""
    if known is None:
        return False
    posts = len(fetched.page.posts)
    # A capture that is read again after an outage must yield its gaps again.
    is_same_capture = known.captured == fetched.served_at and known.posts == posts
    return known.posts >= posts and not is_same_capture


def _check_forum(board: SavedBoard, progress: ThreadProgress, page: Page) -> Iterator[Gap]:
    """Set aside a thread that no listing has named, if it is not in a forum that was asked for."""
    if not scope.is_limited(board) or scope.covers(board, page.trail):
        return
    progress.is_elsewhere = True
    if not page.trail:
        detail = "it does not show whether it is in a forum that was asked for"
        yield Gap(Reason.NOT_UNDERSTOOD, page.url, detail, retry=False)


def _thread_without_opening(
    board: SavedBoard, progress: ThreadProgress, page: Page
) -> Iterator[Forum | Thread]:
    """Without the opening post, only a listing can say when a thread began."""
    thread = progress.args.known_thread
    thread.url = page.pager.first_url or thread.url
    listed = board.evidence.thread(thread.id)
    started_at = listed.started_at if listed else None
    if started_at:
        progress.walk.started = started = started_at.timestamp()
        undated.note_start(board, thread.id, Span(started, started))
    return records.thread_records(thread, page, started_at)


def _note_posts(board: SavedBoard, page: Page) -> None:
    """Record a page's posts, so that no request is spent on a link to one of them."""
    if board.archive.is_remote:
        for post in page.posts:
            board.state.set(_POST_READ + post.id, True)


def _finish(board: SavedBoard, progress: ThreadProgress) -> Iterator[Task]:
    save_progress(board, progress)
    if missing.gaps_of(board, progress):
        board.evidence.note_holes()
        yield ReportMissing(progress.args.thread, progress.args.url).task()
