"""Rewrites the snapshot's WARC files without the captures that were deleted."""

import os
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from slicecore.progress import BYTES, Step
from storage import schema
from storage.database import Database
from storage.forget.forgotten import Forgotten
from storage.forget.marks import mark
from storage.warc.copy import DamagedWarc, NewWarc, record_chunks
from storage.warc.files import default_folder, locate, owns, recover, unrecorded_files

_capture, _file = schema.captures.c, schema.warc_files.c
_NO_SOURCE = ""  # A file can hold the captures of several sources.
ABSENT = "is not on this machine: run this again where it is"
DAMAGED = "is damaged or cut short, and was not changed: restore it and run this again"
_NOT_OWNED = (
    "may belong to another copy of this snapshot, and was not changed. This one no longer uses "
    "it: run forget on that copy, or delete the file if there is none"
)


class WarcRewriter:
    """Replaces WARC files that hold deleted captures.

    Such a file has a mark in `forgotten` until it is replaced, so a later purge can finish the
    work. `stale` names the files to mark, `unreached` gives the reason for each that cannot be
    cleaned, and `inputs` names the user's own files, which are never changed.
    """

    def __init__(self, database: Database) -> None:
        self.stale: set[str] = set()
        self.unreached: dict[str, str] = {}
        self.inputs: set[str] = set()
        self._database = database
        self._not_owned: list[Path] = []

    def mark_files(self, connection: sa.Connection) -> None:
        """Mark the stale files, and those with uncommitted records, which nobody has checked."""
        for row in connection.execute(sa.select(schema.warc_files)).all():
            path = locate(self._database, row.file)
            # Recovery does not cut off what a frozen process has written.
            has_uncommitted = path.exists() and path.stat().st_size > row.length
            if has_uncommitted and owns(self._database, row.file):
                self.stale.add(row.file)
        marks = Forgotten(self._database, _NO_SOURCE, connection)
        marks.add(mark("file", file) for file in self.stale)

    def rewrite_marked_files(self) -> None:
        database = self._database
        marks = Forgotten(database, _NO_SOURCE)
        files = database.rows(sa.select(schema.warc_files).order_by(_file.file))
        marked = [f for f in files if marks.has("file", f.file) and f.file not in self.unreached]
        step = Step("Rewriting WARC files", sum(row.length for row in marked), BYTES)
        for row in marked:
            try:
                self._replace(row.file, row.length, step)
            except DamagedWarc:
                self.unreached[row.file] = DAMAGED
            except OSError as error:
                self.unreached[row.file] = f"could not be replaced ({error}): run this again"
        recover(database)
        row = schema.forgotten.c
        left = [mark("file", file).digest for file in self.unreached]
        with database.transaction() as connection:
            connection.execute(
                schema.forgotten.delete().where(row.kind == "file", row.digest.not_in(left))
            )

    def notices(self) -> list[str]:
        """Return a sentence for each file that may still show what was forgotten."""
        return [
            *(f"{file} {why}" for file, why in sorted(self.unreached.items())),
            *(f"{path} {_NOT_OWNED}" for path in self._not_owned),
            *(
                f"{path} is not part of this snapshot. If a killed merge left it, delete it"
                for path in unrecorded_files(self._database)
            ),
            *(
                f"{file} is your own input file, and was not changed"
                for file in sorted(self.inputs)
            ),
        ]

    def _replace(self, file: str, length: int, step: Step) -> None:
        """Copy a file's remaining captures, and delete it. At length 0 none remain."""
        path = locate(self._database, file)
        is_owned = owns(self._database, file)
        if length:
            if problem := _problem_with(path, length):
                self.unreached[file] = problem
                return
            folder = path.parent if is_owned else default_folder(self._database)
            self._copy_what_stays(file, path.stat(), folder, step)
        if path.exists() and (path.is_symlink() or not is_owned):
            self._not_owned.append(path.resolve())
        if is_owned:
            path.unlink(missing_ok=True)  # Recovery would spare a file that a frozen worker holds.

    def _copy_what_stays(self, file: str, old: os.stat_result, folder: Path, step: Step) -> None:
        database = self._database
        kept = sa.select(schema.captures).where(_capture.file == file, _capture.length.is_not(None))
        with (
            NewWarc(database, folder, "rewritten", mode=old.st_mode) as new_warc,
            database.transaction() as connection,
        ):
            place = None
            for row in database.stream(kept.order_by(_capture.file_offset)):
                packed = record_chunks(database, row._mapping)
                if packed is None:
                    raise FileNotFoundError(file)
                place = new_warc.append(packed)
                this = (_capture.source == row.source, _capture.id == row.id)
                connection.execute(schema.captures.update().where(*this).values(place))
                step.advance(row.length)
            if place:
                _keep_owner(locate(database, place["file"]), old)
            new_warc.finish(connection)
            connection.execute(
                schema.warc_files.update().where(_file.file == file).values(length=0)
            )


def _problem_with(path: Path, committed_length: int) -> str | None:
    if not path.exists():
        return ABSENT
    return DAMAGED if path.stat().st_size < committed_length else None


def _keep_owner(path: Path, old: os.stat_result) -> None:
    """Give a new file the old one's group and owner, as far as the system allows."""
    if hasattr(os, "chown"):
        with suppress(PermissionError):
            os.chown(path, -1, old.st_gid)
            os.chown(path, old.st_uid, -1)
