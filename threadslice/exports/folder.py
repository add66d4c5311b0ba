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


def files_under(folder: Path) -> Iterator[str]:
    """Yield the relative name of each file. Unlike `rglob`, this holds no list of them."""
    with os.scandir(folder) as children:
        for child in children:
            if child.is_dir(follow_symlinks=False):
                yield from (f"{child.name}/{name}" for name in files_under(Path(child)))
            else:
                yield child.name


def _on_disk(name: str) -> str:
    """Return the name to open so that the file is named in UTF-8, whatever the locale."""
    return os.fsdecode(name.encode())


def entry(folder: Path, name: str) -> dict[str, Any]:
    """Return a file's entry in the manifest: its path, size and checksum."""
    with (folder / name).open("rb") as file:
        checksum = file_digest(file, "sha256").hexdigest()
        listed = os.fsencode(name).decode(errors="replace")
        return {"path": listed, "bytes": file.tell(), "sha256": checksum}
