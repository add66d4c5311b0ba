"""Chooses a part of the slice: by source, forum, date and words, or as a random sample."""

import heapq
import re
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, TypedDict, Unpack

from slicecore.errors import UsageError
from slicecore.typed_dates import When
from slicecore.window import BEGINNING, END, Selection, Window, iso
from storage.database import Database
from storage.read.query import Names, PostQuery, checked_query, listed
from storage.read.stored import StoredThread
from storage.read.threads import Scope, read_threads

_RANKS = 2**64


class Wanted(TypedDict, total=False):
    """The filters as a caller gives them."""

    source: Names
    forum: Names
    start: When | None
    end: When | None
    match: Names
    drop_deleted: bool
    keep_deleted: bool
    sample: int | str | None
    seed: int


@dataclass(frozen=True)
class Filters:
    """`sample` is a number of threads if it is an int, and a share of them if a float."""

    scope: Scope
    forums: tuple[str, ...]
    query: PostQuery
    sample: int | float | None
    seed: int

    @property
    def takes_whole_sources(self) -> bool:
        return not set(self.to_dict()) - {"source", "keep_deleted"}

    def threads(self, database: Database) -> Iterator[StoredThread]:
        if self.sample is None:
            return filter(self._matches, read_threads(database, self.scope))
        limit = self._highest_rank(database, self.sample)
        drawn = read_threads(database, self.scope, lambda *key: self._rank(*key) <= limit)
        return filter(self._matches, drawn)

    def to_dict(self) -> dict[str, Any]:
        """Return the filters that were given. `to` is exclusive."""
        dates = self.scope.dates or Window()
        given = {
            "source": list(self.scope.sources),
            "forum": list(self.forums),
            "from": dates.start != BEGINNING and iso(dates.start),
            "to": dates.end != END and iso(dates.end),
            "match": list(self.query.match),
            "drop_deleted": self.scope.drop_deleted,
            "keep_deleted": not self.scope.withhold_deleted,
            "sample": self.sample,
        }
        seed = {"seed": self.seed} if self.sample else {}
        return {key: value for key, value in given.items() if value} | seed

    def _matches(self, thread: StoredThread) -> bool:
        matches = Selection(match=self.query.match).matches
        return any(matches(p.own_text, thread.title if p.opening else None) for p in thread.posts)

    def _rank(self, source: str, thread_id: str) -> int:
        """Hash a thread to its place in the draw, so that a larger sample holds a smaller one."""
        digest = blake2b(f"{self.seed}\0{source}\0{thread_id}".encode(), digest_size=8).digest()
        return int.from_bytes(digest)

    def _highest_rank(self, database: Database, sample: int | float) -> int:
        """Return the rank of the last thread that belongs to the sample."""
        if isinstance(sample, float):
            return int(sample * _RANKS)
        lowest: list[int] = []  # Negated, so that the heap's top is the highest rank kept.

        def may_be_sampled(source: str, thread_id: str) -> bool:
            return len(lowest) < sample or self._rank(source, thread_id) < -lowest[0]

        for thread in filter(self._matches, read_threads(database, self.scope, may_be_sampled)):
            add = heapq.heappush if len(lowest) < sample else heapq.heappushpop
            add(lowest, -self._rank(thread.source, thread.id))
        return -lowest[0] if lowest else -1


def checked_filters(database: Database, **wanted: Unpack[Wanted]) -> Filters:
    """Return the filters. Raise `UsageError` for one that is malformed or names nothing."""
    if unknown := sorted(wanted.keys() - Wanted.__annotations__):
        raise TypeError(f"{unknown[0]!r} is no filter: use {', '.join(Wanted.__annotations__)}")
    drop, keep = wanted.get("drop_deleted", False), wanted.get("keep_deleted", False)
    if drop and keep:
        raise UsageError("--drop-deleted and --keep-deleted contradict each other: give one")
    forums = listed(wanted.get("forum", ()))
    query = checked_query(
        database,
        source=wanted.get("source", ()),
        forum=forums,
        start=wanted.get("start"),
        end=wanted.get("end"),
        match=wanted.get("match", ()),
        keep_deleted=keep,
    )
    scope = Scope(query.sources, query.forums, query.dates, drop, withhold_deleted=not keep)
    return Filters(scope, forums, query, _sample(wanted.get("sample")), wanted.get("seed", 0))


def _sample(sample: int | str | None) -> int | float | None:
    if sample is None:
        return None
    text = str(sample).replace(" ", "")
    if re.fullmatch(r"[1-9]\d{0,17}|[1-9]\d{0,2}(,\d{3})+", text):
        return int(text.replace(",", ""))
    if re.fullmatch(r"\d*\.?\d+%", text) and 0 < float(text[:-1]) <= 100:
        return float(text[:-1]) / 100
    raise UsageError(f"--sample: {sample!r} is no sample: give a number of threads, or say 10%")
