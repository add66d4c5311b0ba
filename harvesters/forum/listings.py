"""Reads a listing page: its rows become thread tasks, and the forum's walk takes its next step."""

from collections.abc import Generator, Iterator
from dataclasses import replace

from harvesters.forum import survey, undated
from harvesters.forum.board import Board, FetchedPage
from harvesters.forum.knowledge import Promise, record_promises
from harvesters.forum.survey import Depth, ForumLog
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
from slicecore.window import ZONE_MARGIN, Select

_WALK = "walk:"
_NAMES_FOUND = "included forums"
_MOST_TRIES = 2


def sub_forums(board: Board, page: Page, parent_id: str | None) -> Iterator[Task]:
    """Queue the forums that a page links to."""
    return map(board.task, _linked_forums(board, page, parent_id))


def _linked_forums(board: Board, page: Page, parent_id: str | None) -> list[OpenForum]:
    visit = survey.load(board).visit
    return [
        OpenForum(forum.url, forum.id, parent_id, forum.name, forum.threads, visit)
        for forum in page.forums
        if not board.settings.excludes(forum)
    ]


def start_at(board: Board, fetched: FetchedPage) -> Iterator[Output]:
    """Begin at a forum's own address, without a second request if that page will serve."""
    page = fetched.page
    first_url = page.pager.first_url or page.url
    is_first_page = page.pager.number == 1
    args = OpenForum(page.url if is_first_page else first_url, page.id or path_id(first_url))
    args.visit = survey.load(board).visit
    depth = survey.depth_for(board, args)
    walk = _new_walk(board, args.url, depth)
    if is_first_page and not walk.params and depth != Depth.SKIP and not page.unread:
        yield from _read_first_page(board, args, walk, fetched, depth)
    else:
        yield board.task(args)


def open_forum(board: Board, args: OpenForum) -> Iterator[Output]:
    depth = survey.depth_for(board, args)
    if depth == Depth.SKIP:
        yield from _pass_over(board, args)
        return
    walk = _new_walk(board, args.url, depth)
    try:
        fetched = _fetch_first_page(board, walk)
    except Missed as missed:
        yield missed.gap
        return
    page = fetched.page
    if site_of(page.url) != site_of(args.url) and not args.threads:
        return  # The forum is only a link to another site.
    if page.kind == Kind.INDEX or page.forums:
        yield from _read_first_page(board, args, walk, fetched, depth)
    else:
        yield Gap(Reason.NOT_UNDERSTOOD, args.url, "it was not recognised as a listing of threads")


def _pass_over(board: Board, args: OpenForum) -> Iterator[Task]:
    """Leave a forum out of this visit, but not its sub-forums."""
    log = survey.log_of(board, args.forum)
    log.visit = args.visit
    survey.save_log(board, log)
    for child in log.children:
        yield board.task(replace(child, threads=None, visit=args.visit))


def read_listing(board: Board, args: ReadListing) -> Iterator[Output]:
    try:
        fetched = board.fetch(args.url)
        if fetched.page.kind != Kind.INDEX:
            raise Missed(
                Reason.NOT_UNDERSTOOD, args.url, "it was not recognised as a listing of threads"
            )
    except Missed as missed:
        yield missed.gap
        walk = stored_walk(board, args.forum)
        walk.skip(args.page)
        yield from step(board, args.forum, walk)
        return
    yield from _read_rows(board, args, stored_walk(board, args.forum), fetched)


def resume_walks(board: Board) -> Iterator[Output]:
    """Go on with the seeks that waited for a thread's date, or whose window has been widened."""
    for forum_id in [key.removeprefix(_WALK) for key, _ in board.state.scan(_WALK)]:
        walk = stored_walk(board, forum_id)
        if walk.active or not (seeks_by_id(walk) or (walk.seeks and walk.probes)):
            continue
        for thread_id, _ in list(walk.probes.values()):
            if undated.was_asked(board, thread_id):
                walk.record_probe(thread_id, undated.start_of(board, thread_id))
        yield from step(board, forum_id, walk)


def check_forum_names(board: Board) -> Iterator[Gap]:
    """A misspelt name must not end in an empty slice that is called complete."""
    if names := set(board.settings.include_forums) - set(board.state.get(_NAMES_FOUND, [])):
        detail = f"include_forums names no forum of this board: {', '.join(sorted(names))}"
        yield Gap(Reason.NOT_FOUND, board.settings.url, detail)


def _new_walk(board: Board, url: str, depth: Depth) -> ListingWalk:
    """Plan to ask for the most useful form of the listing that can be had."""
    options = board.options
    # Only "started" gains from start order: an active thread may have begun at any time.
    can_seek = board.selection.mode == Select.STARTED and depth == Depth.FULL
    by_start = options.by_start if can_seek else {}
    for order in (by_start, {}):
        params = order | options.any_age
        if params and board.can_get(with_params(url, params, options.separator)):
            return ListingWalk(url, params, bool(order))
    return ListingWalk(url)


