"""Finds the captured listings, threads and links to posts that the walk did not reach."""

from collections.abc import Iterator
from itertools import islice, pairwise, takewhile
from typing import NamedTuple

from harvesters.forum import listings, undated
from harvesters.forum.archived import scope, unread
from harvesters.forum.archived.board import SavedBoard
from harvesters.forum.archived.catalogue import CapturedPage
from harvesters.forum.archived.evidence import (
    ForumEvidence,
    ThreadEvidence,
    is_too_early,
    is_wanted,
)
from harvesters.forum.archived.missing import day_of
from harvesters.forum.archived.progress import (
    UNREAD_CAPTURE,
    count_read,
    load_progress,
)
from harvesters.forum.tasks import ReadListing, ReadSavedListing, ReadThread, ReadUnmapped, Sweep
from indexwalk.dates.stamp import Span, Stamp
from indexwalk.extract.engine import ProfileEngine
from indexwalk.page import Kind, Row
from slicecore.adapter import Checkpoint, Output, Task
from slicecore.errors import Missed
from slicecore.records import Check, Gap, Note, Reason
from slicecore.urls import with_params
from slicecore.window import END

_PER_COMMIT = 1000
_THREADS_A_LISTING_DECIDES = 4
# Beyond so many requests for threads that nothing dates, their ids are trusted to.
_MOST_UNDATED = 500
_LONGEST_RUN = 20_000
_DAY = 86400


class CapturedThread(NamedTuple):
    """`wanted` is True if the thread is surely selected, and None if nothing tells."""

    row: Row
    listed: ThreadEvidence | None
    wanted: bool | None

    @property
    def task_args(self) -> ReadThread:
        return ReadThread.of_row(self.row, self.listed.forum if self.listed else None)


def first_task() -> Task:
    return Sweep(next(iter(_STEPS))).task()


def run_step(board: SavedBoard, step: str) -> Iterator[Output]:
    gaps = []  # Held back, since a task that is resumed does not repeat what it has committed.
    for count, output in enumerate(_STEPS[step](board), 1):
        if isinstance(output, Gap):
            gaps.append(output)
            continue
        yield output
        if count % _PER_COMMIT == 0:
            yield Checkpoint(count)
    yield from gaps
    if following := dict(pairwise(_STEPS)).get(step):
        yield Sweep(following).task()


def read_listing(board: SavedBoard, key: str) -> Iterator[Gap]:
    """Read a listing as evidence. If it turns out to be none, nothing is lost."""
    page = board.catalogue.page(key)
    try:
        if page:
            board.fetch_best(page.captures, Kind.INDEX)
    except Missed as missed:
        if missed.gap.retry:
            yield missed.gap


def walk_listing(board: SavedBoard, args: ReadListing) -> Iterator[Output]:
    """Read the walk's next page, or pass over the whole run of pages that were never captured."""
    walk = listings.stored_walk(board, args.forum)
    template = walk.template
    if template is None or board.catalogue.captures_of(args.url):
        yield from listings.read_listing(board, args)
        return

    def is_absent(number: int) -> bool:
        url = with_params(template.url(number), walk.params, board.options.separator)
        return walk.seek.unread_from(number) == number and not board.catalogue.captures_of(url)

    following = range(args.page + 1, min(walk.seek.last_page, args.page + _LONGEST_RUN) + 1)
    absent = [args.page, *takewhile(is_absent, following)]
    for number in absent:
        walk.skip(number)
    board.evidence.note_holes()
    more = f", nor were the listing's next {len(absent) - 1:,} pages" if absent[1:] else ""
    yield Gap(Reason.NOT_SAVED, args.url, f"it was never captured{more}", retry=False)
    yield from listings.step(board, args.forum, walk)


