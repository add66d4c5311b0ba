"""Streams one file out of a 7z archive.

py7zr's own extraction pushes 128 MB at a time into a file, so this pulls from its decoders.
"""

import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

_STEP = 1 << 18
_PACKED_STEP = 1 << 15


def is_7z(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(6) == b"7z\xbc\xaf\x27\x1c"


def members(path: Path) -> list[str]:
    """Return the names of an archive's files, or raise one of `READ_ERRORS`."""
    with _archive(path) as (archive, _):
        return [member.filename for member in archive.files if not member.emptystream]


@contextmanager
def unpacked_member(path: Path, name: str) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    with _archive(path) as (archive, raw):
        yield io.BufferedReader(_Member(archive, raw, name), _STEP), raw


@contextmanager
def _archive(path: Path) -> Iterator[tuple[Any, IO[bytes]]]:
    import py7zr

    try:
        with path.open("rb") as raw, py7zr.SevenZipFile(raw) as archive:
            yield archive, raw
    except (py7zr.exceptions.ArchiveError, py7zr.exceptions.PasswordRequired) as fault:
        raise OSError(str(fault.args[-1])) from fault


class _Member(io.RawIOBase):
    def __init__(self, archive: Any, raw: IO[bytes], name: str) -> None:
        member = next(each for each in archive.files if each.filename == name)
        streams = archive.header.main_streams
        index = streams.unpackinfo.folders.index(member.folder)
        packing = streams.packinfo
        raw.seek(archive.afterheader + packing.packpos + packing.packpositions[index])
        self._decoder = member.folder.get_decompressor(packing.packsizes[index])
        self._feed = _Feed(raw)
        # A solid archive packs its files as one stream, so those before this one are unpacked too.
        together = [each for each in archive.files if each.folder is member.folder]
        self._skip = sum(each.uncompressed for each in together if each.id < member.id)
        self._left, self._crc, self._right_crc = member.uncompressed, 0, member.crc32

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "memoryview") -> int:  # type: ignore[override]
        while self._skip:
            self._skip -= len(self._unpack(min(self._skip, _STEP)))
        if not self._left:
            if self._right_crc not in (None, self._crc):
                raise OSError("its checksum is wrong")
            return 0
        plain = self._unpack(min(len(buffer), self._left))
        buffer[: len(plain)] = plain
        self._left -= len(plain)
        self._crc = zlib.crc32(plain, self._crc)
        return len(plain)

    def _unpack(self, most: int) -> bytes:
        self._feed.is_open = False
        while True:
            consumed = self._decoder.consumed
            if plain := self._decoder.decompress(self._feed, most):
                return bytes(plain)
            if self._feed.is_open and self._decoder.consumed == consumed:
                raise OSError("the packed data ends early")
            self._feed.is_open = True


class _Feed:
    """Gives the decoder input only when it has run out: it buffers all that it can read."""

    def __init__(self, raw: IO[bytes]) -> None:
        self.is_open = True
        self._raw = raw

    def read(self, size: int) -> bytes:
        return self._raw.read(min(size, _PACKED_STEP)) if self.is_open else b""