def has_walk(board: Board, forum_id: str) -> bool:
    return board.state.get(_WALK + forum_id) is not None


def take_walk(board: Board, forum_id: str) -> ListingWalk | None:
    """Return a forum's walk, if it has had one since the last call, and forget it."""
    walk = board.state.load(_WALK + forum_id, ListingWalk)
    board.state.set(_WALK + forum_id, None)
    return walk


def thread_count(walk: ListingWalk) -> tuple[int, int] | None:
    """Return how many threads were promised and listed, if the walk saw every row.

    Some engines count the notices of moved threads too.
    """
    if walk.promised is None or walk.seek.first_unread() or walk.falls_short():
        return None
    return walk.promised, max(walk.listed, min(walk.promised, walk.listed + walk.notices))


def unread_cost(board: Board, walk: ListingWalk) -> int:
    """Return about how many requests a seek saved by trusting ids alone."""
    if not seeks_by_id(walk):
        return 0
    low, _ = walk.seek.bounds(*_widened_window(board, board.options.margin))
    pages = range(1, walk.seek.last_page + 1)
    unread = [page for page in pages if walk.seek.unread_from(page) == page]
    # Most rows before the window are ruled out by their last post, and none after it.
    return len(unread) + walk.page_size * sum(page > low for page in unread)


def stored_walk(board: Board, forum_id: str) -> ListingWalk:
    walk = board.state.load(_WALK + forum_id, ListingWalk)
    assert walk, "it was saved with the task that queued this one"
    return walk


def seeks_by_id(walk: ListingWalk) -> bool:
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
    board: Board, args: OpenForum, walk: ListingWalk, fetched: FetchedPage, depth: Depth
) -> Iterator[Output]:
    page = fetched.page
    yield from _forum_records(args, page)
    yield from sub_forums(board, page, args.forum)
    walk.promised = _own_threads(args, page)
    lineage = [*page.trail, ForumLink(args.forum, args.name or page.title or "", walk.url)]
    if board.settings.include_forums:
        found = {*board.state.get(_NAMES_FOUND, []), *board.settings.included_names(lineage)}
        board.state.set(_NAMES_FOUND, sorted(found))
        yield CheckForumNames().task()
    is_included = board.settings.includes(lineage)
    log = replace(survey.log_of(board, args.forum), wanted=0, unknown=0, begun=0, changed=0)
    log.url, log.visit, log.depth, log.threads = args.url, args.visit, depth, walk.promised
    log.served_at, log.children = fetched.served_at or 0, _linked_forums(board, page, args.forum)
    log.needs_full, log.is_settled = False, not is_included
    survey.save_log(board, log)
    if is_included:
        yield from _read_rows(board, ReadListing(args.url, args.forum, 1), walk, fetched)


def _own_threads(args: OpenForum, page: Page) -> int | None:
    """Return a forum's count of threads without those of its sub-forums, which it includes."""
    counts = [forum.threads for forum in page.forums if forum.threads is not None]
    if args.threads is None or len(counts) < len(page.forums) or sum(counts) > args.threads:
        return None
    return args.threads - sum(counts)


def _forum_records(args: OpenForum, page: Page) -> Iterator[Forum]:
    """Yield the forums in the page's trail, and then its own."""
    parent_id = None
    for above in page.trail:
        if above.id != args.forum:
            yield Forum(above.id, above.name, parent_id, above.url)
            parent_id = above.id
    has_threads = bool(page.rows or page.unread or _own_threads(args, page))
    name, meta = args.name or page.title, {"has_threads": has_threads}
    yield Forum(args.forum, name, parent_id or args.parent, args.url, meta)


def _read_rows(
    board: Board, args: ReadListing, walk: ListingWalk, fetched: FetchedPage
) -> Iterator[Output]:
    page = fetched.page
    before = record_promises(board.knowledge, args.forum, page.rows, fetched.served_at)
    _log_rows(board, args.forum, page.rows, before)
    yield from unread_parts(page)
    if not walk.observe(args.page, page):
        pages = walk.promised_pages
        detail = f"the pager promises {pages} pages, but page {args.page} adds nothing"
        yield Gap(Reason.LISTING_CAP, args.url, ENDLESS if walk.runaway.is_endless else detail)
    rows = yield from _read_again(board, args.forum, page.rows, before)
    yield from _queue_threads(board, args.forum, rows, walk.misplaced_ids(page))
    yield from step(board, args.forum, walk)


def _log_rows(board: Board, forum_id: str, rows: list[Row], before: dict[str, Promise]) -> None:
    """Count what a page shows that no listing had shown before."""
    log = survey.log_of(board, forum_id)
    since = _previous_visit(board, log)
    for row in rows:
        if row.moved:
            continue
        is_unknown = row.id not in before
        may_be_wanted = _is_wanted(board, row, board.options.margin) is not False
        began = start_of(row)
        log.wanted += may_be_wanted
        log.unknown += is_unknown and may_be_wanted
        log.begun += is_unknown and began is not None and began.latest >= since
        log.changed += may_be_wanted and (is_unknown or not before[row.id].matches(row))
    survey.save_log(board, log)


