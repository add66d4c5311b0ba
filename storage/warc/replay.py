"""Answers a widened harvest's requests from the snapshot's own captures, where that is safe."""

import logging
import time
from collections.abc import Collection
from datetime import datetime

import sqlalchemy as sa

from slicecore.http.messages import Request, Response
from storage.database import Database
from storage.schema import captures
from storage.warc.copy import DamagedWarc, record_bytes, response_in

log = logging.getLogger("threadslice")

# Rows slip between an old page of a listing and a new one, so only recent pages may be mixed.
_RECENT_SECONDS = 6 * 3600
_MOST_CAPTURES = 200_000


class ReplayCache:
    """Each capture answers once, so a retry or a re-read still reaches the site."""

    def __init__(self, database: Database, sources: Collection[str], window_end: datetime) -> None:
        capture = captures.c
        query = sa.select(captures).where(
            capture.source.in_(sources),
            capture.status < 400,
            capture.length.is_not(None),
            capture.captured_at >= window_end,  # An earlier one may lack part of the window.
        )
        rows = database.rows(query.order_by(capture.captured_at.desc()).limit(_MOST_CAPTURES))
        self._latest = {(row.source, row.url): row._mapping for row in reversed(rows)}
        self._database = database  # Only for its place on disk.

    def __call__(self, source: str, request: Request, since: float | None) -> Response | None:
        row = self._latest.pop((source, request.url), None) if request.method == "GET" else None
        oldest = time.time() - _RECENT_SECONDS if since is None else since
        if row is None or row["captured_at"].timestamp() < oldest:
            return None
        try:
            packed = record_bytes(self._database, row)
        except DamagedWarc as damage:
            log.warning("%s The page is fetched again.", damage)
            return None
        return response_in(packed, row) if packed else None
