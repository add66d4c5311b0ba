"""A listing page as a task: its rows become thread tasks, and the walk takes its next step."""

import time
from collections.abc import Iterator

from harvesters.forum import undated
from harvesters.forum.board import Board, unread_parts
from indexwalk.dates.stamp import Span
from indexwalk.extract.engine import path_id
from indexwalk.page import ForumLink, Kind, Page, Row
from indexwalk.walk.listing import ListingWalk, start_of
from indexwalk.walk.paging import ENDLESS
from slicecore.adapter import LOCAL, Output, Task
from slicecore.errors import Missed
from slicecore.records import Forum, Gap, Reason
from slicecore.urls import site_of, with_params
from slicecore.window import Select

_WALK = "walk:"
_FOUND = "included forums"
# A thread's own row has its true count of replies, so it goes before any stub of it.
_AFTER_ALL_LISTINGS = 2


def first_page(board: Board, forum_id: str, url: str, parent_id: str | None) -> Task:
    return board.task(f"listing:{forum_id}:0:1", url, forum=forum_id, page=1, parent=parent_id)


def sub_forums(board: Board, page: Page, parent_id: str | None) -> Iterator[Task]:
    for forum in page.forums:
        if not is_named(board.settings.exclude_forums, [forum]):
            task = first_page(board, forum.id, forum.url, parent_id)
            task.args |= {"name": forum.name, "threads": forum.threads}
            yield task


def is_named(names: list[str], forums: list[ForumLink]) -> bool:
    """Whether a list from the config has one of these forums, by id or by name."""
    known = {word.casefold() for forum in forums for word in (forum.id, forum.name)}
    return any(name.casefold() in known for name in names)


def is_included(board: Board, lineage: list[ForumLink]) -> bool:
    """`lineage` is a forum and those above it. Including or excluding one covers its sub-forums."""
    return board.settings.includes([word for forum in lineage for word in (forum.id, forum.name)])


def start_at(board: Board, page: Page) -> Iterator[Output]:
    """Begin at a forum's own address, without a second request if that page will serve."""
    forum_id = page.id or path_id(page.pager.first_url or page.url)
    url = page.url if page.pager.number == 1 else page.pager.first_url or page.url
    task = first_page(board, forum_id, url, None)
    walk = _new_walk(board, url)
    if page.pager.number == 1 and not walk.params:
        yield from _read(board, task, walk, page)
    else:
        yield task


def run(board: Board, task: Task) -> Iterator[Output]:
    if task.key == "listing:names":
        yield from _names_not_found(board)
        return
    forum_id, number, url = task.args["forum"], task.args["page"], task.args["url"]
    is_first = task.key.endswith(":0:1")
    fresh = _new_walk(board, url) if is_first else None
    try:
        page = _fetch_first(board, fresh) if fresh else board.fetch(url)
        if is_first and site_of(page.url) != site_of(url) and not task.args.get("threads"):
            return  # The forum is only a link to another site.
        if page.kind != Kind.INDEX and not (is_first and page.forums):
            raise Missed(Reason.NOT_UNDERSTOOD, url, "a listing was expected")
    except Missed as missed:
        yield missed.gap
        if not fresh:
            walk = _stored_walk(board, forum_id)
            walk.skip(number)
            yield from _step(board, forum_id, walk)
        return
    yield from _read(board, task, fresh or _stored_walk(board, forum_id), page)


def resume_walks(board: Board) -> Iterator[Output]:
    """Go on with the seeks that waited for a thread's date, or whose window has been widened."""
    for forum_id in [key.removeprefix(_WALK) for key, _ in board.state.scan(_WALK)]:
        walk = _stored_walk(board, forum_id)
        if walk.seeks and not walk.evidence.shows_starts and not walk.active:
            for thread_id, _ in list(walk.witnesses.values()):
                if undated.was_asked(board, thread_id):
                    walk.hear_witness(thread_id, undated.start_of(board, thread_id))
            yield from _step(board, forum_id, walk)


