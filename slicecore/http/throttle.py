"""Decides when each host may next be asked."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from ratelimit import RateLimitException, limits

# Seconds. A host that asks for a longer wait is left for a later run.
PATIENCE = 900.0
_SHORTEST_BACK_OFF = 0.25
_LONGEST_BACK_OFF = 300.0
_LONGEST_HOLD = 7 * 86400.0
_OVERLOADED = (429, 503)
_FIRST_SLOWDOWN = 0.1
_RECOVERY_FACTOR = 0.9
_NOTICEABLY_SLOWER = 0.2
_LONGEST_PAUSE_FOR_STRAIN = 30.0


class Throttle:
    """Spaces one host's requests. Every source on that host shares it.

    Three things can make a request wait: the minimum `delay`, which `ratelimit` enforces; the
    longer spacing, `slowed`, of a host that said it was overloaded; and a `hold`, such as a
    Retry-After.
    """

    def __init__(self) -> None:
        self.slowed = 0.0
        self.requests = 0
        self.has_answered = False
        self._limiter = limits(calls=1, period=0)
        self._limiter.last_reset = -math.inf  # Its first period begins with the first request.
        self._count_if_due = self._limiter(self._count_request)
        self._lock = threading.Lock()
        self._under_way = 0
        self._one_ended = threading.Condition()
        self._first_request: float | None = None
        self._held_until = 0.0
        self._usual_seconds = math.inf
        self._recent_seconds: deque[float] = deque(maxlen=3)

    @property
    def delay(self) -> float:
        return float(self._limiter.period)

    @property
    def interval(self) -> float:
        return max(self.delay, self.slowed)

    def at_least(self, delay: float) -> None:
        """Raise the minimum delay. It never falls, since another source may have asked for it."""
        with self._lock:
            self._limiter.period = max(delay, self.delay)

    def wait(self) -> float:
        """Return the seconds until the host is due, without taking its slot."""
        return self._wait_with_spacing(self.interval)

    def take(self) -> float:
        """Take the host's next slot and return 0, or return the seconds still to wait."""
        with self._lock:
            if wait := self._wait_with_spacing(self.slowed):
                return wait
            try:
                self._count_if_due()
            except RateLimitException as too_early:
                return max(float(too_early.period_remaining), 0.001)
            return 0

    def assume_request(self) -> None:
        """Begin a whole delay now, because the host may only just have got a request."""
        with self._lock:
            self._limiter.last_reset, self._limiter.num_calls = time.monotonic(), 1

    def hold(self, seconds: float) -> None:
        """Allow no request for this long."""
        with self._lock:
            until = time.monotonic() + min(seconds, _LONGEST_HOLD)
            self._held_until = max(self._held_until, until)

    def held(self) -> float:
        """Return the seconds that are left of a hold."""
        return max(self._held_until - time.monotonic(), 0)

    def silent_for(self) -> float:
        """Return for how long a host that has never answered has been tried."""
        if self.has_answered or self._first_request is None:
            return 0
        return time.monotonic() - self._first_request

    @contextmanager
    def one_of(self, most: int) -> Iterator[None]:
        """Limit the requests under way. The scheduler cannot, as redirects cross hosts."""
        with self._one_ended:
            self._one_ended.wait_for(lambda: self._under_way < most)
            self._under_way += 1
        try:
            yield
        finally:
            with self._one_ended:
                self._under_way -= 1
                self._one_ended.notify_all()

    def back_off(self, failures: int) -> float:
        """Return the seconds to wait after this many failures in a row."""
        doubled = max(self.delay, _SHORTEST_BACK_OFF) * 2.0 ** min(failures - 1, 20)
        return min(doubled, _LONGEST_BACK_OFF)

    def observe(self, status: int, seconds: float) -> None:
        """Adapt the spacing to a response. Errors come quickly, so only a success shortens it."""
        if status in _OVERLOADED:
            longest = min(max(60 * self.delay, 2), _LONGEST_BACK_OFF)
            self.slowed = min(max(2 * self.interval, _FIRST_SLOWDOWN), longest)
        elif status < 400:
            self.slowed *= _RECOVERY_FACTOR
            if self.slowed <= max(self.delay, _FIRST_SLOWDOWN / 4):
                self.slowed = 0
            self._pause_if_strained(seconds)

    def _wait_with_spacing(self, spacing: float) -> float:
        last_request: float = self._limiter.last_reset
        return max(last_request + spacing - time.monotonic(), self.held())

    def _count_request(self) -> None:
        self._first_request = self._first_request or time.monotonic()
        self.requests += 1

    def _pause_if_strained(self, seconds: float) -> None:
        """If the last responses all took three times the usual time, pause for as long again."""
        with self._lock:
            self._recent_seconds.append(seconds)
            recent = min(self._recent_seconds)
            # The usual time creeps upward, so that a host which stays slow is accepted as it is.
            usual = self._usual_seconds = min(recent, self._usual_seconds + recent / 200)
        if recent > max(3 * usual, usual + _NOTICEABLY_SLOWER):
            self.hold(min(recent, _LONGEST_PAUSE_FOR_STRAIN))
