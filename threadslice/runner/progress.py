"""How far a run has come."""

import time
from collections import Counter

from slicecore.adapter import Checkpoint
from slicecore.amounts import counted, duration
from slicecore.http.client import Session
from slicecore.progress import BYTES, Step
from storage.database import Database
from storage.queue.tasks import QueuedTask, TaskQueue
from storage.read.summary import totals


class Meter(Step):
    """Counts the bytes of a file while one is read, and otherwise the tasks."""

    def __init__(self, database: Database, queue: TaskQueue, session: Session) -> None:
        super().__init__("Starting")
        self._database = database
        self._queue = queue
        self._session = session
        self._run_began = time.monotonic()
        self._done_by_host: Counter[str] = Counter()
        self._file: tuple[str, int, int] | None = None  # The source, the bytes read, all bytes.
        self._least_seconds_left: float | None = None

    def checkpoint(self, queued: QueuedTask, checkpoint: Checkpoint) -> None:
        if checkpoint.done is not None and checkpoint.total:
            self._file = (queued.source, checkpoint.done, checkpoint.total)

    def finished(self, queued: QueuedTask) -> None:
        self._done_by_host[queued.task.host] += 1
        if self._file and self._file[0] == queued.source:
            self._file = None

    def update(self) -> None:
        if file := self._file:
            source, done, total = file
            self.what = f"Reading the files of {source}{self._got()}"
            if (total, BYTES) != (self.total, self.unit) or done < self.done:
                self.restart(done, total, BYTES)
        else:
            pending, done_by_host = self._queue.pending(), self._done_by_host.copy()
            done, elapsed = done_by_host.total(), time.monotonic() - self._run_began
            self.what = f"Working{self._got()}"
            self.total, self.unit = done + sum(pending.values()), "known tasks"
            # Hosts are worked on side by side, so the slowest decides.
            seconds = [pending.get(host, 0) * elapsed / n for host, n in done_by_host.items()]
            self._least_seconds_left = max(seconds, default=None)
        self.reach(done)

    def time_left(self) -> str | None:
        if self.unit == BYTES:
            return super().time_left()
        # A task can find further ones.
        seconds = self._least_seconds_left
        return f"at least {duration(seconds)} left" if seconds and seconds >= 1 else None

    def _got(self) -> str:
        threads, posts = totals(self._database)
        requests = sum(throttle.requests for throttle in list(self._session.throttles.values()))
        counts = {"thread": threads, "post": posts, "request": requests}
        words = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
        return words and f" ({words})"