def _new_walk(board: Board, url: str) -> ListingWalk:
    """Ask for the most useful listing that robots.txt allows, or that an archive holds."""
    options = board.options
    # Only "started" gains from start order: an active thread may have begun at any time.
    by_start = options.by_start if board.selection.mode == Select.STARTED else {}
    for sort, age in ((by_start, options.any_age), ({}, options.any_age)):
        if (sort or age) and board.can_get(with_params(url, sort | age, options.separator)):
            return ListingWalk(url, sort | age, bool(sort), time.time())
    return ListingWalk(url, began=time.time())


def _fetch_first(board: Board, walk: ListingWalk) -> Page:
    try:
        return board.fetch(with_params(walk.url, walk.params, board.options.separator))
    except Missed as missed:
        if not walk.asks_by_start or missed.gap.reason in (Reason.LOGIN, Reason.UNAVAILABLE):
            raise
    walk.params, walk.asks_by_start = dict(board.options.any_age), False  # It refuses to sort.
    return board.fetch(with_params(walk.url, walk.params, board.options.separator))


def _stored_walk(board: Board, forum_id: str) -> ListingWalk:
    walk = board.state.load(_WALK + forum_id, ListingWalk)
    assert walk, "it was saved with the task that queued this one"
    return walk


def _read(board: Board, task: Task, walk: ListingWalk, page: Page) -> Iterator[Output]:
    forum_id, number = task.args["forum"], task.args["page"]
    if number == 1 and not walk.passes:
        yield from _forums(task, page)
        yield from sub_forums(board, page, forum_id)
        # A count covers the sub-forums too, so it says nothing of a forum that has some.
        walk.promised = None if page.forums else task.args.get("threads")
        own = ForumLink(forum_id, task.args.get("name") or page.title or "", walk.url)
        yield from _check_included_names(board, [*page.trail, own])
        if not is_included(board, [*page.trail, own]):
            return
    yield from unread_parts(page)
    if not walk.observe(number, page):
        detail = f"the pager promises {walk.promised_pages} pages, but page {number} adds nothing"
        detail = ENDLESS if walk.runaway.is_endless else detail
        yield Gap(Reason.LISTING_CAP, task.args["url"], detail)
    yield from _judge_rows(board, forum_id, page.rows, walk.strays(page))
    yield from _step(board, forum_id, walk)


def _check_included_names(board: Board, lineage: list[ForumLink]) -> Iterator[Task]:
    """A misspelt name must not end in an empty slice that is called complete."""
    if names := board.settings.include_forums:
        found = {name for name in names if is_named([name], lineage)}
        board.state.set(_FOUND, sorted(found | set(board.state.get(_FOUND, []))))
        yield Task("listing:names", LOCAL, phase=_AFTER_ALL_LISTINGS)


def _names_not_found(board: Board) -> Iterator[Gap]:
    if names := set(board.settings.include_forums) - set(board.state.get(_FOUND, [])):
        detail = f"include_forums names no forum of this board: {', '.join(sorted(names))}"
        yield Gap(Reason.NOT_FOUND, board.settings.url, detail)


def _forums(task: Task, page: Page) -> Iterator[Forum]:
    parent_id = None
    for above in page.trail:
        if above.id != task.args["forum"]:
            yield Forum(above.id, above.name, parent_id, above.url)
            parent_id = above.id
    name = task.args.get("name") or page.title
    yield Forum(task.args["forum"], name, parent_id or task.args["parent"], task.args["url"])


