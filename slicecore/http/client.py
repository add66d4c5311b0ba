"""The client that adapters fetch with: robots.txt, spacing, redirects, retries and captures."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from slicecore import memory
from slicecore.errors import Later, Missed, Stopped, Unavailable
from slicecore.http.challenges import is_challenge
from slicecore.http.connections import Connections
from slicecore.http.kept import KeptResponses
from slicecore.http.live import Dropped, Transport
from slicecore.http.messages import Request, Response
from slicecore.http.robots import AGENT, Robots
from slicecore.http.throttle import PATIENCE, Throttle
from slicecore.records import Reason
from slicecore.settings import SourceSettings
from slicecore.urls import absolute, host_of, with_query, without_session

log = logging.getLogger("threadslice")
T = TypeVar("T")
_MOST_REDIRECTS = 8
_LONGEST_SLEEP = 30
_REDIRECTS = {301, 302, 303, 307, 308}
_NOT_IMPLEMENTED = 501


class HostLock:
    """Permission to ask a host. A worker must hold it, and a run on its own always has it."""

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
    # What one source has fetched and the others can use, by the address that it came from.
    shared: dict[str, str] = field(default_factory=dict)
    # Finds an earlier capture that may stand in for a request.
    kept: KeptResponses = field(default_factory=KeptResponses)
    recall: Callable[[str, Request, float | None], Response | None] | None = None


@dataclass
class Scheduling:
    """How the runner has scheduled the task that a client serves.

    `lock` is the source's, and is released while the client waits for the network. On the
    `last_try`, a passing fault is raised as `Missed`, so that the adapter can carry on past it.
    """

    lock: threading.Lock
    last_try: bool
    unchanged_since: float | None = None


class Client:
    """Makes one task's requests. Outside the runner, it waits and retries by itself."""

    def __init__(
        self,
        settings: SourceSettings,
        session: Session | None = None,
        transport: Transport | None = None,
        scheduling: Scheduling | None = None,
    ) -> None:
        self.settings = settings
        self.session = session or Session()
        self.replies: list[Response] = []  # To be captured. An adapter may drop or redact one.
        self.requests = 0
        self.bytes = 0
        self._transport = transport or Transport(settings, self.session.connections)
        self._scheduling = scheduling
        self._has_progress = False  # Whether sending the task back would waste a response.

    def get(self, url: str, params: Mapping[str, Any] | None = None, **options: Any) -> Response:
        """Fetch a page, if robots.txt allows it. `options` are the fields of `Request`."""
        return self.send(Request(with_query(url, params), **options), robots=True)

    def api(self, url: str, params: Mapping[str, Any] | None = None, **options: Any) -> Response:
        """Call a documented API or an archive, which robots.txt does not govern."""
        return self.send(Request(with_query(url, params), **options))

    def send(self, request: Request, *, robots: bool = False, raw: bool = False) -> Response:
        """Follow redirects and return the last response. HTTP 408, 429 and 5xx are retried.

        With `raw`, return the first response as it is, for an API with its own use of statuses.
        """
        with self._giving_up_at_last():
            if raw:
                response = self.with_retries(partial(self._exchange, request))
            else:
                response = self._follow_redirects(request, robots)
        self._has_progress = True
        return response

    def allows(self, url: str) -> bool:
        """Return whether robots.txt allows the address. Its crawl delay takes effect too."""
        if self.settings.robots == "ignore":
            return True
        with self._giving_up_at_last():
            rules = self.session.robots.rules(url, self._fetch_robots_file)
        self.throttle_of(url).at_least(rules.crawl_delay(AGENT) or 0)
        return rules.can_fetch(url, AGENT)

    @contextmanager
    def keeping_responses(self) -> Iterator[None]:
        """Keep the block's responses for the tasks that will ask for, and capture, them."""
        before = len(self.replies)
        yield
        rules = [each for each in self.replies[before:] if each.url.endswith("/robots.txt")]
        for response in self.replies[before:]:
            self.session.kept.add(self.settings.name, response)
        self.replies[before:] = rules

    @contextmanager
    def room_for_a_sample(self) -> Iterator[None]:
        """Wait, as for a request, until this task may hold many parsed pages."""
        if self._holds_large_response():  # Only one task can, and the others may wait for it.
            yield
            return
        with self._source_unlocked():
            while not memory.samples.acquire(timeout=1):
                self._sleep(0)  # Raises if the run is stopping.
        try:
            yield
        finally:
            memory.samples.release()

    def throttle_of(self, url: str) -> Throttle:
        return self.session.throttles[host_of(url)]

    def with_retries(self, call: Callable[[], T]) -> T:
        """Call a function again while it raises `Unavailable`, up to `retries` times."""
        if self._scheduling:  # The scheduler does the back-off, so that no thread sleeps in it.
            try:
                return call()
            except Dropped:
                return call()
        from tenacity import Retrying, retry_if_exception, stop_after_attempt

        retrying = Retrying(
            retry=retry_if_exception(_is_worth_waiting_for),
            stop=stop_after_attempt(self.settings.retries + 1),
            wait=self._back_off,
            sleep=self._sleep,
            reraise=True,
        )
        return retrying(call)

    @contextmanager
    def request_slot(self, host: str) -> Iterator[None]:
        """Wait until the host may be asked, and count one request. NNTP uses this too."""
        throttle = self.session.throttles[host]
        throttle.at_least(self.settings.delay)
        with (
            self._source_unlocked(),
            throttle.one_of(self.settings.concurrency),
            self.session.host_lock.holding(host),
        ):
            while wait := throttle.wait() or self._take_slot(host, throttle):
                self._wait_for(host, throttle, wait)
            self.requests += 1
            yield
            if not throttle.has_answered:  # Connecting can make the first request arrive late.
                throttle.assume_request()
            throttle.has_answered = True

    def _follow_redirects(self, request: Request, robots: bool) -> Response:
        for _ in range(_MOST_REDIRECTS):
            if robots and not self.allows(request.url):
                raise Missed(Reason.ROBOTS, request.url, "robots.txt forbids it")
            response = self.with_retries(partial(self._checked_exchange, request))
            if response.status not in _REDIRECTS:
                return response
            target = absolute(request.url, response.location)
            if not target:
                return response
            self._has_progress = True
            request = _redirected(request, target)
        raise Unavailable(request.url, f"more than {_MOST_REDIRECTS} redirects")

    def _checked_exchange(self, request: Request) -> Response:
        """Make one request, and raise `Unavailable` if asking again later may go better."""
        response = self._exchange(request)
        if not request.url.endswith("/robots.txt"):  # RFC 9309 has its own rule for statuses.
            if is_challenge(response):
                detail = "the site asks for a browser"
                raise Unavailable(response.url, detail, reason=Reason.CHALLENGE)
            if response.status == _NOT_IMPLEMENTED:
                return response
        if response.is_transient:
            raise Unavailable(response.url, f"HTTP {response.status}", wait=response.retry_after())
        return response

    def _exchange(self, request: Request) -> Response:
        response = self._earlier_capture(request) or self._download(request)
        self.replies.append(response)
        return response

    def _earlier_capture(self, request: Request) -> Response | None:
        if kept := self.session.kept.take(self.settings.name, request):
            return kept
        if request.file_bytes or not (self._scheduling and self.session.recall):
            return None
        return self.session.recall(self.settings.name, request, self._scheduling.unchanged_since)

    def _download(self, request: Request) -> Response:
        with self.request_slot(host_of(request.url)):
            began = time.monotonic()
            try:
                download = self._transport.send(request)
            except (Missed, Unavailable) as fault:
                self._log(request, f"failed ({fault.gap.detail})", began)
                raise
            self._log(request, download.head.status, began)
            self.throttle_of(request.url).observe(download.head.status, time.monotonic() - began)
        response = download.load(is_file=bool(request.file_bytes))
        self.bytes += response.size
        return response

    def _log(self, request: Request, outcome: object, began: float) -> None:
        if log.isEnabledFor(logging.DEBUG):
            milliseconds = 1000 * (time.monotonic() - began)
            line = f"{request.method} {request.url} {outcome} {milliseconds:.0f} ms"
            log.debug("%s", self.settings.without_secrets(line))

    def _fetch_robots_file(self, url: str) -> Response:
        had_progress = self._has_progress
        response = self._follow_redirects(Request(url), robots=False)
        self._has_progress = had_progress  # The rules are cached, so going back loses nothing.
        return response

    def _take_slot(self, host: str, throttle: Throttle) -> float:
        self._sleep(0)  # Raises if the run is stopping.
        self.session.host_lock.confirm(host)
        return throttle.take()

    def _wait_for(self, host: str, throttle: Throttle, seconds: float) -> None:
        if throttle.held() > PATIENCE:
            raise Missed(Reason.HOST_PAUSED, host, f"it asks for a wait of {seconds:,.0f} s")
        is_long = seconds > throttle.interval + _LONGEST_SLEEP
        if self._scheduling and (is_long or not self._has_progress):
            raise Later(seconds)  # The task goes back to the queue, and frees its thread.
        self._sleep(seconds)

    def _back_off(self, attempt: Any) -> float:
        fault: Unavailable = attempt.outcome.exception()
        return max(fault.wait, self.throttle_of(fault.gap.url).back_off(attempt.attempt_number))

    def _sleep(self, seconds: float) -> None:
        if self.session.stopping.wait(seconds):
            raise Stopped

    @contextmanager
    def _giving_up_at_last(self) -> Iterator[None]:
        """Turn `Unavailable` into `Missed`, unless the runner is going to try the task again."""
        try:
            yield
        except Unavailable as fault:
            self.throttle_of(fault.gap.url).hold(fault.wait)
            if self._scheduling and not self._scheduling.last_try:
                raise
            raise Missed(fault.gap.reason, fault.gap.url, fault.gap.detail) from None

    def _holds_large_response(self) -> bool:
        return any(len(response.body) > memory.LARGE_BYTES for response in self.replies)

    @contextmanager
    def _source_unlocked(self) -> Iterator[None]:
        """Let other tasks work meanwhile, unless this one still holds a large response."""
        if not self._scheduling:
            memory.release()
            yield
        elif self._holds_large_response():
            yield
        else:
            memory.release()
            self._scheduling.lock.release()
            try:
                yield
            finally:
                self._scheduling.lock.acquire()


def _redirected(request: Request, target: str) -> Request:
    """Return the request that follows a redirect. Headers may hold keys, so they stay on a host."""
    is_same_host = host_of(target) == host_of(request.url)
    url = without_session(target).partition("#")[0]
    headers = request.headers if is_same_host else {}
    return Request(url, headers=headers, file_bytes=request.file_bytes)


def _is_worth_waiting_for(error: BaseException) -> bool:
    return isinstance(error, Unavailable) and error.wait <= PATIENCE
