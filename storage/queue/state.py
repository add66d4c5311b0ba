"""The committed part of a source's keyed store."""

from collections.abc import Iterable, Iterator
from typing import Any

import orjson
import sqlalchemy as sa

from storage.columns import storable
from storage.database import Database
from storage.schema import state
from storage.write.records import filling_upsert

_PAGE = 500
_RECENT_KEYS = 16
_of_source = state.c.source == sa.bindparam("of_source")
_entries = sa.select(state.c.key, state.c.value).where(_of_source)
_by_keys = _entries.where(state.c.key.in_(sa.bindparam("keys", expanding=True)))
_by_key = _entries.where(state.c.key == sa.bindparam("of_key"))
_by_range = (
    _entries.where(state.c.key >= sa.bindparam("low"), state.c.key < sa.bindparam("high"))
    .order_by(state.c.key)
    .limit(_PAGE)
)
_remove = state.delete().where(_of_source, state.c.key == sa.bindparam("of_key"))


class StoredState:
    def __init__(self, database: Database, source: str) -> None:
        self._database = database
        self._source = source

    def get_many(self, keys: list[str]) -> dict[str, Any]:
        if len(keys) == 1:  # The usual case, and a list of keys costs twice as much to bind.
            wanted = {"of_source": self._source, "of_key": storable(keys[0])}
            rows = self._database.rows(_by_key, wanted)
            return {keys[0]: rows[0].value} if rows else {}
        found: dict[str, Any] = {}
        for at in range(0, len(keys), _PAGE):
            asked = {storable(key): key for key in keys[at : at + _PAGE]}
            rows = self._database.rows(_by_keys, {"of_source": self._source, "keys": list(asked)})
            found.update((asked[key], value) for key, value in rows)
        return found

    def scan(self, prefix: str) -> Iterator[tuple[str, Any]]:
        """A page at a time, so that no read stays open across a commit."""
        bounds = {"of_source": self._source, "low": prefix, "high": prefix + "\U0010ffff"}
        while rows := self._database.rows(_by_range, bounds):
            yield from map(tuple, rows)
            bounds["low"] = rows[-1].key + "\x01"


class RecentState(StoredState):
    """For a source that no other process works: remembers the keys that task after task reads."""

    def __init__(self, database: Database, source: str) -> None:
        super().__init__(database, source)
        self._recent: dict[str, bytes] = {}  # As JSON, since a task may change what it is given.

    def get_many(self, keys: list[str]) -> dict[str, Any]:
        if len(keys) != 1:
            return super().get_many(keys)
        key = keys[0]
        text = self._recent.pop(key, None) or orjson.dumps(super().get_many(keys).get(key))
        self._recent[key] = text
        if len(self._recent) > _RECENT_KEYS:
            del self._recent[next(iter(self._recent))]
        return {} if text == b"null" else {key: orjson.loads(text)}

    def forget(self, keys: Iterable[str]) -> None:
        for key in self._recent.keys() & keys:
            del self._recent[key]


class StateWriter:
    def __init__(self, database: Database) -> None:
        self._upsert = filling_upsert(database, state)

    def write(self, connection: sa.Connection, source: str, changes: dict[str, Any]) -> None:
        kept, removed = [], []
        for key, value in changes.items():
            if value is None:
                removed.append({"of_source": source, "of_key": storable(key)})
            else:
                kept.append({"source": source, "key": storable(key), "value": value})
        if kept:
            connection.execute(self._upsert, kept)
        if removed:
            connection.execute(_remove, removed)
