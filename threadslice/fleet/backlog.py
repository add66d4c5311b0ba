"""Reads the `tasks` table for a fleet: which queue keys have work that a worker can do.

A queue key is what one job works on: a host, or `FILES_OF` and a source. The latter runs the
source's tasks that need no network, and ends the source.
"""

import time
from collections.abc import Collection
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY

from slicecore.adapter import LOCAL
from slicecore.http.throttle import PATIENCE
from storage.database import Database
from storage.queue.tasks import TaskWriter
from storage.schema import hosts, submissions, tasks
from threadslice.runner.circuit_breaker import PAUSES_AWAITED

FILES_OF = "files of "
_task, _host, _submission = tasks.c, hosts.c, submissions.c
_queue_key = sa.case((_task.host == LOCAL, FILES_OF + _task.source), else_=_task.host)
_SOURCES_PER_JOB = 100
_NEARLY_DUE = 1.0


def host_of(key: str) -> str:
    return LOCAL if key.startswith(FILES_OF) else key


class Backlog:
    """The work that is left, as one worker sees it. `pinned` are its sources, or empty for all."""

    def __init__(self, database: Database, pinned: Collection[str]) -> None:
        self._database = database
        self._pinned = pinned

    def due_keys(self, declined: Collection[str], taken: Collection[str], most: int) -> list[str]:
        """Return the keys with work to do now, apart from those `taken`, longest waiting first."""
        with_tasks = sa.select(_queue_key.label("key")).where(self._is_due(declined))
        to_end = sa.select(FILES_OF + _submission.source).where(self._is_to_be_ended(declined))
        key = with_tasks.union(to_end).subquery().c.key
        last_asked = sa.select(_host.due).where(_host.host == key).scalar_subquery()
        query = sa.select(key).where(_none_of(key, taken)).order_by(last_asked.nulls_first(), key)
        return [row.key for row in self._database.rows(query.limit(most))]

    def sources_of(self, key: str, declined: Collection[str]) -> list[str]:
        """Return the sources that have a task for this key which is due."""
        query = sa.select(_task.source).where(self._is_due(declined), _task.host == host_of(key))
        if key.startswith(FILES_OF):
            query = query.where(_task.source == key.removeprefix(FILES_OF))
        return [row.source for row in self._database.rows(query.distinct().limit(_SOURCES_PER_JOB))]

    def has_work(self, declined: Collection[str] = ()) -> bool:
        """Return whether a source has a task to wait for, or is still to be ended."""
        is_open = _submission.requests_per_minute.is_not(None) | self._has_awaited_task()
        return self._exists(self._is_ours(declined), is_open)

    def is_to_be_ended(self, source: str) -> bool:
        return self._exists(_submission.source == source, self._is_to_be_ended(()))

    def _is_ours(self, declined: Collection[str]) -> sa.ColumnElement[bool]:
        is_wanted = _submission.source.in_(self._pinned) if self._pinned else sa.true()
        return is_wanted & _none_of(_submission.source, declined)

    def _is_due(self, declined: Collection[str]) -> sa.ColumnElement[bool]:
        now = self._database.now()
        must_wait = (_host.due > now + _NEARLY_DUE) | (_host.rests_until > now)
        return sa.and_(
            TaskWriter.is_pending,
            _task.not_before <= time.time() + _NEARLY_DUE,
            sa.exists().where(_submission.source == _task.source, self._is_ours(declined)),
            ~sa.exists().where(_host.host == _task.host, must_wait),
        )

    def _is_to_be_ended(self, declined: Collection[str]) -> sa.ColumnElement[bool]:
        """Each commit gives its source a rate, and only `end_source` clears that."""
        was_worked = _submission.requests_per_minute.is_not(None)
        return self._is_ours(declined) & was_worked & ~self._has_awaited_task()

    def _has_awaited_task(self) -> sa.ColumnElement[bool]:
        """Return SQL for a source with a task on a host that `harvest` would not give up on."""
        now = self._database.now()
        is_given_up = sa.or_(
            sa.func.greatest(_host.due, _host.rests_until) > now + PATIENCE,
            (_host.rests > PAUSES_AWAITED) & (_host.rests_until > now),
        )
        given_up = sa.exists().where(_host.host == _task.host, _host.rests > 0, is_given_up)
        is_its_own = _task.source == _submission.source
        return sa.exists().where(is_its_own, TaskWriter.is_pending, ~given_up)

    def _exists(self, *conditions: Any) -> bool:
        return bool(self._database.rows(sa.select(_submission.source).where(*conditions).limit(1)))


def _none_of(column: Any, names: Collection[str]) -> sa.ColumnElement[bool]:
    """Return SQL for NOT IN, with one parameter however many names there are."""
    condition: sa.ColumnElement[bool] = column != sa.all_(sa.literal(list(names), ARRAY(sa.Text)))
    return condition
