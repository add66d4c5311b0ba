"""Waiting for an API's allowance, without losing a task's place."""

import logging
import time
from contextlib import suppress

from slicecore.errors import Later
from slicecore.http.client import Client
from slicecore.http.messages import Response
from slicecore.urls import host_of
from slicecore.window import from_epoch, iso

log = logging.getLogger("threadslice")
_LONGEST_WAIT = 86400.0
_WAIT_WORTH_TELLING = 20
_SURELY_A_TIME = 10**9


def hold(http: Client, url: str, seconds: float, why: str) -> None:
    """Keep every task off this host for a while."""
    seconds = min(seconds, _LONGEST_WAIT)
    http.session.throttles[host_of(url)].hold(seconds)
    level = logging.INFO if seconds >= _WAIT_WORTH_TELLING else logging.DEBUG
    log.log(level, "%s: %s; waiting until %s", host_of(url), why, _time_in(seconds))


def spent(http: Client, url: str, seconds: float, why: str) -> Later:
    """To be raised. The host's other tasks wait too, or each would waste a request."""
    seconds = min(max(seconds, 1), _LONGEST_WAIT)
    http.session.throttles[host_of(url)].hold(seconds)
    return Later(seconds, why)


def mind_rate_limit(http: Client, reply: Response) -> None:
    """Obey the `X-RateLimit` headers. Raises `Later` if this very call was turned away."""
    reset = until_reset(reply)
    if reset is None:
        return
    if reply.status == 429:
        raise spent(http, reply.url, max(reset, reply.retry_after()), "the rate limit is spent")
    if (remaining := _number(reply, "X-RateLimit-Remaining")) is not None and remaining < 1:
        hold(http, reply.url, reset, "the rate limit is spent")


def until_reset(reply: Response) -> float | None:
    """Reddit's header counts seconds, Disqus's is a Unix time, and Arctic Shift does not say."""
    reset = _number(reply, "X-RateLimit-Reset")
    if reset is None or reset < _SURELY_A_TIME:
        return reset
    return max(reset - server_time(reply), 0) + 1


def server_time(reply: Response) -> float:
    return (reply.header_time("Date") or reply.captured_at).timestamp()


def _number(reply: Response, header: str) -> float | None:
    with suppress(ValueError):
        return float(reply.header(header) or "")
    return None


def _time_in(seconds: float) -> str:
    return iso(from_epoch(time.time() + seconds))
