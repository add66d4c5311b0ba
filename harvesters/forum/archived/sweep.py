"""After the walk: the listings, threads and post links that are held, and that it did not reach."""

from collections.abc import Iterator
from itertools import islice

from harvesters.forum import undated
from harvesters.forum.archived import scope
from harvesters.forum.archived.catalogue import HeldPage
from harvesters.forum.archived.evidence import Listed, ListedForum, is_too_early, is_wanted
from harvesters.forum.archived.notes import STRAY, notes_of
from harvesters.forum.board import Board
from indexwalk.dates.stamp import Span, Stamp
from indexwalk.extract.engine import ProfileEngine
from indexwalk.page import Kind, Row
from slicecore.adapter import LOCAL, Checkpoint, Output, Task
from slicecore.errors import Missed
from slicecore.records import Gap, Note, Reason
from slicecore.window import END, from_epoch, iso

_STEPS = ("plain listings", "other listings", "threads", "loose")
_AFTER_THE_WALK = 4
_PER_COMMIT = 1000
_THREADS_A_LISTING_DECIDES = 4
# Beyond so many requests for threads that nothing dates, their ids are trusted to.
_MOST_UNDATED = 500
_DAY = 86400


def first_task() -> Task:
    return _step_task(_STEPS[0])


def run(board: Board, task: Task) -> Iterator[Output]:
    if "listing" in task.args:
        yield from read_listing(board, task.args["listing"])
        return
    step = task.args["step"]
    if step == "threads":
        outputs = _threads(board)
    else:
        outputs = _loose(board) if step == "loose" else _listings(board, step == "plain listings")
    gaps = []  # Held back, since a task that is resumed does not repeat what it has committed.
    for count, output in enumerate(outputs, 1):
        if isinstance(output, Gap):
            gaps.append(output)
            continue
        yield output
        if count % _PER_COMMIT == 0:
            yield Checkpoint(count)
    yield from gaps
    yield from map(_step_task, _STEPS[_STEPS.index(step) + 1 :][:1])


def read_listing(board: Board, key: str) -> Iterator[Gap]:
    """It is read as evidence, so one that is no listing is no loss."""
    held = board.archive.catalogue.page(key)
    try:
        if held:
            board.fetch_held(held.captures, Kind.INDEX)
    except Missed as missed:
        if missed.gap.retry:
            yield missed.gap


def held_threads(board: Board) -> Iterator[tuple[Row, Listed | None, bool | None]]:
    """Each held thread that is not read yet nor ruled out, with whether it is surely wanted."""
    for thread_id, pages in board.archive.catalogue.threads():
        listed = board.evidence.thread(thread_id)
        wanted = verdict(board, listed, pages)
        captures = [held for page in pages for held in page.captures if held.status == 200]
        if wanted is not False and captures and not notes_of(board, thread_id):
            first = min(held.time for held in captures)
            yield _row(thread_id, listed or Listed(captures[0].url), first), listed, wanted


def verdict(board: Board, listed: Listed | None, pages: list[HeldPage]) -> bool | None:
    wanted = is_wanted(board.selection, listed, board.options.margin) if listed else None
    if wanted is False or (listed and not scope.covers_forum(board, listed.forum)):
        return False
    captures = [held for page in pages for held in page.captures]
    # The times in a user's files may have been made up when they were converted.
    is_ruled_out = board.archive.is_remote and is_too_early(board.selection, captures)
    return False if wanted is None and is_ruled_out else wanted


def unread_listings(board: Board, plain: bool) -> Iterator[HeldPage]:
    for page in board.archive.catalogue.pages(Kind.INDEX):
        is_page = any(held.status == 200 for held in page.captures)
        if is_page and plain != bool(page.spot.view) and not board.evidence.was_read(page.key):
            yield page


def _step_task(step: str) -> Task:
    return Task(f"sweep:{step}", LOCAL, {"step": step}, phase=_AFTER_THE_WALK)


def _listings(board: Board, plain: bool) -> Iterator[Output]:
    """They name threads that were never captured, and spare reading those outside the window."""
    if plain:
        yield from _listing_gaps(board)
    count = sum(1 for _ in unread_listings(board, plain))
    is_needed = board.evidence.has_holes and (plain or not board.archive.is_remote)
    undecided = (
        row for row, listed, wanted in held_threads(board) if wanted is None and not listed
    )
    enough = count * (1 if plain else _THREADS_A_LISTING_DECIDES)
    if count and (is_needed or any(islice(undecided, enough, None))):
        for page in unread_listings(board, plain):
            yield board.task(f"sweep:{page.key}", page.captures[0].url, listing=page.key)


