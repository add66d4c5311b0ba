"""Streams the lines of a large file in batches, with checkpoints and a count of bad lines.

def read(reader):
    for rows in reader.batches(json_object):
        yield from records_of(rows)
        yield reader.checkpoint()
    yield from reader.gaps()

line_pass("posts", Dump.of(path), read)
"""

import codecs
import io
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar

import orjson

from harvesters.kit.passes import Pass
from slicecore.adapter import Checkpoint, Output
from slicecore.errors import SourceError
from slicecore.files import READ_ERRORS, unpacked
from slicecore.limits import admit_json
from slicecore.records import Gap, Reason

T = TypeVar("T")
LONGEST_LINE = 8 << 20
_BLOCK = 1 << 18
_BATCH_LINES = 2000
_BATCH_KEPT_BYTES = 2 << 20
_BATCH_READ_BYTES = 128 << 20
# What parsing a row of the wrong shape raises.
UNREADABLE = (ValueError, KeyError, TypeError, OverflowError, RecursionError)
NOT_UTF8 = "not UTF-8: if the file has another encoding, save it as UTF-8"
SMALLER_WINDOW = (
    "Use a machine with 3 GB free, or recompress the file there once: "
    "zstd -dc --long=31 FILE.zst | zstd -o SMALL.zst"
)


@dataclass(frozen=True)
class Dump:
    """`open` gives the plain bytes, and a raw file of `size` whose `tell()` measures progress."""

    name: str
    size: int
    open: Callable[[], AbstractContextManager[tuple[IO[bytes], IO[bytes]]]]

    @classmethod
    def of(cls, path: Path) -> "Dump":
        return cls(str(path), path.stat().st_size, partial(unpacked, path))


@dataclass
class ReadPosition:
    """How far a file has been read, in unpacked bytes and in lines, and what was wrong so far."""

    offset: int = 0
    lines: int = 0
    bad_lines: int = 0
    first_bad: str = ""
    damage: str = ""
    is_closed: bool = False  # For a format with an end mark: whether that came last.


class LineReader:
    """With another `separator`, such as `<`, a "line" is what stands between two of them."""

    def __init__(self, dump: Dump, resumed: Any = None, separator: bytes = b"\n") -> None:
        self.position = ReadPosition(**(resumed or {}))
        self.dump = dump
        self._separator = separator
        self.done = 0
        self.fault = ""  # What ended the reading early.

    def batches(
        self,
        parse: Callable[[bytes], T | None],
        prefilter: Callable[[list[bytes]], Iterable[bytes]] = iter,
    ) -> Iterator[list[T]]:
        """Parse the lines that pass `prefilter`, and count those on which `parse` fails."""
        batch: list[T] = []
        kept, began = 0, self.position.offset
        for lines in self.blocks():
            for line in prefilter(lines):
                try:
                    row = None if line.isspace() else parse(line)
                except UNREADABLE as fault:
                    before = [] if self.position.bad_lines else lines[: lines.index(line)]
                    self.count_bad(self._where(before), fault)
                    continue
                if row is not None:
                    batch.append(row)
                    kept += len(line)
            self.position.lines += self._newlines(lines)
            is_full = len(batch) >= _BATCH_LINES or kept >= _BATCH_KEPT_BYTES
            if is_full or self.position.offset - began >= _BATCH_READ_BYTES:
                yield batch
                batch, kept, began = [], 0, self.position.offset
        yield batch

    def blocks(self) -> Iterator[list[bytes]]:
        """Yield lists of whole lines. A damaged file ends early, and `gaps` then says where."""
        try:
            with self.dump.open() as (plain, raw):
                for lines in self._whole_lines(_after(_as_utf8(plain), self.position.offset)):
                    self.done = raw.tell()
                    yield lines
        except READ_ERRORS as fault:
            self.fault = str(fault)
            self.position.damage = (
                f"cut off or damaged after line {self.position.lines:,} ({fault})"
            )
        except MemoryError:
            raise SourceError(
                f"{self.dump.name}: out of memory while unpacking it. A zstd frame can demand "
                f"2 GiB. {SMALLER_WINDOW}"
            ) from None

    def count_bad(self, where: str, fault: Exception) -> None:
        self.position.bad_lines += 1
        self.position.first_bad = self.position.first_bad or f"{where} ({fault_of(fault)})"

    def checkpoint(self) -> Checkpoint:
        return Checkpoint([asdict(self.position)], self.done, self.dump.size)

    def gaps(self) -> Iterator[Gap]:
        position, faults = self.position, []
        if position.damage:
            faults.append(f"{position.damage}: get the file again")
        if count := position.bad_lines:
            noun = "bad line" if count == 1 else "bad lines"
            faults.append(f"{count:,} {noun} left out, the first at {position.first_bad}")
        if faults:
            yield Gap(Reason.BAD_INPUT, self.dump.name, "; ".join(faults), retry=False)

    def _whole_lines(self, chunks: Iterator[bytes]) -> Iterator[list[bytes]]:
        begun = bytearray()
        too_long = False
        for chunk in chunks:
            lines = self._split(chunk)
            if self._separator not in chunk:
                too_long = too_long or len(begun) > LONGEST_LINE
                if too_long:
                    self.position.offset += len(chunk)
                else:
                    begun += chunk
                continue
            rest = lines.pop()
            self.position.offset += len(begun) + len(chunk) - len(rest)
            lines[0] = self._too_long() if too_long else bytes(begun) + lines[0]
            begun, too_long = bytearray(rest), False
            yield lines
        if begun:
            self.position.offset += len(begun)
            yield [self._too_long() if too_long else bytes(begun)]

    def _split(self, chunk: bytes) -> list[bytes]:
        """The last piece is the start of a line that the next chunk goes on with."""
        if self._separator != b"\n":
            return chunk.split(self._separator)
        lines = io.BytesIO(chunk).readlines()  # Several times as fast as `split`.
        if chunk.endswith(b"\n"):
            lines.append(b"")
        return lines

    def _newlines(self, lines: list[bytes]) -> int:
        return len(lines) if self._separator == b"\n" else b"".join(lines).count(b"\n")

    def _too_long(self) -> bytes:
        self.count_bad(self._where([]), ValueError(f"longer than {LONGEST_LINE >> 20} MB"))
        return b"\n"

    def _where(self, before: list[bytes]) -> str:
        return f"line {self.position.lines + self._newlines(before) + 1:,}"


