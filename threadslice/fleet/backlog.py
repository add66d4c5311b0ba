"""Reads the `tasks` table for a fleet: which queue keys have work, and which a worker may take."""

import logging
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY

from slicecore.adapter import LOCAL
from slicecore.errors import UsageError
from slicecore.http.throttle import PATIENCE
from storage import schema
from storage.database import Database
from storage.queue import fleet
from storage.queue.tasks import TaskState
from storage.schema import hosts, tasks
from threadslice.fleet.jobs import FILES_OF, Jobs, QueueKey
from threadslice.runner.circuit_breaker import PAUSES_AWAITED
from threadslice.runner.finish import finish_sources, is_finished, relevance_test

log = logging.getLogger("threadslice")
_task, _job, _host, _submission = tasks.c, fleet.jobs.c, hosts.c, schema.submissions.c
_queue_key = sa.case((_task.host == LOCAL, FILES_OF + _task.source), else_=_task.host)
_is_submitted_and_pending = sa.and_(
    _task.state == TaskState.PENDING.value,
    sa.exists().where(schema.submissions.c.source == _task.source).correlate(tasks),
)
_is_unfinished = _task.state.in_([TaskState.PENDING.value, TaskState.WAITING.value])
_QUEUE_LOCK = 0x7468726561647332
_CANDIDATES = 20
_SOURCES_PER_JOB = 100
_NEARLY_DUE = 1.0


def lock_queue(connection: sa.Connection, *, wait: bool) -> bool:
    """Take the lock for adding jobs, which keeps a queue key from getting two."""
    lock = sa.func.pg_advisory_xact_lock if wait else sa.func.pg_try_advisory_xact_lock
    return connection.scalar(sa.select(lock(sa.cast(_QUEUE_LOCK, sa.BigInteger)))) is not False


def match_jobs_to_tasks(connection: sa.Connection) -> None:
    """Give a job to each queue key with work, and drop the other jobs. Hold the queue's lock.

    Jobs are derived from the tasks, so no crash between two steps can leave a task without one.
    """
    queue_keys = sa.select(_queue_key).where(_is_submitted_and_pending)
    missing = connection.scalars(queue_keys.except_(sa.select(_job.lock)))
    Jobs(connection).defer(map(QueueKey, sorted(missing)))
    empty = sa.select(_job.lock).where(fleet.is_queued).except_(queue_keys)
    connection.execute(sa.delete(fleet.jobs).where(fleet.is_queued, _job.lock.in_(empty)))


class Backlog:
    """The work that is left, as one worker sees it. `pinned` are its sources, or empty for all."""

    def __init__(self, database: Database, pinned: Collection[str]) -> None:
        self._database = database
        self._pinned = pinned
        self._left_to_others: set[str] = set()
        self._ours = (
            _is_submitted_and_pending & _task.source.in_(pinned)
            if pinned
            else _is_submitted_and_pending
        )

    def ready_keys(self, declined: Collection[str], skipped: Collection[str]) -> list[QueueKey]:
        """Return the free keys with a task that this worker can do now, longest waiting first."""
        now = self._database.now()
        job_host = sa.case((_job.lock.startswith(FILES_OF), LOCAL), else_=_job.lock)
        has_task = sa.exists().where(
            self._due(declined), _task.host == job_host, _queue_key == _job.lock
        )
        must_wait = sa.exists().where(
            _host.host == _job.lock, (_host.due > now + _NEARLY_DUE) | (_host.rests_until > now)
        )
        query = sa.select(_job.lock).where(
            fleet.is_queued, _none_of(_job.lock, skipped), has_task, ~must_wait
        )
        return [
            QueueKey(*row)
            for row in self._database.rows(query.order_by(_job.id).limit(_CANDIDATES))
        ]

    def sources_of(self, queue_key: QueueKey, declined: Collection[str]) -> list[str]:
        query = sa.select(_task.source).where(
            self._due(declined), _task.host == queue_key.host, _queue_key == queue_key.name
        )
        return [row.source for row in self._database.rows(query.distinct().limit(_SOURCES_PER_JOB))]

    def has_work(self, declined: Collection[str] = ()) -> bool:
        """Return whether a task is left, now or later, on a host that was not given up on."""
        now = self._database.now()
        is_given_up = sa.or_(
            sa.func.greatest(_host.due, _host.rests_until) > now + PATIENCE,
            (_host.rests > PAUSES_AWAITED) & (_host.rests_until > now),
        )
        given_up = sa.exists().where(_host.host == _task.host, _host.rests > 0, is_given_up)
        return self._exists(self._ours, _none_of(_task.source, declined), ~given_up)

    def is_being_worked(self) -> bool:
        return self._exists(fleet.is_taken, _job.id.is_not(None))

    def finish(self, source: str) -> None:
        """End the harvest of a source, if it has no task left. Doing so twice is safe."""
        entries = self._database.rows(
            sa.select(_submission.entry).where(_submission.source == source)
        )
        if not entries or not is_finished(self._database, source):
            return
        topic = entries[0].entry.get("topic")
        try:
            is_relevant = relevance_test(topic and Path(topic))
        except UsageError as lack:
            if source not in self._left_to_others:
                log.warning("Leaving the topic of %s to other workers: %s", source, lack)
            self._left_to_others.add(source)
            return
        finish_sources(self._database, {source: is_relevant})
        clear_rate = schema.submissions.update().where(_submission.source == source)
        clear_rate = clear_rate.values(requests_per_minute=None)
        self._database.write(lambda connection: connection.execute(clear_rate))
        log.info("%s has no task left", source)

    def finish_abandoned(self, *, spare_held: bool) -> None:
        """Finish the sources whose worker died after their last task.

        Each commit gives its source a rate, and only `finish` clears that. With `spare_held`, a
        source is left to a worker that still holds one of its leases.
        """
        has_task = sa.exists().where(_task.source == _submission.source)
        query = sa.select(_submission.source).where(
            _submission.requests_per_minute.is_not(None), ~has_task.where(_is_unfinished)
        )
        if self._pinned:
            query = query.where(_submission.source.in_(self._pinned))
        if spare_held:
            held = sa.select(_job.lock).where(fleet.is_taken)
            query = query.where(~has_task.where(_queue_key.in_(held)))
        for row in self._database.rows(query):
            self.finish(row.source)

    def _due(self, declined: Collection[str]) -> sa.ColumnElement[bool]:
        is_due = _task.not_before <= time.time() + _NEARLY_DUE
        return sa.and_(self._ours, is_due, _none_of(_task.source, declined))

    def _exists(self, *conditions: Any) -> bool:
        return bool(self._database.rows(sa.select(sa.exists().where(*conditions)))[0][0])


def _none_of(column: Any, names: Collection[str]) -> sa.ColumnElement[bool]:
    """Return SQL for NOT IN, with one parameter however many names there are."""
    condition: sa.ColumnElement[bool] = column != sa.all_(sa.literal(list(names), ARRAY(sa.Text)))
    return condition
