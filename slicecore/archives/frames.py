"""Unpacks an archive file frame by frame, so that reading can skip damage and can seek."""

import bz2
import lzma
import zlib
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any, NamedTuple

from slicecore.files import READ_ERRORS, ZSTD_OPTIONS, zstd

_GZIP = b"\x1f\x8b\x08"
_ZSTD = b"\x28\xb5\x2f\xfd"
_ZSTD_DICTIONARY = b"\x5d\x2a\x4d\x18"
_LARGEST_DICTIONARY = 1 << 25
_CHUNK = 1 << 18
_LONGEST_LINE = 1 << 16

# Plain bytes, or the file offset at which a frame starts, or None where some were lost.
Piece = bytes | int | None


class Place(NamedTuple):
    """`skip` plain bytes into the frame at `offset`, which is `position` in all the plain bytes."""

    offset: int = 0
    skip: int = 0
    position: int = 0


class FrameReader:
    """A stream of unpacked bytes. Reads stop at damage, and go on behind it after `mend`."""

    def __init__(self, raw: IO[bytes], start: Place | None = None) -> None:
        start = start or Place()
        codec = _codec(raw)
        raw.seek(start.offset)
        self._pieces = _frames(raw, codec) if codec else iter(lambda: raw.read(_CHUNK), b"")
        self._is_packed = codec is not None
        self._frames: list[tuple[int, int]] = []
        self._buffer, self._at = b"", 0
        self._end = start.position - start.skip
        self.is_broken = self.was_broken = False
        self.skip(start.skip)

    def place(self) -> Place:
        self.peek(1)
        position = self._end - len(self._buffer) + self._at
        if not self._is_packed or not self._frames:
            return Place(position, 0, position)
        del self._frames[: max(bisect_right(self._frames, (position, 1 << 62)) - 1, 0)]
        began, offset = self._frames[0]
        return Place(offset, position - began, position)

    def mend(self) -> bool:
        """Let reading go on past damage. Return whether it had stopped at any."""
        was_broken, self.is_broken = self.is_broken, False
        return was_broken

    def peek(self, size: int) -> bytes:
        while len(self._buffer) - self._at < size and self._fill():
            pass
        return self._buffer[self._at : self._at + size]

    def read(self, size: int) -> bytes:
        return b"".join(self.chunks(size))

    def skip(self, size: int) -> int:
        return sum(map(len, self.chunks(size)))

    def chunks(self, size: int = 1 << 62) -> Iterator[bytes]:
        while size > 0 and (self._at < len(self._buffer) or self._fill()):
            chunk = self._buffer[self._at : self._at + min(size, _CHUNK)]
            self._at += len(chunk)
            size -= len(chunk)
            yield chunk

    def readline(self) -> bytes:
        while (end := self._buffer.find(b"\n", self._at, self._at + _LONGEST_LINE)) < 0:
            if len(self._buffer) - self._at >= _LONGEST_LINE or not self._fill():
                return self.read(_LONGEST_LINE)
        line, self._at = self._buffer[self._at : end + 1], end + 1
        return line

    def unread(self, data: bytes) -> None:
        if len(data) <= self._at:
            self._at -= len(data)
        else:
            self._buffer, self._at = data + self._buffer[self._at :], 0

    def _fill(self) -> bool:
        if self.is_broken:
            return False
        for piece in self._pieces:
            if isinstance(piece, int):
                self._frames.append((self._end, piece))
            elif piece is None:
                self.is_broken = self.was_broken = True
                break
            elif piece:
                self._buffer, self._at = self._buffer[self._at :] + piece, 0
                self._end += len(piece)
                return True
        return False


class _Codec(NamedTuple):
    magic: bytes
    new: Callable[[], Any]
    step: int  # So few packed bytes at a time that no step can fill the memory.
    is_bounded: bool = False  # Whether `decompress` takes a largest size, and keeps the rest.


def _codec(raw: IO[bytes]) -> _Codec | None:
    raw.seek(0)
    start = raw.read(8)
    if start.startswith(_GZIP):
        return _Codec(_GZIP, lambda: zlib.decompressobj(31), 1 << 14)
    if start.startswith(b"BZh"):
        return _Codec(b"BZh", bz2.BZ2Decompressor, 1 << 16, True)
    if start.startswith(b"\xfd7zXZ"):
        return _Codec(b"\xfd7zXZ", lzma.LZMADecompressor, 1 << 16, True)
    if start.startswith(_ZSTD) or _is_skippable(start):
        new = partial(zstd.ZstdDecompressor, _dictionary(raw, start), ZSTD_OPTIONS)
        return _Codec(_ZSTD, new, 1 << 14, True)
    return None


def _is_skippable(start: bytes) -> bool:
    return start[1:4] == _ZSTD_DICTIONARY[1:] and start[0] >> 4 == 5


def _dictionary(raw: IO[bytes], start: bytes) -> zstd.ZstdDict | None:
    """Return the dictionary, compressed or not, with which a .warc.zst may begin."""
    if not start.startswith(_ZSTD_DICTIONARY):
        return None
    content = raw.read(min(int.from_bytes(start[4:], "little"), _LARGEST_DICTIONARY))
    try:
        if content.startswith(_ZSTD):
            content = zstd.ZstdDecompressor().decompress(content, _LARGEST_DICTIONARY)
        dictionary = zstd.ZstdDict(content, is_raw=True)
        zstd.ZstdDecompressor(dictionary)
    except (zstd.ZstdError, ValueError):
        return None  # The frames that need it will count as damaged.
    return dictionary


def _frames(raw: IO[bytes], codec: _Codec) -> Iterator[Piece]:
    offset: int | None = raw.tell()
    while offset is not None:
        raw.seek(offset)
        start = raw.read(8)
        if not start:
            return
        if _is_skippable(start):
            offset += 8 + int.from_bytes(start[4:], "little")
        elif not start.strip(b"\0"):  # Padding.
            offset = _find(raw, codec.magic, offset)
        else:
            raw.seek(offset)
            yield offset
            try:
                yield from _frame(raw, codec)
                offset = raw.tell()
            except READ_ERRORS:
                yield None
                offset = _find(raw, codec.magic, offset + 1)


def _frame(raw: IO[bytes], codec: _Codec) -> Iterator[bytes]:
    """Unpack one frame and leave `raw` at its end. The last piece waits for the checksum."""
    unpacker, held = codec.new(), b""
    limit = [_CHUNK] if codec.is_bounded else []
    while not unpacker.eof:
        needs_input = not codec.is_bounded or unpacker.needs_input
        packed = raw.read(codec.step) if needs_input else b""
        if needs_input and not packed:
            yield held
            raise EOFError
        if plain := unpacker.decompress(packed, *limit):
            yield held
            held = plain
    raw.seek(raw.tell() - len(unpacker.unused_data))
    yield held


def _find(raw: IO[bytes], magic: bytes, offset: int) -> int | None:
    raw.seek(offset)
    while len(chunk := raw.read(_CHUNK)) >= len(magic):
        if (at := chunk.find(magic)) >= 0:
            return offset + at
        offset = raw.seek(offset + len(chunk) - len(magic) + 1)
    return None
