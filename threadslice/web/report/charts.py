"""Charts as inline SVG. A `Plot` draws the frame, and a chart adds its marks."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from itertools import count
from math import ceil

from slicecore.window import Window
from threadslice.web.report.html import Html, tag

_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 760, 52, 16, 26, 22
_MOST_BARS, _MOST_TICKS = 750, 10
Ticks = Sequence[tuple[float, str]]


class Plot:
    """Takes values from `left` to `right`, and from 0 to a round number at or above `highest`."""

    def __init__(self, left: float, right: float, highest: float, height: int) -> None:
        self._left, self._right, self._height = left, right, height
        steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
        self._step = next(step for step in steps if highest <= step * (3 if height < 150 else 5))
        self._top: int = max(ceil(highest / self._step), 1) * self._step

    def x(self, value: float) -> float:
        within = min(max(value, self._left), self._right) - self._left
        return _LEFT + (_WIDTH - _LEFT - _RIGHT) * within / (self._right - self._left)

    def y(self, value: float) -> float:
        return _TOP + (self._height - _TOP - _BOTTOM) * (1 - value / self._top)

    def bar(self, start: float, end: float, value: float | None, kind: str, tip: str) -> Html:
        """Without a value, it fills the plot's height."""
        top = self.y(self._top if value is None else value)
        width, height = max(self.x(end) - self.x(start), 0.8), max(self.y(0) - top, 0.8)
        box = {"x": self.x(start), "y": self.y(0) - height, "width": width, "height": height}
        return tag("rect", tag("title", tip), class_=kind, **box)

    def line(self, points: Sequence[tuple[float, float]], kind: str) -> Html:
        path = " ".join(f"{self.x(at):.1f},{self.y(value):.1f}" for at, value in points)
        return tag("polyline", points=path, class_=kind)

    def svg(self, label: str, ticks: Ticks, marks: list[Html], behind: Html | None = None) -> Html:
        labels = [_text(text, self.x(at), self._height - 5, "middle") for at, text in ticks]
        axis = self.line([(self._left, 0), (self._right, 0)], "axis")
        title = tag("text", label, x=_LEFT, y=14, class_="title")
        parts = [behind, self._grid(), marks, axis, labels, title]
        return tag(
            "svg", parts, viewBox=f"0 0 {_WIDTH} {self._height}", role="img", aria_label=label
        )

    def _grid(self) -> Iterator[Html]:
        for value in range(0, self._top + 1, self._step):
            yield self.line([(self._left, value), (self._right, value)], "grid")
            yield _text(f"{value:,}", _LEFT - 7, self.y(value) + 4, "end")


def columns(label: str, values: Mapping[str, int]) -> Html:
    """A column for each name, with its value above it."""
    plot = Plot(0, len(values), 1.1 * max(values.values()), 190)
    marks = []
    for at, (name, value) in enumerate(values.items()):
        if value:
            marks.append(plot.bar(at + 0.16, at + 0.84, value, "bar", f"{name}: {value:,}"))
        marks.append(_text(f"{value:,}", plot.x(at + 0.5), plot.y(value) - 5, "middle"))
    return plot.svg(label, [(at + 0.5, name) for at, name in enumerate(values)], marks)


def meter(part: int, whole: int) -> Html:
    """A bar that fits in a table's cell."""
    return tag("span", class_="meter", style=f"width:{100 * part / whole:.1f}%")


class Timeline:
    """Counts by day from `first` to `last`. Over some years, a bar is the mean of several days."""

    def __init__(self, first: date, last: date, window: Window | None) -> None:
        self._first, self._end, self._window = first.toordinal(), last.toordinal() + 1, window
        self.days_per_bar = ceil((self._end - self._first) / _MOST_BARS)

    def chart(self, label: str, days: Mapping[date, int], height: int) -> Html:
        sums: dict[int, int] = {}
        for day, value in sorted(days.items()):
            if self._first <= (at := day.toordinal()) < self._end:
                start = at - (at - self._first) % self.days_per_bar
                sums[start] = sums.get(start, 0) + value
        highest = max(sums.values(), default=0) / self.days_per_bar
        plot = Plot(self._first, self._end, highest, height)
        bars = [self._bar(plot, start, total) for start, total in sums.items()]
        band = plot.bar(*self._edges(), None, "window", "The window") if self._window else None
        return plot.svg(label, self._ticks(), bars, band)

    def _edges(self) -> tuple[float, float]:
        window = self._window or Window()
        return _day_number(window.start), _day_number(window.end)

    def _bar(self, plot: Plot, start: int, total: int) -> Html:
        (opens, closes), days = self._edges(), self.days_per_bar
        kind = "bar" if start + days > opens and start < closes else "bar outside"
        tip = f"{date.fromordinal(start)}{f', {days} days' if days > 1 else ''}: {total:,}"
        fill = 0.84 if self._end - self._first < 250 else 1
        return plot.bar(start, start + days * fill, total / days, kind, tip)

    def _ticks(self) -> Ticks:
        span = range(self._first, self._end)
        if len(span) < 75:
            days = map(date.fromordinal, span[:: ceil(len(span) / 8)])
            return [(day.toordinal() + 0.42, f"{day.day} {day:%b %Y}") for day in days]
        years = range(date.fromordinal(span[0]).year, date.fromordinal(span[-1]).year + 1)
        for months in (1, 2, 3, 6, *(12 * n for n in (1, 2, 5, 10, 50, 1000))):
            if len(span) / 30.4 / months <= _MOST_TICKS:
                break
        firsts = (date(y, m + 1, 1) for y in years for m in range(12) if (y * 12 + m) % months == 0)
        shape = "%b %Y" if months < 12 else "%Y"
        return [(day.toordinal(), day.strftime(shape)) for day in firsts if day.toordinal() in span]


def _day_number(moment: datetime) -> float:
    return moment.toordinal() + (moment.hour + moment.minute / 60) / 24


def _text(text: str, x: float, y: float, anchor: str) -> Html:
    return tag("text", text, x=x, y=y, text_anchor=anchor)
