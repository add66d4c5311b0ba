"""The snapshot's URLs and their captures, in a temporary database, so that memory stays flat."""

import sqlite3
from collections.abc import Iterable, Iterator
from itertools import groupby, repeat
from operator import and_
from typing import Any, NamedTuple

from slicecore.archives.capture import Capture
from slicecore.archives.matching import distance, link_key, unwrapped
from slicecore.window import from_epoch
from storage.columns import storable
from storage.links.archive_links import Mention

_MOST_SLOTS = 1 << 24
_TABLES = """
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -8000;
CREATE TABLE wanted (key, source, thread_id, post_id, url, target, time, is_thread_url,
    PRIMARY KEY (key, source, thread_id, post_id, url, is_thread_url)) WITHOUT ROWID;
CREATE TABLE found (key, is_redirect, time, url, id, status,
    PRIMARY KEY (key, is_redirect, time, url)) WITHOUT ROWID;
CREATE TABLE earlier (source, thread_id, post_id, url, time, id, match,
    PRIMARY KEY (source, thread_id, post_id, url)) WITHOUT ROWID;
"""
_NEAR = """SELECT time, url, id, status FROM found WHERE key = ? AND is_redirect = ? AND time {} ?
    ORDER BY time {} LIMIT 8"""
_BESIDE = " UNION ALL ".join(
    f"SELECT * FROM ({_NEAR.format(*side)})" for side in (("<", "DESC"), (">=", "ASC"))
)
# A capture that this run has read again is judged afresh, since only then is its status known.
_EARLIER = """SELECT time, id, match FROM earlier
    WHERE (source, thread_id, post_id, url) = (?, ?, ?, ?) AND NOT EXISTS (SELECT 1 FROM found
        WHERE key = ? AND is_redirect IN (0, 1) AND time = earlier.time AND id = earlier.id)"""


class LinkedPage(NamedTuple):
    """A page that the snapshot links to: its spellings there, and when it was linked."""

    key: str
    urls: list[str]
    times: list[float]


