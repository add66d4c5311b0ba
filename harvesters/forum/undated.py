"""Keeps the rows that show no start date, until thread ids have bracketed the window."""

from collections.abc import Iterator
from dataclasses import dataclass

from harvesters.forum.board import Board
from harvesters.forum.tasks import BracketIds, ReadThread
from indexwalk.dates.stamp import Span
from indexwalk.page import PagePost, Row
from indexwalk.walk import listing as listing_walk
from indexwalk.walk.brackets import ThreadDates, next_round
from slicecore import codec
from slicecore.adapter import Output, Task
from slicecore.records import Note
from slicecore.window import Select

_THREAD = "seen:"
_ROUNDS = "undated"
_ID_DIGITS = 16
_DAY = 86400


@dataclass
class _UndatedThread:
    """Bounds on a thread's start. `task` opens it, and is kept only while that may be needed."""

    earliest: float | None = None
    latest: float = 1e11
    candidate: bool = False
    task: ReadThread | None = None
    asked: bool = False


@dataclass
class _Rounds:
    """`slack` is by how many seconds the window is widened, for ids found to be out of order."""

    rounds: int = 0
    slack: float = 0


def can_bracket(row: Row) -> bool:
    """Return whether the row has a numeric id and a readable last post."""
    has_number = row.id.isdecimal() and len(row.id) < _ID_DIGITS
    return has_number and bool(row.last_post and row.last_post.span)


def slack(board: Board) -> float:
    return _rounds(board).slack


def note_rows(board: Board, forum_id: str, rows: list[tuple[Row, bool]]) -> Iterator[Task]:
    """Record rows, each with whether its thread may be wanted. The others still bound the ids."""
    known = board.state.get_many(_key(row.id) for row, _ in rows)
    has_news = False
    for row, is_candidate in rows:
        stored = known.get(_key(row.id))
        is_news = not stored or (is_candidate and not stored["candidate"] and not stored["asked"])
        if not is_news or not (row.last_post and row.last_post.span):
            continue
        has_news = True
        start = listing_walk.start_of(row)
        thread = _UndatedThread(start.earliest if start else None, row.last_post.span.latest)
        if is_candidate:
            thread.candidate = True
            thread.task = ReadThread.of_row(row, forum_id)
        board.state.save(_key(row.id), thread)
    if has_news:
        yield _next_round_task(board)


def note_opening(board: Board, args: ReadThread, opening: PagePost | None) -> None:
    """Record the date of a thread's opening post, unless its row showed the start."""
    created = opening.created if opening else None
    if created and created.span and created.at and not args.dated:
        note_start(board, args.listed_as or args.thread, created.span)


def note_start(board: Board, thread_id: str, start: Span) -> None:
    if thread := _load(board, thread_id):
        thread.earliest, thread.latest = start.earliest, start.latest
        board.state.save(_key(thread_id), thread)


def ask(board: Board, row: Row, forum_id: str) -> Iterator[Task]:
    """Open a thread for its date."""
    thread = _load(board, row.id) or _UndatedThread()
    thread.task = thread.task or ReadThread.of_row(row, forum_id)
    yield _open(board, _key(row.id), thread)
    yield _next_round_task(board)


def was_asked(board: Board, thread_id: str) -> bool:
    thread = _load(board, thread_id)
    return thread is not None and thread.asked


def start_of(board: Board, thread_id: str) -> Span | None:
    thread = _load(board, thread_id)
    return Span(thread.earliest, thread.latest) if thread and thread.earliest else None


def run_round(board: Board) -> Iterator[Output]:
    """Open the threads that the brackets ask for next, and queue a further round if any."""
    window, by_start = board.selection.window, board.selection.mode == Select.STARTED
    start = window.start.timestamp() if by_start else -float("inf")
    plan = next_round(lambda: _thread_dates(board), start, window.end.timestamp())
    board.state.save(_ROUNDS, _Rounds(_rounds(board).rounds + 1, plan.slack))
    for key, stored in board.state.get_many(_key(str(each)) for each in plan.fetch).items():
        yield _open(board, key, codec.decode(stored, _UndatedThread))
    if plan.fetch:
        yield _next_round_task(board)
    if any(thread.candidate for thread in _thread_dates(board)):
        yield Note("id order", _assumption(plan.slack))


def forget_all(board: Board) -> None:
    for key in [key for key, _ in board.state.scan(_THREAD)]:
        board.state.set(key, None)


def count_waiting(board: Board) -> int:
    """Return how many threads may be wanted, and were passed over for their ids alone."""
    return sum(seen.open for seen in _thread_dates(board))


def open_waiting(board: Board) -> Iterator[Task]:
    for key in [key for key, stored in board.state.scan(_THREAD) if stored["task"]]:
        yield _open(board, key, codec.decode(board.state.get(key), _UndatedThread))


def _open(board: Board, key: str, thread: _UndatedThread) -> Task:
    assert thread.task, "only a thread that waits is opened"
    task = board.task(thread.task)
    thread.task, thread.asked = None, True
    board.state.save(key, thread)
    return task


def _assumption(slack: float) -> str:
    words = "The listings show no start dates, so thread ids were assumed to rise with time."
    if slack < _DAY / 4:
        return f"{words} All the dates that were seen agree with that."
    return f"{words} Some did not, so {slack / _DAY:,.1f} more days on each side were read."


def _thread_dates(board: Board) -> Iterator[ThreadDates]:
    # Every round scans every row, so the values are not decoded into dataclasses.
    for key, stored in board.state.scan(_THREAD):
        number = key.removeprefix(_THREAD)
        if not number.isdecimal():  # It was opened only for its date.
            continue
        earliest, latest, is_waiting = stored["earliest"], stored["latest"], bool(stored["task"])
        yield ThreadDates(int(number), earliest, latest, stored["candidate"], is_waiting)


def _load(board: Board, thread_id: str) -> _UndatedThread | None:
    return board.state.load(_key(thread_id), _UndatedThread)


def _rounds(board: Board) -> _Rounds:
    return board.state.load(_ROUNDS, _Rounds) or _Rounds()


def _next_round_task(board: Board) -> Task:
    return BracketIds(_rounds(board).rounds).task()


def _key(thread_id: str) -> str:
    """Pad the id, so that keys sort as numbers do."""
    return _THREAD + thread_id.zfill(_ID_DIGITS)
