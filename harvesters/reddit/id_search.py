"""Finds the submission ids of a span of time. They are one counter for the whole site."""

from collections.abc import Callable

from harvesters.reddit.things import Thing, thread_number

IDS_PER_CALL = 100
ORDERED_SINCE = 1_201_000_000  # January 2008. Earlier ids do not follow time.
_MARGIN = 300
_MARGIN_AT_THE_BOTTOM = 2000
Probe = Callable[[list[int]], list[Thing]]


def id_range(probe: Probe, start: float, end: float, known: int) -> range:
    """Return the ids between two Unix times, with a margin. `known` is one from `start` on."""
    low, first = _bracket(probe, start, None, known, lean_low=True)
    bottom = first - _MARGIN_AT_THE_BOTTOM if low is None else low - _MARGIN
    _, top = _bracket(probe, end, low, known, lean_low=False)
    return range(max(bottom, 1), min(top + _MARGIN, known))


def _bracket(
    probe: Probe, moment: float, low: int | None, high: int, lean_low: bool
) -> tuple[int | None, int]:
    """Return ids on either side of a moment. Each call tries 100 of them, so a few calls suffice.

    An id that is out of order moves the bracket only the way that widens the search.
    """
    while low is None or high - low > IDS_PER_CALL:
        found = {thread_number(thing): thing["created_utc"] for thing in probe(_spread(low, high))}
        early = [number for number, time in found.items() if time < moment]
        late = [number for number, time in found.items() if time >= moment]
        if lean_low:
            early = [number for number in early if number < min(late, default=high)]
        else:
            late = [number for number in late if number > max(early, default=0)]
        narrower = max([*early, low or 0]) or None, min([*late, high])
        if narrower == (low, high):
            break
        low, high = narrower
    return low, high


def _spread(low: int | None, high: int) -> list[int]:
    """Choose the ids to try between two bounds."""
    steps = range(1, IDS_PER_CALL + 1)
    if low is None:  # Ever longer strides, down to the first id.
        numbers = {high - step - int(high ** (step / IDS_PER_CALL)) for step in steps}
    else:
        numbers = {low + (high - low) * step // (IDS_PER_CALL + 1) for step in steps}
    return sorted(number for number in numbers if number > 0) or [1]
