"""Lays out charts as bars, lines and labels. The `svg` macro of the templates draws them.

An x is a percentage of the plot's width, and a y is in pixels. So a chart stretches to the width
of its page, and its labels keep their size on a phone.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from itertools import count, pairwise
from math import ceil
from typing import NamedTuple

from slicecore.window import Window

_TOP_MARGIN, _BOTTOM_MARGIN = 10, 25
_THINNEST_BAR, _LOWEST_BAR = 0.12, 0.8
_MOST_BARS, _MOST_TICKS = 750, 8
_LETTERS_ACROSS_A_PHONE = 38
_MONTHS_PER_TICK = (1, 2, 3, 6, 12, 24, 60, 120, 600, 12_000)
Ticks = Sequence[tuple[float, str]]


class Bar(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    style: str
    tooltip: str


class ChartLine(NamedTuple):
    x1: float
    y1: float
    x2: float
    y2: float
    style: str


class Label(NamedTuple):
    """The style `scale` stands left of the plot, and `minor` is hidden on a narrow screen."""

    x: float
    y: float
    text: str
    style: str = ""


class Chart:
    """Shows values from `left` to `right`, and from 0 to a round number at or above `highest`.

    Marks are drawn in the order in which they are added.
    """

    def __init__(self, title: str, left: float, right: float, highest: float, height: int) -> None:
        self.title, self.height = title, height
        self.marks: list[Bar | ChartLine | Label] = []
        self._left, self._right = left, right
        most_steps = 3 if height < 150 else 5
        round_steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
        self._step = next(step for step in round_steps if highest <= step * most_steps)
        self.top: int = max(ceil(highest / self._step), 1) * self._step

    def x(self, value: float) -> float:
        within = min(max(value, self._left), self._right) - self._left
        return 100 * within / (self._right - self._left)

    def y(self, value: float) -> float:
        return _TOP_MARGIN + (self.height - _TOP_MARGIN - _BOTTOM_MARGIN) * (1 - value / self.top)

    def add_bar(self, start: float, end: float, value: float, style: str, tooltip: str) -> None:
        width = max(self.x(end) - self.x(start), _THINNEST_BAR)
        height = max(self.y(0) - self.y(value), _LOWEST_BAR)
        self.marks.append(Bar(self.x(start), self.y(0) - height, width, height, style, tooltip))

    def add_line(self, points: Sequence[tuple[float, float]], style: str) -> None:
        placed = [(self.x(at), self.y(value)) for at, value in points]
        self.marks += [ChartLine(*start, *end, style) for start, end in pairwise(placed)]

    def add_grid(self, unit: str = "") -> None:
        for value in range(0, self.top + 1, self._step):
            self.add_line([(self._left, value), (self._right, value)], "grid")
            self.marks.append(Label(0, self.y(value) + 4, f"{value:,}{unit}", "scale"))

    def add_axis(self, ticks: Ticks) -> None:
        self.add_line([(self._left, 0), (self._right, 0)], "axis")
        self.add_labels([Label(self.x(at), self.height - 5, text) for at, text in ticks])

    def add_labels(self, labels: Sequence[Label]) -> None:
        """Add evenly spaced labels. Those that would collide on a phone become `minor`."""
        spacing = min((right.x - left.x for left, right in pairwise(labels)), default=100)
        longest = max((len(label.text) for label in labels), default=1)
        every = ceil(100 * (longest + 1) / _LETTERS_ACROSS_A_PHONE / spacing)
        for number, label in enumerate(labels):
            self.marks.append(label._replace(style="minor") if number % every else label)


class Figure(NamedTuple):
    charts: list[Chart]
    caption: str


def columns(title: str, values: Mapping[str, int]) -> Chart:
    """Return a chart with a column for each name, and its value above it."""
    chart = Chart(title, 0, len(values), 1.1 * max(values.values()), 174)
    chart.add_grid()
    above = []
    for at, (name, value) in enumerate(values.items()):
        if value:
            chart.add_bar(at + 0.16, at + 0.84, value, "bar", f"{name}: {value:,}")
        above.append(Label(chart.x(at + 0.5), chart.y(value) - 5, f"{value:,}"))
    chart.add_labels(above)
    chart.add_axis([(at + 0.5, name) for at, name in enumerate(values)])
    return chart


class Timeline:
    """Charts counts by day. Over some years, a bar is the mean of several days."""

    def __init__(self, first: date, last: date, window: Window | None) -> None:
        self._days = range(first.toordinal(), last.toordinal() + 1)
        self._window = window
        self.days_per_bar = ceil(len(self._days) / _MOST_BARS)

    def chart(self, title: str, counts: Mapping[date, int], height: int) -> Chart:
        totals = self._totals_by_bar(counts)
        highest = max(totals.values(), default=0) / self.days_per_bar
        chart = Chart(title, self._days.start, self._days.stop, highest, height)
        window = self._window or Window()
        opens, closes = _day_number(window.start), _day_number(window.end)
        if self._window:
            chart.add_bar(opens, closes, chart.top, "window", "The window")
        chart.add_grid()
        days = self.days_per_bar
        width = days * 0.84 if len(self._days) < 250 else days
        period = f", {days} days" if days > 1 else ""
        for start, total in sorted(totals.items()):
            style = "bar" if opens - days < start < closes else "bar outside"
            tooltip = f"{date.fromordinal(start)}{period}: {total:,}"
            chart.add_bar(start, start + width, total / days, style, tooltip)
        chart.add_axis(self._day_ticks() if len(self._days) < 75 else self._month_ticks())
        return chart

    def _totals_by_bar(self, counts: Mapping[date, int]) -> Counter[int]:
        totals: Counter[int] = Counter()
        for day, value in counts.items():
            number = day.toordinal()
            if number in self._days:
                totals[number - (number - self._days.start) % self.days_per_bar] += value
        return totals

    def _day_ticks(self) -> Ticks:
        days = map(date.fromordinal, self._days[:: ceil(len(self._days) / 7)])
        return [(day.toordinal() + 0.42, f"{day.day} {day:%b %Y}") for day in days]

    def _month_ticks(self) -> Ticks:
        months_shown = len(self._days) / 30.4
        step = next(step for step in _MONTHS_PER_TICK if months_shown / step <= _MOST_TICKS)
        first, last = date.fromordinal(self._days[0]), date.fromordinal(self._days[-1])
        ticks = []
        for month in range(first.year * 12, (last.year + 1) * 12):
            day = date(month // 12, month % 12 + 1, 1)
            if month % step == 0 and first <= day <= last:
                ticks.append((day.toordinal(), day.strftime("%b %Y" if step < 12 else "%Y")))
        return ticks


def _day_number(moment: datetime) -> float:
    return moment.toordinal() + (moment.hour + moment.minute / 60) / 24
