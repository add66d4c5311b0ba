"""The user's files, and the files packed inside them."""

import gzip
import io
import tarfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, cast

from slicecore.files import READ_ERRORS, files_digest, is_litter, unpacked
from slicecore.settings import SourceSettings

# zipfile raises RuntimeError for a password, and for a compression that it lacks.
DAMAGE = (*READ_ERRORS, zipfile.BadZipFile, tarfile.TarError, RuntimeError)


class FileSettings(SourceSettings):
    """The settings of a source whose threads can span files."""

    def stored(self) -> dict[str, Any]:
        """Include a digest of the files, so that all are read again when one of them changes."""
        if not self.files:
            return super().stored()
        return super().stored() | {"files_digest": files_digest(self.files)}


@dataclass(slots=True)
class InputFile:
    """A file's unpacked bytes. `raw` is the file on disk, whose `tell()` measures progress."""

    name: str
    stream: io.BufferedReader
    raw: Any


def members(path: Path) -> Iterator[InputFile]:
    """Yield the file itself, unpacked, or each file of a zip or tar. Raise one of `DAMAGE`."""
    with unpacked(path) as (plain, raw):
        stream = cast(io.BufferedReader, plain)
        start = stream.peek(512)
        if start.startswith(b"PK\x03\x04"):
            yield from _inside(path, _zipped(stream), raw)
        elif start[257:262] == b"ustar":
            yield from _inside(path, _tarred(stream), raw)
        else:
            yield InputFile(str(path), stream, raw)


def _inside(path: Path, files: Iterator[tuple[str, Any]], raw: Any) -> Iterator[InputFile]:
    for name, stream in files:
        if not any(map(is_litter, PurePosixPath(name).parts)):
            is_packed = stream.peek(2).startswith(b"\x1f\x8b")
            plain: Any = gzip.GzipFile(fileobj=stream, mode="rb") if is_packed else stream
            yield InputFile(f"{path}/{name}", plain, raw)


def _zipped(stream: io.BufferedReader) -> Iterator[tuple[str, Any]]:
    with zipfile.ZipFile(stream) as archive:
        for entry in archive.infolist():
            if not entry.is_dir():
                with archive.open(entry) as file:
                    yield entry.filename, io.BufferedReader(cast(Any, file))


def _tarred(stream: io.BufferedReader) -> Iterator[tuple[str, Any]]:
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        while entry := archive.next():
            if entry.isfile():
                yield entry.name, archive.extractfile(entry)
            cast(Any, archive).members.clear()  # It would keep an entry for every file.
