"""Reads the `tasks` table for a fleet: which lanes have work, and which of it a worker may do."""

import logging
import time
from collections.abc import Collection
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY

from slicecore.adapter import LOCAL
from slicecore.http.throttle import PATIENCE
from storage.database import Database
from storage.forget.bookkeeping import clear_after_harvest
from storage.queue import fleet
from storage.queue.hosts import hosts
from storage.queue.tasks import TaskState
from storage.schema import sources, tasks
from storage.write.refresh import end_refresh, is_refreshing
from storage.write.reply_tree import arrange_threads
from threadslice.fleet.jobs import FILES_OF, Jobs, Lane
from threadslice.runner.circuit_breaker import PAUSES_AWAITED

log = logging.getLogger("threadslice")
_task, _job, _host, _submission = tasks.c, fleet.jobs.c, hosts.c, fleet.submissions.c
_lane = sa.case((_task.host == LOCAL, FILES_OF + _task.source), else_=_task.host)
_in_hand = sa.and_(
    _task.state == TaskState.PENDING.value,
    sa.exists().where(fleet.submissions.c.source == _task.source).correlate(tasks),
)
_is_unfinished = _task.state.in_([TaskState.PENDING.value, TaskState.WAITING.value])
_QUEUE_LOCK = 0x7468726561647332
_CANDIDATES = 20
_SOURCES_PER_SHIFT = 100
_NEARLY_DUE = 1.0


def lock_queue(connection: sa.Connection, *, wait: bool) -> bool:
    """One process at a time adds jobs, so that a lane has only one."""
    lock = sa.func.pg_advisory_xact_lock if wait else sa.func.pg_try_advisory_xact_lock
    return connection.scalar(sa.select(lock(sa.cast(_QUEUE_LOCK, sa.BigInteger)))) is not False


def match_jobs_to_tasks(connection: sa.Connection) -> None:
    """Give a job to each lane with work, and drop those of lanes without. Needs the queue's lock.

    The tasks are the truth, so no crash between two steps can strand any.
    """
    lanes = sa.select(_lane).where(_in_hand)
    missing = connection.scalars(lanes.except_(sa.select(_job.lock)))
    Jobs(connection).defer(map(Lane, sorted(missing)))
    empty = sa.select(_job.lock).where(fleet.is_queued).except_(lanes)
    connection.execute(sa.delete(fleet.jobs).where(fleet.is_queued, _job.lock.in_(empty)))


class Backlog:
    """As one worker sees it. `pinned` are its sources, or none for all."""

    def __init__(self, database: Database, pinned: Collection[str]) -> None:
        self._database = database
        self._pinned = pinned
        self._ours = _in_hand & _task.source.in_(pinned) if pinned else _in_hand

    def ready_lanes(self, declined: Collection[str], skipped: Collection[str]) -> list[Lane]:
        """Free lanes with a task that this worker can do now, longest waiting first."""
        now = self._database.now()
        job_host = sa.case((_job.lock.startswith(FILES_OF), LOCAL), else_=_job.lock)
        has_task = sa.exists().where(
            self._due(declined), _task.host == job_host, _lane == _job.lock
        )
        must_wait = sa.exists().where(
            _host.host == _job.lock, (_host.due > now + _NEARLY_DUE) | (_host.rests_until > now)
        )
        query = sa.select(_job.lock).where(
            fleet.is_queued, _none_of(_job.lock, skipped), has_task, ~must_wait
        )
        return [
            Lane(*row) for row in self._database.rows(query.order_by(_job.id).limit(_CANDIDATES))
        ]

    def sources_of(self, lane: Lane, declined: Collection[str]) -> list[str]:
        query = sa.select(_task.source).where(
            self._due(declined), _task.host == lane.host, _lane == lane.name
        )
        return [
            row.source for row in self._database.rows(query.distinct().limit(_SOURCES_PER_SHIFT))
        ]

    def has_work(self, declined: Collection[str] = ()) -> bool:
        """Whether a task is left, now or later, other than those of hosts given up on for now."""
        now = self._database.now()
        is_given_up = sa.or_(
            sa.func.greatest(_host.due, _host.rests_until) > now + PATIENCE,
            (_host.rests > PAUSES_AWAITED) & (_host.rests_until > now),
        )
        given_up = sa.exists().where(_host.host == _task.host, _host.rests > 0, is_given_up)
        return self._exists(self._ours, _none_of(_task.source, declined), ~given_up)

    def is_being_worked(self) -> bool:
        return self._exists(fleet.is_taken, _job.id.is_not(None))

    def is_finished(self, source: str) -> bool:
        """Not one that failed, nor one with no task at all, which is being started over."""
        has_task = sa.exists().where(_task.source == source)
        is_well = (sources.c.name == source, sources.c.error.is_(None))
        return self._exists(*is_well, has_task, ~has_task.where(_is_unfinished))

    def conclude(self, source: str) -> None:
        """What `harvest` does once a source's walk has ended. Doing it twice is safe."""
        was_refreshing = is_refreshing(self._database, source)
        if self.is_finished(source):
            arrange_threads(self._database, source)
            if was_refreshing:
                end_refresh(self._database, source)
            clear_after_harvest(self._database, [source])
            at_rest = fleet.submissions.update().where(_submission.source == source)
            at_rest = at_rest.values(requests_per_minute=None)
            self._database.write(lambda connection: connection.execute(at_rest))
            log.info("%s has no task left", source)

    def conclude_abandoned(self, *, spare_held: bool) -> None:
        """Conclude the sources whose worker died after their last task.

        Each commit gives its source a rate, and only `conclude` clears that. With `spare_held`,
        a source is left to a worker that still holds one of its lanes.
        """
        has_task = sa.exists().where(_task.source == _submission.source)
        query = sa.select(_submission.source).where(
            _submission.requests_per_minute.is_not(None), ~has_task.where(_is_unfinished)
        )
        if self._pinned:
            query = query.where(_submission.source.in_(self._pinned))
        if spare_held:
            held = sa.select(_job.lock).where(fleet.is_taken)
            query = query.where(~has_task.where(_lane.in_(held)))
        for row in self._database.rows(query):
            self.conclude(row.source)

    def _due(self, declined: Collection[str]) -> sa.ColumnElement[bool]:
        is_due = _task.not_before <= time.time() + _NEARLY_DUE
        return sa.and_(self._ours, is_due, _none_of(_task.source, declined))

    def _exists(self, *conditions: Any) -> bool:
        return bool(self._database.rows(sa.select(sa.exists().where(*conditions)))[0][0])


def _none_of(column: Any, names: Collection[str]) -> sa.ColumnElement[bool]:
    """One parameter, however many names there are."""
    condition: sa.ColumnElement[bool] = column != sa.all_(sa.literal(list(names), ARRAY(sa.Text)))
    return condition
