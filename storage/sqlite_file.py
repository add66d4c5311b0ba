"""Connections to a SQLite file, also one that may not be changed."""

import os
import shutil
import sqlite3
from pathlib import Path

SIDE_FILES = ("-wal", "-shm", ".lock")
_CACHE_KB = 512  # The system caches the file too, so a larger cache gains little.


def connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=60, check_same_thread=False)
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute(f"PRAGMA cache_size = -{_CACHE_KB}")
    return connection


def connect_read_only(path: Path) -> sqlite3.Connection:
    """Connect without making side files, which SQLite does unless a file is immutable."""
    option = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    uri = f"{path.as_uri()}?{option}"
    return sqlite3.connect(uri, uri=True, timeout=60, check_same_thread=False)


def is_read_only(path: Path) -> bool:
    return any(each.exists() and not os.access(each, os.W_OK) for each in (path, path.parent))


def needs_recovery(path: Path) -> bool:
    """Return whether the file's log lacks its index, which SQLite must write before reading."""
    return Path(f"{path}-wal").exists() and not Path(f"{path}-shm").exists()


def copy_into(folder: Path, path: Path) -> Path:
    """Copy a database with the commits that are still in its log, and return the copy."""
    copy = folder / "snapshot.db"
    shutil.copyfile(path, copy)
    if Path(f"{path}-wal").exists():
        shutil.copyfile(f"{path}-wal", f"{copy}-wal")
    return copy


def is_owners_alone(path: Path) -> bool:
    return os.name == "posix" and path.exists() and not path.stat().st_mode & 0o077


def is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"
