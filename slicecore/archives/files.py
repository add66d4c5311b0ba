"""Archive files of any known format, recognised by their content."""

import io
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import IO

from slicecore.archives import indexes
from slicecore.archives.capture import Capture, Tally
from slicecore.archives.frames import FrameReader, Place
from slicecore.archives.indexes import Keep, Sift
from slicecore.archives.records import MOST_BYTES, ArchiveRecord, read_records
from slicecore.errors import UsageError

KNOWN_FORMATS = (
    "WARC, ARC, WACZ, CDX, CDXJ and ClueWeb id-to-URL maps, plain or packed with gzip, bzip2, xz "
    "or zstd. An index must be UTF-8 text, and a map must have the id first and then the URL"
)
_ENOUGH_FOR_HEADERS = 1 << 18
_SAMPLE = 1 << 14
_PART_NAME = re.compile(r"\.(w?arc|cdxj?|txt)(\.\w+)?$", re.IGNORECASE)
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)


class Format(StrEnum):
    WARC = "WARC"
    ARC = "ARC"
    WACZ = "WACZ"
    CDX = "CDX"
    CDXJ = "CDXJ"
    ID_MAP = "id-to-URL map"


HOLD_PAGES = (Format.WARC, Format.ARC, Format.WACZ)
_INDEXES = {
    Format.CDX: (indexes.CDX_LINE, indexes.read_cdx),
    Format.CDXJ: (indexes.CDXJ_LINE, indexes.read_cdx),
    Format.ID_MAP: (indexes.MAP_LINE, indexes.read_id_map),
}
_SIGNS = {
    Format.WARC: rb"\A\s*WARC/\d\.\d+\r?\n",
    Format.ARC: rb"\Afiledesc://",
    Format.CDXJ: rb'^\S+ \d{4,17} \{|^\{"urlkey"',
    Format.CDX: rb"\A\s*CDX( \w)+|^\S+[ \t]\d{14}[ \t]\S+([ \t]\S+){4,8}\r?$",
    Format.ID_MAP: rb'^"?(?i:clueweb)\d\d-[\w-]+[ \t,;"]+http',
}


def format_of(path: Path) -> Format | None:
    """Recognise a file's format. A zip file that holds archive files counts as WACZ."""
    with path.open("rb") as raw:
        if raw.read(4) != b"PK\x03\x04":
            return _format_in(raw)
    try:
        return Format.WACZ if next(_parts(path), None) else None
    except _ZIP_ERRORS:
        return None


def known_format(path: Path) -> Format:
    if found := format_of(path):
        return found
    raise UsageError(f"{path} is in no archive format that is known. These are: {KNOWN_FORMATS}.")


def records(
    path: Path,
    tally: Tally | None = None,
    *,
    most_bytes: int = MOST_BYTES,
    resume_at: tuple[str, Place] | None = None,
) -> Iterator[ArchiveRecord]:
    """Yield the records of a WARC, ARC or WACZ. `resume_at` is a record's `part` and `place`."""
    tally = tally or Tally()
    parts = [(part, kind) for part, kind in _known_parts(path) if kind in HOLD_PAGES]
    if not parts:
        raise UsageError(f"{path} is an index, and holds no pages. Give the WARC files themselves.")
    first, start = resume_at or (parts[0][0], None)
    names = [part for part, _ in parts]
    for part, kind in parts[names.index(first) :]:
        with open_part(path, part) as raw:
            plain = FrameReader(raw, start if part == first else None)
            for record in read_records(plain, tally, most_bytes, kind == Format.ARC):
                record.part = part
                tally.reached(raw.tell())
                yield record