def line_pass(
    name: str, dump: Dump, read: Callable[[LineReader], Iterable[Output]], separator: bytes = b"\n"
) -> Pass:
    """Make a pass that gives `read` a reader at the top of the file, or at its last checkpoint."""
    return Pass(name, lambda resumed=None: read(LineReader(dump, resumed, separator)), dump.size)


def fault_of(error: Exception) -> str:
    """Say in a few words why a row could not be parsed."""
    return f"no {error.args[0]}" if isinstance(error, KeyError) else str(error)[:100]


def json_object(line: bytes) -> dict[str, Any]:
    """Parse a line that holds one JSON object, or raise ValueError."""
    admit_json(line)
    try:
        row = orjson.loads(line)
    except orjson.JSONDecodeError:
        try:  # Real dumps hold half surrogate pairs and runs of NUL, which orjson refuses.
            row = json.loads(text_of(line).strip("\0"))
        except json.JSONDecodeError:
            raise ValueError("not JSON") from None
    if not isinstance(row, dict):
        raise ValueError("not a JSON object")
    return row


def text_of(line: bytes) -> str:
    """Decode a line, or raise ValueError. Replacing bytes would change a post's words unnoticed."""
    try:
        return line.decode("utf-8-sig", "surrogatepass")
    except UnicodeDecodeError:
        raise ValueError(NOT_UTF8) from None


def _as_utf8(plain: Any) -> Iterator[bytes]:
    chunks = _chunks(plain)
    if not plain.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return chunks
    # One release of Stack Exchange's dump is in UTF-16.
    return map(str.encode, codecs.iterdecode(chunks, "utf-16", "replace"))


def _chunks(plain: Any) -> Iterator[bytes]:
    """Yield all bytes up to any damage. `read` would drop those of the damaged block."""
    pieces, size = [], 0
    try:
        while piece := plain.read1(_BLOCK):
            pieces.append(piece)
            if (size := size + len(piece)) >= _BLOCK // 2:  # One piece alone needs no copy.
                yield b"".join(pieces)
                pieces, size = [], 0
    except READ_ERRORS:
        yield b"".join(pieces)
        raise
    yield b"".join(pieces)


def _after(chunks: Iterator[bytes], offset: int) -> Iterator[bytes]:
    for chunk in chunks:
        if offset < len(chunk):
            yield chunk[offset:]
            break
        offset -= len(chunk)
    yield from chunks
