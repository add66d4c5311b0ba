"""Reads the pages that an archive holds of a thread. Each page says itself which one it is."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from zlib import crc32

from harvesters.forum import undated
from harvesters.forum.archived import missing, scope, sweep
from harvesters.forum.archived.board import SavedBoard
from harvesters.forum.archived.catalogue import CapturedPage
from harvesters.forum.archived.progress import (
    PAGE_SIZE,
    POST_READ,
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
from indexwalk.urls.pages import PageKey, post_id_of
from indexwalk.walk.seek import PageTimes, Seek
from slicecore.adapter import Checkpoint, Output
from slicecore.archives.holdings import unpack
from slicecore.errors import Missed
from slicecore.records import Forum, Gap, Reason, Thread
from slicecore.urls import url_key

_MOST_OTHER_VIEWS = 30
_MINUTES_BETWEEN_ZONES = 15
_SAME_VISIT_SECONDS = 600


class _AmbiguousPage(Exception):
    """Another page may yet show how this one is to be read."""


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
        for page in other_views[: _MOST_OTHER_VIEWS if board.archive.is_remote else None]:
            if missing.gaps_of(board, progress) or not progress.pages:
                yield from _read_page(board, args, progress, page, Seek(), 1)
            elif not board.archive.is_remote and progress.may_be_wanted(board.selection):
                yield from _read_other_view(board, progress, page)
    except _AmbiguousPage:
        save_progress(board, progress)
        yield board.task(replace(args, is_deferred=True), Phase.DEFERRED)
        return
    yield from _finish(board, progress)


def read_unmapped(board: SavedBoard, args: ReadUnmapped) -> Iterator[Output]:
    """Read a capture whose address does not say which thread it shows."""
    is_in_hand = board.archive.is_remote and args.post and board.state.get(POST_READ + args.post)
    try:
        if not is_in_hand:
            fetched = board.fetch_best(unpack(board.state.get(args.loose)))
            for each in [fetched, *board.archive.passed_over]:
                if each.page.kind == Kind.THREAD:
                    yield from _add_to_its_thread(board, each)
    except Missed as missed:
        if missed.gap.retry:
            raise
        if missed.gap.reason == Reason.TOO_LARGE:
            yield missed.gap
    board.state.set(UNREAD_CAPTURE + args.loose, None)


def _add_to_its_thread(board: SavedBoard, fetched: FetchedPage) -> Iterator[Output]:
    """Store a page under the thread that it names, unless that thread is ruled out."""
    page = fetched.page
    thread_id = _thread_id(board, page)
    if thread_id is None:
        _rename_reused_ids(board, page, "")
        unread = _new_posts(board, page, None)
        times = [post.created.utc if post.created else None for post in unread]
        if any(time is None or time in board.selection.window for time in times):
            yield Gap(Reason.NOT_UNDERSTOOD, page.url, "it does not name its thread", retry=False)
        return
    listed = board.evidence.thread(thread_id)
    if sweep.verdict(board, listed, list(board.catalogue.pages(Kind.THREAD, thread_id))) is False:
        _new_posts(board, page, thread_id)
        return
    args = ReadThread(page.url, thread_id)
    if listed:
        args = ReadThread(listed.url, thread_id, forum=listed.forum, title=listed.title)
    progress = load_progress(board, thread_id) or ThreadProgress(args)
    yield from _add_page(board, progress, fetched, page.pager.number)
    yield board.task(args)  # If it has not run, it reads the thread's other pages.
    yield from _finish(board, progress)


def _thread_id(board: SavedBoard, page: Page) -> str | None:
    """Return the thread that a page names, or that another page has shown one of its posts in.

    Where neither tells, the address of its first page stands in.
    """
    if key := board.catalogue.key_by_content(page):
        return key.id
    numbers = [post.id for post in page.posts if post.id.isdecimal()]
    known = board.state.get_many(POST_READ + number for number in numbers)
    for post in page.posts:
        match known.get(POST_READ + post.id):
            case [thread, checksum, *_] if checksum == _checksum(post):  # An id can be reused.
                return str(thread)
    # A lone post, or a later page, would give its thread a wrong start.
    is_new_thread = len(numbers) > 1 and page.pager.number == 1 and not post_id_of(page.url)
    if any(board.catalogue.pages(Kind.THREAD)) and not is_new_thread:
        return None
    first_url = records.first_page_url(page) if page.pager.number > 1 else None
    return url_key(first_url or page.url).partition("/")[2].strip("/")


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
    page, others = fetched.page, board.archive.passed_over
    if records.awaits_other_pages(page) and not args.is_deferred:
        raise _AmbiguousPage
    seek.note(index)
    if page.id and page.id != args.thread:  # It was merged into another thread.
        progress.is_elsewhere = not progress.pages
        yield from _add_to_its_thread(board, fetched)
        return
    number = _page_number(progress, captured, page)
    if not _is_past_the_end(progress, fetched, number):
        yield from _add_page(board, progress, fetched, number)
    for other in others:
        if other.page.pager.number == page.pager.number or other.page.id != page.id:
            yield from _add_further_posts(board, progress, other, number)
        else:
            yield from _add_page(board, progress, other, other.page.pager.number)
    summary = progress.pages.get(number)
    if summary and summary.first and summary.last:
        seek.note(index, PageTimes(index, summary.first, summary.last, summary.last))


def _read_other_view(
    board: SavedBoard, progress: ThreadProgress, captured: CapturedPage
) -> Iterator[Output]:
    """Nothing is known to be missing, yet a view that was saved at another time may add posts."""
    try:
        fetched = board.fetch_best(captured.captures, Kind.THREAD)
    except Missed:
        return
    for each in [fetched, *board.archive.passed_over]:
        yield from _add_further_posts(board, progress, each, each.page.pager.number)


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
    _rename_reused_ids(board, page, args.thread)
    known = progress.pages.get(number)
    if known and (
        _is_superseded(fetched, known)
        or not _has_like_ids(progress, page)
        or _is_another_thread(board, page, args.thread)
    ):
        yield from _add_further_posts(board, progress, fetched, number)
        return
    progress.distinct_posts += len(_new_posts(board, page, args.thread))
    if not progress.pages and not args.forum:
        yield from _check_forum(board, progress, page)
    if progress.is_elsewhere:
        return
    board.archive.keep(fetched.response)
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


def _add_further_posts(
    board: SavedBoard, progress: ThreadProgress, fetched: FetchedPage, number: int
) -> Iterator[Output]:
    """Yield the posts that only this capture of a page holds, such as those deleted later."""
    page, thread = fetched.page, progress.args.known_thread
    if page.id not in (None, thread.id):
        yield from _add_to_its_thread(board, fetched)
        return
    if progress.is_elsewhere or not _has_like_ids(progress, page):
        return
    if _is_another_thread(board, page, thread.id):
        detail = "it shows another thread than a page with the same id: set rules.urls.thread"
        yield Gap(Reason.NOT_UNDERSTOOD, page.url, detail, retry=False)
        return
    _rename_reused_ids(board, page, thread.id)
    new = {post.id for post in _new_posts(board, page, thread.id)}
    if new:
        progress.distinct_posts += len(new)
        places = progress.walk.place(page.posts, (number - 1) * progress.walk.page_size)
        placed = [(position, post) for position, post in places if post.id in new]
        board.archive.keep(fetched.response)
        yield from records.page_records(thread, page, fetched.response, placed, None)


def _is_another_thread(board: SavedBoard, page: Page, thread_id: str) -> bool:
    """Where posts have no numbers, only the opening post's byline shows that two ids clash."""
    if not page.posts or page.posts[0].id != f"t{thread_id}" or page.pager.number > 1:
        return False
    opening = page.posts[0]
    match board.state.get(POST_READ + opening.id):
        case [_, checksum, *minute]:
            return bool(checksum != _checksum(opening)) or _is_of_another_time(opening, *minute)
    return False


