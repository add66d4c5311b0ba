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
_LONGEST_EDGE = 92 * _DAY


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
    """Judges coverage from the dates of all posts, which it sums up by month."""

    def __init__(self, state: State, window: Window, part: str = "") -> None:
        self._state = state
        self._window = window
        self._key = f"coverage:{part}"

    def note(self, moments: Iterable[datetime | None]) -> None:
        self.note_times(moment.timestamp() for moment in moments if moment)

    def note_times(self, unix_times: Iterable[float]) -> None:
        months = self._state.get(self._key, {})
        times = sorted(unix_times)
        start = 0
        while start < len(times):
            month = from_epoch(times[start])
            end = bisect_left(times, start_of_next_month(month).timestamp(), start + 1)
            name = f"{month:%Y-%m}"
            first, last = times[start], times[end - 1]
            known = _Month(*months.get(name, (0, first, last)))
            posts = known.posts + end - start
            months[name] = [posts, min(known.first, first), max(known.last, last)]
            start = end
        self._state.set(self._key, months)

    def silences(self, *, start: bool = True, middle: bool = True, end: bool = True) -> list[str]:
        """Describe the parts of the window that have no posts and should have some."""
        months, window = self._months(), self._window
        if not months:
            return ["at any date"]
        found = []
        first, last = from_epoch(months[0].first), from_epoch(months[-1].last)
        if start and window.start > BEGINNING and self._misses(BEGINNING, first, months[0]):
            found.append(f"before {iso(first)}")
        if middle and window != Window():
            found += self._empty_months(months)
        if end and window.end < END and self._misses(last, datetime.now(UTC), months[-1]):
            found.append(f"after {iso(last)}")
        return found

    def of_files(self, url: str, *, whole_history: bool = False) -> Iterator[Gap | Note]:
        """Report what the files lack. With `whole_history`, that is nothing up to their end."""
        months = self._months()
        is_before = bool(months) and self._window.end.timestamp() <= months[0].first
        silences = self.silences(start=is_before or not whole_history, middle=not whole_history)
        if silences:
            detail = (
                f"the files hold nothing {', or '.join(silences[:5])}. "
                "Unless nobody wrote then, add the files that do"
            )
            yield Gap(Reason.NOT_COVERED, url, detail, retry=False)
        if months:
            end = iso(from_epoch(months[-1].last))
            yield Note("files end", f"The files end at {end}: later replies are not in them.")

    def _empty_months(self, months: list[_Month]) -> Iterator[str]:
        for earlier, later in pairwise(months):
            busier = max(earlier, later)
            since, until = from_epoch(earlier.last), from_epoch(later.first)
            is_unusual = busier.posts >= _BUSY_MONTH and until - since >= timedelta(28)
            if is_unusual and self._misses(since, until, busier):
                yield f"between {iso(since)} and {iso(until)}"

    def _months(self) -> list[_Month]:
        months = (_Month(*month) for month in self._state.get(self._key, {}).values())
        return sorted(months, key=lambda month: month.first)

    def _misses(self, since: datetime, until: datetime, beside: _Month) -> bool:
        """Return whether a silence takes in the whole window, or more of it than is usual."""
        window = self._window
        if since < window.start and window.end <= until:
            return True
        return min(until, window.end) - max(since, window.start) > beside.usual_pause


class FileCoverage:
    """Judges coverage file by file, for dumps of which most rows are skipped unparsed.

    A file covers the period in its name, or else the dates of the rows that were parsed.
    """

    def __init__(self, state: State, kind: str) -> None:
        self._state = state
        self._kind = kind
        self._prefix = f"span:{kind}:"

    def note_period(self, file: str, period: Window) -> None:
        start, end = period.start.timestamp(), period.end.timestamp()
        self._state.set(self._prefix + file, [start, end, end - 1])

    def note_times(self, file: str, unix_times: list[float]) -> None:
        if unix_times:
            first, last = self._dates_of(file)
            dates = [min(first, *unix_times), max(last, *unix_times)]
            self._state.set(f"reach:{self._kind} {file}", dates)

    def close_file(self, file: str, rows: int) -> None:
        """Let a file cover its rows' dates, and ten mean pauses more at each end."""
        first, last = self._dates_of(file)
        if first > last:
            return
        pause = (last - first) / (rows - 1) if rows > 2 else _LONGEST_EDGE
        edge = min(max(10 * pause, _DAY), _LONGEST_EDGE)
        self._state.set(self._prefix + file, [first - edge, last + edge, last])

    def end(self) -> datetime | None:
        """Return the time of the latest row, or None if no file has any."""
        times = [last for _, (_, _, last) in self._state.scan(self._prefix)]
        return from_epoch(max(times)) if times else None

    def holes(self, window: Window) -> list[str]:
        """Describe the parts of a window that no file covers."""
        latest = self.end()
        if latest is None:
            return [str(window)]
        spans = sorted((start, end) for _, (start, end, _) in self._state.scan(self._prefix))
        reached, limit = window.start.timestamp(), window.end.timestamp()
        if window == Window():  # With no dates asked for, only holes between the files count.
            reached, limit = spans[0][0], spans[-1][0]
        elif latest < window.start:  # As in `Coverage`, no pause excuses a whole window.
            spans = []
        found = []
        for start, end in [*spans, (limit, limit)]:
            until = min(start, limit)
            if reached < until:
                found.append(f"{iso(from_epoch(reached))} up to {iso(from_epoch(until))}")
            reached = max(reached, end)
        return found

    def _dates_of(self, file: str) -> tuple[float, float]:
        nothing_yet = END.timestamp(), BEGINNING.timestamp()
        first, last = self._state.get(f"reach:{self._kind} {file}", nothing_yet)
        return first, last


def start_of_next_month(moment: datetime) -> datetime:
    year, month = divmod(moment.year * 12 + moment.month, 12)
    return datetime(year, month + 1, 1, tzinfo=UTC)
