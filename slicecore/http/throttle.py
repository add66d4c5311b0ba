"""When each host may next be asked."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from ratelimit import RateLimitException, limits

# A longer wait than this is not sat through: the host is left for later.
PATIENCE = 900.0
_SHORTEST_BACK_OFF = 0.25
_LONGEST_BACK_OFF = 300.0
_LONGEST_HOLD = 7 * 86400.0
_OVERLOADED = (429, 503)
_FIRST_SLOWING = 0.1
_EASING = 0.9
_NOTICEABLY_SLOWER = 0.2
_LONGEST_BREATHER = 30.0


class Throttle:
    """The spacing of one host's requests, shared by every source on that host.

    `delay` is the floor. `slowed` is the longer spacing of a host that has shown strain.
    """

    def __init__(self) -> None:
        self.delay = 0.0
        self.slowed = 0.0
        self.requests = 0
        self.has_answered = False
        self._lock = threading.Lock()
        self._under_way = 0
        self._one_ended = threading.Condition()
        self._first_request: float | None = None
        self._last_request = -float("inf")
        self._held_until = 0.0
        self._usual_seconds = float("inf")
        self._recent_seconds: deque[float] = deque(maxlen=3)
        self._floor = limits(calls=1, period=0)(lambda: None)

    @property
    def interval(self) -> float:
        return max(self.delay, self.slowed)

    def at_least(self, delay: float) -> None:
        with self._lock:
            if delay > self.delay:
                self.delay = delay
                self._floor = limits(calls=1, period=delay)(lambda: None)

    def wait(self) -> float:
        """Seconds until the host is due."""
        return max(self._last_request + self.interval - time.monotonic(), self.held())

    def held(self) -> float:
        return max(self._held_until - time.monotonic(), 0)

    def silent_for(self) -> float:
        """How long a host that has never answered has been tried."""
        if self.has_answered or self._first_request is None:
            return 0
        return time.monotonic() - self._first_request

    @contextmanager
    def one_of(self, most: int) -> Iterator[None]:
        """The scheduler counts a host's own tasks, but a redirect can bring in another's."""
        with self._one_ended:
            self._one_ended.wait_for(lambda: self._under_way < most)
            self._under_way += 1
        try:
            yield
        finally:
            with self._one_ended:
                self._under_way -= 1
                self._one_ended.notify_all()

    def take(self) -> float:
        """Take the host's turn and return 0, or return the seconds still to wait."""
        with self._lock:
            if wait := self.wait():
                return wait
            try:
                self._floor()
            except RateLimitException as early:
                return max(float(early.period_remaining), 0.001)
            self._last_request = time.monotonic()
            self._first_request = self._first_request or self._last_request
            self.requests += 1
            return 0

    def hold(self, seconds: float) -> None:
        with self._lock:
            until = time.monotonic() + min(seconds, _LONGEST_HOLD)
            self._held_until = max(self._held_until, until)

    def back_off(self, failures: int) -> float:
        doubled = max(self.delay, _SHORTEST_BACK_OFF) * 2.0 ** min(failures - 1, 20)
        return min(doubled, _LONGEST_BACK_OFF)

    def observe(self, status: int, seconds: float) -> None:
        """Errors come quickly, so only a good reply can ease the spacing."""
        if status in _OVERLOADED:
            most = min(max(60 * self.delay, 2), _LONGEST_BACK_OFF)
            self.slowed = min(max(2 * self.interval, _FIRST_SLOWING), most)
        elif status < 400:
            eased = self.slowed * _EASING
            self.slowed = eased if eased > max(self.delay, _FIRST_SLOWING / 4) else 0
            self.hold(self._breather(seconds))

    def _breather(self, seconds: float) -> float:
        """A host whose last replies all took thrice its usual time gets as long again to rest."""
        with self._lock:
            self._recent_seconds.append(seconds)
            recent = min(self._recent_seconds)
            # It creeps upward, so that a host which stays slow comes to be seen as it is.
            usual = self._usual_seconds = min(recent, self._usual_seconds + recent / 200)
        is_strained = recent > max(3 * usual, usual + _NOTICEABLY_SLOWER)
        return min(recent, _LONGEST_BREATHER) if is_strained else 0
