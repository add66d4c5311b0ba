"""Merge the rows that miners stored into one entry for each board or site.

The rows are grouped in a temporary database, so that only one site's are in memory at a time.
"""

import pickle
import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any

from indexwalk.urls.boards import board_key, board_url, locate
from indexwalk.urls.hosts import GONE
from seeds_mining.site_rank import scaled_site_ranks
from slicecore.records import Seed
from slicecore.urls import host_of, site_of

UNCHECKED = "unchecked"
_DETECT = "detect"
_SHOWN_PLACES = 20
# These engines list their forums at forums/, which is therefore no board of its own.
_LIST_BELOW_ROOT = ("xenforo", "invision", "bbpress")
_SCRATCH_TABLES = """
    CREATE TABLE seeds (key, seed);
    CREATE INDEX seeds_by_key ON seeds (key);
    CREATE TABLE aliases (key PRIMARY KEY, target);
    CREATE TABLE threads (key, count);
    CREATE INDEX threads_by_key ON threads (key);
    CREATE TABLE entries (host, entry);
"""


@dataclass(slots=True)
class Site:
    """One board or site, under all its spellings.

    `found_by` names the miners, with commas between. `places` counts the sites and files that
    named it, and `found_on` lists the first of them. `files` are archives that hold its pages.
    `named` says that the user gave its host, which the address guard therefore trusts.
    """

    url: str
    found_by: str
    state: str = UNCHECKED
    engine: str | None = None
    probability: float | None = None
    detail: str | None = None
    checked_at: str | None = None
    places: int = 0
    threads: int = 0
    site_rank: float = 0.0
    named: bool = False
    found_on: list[str] = field(default_factory=list)
    index_pages: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(slots=True)
class CatalogueEntry:
    """A site, the rows that it was made from, and the detector's latest verdict on it."""

    site: Site
    rows: list[Seed]
    check: Seed | None


def catalogue(
    rows: Iterable[Seed], thread_counts: Iterable[tuple[str, int]]
) -> Iterator[CatalogueEntry]:
    """Yield one entry for each board or site."""
    # SQLite keeps a database without a name in a temporary file.
    with closing(sqlite3.connect("")) as scratch:
        scratch.executescript(_SCRATCH_TABLES)
        keyed = ((board_key(row.url), pickle.dumps(row)) for row in rows)
        scratch.executemany("INSERT INTO seeds VALUES (?, ?)", keyed)
        _merge_aliases(scratch)
        for board, count in thread_counts:
            key = _resolve_alias(scratch, board_key(f"http://{board}"))
            scratch.execute("INSERT INTO threads VALUES (?, ?)", (key, count))
        links = _store_entries(scratch)
        hosts = scratch.execute("SELECT DISTINCT host FROM entries")
        unlinked_count = sum(host not in links for (host,) in hosts)
        ranks, unlinked_rank = scaled_site_ranks(links, unlinked_count)
        for host, pickled in scratch.execute("SELECT host, entry FROM entries"):
            entry: CatalogueEntry = pickle.loads(pickled)
            entry.site.site_rank = round(ranks.get(host, unlinked_rank), 4)
            yield entry


def _groups(scratch: sqlite3.Connection) -> Iterator[tuple[str, list[Seed]]]:
    stored = scratch.execute("SELECT key, seed FROM seeds ORDER BY key")
    for key, group in groupby(stored, itemgetter(0)):
        yield key, [pickle.loads(pickled) for _, pickled in group]


def _merge_aliases(scratch: sqlite3.Connection) -> None:
    """Give one key to the rows of all addresses that stand for the same board."""
    for key, rows in _groups(scratch):
        if target := _alias_target(scratch, key, rows):
            scratch.execute("INSERT INTO aliases VALUES (?, ?)", (key, target))
    for (key,) in scratch.execute("SELECT key FROM aliases"):
        target = _resolve_alias(scratch, key)
        scratch.execute("UPDATE seeds SET key = ? WHERE key = ?", (target, key))


def _alias_target(scratch: sqlite3.Connection, key: str, rows: list[Seed]) -> str | None:
    """Return the key of the board that this address stands for, such as a site's own forum."""
    check = _latest([row for row in rows if row.found_by == _DETECT])
    if check and "entry" in check.meta:
        return board_key(check.meta["entry"])
    parent = re.sub(r"(?<=/)forums?/$", "", key)
    if parent == key or _usual_engine(rows):
        return None
    stored = scratch.execute("SELECT seed FROM seeds WHERE key = ?", (parent,))
    parent_rows = [pickle.loads(pickled) for (pickled,) in stored]
    return parent if _usual_engine(parent_rows) in _LIST_BELOW_ROOT else None


