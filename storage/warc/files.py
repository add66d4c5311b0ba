"""Where a snapshot's WARC files lie, and which of them it may change.

A copy of a database names the same files as the original. So each file's row records the database
that wrote it, and only that one, or what it was moved to, cuts or deletes the file.
"""

import os
import re
import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

import sqlalchemy as sa
from filelock import BaseFileLock, FileLock, Timeout

from slicecore.files import path_from, path_text
from storage.database import Database
from storage.prepared import Prepared
from storage.schema import warc_files
from storage.sqlite_file import connect_read_only

Owner = dict[str, str]
_LOCK_WAIT_SECONDS = 10  # Another process may be trying whether a new lock is idle.
_SQLITE_PAGE = 512  # The size of every SQLite file is a multiple of this.
# A restored dump has new oids or another system identifier. A clone beside it has another port.
_SERVER_IDENTITY = sa.text(
    "SELECT concat_ws(':', system_identifier, current_setting('port'), oid, "
    "CAST(CAST('warc_files' AS regclass) AS oid)) "
    "FROM pg_control_system(), pg_database WHERE datname = current_database()"
)
_set_length = Prepared(warc_files.update().where(warc_files.c.file == sa.bindparam("of_file")))


def default_folder(database: Database) -> Path:
    return _folder_of(database.path) if database.path else Path("snapshot.warcs")


def locate(database: Database, file: str) -> Path:
    """Return the path of a file that `captures` names, maybe relative to a SQLite snapshot.

    A file that was renamed with its snapshot, or gathered from another machine, is found in the
    default folder.
    """
    if database.path:
        return _locate_from(database.path, file)
    path, gathered = path_from(file), default_folder(database) / _last_part(file)
    return gathered if not path.exists() and gathered.exists() else path


def owns(database: Database, file: str) -> bool:
    """Return whether this snapshot may cut or delete a file. In doubt it may not."""
    rows = database.rows(sa.select(warc_files.c.owner).where(warc_files.c.file == file))
    if not rows:
        return False
    owner = rows[0].owner or {}
    if owner.get("id") == _identity(database)["id"]:
        return True
    return database.path is not None and _inherits(database.path, file, owner)


def unrecorded_files(database: Database) -> list[Path]:
    """Return the files that a killed `merge` or `forget` of format 0005 may have left behind."""
    known = {_last_part(row.file) for row in database.rows(sa.select(warc_files.c.file))}
    folder = default_folder(database)
    found = [*folder.glob("merged-*.warc.gz"), *folder.glob("rewritten-*.warc.gz")]
    return sorted(path for path in found if path.name not in known)


def recover(database: Database) -> None:
    """Cut off whatever a killed run wrote after its last commit, and delete replaced files.

    A process holds a lock on the file that it writes, even while frozen, and that one is spared.
    """
    identity = _identity(database)
    for row in database.rows(sa.select(warc_files)):
        path = locate(database, row.file)
        has_lock = _lock_path(path).exists()
        if not path.exists() and not has_lock:
            continue
        if row.owner != identity and not _adopt(database, row.file, identity):
            continue
        if has_lock or not row.length or path.stat().st_size > row.length:
            lock = _lock_of(path, database.is_private)
            with suppress(Timeout, PermissionError):
                lock.acquire()
                _cut_to_committed_length(database, row.file)
                _unlock(lock)
    _remove_idle_locks(database)


def _adopt(database: Database, file: str, identity: Owner) -> bool:
    """Record a moved or renamed snapshot as its file's owner. Return False for another's file."""
    is_owned = owns(database, file)
    this_file = warc_files.c.file == file
    with database.transaction() as connection:
        if is_owned:
            connection.execute(warc_files.update().where(this_file).values(owner=identity))
        else:
            connection.execute(warc_files.delete().where(this_file, warc_files.c.length == 0))
    return is_owned


def _remove_idle_locks(database: Database) -> None:
    """Delete the locks of runs that were killed before they recorded their new file."""
    for lock_path in default_folder(database).glob(".*.warc.gz.lock"):
        path = lock_path.with_name(lock_path.stem.removeprefix("."))
        if not path.exists():
            with suppress(OSError), _lock_of(path, database.is_private):
                lock_path.unlink()


def committed_length(connection: sa.Connection, file: str) -> int:
    """Return a file's committed length, waiting for a commit that the server is working on."""
    query = sa.select(warc_files.c.length).where(warc_files.c.file == file).with_for_update()
    return connection.scalar(query) or 0


def hide_from_others(database: Database) -> None:
    """Let only their owner read the WARC files, apart from those known to be another snapshot's."""
    for row in database.rows(sa.select(warc_files)):
        path = locate(database, row.file)
        if path.exists() and (not row.owner or owns(database, row.file)):
            restrict(path)
            restrict(_lock_path(path))


def restrict(path: Path) -> None:
    with suppress(FileNotFoundError):
        if (mode := path.stat().st_mode) & 0o077:
            path.chmod(mode & 0o700)


