"""Keeps two processes from working one source of a PostgreSQL snapshot at once."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from hashlib import blake2b

import sqlalchemy as sa

from slicecore.errors import ThreadsliceError
from storage.database import Database
from storage.queue.fleet import has_live_workers
from storage.schema import submissions

_MOST_LOCKS = 200  # The server's table of locks is small. More sources claim the whole snapshot.
_WHOLE = ""


@contextmanager
def claimed(database: Database, sources: Collection[str]) -> Iterator[None]:
    """Hold a lock on each source, or raise. A SQLite snapshot is locked as a whole already."""
    if database.path:
        yield
        return
    with database.engine.connect() as connection:
        try:
            _lock(connection, sources, database.label)
            connection.commit()
            yield
        finally:
            connection.invalidate()  # The locks end with the session.


def withdraw(database: Database, sources: Collection[str]) -> None:
    """Take sources back from the fleet, unless it is at work."""
    submitted = {row.source for row in database.rows(sa.select(submissions.c.source))}
    if not (ours := sorted(submitted.intersection(sources))):
        return
    if has_live_workers(database):
        raise ThreadsliceError(
            f"The source {ours[0]!r} was submitted to workers, which are running. "
            "Use `threadslice submit` to run it again, or stop them first."
        )
    delete = submissions.delete().where(submissions.c.source == sa.bindparam("name"))
    with database.transaction() as connection:
        connection.execute(delete, [{"name": name} for name in ours])


def _lock(connection: sa.Connection, sources: Collection[str], label: str) -> None:
    alone, shared = sa.func.pg_try_advisory_lock, sa.func.pg_try_advisory_lock_shared
    wanted = [(alone, _WHOLE)]
    if len(sources) <= _MOST_LOCKS:
        wanted = [(shared, _WHOLE), *((alone, name) for name in sources)]
    for lock, name in wanted:
        key = int.from_bytes(blake2b(name.encode(), digest_size=8).digest(), signed=True)
        if not connection.scalar(sa.select(lock(sa.cast(key, sa.BigInteger)))):
            what = f"The source {name!r} of {label}" if name else label
            raise ThreadsliceError(
                f"{what} is in use by another threadslice process. Wait for it to end, "
                "or share the work with `threadslice submit` and `threadslice worker`."
            )
