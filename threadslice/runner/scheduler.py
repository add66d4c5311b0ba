"""Hands each thread a task of whichever host is due."""

import heapq
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable

from slicecore.adapter import LOCAL
from slicecore.http.client import Session
from slicecore.threads import start_spare_thread
from storage.queue.tasks import QueuedTask, TaskQueue

_THREADS = 64
# A source's tasks queue for its lock, so one with many hosts could otherwise take every thread.
_THREADS_PER_SOURCE = 32
_LONGEST_WAIT = 3600


class Scheduler:
    """Holds hosts in memory and leaves their tasks on disk.

    `work` is a thread's loop. A host that is not due within `patience` seconds of its usual
    spacing is dropped from the run.
    """

    def __init__(
        self,
        queue: TaskQueue,
        session: Session,
        concurrency: Callable[[str], int],
        work: Callable[[], None],
        patience: float,
    ) -> None:
        self.idle = threading.Event()
        self.is_closed = False
        self._queue = queue
        self._session = session
        self._concurrency = concurrency
        self._work = work
        self._patience = patience
        self._changed = threading.Condition()
        self._heap: list[tuple[float, str]] = []
        self._due: dict[str, float] = {}
        self._running: dict[str, set[int]] = defaultdict(set)
        self._busy: Counter[str] = Counter()
        self._parked: dict[str, deque[str]] = defaultdict(deque)
        self._paused_until: dict[str, float] = {}
        self._not_awaited: set[str] = set()
        self._threads = self._waiting = 0

    def start(self) -> bool:
        """Returns whether a thread could start. If not, the caller must run `work` itself."""
        with self._changed:
            for host in self._queue.hosts():
                self._offer(host)
            self._wake_another()
            return self._threads > 0

    def take(self) -> QueuedTask | None:
        """Block until there is a task. None means that the run is over."""
        with self._changed:
            while self._running or self._has_work():
                if (wait := self._seconds_until_due()) > 0:
                    self._waiting += 1
                    self._changed.wait(wait)
                    self._waiting -= 1
                elif queued := self._pop():
                    if self._due:
                        self._wake_another()
                    return queued
            self.is_closed = True
            self.idle.set()
            self._changed.notify_all()
            return None

    def finish(self, queued: QueuedTask, hosts_with_work: Iterable[str]) -> None:
        host = queued.task.host
        with self._changed:
            self._running[host].discard(queued.id)
            if not self._running[host]:
                del self._running[host]
            self._busy[queued.source] -= 1
            for each in {host, *hosts_with_work, *self._unpark(queued.source)}:
                self._offer(each)

    def pause(self, host: str, seconds: float, *, awaited: bool) -> None:
        """Pause a host. Unless `awaited`, it is tried again only while other hosts have work."""
        with self._changed:
            self._paused_until[host] = time.monotonic() + seconds
            if awaited:
                self._not_awaited.discard(host)
            else:
                self._not_awaited.add(host)

    def close(self) -> None:
        """Hand out no more. `idle` is set once the tasks under way have ended."""
        with self._changed:
            self.is_closed = True
            self._changed.notify_all()

    def _seconds_until_due(self) -> float:
        if self.is_closed or not self._heap:
            return _LONGEST_WAIT
        return min(self._heap[0][0] - time.monotonic(), _LONGEST_WAIT)

    def _has_work(self) -> bool:
        if self.is_closed:
            return False
        return any(host not in self._not_awaited for host in self._due)

    def _wake_another(self) -> None:
        """Wake or start a thread, so that one is waiting for the next host to fall due."""
        if self._waiting:
            self._changed.notify()
        elif self._threads < _THREADS and start_spare_thread(self._work):
            self._threads += 1

    def _pop(self) -> QueuedTask | None:
        """Take the host that is due first off the heap, and return its task if that may start."""
        due, host = heapq.heappop(self._heap)
        if self._due.get(host) != due:
            return None
        del self._due[host]
        now = time.time()
        queued = self._queue.next(host, now, self._running.get(host, ()))
        if queued:
            return queued if self._admit(queued) else None
        if later := self._queue.next_time(host, now):
            self._offer(host, later - now)
        return None

    def _admit(self, queued: QueuedTask) -> bool:
        """Count the task as running, unless its host or its source is at a limit."""
        host, throttle = queued.task.host, self._session.throttles[queued.task.host]
        limit = self._concurrency(queued.source) if host != LOCAL else 1
        if len(self._running.get(host, ())) >= limit:
            return False
        if wait := max(throttle.wait(), self._paused_until.get(host, 0) - time.monotonic()):
            self._offer(host, wait)
            return False
        if self._busy[queued.source] >= _THREADS_PER_SOURCE:
            self._parked[queued.source].append(host)
            return False
        self._busy[queued.source] += 1
        self._running[host].add(queued.id)
        if len(self._running[host]) < limit:
            self._offer(host, throttle.interval)
        return True

    def _unpark(self, source: str) -> list[str]:
        """Return as many of the hosts that wait for the source's threads as there is room for."""
        parked = self._parked.get(source, deque())
        room = _THREADS_PER_SOURCE - self._busy[source] if self._busy[source] else len(parked)
        return [parked.popleft() for _ in range(min(room, len(parked)))]

    def _offer(self, host: str, wait: float = 0) -> None:
        """Put a host on the heap, to be looked at in `wait` seconds."""
        due = time.monotonic() + wait
        is_soon = wait <= self._patience + self._session.throttles[host].interval
        if is_soon and due < self._due.get(host, float("inf")):
            self._due[host] = due
            heapq.heappush(self._heap, (due, host))
