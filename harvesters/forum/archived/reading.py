"""Reads the pages that an archive holds of a thread. Each says itself which page it is."""

from collections.abc import Iterator
from typing import Any

from harvesters.forum import threads, undated
from harvesters.forum.archived import missing, scope, sweep
from harvesters.forum.archived.addresses import Spot
from harvesters.forum.archived.archive import Found
from harvesters.forum.archived.catalogue import HeldPage
from harvesters.forum.archived.notes import PAGE_SIZE, Notes, Seen, keep, notes_of
from harvesters.forum.board import Board
from indexwalk.dates.stamp import Span
from indexwalk.page import Kind, Page, Row
from indexwalk.records import has_unsettled_dates, post_records, unread_parts
from indexwalk.walk.seek import Mark, Seek
from slicecore.adapter import Checkpoint, Output, Task
from slicecore.archives.holdings import unpack
from slicecore.errors import Missed
from slicecore.records import Forum, Gap, Post, Reason, Thread
from slicecore.window import Select

_AFTER_ALL_ELSE = 3
_TOLERANCE = 3660
_POST = "post read:"
_MOST_SPARES = 30
_ONE_VISIT = 600


class _Unsettled(Exception):
    """Another page may yet show which of day and month comes first."""


def read_thread(board: Board, task: Task, resume_at: Any) -> Iterator[Output]:
    thread_id = task.args["thread"]
    notes = notes_of(board, thread_id) or Notes(task.args)
    held = list(board.archive.catalogue.pages(Kind.THREAD, thread_id)) or _unplaced(board, task)
    plain = [page for page in held if not page.spot.view]
    seek = Seek(len(plain), *_restored(resume_at))
    try:
        while at := _next_page(board, notes, seek):
            outputs = list(_read(board, task, notes, plain[at - 1], seek, at))
            yield from outputs
            if _next_page(board, notes, seek):
                keep(board, notes)
                yield Checkpoint([seek.ranges, [list(mark) for mark in seek.marks]])
        for page in [page for page in held if page.spot.view][:_MOST_SPARES]:
            if any(missing.gaps_of(board, notes)):
                yield from _read(board, task, notes, page, Seek(), 1)
    except _Unsettled:
        keep(board, notes)
        yield Task(f"{task.key}:again", task.host, task.args, phase=_AFTER_ALL_ELSE)
        return
    yield from _finish(board, notes)


def read_stray(board: Board, task: Task) -> Iterator[Output]:
    """A capture under an address that does not say which thread it shows."""
    is_known = task.args["post"] and board.state.get(_POST + task.args["post"])
    try:
        if not is_known:
            found = board.fetch_held(unpack(board.state.get(task.args["loose"])))
            yield from _take_stray(board, found) if found.page.kind == Kind.THREAD else ()
    except Missed as missed:
        if missed.gap.retry:
            raise
    board.state.set(task.key, None)


def _take_stray(board: Board, found: Found) -> Iterator[Output]:
    page = found.page
    _note_posts(board, page)
    thread_id = _thread_id(board, page)
    if thread_id is None:
        if any(post.created and post.created.utc in board.selection.window for post in page.posts):
            yield Gap(Reason.NOT_UNDERSTOOD, page.url, "it does not name its thread", retry=False)
        return
    listed = board.evidence.thread(thread_id)
    held = list(board.archive.catalogue.pages(Kind.THREAD, thread_id))
    if sweep.verdict(board, listed, held) is False:
        return
    row = Row(thread_id, listed.url if listed else page.url, listed.title if listed else "")
    task = board.thread_task(row, listed.forum if listed else None)
    notes = notes_of(board, thread_id) or Notes(task.args)
    yield from _take(board, notes, found, page.pager.number)
    keep(board, notes)
    yield task  # If it has not run, it reads the thread's other pages.
    yield from _finish(board, notes)


def _thread_id(board: Board, page: Page) -> str | None:
    links = filter(None, [page.pager.first_url, page.pager.next_url()])
    spots = filter(None, map(board.archive.catalogue.spot, links))
    return page.id or next((spot.id for spot in spots), None)


def _unplaced(board: Board, task: Task) -> list[HeldPage]:
    """A row can give the id of a thread whose address does not."""
    captures = board.archive.catalogue.holdings.of(task.args["url"])
    return [HeldPage(Spot(Kind.THREAD, task.args["thread"]), captures)] if captures else []


def _restored(resume_at: Any) -> tuple[list[list[int]], list[Mark]]:
    ranges, marks = resume_at or ([], [])
    return ranges, [Mark(*mark) for mark in marks]


def _next_page(board: Board, notes: Notes, seek: Seek) -> int | None:
    """Counted among the held pages, not as the board counts."""
    selection, unread = board.selection, seek.first_unread()
    if unread is None or (notes.pages and not notes.may_be_wanted(selection)) or notes.is_elsewhere:
        return None
    if not seek.marks or not notes.walk.is_ordered or not seek.is_ordered(_TOLERANCE):
        return unread
    horizon = selection.horizon.timestamp()
    is_searching = selection.mode == Select.ACTIVE and not notes.walk.is_active
    if selection.mode == Select.POSTS or is_searching:
        end = min(selection.window.end.timestamp(), horizon)
        return seek.next_page(selection.window.start.timestamp(), end)
    return unread if unread <= seek.bounds(-float("inf"), horizon)[1] else None


