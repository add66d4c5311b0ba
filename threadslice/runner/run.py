"""Runs tasks on a pool of threads until every host is out of work."""

import logging
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from slicecore.adapter import Adapter, Checkpoint
from slicecore.errors import Stopped
from slicecore.http.client import Session
from slicecore.http.live import Transport
from slicecore.window import Selection
from storage.database import Database
from storage.privacy import make_private
from storage.queue.claims import claimed, withdraw
from storage.queue.tasks import QueuedTask, TaskQueue
from storage.warc import files as warc_files
from storage.warc import writer as warc
from storage.write.reply_tree import arrange_threads
from storage.write.sources import stored_settings
from storage.write.unit_of_work import UnitOfWork
from threadslice.runner.attempt import Attempt, Source
from threadslice.runner.circuit_breaker import CircuitBreaker
from threadslice.runner.progress import Meter
from threadslice.runner.scheduler import Scheduler

log = logging.getLogger("threadslice")


def run_sources(
    db: str | Path,
    adapters: Sequence[Adapter[Any]],
    selection: Selection | None,
    *,
    capture: bool = True,
    warc_dir: Path | None = None,
    session: Session | None = None,
) -> None:
    """Open or create the snapshot, and run these sources' tasks until none is left."""
    session = session or Session()
    sources = {
        a.settings.name: Source(a, Transport(a.settings, session.connections)) for a in adapters
    }
    with ExitStack() as stack:
        stack.callback(session.connections.close)
        for adapter in adapters:
            stack.callback(adapter.close)
        database = stack.enter_context(Database(db, write=True))
        stack.enter_context(claimed(database, sources))
        withdraw(database, sources)
        warc_files.recover(database)
        if any(adapter.settings.cookies for adapter in adapters):
            make_private(database)
        folder = (warc_dir or warc_files.default_folder(database)) if capture else None
        captures = stack.enter_context(closing(warc.CaptureWriter(database, folder)))
        unit_of_work = UnitOfWork(database, selection, lambda _: captures)
        database.write(lambda connection: unit_of_work.begin(connection, adapters))
        queue = TaskQueue.of_sources(database, sources, stored_settings(database))
        runner = Runner(sources, unit_of_work, queue, session)
        runner.breaker.honour_earlier_waits()
        try:
            runner.run(shows_progress=log.isEnabledFor(logging.INFO))
        except BaseException:
            session.stopping.set()
            raise
        for name in sources:
            arrange_threads(database, name)


class Runner:
    """Runs a queue's tasks. It waits at most `patience` seconds for one to fall due."""

    def __init__(
        self,
        sources: Mapping[str, Source],
        unit_of_work: UnitOfWork,
        queue: TaskQueue,
        session: Session,
        patience: float = math.inf,
    ) -> None:
        self._sources = sources
        self._unit_of_work = unit_of_work
        self._session = session
        self._meter = Meter(unit_of_work.database, queue, session)
        self._scheduler = Scheduler(queue, session, self._concurrency, self._work, patience)
        self.breaker = CircuitBreaker(unit_of_work, session, self._scheduler, queue.host)
        self._fault: BaseException | None = None

    def run(self, shows_progress: bool = False) -> None:
        try:
            if not self._scheduler.start():
                self._work()
            self._report_until_idle(shows_progress)
        finally:
            self._scheduler.close()
        if self._fault:
            raise self._fault

    def wind_down(self) -> None:
        """End the run once the tasks under way have ended, or reached a checkpoint."""
        self._scheduler.close()

    def _concurrency(self, source: str) -> int:
        return int(self._sources[source].adapter.settings.concurrency)

    def _report_until_idle(self, shows_progress: bool) -> None:
        next_report = time.monotonic() + 0.5
        # A worker has a runner for each host, and each would wake for nothing.
        while not self._scheduler.idle.wait(0.25 if shows_progress else 5):
            began = time.monotonic()
            if shows_progress and began >= next_report:
                self._meter.update()
                # Counting a large snapshot is slow, and must not take the run's time.
                next_report = began + max(0.5, 100 * (time.monotonic() - began))

    def _work(self) -> None:
        is_over = False
        while not is_over:
            with self._ending_the_run_on_a_fault():
                queued = self._scheduler.take()
                is_over = queued is None
                if queued:
                    self._attempt(queued)

    def _attempt(self, queued: QueuedTask) -> None:
        hosts_with_work: set[str] = set()
        # The run ends before the task is given back, or another thread would fail on it too.
        with self._ending_the_run_on_a_fault():
            source = self._sources[queued.source]
            attempt = Attempt(
                queued, source, self._session, self._unit_of_work, self._on_checkpoint
            )
            attempt.run()
            hosts_with_work = attempt.hosts_with_work
            self.breaker.observe(queued, attempt)
            if not attempt.postponed:
                self._meter.finished(queued)
        self._scheduler.finish(queued, hosts_with_work)

    @contextmanager
    def _ending_the_run_on_a_fault(self) -> Iterator[None]:
        try:
            yield
        except Stopped:
            self._scheduler.close()
        except BaseException as fault:  # Raised again by the thread that called `run`.
            self._fault = self._fault or fault
            self._scheduler.close()

    def _on_checkpoint(self, queued: QueuedTask, checkpoint: Checkpoint) -> None:
        self._meter.checkpoint(queued, checkpoint)
        if self._scheduler.is_closed:
            raise Stopped
