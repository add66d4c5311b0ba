"""Reads captures back, from the snapshot's own WARC files and from the user's."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from slicecore.archives.holdings import Holdings
from slicecore.errors import Missed
from slicecore.files import READ_ERRORS, path_from
from slicecore.http.messages import Response
from slicecore.http.saved import OpenFiles, SavedFiles
from slicecore.state import State
from storage import schema
from storage.database import Database
from storage.queue.state import StoredState
from storage.schema import captures
from storage.warc.copy import DamagedWarc, record_bytes, response_in
from storage.warc.writer import packed

log = logging.getLogger("threadslice")
# These describe the bytes on the wire or a visitor's session, and a stored body is unpacked.
_STALE_HEADERS = ("content-length", "content-encoding", "transfer-encoding", "set-cookie")
_MOST_BYTES = 1 << 28
_FOLDERS_UP = 2  # A snapshot may lie in a subfolder of its study.


def capture_records(
    database: Database, sources: Sequence[str], is_wanted: Callable[[Any], bool]
) -> Iterator[tuple[Any, bytes | None]]:
    """Yield each page's row and its record as a gzip member, or None if that is unreadable."""
    capture = captures.c
    query = sa.select(captures).order_by(capture.source, capture.captured_at, capture.id)
    file = schema.files.c
    query = query.where(capture.id.not_in(sa.select(file.capture_id).where(file.size > 0)))
    query = query.where(capture.source.in_(sources)) if sources else query
    damaged: set[Path] = set()
    with closing(OpenFiles()) as files:
        for row in filter(is_wanted, database.stream(query)):
            record = None
            try:
                with suppress(Missed, *READ_ERRORS):
                    record = _record_of(database, files, row)
            except DamagedWarc as damage:
                if damage.path not in damaged:
                    log.warning("%s", damage)
                damaged.add(damage.path)
            yield row, record


def captured_response(database: Database, row: Any) -> Response | None:
    """Return the response of a row of `captures`, or None if it cannot be read."""
    return next(iter([*stored_responses(database, [row])]), None)


def stored_responses(database: Database, rows: Iterable[Any]) -> Iterator[Response]:
    """Yield the responses of those rows of `captures` that can be read."""
    with closing(OpenFiles()) as files:
        for row in rows:
            record = None
            with suppress(DamagedWarc, Missed, *READ_ERRORS):
                record = _record_of(database, files, row)
            if record:
                yield response_in(record, row._mapping)


def _record_of(database: Database, files: OpenFiles, row: Any) -> bytes | None:
    if row.length:
        return record_bytes(database, row._mapping)
    if not row.file:
        return None
    # A merge records in the row where it found a file that had moved.
    files.find = partial(find_input, database, also_in=[path_from(row.file).parent])
    # The source's index of the user's files knows how to read each kind of them.
    state = State(StoredState(database, schema.state, row.source))
    for held in Holdings(state).of(row.url):
        if held.where and abs(held.time - row.captured_at.timestamp()) < 1:
            response = SavedFiles(files, state, row.url, _MOST_BYTES).read(held)
            headers = [each for each in response.headers if each[0].lower() not in _STALE_HEADERS]
            return packed(
                Response(row.url, row.status, headers, response.body, row.captured_at, row.id)
            )
    return None


def find_input(database: Database, file: str, also_in: Sequence[Path] = ()) -> Path:
    """Return where one of the user's input files is now, or its old path if it is not found.

    A file that is gone from its place is looked for around the snapshot. The longest end of its old
    path that exists there wins. The caller must check the file's content.
    """
    path = path_from(file)
    if path.exists():
        return path
    home = database.path.parent if database.path else Path.cwd()
    for start in range(1, len(path.parts)):
        for folder in (*also_in, home, *home.parents[:_FOLDERS_UP]):
            if (moved := folder.joinpath(*path.parts[start:])).is_file():
                return moved
    return path