def _read(
    board: Board, task: Task, notes: Notes, held: HeldPage, seek: Seek, at: int
) -> Iterator[Output]:
    try:
        found = board.fetch_held(held.captures, Kind.THREAD)
    except Missed as missed:
        if missed.gap.retry:
            keep(board, notes)
            raise
        seek.note(at)
        notes.problem = notes.problem if held.spot.view else (missed.gap.reason, missed.gap.detail)
        return
    page = found.page
    if has_unsettled_dates(page) and not task.key.endswith(":again"):
        raise _Unsettled
    seek.note(at)
    if page.id and page.id != task.args["thread"]:  # Merged into another thread.
        notes.is_elsewhere = not notes.pages
        yield from _take_stray(board, found)
        return
    number = page.pager.number
    if held.spot.is_later_page and page.pager.last == 1 and page.posts[0].id != notes.walk.head_id:
        number = max([1, *notes.pages]) + 1  # Its pager was not understood.
    if not _is_past_the_end(notes, found, number):
        yield from _take(board, notes, found, number)
    if (seen := notes.pages.get(number)) and seen.first and seen.last:
        seek.note(at, Mark(at, seen.first, seen.last, seen.last))


def _is_past_the_end(notes: Notes, found: Found, number: int) -> bool:
    """Some engines answer with an empty page, though the thread had no more at that time."""
    last = notes.pages.get(notes.last_page)
    if not (number > notes.last_page and last and last.captured and found.time):
        return False
    return found.time <= last.captured + _ONE_VISIT


def _take(board: Board, notes: Notes, found: Found, number: int) -> Iterator[Output]:
    page, walk, args = found.page, notes.walk, notes.args
    _note_posts(board, page)
    if not notes.pages and not args["forum"]:
        yield from _check_forum(board, notes, page)
    known = notes.pages.get(number)
    if notes.is_elsewhere or (
        known and known.posts >= len(page.posts) and not _is_new(notes, found, number)
    ):
        return
    yield from (Gap(gap.reason, gap.url, gap.detail, retry=False) for gap in unread_parts(page))
    if page.pager.last > number:
        board.state.set(PAGE_SIZE, len(page.posts))
    walk.page_size = max(walk.page_size, board.state.get(PAGE_SIZE, len(page.posts)))
    placed = walk.observe(number, page, board.selection)
    notes.last_page = walk.seek.last_page = max(notes.last_page, number, page.pager.last)
    times = [
        post.created.utc.timestamp() for _, post in placed if post.created and post.created.utc
    ]
    ends = min(times, default=None), max(times, default=None)
    notes.pages[number] = Seen(len(page.posts), *ends, page.pager.last <= number, found.time)
    if opening := walk.opening_post(number, page):
        yield from threads.thread_records(board, Task("", "", args), page, opening)
    elif len(notes.pages) == 1:
        yield from _thread_without_opening(board, notes, page)
    for position, post in placed:
        for record in post_records(args["thread"], post, position, post is opening, page.url):
            if isinstance(record, Post):
                record.capture_id, record.captured_at = found.reply.id, found.reply.captured_at
            yield record


def _is_new(notes: Notes, found: Found, number: int) -> bool:
    """A page that is read again after an outage must yield its gaps again."""
    return notes.pages[number].captured == found.time and notes.pages[number].posts == len(
        found.page.posts
    )


def _check_forum(board: Board, notes: Notes, page: Page) -> Iterator[Gap]:
    """No listing has named this thread, so it may be another forum's."""
    if not scope.is_limited(board) or scope.covers(board, page.trail):
        return
    notes.is_elsewhere = True
    if not page.trail:
        detail = "it does not show whether it is in a forum that was asked for"
        yield Gap(Reason.NOT_UNDERSTOOD, page.url, detail, retry=False)


def _thread_without_opening(board: Board, notes: Notes, page: Page) -> Iterator[Forum | Thread]:
    """Without page 1, only a listing can say when it began."""
    args, listed = notes.args, board.evidence.thread(notes.args["thread"])
    started = listed.started_at if listed else None
    if started:
        notes.walk.started = started.timestamp()
        undated.note_start(board, args["thread"], Span(notes.walk.started, notes.walk.started))
    forum_id = page.trail[-1].id if page.trail else args["forum"]
    if page.trail and forum_id != args["forum"]:
        yield Forum(forum_id, page.trail[-1].name, url=page.trail[-1].url)
    title, url = args["title"] or page.title, page.pager.first_url or args["url"]
    yield Thread(args["thread"], started, title, forum_id, url, meta=args["meta"])


def _note_posts(board: Board, page: Page) -> None:
    """So that no request is spent on a link to a post that is in hand."""
    if board.archive.is_remote:
        for post in page.posts:
            board.state.set(_POST + post.id, True)


def _finish(board: Board, notes: Notes) -> Iterator[Task]:
    keep(board, notes)
    if any(missing.gaps_of(board, notes)):
        board.evidence.note_holes()
        yield missing.task_for(notes)
