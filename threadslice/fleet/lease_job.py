"""A job: runs the tasks of one leased queue key for a while, with the runner of `harvest`."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from slicecore.http.client import Session
from storage.database import Database
from storage.queue.tasks import TaskQueue
from storage.schema import submissions, tasks
from storage.warc.writer import CaptureWriter
from storage.write.selection import stored_selection
from storage.write.unit_of_work import Batch, UnitOfWork
from threadslice.fleet.backlog import Backlog
from threadslice.fleet.catalog import Catalog, OpenSource
from threadslice.fleet.leases import Lease, Leases, Superseded
from threadslice.runner import Runner

log = logging.getLogger("threadslice")
_LONGEST_IDLE = 5.0
_row = submissions.c
_report = (
    submissions.update()
    .where(_row.source == sa.bindparam("of_source"), _row.revision == sa.bindparam("of_revision"))
    .values(worked_at=sa.func.now())
)


@dataclass
class WorkerContext:
    """What a worker's jobs share. `captures_for` takes a row of `submissions`."""

    name: str
    database: Database
    session: Session
    leases: Leases
    backlog: Backlog
    catalog: Catalog
    captures_for: Callable[[Any], CaptureWriter]


class LeaseJob:
    def __init__(self, context: WorkerContext, lease: Lease) -> None:
        self.lease = lease
        self.began = time.monotonic()
        self.is_cut_short = False
        self._context = context
        self._opened: dict[str, OpenSource] = {}
        self._requests: Counter[str] = Counter()
        self._runner: Runner | None = None

    def run(self) -> None:
        context = self._context
        with ExitStack() as stack:
            stack.callback(context.leases.release, self.lease)
            for name in context.backlog.sources_of(
                self.lease.queue_key, context.catalog.declined()
            ):
                if opened := stack.enter_context(context.catalog.opened(name)):
                    self._opened[name] = opened
            if self._opened:
                self._work()

    def wind_down(self) -> None:
        self.is_cut_short = True
        if self._runner:
            self._runner.wind_down()

    def _work(self) -> None:
        context, opened = self._context, self._opened
        database, queue_key = context.database, self.lease.queue_key
        log.debug("Working on %s", queue_key.name)
        captures = {name: context.captures_for(each.submission) for name, each in opened.items()}
        unit_of_work = UnitOfWork(
            database, stored_selection(database), captures.__getitem__, self._fence
        )
        queue = TaskQueue(database, tasks.c.source.in_(list(opened)), queue_key.host)
        sources = {name: each.source for name, each in opened.items()}
        self._runner = Runner(sources, unit_of_work, queue, context.session, _LONGEST_IDLE)
        if not self.is_cut_short:
            self._runner.run()
        for name in opened:
            context.backlog.finish(name)

    def _fence(self, connection: sa.Connection, source: str, batch: Batch) -> None:
        """Raise `Superseded` if the lease or the submission changed. Both stay locked to commit."""
        self._requests[source] += batch.requests
        minutes = max(time.monotonic() - self.began, 1) / 60
        values = {
            "of_source": source,
            "of_revision": self._opened[source].submission.revision,
            "worker": self._context.name,
            "requests_per_minute": round(self._requests[source] / minutes, 1),
        }
        if not self._context.leases.renew(connection, self.lease):
            raise Superseded
        if not connection.execute(_report, values).rowcount:
            raise Superseded
