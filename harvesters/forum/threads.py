"""Reads a page of a live thread: its posts become records, and the next wanted page is queued."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from harvesters.forum import survey, undated
from harvesters.forum.board import Board, FetchedPage, LiveBoard
from harvesters.forum.tasks import Phase, ReadThread
from indexwalk import records
from indexwalk.dates.stamp import ORDER_TOLERANCE, SECONDS
from indexwalk.extract.engine import path_id
from indexwalk.page import Kind, Page
from indexwalk.walk.thread import ThreadWalk
from slicecore.adapter import Output, Task
from slicecore.deletions import ListMissingPosts
from slicecore.errors import Missed
from slicecore.records import Check, Gap, Reason
from slicecore.urls import with_params

POSTS_CHECK = "posts in thread"
_WALK = "thread:"
_SIGNS_OF_DELETION = (Reason.NOT_FOUND, Reason.ERROR_PAGE)
# More than this many are a board in trouble, whose gaps the runner must see at once.
_MOST_MISSING_PAGES = 20
_SHOWS_TREES = "shows threads as trees"
_ENGINES_WITH_TREES = ("mybb", "vbulletin")
_LINEAR = {"mode": "linear"}


def start_at(board: LiveBoard, fetched: FetchedPage) -> Iterator[Output]:
    """Begin at a thread's own address, without a second request if that is its first page."""
    fetched = _linear_view(board, fetched, replies=1)
    page = fetched.page
    thread_id = page.id or path_id(page.url)
    if page.pager.number == 1:
        yield from _read_page(board, ReadThread(page.url, thread_id), fetched)
    else:
        yield board.task(ReadThread(records.first_page_url(page) or page.url, thread_id))


def read_thread(board: LiveBoard, args: ReadThread) -> Iterator[Output]:
    try:
        fetched = _fetch(board, args)
    except Missed as missed:
        yield from _missed_page(board, args, missed.gap)
        return
    page = fetched.page
    if records.awaits_other_pages(page) and not args.is_deferred:
        yield board.task(replace(args, is_deferred=True), Phase.DEFERRED)
        return
    args = replace(args, is_deferred=False)
    if args.page > 1 or not page.id or page.id == args.thread:
        yield from _read_page(board, args, fetched)
    elif _is_listed_by_first_post(board, args, page):
        renamed = replace(args, thread=page.id, listed_as=args.listed_as or args.thread)
        yield from _read_page(board, renamed, fetched)
    else:
        # It was merged into another thread, which is fetched once, under its own id.
        url = page.pager.first_url or page.url
        yield board.task(
            replace(
                args, url=url, thread=page.id, replies=None, thread_url=None, last_post_after=None
            )
        )
        survey.record_reading(board, args, None)
        survey.ask_for_full_visit(board)  # The other thread may have been read before the merge.


def _missed_page(board: LiveBoard, args: ReadThread, gap: Gap) -> Iterator[Output]:
    """A thread may have been deleted since it was listed, which the next visit will show."""
    progress = survey.load(board)
    may_be_gone = gap.reason in (*_SIGNS_OF_DELETION, Reason.LOGIN)
    can_wait = args.forum and not args.is_recheck and progress.missing_pages < _MOST_MISSING_PAGES
    if may_be_gone and args.is_recheck and args.page == 1:
        yield from report_gone(board, args.thread, gap)
    elif may_be_gone and can_wait:
        progress.missing_pages += 1
        survey.save(board, progress)
        survey.record_problem(board, args, gap, found=0)
    else:
        yield gap
    if args.page > 1:
        walk = _stored_walk(board, args)
        walk.skip(args.page)
        yield from _step(board, args, walk)


def report_gone(board: Board, thread_id: str, gap: Gap) -> Iterator[Task]:
    """Report a stored thread that its forum no longer lists, if its own address says so too."""
    if gap.reason in _SIGNS_OF_DELETION:
        survey.forget_reading(board, thread_id)
        yield ListMissingPosts(thread_id).task()


def _is_listed_by_first_post(board: LiveBoard, args: ReadThread, page: Page) -> bool:
    """Where an SMF board's addresses hold no ids, only a thread's own page tells its id."""
    engine = board.reader.engine
    return page.engine == "smf" and engine is not None and not engine.locate(args.url)


def _fetch(board: LiveBoard, args: ReadThread) -> FetchedPage:
    if board.state.get(_SHOWS_TREES):
        fetched = board.fetch(with_params(args.url, _LINEAR))
    else:
        fetched = _linear_view(board, board.fetch(args.url), args.replies or 0)
    if fetched.page.kind != Kind.THREAD:
        raise Missed(Reason.NOT_UNDERSTOOD, args.url, "it was not recognised as a page of a thread")
    return fetched


