"""The client that adapters fetch with: robots.txt, spacing, redirects, retries and captures."""

import re
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import urlencode

from tenacity import Retrying, retry_if_exception, stop_after_attempt

from slicecore import memory
from slicecore.errors import Later, Missed, Stopped, Unavailable
from slicecore.http.connections import Connections
from slicecore.http.live import Dropped, Transport
from slicecore.http.messages import Request, Response
from slicecore.http.robots import AGENT, Robots
from slicecore.http.throttle import PATIENCE, Throttle
from slicecore.records import Reason
from slicecore.settings import SourceSettings
from slicecore.urls import absolute, host_of, without_session

_MOST_REDIRECTS = 8
_LONGEST_SLEEP = 30
_REDIRECTS = {301, 302, 303, 307, 308}
# Apart, since a pattern that starts with fixed bytes is found many times as fast.
_CHALLENGE_MARKS = (
    re.compile(
        rb"<title>\s*(Just a moment|Attention Required|Checking your browser|DDoS-Guard|"
        rb"Making sure you.{1,6}re not a bot|Sucuri WebSite Firewall|Are you a (robot|human))"
    ),
    re.compile(rb"""id=["'](cf-browser-verification|challenge-form|anubis_challenge)["']"""),
    re.compile(rb"window\._cf_chl_opt"),
)


class HostLock:
    """Leave to ask a host. A worker of a fleet must hold it; a run on its own always may."""

    def holding(self, host: str) -> AbstractContextManager[object]:
        return nullcontext()

    def confirm(self, host: str) -> None:
        """Called just before each request. Raises if the host has gone to another worker."""


@dataclass
class Session:
    """What all the clients of a run share."""

    throttles: dict[str, Throttle] = field(default_factory=lambda: defaultdict(Throttle))
    robots: Robots = field(default_factory=Robots)
    connections: Connections = field(default_factory=Connections)
    stopping: threading.Event = field(default_factory=threading.Event)
    host_lock: HostLock = field(default_factory=HostLock)
    # Earlier captures that may stand in for a request.
    recall: Callable[[str, Request, float | None], Response | None] | None = None


@dataclass
class Turn:
    """How the runner schedules the task that a client serves.

    `lock` is the source's, let go while the network is awaited. On the `last_try`, a passing
    fault is raised as `Missed`, so that the adapter can carry on past it.
    """

    lock: threading.Lock
    last_try: bool
    unchanged_since: float | None = None


