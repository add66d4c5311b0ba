"""How far a run has come."""

import time
from collections import Counter
from dataclasses import dataclass

from slicecore.adapter import Checkpoint
from slicecore.http.client import Session
from storage.database import Database
from storage.queue.tasks import QueuedTask, TaskQueue
from storage.read.summary import totals


@dataclass(frozen=True)
class Progress:
    """`seconds_left` covers the tasks found so far. `file` is (source, bytes read, bytes)."""

    threads: int
    posts: int
    requests: int
    tasks_left: int
    seconds_left: float | None
    file: tuple[str, int, int] | None


class Meter:
    def __init__(self, database: Database, queue: TaskQueue, session: Session) -> None:
        self._database = database
        self._queue = queue
        self._session = session
        self._began = time.monotonic()
        self._done: Counter[str] = Counter()
        self._file: tuple[str, int, int] | None = None

    def checkpoint(self, queued: QueuedTask, checkpoint: Checkpoint) -> None:
        if checkpoint.done is not None and checkpoint.total:
            self._file = (queued.source, checkpoint.done, checkpoint.total)

    def finished(self, queued: QueuedTask) -> None:
        self._done[queued.task.host] += 1
        if self._file and self._file[0] == queued.source:
            self._file = None

    def read(self) -> Progress:
        pending = self._queue.pending()
        elapsed = time.monotonic() - self._began
        left = [n * elapsed / self._done[host] for host, n in pending.items() if self._done[host]]
        return Progress(
            *totals(self._database),
            requests=sum(throttle.requests for throttle in list(self._session.throttles.values())),
            tasks_left=sum(pending.values()),
            seconds_left=max(left, default=None),
            file=self._file,
        )
