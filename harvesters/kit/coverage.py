"""Whether files or a server reach across the window, judged by the dates that they hold."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from slicecore.records import Check, Gap, Note, Reason
from slicecore.state import State
from slicecore.window import BEGINNING, END, Window, from_epoch, iso

_DAY = 86400
_BUSY_MONTH = 20
_LONGEST_PAUSE = timedelta(7)
_MOST_REPLIES_WITHIN = timedelta(7)
_ALL_REPLIES_WITHIN = timedelta(180)
_REPLIES = "files cover the replies"


class _Stretch(NamedTuple):
    """A month's posts, or the period that a file's name declares, which has no count."""

    posts: int | None
    first: float
    last: float

    def usual_pause(self, longest: timedelta) -> timedelta:
        """Return how long a silence may be and still be put down to nobody writing."""
        if self.posts is None:
            return timedelta(0)
        if self.posts <= 2:
            return longest
        spacing = (self.last - self.first) / (self.posts - 1)
        return min(timedelta(seconds=max(5 * spacing, _DAY)), longest)


class Coverage:
    """Judges coverage from the dates of all posts, which it sums up by month."""

    def __init__(
        self,
        state: State,
        window: Window,
        part: str = "",
        longest_pause: timedelta = _LONGEST_PAUSE,
    ) -> None:
        """`part` tells a source's sets of posts apart, such as submissions and comments."""
        self._state = state
        self._window = window
        self._part = part
        self._longest_pause = longest_pause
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
            posts, known_first, known_last = months.get(name, (0, first, last))
            months[name] = [posts + end - start, min(known_first, first), max(known_last, last)]
            start = end
        self._state.set(self._key, months)

    def note_period(self, file: str, period: Window) -> None:
        """Let a file cover the whole period in its name."""
        edges = [period.start.timestamp(), period.end.timestamp()]
        self._state.set(f"span:{self._part}:{file}", edges)

    def end(self) -> datetime | None:
        """Return the time of the latest post, or None if there is none."""
        ends = [each.last - (each.posts is None) for each in self._stretches()]
        return from_epoch(max(ends)) if ends else None

    def silences(self, *, start: bool = True, middle: bool = True, end: bool = True) -> list[str]:
        """Describe the parts of the window that have no posts and should have some."""
        stretches, window = self._stretches(), self._window
        if not stretches:
            return ["at any date"]
        found = []
        earliest, latest = stretches[0], max(stretches, key=lambda each: each.last)
        first, last = from_epoch(earliest.first), from_epoch(latest.last)
        if start and window.start > BEGINNING and self._misses(window, BEGINNING, first, earliest):
            found.append(f"before {iso(first)}")
        if middle:
            found += self._holes(window)
        if end and window.end < END and self._misses(window, last, datetime.now(UTC), latest):
            found.append(f"after {iso(last)}")
        return found

    def of_files(
        self, url: str, *, whole_history: bool = False, horizon: datetime | None = None
    ) -> Iterator[Check | Gap | Note]:
        """Check that the files cover the window, and its replies up to the `horizon`, if given.

        With `whole_history` they are one export, which lacks nothing up to its end.
        """
        stretches = self._stretches()
        is_before = bool(stretches) and self._window.end.timestamp() <= stretches[0].first
        silences = self.silences(start=is_before or not whole_history, middle=not whole_history)
        yield Check("files cover the window", not silences, subject=self._part)
        if silences:
            yield self._gap(url, silences, "If anybody wrote then, add the files of that time")
        elif horizon and horizon > self._window.end:
            yield from self._of_replies(url, horizon)
        if end := self.end():
            yield Note("files end", f"The files end at {iso(end)}: later replies are not in them.")

    def _of_replies(self, url: str, horizon: datetime) -> Iterator[Check | Gap]:
        """Check the time after the window. Busy files that stop with it cut its threads short."""
        window_end = self._window.end
        silences = self._holes(Window(window_end, min(horizon, window_end + _ALL_REPLIES_WITHIN)))
        latest = max(self._stretches(), key=lambda each: each.last)
        last = from_epoch(latest.last)
        needed_until = min(horizon, window_end + _MOST_REPLIES_WITHIN, datetime.now(UTC))
        is_busy = (latest.posts or 0) >= _BUSY_MONTH
        if is_busy and last + latest.usual_pause(_LONGEST_PAUSE) < needed_until:
            silences.append(f"after {iso(last)}")
        yield Check(_REPLIES, not silences, subject=self._part)
        if silences:
            advice = "Replies are missing: add the files of that time, or set --replies-until"
            yield self._gap(url, silences, advice)

    def _gap(self, url: str, silences: list[str], advice: str) -> Gap:
        lacking = f"no {self._part}" if self._part else "nothing"
        detail = f"the files hold {lacking} {', or '.join(silences[:5])}. {advice}"
        return Gap(Reason.NOT_COVERED, url, detail, retry=False)

    def _holes(self, period: Window) -> list[str]:
        """Describe the gaps between dated files, and the empty months beside busy ones."""
        stretches, found = self._stretches(), []
        earlier = stretches[0]
        for later in stretches[1:]:
            since, until = from_epoch(earlier.last), from_epoch(later.first)
            counted = [each for each in (earlier, later) if each.posts is not None]
            busier = max(counted, default=earlier)
            is_busy = len(counted) < 2 or (busier.posts or 0) >= _BUSY_MONTH
            is_unusual = is_busy and until - since >= timedelta(28) and period != Window()
            if (is_unusual or not counted) and self._misses(period, since, until, busier):
                found.append(f"between {iso(since)} and {iso(until)}")
            earlier = max(earlier, later, key=lambda each: each.last)
        return found

    def _stretches(self) -> list[_Stretch]:
        months = [_Stretch(*month) for month in self._state.get(self._key, {}).values()]
        periods = self._state.scan(f"span:{self._part}:")
        declared = [_Stretch(None, edges[0], edges[1]) for _, edges in periods]
        return sorted(months + declared, key=lambda each: each.first)

    def _misses(self, period: Window, since: datetime, until: datetime, beside: _Stretch) -> bool:
        """Return whether a silence takes in the whole window, or more of a period than is usual."""
        if period == self._window and since < period.start and period.end <= until:
            return True
        overlap = min(until, period.end) - max(since, period.start)
        return overlap > beside.usual_pause(self._longest_pause)


def start_of_next_month(moment: datetime) -> datetime:
    year, month = divmod(moment.year * 12 + moment.month, 12)
    return datetime(year, month + 1, 1, tzinfo=UTC)
