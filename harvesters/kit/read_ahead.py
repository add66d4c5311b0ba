"""Holds a packed file's rows back until its checksum has passed, so that it is unpacked once.

Changed bytes can unpack as false rows, and the checksum that shows it comes at the file's end.
"""

import marshal
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, replace
from io import BytesIO
from typing import IO, Any, Self

from harvesters.kit.lines import Dump, LineReader, ReadPosition
from slicecore.adapter import Checkpoint
from slicecore.files import is_corruption, zstd

_MOST_BYTES_HELD = 512 << 20  # Before packing. They take about a sixth of that on disk.
_MOST_BYTES_IN_MEMORY = 128 << 20
_BYTES_BETWEEN_REPORTS = 512 << 20
Parse = Callable[[bytes], Any]
Prefilter = Callable[[list[bytes]], Iterable[bytes]]


class ReadAhead:
    """Keeps the rows from a reader's position on in `spool`, a temporary file.

    `corruption` is what `run` found wrong with the file, or "".
    """

    def __init__(self, reader: LineReader, spool: IO[bytes]) -> None:
        self.corruption = ""
        self.holds_all = False
        self._reader = reader
        self._spool = spool
        self._sizes: list[int] = []

    def run(self, parse: Parse, prefilter: Prefilter) -> Iterator[Checkpoint]:
        """Read to the file's end. The checkpoints show progress, and resume from the start."""
        ahead = LineReader(self._reader.dump, asdict(self._reader.position))
        held, reported = 0, ahead.position.offset
        most = _MOST_BYTES_IN_MEMORY if isinstance(self._spool, BytesIO) else _MOST_BYTES_HELD
        self.holds_all = True
        for batch in ahead.batches(parse, lambda lines: prefilter(lines) if self.holds_all else ()):
            if self.holds_all:
                content = marshal.dumps((batch, asdict(ahead.position)))
                self._sizes.append(self._spool.write(zstd.compress(content, level=1)))
                held += len(content)
                self.holds_all = held < most
            if ahead.position.offset - reported >= _BYTES_BETWEEN_REPORTS:
                reported = ahead.position.offset
                yield replace(self._reader.checkpoint(), done=ahead.done)
        self._reader.done = ahead.done
        if is_corruption(ahead.fault):
            self.corruption = ahead.fault

    @classmethod
    def of_whole(cls, dump: Dump, parse: Parse, prefilter: Prefilter) -> Self:
        """Read a file from its top into memory, so that another process can send the result."""
        ahead = cls(LineReader(dump), BytesIO())
        list(ahead.run(parse, prefilter))
        return ahead

    def continue_with(self, reader: LineReader) -> Self:
        """Have the batches move this reader, which stands at the top of the same file."""
        reader.done, self._reader = self._reader.done, reader
        return self

    def batches(self) -> Iterator[list[Any]]:
        """Yield the batches that are held, and move the reader past each."""
        self._spool.seek(0)
        for size in self._sizes:
            batch, position = marshal.loads(zstd.decompress(self._spool.read(size)))
            self._reader.position = ReadPosition(**position)
            yield batch
