"""An export's manifest. It lists each file on a line of its own, so that it can be streamed."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import orjson

from slicecore.errors import UsageError
from threadslice.exports.corpus import Corpus
from threadslice.exports.folder import entry, files_under
from threadslice.output.files import new_file

NAME = "manifest.json"
_OURS = b'{\n  "software": "threadslice '
_ENTRY = b'    {"path":'
LEFT_BY_FILE_MANAGERS = {".DS_Store", "Thumbs.db", "desktop.ini"}


def write(corpus: Corpus, entries: Iterable[dict[str, Any]], file: IO[bytes]) -> None:
    described = orjson.dumps(corpus.description(), option=orjson.OPT_INDENT_2)
    file.write(described.removesuffix(b"\n}") + b',\n  "files": [')
    for number, each in enumerate(entries):
        file.write((b",\n    " if number else b"\n    ") + orjson.dumps(each))
    file.write(b"\n  ]\n}\n")


def check_beside(corpus: Corpus, path: Path) -> None:
    """Raise UsageError if the file at `path` needs a manifest beside it and cannot have one."""
    if not corpus.filters.to_dict():
        return
    beside = Path(f"{path}.{NAME}")
    try:
        beside.lstat()
    except FileNotFoundError:
        return
    except OSError as error:
        raise UsageError(
            f"--out: the export's manifest cannot be named {beside}: {error.strerror}. "
            "Choose another --out."
        ) from None
    if not is_ours(beside):
        raise UsageError(
            f"The export's manifest would replace {beside}, which threadslice did not write. "
            "Move that file, or choose another --out."
        )


def write_beside(corpus: Corpus, path: Path) -> None:
    """Write the manifest of a single file, if it was filtered or has an earlier manifest."""
    beside = Path(f"{path}.{NAME}")
    if corpus.filters.to_dict() or is_ours(beside):
        with new_file(beside, corpus.database.is_private) as file:
            write(corpus, [entry(path.parent, path.name)], file)


def is_replaceable(folder: Path) -> bool:
    """Return whether a folder is absent, empty, or an export that nobody has changed."""
    if not folder.exists():
        return True
    if not folder.is_dir() or folder == Path.cwd():
        return False
    if not is_ours(folder / NAME):
        return not any(_user_files(folder))
    return sum(_unchanged(folder)) + 1 == sum(1 for _ in _user_files(folder))


def is_ours(path: Path) -> bool:
    if not os.path.isfile(path):  # noqa: PTH113 (`Path.is_file` raises for too long a name.)
        return False
    with path.open("rb") as file:
        return file.read(len(_OURS)) == _OURS


def _unchanged(folder: Path) -> Iterator[bool]:
    """Yield, for each file in the folder's manifest, whether it still matches its checksum."""
    with (folder / NAME).open("rb") as file:
        for line in (line.rstrip(b",\r\n") for line in file if line.startswith(_ENTRY)):
            listed = line[len(_ENTRY) :].split(b'"')[1]
            name = os.fsdecode(listed)
            yield (folder / name).is_file() and orjson.dumps(entry(folder, name)) == line.strip()


def _user_files(folder: Path) -> Iterator[str]:
    return (name for name in files_under(folder) if Path(name).name not in LEFT_BY_FILE_MANAGERS)