def _resolve_alias(scratch: sqlite3.Connection, key: str) -> str:
    """Follow aliases to their end. If they form a loop, return its smallest key."""
    passed = []
    while key not in passed:
        passed.append(key)
        alias = scratch.execute("SELECT target FROM aliases WHERE key = ?", (key,)).fetchone()
        if alias:
            [key] = alias
    return min(passed[passed.index(key) :])


def _store_entries(scratch: sqlite3.Connection) -> dict[str, set[str]]:
    """Store each site's entry, and return which hosts link to which."""
    links: dict[str, set[str]] = defaultdict(set)
    for key, rows in _groups(scratch):
        entry = _entry(key, rows)
        counts = scratch.execute("SELECT count FROM threads WHERE key = ?", (key,))
        entry.site.threads = sum(count for (count,) in counts)
        host = site_of(entry.site.url)
        scratch.execute("INSERT INTO entries VALUES (?, ?)", (host, pickle.dumps(entry)))
        sources = {site_of(row.found_on) for row in rows if _is_web(row.found_on)}
        for source in sources - {host}:
            links[source].add(host)
            links.setdefault(host, set())
    return links


def _entry(key: str, rows: list[Seed]) -> CatalogueEntry:
    checks = [row for row in rows if row.found_by == _DETECT]
    finds = [row for row in rows if row.found_by != _DETECT]
    check = _latest(_prefer_own(checks, key))
    verdict = check.meta if check else {}
    url = verdict.get("entry") or _usual_spelling(_prefer_own(rows, key))
    engine = _engine_of(url, rows, check)
    site = Site(
        url=url,
        found_by=",".join(sorted({row.found_by for row in finds or checks})),
        state=verdict.get("state", "dead" if engine in GONE else UNCHECKED),
        engine=engine,
        probability=verdict.get("probability"),
        detail=verdict.get("detail"),
        checked_at=verdict.get("checked_at"),
        named=any(_names_host_of(url, row) for row in rows),
    )
    _add_origins(site, finds)
    return CatalogueEntry(site, rows, check)


def _add_origins(site: Site, finds: list[Seed]) -> None:
    """Fill in where the miners found the site."""
    found_on = {row.found_on for row in finds}
    site.places = len({site_of(place) if _is_web(place) else place for place in found_on})
    site.found_on = sorted(found_on)[:_SHOWN_PLACES]
    site.index_pages = sorted({page for row in finds for page in row.meta.get("index_pages", ())})
    site.files = sorted({row.found_on for row in finds if row.meta.get("saved")})


def _prefer_own(rows: list[Seed], key: str) -> list[Seed]:
    """Return the rows of the board's own address. If there are none, return its aliases' rows."""
    if len(rows) == 1:  # Most sites have one row, and `board_key` is slow.
        return rows
    return [row for row in rows if board_key(row.url) == key] or rows


def _latest(checks: list[Seed]) -> Seed | None:
    return max(checks, key=lambda row: row.meta.get("checked_at", ""), default=None)


def _engine_of(url: str, rows: list[Seed], check: Seed | None) -> str | None:
    # The address of a board's root shows an engine only if a forum host runs the board.
    if hosted := locate(url):
        return hosted.engine
    if check and check.engine not in (None, "generic"):
        return check.engine
    return _usual_engine(rows)


def _usual_engine(rows: list[Seed]) -> str | None:
    votes = Counter(row.engine for row in rows if row.engine)
    return min(votes, key=lambda name: (name == "generic", -votes[name], name), default=None)


def _usual_spelling(rows: list[Seed]) -> str:
    """Return the commonest address. Saved pages decide, since a harvest looks them up by it."""
    saved = [row for row in rows if row.meta.get("saved")]
    votes = Counter(board_url(row.url) for row in saved or rows)
    return min(votes, key=lambda url: (-votes[url], not url.startswith("https"), len(url), url))


def _names_host_of(url: str, row: Seed) -> bool:
    """Return whether the row records that the user gave this address's host."""
    return bool(row.meta.get("named")) and _hostname(row.url) == _hostname(url)


def _hostname(url: str) -> str:
    return re.sub(r":\d+$", "", host_of(url))


def _is_web(found_on: str) -> bool:
    return found_on.startswith(("http://", "https://"))
