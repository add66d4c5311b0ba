"""A source's keyed store on disk, as one task sees it."""

import heapq
from collections.abc import Iterable, Iterator
from typing import Any, Protocol, TypeVar

from slicecore import codec

T = TypeVar("T")


class Committed(Protocol):
    def get_many(self, keys: list[str]) -> dict[str, Any]: ...

    def scan(self, prefix: str) -> Iterator[tuple[str, Any]]: ...


class State:
    """JSON values by key. Changes are committed with the task's records, or not at all.

    A source's other tasks may run while this one waits for a reply, so fetch first and read
    state afterwards. With nothing `committed` behind it, it is a store in memory.
    """

    def __init__(self, committed: Committed | None = None) -> None:
        self._committed = committed
        self.changes: dict[str, Any] = {}

    def get(self, key: str, default: Any = None) -> Any:
        return self.get_many([key]).get(key, default)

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
        return heapq.merge(
            (entry for entry in stored if entry[0] not in changed),
            sorted(entry for entry in changed.items() if entry[1] is not None),
        )
