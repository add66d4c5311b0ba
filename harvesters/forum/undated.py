"""Rows that show no start date wait here, until thread ids have bracketed the window."""

from collections.abc import Iterator

from harvesters.forum.board import Board
from indexwalk.dates.stamp import Span
from indexwalk.page import Row
from indexwalk.walk import listing as listing_walk
from indexwalk.walk.brackets import Sighting, next_round
from slicecore.adapter import LOCAL, Output, Task
from slicecore.records import Note
from slicecore.window import Select

_SEEN = "seen:"
_ROUNDS = "undated"
_DAY = 86400


def can_bracket(row: Row) -> bool:
    return row.id.isdecimal() and len(row.id) < 16 and bool(row.last_post and row.last_post.span)


def slack(board: Board) -> float:
    return float(board.state.get(_ROUNDS, {}).get("slack", 0))


def note_rows(board: Board, forum_id: str, rows: list[tuple[Row, bool]]) -> Iterator[Task]:
    """Each row, with whether it is a candidate. The others are evidence all the same."""
    known = board.state.get_many(_key(row.id) for row, _ in rows)
    for row, is_candidate in rows:
        if _key(row.id) not in known and row.last_post and row.last_post.span:
            start = listing_walk.start_of(row)
            seen = {"earliest": start and start.earliest, "latest": row.last_post.span.latest}
            task = board.thread_task(row, forum_id).args if is_candidate else None
            board.state.set(_key(row.id), seen | {"candidate": is_candidate, "task": task})
    if rows:
        yield _next_round_task(board)


def note_start(board: Board, thread_id: str, start: Span) -> None:
    if seen := board.state.get(_key(thread_id)):
        board.state.set(
            _key(thread_id), seen | {"earliest": start.earliest, "latest": start.latest}
        )


def ask(board: Board, row: Row, forum_id: str) -> Iterator[Task]:
    """Fetch a thread for its date."""
    seen = board.state.get(_key(row.id)) or {"earliest": None, "latest": 1e11, "candidate": False}
    board.state.set(_key(row.id), seen | {"task": None, "asked": True})
    args = seen.get("task") or board.thread_task(row, forum_id).args
    yield board.task(f"thread:{row.id}:1", **args)
    yield _next_round_task(board)


def was_asked(board: Board, thread_id: str) -> bool:
    return bool(board.state.get(_key(thread_id), {}).get("asked"))


def start_of(board: Board, thread_id: str) -> Span | None:
    seen = board.state.get(_key(thread_id))
    return Span(seen["earliest"], seen["latest"]) if seen and seen["earliest"] else None


def run(board: Board) -> Iterator[Output]:
    window, by_start = board.selection.window, board.selection.mode == Select.STARTED
    start = window.start.timestamp() if by_start else -float("inf")
    plan = next_round(lambda: _sightings(board), start, window.end.timestamp())
    rounds = board.state.get(_ROUNDS, {}).get("rounds", 0) + 1
    board.state.set(_ROUNDS, {"rounds": rounds, "slack": plan.slack})
    for key, seen in board.state.get_many(_key(str(each)) for each in plan.fetch).items():
        board.state.set(key, seen | {"task": None, "asked": True})
        yield board.task(f"thread:{seen['task']['thread']}:1", **seen["task"])
    if plan.fetch:
        yield _next_round_task(board)
    yield Note("id order", _assumption(plan.slack))


def _assumption(slack: float) -> str:
    words = "The listings show no start dates, so thread ids were assumed to rise with time."
    if slack < _DAY / 4:
        return f"{words} No date seen was against that."
    return f"{words} Some did not, so {slack / _DAY:,.1f} more days on each side were read."


def _sightings(board: Board) -> Iterator[Sighting]:
    for key, seen in board.state.scan(_SEEN):
        thread_id = int(key.removeprefix(_SEEN))
        is_open = seen["task"] is not None
        yield Sighting(thread_id, seen["earliest"], seen["latest"], seen["candidate"], is_open)


def _next_round_task(board: Board) -> Task:
    rounds = board.state.get(_ROUNDS, {}).get("rounds", 0)
    return Task(f"undated:{rounds}", LOCAL, phase=1)


def _key(thread_id: str) -> str:
    return _SEEN + thread_id.zfill(16)
