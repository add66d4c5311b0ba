"""What a seeds command returns."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from indexwalk.urls.boards import board_key
from seeds_mining.catalogue import Site
from slicecore.records import Seed
from slicecore.urls import site_of
from storage.database import Database
from storage.write.seeds import stored_seeds, thread_counts
from threadslice.api.status import Status
from threadslice.seeds.listing import entries_of

Totals = dict[str, list[tuple[str, int, int]]]

_SCRATCH = "CREATE TABLE found (key, host, engine); CREATE TABLE counts (key, threads)"
_BOARDS = """
    CREATE TABLE boards AS
    SELECT min(host) AS host, coalesce(max(engine), 'unknown') AS engine, coalesce(threads, 0) AS n
    FROM found LEFT JOIN (SELECT key, sum(threads) AS threads FROM counts GROUP BY key) USING (key)
    GROUP BY key
"""
_TOTALS = "SELECT {0}, count(*), sum(n) FROM boards GROUP BY {0} ORDER BY 3 DESC, 2 DESC, 1 LIMIT ?"


class Mined:
    """What a command found. `status` says how its work stands, and has its gaps."""

    def __init__(
        self, db: str | Path, status: Status, is_ours: Callable[[Seed], bool], is_large: bool
    ) -> None:
        self.status = status
        self._db = db
        self._is_ours = is_ours
        self._sites = None if is_large else self._read_sites()

    @property
    def sites(self) -> list[Site]:
        """The sites found, most threads first. After `corpus` they are read at the first use."""
        if self._sites is None:
            self._sites = self._read_sites()
        return self._sites

    def _read_sites(self) -> list[Site]:
        ours = (entry.site for entry in entries_of(self._db) if any(map(self._is_ours, entry.rows)))
        return sorted(ours, key=lambda site: (-site.threads, site.url))

    def totals(self, most_hosts: int = 20) -> Totals:
        """Return rows of (name, boards, threads) under "engine" and under "host"."""
        # SQLite keeps a database without a name in a temporary file, so memory stays flat.
        with Database(self._db) as database, closing(sqlite3.connect("")) as scratch:
            rows = filter(self._is_ours, stored_seeds(database))
            found = ((board_key(row.url), site_of(row.url), row.engine) for row in rows)
            counts = ((board_key(f"http://{board}"), n) for board, n in thread_counts(database))
            scratch.executescript(_SCRATCH)
            scratch.executemany("INSERT INTO found VALUES (?, ?, ?)", found)
            scratch.executemany("INSERT INTO counts VALUES (?, ?)", counts)
            scratch.execute(_BOARDS)
            return {
                column: scratch.execute(_TOTALS.format(column), [most]).fetchall()
                for column, most in (("engine", -1), ("host", most_hosts))
            }
