"""A table as numbered files of gzipped JSON Lines."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import orjson

from slicecore.errors import ThreadsliceError
from threadslice.output.files import packed
from threadslice.releases.bag import refuse
from threadslice.releases.layout import LIMITS, MOST_BYTES, is_too_large, shard_folder

SHARD_BYTES = 256 << 20  # Before compression.


class ShardWriter(ExitStack):
    """Writes rows, and begins a new file when one is full. A table without rows has no file."""

    def __init__(self, folder: Path, table: str) -> None:
        super().__init__()
        self.rows = 0
        self._folder = folder / shard_folder(table)
        self._table = table
        self._shards = 0
        self._room = 0

    def add(self, row: dict[str, Any]) -> bytes:
        """Write a row, and return it as it was written."""
        line = orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z)
        if is_too_large(line):
            raise ThreadsliceError(
                f"{row.get('id')} of {row['source']} has more than {LIMITS}, the most "
                "that a release allows. Leave it out with a filter, or remove it with `forget`."
            )
        if self._room <= 0:
            self._begin_shard()
        self._room -= self._file.write(line)
        self.rows += 1
        return line

    def _begin_shard(self) -> None:
        self.close()
        self._folder.mkdir(parents=True, exist_ok=True)
        path = self._folder / f"{self._table}-{self._shards:05}.jsonl.gz"
        self._file = self.enter_context(packed(self.enter_context(path.open("xb")), path))
        self._shards += 1
        self._room = SHARD_BYTES


def read_table(folder: Path, names: list[str], table: str) -> Iterator[dict[str, Any]]:
    """Yield a table's rows from those of the checked files, `names`, that belong to it."""
    for name in names:
        if not name.startswith(shard_folder(table)):
            continue
        try:
            with gzip.open(folder / name) as file:
                while line := file.readline(MOST_BYTES + 1):
                    if is_too_large(line):
                        refuse(folder, f"{name} has a row of more than {LIMITS}")
                    if not line.startswith(b"{"):
                        refuse(folder, f"{name} has a line that is no row")
                    yield orjson.loads(line)
        except (gzip.BadGzipFile, EOFError, zlib.error, orjson.JSONDecodeError) as error:
            refuse(folder, f"{name} is not gzipped JSON Lines: {error}")
