"""A folder export's files, and their checksums."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import file_digest
from pathlib import Path
from typing import IO, Any

from storage.scratch import SortedFile


class Folder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._names = SortedFile()

    def __enter__(self) -> "Folder":
        return self

    def __exit__(self, *error: object) -> None:
        self._names.close()

    @contextmanager
    def file(self, name: str) -> Iterator[IO[bytes]]:
        path = self._path / _on_disk(name)
        path.parent.mkdir(exist_ok=True)
        self._names.add(name)
        with path.open("xb") as file:
            yield file

    def entries(self) -> Iterator[dict[str, Any]]:
        return (entry(self._path, _on_disk(name)) for name, _ in self._names)


def _on_disk(name: str) -> str:
    """Files are named in UTF-8, whatever the locale."""
    return os.fsdecode(name.encode())


def entry(folder: Path, name: str) -> dict[str, Any]:
    with (folder / name).open("rb") as file:
        checksum = file_digest(file, "sha256").hexdigest()
        listed = os.fsencode(name).decode(errors="replace")
        return {"path": listed, "bytes": file.tell(), "sha256": checksum}
