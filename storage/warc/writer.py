"""Writes a harvest's replies to WARC files. Each file's committed length is in the database."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import responses
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import BufferWARCWriter, WARCWriter

from slicecore import __version__
from slicecore.errors import Stopped
from slicecore.files import path_text
from slicecore.http.messages import Response
from slicecore.window import iso
from storage.database import Database
from storage.faults import StorageFault
from storage.schema import captures
from storage.warc.files import OpenWarc, committed_length
from storage.write.records import filling_upsert

FILE_BYTES = 1 << 30
_GZIP_LEVEL = 4  # warcio's own 9 takes several times as long, for a few percent.


class Capture(NamedTuple):
    """`member` is None for a reply that goes into no file."""

    reply: Response
    member: bytes | None


def packed(reply: Response) -> bytes:
    """One record as one gzip member."""
    out = BytesIO()
    writer = WARCWriter(out, gzip=False)
    headers = [*reply.headers, ("Content-Length", str(len(reply.body)))]
    status = f"{reply.status} {responses.get(reply.status, 'Unknown')}"
    is_http = reply.url.startswith("http")
    record = writer.create_warc_record(
        re.sub(r"\s", "%20", reply.url),
        "response" if is_http else "resource",
        payload=BytesIO(reply.body),
        length=len(reply.body),
        warc_content_type="" if is_http else reply.header("Content-Type"),
        http_headers=StatusAndHeaders(status, headers, protocol="HTTP/1.1") if is_http else None,
        warc_headers_dict={
            "WARC-Record-ID": f"<urn:uuid:{reply.id}>",
            "WARC-Date": iso(reply.captured_at),
        },
    )
    writer.write_record(record)
    return zlib.compress(out.getvalue(), _GZIP_LEVEL, wbits=31)


class CaptureWriter:
    """Appends replies to this process's file. Without a folder, it stores only their rows."""

    def __init__(
        self,
        database: Database,
        folder: Path | None,
        label: str = "harvest",
        file_bytes: int = FILE_BYTES,
    ) -> None:
        self._database = database
        self._folder = folder
        self._label = re.sub(r"[^\w.-]+", "_", label, flags=re.ASCII)
        self._file_bytes = file_bytes
        self._warc: OpenWarc | None = None
        self._appended: set[str] = set()  # By a transaction whose outcome is not yet known.
        self._stored: set[str] = set()  # By one that succeeded without our hearing of it.
        self._length_before = 0
        self._is_closed = False
        self._purge = 0
        self._insert = filling_upsert(database, captures)

    def pack(self, replies: list[Response]) -> list[Capture]:
        return [Capture(r, packed(r) if self._folder and not r.saved_in else None) for r in replies]

    @contextmanager
    def appending(self, new: list[Capture]) -> Iterator[None]:
        """Goes around the transaction: a file must be on record before it holds a byte."""
        with self._database.writing:
            if self._is_closed:
                raise Stopped
            try:
                self._settle()
                is_full = self._warc is None or self._warc.file.tell() >= self._file_bytes
                if self._folder and is_full and any(capture.member for capture in new):
                    self._end_file()
                    self._warc = OpenWarc(self._database, self._folder, self._label)
                self._length_before = self._warc.file.tell() if self._warc else 0
                yield
            except OSError as error:
                raise StorageFault(self._folder, error) from error
            self._appended.clear()

    def write(self, connection: sa.Connection, source: str, new: list[Capture]) -> None:
        fresh = (capture for capture in new if capture.reply.id not in self._stored)
        if rows := [self._append(*capture) | {"source": source} for capture in fresh]:
            connection.execute(self._insert, rows)
        if self._warc and self._appended:
            self._warc.commit(connection)

    def follow_purge(self, number: int) -> None:
        """After a `forget`, which may have replaced the current file, go on in a new one."""
        with self._database.writing:
            if number > self._purge:
                self._settle()
                self._end_file()
                self._purge = number

    def close(self) -> None:
        """Waits for a commit under way. Later ones raise `Stopped`."""
        with self._database.writing:
            self._is_closed = True
            with suppress(StorageFault, OSError):  # The next run's recovery cuts the file.
                self._settle()
            self._end_file()

    def _settle(self) -> None:
        """After a commit that failed, go back to the length that the database has."""
        if not self._warc or not self._appended:
            return
        with self._database.engine.connect() as connection:
            length = committed_length(connection, self._warc.name)
        if length > self._length_before:
            self._stored |= self._appended
        self._warc.file.truncate(length)
        self._warc.file.seek(length)
        self._appended.clear()

    def _append(self, reply: Response, member: bytes | None) -> dict[str, Any]:
        file, offset = reply.saved_in or (None, None)
        file = file and path_text(file)
        if self._warc and member:
            self._appended.add(reply.id)
            if not self._warc.file.tell():
                self._warc.write(_warcinfo(self._warc.name))
            file, offset = self._warc.name, self._warc.file.tell()
            self._warc.write(member)
        return {
            "id": reply.id,
            "url": reply.url,
            "status": reply.status,
            "captured_at": reply.captured_at,
            "file": file,
            "file_offset": offset,
            "length": member and len(member),
        }

    def _end_file(self) -> None:
        if self._warc:
            self._warc.close()
        self._warc = None


def _warcinfo(file: str) -> bytes:
    writer = BufferWARCWriter(gzip=True)
    info = {"software": f"threadslice/{__version__}", "format": "WARC File Format 1.0"}
    writer.write_record(writer.create_warcinfo_record(Path(file).name, info))
    return bytes(writer.get_contents())
