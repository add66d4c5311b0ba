"""Dates threads by their ids, for boards whose listings show no start.

Ids are assumed to rise with time. A multiple of the worst inversion seen widens the window on both
sides, so on a board that was imported or merged the brackets end up excluding nothing.
"""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

_MARGIN = 2
_FEW = 3
_SAFETY = 3  # The worst inversion seen is only a lower bound of the worst there is.


class Sighting(NamedTuple):
    """A thread began no later than `latest` and, if known, no earlier than `earliest`.

    A `candidate` could not be ruled in or out by its row. It is `open` until it is fetched.
    """

    id: int
    earliest: float | None
    latest: float
    candidate: bool
    open: bool


@dataclass
class Round:
    """The threads to fetch now. Their dates narrow the brackets of the next round."""

    fetch: list[int]
    slack: float
    skipped: int


def next_round(sightings: Callable[[], Iterable[Sighting]], start: float, end: float) -> Round:
    """`sightings` streams the board's threads in order of id."""
    slack = _SAFETY * _worst_inversion(sightings())
    start, end = start - slack, end + slack
    before, after = -1, None
    inside: list[int] = []
    for seen in sightings():
        if seen.latest < start:
            before = seen.id
        elif seen.earliest is not None and seen.earliest >= end:
            after = after or seen.id
        elif seen.earliest is not None and seen.earliest >= start and seen.latest < end:
            inside[1:] = [seen.id]
    if start == -float("inf"):
        inside = [-1, *inside[-1:]]

    lower_margin: deque[Sighting] = deque(maxlen=_MARGIN)
    upper_margin: list[Sighting] = []
    zones: tuple[list[int], ...] = ([], [], [])  # Below, among and above the ids known inside.
    still_open = 0
    for seen in sightings():
        still_open += seen.open
        if seen.candidate and seen.id <= before:
            lower_margin.append(seen)
        elif seen.candidate and after and seen.id >= after:
            upper_margin += [seen] * (len(upper_margin) < _MARGIN)
        elif seen.open:
            zones[bool(inside) and (seen.id > inside[0]) + (seen.id > inside[-1])].append(seen.id)
    fetch = _probes(zones[0]) + zones[1] + _probes(zones[2])
    checks = (*lower_margin, *upper_margin, *_lowest_candidates(sightings(), before, end))
    fetch = fetch or sorted({seen.id for seen in checks if seen.open})
    return Round(fetch, slack, still_open - len(fetch))


def _lowest_candidates(sightings: Iterable[Sighting], before: int, end: float) -> list[Sighting]:
    """Low ids with late last posts pass for revived threads. Dating a few tests that."""
    lowest: list[Sighting] = []
    for seen in sightings:
        if seen.id > before or len(lowest) == _FEW:
            break
        if seen.candidate and (not lowest or seen.latest < end):
            lowest.append(seen)
    return lowest


def _probes(ids: list[int]) -> list[int]:
    return ids if len(ids) <= _FEW else [ids[len(ids) // 2]]


def _worst_inversion(sightings: Iterable[Sighting]) -> float:
    worst, reached = 0.0, -float("inf")
    for seen in sightings:
        worst = max(worst, reached - seen.latest)
        reached = max(reached, seen.earliest or reached)
    return worst
