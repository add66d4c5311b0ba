"""Holds a packed file's rows back until its checksum has passed, so that it is unpacked once.

Changed bytes can unpack as false rows, and the checksum that shows it comes at the file's end.
"""

import marshal
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, replace
from typing import IO, Any

from harvesters.kit.lines import LineReader, ReadPosition
from slicecore.adapter import Checkpoint
from slicecore.files import is_corruption, zstd

_MOST_BYTES_HELD = 512 << 20  # Before packing. They take about a sixth of that on disk.
_BYTES_BETWEEN_REPORTS = 512 << 20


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

    def run(
        self, parse: Callable[[bytes], Any], prefilter: Callable[[list[bytes]], Iterable[bytes]]
    ) -> Iterator[Checkpoint]:
        """Read to the file's end. The checkpoints show progress, and resume from the start."""
        ahead = LineReader(self._reader.dump, asdict(self._reader.position))
        held, reported = 0, ahead.position.offset
        self.holds_all = True
        for batch in ahead.batches(parse, lambda lines: prefilter(lines) if self.holds_all else ()):
            if self.holds_all:
                content = marshal.dumps((batch, asdict(ahead.position)))
                self._sizes.append(self._spool.write(zstd.compress(content, level=1)))
                held += len(content)
                self.holds_all = held < _MOST_BYTES_HELD
            if ahead.position.offset - reported >= _BYTES_BETWEEN_REPORTS:
                reported = ahead.position.offset
                yield replace(self._reader.checkpoint(), done=ahead.done)
        self._reader.done = ahead.done
        if is_corruption(ahead.fault):
            self.corruption = ahead.fault

    def batches(self) -> Iterator[list[Any]]:
        """Yield the batches that are held, and move the reader past each."""
        self._spool.seek(0)
        for size in self._sizes:
            batch, position = marshal.loads(zstd.decompress(self._spool.read(size)))
            self._reader.position = ReadPosition(**position)
            yield batch