class Client:
    """One task's way to the web. Without a `turn`, it waits and retries by itself."""

    def __init__(
        self,
        settings: SourceSettings,
        session: Session | None = None,
        live: Transport | None = None,
        turn: Turn | None = None,
    ) -> None:
        self.settings = settings
        self.session = session or Session()
        self.replies: list[Response] = []  # To be captured. An adapter may drop or redact one.
        self.requests = 0
        self.bytes = 0
        self._live = live or Transport(settings, self.session.connections)
        self._turn = turn
        self._has_progress = False

    def get(self, url: str, params: Mapping[str, Any] | None = None, **options: Any) -> Response:
        """A page, under robots.txt. `options` are the fields of `Request`."""
        return self.send(Request(_with_query(url, params), **options), robots=True)

    def api(self, url: str, params: Mapping[str, Any] | None = None, **options: Any) -> Response:
        """A call to a documented API or an archive, which robots.txt does not govern.

        It treats 408, 429 and 5xx as passing faults. To read such a reply, use `send` with `raw`.
        """
        return self.send(Request(_with_query(url, params), **options))

    def send(self, request: Request, *, robots: bool = False, raw: bool = False) -> Response:
        """The final reply, whatever its status, unless that is 408, 429 or 5xx.

        `raw` returns the first reply as it is, for a protocol that reads statuses its own way.
        """
        with self._last_word():
            if raw:
                reply = self._with_retries(self._exchange, request)
                self._has_progress = True
                return reply
            reply = self._follow(request, partial(self._hop, robots=robots))
        self._has_progress = True
        return reply

    def allows(self, url: str) -> bool:
        if self.settings.robots == "ignore":
            return True
        with self._last_word():
            rules = self.session.robots.rules(url, self._robots_file)
        self.session.throttles[host_of(url)].at_least(rules.crawl_delay(AGENT) or 0)
        return rules.can_fetch(url, AGENT)

    @contextmanager
    def request_slot(self, host: str) -> Iterator[None]:
        """Wait for the host's turn, and count one request. Other protocols use this too."""
        throttle = self.session.throttles[host]
        throttle.at_least(self.settings.delay)
        with (
            self._unlocked(),
            throttle.one_of(self.settings.concurrency),
            self.session.host_lock.holding(host),
        ):
            while wait := throttle.wait() or self._take_turn(host, throttle):
                self._wait_for(host, throttle, wait)
            self.requests += 1
            yield
            throttle.has_answered = True

    def _take_turn(self, host: str, throttle: Throttle) -> float:
        self._sleep(0)
        self.session.host_lock.confirm(host)
        return throttle.take()

    def _wait_for(self, host: str, throttle: Throttle, seconds: float) -> None:
        if throttle.held() > PATIENCE:
            raise Missed(Reason.HOST_PAUSED, host, f"it asks for a wait of {seconds:,.0f} s")
        # A task with little to lose goes back to the queue, and frees its thread.
        if self._turn and (not self._has_progress or seconds > throttle.interval + _LONGEST_SLEEP):
            raise Later(seconds)
        self._sleep(seconds)

    def _follow(self, request: Request, hop: Any) -> Response:
        for _ in range(_MOST_REDIRECTS):
            reply: Response = hop(request)
            target = absolute(request.url, reply.header("Location"))
            if reply.status not in _REDIRECTS or not target:
                return reply
            self._has_progress = True
            same_host = host_of(target) == host_of(request.url)
            target = without_session(target).partition("#")[0]
            request = Request(target, headers=request.headers if same_host else {})
        raise Unavailable(request.url, f"more than {_MOST_REDIRECTS} redirects")

    def _hop(self, request: Request, robots: bool) -> Response:
        if robots and not self.allows(request.url):
            raise Missed(Reason.ROBOTS, request.url, "robots.txt forbids it")
        return self._with_retries(self._checked_exchange, request)

    def _checked_exchange(self, request: Request) -> Response:
        reply = self._exchange(request)
        is_robots_file = request.url.endswith("/robots.txt")
        is_page = "html" in (reply.header("Content-Type") or "html")
        if is_page and not is_robots_file and _is_challenge(reply):
            raise Unavailable(reply.url, "the site asks for a browser", reason=Reason.CHALLENGE)
        passing = reply.status >= 500 and (reply.status != 501 or is_robots_file)
        if passing or reply.status in (408, 429):
            raise Unavailable(reply.url, f"HTTP {reply.status}", wait=reply.retry_after())
        return reply

    def _exchange(self, request: Request) -> Response:
        recall, host = self.session.recall, host_of(request.url)
        if self._turn and recall:
            earlier = recall(self.settings.name, request, self._turn.unchanged_since)
            if earlier:
                return self._keep(earlier)
        with self.request_slot(host):
            began = time.monotonic()
            download = self._live.send(request)
            self.session.throttles[host].observe(download.head.status, time.monotonic() - began)
        reply = download.load()
        self.bytes += len(reply.body)
        return self._keep(reply)

    def _keep(self, reply: Response) -> Response:
        self.replies.append(reply)
        return reply

    def _robots_file(self, url: str) -> Response:
        had_progress = self._has_progress
        reply = self._follow(Request(url), partial(self._hop, robots=False))
        self._has_progress = had_progress  # The rules are cached, so going back loses nothing.
        return reply

    def _with_retries(self, exchange: Callable[[Request], Response], request: Request) -> Response:
        """Under the runner, back-off is the scheduler's, and no thread sleeps through it."""
        if self._turn:
            with suppress(Dropped):
                return exchange(request)
            return exchange(request)
        retrying = Retrying(
            retry=retry_if_exception(_is_worth_waiting_for),
            stop=stop_after_attempt(self.settings.retries + 1),
            wait=self._back_off,
            sleep=self._sleep,
            reraise=True,
        )
        return retrying(exchange, request)

    def _back_off(self, attempt: Any) -> float:
        fault: Unavailable = attempt.outcome.exception()
        throttle = self.session.throttles[host_of(fault.gap.url)]
        return max(fault.wait, throttle.back_off(attempt.attempt_number))

    def _sleep(self, seconds: float) -> None:
        if self.session.stopping.wait(seconds):
            raise Stopped

    @contextmanager
    def _last_word(self) -> Iterator[None]:
        try:
            yield
        except Unavailable as fault:
            self.session.throttles[host_of(fault.gap.url)].hold(fault.wait)
            if self._turn and not self._turn.last_try:
                raise
            raise Missed(fault.gap.reason, fault.gap.url, fault.gap.detail) from None

    @contextmanager
    def _unlocked(self) -> Iterator[None]:
        """Let other tasks work meanwhile, unless this one still holds a large reply."""
        if self._turn and any(len(reply.body) > memory.LARGE_BYTES for reply in self.replies):
            yield
            return
        memory.release()
        if self._turn:
            self._turn.lock.release()
        try:
            yield
        finally:
            if self._turn:
                self._turn.lock.acquire()


def _is_challenge(reply: Response) -> bool:
    return any(mark.search(reply.body, 0, 1 << 15) for mark in _CHALLENGE_MARKS)


def _is_worth_waiting_for(error: BaseException) -> bool:
    return isinstance(error, Unavailable) and error.wait <= PATIENCE


def _with_query(url: str, params: Mapping[str, Any] | None) -> str:
    given = {name: value for name, value in (params or {}).items() if value is not None}
    return f"{url}{'&' if '?' in url else '?'}{urlencode(given, doseq=True)}" if given else url
