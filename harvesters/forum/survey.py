"""What the visits to a live board have found, and how the next one reads each forum.

A visit reads the entry page and then the forums' listings. Rows move between pages and between
forums while that goes on, so visits are repeated until one finds nothing that an earlier one
missed. `review` makes that decision.
"""

import uuid
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from harvesters.forum.board import Board
from harvesters.forum.knowledge import shows_no_change
from harvesters.forum.tasks import OpenForum, ReadThread
from indexwalk.page import Row
from slicecore import codec
from slicecore.records import Gap

_SURVEY = "survey"
_LOG = "forum log:"
_BASELINE = "forum:"
_READING = "read:"
_PROBLEM = "problem:"
# Listings of this many pages in all are simply read again, whatever their counts say.
_FEW_PAGES = 16
# With this many wanted threads on a page, the listing is a tenth of a harvest's requests.
_THREADS_PER_CHEAP_PAGE = 8
_PAGES_OF_A_GLANCE = 2
# On a busy board some thread is always changing, so threads prompt only the first few visits.
_VISITS_FOR_THREADS = 4


class Depth(StrEnum):
    FULL = "full"  # Every page that can hold the window.
    GLANCE = "glance"  # The latest activity, back to the previous visit.
    SKIP = "skip"


@dataclass
class Survey:
    """How far the run has come. `visits` counts those since the last report."""

    run: str = field(default_factory=lambda: uuid.uuid4().hex[:12])
    visit: int = 0
    visits: int = 1
    reviews: int = 0
    reported: int | None = None
    pages: int = 0
    missing_pages: int = 0
    has_entry: bool = False
    has_rechecked: bool = False
    entry_failed: bool = False
    awaits_retry: bool = False
    needs_full: bool = False
    opens_all: bool = False
    defers_confirming: bool = False


@dataclass
class ForumLog:
    """What this run has seen of a forum.

    `threads` is its own count, without its sub-forums'. The fields from `depth` to `changed`
    describe the latest visit. `quiet` counts full visits in a row that found no unknown thread.
    """

    forum: str
    url: str = ""
    visit: int = -1
    depth: Depth = Depth.SKIP
    threads: int | None = None
    served_at: float = 0
    wanted: int = 0
    unknown: int = 0
    begun: int = 0
    changed: int = 0
    children: list[OpenForum] = field(default_factory=list)
    failed_tasks: list[str] = field(default_factory=list)
    full_visit: int = -1
    quiet: int = 0
    is_settled: bool = False
    needs_full: bool = False
    unread_cost: int = 0
    # The promised and the found number of threads, where a full visit saw every row.
    counted: tuple[int, int] | None = None


@dataclass
class Baseline:
    """What a forum's listing held at `served_at`. It outlasts the run, for `--update`."""

    digest: int
    threads: int | None
    served_at: float
    is_cheap: bool
    is_settled: bool = False


@dataclass
class Reading:
    """What a thread's row showed when the thread was read, in which run, and for which selection.

    `url` is kept only for a thread that was wanted.
    """

    replies: int | None
    last_post: float | None
    run: str = ""
    selection: int = 0
    forum: str | None = None
    url: str | None = None

    def matches(self, row: Row) -> bool:
        return shows_no_change(row, self.replies, self.last_post)


@dataclass
class Problem:
    """A thread that did not hold what its row promised. The row may simply have been out of date.

    `listed_in` is the latest visit that saw the row, and `tries` counts readings of the same row.
    """

    gap: Gap
    forum: str
    reading: Reading
    found: int
    listed_in: int
    tries: int = 1


def load(board: Board) -> Survey:
    return board.state.load(_SURVEY, Survey) or Survey()


def save(board: Board, survey: Survey) -> None:
    board.state.save(_SURVEY, survey)


def opens_all(board: Board) -> bool:
    """Return whether every thread that may be wanted is opened, whatever its id suggests."""
    return board.settings.thorough or load(board).opens_all


def log_of(board: Board, forum_id: str) -> ForumLog:
    return board.state.load(_LOG + forum_id, ForumLog) or ForumLog(forum_id)


def save_log(board: Board, log: ForumLog) -> None:
    board.state.save(_LOG + log.forum, log)


def logs(board: Board) -> list[ForumLog]:
    return [codec.decode(stored, ForumLog) for _, stored in board.state.scan(_LOG)]


def baseline_of(board: Board, forum_id: str) -> Baseline | None:
    return board.knowledge.load(_BASELINE + forum_id, Baseline)


def save_baseline(board: Board, forum_id: str, baseline: Baseline | None) -> None:
    board.knowledge.set(_BASELINE + forum_id, baseline and codec.encode(baseline))


def known_forums(board: Board) -> set[str]:
    return {key.removeprefix(_BASELINE) for key, _ in board.knowledge.scan(_BASELINE)}


