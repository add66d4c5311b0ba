"""Calendar periods in UTC. A week is an ISO week, which begins on Monday."""

from datetime import UTC, date, datetime, time
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from slicecore.errors import UsageError
from slicecore.window import Window
from storage.read.trends import first_day

_STEPS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "year": relativedelta(years=1),
}
_NAMES = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m", "year": "%Y"}
_MOST_PERIODS = 40_000


class Period(NamedTuple):
    """`span` is the part of it that is counted, and `is_partial` says that this is not all."""

    name: str
    first_day: date
    span: Window
    is_partial: bool


def checked_unit(by: str) -> str:
    unit = by.strip().lower().removesuffix("s")
    if unit not in _STEPS:
        raise UsageError(f"--by: {by!r} is no period: use one of {', '.join(_STEPS)}")
    return unit


def periods_of(window: Window, by: str) -> list[Period]:
    """Return every period that the window touches."""
    start = datetime.combine(first_day(window.start.astimezone(UTC).date(), by), time(), UTC)
    periods: list[Period] = []
    while max(start, window.start) < window.end:
        if len(periods) == _MOST_PERIODS:
            raise UsageError(
                f"The trend would have over {_MOST_PERIODS:,} {by}s. Choose longer periods "
                "or nearer dates."
            )
        whole = Window(start, start + _STEPS[by])
        span = Window(max(start, window.start), min(whole.end, window.end))
        periods.append(Period(start.strftime(_NAMES[by]), start.date(), span, span != whole))
        start = whole.end
    return periods
