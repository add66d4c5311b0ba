"""A source's keyed store on disk, as one task sees it."""

import heapq
from collections.abc import Iterable, Iterator
from typing import Any, Protocol, TypeVar

from slicecore import codec

T = TypeVar("T")


class Committed(Protocol):
    def get_many(self, keys: list[str]) -> dict[str, Any]: ...

    def scan(self, prefix: str) -> Iterator[tuple[str, Any]]: ...


class _Prefixed:
    """The entries whose keys begin with a prefix, shown without it."""

    def __init__(self, entries: Committed, prefix: str) -> None:
        self._entries = entries
        self._prefix = prefix

    def get_many(self, keys: list[str]) -> dict[str, Any]:
        found = self._entries.get_many([self._prefix + key for key in keys])
        return {key.removeprefix(self._prefix): value for key, value in found.items()}

    def scan(self, prefix: str) -> Iterator[tuple[str, Any]]:
        for key, value in self._entries.scan(self._prefix + prefix):
            yield key.removeprefix(self._prefix), value


class State:
    """JSON values by key. Changes are committed with the task's records, or not at all.

    A source's other tasks may run while this one waits for a reply, so fetch first and read
    state afterwards. With nothing `committed` behind it, it is a store in memory. On disk, each
    key begins with `prefix`.
    """

    def __init__(self, committed: Committed | None = None, prefix: str = "") -> None:
        self._committed = _Prefixed(committed, prefix) if committed and prefix else committed
        self._prefix = prefix
        self.changes: dict[str, Any] = {}

    def changes_to_store(self) -> dict[str, Any]:
        if not self._prefix:
            return self.changes
        return {self._prefix + key: value for key, value in self.changes.items()}

    def get(self, key: str, default: Any = None) -> Any:
        if key in self.changes or not self._committed:
            value = self.changes.get(key)
            return default if value is None else value
        return self._committed.get_many([key]).get(key, default)

    def get_many(self, keys: Iterable[str]) -> dict[str, Any]:
        """The keys that exist. One call is much cheaper than many of `get`."""
        keys = list(keys)
        unchanged = [key for key in keys if key not in self.changes]
        found = self._committed.get_many(unchanged) if self._committed and unchanged else {}
        return found | {key: self.changes[key] for key in keys if self.changes.get(key) is not None}

    def set(self, key: str, value: Any) -> None:
        """None removes the key."""
        self.changes[key] = value

    def load(self, key: str, cls: type[T]) -> T | None:
        """A dataclass that `save` stored."""
        saved = self.get(key)
        return None if saved is None else codec.decode(saved, cls)

    def save(self, key: str, value: object) -> None:
        self.set(key, codec.encode(value))

    def scan(self, prefix: str) -> Iterator[tuple[str, Any]]:
        """Stream the entries under a prefix, in key order."""
        changed = {key: value for key, value in self.changes.items() if key.startswith(prefix)}
        stored = self._committed.scan(prefix) if self._committed else ()
        if not changed:
            return iter(stored)
        return heapq.merge(
            (entry for entry in stored if entry[0] not in changed),
            sorted(entry for entry in changed.items() if entry[1] is not None),
        )
