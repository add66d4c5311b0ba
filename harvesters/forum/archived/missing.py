"""Finds what a saved thread lacks. It is reported last, when every capture has been tried."""

from collections.abc import Iterator
from itertools import pairwise
from math import inf

from harvesters.forum.archived.board import SavedBoard
from harvesters.forum.archived.evidence import ThreadEvidence
from harvesters.forum.archived.progress import (
    PAGE_SIZE,
    UNREAD_CAPTURE,
    PageSummary,
    ThreadProgress,
    load_progress,
)
from harvesters.forum.tasks import ReportMissing
from harvesters.forum.threads import POSTS_CHECK
from indexwalk.dates.stamp import ORDER_TOLERANCE
from slicecore.records import Check, Gap, Reason
from slicecore.window import END, from_epoch, iso


def report(board: SavedBoard, args: ReportMissing) -> Iterator[Gap]:
    progress = load_progress(board, args.thread)
    gaps = gaps_of(board, progress) if progress else []
    if gaps and any(board.state.scan(UNREAD_CAPTURE)):
        detail = (
            "some of its pages are missing, and may be among those that the archive did not serve"
        )
        yield Gap(Reason.UNAVAILABLE, args.url, detail)
    else:
        yield from gaps


def check_of(board: SavedBoard, progress: ThreadProgress, gaps: list[Gap]) -> Iterator[Check]:
    """Compare a wanted thread with its row, if all its pages were to be read."""
    thread_id = progress.args.thread
    is_read_whole = len(progress.pages) == progress.last_page
    if not progress.may_be_wanted(board.selection) or not (gaps or is_read_whole):
        return
    listed = board.evidence.thread(thread_id)
    if listed is None or listed.replies is None:
        yield Check(POSTS_CHECK, None, detail="no saved listing counts them", subject=thread_id)
        return
    passed = not gaps or progress.posts > listed.replies
    yield Check(POSTS_CHECK, passed, listed.replies + 1, progress.posts, subject=thread_id)


def gaps_of(board: SavedBoard, progress: ThreadProgress) -> list[Gap]:
    if not progress.may_be_wanted(board.selection):
        return []
    if not progress.pages:
        reason, detail = progress.problem or (Reason.NOT_SAVED, "the thread was never captured")
        return [Gap(reason, progress.args.url, detail, retry=False)]
    listed = board.evidence.thread(progress.args.thread) or ThreadEvidence(progress.args.url)
    gaps = [*_absent_pages(board, progress), *_short_pages(board, progress, listed)]
    if not gaps and (lost := _lost_posts(board, progress, listed)):
        reason, detail = lost
        return [Gap(reason, progress.args.url, detail, retry=False)]
    return gaps


def day_of(time: float) -> str:
    return iso(from_epoch(time))[:10]


def _matters(
    board: SavedBoard, progress: ThreadProgress, after: float | None, before: float | None
) -> bool:
    """Return whether posts between these times could be wanted."""
    if not progress.walk.is_ordered:
        return True
    start, end = progress.wanted_times(board.selection)
    return (after or -inf) < end and (before or inf) >= start


def _absent_pages(board: SavedBoard, progress: ThreadProgress) -> Iterator[Gap]:
    edge = PageSummary(0, None, None, False, None)
    pages = sorted({0: edge, **progress.pages, progress.last_page + 1: edge}.items())
    reason, why = progress.problem or (Reason.NOT_SAVED, "never captured")
    for (low, above), (high, below) in pairwise(pages):
        first, last = low + 1, high - 1
        if first > last:
            continue
        lacks_opening = first == 1 and progress.walk.is_active
        if lacks_opening or _matters(board, progress, above.last, below.first):
            which = f"page {first}" if first == last else f"pages {first} to {last}"
            detail = f"{which} of {progress.last_page}: {why}"
            yield Gap(reason, _page_url(progress, first), detail, retry=False)


def _short_pages(
    board: SavedBoard, progress: ThreadProgress, listed: ThreadEvidence
) -> Iterator[Gap]:
    """A page that was captured while it was the last lacks the replies that filled it."""
    if _has_all_listed_posts(progress, listed):
        return
    size = board.state.get(PAGE_SIZE, inf)
    for number, page in progress.pages.items():
        is_short = page.was_last and number < progress.last_page and page.posts < size
        following = progress.pages.get(number + 1)
        if is_short and _matters(
            board, progress, page.last, following.first if following else None
        ):
            detail = f"page {number} was captured before it was full, with {page.posts} posts"
            yield Gap(Reason.FEWER_POSTS, _page_url(progress, number), detail, retry=False)


def _has_all_listed_posts(progress: ThreadProgress, listed: ThreadEvidence) -> bool:
    """Return whether a listing that is later than every post read promises no more posts."""
    if listed.replies is None or progress.posts <= listed.replies:
        return False
    return all((page.last or 0) <= (listed.seen_at or 0) for page in progress.pages.values())


def _lost_posts(
    board: SavedBoard, progress: ThreadProgress, listed: ThreadEvidence
) -> tuple[str, str] | None:
    """Return the reason and detail, if posts may be missing though no wanted page is."""
    last = progress.pages.get(progress.last_page)
    if last is None or not _matters(board, progress, last.last, None):
        return None
    posts = progress.posts
    if listed.replies is not None and len(progress.pages) == progress.last_page:
        if posts <= listed.replies:
            detail = f"a listing promised {listed.replies + 1} posts, and {posts} are held"
            return Reason.FEWER_POSTS, detail
    elif progress.walk.is_ordered and _lists_later_post(listed, last):
        return Reason.FEWER_POSTS, "a listing shows a later post than any capture"
    if last.captured and max(last.captured, listed.seen_at or 0) < _needed_until(board):
        detail = f"it was last captured on {day_of(last.captured)}, so later replies may be missing"
        return Reason.NOT_COVERED, detail
    return None


def _lists_later_post(listed: ThreadEvidence, page: PageSummary) -> bool:
    if not listed.last_post or not page.last:
        return False
    return listed.last_post[0] > page.last + ORDER_TOLERANCE


def _needed_until(board: SavedBoard) -> float:
    end = min(board.selection.window.end, board.selection.horizon)
    return end.timestamp() if end < END else 0


def _page_url(progress: ThreadProgress, number: int) -> str:
    template = progress.walk.template
    return template.url(number) if template and number > 1 else progress.args.url