def _judge_rows(board: Board, forum_id: str, rows: list[Row], strays: set[str]) -> Iterator[Task]:
    options, undecided = board.options, []
    # A stub does not say where its thread went, which may be a forum that was left out.
    is_narrowed = board.settings.include_forums or board.settings.exclude_forums
    for row in rows:
        if row.moved and (is_narrowed or not options.stubs_link_to_thread):
            continue  # The thread itself is listed in the forum that it went to.
        wanted = _is_wanted(board, row, options.margin)
        if wanted is None and not row.moved and (row.id in strays or not undated.can_bracket(row)):
            wanted = True
        if row.moved and wanted:
            yield board.task(f"moved:{row.id}", row.url, _AFTER_ALL_LISTINGS, thread=row.id)
        elif wanted:
            task = board.thread_task(row, forum_id)
            task.args["dated"] = row.started is not None  # Then no bracket waits for its start.
            yield task
        if row.started is None and not row.moved and undated.can_bracket(row):
            undecided.append((row, wanted is None))
    yield from undated.note_rows(board, forum_id, undecided)


def _is_wanted(board: Board, row: Row, margin: float) -> bool | None:
    """None where only the thread's start, which the row does not show, can decide."""
    window, by_start = board.selection.window, board.selection.mode == Select.STARTED
    start, end = window.start.timestamp() - margin, window.end.timestamp() + margin
    began: Span | None = start_of(row)
    # A stub keeps the last post that the thread had when it was moved.
    last = row.last_post.span if row.last_post and not row.moved else None
    if last and last.latest < start:
        return False
    if began is None:
        if row.started:  # Shown, but unreadable: the thread's own page must decide.
            return True
        return True if not by_start and last and last.earliest < end else None
    if began.earliest >= end:
        return False
    has_no_post_between = row.replies == 1 and last and last.earliest >= end
    return began.latest >= start or not (by_start or has_no_post_between or row.moved)


def _step(board: Board, forum_id: str, walk: ListingWalk) -> Iterator[Output]:
    window, options = board.selection.window, board.options
    if walk.is_missorted:
        walk = walk.in_default_order(options.any_age, time.time())
    slack = undated.slack(board) if walk.seeks and not walk.evidence.shows_starts else 0
    start = window.start.timestamp() - options.margin - slack
    end = window.end.timestamp() + options.margin + slack
    number = walk.next_page(start, end, time.time(), board.selection.mode == Select.STARTED)
    walk.active = number is not None
    if number == 1 or (number and walk.template):
        url = walk.template.url(number) if walk.template and number > 1 else walk.url
        url = with_params(_allowed_form(board, walk, url), walk.params, options.separator)
        key = f"listing:{forum_id}:{walk.passes}:{number}"
        yield board.task(key, url, forum=forum_id, page=number, parent=None)
    elif number:
        yield Gap(
            Reason.NOT_UNDERSTOOD, walk.url, "it has more pages, but their addresses are unclear"
        )
    elif witness := walk.wanted_witness(start, end):
        yield from undated.ask(board, Row(witness[0], witness[1]), forum_id)
    elif detail := _why_threads_may_be_hidden(board, walk, start, end):
        yield Gap(Reason.LISTING_CAP, walk.url, detail, retry=False)
    board.state.save(_WALK + forum_id, walk)


def _allowed_form(board: Board, walk: ListingWalk, url: str) -> str:
    """Page links can spell out the default order, which a ban on sorting would then catch."""
    if board.saved or not walk.evidence.is_recent_first or board.can_get(url):
        return url
    path, _, query = url.partition("?")
    options = board.options
    parts = query.split(options.separator)
    kept = [part for part in parts if part.partition("=")[0] not in options.by_start]
    return f"{path}?{options.separator.join(kept)}".removesuffix("?")


def _why_threads_may_be_hidden(
    board: Board, walk: ListingWalk, start: float, end: float
) -> str | None:
    lacks_old = not walk.has_reached(start)
    if walk.falls_short() and (lacks_old or walk.may_end_before(end)):
        return f"it has {walk.promised} threads, and its listing ends at page {walk.seek.last_page}"
    hides = board.options.hides_old_threads and not walk.params
    if hides and lacks_old and not walk.holds_all_promised():
        return "threads of every age could not be asked for, so older ones may be hidden"
    return None