def _is_of_another_time(post: PagePost, minute: int | None = None) -> bool:
    own = _minute(post)
    return own is not None and minute is not None and (own - minute) % _MINUTES_BETWEEN_ZONES != 0


def _has_like_ids(progress: ThreadProgress, page: Page) -> bool:
    """A view that shows no ids, as for print, has the same posts under ids that are no numbers."""
    known = [progress.walk.head_id or "", progress.walk.previous_end or ""]
    forms = {post_id.isdecimal() for post_id in known if post_id}
    return any(post.id.isdecimal() in forms for post in page.posts)


def _summary(fetched: FetchedPage, number: int, posts: list[PagePost]) -> PageSummary:
    times = [post.created.utc.timestamp() for post in posts if post.created and post.created.utc]
    return PageSummary(
        posts=len(fetched.page.posts),
        first=min(times, default=None),
        last=max(times, default=None),
        was_last=fetched.page.pager.last <= number,
        captured=fetched.served_at,
    )


def _is_superseded(fetched: FetchedPage, known: PageSummary) -> bool:
    """Return whether another capture of this page, with as many posts, has been read."""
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


def _new_posts(board: SavedBoard, page: Page, thread_id: str | None) -> list[PagePost]:
    """Return the posts that no other page has shown, and mark them as read in a thread."""
    known = board.state.get_many(POST_READ + post.id for post in page.posts)
    new = [post for post in page.posts if POST_READ + post.id not in known]
    for post in new if thread_id else ():
        board.state.set(POST_READ + post.id, [thread_id, _checksum(post), _minute(post)])
    return new


def _rename_reused_ids(board: SavedBoard, page: Page, thread_id: str) -> None:
    """A board that was restored from a backup has given some ids to two posts.

    A post that was only moved to another thread has the same author and minute.
    """
    known = board.state.get_many(POST_READ + post.id for post in page.posts)
    for post in page.posts:
        match known.get(POST_READ + post.id):
            case [thread, checksum, minute] if thread != thread_id:
                if checksum != _checksum(post) or len({minute, _minute(post)} - {None}) > 1:
                    post.id = f"{post.id}-{thread_id}"
            case [_, _, minute] if post.id.isdecimal() and _is_of_another_time(post, minute):
                post.id = f"{post.id}-{thread_id}-{_minute(post)}"


def _minute(post: PagePost) -> int | None:
    """The hour is left out, since two captures can differ by summer time."""
    created = post.created
    is_exact = created and created.precision in ("second", "minute")
    return created.at.minute if is_exact and created and created.at else None


def _checksum(post: PagePost) -> int:
    """Stands for the author, whose name must not stay in the state after `forget`."""
    return crc32((post.author or "").encode()) & 0xFFFF


def _finish(board: SavedBoard, progress: ThreadProgress) -> Iterator[Output]:
    save_progress(board, progress)
    gaps = missing.gaps_of(board, progress)
    yield from missing.check_of(board, progress, gaps)
    if gaps:
        board.evidence.note_holes()
        yield ReportMissing(progress.args.thread, progress.args.url).task()
