"""Topping a source up with what is new or changed since its last run began."""

import time
from collections.abc import Iterable
from datetime import datetime

import sqlalchemy as sa

from slicecore.adapter import Task
from slicecore.settings import SourceSettings
from slicecore.window import END, Window, from_epoch
from storage import schema
from storage.columns import storable
from storage.database import Database
from storage.queue.runs import UPDATE_MARK, Run
from storage.queue.tasks import TaskState
from storage.statements import chunks, delete_rows
from storage.write import sources

_source, _task, _gap = schema.sources.c, schema.tasks.c, schema.gaps.c


def is_behind(database: Database, settings: SourceSettings, window: Window) -> bool:
    """Return whether the window had not ended when the source was last read."""
    if window.end == END or getattr(settings, "via", None) == "wayback":
        return False
    began_at = _began_at(database, settings.name)
    last_read = from_epoch(began_at) if began_at else _first_capture(database, settings.name)
    return last_read is not None and last_read < window.end


def begin_update(database: Database, source: str) -> None:
    """Begin a new run of a finished source. Its gaps, checks and notes stay."""
    began_at, now = _began_at(database, source), time.time()
    # The first release kept no time of its runs, and a time in the future came from a bad clock.
    read_from = began_at if began_at and began_at < now else None
    with database.transaction() as connection:
        if read_from is None:
            sources.start_over(connection, source)
        else:
            _drop_settled_runs(connection, source)
        sources.set_columns(connection, source, began_at=now, update_since=read_from)


def start_over_for_new_files(database: Database, source: str, first_tasks: Iterable[Task]) -> None:
    """Start a finished source over if one of its first tasks, which name its files, is new."""
    for keys in chunks({storable(task.key) for task in first_tasks}):
        stored = sa.select(_task.id).where(_task.source == source, _task.key.in_(keys))
        if len(database.rows(stored)) < len(keys):
            database.write(lambda connection: sources.start_over(connection, source))
            return


def drop_repeated_gaps(database: Database, source: str) -> None:
    """Keep only the earliest run's copy of each gap, since its retry reaches furthest back."""
    gaps = database.rows(sa.select(schema.gaps).where(_gap.source == source))
    seen, repeated = set(), []
    for gap in sorted(gaps, key=lambda gap: Run.of(gap.task).read_from or 0):
        identity = (gap.task.removeprefix(Run.of(gap.task).prefix), gap.reason, gap.url, gap.retry)
        if identity in seen:
            repeated.append(gap)
        seen.add(identity)
    if not repeated:
        return
    has_gap = sa.exists().where(_gap.source == source, _gap.task == _task.key)
    settled = (_task.source == source, _task.state == TaskState.RETRY.value, ~has_gap)
    with database.transaction() as connection:
        delete_rows(connection, schema.gaps, repeated)
        connection.execute(schema.tasks.update().where(*settled).values(state=TaskState.DONE.value))


def drop_failures(connection: sa.Connection, source: str, run: Run) -> None:
    """Delete a run's gaps, and the source's failed checks."""
    check = schema.checks.c
    connection.execute(
        schema.gaps.delete().where(_gap.source == source, _is_of_run(_gap.task, run))
    )
    connection.execute(schema.checks.delete().where(check.source == source, ~check.passed))


def _drop_settled_runs(connection: sa.Connection, source: str) -> None:
    """Delete the tasks and state of the runs that have nothing to retry."""
    to_retry = sa.select(_task.key).where(
        _task.source == source, _task.state != TaskState.DONE.value
    )
    unsettled = {Run.of(key) for key in connection.scalars(to_retry)}
    for table in (schema.tasks, schema.state):
        kept = [_is_of_run(table.c.key, run) for run in unsettled]
        connection.execute(
            table.delete().where(table.c.source == source, ~sa.or_(sa.false(), *kept))
        )


def _is_of_run(key: sa.ColumnElement[str], run: Run) -> sa.ColumnElement[bool]:
    return key.startswith(run.prefix) if run.prefix else ~key.startswith(UPDATE_MARK)


def _began_at(database: Database, source: str) -> float | None:
    began_at: float | None = database.rows(
        sa.select(_source.began_at).where(_source.name == source)
    )[0][0]
    return began_at


def _first_capture(database: Database, source: str) -> datetime | None:
    capture = schema.captures.c
    query = sa.select(sa.func.min(capture.captured_at)).where(capture.source == source)
    first: datetime | None = database.rows(query)[0][0]
    return first
