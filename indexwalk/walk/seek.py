"""Find the pages that hold a window, in a sequence of pages that is ordered by time."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

_KEPT_MARKS = 64
_GUESSES_BEFORE_BISECTING = 4


class PageTimes(NamedTuple):
    """The times that one page showed.

    Some item on the page is no later than `first`, and some item is no earlier than `proven_last`.
    `last` is an estimate of where the page ends.
    """

    page: int
    first: float
    last: float
    proven_last: float | None

    def is_past(self, end: float) -> bool:
        """Return whether the page reaches `end`, so that no later page is needed."""
        return max(self.first, self.proven_last or self.first) >= end


@dataclass
class Seek:
    """A search by time through numbered pages.

    `ranges` are the pages that were read, as [first, last] runs. A page that failed has no mark.
    """

    last_page: int = 1
    ranges: list[list[int]] = field(default_factory=list)
    marks: list[PageTimes] = field(default_factory=list)

    def note(self, page: int, mark: PageTimes | None = None) -> None:
        """Record that a page was read, and the times that it showed."""
        self.ranges = _merged([*self.ranges, [page, page]])
        if mark:
            self.marks = sorted([*(old for old in self.marks if old.page != page), mark])
        if len(self.marks) > _KEPT_MARKS:  # Dropping marks makes a bound looser, never wrong.
            near_edges = {edge + step for run in self.ranges for edge in run for step in (-1, 0, 1)}
            self.marks = [mark for mark in self.marks if mark.page in near_edges]

    def unread_from(self, page: int) -> int:
        """Return the first unread page at or after `page`."""
        return next((high + 1 for low, high in self.ranges if low <= page <= high), page)

    def unread_down_from(self, page: int) -> int:
        """Return the last unread page at or before `page`."""
        return next((low - 1 for low, high in self.ranges if low <= page <= high), page)

    def first_unread(self) -> int | None:
        page = self.unread_from(1)
        return page if page <= self.last_page else None

    def widest_unread(self) -> range:
        edges = [[0, 0], *self.ranges, [self.last_page + 1] * 2]
        runs = (range(a[1] + 1, min(b[0], self.last_page + 1)) for a, b in pairwise(edges))
        return max(runs, key=len)

    def is_ordered(self, tolerance: float) -> bool:
        """Return whether no page holds an item that is provably later than a following page."""
        reached = -float("inf")
        for mark in self.marks:
            if reached > mark.first + tolerance:
                return False
            reached = max(reached, mark.proven_last or reached)
        return True

    def bounds(self, start: float, end: float) -> tuple[int, int]:
        """Return the first and last page that can hold the window.

        Marks that contradict each other are not used as bounds.
        """
        before = [m.page for m in self.marks if m.first < start]
        past = [m.page for m in self.marks if m.is_past(end)]
        first_past = min(past, default=self.last_page)
        last_short = max((m.page for m in self.marks if m.first < end), default=1)
        low = max((page for page in before if page <= first_past), default=1)
        high = min((page for page in past if page >= last_short), default=self.last_page)
        return low, min(high, self.last_page)

    def next_page(self, start: float, end: float) -> int | None:
        """Return the page to read next, or None once the window's pages are all read."""
        low, high = self.bounds(start, end)
        if self.unread_from(low) > high:
            return None
        inside = [
            m for m in self.marks if low <= m.page <= high and m.last >= start and m.first < end
        ]
        # Next to a page of the window, no request is wasted.
        aim = inside[0].page if inside else self._guess(low, high, start, end)
        page = self.unread_from(aim)
        return page if page <= high else self.unread_down_from(aim)

    def _guess(self, low: int, high: int, start: float, end: float) -> int:
        """Return the page on which the middle of the window is likeliest to be."""
        below = [(mark.page + 0.5, mark.last) for mark in self.marks if mark.page <= low]
        above = [(mark.page - 0.5, mark.first) for mark in self.marks if mark.page >= high]
        points = below[-1:] + above[:1] if above else below[-2:]
        middle = (low + high) // 2
        # Interpolation is quick where threads come evenly, and bisection bounds the cost elsewhere.
        must_bisect = len(self.marks) > _GUESSES_BEFORE_BISECTING and len(self.marks) % 2
        if must_bisect or len(points) < 2:
            return middle
        (page_a, time_a), (page_b, time_b) = points
        if time_a >= time_b:
            return middle
        page = page_a + (page_b - page_a) * ((start + end) / 2 - time_a) / (time_b - time_a)
        return min(max(round(page), low), high)


def _merged(runs: list[list[int]]) -> list[list[int]]:
    """Join the runs of pages that touch or overlap."""
    merged: list[list[int]] = []
    for low, high in sorted(runs):
        if merged and low <= merged[-1][1] + 1:
            merged[-1][1] = max(merged[-1][1], high)
        else:
            merged.append([low, high])
    return merged