def _linear_view(board: LiveBoard, fetched: FetchedPage, replies: int) -> FetchedPage:
    """Ask for pages of posts, if the board seems to show one post and a tree of links."""
    page = fetched.page
    is_short = page.pager.last == 1 and 0 < len(page.posts) <= replies
    if not is_short or page.engine not in _ENGINES_WITH_TREES:
        return fetched
    with suppress(Missed):
        linear = board.fetch(with_params(page.url, _LINEAR))
        if len(linear.page.posts) > len(page.posts) or linear.page.pager.last > 1:
            board.state.set(_SHOWS_TREES, True)
            return linear
    return fetched


def _read_page(board: LiveBoard, args: ReadThread, fetched: FetchedPage) -> Iterator[Output]:
    page, number = fetched.page, args.page
    walk = _stored_walk(board, args)
    if number == 1 and walk.seek.ranges:
        walk = ThreadWalk(round=walk.round + 1)
    yield from records.unread_parts(page)
    if number > 1 and _is_of_another_thread(page, args.thread):
        walk.skip(number)
        yield Gap(
            Reason.NOT_UNDERSTOOD,
            args.url,
            f"the page that came belongs to another thread, {page.id}",
        )
    elif walk.is_asked_page(number, page):
        placed = walk.observe(number, page, board.selection)
        opening = walk.opening_post(number, page)
        undated.note_opening(board, args, opening)
        yield from records.page_records(args.known_thread, page, fetched.response, placed, opening)
    else:
        yield from records.wrong_page(args.url, walk, number, page)
    if page.unread:
        walk.skip(number)
    yield from _step(board, args, walk)


def _is_of_another_thread(page: Page, thread_id: str) -> bool:
    """Only numbers are compared, because an id that is a path can change from page to page."""
    return page.id is not None and page.id != thread_id and (page.id + thread_id).isdecimal()


def _stored_walk(board: LiveBoard, args: ReadThread) -> ThreadWalk:
    return board.state.load(_WALK + args.thread, ThreadWalk) or ThreadWalk()


def _step(board: LiveBoard, args: ReadThread, walk: ThreadWalk) -> Iterator[Output]:
    """Queue the thread's next page, or check the thread if there is none, and store the walk."""
    first_url = args.thread_url or args.url
    following = replace(args, thread_url=first_url, is_deferred=False, round=walk.round)
    number = walk.next_page(board.selection)
    if not number and _has_left_the_window(board, args, walk):
        number = walk.seek.first_unread()
    if number and walk.template:
        yield board.task(replace(following, url=walk.template.url(number), page=number))
    elif number:
        yield records.unreachable_pages(first_url)
    elif not walk.missed:
        yield from _check(board, args, walk, first_url)
    if walk.seek.last_page > 1 or args.page > 1:
        board.state.save(_WALK + args.thread, walk)


def _has_left_the_window(board: LiveBoard, args: ReadThread, walk: ThreadWalk) -> bool:
    """A stored thread whose opening post is deleted seems to begin later, but stays wanted."""
    return not walk.is_wanted(board.selection) and survey.was_wanted(board, args.thread)


def _check(board: LiveBoard, args: ReadThread, walk: ThreadWalk, url: str) -> Iterator[Output]:
    """Compare a thread that has been read with its row."""
    gap = records.shortfall(url, walk, args.replies) or _missing_last_post(board, args, walk, url)
    if gap and args.forum:
        survey.record_problem(board, args, gap, walk.posts)
        return
    is_wanted = walk.is_wanted(board.selection) or survey.was_wanted(board, args.thread)
    survey.record_reading(board, args, url if is_wanted else None)
    promised = None if args.replies is None else args.replies + 1
    has_later_post = (walk.latest or 0) > (
        args.unchanged_since or 0
    ) + board.options.margin + SECONDS["minute"]
    is_as_listed = walk.is_whole and walk.posts == promised and not has_later_post
    if args.forum and len(walk.counts) > 1 and not is_as_listed:
        # A deletion between two pages hides a post. The thread's row will show if there was one.
        survey.ask_for_full_visit(board, args.forum)
    if gap:
        yield gap
    elif promised and walk.is_whole:
        yield Check(POSTS_CHECK, True, promised, walk.posts, subject=args.thread)
    elif is_wanted:
        detail = "only part of it was needed" if promised else "no count of replies is shown"
        yield Check(POSTS_CHECK, None, detail=detail, subject=args.thread)


def _missing_last_post(
    board: LiveBoard, args: ReadThread, walk: ThreadWalk, url: str
) -> Gap | None:
    """Return a gap if the thread ends before the last post that its row shows."""
    if not (walk.is_whole and walk.latest and args.last_post_after):
        return None
    if args.last_post_after <= walk.latest + board.options.margin + ORDER_TOLERANCE:
        return None
    detail = "the listing shows a later last post than it has, so its page may be out of date"
    return Gap(Reason.FEWER_POSTS, url, detail)
