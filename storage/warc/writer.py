"""Writes a harvest's responses to WARC files. Each file's committed length is in the database."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from gzip import GzipFile
from http.client import responses as status_phrases
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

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
from storage.prepared import Prepared
from storage.schema import captures
from storage.warc.files import OpenWarc, committed_length
from storage.write.records import filling_upsert

FILE_BYTES = 1 << 30
_GZIP_LEVEL = 3  # The best of zlib's quick levels. warcio's own 9 takes several times as long.
_FILE_GZIP_LEVEL = 1  # Most large files are compressed already.
_CHUNK = 1 << 20


class PackedResponse(NamedTuple):
    """A response and its WARC record. `member` is None if it goes into no file."""

    response: Response
    member: IO[bytes] | None


def packed(response: Response) -> bytes:
    """Return a response as one WARC record in one gzip member."""
    out = BytesIO()
    _write_record(response, out)
    return zlib.compress(out.getvalue(), _GZIP_LEVEL, wbits=31)


def _member_of(response: Response) -> IO[bytes]:
    """Return what `packed` does, in a temporary file if the response's content is in one."""
    if response.file is None:
        return BytesIO(packed(response))
    member = TemporaryFile()  # noqa: SIM115 - `CaptureWriter.appending` closes it.
    with GzipFile("", "wb", _FILE_GZIP_LEVEL, member, mtime=0) as out:
        _write_record(response, out)
    return member


def _write_record(response: Response, out: Any) -> None:
    writer = WARCWriter(out, gzip=False)
    size, payload = response.size, response.file or BytesIO(response.body)
    payload.seek(0)
    headers = [*response.headers, ("Content-Length", str(size))]
    status = f"{response.status} {status_phrases.get(response.status, 'Unknown')}"
    is_http = response.url.startswith("http")
    record = writer.create_warc_record(
        re.sub(r"\s", "%20", response.url),
        "response" if is_http else "resource",
        payload=payload,
        length=size,
        warc_content_type="" if is_http else response.header("Content-Type"),
        http_headers=StatusAndHeaders(status, headers, protocol="HTTP/1.1") if is_http else None,
        warc_headers_dict={
            "WARC-Record-ID": f"<urn:uuid:{response.id}>",
            "WARC-Date": iso(response.captured_at),
        },
    )
    writer.write_record(record)


class CaptureWriter:
    """Appends responses to this process's file. Without a folder, it stores only their rows."""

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
        # Responses that were appended in a transaction whose outcome is not yet known.
        self._unconfirmed_ids: set[str] = set()
        # Responses whose commit succeeded, although the server's answer was lost.
        self._committed_ids: set[str] = set()
        self._length_before = 0
        self._is_closed = False
        self._purge = 0
        self._insert = Prepared(filling_upsert(database, captures))

    def pack(self, responses: list[Response]) -> list[PackedResponse]:
        """Compress the responses. This is slow, so it is done before the transaction."""
        result = []
        for response in responses:
            needs_record = self._folder and not response.saved_in
            result.append(PackedResponse(response, _member_of(response) if needs_record else None))
        return result

    @contextmanager
    def appending(self, new: list[PackedResponse]) -> Iterator[None]:
        """Open a file if one is needed. Enter this before the transaction that calls `write`.

        A file must be in the database before it holds a byte, or recovery could not find it.
        """
        with self._database.writing:
            if self._is_closed:
                raise Stopped
            try:
                self._undo_failed_commit()
                is_full = self._warc is None or self._warc.file.tell() >= self._file_bytes
                if self._folder and is_full and any(capture.member for capture in new):
                    self._end_file()
                    self._warc = OpenWarc(self._database, self._folder, self._label)
                self._length_before = self._warc.file.tell() if self._warc else 0
                yield
            except OSError as error:
                raise StorageFault(self._folder, error) from error
            finally:
                for member in filter(None, (capture.member for capture in new)):
                    member.close()
            self._unconfirmed_ids.clear()

    def write(self, connection: sa.Connection, source: str, new: list[PackedResponse]) -> None:
        rows = [
            self._append(response, member) | {"source": source}
            for response, member in new
            if response.id not in self._committed_ids
        ]
        self._insert.run(connection, rows)
        if self._warc and self._unconfirmed_ids:
            self._warc.commit(connection)

    def follow_purge(self, number: int) -> None:
        """After a `forget`, which may have replaced the current file, go on in a new one."""
        with self._database.writing:
            if number > self._purge:
                self._undo_failed_commit()
                self._end_file()
                self._purge = number

    def close(self) -> None:
        """Wait for a commit under way, and close the file. Later commits raise `Stopped`."""
        with self._database.writing:
            self._is_closed = True
            with suppress(StorageFault, OSError):  # The next run's recovery cuts the file.
                self._undo_failed_commit()
            self._end_file()

    def _undo_failed_commit(self) -> None:
        """After a commit that failed, cut the file to the length that the database has."""
        if not self._warc or not self._unconfirmed_ids:
            return
        with self._database.engine.connect() as connection:
            length = committed_length(connection, self._warc.name)
        if length > self._length_before:
            self._committed_ids |= self._unconfirmed_ids
        self._warc.file.truncate(length)
        self._warc.file.seek(length)
        self._unconfirmed_ids.clear()

    def _append(self, response: Response, member: IO[bytes] | None) -> dict[str, Any]:
        file, offset = response.saved_in or (None, None)
        file = file and path_text(file)
        if self._warc and member:
            self._unconfirmed_ids.add(response.id)
            if not self._warc.file.tell():
                self._warc.write(_warcinfo(self._warc.name))
            file, offset = self._warc.name, self._warc.file.tell()
            member.seek(0)
            while chunk := member.read(_CHUNK):
                self._warc.write(chunk)
        return {
            "id": response.id,
            "url": response.url,
            "status": response.status,
            "captured_at": response.captured_at,
            "file": file,
            "file_offset": offset,
            "length": member and member.seek(0, os.SEEK_END),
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