def unread_threads(board: SavedBoard) -> Iterator[CapturedThread]:
    """Yield each captured thread that is neither read nor ruled out."""
    for thread_id, pages in board.catalogue.threads():
        listed = board.evidence.thread(thread_id)
        wanted = verdict(board, listed, pages)
        captures = [capture for page in pages for capture in page.captures if capture.status == 200]
        if wanted is False or not captures or load_progress(board, thread_id):
            continue
        first_captured = min(capture.time for capture in captures)
        row = _row(thread_id, listed or ThreadEvidence(captures[0].url), first_captured)
        yield CapturedThread(row, listed, wanted)


def verdict(
    board: SavedBoard, listed: ThreadEvidence | None, pages: list[CapturedPage]
) -> bool | None:
    """Return whether a thread is wanted, or None if neither listings nor capture times tell."""
    if listed:
        if not scope.covers_forum(board, listed.forum):
            return False
        wanted = is_wanted(board.selection, listed, board.options.margin)
        if wanted is not None:
            return wanted
    captures = [capture for page in pages for capture in page.captures]
    # The times in a user's files may have been made up when they were converted.
    if board.archive.is_remote and is_too_early(board.selection, captures):
        return False
    return None


def unread_listings(board: SavedBoard, plain: bool) -> Iterator[CapturedPage]:
    """Yield the unread listing pages, either in the plain view or in all others."""
    for page in board.catalogue.pages(Kind.INDEX):
        is_plain = not page.page_key.view
        is_served = any(capture.status == 200 for capture in page.captures)
        if is_served and is_plain == plain and not board.evidence.was_read(page.key):
            yield page


def _plain_listings(board: SavedBoard) -> Iterator[Output]:
    yield from _listing_gaps(board)
    is_needed = board.evidence.has_holes or not board.archive.is_remote
    if is_needed or _listings_save_requests(board, plain=True):
        yield from _listing_tasks(board, plain=True)


def _other_listings(board: SavedBoard) -> Iterator[Output]:
    if not board.archive.is_remote or _listings_save_requests(board, plain=False):
        yield from _listing_tasks(board, plain=False)


def _listings_save_requests(board: SavedBoard, plain: bool) -> bool:
    """Return whether reading the listings costs less than opening the threads that they date."""
    pages = sum(1 for _ in unread_listings(board, plain))
    break_even = pages if plain else pages * _THREADS_A_LISTING_DECIDES
    unlisted = (each for each in unread_threads(board) if each.wanted is None and not each.listed)
    return pages > 0 and _has_more_than(unlisted, break_even)


def _has_more_than(threads: Iterator[CapturedThread], count: int) -> bool:
    return any(islice(threads, count, None))


def _listing_tasks(board: SavedBoard, plain: bool) -> Iterator[Task]:
    for page in unread_listings(board, plain):
        yield board.task(ReadSavedListing(page.captures[0].url, page.key))


def _listing_gaps(board: SavedBoard) -> Iterator[Gap]:
    for forum in board.evidence.forums():
        if scope.covers(board, forum.lineage) and (gap := _listing_gap(board, forum)):
            board.evidence.note_holes()
            yield gap


def _listing_gap(board: SavedBoard, forum: ForumEvidence) -> Gap | None:
    """Return a gap if the times of a listing's captures may hide threads."""
    url, end, seen_at = forum.lineage[-1].url, board.selection.window.end, forum.first_page_at
    if seen_at is None:
        return None
    if end < END and seen_at < end.timestamp():
        detail = f"the listing was captured on {day_of(seen_at)}, so later threads may be missing"
        return Gap(Reason.NOT_COVERED, url, detail, retry=False)
    oldest, newest = forum.times or (seen_at, seen_at)
    was_still = forum.newest_post < oldest and newest - seen_at < _DAY
    if newest - oldest < _DAY or was_still:
        return None
    detail = (
        f"its pages were captured between {day_of(oldest)} and {day_of(newest)}, so a thread that "
        "was never captured may have slipped between them"
    )
    return Gap(Reason.LISTING_CAP, url, detail, retry=False)


