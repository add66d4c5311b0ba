"""Opening the user's files, compressed or not."""

import bz2
import gzip
import io
import lzma
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote_from_bytes, unquote_to_bytes

_ZSTD_WINDOW = 2**31  # Reddit's dumps declare this much.
_CHUNK = 1 << 17
_ESCAPED = "percent-encoded:"


class Damaged(OSError):
    """A zstd stream is cut off or corrupt."""


# What reading a cut-off or corrupt file raises.
READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError)


def compression_of(path: Path) -> str | None:
    """By the first bytes, since names are often wrong."""
    with path.open("rb") as file:
        start = file.read(6)
    magic = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd"}
    magic[b"\x50\x2a\x4d\x18"] = "zstd"  # pzstd begins with a frame to be skipped.
    return next((name for mark, name in magic.items() if start.startswith(mark)), None)


def zstd_window(path: Path) -> int:
    """The memory that the file's first zstd frame demands. 0 for any other file."""
    import zstandard

    with path.open("rb") as file, suppress(zstandard.ZstdError):
        return zstandard.get_frame_parameters(file.read(18)).window_size
    return 0


@contextmanager
def unpacked(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The file's plain bytes, and the raw file, whose `tell()` measures progress."""
    openers: dict[str | None, Callable[[IO[bytes]], Any]] = {
        "gzip": gzip.open,
        "bz2": bz2.open,
        "xz": lzma.open,
        "zstd": lambda raw: io.BufferedReader(_ZstdFrames(raw), _CHUNK),
        None: nullcontext,
    }
    with path.open("rb") as raw, openers[compression_of(path)](raw) as plain:
        yield plain, raw


def path_text(path: str | Path) -> str:
    """A path as text that any database can store. `path_from` gives it back, UTF-8 or not."""
    text = str(path)
    try:
        text.encode()
    except UnicodeEncodeError:
        return _ESCAPED + quote_from_bytes(os.fsencode(text))
    return text


def path_from(text: str) -> Path:
    if text.startswith(_ESCAPED):
        return Path(os.fsdecode(unquote_to_bytes(text.removeprefix(_ESCAPED))))
    return Path(text)


def fingerprint(path: Path) -> str:
    """Part of a task's key, so that a file that was replaced is read again."""
    return f"{path_text(path)}:{path.stat().st_size}"


class _ZstdFrames(io.RawIOBase):
    """zstandard's own stream reader ends quietly on a cut-off file. This one raises."""

    _STEP = 1 << 12  # Bounds what one step can unpack to, at about 128 MB.

    def __init__(self, raw: IO[bytes]) -> None:
        import zstandard

        self._raw = raw
        self._error = zstandard.ZstdError
        self._decompressor = zstandard.ZstdDecompressor(max_window_size=_ZSTD_WINDOW)
        self._frame = self._decompressor.decompressobj()
        self._ready = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "memoryview") -> int:  # type: ignore[override]
        while not self._ready:
            packed = (self._frame.eof and self._frame.unused_data) or self._raw.read(self._STEP)
            if not packed and self._frame.eof:
                return 0
            if not packed:
                raise Damaged("the file ends in the middle of a zstd frame")
            if self._frame.eof:
                self._frame = self._decompressor.decompressobj()
            self._ready = memoryview(self._unpack(packed))
        size = min(len(buffer), len(self._ready))
        buffer[:size], self._ready = self._ready[:size], self._ready[size:]
        return size

    def _unpack(self, packed: bytes) -> bytes:
        try:
            return self._frame.decompress(packed)
        except self._error as error:
            if "memory" in str(error).lower():
                raise MemoryError(str(error)) from error
            raise Damaged(str(error)) from error
