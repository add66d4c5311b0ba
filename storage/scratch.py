"""Sets and sorting on disk, for collections that grow with the snapshot."""

import sqlite3
from collections.abc import Iterator
from typing import Self


class SortedFile:
    """Keys with a text value each, in a temporary file. The first value of a key stays."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.execute("PRAGMA journal_mode = OFF")
        self._db.execute("CREATE TABLE items (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return self._db.execute("SELECT key, value FROM items ORDER BY key")

    def __contains__(self, key: str) -> bool:
        return self.get(key) is not None

    def add(self, key: str, value: str = "") -> None:
        self._db.execute("INSERT OR IGNORE INTO items VALUES (?, ?)", (key, value))

    def get(self, key: str) -> str | None:
        row = self._db.execute("SELECT value FROM items WHERE key = ?", (key,)).fetchone()
        return None if row is None else str(row[0])

    def close(self) -> None:
        self._db.close()
