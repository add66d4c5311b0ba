"""The user's files, and the files packed inside them."""

import gzip
import hashlib
import io
import os
import tarfile
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, cast

from slicecore.files import READ_ERRORS, unpacked
from slicecore.settings import SourceSettings

# zipfile raises RuntimeError for a password, and for a compression that it lacks.
DAMAGE = (*READ_ERRORS, zipfile.BadZipFile, tarfile.TarError, RuntimeError)
_LITTER = ("__MACOSX", "Thumbs.db", "desktop.ini")


class FileSettings(SourceSettings):
    def stored(self) -> dict[str, Any]:
        """Threads span files, so all are read again when one is added, mended or replaced."""
        digest = hashlib.sha256()
        for path in walk(self.files):
            facts = path.stat()
            digest.update(os.fsencode(f"{path} {facts.st_size} {facts.st_mtime_ns}"))
        return super().stored() | ({"files_digest": digest.hexdigest()[:16]} if self.files else {})


@dataclass(slots=True)
class Member:
    """`raw` is the file on disk, whose `tell()` measures progress."""

    name: str
    stream: io.BufferedReader
    raw: Any


def walk(paths: Iterable[Path]) -> Iterator[Path]:
    """Holds one folder's names at a time, since a news spool has a file per article."""
    for path in paths:
        if path.is_dir():
            names = sorted(entry.name for entry in path.iterdir() if not _is_litter(entry.name))
            inside = (path / name for name in names)
            yield from walk(each for each in inside if not (each.is_symlink() and each.is_dir()))
        elif path.is_file():
            yield path


def members(path: Path) -> Iterator[Member]:
    """The file itself, unpacked, or each file of a zip or tar. Raises one of `DAMAGE`."""
    with unpacked(path) as (plain, raw):
        stream = cast(io.BufferedReader, plain)
        start = stream.peek(512)
        if start.startswith(b"PK\x03\x04"):
            yield from _inside(path, _zipped(stream), raw)
        elif start[257:262] == b"ustar":
            yield from _inside(path, _tarred(stream), raw)
        else:
            yield Member(str(path), stream, raw)


def _inside(path: Path, files: Iterator[tuple[str, Any]], raw: Any) -> Iterator[Member]:
    for name, stream in files:
        if not any(map(_is_litter, PurePosixPath(name).parts)):
            is_packed = stream.peek(2).startswith(b"\x1f\x8b")
            plain: Any = gzip.GzipFile(fileobj=stream, mode="rb") if is_packed else stream
            yield Member(f"{path}/{name}", plain, raw)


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


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name in _LITTER