def _listing_gaps(board: Board) -> Iterator[Gap]:
    for forum in board.evidence.forums():
        if scope.covers(board, forum.lineage) and (gap := _listing_gap(board, forum)):
            board.evidence.note_holes()
            yield gap


def _listing_gap(board: Board, forum: ListedForum) -> Gap | None:
    url, end, seen_at = forum.lineage[-1].url, board.selection.window.end, forum.first_page_at
    if seen_at is None:
        return None
    if end < END and seen_at < end.timestamp():
        detail = f"the listing was captured on {_day(seen_at)}, so later threads may be missing"
        return Gap(Reason.NOT_COVERED, url, detail, retry=False)
    oldest, newest = forum.times or (seen_at, seen_at)
    was_still = forum.newest_post < oldest and newest - seen_at < _DAY
    if newest - oldest < _DAY or was_still:
        return None
    detail = (
        f"its pages were captured between {_day(oldest)} and {_day(newest)}, so a thread that "
        "was never captured may have slipped between them"
    )
    return Gap(Reason.LISTING_CAP, url, detail, retry=False)


def _threads(board: Board) -> Iterator[Output]:
    undecided = (
        row
        for row, listed, wanted in held_threads(board)
        if not (wanted or _was_bracketed(board, row.id, listed))
    )
    trusts_ids = board.archive.is_remote and any(islice(undecided, _MOST_UNDATED, None))
    for row, listed, wanted in held_threads(board):
        forum_id = listed.forum if listed else None
        if wanted is None and trusts_ids and undated.can_bracket(row):
            yield from undated.note_rows(board, forum_id or "", [(row, True)])
        elif wanted or not (board.archive.is_remote and _was_bracketed(board, row.id, listed)):
            yield board.thread_task(row, forum_id)
    yield from _listed_threads(board, trusts_ids)


def _listed_threads(board: Board, trusts_ids: bool) -> Iterator[Output]:
    """Those that are wanted and not held become gaps. The others' dates help to bracket ids."""
    unknown = 0
    for thread_id in board.evidence.thread_ids():
        listed = board.evidence.thread(thread_id)
        assert listed
        row, wanted = _row(thread_id, listed, listed.latest), verdict(board, listed, [])
        if trusts_ids and wanted is not None and undated.can_bracket(row):
            yield from undated.note_rows(board, listed.forum or "", [(row, False)])
        if wanted:
            yield board.thread_task(row, listed.forum)
        elif wanted is None and not listed.is_walked:
            unknown += not any(board.archive.catalogue.pages(Kind.THREAD, thread_id))
    if unknown:
        detail = f"{unknown:,} listed threads were never captured, and may belong to the window"
        yield Gap(Reason.NOT_SAVED, board.settings.url, detail, retry=False)


def _was_bracketed(board: Board, thread_id: str, listed: Listed | None) -> bool:
    """The walk has judged it by its id, as it does on a live board."""
    if not (listed and listed.is_walked and listed.last_post and thread_id.isdecimal()):
        return False
    return (
        listed.earliest is None and listed.last_post[1] >= board.selection.window.start.timestamp()
    )


def _loose(board: Board) -> Iterator[Output]:
    """A link to a post may be the only capture of its page. Files are cheap, so all are read."""
    catalogue, is_remote = board.archive.catalogue, board.archive.is_remote
    knows_shapes = isinstance(catalogue.engine, ProfileEngine) or any(catalogue.pages(Kind.THREAD))
    if knows_shapes and not board.evidence.has_holes and any(catalogue.pages(Kind.THREAD)):
        return
    left = 0
    for key, post_id, captures in catalogue.loose():
        if is_remote and is_too_early(board.selection, captures):
            continue
        if post_id or not is_remote or not knows_shapes:
            board.state.set(STRAY + key, post_id or "-")
            yield board.task(STRAY + key, captures[0].url, loose=key, post=post_id)
        else:
            left += 1
    if left:
        words = f"{left:,} captured addresses name no forum, thread or post, and were not read."
        yield Note("other captures", words)


def _row(thread_id: str, listed: Listed, began_by: float) -> Row:
    """As the walk's brackets take it: a thread began no later than its last post."""
    latest = min(listed.latest, began_by)
    row = Row(thread_id, listed.url, listed.title, replies=listed.replies, meta=listed.meta)
    row.last_post = Stamp("", span=Span(listed.earliest or 0, latest))
    row.started = Stamp("", span=Span(listed.earliest, latest)) if listed.earliest else None
    return row


def _day(time: float) -> str:
    return iso(from_epoch(time))[:10]
