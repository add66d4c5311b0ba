"""Writes a file or a folder whole or not at all, and never over something that is in use."""

import gzip
import os
import shutil
import sqlite3
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, cast

import sqlalchemy as sa

from slicecore.errors import ThreadsliceError, UsageError
from storage.database import Database
from storage.schema import warc_files
from storage.sqlite_file import is_database
from storage.warc.files import locate
from storage.write.sources import stored_settings
from threadslice.cli.terminal import printable
from threadslice.output.drafts import draft_folder
from threadslice.output.key_guard import refuse_key

STANDARD_OUTPUT = "-"


def checked_path(database: Database, out: str | Path, also_used: Sequence[Path] = ()) -> Path:
    """Resolve `out`. Raise UsageError if writing there would replace an input or a key."""
    path = Path(out).expanduser()
    if _is_device(path):
        return path
    path = path.resolve()
    for used in (*_inputs(database), *also_used):
        if path == used.resolve() or (path.is_file() and used.exists() and _is_in(path, used)):
            raise UsageError(f"--out would overwrite {path}, which is in use: choose another name")
    if not path.parent.is_dir():
        raise UsageError(f"--out: there is no folder {path.parent}. Make it first.")
    if path.is_file() and is_database(path):
        raise UsageError(f"--out would overwrite {out}, which is a database: choose another name")
    refuse_key(path)
    return path


@contextmanager
def new_file(
    path: Path | None, private: bool = False, is_packed: bool = False
) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` once it is whole. None is standard output.

    A name that ends in `.gz` is compressed, unless what is written `is_packed` already. A
    `private` file can be read by its owner alone. Any other keeps the permissions of the file
    that it replaces.
    """
    if path is None:
        if private:
            _restrict_redirected_output()
        yield cast(IO[bytes], _Terminal()) if sys.stdout.isatty() else sys.stdout.buffer
        sys.stdout.flush()
    elif _is_device(path):
        with path.open("wb") as file:
            yield file
    elif path.is_dir():
        raise UsageError(f"--out: {path} is a folder. Name a file.")
    else:
        refuse_key(path)
        with _draft(path) as draft:
            with (
                draft.open("wb") as file,
                nullcontext(file) if is_packed else packed(file, path) as content,
            ):
                yield content
            _set_permissions(draft, path, private)
            draft.replace(path)


@contextmanager
def new_folder(path: Path, private: bool = False) -> Iterator[Path]:
    """Give a folder that takes the place of `path` once it is whole."""
    with _draft(path) as draft:
        draft.mkdir()
        yield draft
        _set_permissions(draft, path, private)
        old = draft.with_name("old")
        try:
            if path.exists():
                path.rename(old)
            draft.rename(path)
        finally:
            if old.exists() and not path.exists():
                old.rename(path)


@contextmanager
def plain_errors(database: Database) -> Iterator[None]:
    """Turn a damaged snapshot, a lost server or a full temporary folder into a message."""
    try:
        yield
    except sa.exc.DBAPIError as error:
        advice = "Restore it from a copy" if database.path else "Check the server and run again"
        raise ThreadsliceError(f"Cannot read {database.label}: {error.orig}. {advice}.") from None
    except sqlite3.OperationalError as error:
        raise ThreadsliceError(
            f"Cannot write a temporary file: {error}. Free some space, or set TMPDIR."
        ) from None


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
    try:
        with draft_folder(path.parent, path.name) as folder:
            yield folder / "new"
    except OSError as error:
        raise ThreadsliceError(
            f"Cannot write {path}: {error.strerror or error}. It was left as it was. "
            "Mend that, or choose another --out."
        ) from None


def _set_permissions(draft: Path, replaced: Path, private: bool) -> None:
    if not private:
        if replaced.exists():
            with suppress(PermissionError):  # A FAT drive has no permissions to keep.
                shutil.copymode(replaced, draft)
        return
    draft.chmod(0o700 if draft.is_dir() else 0o600)
    for each in draft.rglob("*"):
        each.chmod(0o700 if each.is_dir() else 0o600)


def _restrict_redirected_output() -> None:
    """Make private the file that a shell opened for `> posts.jsonl`."""
    with suppress(OSError):
        if hasattr(os, "fchmod") and stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
            os.fchmod(sys.stdout.fileno(), 0o600)


@contextmanager
def packed(file: IO[bytes], path: Path) -> Iterator[IO[bytes]]:
    """Compress what is written if `path` ends in `.gz`. The same content gives the same bytes."""
    if path.suffix.lower() != ".gz":
        yield file
        return
    with gzip.GzipFile("", "wb", 6, file, mtime=0) as compressed:
        yield cast(IO[bytes], compressed)


def _inputs(database: Database) -> Iterator[Path]:
    if database.path:
        yield from (Path(f"{database.path}{end}") for end in ("", "-wal", "-shm", ".lock"))
    yield from (locate(database, file) for (file,) in database.rows(sa.select(warc_files.c.file)))
    for settings in stored_settings(database).values():
        yield from map(Path, settings.get("files", ()))


def _is_in(path: Path, used: Path) -> bool:
    return path.samefile(used) or path.is_relative_to(used)


def _is_device(path: Path) -> bool:
    return path.exists() and not path.is_file() and not path.is_dir()


class _Terminal:
    def write(self, data: bytes) -> int:
        sys.stdout.write(printable(data.decode().replace("\r\n", "\n")))
        return len(data)
