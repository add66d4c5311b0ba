"""Takes what was forgotten out of tasks and state, and out of a SQLite file's free pages."""

from collections.abc import Sequence

import sqlalchemy as sa

from storage import schema
from storage.database import Database
from storage.forget.forgotten import Forgotten, sources_with_marks
from storage.queue.tasks import TaskState
from storage.statements import delete_rows, pages_of, rows_of

_task = schema.tasks.c


def clear_after_harvest(database: Database, sources: Sequence[str]) -> None:
    """Remove what was forgotten from the tasks and state of these finished sources.

    Records are screened as they come, but an adapter needs its state whole while it works.
    """
    affected = sources_with_marks(database).intersection(sources)
    if not affected:
        return
    with database.transaction() as connection:
        for source in affected:
            clear_bookkeeping(connection, Forgotten(database, source, connection))
    overwrite_freed_space(database)


def clear_bookkeeping(connection: sa.Connection, forgotten: Forgotten) -> bool:
    """Clear the tasks and state that show something forgotten, such as a title or a message.

    Return False if some had to stay, because unfinished work needs them.
    """
    are_tasks_clear = _clear_tasks(connection, forgotten)
    unfinished = sa.exists().where(
        _task.source == forgotten.source, _task.state != TaskState.DONE.value
    )
    has_work_left = connection.scalar(sa.select(unfinished))
    for table in (schema.state, schema.knowledge):
        for page in pages_of(connection, table.c.key, table.c.source == forgotten.source):
            entries = [row for row in page if forgotten.marks_in_json(row.value)]
            if entries and has_work_left:
                return False
            delete_rows(connection, table, entries)
    return are_tasks_clear


def _clear_tasks(connection: sa.Connection, forgotten: Forgotten) -> bool:
    is_clear = True
    for row in rows_of(connection, _task.key, _task.source == forgotten.source):
        if not forgotten.marks_in_json([row.args, row.checkpoint]):
            continue
        if row.state == TaskState.DONE:
            connection.execute(schema.tasks.update().where(_task.id == row.id).values(args=None))
        else:
            is_clear = False
    return is_clear


def overwrite_freed_space(database: Database) -> None:
    """Rebuild a SQLite file, in which deleted rows would otherwise stay readable."""
    if database.path:
        with database.engine.connect() as connection:
            connection.exec_driver_sql("VACUUM")
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
