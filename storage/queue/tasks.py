"""The `tasks` table: what is left to do, and in which order."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

import sqlalchemy as sa

from slicecore.adapter import Task
from storage.columns import storable
from storage.database import Database
from storage.prepared import Prepared
from storage.schema import tasks

_task = tasks.c
_RETRIED_PRIORITY = 1_000_000  # What failed before goes last, so that it blocks nothing new.


class TaskState(StrEnum):
    PENDING = "pending"
    WAITING = "waiting"  # For its phase to begin.
    DONE = "done"
    RETRY = "retry"  # Ended with a gap that may pass. The next run takes it up.


@dataclass(slots=True)
class QueuedTask:
    id: int
    source: str
    task: Task
    failures: int
    checkpoint: Any

    @property
    def is_retried(self) -> bool:
        """Only then can it have gaps from before."""
        return self.task.priority == _RETRIED_PRIORITY


is_left = _task.state.in_([TaskState.PENDING.value, TaskState.WAITING.value])
_pending = _task.state == TaskState.PENDING.value
_of_source = _task.source == sa.bindparam("of_source")
_any_pending = Prepared(sa.select(_task.id).where(_of_source, _pending).limit(1))
_first_phase = sa.select(sa.func.min(_task.phase)).where(
    _of_source, _task.state == TaskState.WAITING.value
)
_update = Prepared(tasks.update().where(_task.id == sa.bindparam("of_task")))
_after = Prepared(
    sa.select(tasks)
    .where(_pending, _task.host == sa.bindparam("of_host"))
    .where(_task.priority == sa.bindparam("of_priority"), _task.id > sa.bindparam("after"))
    .order_by(_task.id)
    .limit(sa.bindparam("most"))
)


class TaskQueue:
    """The pending tasks that a run works on: those that meet `scope`, of one host or of all."""

    def __init__(
        self, database: Database, scope: sa.ColumnElement[bool], host: str | None = None
    ) -> None:
        self.host = host
        self._database = database
        self._ours = _pending & scope
        of_host = self._ours & (_task.host == sa.bindparam("of_host"))
        now = sa.bindparam("now", type_=sa.Double)
        self._next_time = Prepared(
            sa.select(sa.func.min(_task.not_before)).where(of_host, _task.not_before > now)
        )
        self._due = Prepared(
            sa.select(tasks)
            .where(of_host, _task.not_before <= now)
            .order_by(_task.priority, _task.id)
            .limit(sa.bindparam("most"))
        )

    @classmethod
    def of_sources(cls, database: Database, ours: Collection[str], known: Iterable[str]) -> Self:
        others = set(known).difference(ours)
        if len(ours) < len(others):  # The shorter list, since either can have thousands of names.
            return cls(database, _task.source.in_(_literals(ours)))
        return cls(database, _task.source.not_in(_literals(others)) if others else sa.true())

    def hosts(self) -> list[str]:
        if self.host:
            return [self.host]
        query = sa.select(_task.host).where(self._ours).distinct()
        return [row.host for row in self._database.rows(query)]

    def pending(self) -> dict[str, int]:
        """How many tasks each host has in hand."""
        query = sa.select(_task.host, sa.func.count()).where(self._ours).group_by(_task.host)
        return dict(map(tuple, self._database.rows(query)))

    def next(self, host: str, now: float, running: Collection[int]) -> QueuedTask | None:
        params = {"of_host": host, "now": now, "most": len(running) + 1}
        for row in self._database.rows(self._due, params):
            if row.id not in running:
                return QueuedTask(row.id, row.source, _task_of(row), row.failures, row.checkpoint)
        return None

    def next_time(self, host: str, now: float) -> float | None:
        """When the host's earliest postponed task falls due."""
        params = {"of_host": host, "now": now}
        time: float | None = self._database.rows(self._next_time, params)[0][0]
        return time


def tasks_after(database: Database, queued: QueuedTask, most: int) -> list[Task]:
    """Return its source's tasks among the `most` that follow a task on its host."""
    task = queued.task
    params = {"of_host": task.host, "of_priority": task.priority, "after": queued.id, "most": most}
    return [_task_of(row) for row in database.rows(_after, params) if row.source == queued.source]


def _task_of(row: Any) -> Task:
    return Task(row.key, row.host, row.args or {}, row.priority, row.phase, kind=row.kind)


def _literals(names: Iterable[str]) -> list[sa.BindParameter[str]]:
    """A parameter for each name, as `Prepared` takes none that stands for a list."""
    return [sa.literal(name) for name in names]


class TaskWriter:
    is_pending = _pending

    def __init__(self, database: Database) -> None:
        self._insert = Prepared(database.insert(tasks).on_conflict_do_nothing())

    def add(self, connection: sa.Connection, source: str, new: Iterable[Task]) -> None:
        rows = [
            {
                "source": source,
                "key": storable(task.key),
                "host": task.host,
                "state": (TaskState.WAITING if task.phase else TaskState.PENDING).value,
                "priority": task.priority,
                "phase": task.phase,
                "not_before": task.not_before,
                "kind": task.kind,
                "args": task.args,
            }
            for task in new
        ]
        self._insert.run(connection, rows)

    def update(self, connection: sa.Connection, task_id: int, **values: Any) -> None:
        _update.run(connection, [{"of_task": task_id, **values}])

    def advance(self, connection: sa.Connection, source: str) -> set[str]:
        """Begin the source's next phase if it has nothing in hand. Returns that phase's hosts."""
        params = {"of_source": source}
        if _any_pending.rows(connection, params):
            return set()
        phase = connection.scalar(_first_phase, params)
        if phase is None:
            return set()
        due = (_of_source, _task.state == TaskState.WAITING.value, _task.phase == phase)
        hosts = set(connection.scalars(sa.select(_task.host).where(*due).distinct(), params))
        connection.execute(tasks.update().where(*due).values(state=TaskState.PENDING.value), params)
        return hosts

    def take_up_again(self, connection: sa.Connection, source: str) -> None:
        """Queue the tasks that left a gap which may have passed."""
        again = sa.case((_task.phase > 0, TaskState.WAITING.value), else_=TaskState.PENDING.value)
        connection.execute(
            tasks.update()
            .where(_task.source == source, _task.state == TaskState.RETRY.value)
            .values(state=again, failures=0, priority=_RETRIED_PRIORITY)
        )

    def retry_now(self, connection: sa.Connection, source: str, host: str, keys: Any) -> None:
        """Queue those of a host's failed tasks that the query `keys` names."""
        failed = (_task.source == source, _task.state == TaskState.RETRY.value, _task.host == host)
        connection.execute(
            tasks.update()
            .where(*failed, _task.key.in_(keys))
            .values(state=TaskState.PENDING.value, failures=0, priority=_RETRIED_PRIORITY)
        )

    def set_aside(self, connection: sa.Connection, source: str) -> None:
        """Leave all of a failed source's work to the next run."""
        connection.execute(
            tasks.update()
            .where(_task.source == source, is_left)
            .values(state=TaskState.RETRY.value)
        )