def _threads(board: SavedBoard) -> Iterator[Output]:
    is_remote = board.archive.is_remote
    undecided = (
        thread
        for thread in unread_threads(board)
        if not thread.wanted and not _was_bracketed(board, thread)
    )
    trusts_ids = is_remote and _has_more_than(undecided, _MOST_UNDATED)
    for thread in unread_threads(board):
        args = thread.task_args
        if thread.wanted is None and trusts_ids and undated.can_bracket(thread.row):
            yield from undated.note_rows(board, args.forum or "", [(thread.row, True)])
        elif thread.wanted or not (is_remote and _was_bracketed(board, thread)):
            yield board.task(args)
    yield from _listed_threads(board, trusts_ids)


def _listed_threads(board: SavedBoard, trusts_ids: bool) -> Iterator[Output]:
    """Queue each listed thread that is wanted, so that one without captures becomes a gap."""
    unknown = 0
    for thread_id, listed in board.evidence.threads():
        row, wanted = _row(thread_id, listed, listed.latest), verdict(board, listed, [])
        if trusts_ids and wanted is not None and undated.can_bracket(row):
            yield from undated.note_rows(board, listed.forum or "", [(row, False)])
        if wanted:
            yield board.task(ReadThread.of_row(row, listed.forum))
        elif wanted is None and not listed.is_walked:
            unknown += not any(board.catalogue.pages(Kind.THREAD, thread_id))
    if unknown:
        detail = f"{unknown:,} listed threads were never captured, and may belong to the window"
        yield Gap(Reason.NOT_SAVED, board.settings.url, detail, retry=False)


def _was_bracketed(board: SavedBoard, thread: CapturedThread) -> bool:
    """Return whether the walk has judged a thread by its id, as it does on a live board."""
    listed = thread.listed
    if not (listed and listed.is_walked and listed.last_post and thread.row.id.isdecimal()):
        return False
    start = board.selection.window.start.timestamp()
    return listed.earliest is None and listed.last_post[1] >= start


def _unmapped_captures(board: SavedBoard) -> Iterator[Output]:
    """A link to a post may be the only capture of its page. Files are cheap, so all are read."""
    catalogue, is_remote = board.catalogue, board.archive.is_remote
    has_threads = any(catalogue.pages(Kind.THREAD))
    if is_remote and has_threads and not board.evidence.has_holes:
        return
    knows_addresses = has_threads or isinstance(catalogue.engine, ProfileEngine)
    left = 0
    for key, post_id, captures in catalogue.unmapped():
        if is_remote and is_too_early(board.selection, captures):
            continue
        if is_remote and knows_addresses and not post_id:
            left += 1
            continue
        board.state.set(UNREAD_CAPTURE + key, True)
        yield board.task(ReadUnmapped(captures[0].url, key, post_id))
    if left:
        words = f"{left:,} captured addresses name no forum, thread or post, and were not read."
        yield Note("other captures", words)


def _check_holdings(board: SavedBoard) -> Iterator[Output]:
    """An empty result is right only if the archive shows threads, which are then of other times."""
    yield from unread.pages_with_posts(board, board.catalogue.root or board.settings.url)
    threads = max(count_read(board), sum(1 for _ in board.evidence.threads()))
    yield Check("saved pages hold threads", threads > 0, found=threads)
    if not threads:
        detail = "no thread was found in its pages: see what `threadslice inspect` makes of one"
        yield Gap(Reason.NOT_UNDERSTOOD, board.settings.url, detail, retry=False)


def _row(thread_id: str, listed: ThreadEvidence, began_by: float) -> Row:
    """Make a row for the id brackets, which take its last post as the latest possible start."""
    latest = min(listed.latest, began_by)
    row = Row(thread_id, listed.url, listed.title, replies=listed.replies, meta=listed.meta)
    row.last_post = Stamp("", span=Span(listed.earliest or 0, latest))
    row.started = Stamp("", span=Span(listed.earliest, latest)) if listed.earliest else None
    return row


# In the order in which they run. A pending task stores its step's name.
_STEPS = {
    "plain listings": _plain_listings,
    "other listings": _other_listings,
    "threads": _threads,
    "loose": _unmapped_captures,
    "check": _check_holdings,
}
