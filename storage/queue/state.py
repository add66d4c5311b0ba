"""Reads and writes a source's two keyed stores: the tables `state` and `knowledge`."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import orjson
import sqlalchemy as sa

from storage.columns import storable, to_json
from storage.database import Database
from storage.prepared import Prepared
from storage.statements import is_among
from storage.write.records import filling_upsert

_PAGE = 500
_CACHED_KEYS = 32


class WriteConflict(Exception):
    """Another worker changed a key between this task's reading and writing it."""


class _Statements:
    """Built once for each table, since building a statement costs more than running it."""

    def __init__(self, database: Database, table: sa.Table) -> None:
        key = table.c.key
        of_source = table.c.source == sa.bindparam("of_source")
        of_key = key == sa.bindparam("of_key")
        in_range = (key >= sa.bindparam("low")) & (key < sa.bindparam("high"))
        entries = sa.select(key, table.c.value).where(of_source)
        self.by_key = Prepared(entries.where(of_key))
        self.by_keys = Prepared(entries.where(is_among(database, key, "keys")))
        self.by_range = Prepared(entries.where(in_range).order_by(key).limit(_PAGE))
        self.remove = Prepared(table.delete().where(of_source, of_key))
        self.upsert = Prepared(filling_upsert(database, table))


_statements = lru_cache(maxsize=4)(_Statements)


class StoredState:
    """The committed entries of one source in one table."""

    def __init__(self, database: Database, table: sa.Table, source: str) -> None:
        self._database = database
        self._sql = _statements(database, table)
        self._source = source

    def get_many(self, keys: list[str]) -> dict[str, Any]:
        if len(keys) == 1:  # The usual case, and a list of keys costs twice as much to bind.
            wanted = {"of_source": self._source, "of_key": storable(keys[0])}
            rows = self._database.rows(self._sql.by_key, wanted)
            return {keys[0]: rows[0].value} if rows else {}
        found: dict[str, Any] = {}
        for at in range(0, len(keys), _PAGE):
            asked = {storable(key): key for key in keys[at : at + _PAGE]}
            params = {"of_source": self._source, "keys": list(asked)}
            for key, value in self._database.rows(self._sql.by_keys, params):
                found[asked[key]] = value
        return found

    def scan(self, prefix: str) -> Iterator[tuple[str, Any]]:
        """Read a page of entries at a time, so that no read stays open across a commit."""
        bounds = {"of_source": self._source, "low": prefix, "high": prefix + "\U0010ffff"}
        while rows := self._database.rows(self._sql.by_range, bounds):
            yield from map(tuple, rows)
            if len(rows) < _PAGE:
                return
            bounds["low"] = rows[-1].key + "\x01"

    def write(self, connection: sa.Connection, changes: dict[str, Any]) -> None:
        """Store a task's changes. A value of None removes its key."""
        kept, removed = [], []
        for key, value in changes.items():
            if value is None:
                removed.append({"of_source": self._source, "of_key": storable(key)})
            else:
                kept.append({"source": self._source, "key": storable(key), "value": value})
        self._sql.upsert.run(connection, kept)
        self._sql.remove.run(connection, removed)

    def after_commit(self) -> None:
        """Called when the transaction of `write` has been committed."""


class CachedState(StoredState):
    """For a source that no other process works on: caches the keys that every task reads."""

    def __init__(self, database: Database, table: sa.Table, source: str) -> None:
        super().__init__(database, table, source)
        self._cache: dict[str, bytes] = {}  # As JSON, since a task may change what it is given.

    def get_many(self, keys: list[str]) -> dict[str, Any]:
        if len(keys) != 1:
            return super().get_many(keys)
        key = keys[0]
        if text := self._cache.pop(key, None):
            self._cache[key] = text
            return {} if text == b"null" else {key: orjson.loads(text)}
        found = super().get_many(keys)
        self._cache[key] = orjson.dumps(found.get(key))
        if len(self._cache) > _CACHED_KEYS:
            del self._cache[next(iter(self._cache))]
        return found

    def write(self, connection: sa.Connection, changes: dict[str, Any]) -> None:
        for key in self._cache.keys() & changes:
            del self._cache[key]
        super().write(connection, changes)


class OptimisticState(StoredState):
    """For one task of a source whose hosts may be with different workers, which share no lock."""

    def __init__(self, database: Database, table: sa.Table, source: str) -> None:
        super().__init__(database, table, source)
        self._seen: dict[str, int] = {}

    def get_many(self, keys: list[str]) -> dict[str, Any]:
        found = super().get_many(keys)
        for key in keys:
            self._seen[key] = _digest(found.get(key))
        return found

    def write(self, connection: sa.Connection, changes: dict[str, Any]) -> None:
        """Raise `WriteConflict` if a key has changed since it was read. The source is locked."""
        keys = [key for key in changes if key in self._seen]
        found = super().get_many(keys)
        if any(_digest(found.get(key)) != self._seen[key] for key in keys):
            raise WriteConflict
        super().write(connection, changes)

    def after_commit(self) -> None:
        self._seen.clear()


def _digest(value: Any) -> int:
    return hash(to_json(value))
