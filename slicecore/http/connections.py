"""Connections that obey the address guard, and give a whole reply one deadline."""

import http.client
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import TracebackType
from typing import Any, Self

from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import ConnectTimeoutError

from slicecore.http.guard import Guard
from slicecore.threads import start_thread

_KEPT_HOSTS = 64
_KEPT_PER_HOST = 16
_SECONDS_BETWEEN_LOOKS = 0.25
_current = threading.local()


class Deadline:
    """A socket's timeout starts anew with every byte, so it cannot end a slow drip."""

    def __init__(self, seconds: float) -> None:
        self.expired = False
        self.socket: socket.socket | None = None
        self.ends_at = time.monotonic() + seconds

    def __enter__(self) -> Self:
        _current.deadline = self
        _watchdog.add(self)
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        _watchdog.remove(self)

    def cut(self) -> None:
        self.expired = True
        if self.socket:
            with suppress(OSError):
                self.socket.shutdown(socket.SHUT_RDWR)


class _Watchdog:
    """One thread for all deadlines: a timer each costs more."""

    def __init__(self) -> None:
        self._deadlines: set[Deadline] = set()
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        with self._lock:
            if not (self._thread and self._thread.is_alive()):
                self._thread = start_thread(self._watch)

    def add(self, deadline: Deadline) -> None:
        with self._lock:
            self._deadlines.add(deadline)

    def remove(self, deadline: Deadline) -> None:
        with self._lock:
            self._deadlines.discard(deadline)

    def _watch(self) -> None:
        while True:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            with self._lock:
                for deadline in self._deadlines:
                    if deadline.ends_at <= time.monotonic():
                        deadline.cut()


_watchdog = _Watchdog()


@contextmanager
def guarded_by(guard: Guard | None) -> Iterator[None]:
    """Check this thread's connections. None is for the user's own proxy."""
    _current.guard = guard
    try:
        yield
    finally:
        del _current.guard


class _FinalResponse(http.client.HTTPResponse):
    """Reads past interim replies such as 103 Early Hints. The base class skips only 100."""

    def _read_status(self) -> tuple[str, int, str]:
        version, status, reason = super()._read_status()  # type: ignore[misc]
        is_interim = http.client.PROCESSING <= status < http.client.OK
        return version, http.client.CONTINUE if is_interim else status, reason


class _Watched(HTTPConnection):
    response_class = _FinalResponse

    def _new_conn(self) -> socket.socket:
        """Resolve once and connect by number, so that a second answer cannot differ."""
        if _current.guard is None:
            return super()._new_conn()
        *first, last = _current.guard.addresses(self._dns_host, self.port)
        for address in first:
            with suppress(ConnectTimeoutError):  # A refused connection is one too.
                return self._connect_to(address)
        return self._connect_to(last)

    def _connect_to(self, address: str) -> socket.socket:
        name, self._dns_host = self._dns_host, address
        try:
            return super()._new_conn()
        finally:
            self._dns_host = name

    def request(self, *arguments: Any, **options: Any) -> None:
        # A kept-alive connection may have been opened for a source that was allowed more.
        if self.sock and _current.guard:
            _current.guard.check(self.host, self.sock.getpeername()[0])
        super().request(*arguments, **options)

    def getresponse(self) -> Any:
        _current.deadline.socket = self.sock
        return super().getresponse()


class _WatchedTLS(_Watched, HTTPSConnection):
    pass


class _Pool(HTTPConnectionPool):
    ConnectionCls = _Watched


class _PoolTLS(HTTPSConnectionPool):
    ConnectionCls = _WatchedTLS


_POOLS = {"http": _Pool, "https": _PoolTLS}


class Connections(HTTPAdapter):
    """A bounded set of kept-alive connections. Use it inside `Deadline` and `guarded_by`."""

    def __init__(self) -> None:
        super().__init__(pool_connections=_KEPT_HOSTS, pool_maxsize=_KEPT_PER_HOST)
        self.poolmanager.pool_classes_by_scheme = _POOLS
        _watchdog.start()  # Now, before the threads of a run can use up the system's allowance.

    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        manager = super().proxy_manager_for(proxy, **options)
        if proxy.startswith("http"):
            manager.pool_classes_by_scheme = _POOLS
        return manager
