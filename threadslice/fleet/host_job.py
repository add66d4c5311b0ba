"""A job: runs the tasks of one queue key for a while, with the runner of `harvest`."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from slicecore.errors import UsageError
from slicecore.http.client import Session
from storage.database import Database
from storage.queue.tasks import TaskQueue
from storage.schema import submissions, tasks
from storage.warc.writer import CaptureWriter
from storage.write.selection import stored_selection
from storage.write.unit_of_work import Batch, UnitOfWork
from threadslice.fleet.backlog import FILES_OF, Backlog, host_of
from threadslice.fleet.catalog import Catalog, OpenSource
from threadslice.fleet.leases import Leases, Superseded
from threadslice.runner import Runner
from threadslice.runner.finish import finish_sources
from threadslice.runner.topic import read_topic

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


class HostJob:
    def __init__(self, context: WorkerContext, key: str) -> None:
        self._context = context
        self._key = key
        self._began = time.monotonic()
        self._is_cut_short = False
        self._opened: dict[str, OpenSource] = {}
        self._requests: Counter[str] = Counter()
        self._runner: Runner | None = None

    def run(self) -> None:
        """Raise `Later` if another worker has the key, such as to follow a redirect."""
        context = self._context
        with context.leases.holding(self._key), ExitStack() as stack:
            for name in context.backlog.sources_of(self._key, context.catalog.declined()):
                if opened := stack.enter_context(context.catalog.opened(name)):
                    self._opened[name] = opened
            if self._opened:
                self._run_tasks()
            if self._key.startswith(FILES_OF) and not self._is_cut_short:
                self._end(self._key.removeprefix(FILES_OF))

    def wind_down(self) -> None:
        self._is_cut_short = True
        if self._runner:
            self._runner.wind_down()

    def _run_tasks(self) -> None:
        context, opened = self._context, self._opened
        database = context.database
        log.debug("Working on %s", self._key)
        captures = {name: context.captures_for(each.submission) for name, each in opened.items()}
        unit_of_work = UnitOfWork(
            database, stored_selection(database), captures.__getitem__, self._fence
        )
        queue = TaskQueue(database, tasks.c.source.in_(list(opened)), host_of(self._key))
        sources = {name: each.source for name, each in opened.items()}
        self._runner = Runner(sources, unit_of_work, queue, context.session, _LONGEST_IDLE)
        if not self._is_cut_short:
            self._runner.run()

    def _end(self, source: str) -> None:
        if not self._context.backlog.is_to_be_ended(source):
            return
        try:
            end_source(self._context.database, source)
        except UsageError as lack:  # Its topic cannot be applied here.
            self._context.catalog.decline(source, str(lack))

    def _fence(self, connection: sa.Connection, source: str, batch: Batch) -> None:
        """Raise `Superseded` if the lease or the submission changed. Both stay locked to commit."""
        self._requests[source] += batch.requests
        minutes = max(time.monotonic() - self._began, 1) / 60
        values = {
            "of_source": source,
            "of_revision": self._opened[source].submission.revision,
            "worker": self._context.name,
            "requests_per_minute": round(self._requests[source] / minutes, 1),
        }
        if not self._context.leases.renew(connection, self._key):
            raise Superseded
        if not connection.execute(_report, values).rowcount:
            raise Superseded


def end_source(database: Database, source: str) -> None:
    """End a submitted source as `harvest` does. Doing so twice is safe."""
    exact_time = sa.cast(_row.worked_at, sa.Text)
    query = sa.select(_row.entry, exact_time).where(_row.source == source)
    for entry, last_commit in database.rows(query):
        topic = entry.get("topic")
        finish_sources(database, {source: read_topic(topic and Path(topic))})
        is_unchanged = (_row.source == source) & (exact_time == last_commit)
        with database.transaction() as connection:
            ended = submissions.update().where(is_unchanged).values(requests_per_minute=None)
            connection.execute(ended)
        log.info("%s has no task left to run", source)
