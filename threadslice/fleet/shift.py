"""One job: work a lane's tasks for a while, with the runner that `harvest` uses."""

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
from storage.queue.fleet import submissions
from storage.queue.tasks import TaskQueue
from storage.schema import tasks
from storage.warc.writer import CaptureWriter
from storage.write.selection import stored_selection
from storage.write.unit_of_work import Batch, UnitOfWork
from threadslice.fleet.backlog import Backlog
from threadslice.fleet.catalog import Catalog, Served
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
class Station:
    """What a worker's shifts share. `captures_for` takes a row of `submissions`."""

    name: str
    database: Database
    session: Session
    leases: Leases
    backlog: Backlog
    catalog: Catalog
    captures_for: Callable[[Any], CaptureWriter]


class Shift:
    def __init__(self, station: Station, lease: Lease) -> None:
        self.lease = lease
        self.began = time.monotonic()
        self.is_cut_short = False
        self._station = station
        self._served: dict[str, Served] = {}
        self._requests: Counter[str] = Counter()
        self._runner: Runner | None = None

    def run(self) -> None:
        station = self._station
        with ExitStack() as stack:
            stack.callback(station.leases.release, self.lease)
            for name in station.backlog.sources_of(self.lease.lane, station.catalog.declined()):
                if served := stack.enter_context(station.catalog.serving(name)):
                    self._served[name] = served
            if self._served:
                self._work()

    def wind_down(self) -> None:
        self.is_cut_short = True
        if self._runner:
            self._runner.wind_down()

    def _work(self) -> None:
        station, served = self._station, self._served
        database, lane = station.database, self.lease.lane
        log.debug("Working on %s", lane.name)
        captures = {name: station.captures_for(each.submission) for name, each in served.items()}
        unit_of_work = UnitOfWork(
            database, stored_selection(database), captures.__getitem__, self._fence
        )
        queue = TaskQueue(database, tasks.c.source.in_(list(served)), lane.host)
        sources = {name: each.source for name, each in served.items()}
        self._runner = Runner(sources, unit_of_work, queue, station.session, _LONGEST_IDLE)
        if not self.is_cut_short:
            self._runner.run()
        for name in served:
            station.backlog.conclude(name)

    def _fence(self, connection: sa.Connection, source: str, batch: Batch) -> None:
        """Both rows stay locked until the commit, so neither can change hands during it."""
        self._requests[source] += batch.requests
        minutes = max(time.monotonic() - self.began, 1) / 60
        values = {
            "of_source": source,
            "of_revision": self._served[source].submission.revision,
            "worker": self._station.name,
            "requests_per_minute": round(self._requests[source] / minutes, 1),
        }
        if not self._station.leases.renew(connection, self.lease):
            raise Superseded
        if not connection.execute(_report, values).rowcount:
            raise Superseded