def _previous_visit(board: Board, log: ForumLog) -> float:
    """Return the earliest time that the board could show for anything since the last visit."""
    baseline = survey.baseline_of(board, log.forum)
    margin = ZONE_MARGIN.total_seconds() + board.options.margin
    return (baseline.served_at if baseline else 0) - margin


def _read_again(
    board: Board, forum_id: str, rows: list[Row], before: dict[str, Promise]
) -> Generator[Task, None, list[Row]]:
    """Queue the threads that have changed since they were read. Return the rows left to judge."""
    visit = survey.load(board).visit
    if not visit and not board.is_update:
        return rows
    readings, problems = (
        survey.readings_of(board, (row.id for row in rows)),
        survey.problems_of(board, rows),
    )
    left = []
    for row in rows:
        reading, problem = readings.get(row.id), problems.get(row.id)
        is_unchanged = row.id in before and before[row.id].matches(row)
        if board.is_update and is_unchanged and not problem:
            continue
        if row.moved or not (reading or problem):
            left.append(row)
            continue
        if problem:
            problem.forum, problem.listed_in = forum_id, visit
            survey.save_problem(board, row.id, problem)
            is_stale = problem.tries < _MOST_TRIES or not problem.reading.matches(row)
        else:
            is_stale = board.is_update or (reading is not None and not reading.matches(row))
        if is_stale:
            task = replace(ReadThread.of_row(row, forum_id), visit=visit)
            yield board.task(replace(task, dated=row.started is not None))
        elif not problem:
            left.append(row)  # A refresh may not have read it yet.
    return left


def _queue_threads(
    board: Board, forum_id: str, rows: list[Row], out_of_order: set[str]
) -> Iterator[Task]:
    """Queue the wanted threads, and leave to the id brackets those that no row can decide."""
    options = board.options
    # A notice does not say where its thread went, which may be a forum that was left out.
    follows_moves = options.stubs_link_to_thread and not board.settings.is_narrowed
    opens_all = survey.opens_all(board)
    to_bracket = []
    for row in rows:
        wanted = _is_wanted(board, row, options.margin)
        if row.moved:
            if wanted and follows_moves and not _was_read_before(board, row):
                yield board.task(FollowMoved(row.url, row.id))
            continue
        can_bracket = undated.can_bracket(row)
        if wanted is None and (opens_all or row.id in out_of_order or not can_bracket):
            wanted = True
        shows_start = row.started is not None
        if wanted:
            yield board.task(replace(ReadThread.of_row(row, forum_id), dated=shows_start))
        if can_bracket and not shows_start:
            to_bracket.append((row, wanted is None))
    yield from undated.note_rows(board, forum_id, to_bracket)


def _was_read_before(board: Board, row: Row) -> bool:
    return board.is_update and bool(survey.readings_of(board, [row.id]))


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


def step(board: Board, forum_id: str, walk: ListingWalk) -> Iterator[Output]:
    """Queue the walk's next page or thread, or end the walk, and store it."""
    options = board.options
    if walk.is_missorted:
        walk = walk.in_default_order(options.any_age)
    slack = undated.slack(board) if seeks_by_id(walk) else 0
    start, end = _widened_window(board, options.margin + slack)
    log = survey.log_of(board, forum_id)
    seeks_new_replies = board.is_update and not log.visit
    if log.depth == Depth.GLANCE and not (seeks_new_replies and walk.evidence.may_hide_replies):
        start = _previous_visit(board, log)
        # Where stickies are marked, the first page alone can show that nothing is new.
        is_done = walk.marks_stickies and walk.evidence.is_recent_first and walk.has_reached(start)
        number = None if is_done else walk.next_page(start, end)
    elif seeks_by_id(walk) and survey.opens_all(board) and not walk.runaway.is_endless:
        number = walk.seek.first_unread()
        walk.probes.clear()
    elif board.selection.mode == Select.STARTED:
        number = walk.next_page(start, end, only_begun=True)
    else:
        number = walk.next_page_for_replies(start, end)
    walk.active = number is not None
    if number:
        yield _page_task(board, forum_id, walk, number)
    elif probe := walk.thread_to_probe(start, end):
        yield from undated.ask(board, Row(probe[0], probe[1]), forum_id)
    elif log.depth != Depth.GLANCE and (
        detail := _why_threads_may_be_hidden(board, walk, start, end)
    ):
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
    return board.task(ReadListing(url, forum_id, number, walk.passes, survey.load(board).visit))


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
        return (
            "the listing could not be made to show threads of every age, so older "
            "ones may be missing"
        )
    return None
