"""Reads a listing page: its rows become thread tasks, and the forum's walk takes its next step."""

import time
from collections.abc import Iterator
from dataclasses import replace

from harvesters.forum import undated
from harvesters.forum.board import Board, FetchedPage
from harvesters.forum.knowledge import record_promises
from harvesters.forum.tasks import CheckForumNames, FollowMoved, OpenForum, ReadListing, ReadThread
from indexwalk.extract.engine import path_id
from indexwalk.page import ForumLink, Kind, Page, Row
from indexwalk.records import last_post_of, unread_parts
from indexwalk.walk.listing import ListingWalk, start_of
from indexwalk.walk.paging import ENDLESS
from slicecore.adapter import Output, Task
from slicecore.errors import Missed
from slicecore.records import Forum, Gap, Reason
from slicecore.urls import site_of, with_params
from slicecore.window import Select

_WALK = "walk:"
_NAMES_FOUND = "included forums"


def sub_forums(board: Board, page: Page, parent_id: str | None) -> Iterator[Task]:
    """Queue the forums that a page links to."""
    for forum in page.forums:
        if not board.settings.excludes(forum):
            yield board.task(OpenForum(forum.url, forum.id, parent_id, forum.name, forum.threads))


def start_at(board: Board, fetched: FetchedPage) -> Iterator[Output]:
    """Begin at a forum's own address, without a second request if that page will serve."""
    page = fetched.page
    first_url = page.pager.first_url or page.url
    is_first_page = page.pager.number == 1
    args = OpenForum(page.url if is_first_page else first_url, page.id or path_id(first_url))
    walk = _new_walk(board, args.url)
    if is_first_page and not walk.params:
        yield from _read_first_page(board, args, walk, fetched)
    else:
        yield board.task(args)


def open_forum(board: Board, args: OpenForum) -> Iterator[Output]:
    walk = _new_walk(board, args.url)
    try:
        fetched = _fetch_first_page(board, walk)
    except Missed as missed:
        yield missed.gap
        return
    page = fetched.page
    if site_of(page.url) != site_of(args.url) and not args.threads:
        return  # The forum is only a link to another site.
    if page.kind == Kind.INDEX or page.forums:
        yield from _read_first_page(board, args, walk, fetched)
    else:
        yield Gap(Reason.NOT_UNDERSTOOD, args.url, "a listing was expected")


def read_listing(board: Board, args: ReadListing) -> Iterator[Output]:
    try:
        fetched = board.fetch(args.url)
        if fetched.page.kind != Kind.INDEX:
            raise Missed(Reason.NOT_UNDERSTOOD, args.url, "a listing was expected")
    except Missed as missed:
        yield missed.gap
        walk = _stored_walk(board, args.forum)
        walk.skip(args.page)
        yield from _step(board, args.forum, walk)
        return
    yield from _read_rows(board, args, _stored_walk(board, args.forum), fetched)


def resume_walks(board: Board) -> Iterator[Output]:
    """Go on with the seeks that waited for a thread's date, or whose window has been widened."""
    for forum_id in [key.removeprefix(_WALK) for key, _ in board.state.scan(_WALK)]:
        walk = _stored_walk(board, forum_id)
        if walk.active or not _seeks_by_id(walk):
            continue
        for thread_id, _ in list(walk.probes.values()):
            if undated.was_asked(board, thread_id):
                walk.record_probe(thread_id, undated.start_of(board, thread_id))
        yield from _step(board, forum_id, walk)


def check_forum_names(board: Board) -> Iterator[Gap]:
    """A misspelt name must not end in an empty slice that is called complete."""
    if names := set(board.settings.include_forums) - set(board.state.get(_NAMES_FOUND, [])):
        detail = f"include_forums names no forum of this board: {', '.join(sorted(names))}"
        yield Gap(Reason.NOT_FOUND, board.settings.url, detail)


def _new_walk(board: Board, url: str) -> ListingWalk:
    """Plan to ask for the most useful form of the listing that can be had."""
    options = board.options
    # Only "started" gains from start order: an active thread may have begun at any time.
    by_start = options.by_start if board.selection.mode == Select.STARTED else {}
    for order in (by_start, {}):
        params = order | options.any_age
        if params and board.can_get(with_params(url, params, options.separator)):
            return ListingWalk(url, params, bool(order), time.time())
    return ListingWalk(url, began=time.time())


def _stored_walk(board: Board, forum_id: str) -> ListingWalk:
    walk = board.state.load(_WALK + forum_id, ListingWalk)
    assert walk, "it was saved with the task that queued this one"
    return walk


def _seeks_by_id(walk: ListingWalk) -> bool:
    return walk.seeks and not walk.evidence.shows_starts


def _fetch_first_page(board: Board, walk: ListingWalk) -> FetchedPage:
    """Fall back to the default order if the board refuses to sort."""
    try:
        return board.fetch(with_params(walk.url, walk.params, board.options.separator))
    except Missed as missed:
        if not walk.asks_by_start or missed.gap.reason in (Reason.LOGIN, Reason.UNAVAILABLE):
            raise
    walk.params = dict(board.options.any_age)
    walk.asks_by_start = False
    return board.fetch(with_params(walk.url, walk.params, board.options.separator))


def _read_first_page(
    board: Board, args: OpenForum, walk: ListingWalk, fetched: FetchedPage
) -> Iterator[Output]:
    page = fetched.page
    yield from _forum_records(args, page)
    yield from sub_forums(board, page, args.forum)
    # A count covers the sub-forums too, so it says nothing of a forum that has some.
    walk.promised = None if page.forums else args.threads
    lineage = [*page.trail, ForumLink(args.forum, args.name or page.title or "", walk.url)]
    if board.settings.include_forums:
        found = {*board.state.get(_NAMES_FOUND, []), *board.settings.included_names(lineage)}
        board.state.set(_NAMES_FOUND, sorted(found))
        yield CheckForumNames().task()
    if board.settings.includes(lineage):
        yield from _read_rows(board, ReadListing(args.url, args.forum, 1), walk, fetched)