def is_cheap(pages: int, wanted: int) -> bool:
    """Return whether an update can afford to read this listing in full."""
    return pages <= _PAGES_OF_A_GLANCE or wanted >= _THREADS_PER_CHEAP_PAGE * pages


def depth_for(board: Board, args: OpenForum) -> Depth:
    """Choose how much of a forum this visit reads."""
    survey, log = load(board), log_of(board, args.forum)
    if log.failed_tasks:
        return Depth.SKIP  # Its gap stands until the next run.
    baseline = baseline_of(board, args.forum)
    if baseline is None or log.needs_full:
        return Depth.FULL
    if log.visit < 0:
        return _first_depth(board, baseline)
    if survey.pages <= _FEW_PAGES:
        return Depth.FULL
    if log.is_settled and not log.children and args.threads == log.threads:
        return Depth.SKIP
    has_no_evidence = args.threads is None and log.depth == Depth.FULL
    return Depth.FULL if has_no_evidence else Depth.GLANCE


def _first_depth(board: Board, baseline: Baseline) -> Depth:
    if not board.is_update or not baseline.is_settled:
        return Depth.FULL
    return Depth.FULL if baseline.is_cheap else Depth.GLANCE


def ask_for_full_visit(board: Board, forum_id: str | None = None) -> None:
    """Have one forum, or all, read in full again, because a thread changed while it was read."""
    survey = load(board)
    if survey.visits >= _VISITS_FOR_THREADS:
        return
    if forum_id is None:
        survey.needs_full = True
        save(board, survey)
        return
    log = log_of(board, forum_id)
    log.needs_full = True
    save_log(board, log)


def readings_of(board: Board, thread_ids: Iterable[str]) -> dict[str, Reading]:
    """Return, by thread, how each was last read for this selection."""
    stored = board.knowledge.get_many(_READING + each for each in thread_ids)
    selection = _selection_digest(board)
    return {
        key.removeprefix(_READING): Reading(**value)
        for key, value in stored.items()
        if value["selection"] == selection
    }


def was_wanted(board: Board, thread_id: str) -> bool:
    reading = readings_of(board, [thread_id]).get(thread_id)
    return reading is not None and reading.url is not None


def not_read_again(board: Board) -> Iterator[tuple[str, Reading]]:
    """Yield the threads that an earlier run stored and this one has not read."""
    run, selection = load(board).run, _selection_digest(board)
    for key, stored in board.knowledge.scan(_READING):
        if stored["url"] and stored["run"] != run and stored["selection"] == selection:
            yield key.removeprefix(_READING), Reading(**stored)


def record_reading(board: Board, args: ReadThread, url: str | None) -> None:
    thread_id = args.listed_as or args.thread
    run, selection = load(board).run, _selection_digest(board)
    reading = Reading(args.replies, args.unchanged_since, run, selection, args.forum, url)
    board.knowledge.save(_READING + thread_id, reading)
    if board.state.get(_PROBLEM + thread_id):
        drop_problem(board, thread_id)


def forget_reading(board: Board, thread_id: str) -> None:
    board.knowledge.set(_READING + thread_id, None)


def record_problem(board: Board, args: ReadThread, gap: Gap, found: int) -> None:
    """Keep a gap back until a later visit has shown that the thread's row still stands."""
    assert args.forum, "only a listed thread can be looked for again"
    thread_id = args.listed_as or args.thread
    reading = Reading(args.replies, args.unchanged_since)
    problem = Problem(gap, args.forum, reading, found, load(board).visit)
    earlier = board.state.load(_PROBLEM + thread_id, Problem)
    if earlier and earlier.reading.replies == reading.replies and earlier.found == found:
        problem.tries = earlier.tries + 1
    else:
        ask_for_full_visit(board)  # Its posts may have gone to a thread of any forum.
    save_problem(board, thread_id, problem)


def save_problem(board: Board, thread_id: str, problem: Problem) -> None:
    board.state.save(_PROBLEM + thread_id, problem)


def drop_problem(board: Board, thread_id: str) -> None:
    board.state.set(_PROBLEM + thread_id, None)


def problems_of(board: Board, rows: list[Row]) -> dict[str, Problem]:
    stored = board.state.get_many(_PROBLEM + row.id for row in rows)
    return {k.removeprefix(_PROBLEM): codec.decode(value, Problem) for k, value in stored.items()}


def problems(board: Board) -> Iterator[tuple[str, Problem]]:
    for key, stored in board.state.scan(_PROBLEM):
        yield key.removeprefix(_PROBLEM), codec.decode(stored, Problem)


def _selection_digest(board: Board) -> int:
    selection = board.given_selection
    parts = (selection.mode, selection.window.start, selection.window.end, selection.horizon)
    return zlib.crc32(" ".join(map(str, parts)).encode())
