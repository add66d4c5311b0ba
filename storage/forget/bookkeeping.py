"""Takes what was forgotten out of tasks and state, and out of a SQLite file's free pages."""

from collections.abc import Sequence

import sqlalchemy as sa

from storage import schema
from storage.database import Database
from storage.forget.forgotten import Forgotten
from storage.queue.tasks import TaskState
from storage.statements import delete_rows, pages_of


def clear_after_harvest(database: Database, sources: Sequence[str]) -> None:
    """Records are screened as they come, but an adapter needs its state whole while it works."""
    marked = sa.select(schema.forgotten.c.source).distinct()
    if concerned := {row.source for row in database.rows(marked)}.intersection(sources):
        with database.transaction() as connection:
            for source in concerned:
                clear_bookkeeping(connection, Forgotten(database, source, connection))
        overwrite_freed_space(database)


def clear_bookkeeping(connection: sa.Connection, forgotten: Forgotten) -> bool:
    """Tasks carry titles, and state can hold whole messages that wait for their thread.

    Returns False if some had to stay, for work that is left.
    """
    task = schema.tasks.c
    is_clear, is_working = True, False
    for page in pages_of(connection, task.key, task.source == forgotten.source):
        is_working |= any(row.state != TaskState.DONE for row in page)
        for row in (row for row in page if forgotten.held_in([row.args, row.checkpoint])):
            if row.state == TaskState.DONE:
                connection.execute(schema.tasks.update().where(task.id == row.id).values(args=None))
            else:
                is_clear = False
    for table in (schema.state, schema.knowledge):
        for page in pages_of(connection, table.c.key, table.c.source == forgotten.source):
            entries = [row for row in page if forgotten.held_in(row.value)]
            if entries and is_working:
                return False
            delete_rows(connection, table, entries)
    return is_clear


def overwrite_freed_space(database: Database) -> None:
    """A deleted row stays readable in a SQLite file until the file is rebuilt."""
    if database.path:
        with database.engine.connect() as connection:
            connection.exec_driver_sql("VACUUM")
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