class OpenWarc:
    """A new, locked WARC file. Make it outside any transaction, since it commits its own row."""

    def __init__(self, database: Database, folder: Path, label: str) -> None:
        stamp = f"{datetime.now(UTC):%Y%m%d%H%M%S}"
        self.path = folder.resolve() / f"{label}-{stamp}-{uuid4().hex[:6]}.warc.gz"
        named = self.path
        if database.path and self.path.is_relative_to(database.path.parent):
            named = self.path.relative_to(database.path.parent)
        self.name = path_text(named.as_posix())
        private = database.is_private
        folder.mkdir(0o700 if private else 0o777, parents=True, exist_ok=True)
        self._lock = _lock_of(self.path, private)
        row: dict[str, Any] = {"file": self.name, "length": 0, "owner": _identity(database)}
        self._lock.acquire(_LOCK_WAIT_SECONDS)
        try:
            with database.transaction() as connection:
                connection.execute(warc_files.insert(), row)
            self.path.touch(0o600 if private else 0o666)
            # No buffer, which a full disk would leave holding half a record.
            self.file: IO[bytes] = self.path.open("wb", buffering=0)
        except BaseException:
            _unlock(self._lock)
            raise

    def write(self, data: bytes) -> None:
        while data:
            data = data[self.file.write(data) :]

    def commit(self, connection: sa.Connection) -> None:
        """Flush the file, and record its length in this transaction."""
        os.fsync(self.file.fileno())
        _set_length.run(connection, [{"of_file": self.name, "length": self.file.tell()}])

    def close(self) -> None:
        is_empty = not self.file.tell()
        self.file.close()
        if is_empty:
            self.path.unlink(missing_ok=True)
        _unlock(self._lock)


def _identity(database: Database) -> Owner:
    if database.path:
        return {"id": _file_id(database.path), "path": path_text(database.path)}
    return {"id": database.rows(_SERVER_IDENTITY)[0][0]}


def _file_id(path: Path) -> str:
    """Return an id that stays the same when a file is renamed or moved within its disk."""
    stat = path.stat()
    return f"{stat.st_dev}:{stat.st_ino}"


def _inherits(db: Path, file: str, owner: Owner) -> bool:
    """Decide whether a SQLite snapshot owns a file that it is not recorded to have written.

    The snapshot may have been restored, or moved to another disk. Format 0005 recorded no owner.
    """
    path = _locate_from(db, file)
    written_by = path_from(owner["path"]) if owner else None
    if db != written_by and not _moved_with_database(db, file):
        return False
    copies = _other_users(db, file)
    if not copies:
        return True
    if any(_file_id(copy) == owner.get("id") for copy in copies):
        return False
    if written_by:
        return db.name == written_by.name
    # Only names are left to go by: study.warcs is study.db's rather than study.bak's.
    if _folder_of(db) != path.parent:
        return False
    return db.suffix == ".db" or path.parent not in map(_folder_of, copies)


def _other_users(db: Path, file: str) -> list[Path]:
    """Return the snapshots in the same folder that use the same WARC file."""
    path = _locate_from(db, file)
    return [other for other in db.parent.iterdir() if other != db and _uses(other, file, path)]


def _moved_with_database(db: Path, file: str) -> bool:
    """Return whether the file was moved or copied with the database, and is no mere link."""
    path = _locate_from(db, file)
    if path == path_from(file) or not path.exists():
        return False
    return path.resolve() == path and path.stat().st_nlink == 1


def _uses(other: Path, file: str, path: Path) -> bool:
    """Return whether `other` is a snapshot that finds the file at the same path."""
    with suppress(sqlite3.Error, OSError):
        if other.is_symlink() or not other.is_file() or other.stat().st_size % _SQLITE_PAGE:
            return False
        with closing(connect_read_only(other)) as connection:
            query = connection.execute("SELECT 1 FROM warc_files WHERE file = ?", [file])
            return query.fetchone() is not None and _locate_from(other, file) == path
    return False


def _folder_of(db: Path) -> Path:
    return db.with_suffix(".warcs")


def _locate_from(db: Path, file: str) -> Path:
    own = _folder_of(db) / _last_part(file)
    return own if own.exists() else db.parent / path_from(file)


def _last_part(file: str) -> str:
    return re.split(r"[/\\]", str(path_from(file)))[-1]


def _cut_to_committed_length(database: Database, file: str) -> None:
    path = locate(database, file)
    with database.transaction() as connection:
        length = committed_length(connection, file)
        if not length:
            path.unlink(missing_ok=True)
            connection.execute(warc_files.delete().where(warc_files.c.file == file))
        elif path.exists() and path.stat().st_size > length:
            os.truncate(path, length)


def _lock_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.lock")


def _lock_of(path: Path, is_private: bool) -> BaseFileLock:
    mode = 0o600 if is_private else 0o644
    return FileLock(_lock_path(path), timeout=0, mode=mode, thread_local=False)


def _unlock(lock: BaseFileLock) -> None:
    lock.release()
    Path(lock.lock_file).unlink(missing_ok=True)
