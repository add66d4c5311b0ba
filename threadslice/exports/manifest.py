"""The manifest. Each file has a line of its own, so that any number of them can be streamed."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import orjson

from threadslice.exports.corpus import Corpus
from threadslice.exports.folder import entry
from threadslice.output.files import new_file

NAME = "manifest.json"
_OURS = b'{\n  "software": "threadslice '
_ENTRY = b'    {"path":'
_LEFT_BY_FILE_MANAGERS = {".DS_Store", "Thumbs.db", "desktop.ini"}


def write(corpus: Corpus, entries: Iterable[dict[str, Any]], file: IO[bytes]) -> None:
    described = orjson.dumps(corpus.description(), option=orjson.OPT_INDENT_2)
    file.write(described.removesuffix(b"\n}") + b',\n  "files": [')
    for number, each in enumerate(entries):
        file.write((b",\n    " if number else b"\n    ") + orjson.dumps(each))
    file.write(b"\n  ]\n}\n")


def write_beside(corpus: Corpus, path: Path) -> None:
    """Record how a lone file was chosen, if by filters. An earlier record is never left stale."""
    beside = Path(f"{path}.{NAME}")
    if corpus.filters.to_dict() or is_ours(beside):
        with new_file(beside, corpus.database.is_private) as file:
            write(corpus, [entry(path.parent, path.name)], file)


def is_replaceable(folder: Path) -> bool:
    """Whether nothing would be lost: it is absent, empty, or an export that nobody has changed."""
    if not folder.exists():
        return True
    if not folder.is_dir() or folder == Path.cwd():
        return False
    if not is_ours(folder / NAME):
        return not any(_files_under(folder))
    return sum(_unchanged(folder)) + 1 == sum(1 for _ in _files_under(folder))


def is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_OURS)) == _OURS


def _unchanged(folder: Path) -> Iterator[bool]:
    with (folder / NAME).open("rb") as file:
        for line in (line.rstrip(b",\r\n") for line in file if line.startswith(_ENTRY)):
            listed = line[len(_ENTRY) :].split(b'"')[1]
            name = os.fsdecode(listed)
            yield (folder / name).is_file() and orjson.dumps(entry(folder, name)) == line.strip()


def _files_under(folder: str | Path) -> Iterator[str]:
    with os.scandir(folder) as found:
        for each in found:
            if each.is_dir(follow_symlinks=False):
                yield from _files_under(each.path)
            elif each.name not in _LEFT_BY_FILE_MANAGERS:
                yield each.path
