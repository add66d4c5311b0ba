"""Whether files or a server reach across the window, judged by the dates that they hold."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from slicecore.records import Gap, Note, Reason
from slicecore.state import State
from slicecore.window import BEGINNING, END, Window, from_epoch, iso

_DAY = 86400
_BUSY_MONTH = 20


class _Month(NamedTuple):
    posts: int
    first: float
    last: float

    @property
    def usual_pause(self) -> timedelta:
        """How long a silence may be and still be put down to nobody writing."""
        spacing = (self.last - self.first) / (self.posts - 1) if self.posts > 1 else 30 * _DAY
        return timedelta(seconds=min(max(5 * spacing, _DAY), 7 * _DAY))


class Coverage:
    def __init__(self, state: State, window: Window, part: str = "") -> None:
        self._state = state
        self._window = window
        self._key = f"coverage:{part}"

    def note(self, moments: Iterable[datetime | None]) -> None:
        self.note_times(moment.timestamp() for moment in moments if moment)

    def note_times(self, unix_times: Iterable[float]) -> None:
        months, times, at = self._state.get(self._key, {}), sorted(unix_times), 0
        while at < len(times):
            month = from_epoch(times[at]).replace(day=1, hour=0, minute=0, second=0, microsecond=0)
            end = bisect_left(times, (month + timedelta(31)).replace(day=1).timestamp(), at + 1)
            posts, first, last = months.get(name := f"{month:%Y-%m}", (0, times[at], times[at]))
            months[name] = [posts + end - at, min(first, times[at]), max(last, times[end - 1])]
            at = end
        self._state.set(self._key, months)

    def silences(self, *, start: bool = True, middle: bool = True, end: bool = True) -> list[str]:
        """The stretches of the window in which nothing is held, and something should be."""
        months, window = self._months(), self._window
        if not months:
            return ["at any date"]
        found = []
        first, last = from_epoch(months[0].first), from_epoch(months[-1].last)
        if start and window.start > BEGINNING and self._misses(BEGINNING, first, months[0]):
            found.append(f"before {iso(first)}")
        for earlier, later in pairwise(months if middle else []):
            busier, since, until = max(earlier, later), earlier.last, later.first
            is_hole = busier.posts >= _BUSY_MONTH and until - since >= 28 * _DAY
            if is_hole and window != Window():
                edges = from_epoch(since), from_epoch(until)
                if self._misses(*edges, busier):
                    found.append(f"between {iso(edges[0])} and {iso(edges[1])}")
        if end and window.end < END and self._misses(last, datetime.now(UTC), months[-1]):
            found.append(f"after {iso(last)}")
        return found

    def of_files(self, url: str, *, whole_history: bool = False) -> Iterator[Gap | Note]:
        """With `whole_history`, the files are known to lack nothing up to their end."""
        months = self._months()
        is_before = bool(months) and self._window.end.timestamp() <= months[0].first
        if silences := self.silences(
            start=is_before or not whole_history, middle=not whole_history
        ):
            detail = (
                f"the files hold nothing {', or '.join(silences[:5])}. "
                "Unless nobody wrote then, add the files that do"
            )
            yield Gap(Reason.NOT_COVERED, url, detail, retry=False)
        if months:
            end = iso(from_epoch(months[-1].last))
            yield Note("files end", f"The files end at {end}: later replies are not in them.")

    def _months(self) -> list[_Month]:
        months = (_Month(*month) for month in self._state.get(self._key, {}).values())
        return sorted(months, key=lambda month: month.first)

    def _misses(self, since: datetime, until: datetime, beside: _Month) -> bool:
        window = self._window
        is_all_silent = since < window.start and window.end <= until
        return (
            is_all_silent or min(until, window.end) - max(since, window.start) > beside.usual_pause
        )
