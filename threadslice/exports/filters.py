"""Chooses a part of the slice: by source, forum, date and words, or as a random sample."""

import heapq
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches
from hashlib import blake2b
from typing import Any, TypedDict, Unpack

import sqlalchemy as sa

from slicecore.errors import UsageError
from slicecore.typed_dates import When, span_of
from slicecore.window import BEGINNING, END, Selection, Window, iso
from storage import schema
from storage.database import Database
from storage.read.stored import StoredThread
from storage.read.threads import Scope, read_threads

Names = str | Sequence[str]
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
    match: Selection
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
            "match": list(self.match.match),
            "drop_deleted": self.scope.drop_deleted,
            "keep_deleted": not self.scope.withhold_deleted,
            "sample": self.sample,
        }
        seed = {"seed": self.seed} if self.sample else {}
        return {key: value for key, value in given.items() if value} | seed

    def _matches(self, thread: StoredThread) -> bool:
        return not self.match.match or any(self.match.matches(post.text) for post in thread.posts)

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
    sources = _sources(database, listed(wanted.get("source", ())))
    forums, terms = listed(wanted.get("forum", ())), listed(wanted.get("match", ()))
    if not all(term.strip("* ") for term in terms):
        raise UsageError("--match: a term is empty: give a word or a phrase")
    dates = _dates(wanted.get("start"), wanted.get("end"))
    forum_ids = _forum_ids(database, sources, forums)
    drop, keep = wanted.get("drop_deleted", False), wanted.get("keep_deleted", False)
    if drop and keep:
        raise UsageError("--drop-deleted and --keep-deleted contradict each other: give one")
    scope = Scope(sources, forum_ids, dates, drop_deleted=drop, withhold_deleted=not keep)
    sample = _sample(wanted.get("sample"))
    return Filters(scope, forums, Selection(match=terms), sample, wanted.get("seed", 0))


def listed(names: Names) -> tuple[str, ...]:
    return tuple(sorted({name.strip() for name in ([names] if isinstance(names, str) else names)}))


def _sources(database: Database, wanted: tuple[str, ...]) -> tuple[str, ...]:
    """Return the stored names of the wanted sources, which may be typed in any case."""
    known = sorted(name for (name,) in database.rows(sa.select(schema.sources.c.name)))
    by_folded_name = {name.casefold(): name for name in known}
    found = set()
    for name in wanted:
        stored = name if name in known else by_folded_name.get(name.casefold())
        if stored is None:
            raise UsageError(f"--source: there is no {name!r}. The sources are {', '.join(known)}.")
        found.add(stored)
    return tuple(sorted(found))


def _forum_ids(
    database: Database, sources: tuple[str, ...], wanted: tuple[str, ...]
) -> frozenset[tuple[str, str]]:
    """Return the forums that have one of these names or ids, and their sub-forums."""
    known = _forums(database, sources) if wanted else {}
    found: set[tuple[str, str]] = set()
    for name in wanted:
        spellings = {name.casefold(), name.casefold().removeprefix("/").removeprefix("r/")}
        named = {
            k for k, (title, _) in known.items() if spellings & {title.casefold(), k[1].casefold()}
        }
        if not named:
            close = get_close_matches(name, sorted({title for title, _ in known.values()}), 5, 0)
            raise UsageError(f"--forum: there is no {name!r}. The nearest: {', '.join(close)}.")
        found |= named
    while below := {key for key, (_, parent) in known.items() if (key[0], parent) in found} - found:
        found |= below
    return frozenset(found)


def _forums(database: Database, sources: tuple[str, ...]) -> dict[tuple[str, str], tuple[str, str]]:
    """Return each forum's name and parent. A thread may name a forum that has no row."""
    thread = schema.threads.c
    used = database.rows(sa.select(thread.source, thread.forum_id).distinct())
    known = {(source, key): (key, "") for source, key in used if key}
    for row in database.rows(sa.select(schema.forums)):
        known[row.source, row.id] = (row.name or row.id, row.parent_id)
    return {key: forum for key, forum in known.items() if not sources or key[0] in sources}


def _dates(start: When | None, end: When | None) -> Window | None:
    if not start and not end:
        return None
    first = _span("--from", start)[0] if start else BEGINNING
    last = _span("--to", end)[1] if end else END
    if first >= last:
        raise UsageError("The dates are reversed: --from must come before --to. Swap them.")
    return Window(first, last)


def _span(flag: str, value: When) -> tuple[datetime, datetime]:
    try:
        return span_of(value)
    except ValueError as error:
        raise UsageError(f"{flag}: {error}") from None


def _sample(sample: int | str | None) -> int | float | None:
    if sample is None:
        return None
    text = str(sample).replace(" ", "")
    if re.fullmatch(r"[1-9]\d{0,17}|[1-9]\d{0,2}(,\d{3})+", text):
        return int(text.replace(",", ""))
    if re.fullmatch(r"\d*\.?\d+%", text) and 0 < float(text[:-1]) <= 100:
        return float(text[:-1]) / 100
    raise UsageError(f"--sample: {sample!r} is no sample: give a number of threads, or say 10%")
