"""A set of whole numbers in a source's state, for joins over more ids than memory holds."""

from collections import defaultdict
from collections.abc import Iterable

from slicecore.state import State

_PER_KEY = 1024  # Ids come in runs, so one bitmap stands for many keys.


class IdSet:
    def __init__(self, state: State, name: str) -> None:
        self._state = state
        self._name = name

    def add(self, ids: Iterable[int]) -> None:
        added: dict[int, int] = defaultdict(int)
        for number in ids:
            added[number // _PER_KEY] |= 1 << number % _PER_KEY
        for bucket, bits in self._bitmaps(added).items():
            if added[bucket] & ~bits:
                self._state.set(f"{self._name}:{bucket}", f"{bits | added[bucket]:x}")

    def among(self, ids: Iterable[int]) -> set[int]:
        """Those of `ids` that are in the set."""
        ids = set(ids)
        bitmaps = self._bitmaps({number // _PER_KEY for number in ids})
        return {number for number in ids if bitmaps[number // _PER_KEY] >> number % _PER_KEY & 1}

    def _bitmaps(self, buckets: Iterable[int]) -> dict[int, int]:
        keys = {bucket: f"{self._name}:{bucket}" for bucket in buckets}
        stored = self._state.get_many(keys.values())
        return {bucket: int(stored.get(key, "0"), 16) for bucket, key in keys.items()}