class LinkTable:
    def __init__(self, mentions: Iterable[Mention]) -> None:
        self.unparsable = 0
        self.unparsable_in_archive = 0
        self._db = sqlite3.connect("")  # On disk, and gone once it is closed.
        self._db.executescript(_TABLES)
        self._db.executemany(
            "INSERT OR IGNORE INTO wanted VALUES (?, ?, ?, ?, ?, ?, ?, ?)", self._rows(mentions)
        )
        # Nearly all of an archive is not wanted, and this says so without a query. The smaller
        # it is, the more of it stays in the processor's cache.
        self._mask = min(32 << sum(self.counts()).bit_length(), _MOST_SLOTS) - 1
        self._may_be_wanted = bytearray(self._mask + 1)
        for (key,) in self._db.execute("SELECT '' UNION ALL SELECT key FROM wanted"):
            for known in (key, key.partition("?")[0]):
                self._may_be_wanted[hash(known) & self._mask] = 1

    def close(self) -> None:
        self._db.close()

    def counts(self) -> tuple[int, int]:
        """Return the number of links, and that of threads' own addresses."""
        query = "SELECT count(*) - total(is_thread_url), total(is_thread_url) FROM wanted"
        links, thread_urls = self._db.execute(query).fetchone()
        return int(links), int(thread_urls)

    def sift(self, keys: list[str]) -> Iterable[int]:
        """Give 0 for each key that is surely not wanted, and 1 for each that may be."""
        slots = map(and_, map(hash, keys), repeat(self._mask))
        return map(self._may_be_wanted.__getitem__, slots)

    def wants(self, url: str) -> bool:
        key = link_key(url)
        if key is None:
            self.unparsable_in_archive += _is_meant_for_the_web(url)
        if key is None or not self._may_be_wanted[hash(key) & self._mask]:
            return False
        query = "SELECT 1 FROM wanted WHERE key = ? LIMIT 1"
        return self._db.execute(query, (storable(key),)).fetchone() is not None

    def pages(self, host: str) -> Iterator[LinkedPage]:
        query = """SELECT key, target, time FROM wanted WHERE key >= ?1 AND key < ?1 || '@'
            AND (key = ?1 OR substr(key, length(?1) + 1, 1) IN ('/', '?')) ORDER BY key"""
        for key, rows in groupby(self._db.execute(query, (host,)), lambda row: row[0]):
            urls, days = set(), {}
            for _, url, time in rows:
                urls.add(url)
                days[(time or 0) // 86400] = time
            yield LinkedPage(
                key,
                sorted(urls, key=lambda url: (len(url), url)),
                sorted(filter(None, days.values())),
            )

    def hosts(self) -> Iterator[tuple[str, int]]:
        """Yield each host with its number of pages."""
        self._db.create_function("host", 1, lambda key: key.partition("/")[0].partition("?")[0])
        return self._db.execute("SELECT host(key), count(DISTINCT key) FROM wanted GROUP BY 1")

    def add(self, key: str, capture: Capture) -> None:
        """Note a capture of a wanted page, unless it shows an HTTP error."""
        if (capture.status or 200) < 400:
            time = capture.time.timestamp() if capture.time else 0
            named = (storable(capture.url), storable(capture.id or ""), capture.status)
            row = (storable(key), (capture.status or 200) >= 300, time, *named)
            self._db.execute("INSERT OR IGNORE INTO found VALUES (?, ?, ?, ?, ?, ?)", row)

    def add_earlier(self, stored: Iterable[Any]) -> None:
        """Take the rows of `archive_links` that earlier runs stored under this archive's name."""
        for row in stored:
            time = row.captured_at.timestamp() if row.captured_at else 0
            values = (row.source, row.thread_id, row.post_id, row.url, time, row.id, row.match)
            self._db.execute("INSERT INTO earlier VALUES (?, ?, ?, ?, ?, ?, ?)", values)

    def clear(self) -> None:
        self._db.execute("DELETE FROM found")
        self._db.execute("DELETE FROM earlier")
        self.unparsable_in_archive = 0

    def matches(self) -> Iterator[tuple[dict[str, Any], bool]]:
        """Yield each link's row for `archive_links`, and whether it is a thread's own address."""
        query = "SELECT * FROM wanted WHERE key IN (SELECT key FROM found)"
        for key, source, thread_id, post_id, url, target, time, is_own in self._db.execute(query):
            captured, held_url, capture_id, status = self._best(key, target, time)
            match = "exact" if held_url == target else "normalised"
            earlier = self._db.execute(_EARLIER, (source, thread_id, post_id, url, key)).fetchone()
            rank = (distance(captured, status, time), match != "exact")
            if earlier and (distance(earlier[0], None, time), earlier[2] != "exact") < rank:
                captured, capture_id, match = earlier
            row = {"source": source, "thread_id": thread_id, "post_id": post_id, "url": url}
            row |= {"id": capture_id, "captured_at": from_epoch(captured) if captured else None}
            yield row | {"match": match}, bool(is_own)

    def _best(
        self, key: str, target: str, time: float | None
    ) -> tuple[float, str, str, int | None]:
        near: list[tuple[float, str, str, int | None]] = [
            capture
            for is_redirect in (False, True)
            for capture in self._db.execute(_BESIDE, (key, is_redirect, time or 0) * 2)
        ]
        return min(near, key=lambda c: (distance(c[0], c[3], time), c[1] != target, c[0], c[2]))

    def _rows(self, mentions: Iterable[Mention]) -> Iterator[tuple[Any, ...]]:
        for mention in mentions:
            target = unwrapped(mention.url)
            if (key := link_key(target)) is None:
                self.unparsable += _is_meant_for_the_web(target)
                continue
            time = mention.time.timestamp() if mention.time else None
            yield storable(key), *mention[:4], storable(target), time, mention.is_thread_url


def _is_meant_for_the_web(url: str) -> bool:
    """Return False for a URL of another scheme, such as news:, which is no fault."""
    return url[:4].lower() == "http" or ":" not in url
