"""Holds a crawl to its budget, even if it is killed."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from slicecore.errors import Later, Missed
from slicecore.http.client import HostLock
from slicecore.http.live import PRIVATE


class NoneReserved(Exception):
    """A request was about to be made that the budget has not paid for."""


class Budget(HostLock):
    """Lets through only the requests that were reserved, robots.txt and redirects among them.

    A round commits its reservation before its tasks run, and the next round gives back what
    was not used. After a kill nothing is given back, since nobody knows how much that was.
    """

    def __init__(self) -> None:
        self._reserved = self._used = 0
        self._lock = threading.Lock()

    def reserve(self, requests: int) -> None:
        self._reserved, self._used = requests, 0

    def settle(self) -> tuple[int, int]:
        """Ends the reservation. Returns how many requests were made, and how many were not."""
        used, unused = self._used, self._reserved - self._used
        self.reserve(0)
        return used, unused

    @contextmanager
    def holding(self, host: str) -> Iterator[None]:
        with self._lock:
            if self._used >= self._reserved:
                raise NoneReserved
            self._used += 1
        try:
            yield
        except (Later, Missed) as stop:
            # Nothing was sent if the host was not due, or the guard refused it.
            with self._lock:
                self._used -= isinstance(stop, Later) or stop.gap.reason == PRIVATE
            raise
