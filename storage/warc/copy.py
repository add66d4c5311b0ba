"""Copies records from a snapshot's WARC files to a new one, for `merge` and `forget`."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from stat import S_IMODE
from typing import Any, Self

import sqlalchemy as sa
from warcio.archiveiterator import ArchiveIterator

from slicecore.errors import ThreadsliceError
from slicecore.http.messages import Response
from storage.database import STORAGE_FAULTS, Database
from storage.schema import warc_files
from storage.warc.files import OpenWarc, committed_length, locate

_CHUNK = 1 << 15  # It unpacks to 33 MB at most.


class DamagedWarc(ThreadsliceError):
    def __init__(self, path: Path, offset: int) -> None:
        super().__init__(
            f"{path} is damaged or cut short: the capture at byte {offset:,} cannot be read. "
            "Restore the file from a copy."
        )
        self.path = path


def record_bytes(database: Database, capture: Any) -> bytes | None:
    """Return a capture's gzip member, or None if its file is not on this machine.

    Raise `DamagedWarc` unless the member is whole.
    """
    chunks = record_chunks(database, capture)
    return None if chunks is None else b"".join(chunks)


def record_chunks(database: Database, capture: Any) -> Iterator[bytes] | None:
    """Like `record_bytes`, for a record of any size. It is checked before any of it is given."""
    path, offset = locate(database, capture["file"]), capture["file_offset"]
    try:
        if not _is_whole(_stretch(path, offset, capture["length"])):
            raise DamagedWarc(path, offset)
    except FileNotFoundError:
        return None
    return _stretch(path, offset, capture["length"])


def _stretch(path: Path, offset: int, length: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        file.seek(offset)
        while length and (chunk := file.read(min(length, _CHUNK))):
            length -= len(chunk)
            yield chunk


def _is_whole(member: Iterable[bytes]) -> bool:
    unpacker, start = zlib.decompressobj(wbits=31), b""
    try:
        for chunk in member:
            start = (start + unpacker.decompress(chunk)[:5])[:5]
    except zlib.error:
        return False
    return unpacker.eof and start == b"WARC/"


def response_in(packed: bytes, capture: Any) -> Response:
    record = next(ArchiveIterator(BytesIO(packed)))
    headers = record.http_headers.headers if record.http_headers else []
    body, place = record.content_stream().read(), (capture["file"], capture["file_offset"])
    return Response(
        capture["url"],
        capture["status"],
        headers,
        body,
        capture["captured_at"],
        capture["id"],
        place,
    )


class NewWarc:
    """A file to copy records to. Enter it before the transaction that points at it.

    Unless `finish` is committed, it is deleted: on leaving, or after a kill by the next recovery.
    """

    def __init__(
        self, database: Database, folder: Path, label: str, mode: int | None = None
    ) -> None:
        self._database, self._folder, self._label, self._mode = database, folder, label, mode

    def __enter__(self) -> Self:
        self._made_folder = not self._folder.exists()
        self._warc = OpenWarc(self._database, self._folder, self._label)
        if self._mode is not None:
            self._warc.path.chmod(S_IMODE(self._mode))
        return self

    def __exit__(self, *error: object) -> None:
        name = self._warc.name
        with suppress(*STORAGE_FAULTS), self._database.transaction() as connection:
            if not committed_length(connection, name):
                self._warc.path.unlink(missing_ok=True)
                connection.execute(warc_files.delete().where(warc_files.c.file == name))
        self._warc.close()
        if self._made_folder:
            with suppress(OSError):  # It is not empty.
                self._folder.rmdir()

    def append(self, member: Iterable[bytes]) -> dict[str, Any]:
        """Add a record, and return its place as columns of `captures`."""
        offset = self._warc.file.tell()
        for chunk in member:
            self._warc.write(chunk)
        length = self._warc.file.tell() - offset
        return {"file": self._warc.name, "file_offset": offset, "length": length}

    def finish(self, connection: sa.Connection) -> None:
        self._warc.commit(connection)
