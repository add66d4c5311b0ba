"""State for a source whose hosts may be with different workers, which share no lock."""

from collections.abc import Iterable
from typing import Any

from storage.columns import to_json
from storage.database import Database
from storage.queue.state import StoredState


class Overtaken(Exception):
    """Another worker changed a key between this task's reading and writing it."""


class WatchedState(StoredState):
    def __init__(self, database: Database, source: str) -> None:
        super().__init__(database, source)
        self.seen: dict[str, int] = {}

    def get_many(self, keys: list[str]) -> dict[str, Any]:
        found = super().get_many(keys)
        self.seen.update((key, _digest(found.get(key))) for key in keys)
        return found

    def verify(self, written: Iterable[str]) -> None:
        """Call while no other worker can commit for this source."""
        keys = [key for key in written if key in self.seen]
        found = super().get_many(keys)
        if any(_digest(found.get(key)) != self.seen[key] for key in keys):
            raise Overtaken


def _digest(value: Any) -> int:
    return hash(to_json(value))
