"""Gives the stored files as WARC records that replay under each of their addresses."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple
from uuid import NAMESPACE_URL, uuid5

import sqlalchemy as sa
from warcio.archiveiterator import ArchiveIterator
from warcio.warcwriter import BufferWARCWriter

from slicecore.window import iso
from storage.database import Database
from storage.schema import captures, files
from storage.warc.copy import DamagedWarc, record_chunks
from storage.warc.files import locate

_file, _capture = files.c, captures.c


class ReplayRecord(NamedTuple):
    """A gzip member in `chunks`, and what an index says of it."""

    url: str
    captured_at: datetime
    mime: str
    digest: str
    chunks: Iterable[bytes]


def replay_records(
    database: Database, sources: Sequence[str], is_wanted: Callable[[Any], bool]
) -> Iterator[ReplayRecord | None]:
    """Yield each file's record, or None if it is unreadable, and a revisit for each other address.

    `is_wanted` takes a row with `source`, `url`, and whether a post has it: `has_post`.
    """
    is_its = (_capture.source == _file.source) & (_capture.id == _file.capture_id)
    names = (_file.source, _file.capture_id, _file.url, _file.media_type)
    query = sa.select(*names, (sa.func.max(_file.post_id) != "").label("has_post"))
    query = query.join_from(files, captures, is_its).where(_file.url.startswith("http"))
    query = query.where(_file.source.in_(sources)) if sources else query
    wanted = filter(is_wanted, database.stream(query.group_by(*names).order_by(*names)))
    for (source, capture_id), rows in groupby(wanted, lambda row: row[:2]):
        [capture] = database.rows(sa.select(captures).filter_by(source=source, id=capture_id))
        yield from _records_of(database, capture, list(rows))


def _records_of(database: Database, capture: Any, rows: list[Any]) -> Iterator[ReplayRecord | None]:
    chunks = None
    with suppress(DamagedWarc):
        chunks = record_chunks(database, capture._mapping) if capture.length else None
    if chunks is None:
        yield None
        return
    with locate(database, capture.file).open("rb") as warc:
        warc.seek(capture.file_offset)
        original = next(ArchiveIterator(warc))
    first, time = original.rec_headers["WARC-Target-URI"], capture.captured_at
    digest = original.rec_headers["WARC-Payload-Digest"]
    yield ReplayRecord(first, time, rows[0].media_type, digest, chunks)
    for row in rows:
        if (url := re.sub(r"\s", "%20", row.url)) == first:
            continue
        writer = BufferWARCWriter(gzip=True)
        # The id is derived, so that the same snapshot gives the same bytes.
        fields = {
            "WARC-Date": iso(time),
            "WARC-Record-ID": f"<{uuid5(NAMESPACE_URL, url + digest).urn}>",
        }
        revisit = writer.create_revisit_record(
            url, digest, first, iso(time), original.http_headers, fields
        )
        writer.write_record(revisit)
        yield ReplayRecord(url, time, "warc/revisit", digest, [writer.get_contents()])
