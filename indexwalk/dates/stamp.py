"""One displayed date, and what is known of the moment that it stands for."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from slicecore.window import as_utc

# How far dates may be out of order, in seconds. The end of summer time puts later posts an hour
# earlier, and displayed times drop their seconds.
ORDER_TOLERANCE = 3660
SECONDS = {
    "second": 1,
    "minute": 60,
    "hour": 3600,
    "day": 86400,
    "week": 7 * 86400,
    "month": 31 * 86400,
    "year": 366 * 86400,
}


class Span(NamedTuple):
    """The Unix times between which something happened, both included."""

    earliest: float
    latest: float


@dataclass(slots=True)
class Stamp:
    """An engine gives `text` and `machine`. The date reader fills in the rest.

    `at` has no zone where none is known, and is None where `problem` says why. `span` is safe
    to skip by even then: it covers both readings of a date whose order is unsettled.
    """

    text: str
    machine: str | None = None
    at: datetime | None = None
    precision: str = "second"
    span: Span | None = None
    problem: str | None = None
    zone_error_hours: int = 0
    is_of_edit: bool = False

    def withdraw(self, problem: str) -> None:
        """Take back the moment that was read, and say why."""
        self.at, self.span, self.problem = None, None, problem

    @property
    def utc(self) -> datetime | None:
        return self.at and as_utc(self.at)