def captures(
    path: Path, tally: Tally | None = None, keep: Keep = bool, sift: Sift | None = None
) -> Iterator[Capture]:
    """Yield the captures in a file of any known format. `keep` and `sift` rule URLs out early."""
    tally = tally or Tally()
    parts = _known_parts(path)
    with_pages = [(part, kind) for part, kind in parts if kind in HOLD_PAGES]
    # The records know ids that an index of them does not, and an index can be out of date.
    for part, kind in with_pages or parts:
        with open_part(path, part) as raw:
            if kind in HOLD_PAGES:
                yield from _recorded(raw, kind, tally, keep)
            else:
                yield from _indexed(raw, kind, tally, keep, sift)


@contextmanager
def open_part(path: Path, part: str) -> Iterator[IO[bytes]]:
    """Open a file within a zip so that it can seek. An empty `part` is the file itself."""
    if not part:
        with path.open("rb") as raw:
            yield raw
        return
    with zipfile.ZipFile(path) as archive, path.open("rb") as raw:
        info = archive.getinfo(part)
        if info.compress_type == zipfile.ZIP_STORED:
            yield io.BufferedReader(_Stored(raw, info))
            return
        with archive.open(info) as packed, tempfile.TemporaryFile() as copy:
            try:
                shutil.copyfileobj(packed, copy)
            except _ZIP_ERRORS:
                copy.write(b"\ndamaged")  # For the reader to count.
            yield copy


def _known_parts(path: Path) -> list[tuple[str, Format]]:
    found = known_format(path)
    return list(_parts(path)) if found == Format.WACZ else [("", found)]


def _indexed(
    raw: IO[bytes], kind: Format, tally: Tally, keep: Keep, sift: Sift | None
) -> Iterator[Capture]:
    line_pattern, read = _INDEXES[kind]
    batches = _batches(raw, tally)
    if kind == Format.ID_MAP:
        batches = indexes.without_further_columns(batches)
    if sift:
        batches = indexes.sifted(batches, line_pattern, tally, sift)
    return read(batches, tally, keep)


def _batches(raw: IO[bytes], tally: Tally) -> Iterator[list[str]]:
    for lines in indexes.lines_of(plain := FrameReader(raw), tally):
        tally.reached(raw.tell())
        yield lines
    tally.broken += plain.was_broken


def _recorded(raw: IO[bytes], kind: Format, tally: Tally, keep: Keep) -> Iterator[Capture]:
    plain = FrameReader(raw)
    for record in read_records(plain, tally, _ENOUGH_FOR_HEADERS, kind == Format.ARC):
        tally.reached(raw.tell())
        if record.is_page and keep(record.url):
            yield record.capture()
    tally.broken += plain.was_broken


def _format_in(raw: IO[bytes]) -> Format | None:
    plain = FrameReader(raw)
    start = plain.read(_SAMPLE)
    if not start and plain.mend():
        start = plain.read(_SAMPLE)
    start = start.removeprefix(b"\xef\xbb\xbf").replace(b"\r", b"\n")
    return next((kind for kind, sign in _SIGNS.items() if re.search(sign, start, re.M)), None)


def _parts(path: Path) -> Iterator[tuple[str, Format]]:
    with zipfile.ZipFile(path) as archive:
        names = sorted(filter(_PART_NAME.search, archive.namelist()))
    for name in names:
        with open_part(path, name) as raw:
            kind = _format_in(raw)
        if kind:
            yield name, kind


class _Stored(io.RawIOBase):
    """Reads an uncompressed file of a zip. Before Python 3.12, zipfile seeks by reading."""

    def __init__(self, raw: IO[bytes], info: zipfile.ZipInfo) -> None:
        raw.seek(info.header_offset + 26)
        name_and_extra = sum(int.from_bytes(raw.read(2), "little") for _ in range(2))
        self._raw, self._start = raw, info.header_offset + 30 + name_and_extra
        self._end = self._start + info.file_size
        raw.seek(self._start)

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._raw.seek(offset if whence else self._start + offset, whence) - self._start

    def readinto(self, buffer: "memoryview") -> int:  # type: ignore[override]
        data = self._raw.read(max(min(len(buffer), self._end - self._raw.tell()), 0))
        buffer[: len(data)] = data
        return len(data)
