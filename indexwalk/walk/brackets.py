"""Date threads by their ids, for boards whose listings do not show when a thread began.

Ids usually rise with time. If a thread turns out to be N days out of order, the window is widened
by 3 times N days on each side. On a board that was imported or merged, nothing is then skipped.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

_MARGIN = 1
_FEW = 3
_LOWEST_CHECKED = 2
_SAFETY = 3  # The worst inversion seen is only a lower bound of the worst there is.


class ThreadDates(NamedTuple):
    """A thread began no later than `latest` and, if known, no earlier than `earliest`.

    A `candidate` could not be ruled in or out by its row. It is `open` until it is fetched.
    """

    id: int
    earliest: float | None
    latest: float
    candidate: bool
    open: bool


@dataclass
class FetchRound:
    """The threads to fetch now. Their dates narrow the brackets of the next round."""

    fetch: list[int]
    slack: float
    skipped: int


def next_round(
    thread_dates: Callable[[], Iterable[ThreadDates]], start: float, end: float
) -> FetchRound:
    """Choose the threads to fetch next. `thread_dates` streams all threads in order of id."""
    slack = _SAFETY * _worst_inversion(thread_dates())
    start, end = start - slack, end + slack
    before, inside, after = _brackets(thread_dates(), start, end)
    lower_margin: deque[ThreadDates] = deque(maxlen=_MARGIN)
    upper_margin: list[ThreadDates] = []
    undecided = []
    still_open = 0
    for seen in thread_dates():
        still_open += seen.open
        if seen.candidate and seen.id <= before:
            lower_margin.append(seen)
        elif seen.candidate and after and seen.id >= after:
            if len(upper_margin) < _MARGIN:
                upper_margin.append(seen)
        elif seen.open:
            undecided.append(seen.id)
    fetch = _ids_to_fetch(undecided, inside)
    if not fetch:  # The brackets are closed. Check the threads just outside them.
        checks = (*lower_margin, *upper_margin, *_lowest_candidates(thread_dates(), before, end))
        fetch = sorted({seen.id for seen in checks if seen.open})
    return FetchRound(fetch, slack, still_open - len(fetch))


def _brackets(
    thread_dates: Iterable[ThreadDates], start: float, end: float
) -> tuple[int, list[int], int | None]:
    """Return the last id before the window, the first and last in it, and the first after it."""
    before, after = -1, None
    inside = [-1] if start == -float("inf") else []
    for seen in thread_dates:
        if seen.latest < start:
            before = seen.id
        elif seen.earliest is None:
            continue
        elif seen.earliest >= end:
            after = after or seen.id
        elif seen.earliest >= start and seen.latest < end:
            inside[1:] = [seen.id]
    return before, inside, after


def _ids_to_fetch(undecided: list[int], inside: list[int]) -> list[int]:
    """Return every id between those known to be in the window, and probes on either side."""
    if not inside:
        return _probes(undecided)
    low, high = bisect_right(undecided, inside[0]), bisect_right(undecided, inside[-1])
    return _probes(undecided[:low]) + undecided[low:high] + _probes(undecided[high:])


def _lowest_candidates(
    thread_dates: Iterable[ThreadDates], before: int, end: float
) -> list[ThreadDates]:
    """Return a few of the lowest ids, to check that they are revived threads and not new ones."""
    lowest: list[ThreadDates] = []
    for seen in thread_dates:
        if seen.id > before or len(lowest) == _LOWEST_CHECKED:
            break
        if seen.candidate and (not lowest or seen.latest < end):
            lowest.append(seen)
    return lowest


def _probes(ids: list[int]) -> list[int]:
    """Return the middle id, or all of them if they are few."""
    return ids if len(ids) <= _FEW else [ids[len(ids) // 2]]


def _worst_inversion(thread_dates: Iterable[ThreadDates]) -> float:
    """Return the most seconds by which a thread began before one with a lower id."""
    worst, reached = 0.0, -float("inf")
    for seen in thread_dates:
        worst = max(worst, reached - seen.latest)
        reached = max(reached, seen.earliest or reached)
    return worst