def _forum_records(args: OpenForum, page: Page) -> Iterator[Forum]:
    """Yield the forums in the page's trail, and then its own."""
    parent_id = None
    for above in page.trail:
        if above.id != args.forum:
            yield Forum(above.id, above.name, parent_id, above.url)
            parent_id = above.id
    yield Forum(args.forum, args.name or page.title, parent_id or args.parent, args.url)


def _read_rows(
    board: Board, args: ReadListing, walk: ListingWalk, fetched: FetchedPage
) -> Iterator[Output]:
    page = fetched.page
    record_promises(board.knowledge, args.forum, page.rows, fetched.served_at)
    yield from unread_parts(page)
    if not walk.observe(args.page, page):
        pages = walk.promised_pages
        detail = f"the pager promises {pages} pages, but page {args.page} adds nothing"
        yield Gap(Reason.LISTING_CAP, args.url, ENDLESS if walk.runaway.is_endless else detail)
    yield from _queue_threads(board, args.forum, page.rows, walk.misplaced_ids(page))
    yield from _step(board, args.forum, walk)


def _queue_threads(
    board: Board, forum_id: str, rows: list[Row], out_of_order: set[str]
) -> Iterator[Task]:
    """Queue the wanted threads, and leave to the id brackets those that no row can decide."""
    options = board.options
    # A notice does not say where its thread went, which may be a forum that was left out.
    follows_moves = options.stubs_link_to_thread and not board.settings.is_narrowed
    to_bracket = []
    for row in rows:
        wanted = _is_wanted(board, row, options.margin)
        if row.moved:
            if wanted and follows_moves:
                yield board.task(FollowMoved(row.url, row.id))
            continue
        can_bracket = undated.can_bracket(row)
        if wanted is None and (row.id in out_of_order or not can_bracket):
            wanted = True
        shows_start = row.started is not None
        if wanted:
            yield board.task(replace(ReadThread.of_row(row, forum_id), dated=shows_start))
        if can_bracket and not shows_start:
            to_bracket.append((row, wanted is None))
    yield from undated.note_rows(board, forum_id, to_bracket)


def _is_wanted(board: Board, row: Row, margin: float) -> bool | None:
    """Return None where only the thread's start, which the row does not show, can decide."""
    start, end = _widened_window(board, margin)
    by_start = board.selection.mode == Select.STARTED
    began, last = start_of(row), last_post_of(row)
    if last and last.latest < start:
        return False
    if began is None:
        has_unreadable_start = row.started is not None  # The thread's own page must decide.
        ends_in_window = last is not None and last.earliest < end
        return True if has_unreadable_start or (ends_in_window and not by_start) else None
    if began.earliest >= end:
        return False
    if began.latest >= start:
        return True
    skips_window = row.replies == 1 and last is not None and last.earliest >= end
    return not (by_start or skips_window or row.moved)


def _widened_window(board: Board, seconds: float) -> tuple[float, float]:
    window = board.selection.window
    return window.start.timestamp() - seconds, window.end.timestamp() + seconds


def _step(board: Board, forum_id: str, walk: ListingWalk) -> Iterator[Output]:
    """Queue the walk's next page or thread, or end the walk, and store it."""
    options = board.options
    if walk.is_missorted:
        walk = walk.in_default_order(options.any_age, time.time())
    slack = undated.slack(board) if _seeks_by_id(walk) else 0
    start, end = _widened_window(board, options.margin + slack)
    number = walk.next_page(start, end, time.time(), board.selection.mode == Select.STARTED)
    walk.active = number is not None
    if number:
        yield _page_task(board, forum_id, walk, number)
    elif probe := walk.thread_to_probe(start, end):
        yield from undated.ask(board, Row(probe[0], probe[1]), forum_id)
    elif detail := _why_threads_may_be_hidden(board, walk, start, end):
        yield Gap(Reason.LISTING_CAP, walk.url, detail, retry=False)
    board.state.save(_WALK + forum_id, walk)


def _page_task(board: Board, forum_id: str, walk: ListingWalk, number: int) -> Task | Gap:
    if number == 1:
        url = walk.url
    elif walk.template:
        url = walk.template.url(number)
    else:
        detail = "it has more pages, but their addresses are unclear"
        return Gap(Reason.NOT_UNDERSTOOD, walk.url, detail)
    # Page links can spell out the default order, which a ban on sorting would then catch.
    if walk.evidence.is_recent_first and board.is_banned(url):
        url = _without_order(board, url)
    url = with_params(url, walk.params, board.options.separator)
    return board.task(ReadListing(url, forum_id, number, walk.passes))


def _without_order(board: Board, url: str) -> str:
    options = board.options
    path, _, query = url.partition("?")
    params = query.split(options.separator)
    kept = [param for param in params if param.partition("=")[0] not in options.by_start]
    return f"{path}?{options.separator.join(kept)}".removesuffix("?")


def _why_threads_may_be_hidden(
    board: Board, walk: ListingWalk, start: float, end: float
) -> str | None:
    lacks_old = not walk.has_reached(start)
    if walk.falls_short() and (lacks_old or walk.may_end_before(end)):
        return f"it has {walk.promised} threads, and its listing ends at page {walk.seek.last_page}"
    hides_old = board.options.hides_old_threads and not walk.params
    if hides_old and lacks_old and not walk.holds_all_promised():
        return "threads of every age could not be asked for, so older ones may be hidden"
    return None
