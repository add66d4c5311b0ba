"""Opens a snapshot for work that must not run beside a harvest or a fleet."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from slicecore.errors import ThreadsliceError
from storage.database import Database
from storage.queue.claims import claimed
from storage.queue.fleet import has_live_workers
from storage.write.sources import stored_settings


@contextmanager
def opened_alone(db: str | Path) -> Iterator[Database]:
    with Database(db, write=True) as database, claimed(database, stored_settings(database)):
        if has_live_workers(database):
            raise ThreadsliceError(f"Workers are running on {database.label}. Stop them first.")
        yield database
