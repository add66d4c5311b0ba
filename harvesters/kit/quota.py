"""Waiting for an API's allowance, without losing a task's place."""

import logging
from contextlib import suppress

from slicecore.errors import Later
from slicecore.http.client import Client
from slicecore.http.messages import Response
from slicecore.urls import host_of
from slicecore.window import time_after

log = logging.getLogger("threadslice")
_LONGEST_WAIT = 86400.0
_WAIT_WORTH_TELLING = 20
_SURELY_A_TIME = 10**9


def hold(http: Client, url: str, seconds: float, why: str) -> None:
    """Keep every task off this host for a while."""
    seconds = min(seconds, _LONGEST_WAIT)
    http.session.throttles[host_of(url)].hold(seconds)
    level = logging.INFO if seconds >= _WAIT_WORTH_TELLING else logging.DEBUG
    log.log(level, "%s: %s; waiting until %s", host_of(url), why, time_after(seconds))


def spent(http: Client, url: str, seconds: float, why: str) -> Later:
    """Return the error to raise for a spent quota, and make the host's other tasks wait too."""
    seconds = min(max(seconds, 1), _LONGEST_WAIT)
    http.session.throttles[host_of(url)].hold(seconds)
    return Later(seconds, why)


def mind_rate_limit(http: Client, response: Response) -> None:
    """Obey the `X-RateLimit` headers. Raise `Later` if the limit refused this call."""
    reset = until_reset(response)
    if reset is None:
        return
    if response.status == 429:
        raise spent(
            http, response.url, max(reset, response.retry_after()), "the rate limit is spent"
        )
    if (remaining := _number(response, "X-RateLimit-Remaining")) is not None and remaining < 1:
        hold(http, response.url, reset, "the rate limit is spent")


def until_reset(response: Response) -> float | None:
    """Return the seconds until the limit is reset. APIs give either those or a Unix time."""
    reset = _number(response, "X-RateLimit-Reset")
    if reset is None or reset < _SURELY_A_TIME:
        return reset
    return max(reset - server_time(response), 0) + 1


def server_time(response: Response) -> float:
    return (response.header_time("Date") or response.captured_at).timestamp()


def _number(response: Response, header: str) -> float | None:
    with suppress(ValueError):
        return float(response.header(header) or "")
    return None
