"""How far a long command has come.

Code that takes long makes a `Step`, and advances it. A step that lasts logs a line now and then,
unless the command line is drawing `Step.latest` on a terminal.
"""

import logging
from collections.abc import Iterable, Iterator
from time import monotonic
from typing import ClassVar, TypeVar

from slicecore.amounts import duration, size

log = logging.getLogger("threadslice")
T = TypeVar("T")
BYTES = "bytes"
_SECONDS_TO_FIRST_LINE = 3
_SECONDS_BETWEEN_LINES = 10
_SECONDS_TO_LEARN_THE_RATE = 1


class Step:
    """One part of a command's work. `unit` is a plural noun, and `total` is None if unknown."""

    latest: ClassVar["Step | None"] = None
    is_drawn: ClassVar[bool] = False

    def __init__(self, what: str, total: int | None = None, unit: str = "") -> None:
        self.what = what
        self._next_line = monotonic() + _SECONDS_TO_FIRST_LINE
        self.restart(0, total, unit)
        Step.latest = self

    def restart(self, done: int, total: int | None, unit: str) -> None:
        """Measure the rate anew from here, such as in a file whose reading was resumed."""
        self.done, self.total, self.unit = done, total, unit
        self._began = self._reached_at = monotonic()
        self._done_before = done

    def advance(self, amount: int = 1) -> None:
        self.reach(self.done + amount)

    def reach(self, done: int) -> None:
        if done != self.done:
            self.done, self._reached_at = done, monotonic()
        if not Step.is_drawn and monotonic() >= self._next_line:
            self._next_line = monotonic() + _SECONDS_BETWEEN_LINES
            log.info("%s", str(self))

    def track(self, items: Iterable[T]) -> Iterator[T]:
        """Yield the items, and advance by one after each."""
        for item in items:
            yield item
            self.advance()

    def time_left(self) -> str | None:
        """Go by the rate up to the last advance, or the time would grow between two advances."""
        elapsed, gained = self._reached_at - self._began, self.done - self._done_before
        if not self.total or gained <= 0 or elapsed < _SECONDS_TO_LEARN_THE_RATE:
            return None
        seconds = (self.total - self.done) * elapsed / gained
        return f"about {duration(seconds)} left" if seconds >= 1 else None

    def __str__(self) -> str:
        if not self.unit:
            return self.what
        figures = [self.done, self.total] if self.total else [self.done]
        if self.unit == BYTES:
            amount = " of ".join(map(size, figures))
        else:
            amount = " of ".join(f"{figure:,}" for figure in figures) + f" {self.unit}"
        return ", ".join(filter(None, [f"{self.what}: {amount}", self.time_left()]))
