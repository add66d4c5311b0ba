"""Finds the captures that show what was forgotten, and rewrites WARC files without them."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from slicecore.urls import url_key
from storage import schema
from storage.database import Database
from storage.forget.forgotten import Forgotten
from storage.forget.marks import Mark, mark
from storage.scratch import SortedFile
from storage.statements import delete_rows, pages_of
from storage.warc.copy import DamagedWarc, NewWarc, record_bytes, reply_in
from storage.warc.files import default_folder, locate, owns, recover, strays

_capture, _file = schema.captures.c, schema.warc_files.c
_ABSENT = "is not on this machine: run this again where it is"
_DAMAGED = "is damaged or cut short, and was not changed: restore it and run this again"
_NOT_OWNED = (
    "may belong to another copy of this snapshot, and was not changed. This one no longer uses "
    "it: run forget on that copy, or delete the file if there is none"
)


class WarcRewriter:
    """A file keeps a mark in `forgotten` from losing a capture until it has been replaced."""

    NO_SOURCE = ""

    def __init__(self, database: Database) -> None:
        self.stale: set[str] = set()
        self.unreached: dict[str, str] = {}
        self.inputs: set[str] = set()
        self._database = database
        self._not_owned: list[Path] = []

    def mark_files(self, connection: sa.Connection) -> None:
        for row in connection.execute(sa.select(schema.warc_files)).all():
            path = locate(self._database, row.file)
            # Recovery spares what a frozen process has written and not committed.
            if (
                path.exists()
                and path.stat().st_size > row.length
                and owns(self._database, row.file)
            ):
                self.stale.add(row.file)
        marks = Forgotten(self._database, self.NO_SOURCE, connection)
        marks.add(mark("file", file) for file in self.stale)

    def rewrite_marked_files(self) -> None:
        database = self._database
        marks = Forgotten(database, self.NO_SOURCE)
        for row in database.rows(sa.select(schema.warc_files).order_by(_file.file)):
            if marks.has("file", row.file) and row.file not in self.unreached:
                try:
                    self._replace(row.file, row.length)
                except DamagedWarc:
                    self.unreached[row.file] = _DAMAGED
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
        return [
            *(f"{file} {why}" for file, why in sorted(self.unreached.items())),
            *(f"{path} {_NOT_OWNED}" for path in self._not_owned),
            *(
                f"{path} is not part of this snapshot. If a killed merge left it, delete it"
                for path in strays(self._database)
            ),
            *(
                f"{file} is your own input file, and was not changed"
                for file in sorted(self.inputs)
            ),
        ]

    def _replace(self, file: str, length: int) -> None:
        """A length of 0 means that nothing in the file is in use."""
        path = locate(self._database, file)
        if length and not path.exists():
            self.unreached[file] = _ABSENT
            return
        if length and path.stat().st_size < length:
            self.unreached[file] = _DAMAGED
            return
        is_owned = owns(self._database, file)
        if length:
            folder = path.parent if is_owned else default_folder(self._database)
            self._copy_what_stays(file, path.stat(), folder)
        if path.exists() and (path.is_symlink() or not is_owned):
            self._not_owned.append(path.resolve())
        if is_owned:
            path.unlink(missing_ok=True)  # Recovery would spare a file that a frozen worker holds.

    def _copy_what_stays(self, file: str, old: os.stat_result, folder: Path) -> None:
        database = self._database
        kept = sa.select(schema.captures).where(_capture.file == file, _capture.length.is_not(None))
        with (
            NewWarc(database, folder, "rewritten", mode=old.st_mode) as new_warc,
            database.transaction() as connection,
        ):
            place = None
            for row in database.stream(kept.order_by(_capture.file_offset)):
                packed = record_bytes(database, row._mapping)
                if packed is None:
                    raise FileNotFoundError(file)
                place = new_warc.append(packed)
                this = (_capture.source == row.source, _capture.id == row.id)
                connection.execute(schema.captures.update().where(*this).values(place))
            if place:
                _keep_owner(locate(database, place["file"]), old)
            new_warc.finish(connection)
            connection.execute(
                schema.warc_files.update().where(_file.file == file).values(length=0)
            )


class CapturePurge:
    """Deletes one source's captures. `origins` and `urls` are empty sets for it to work in."""

    def __init__(
        self,
        database: Database,
        connection: sa.Connection,
        forgotten: Forgotten,
        origins: SortedFile,
        urls: SortedFile,
    ) -> None:
        self._database = database
        self._connection = connection
        self._forgotten = forgotten
        self._origins = origins
        self._urls = urls

    def add_origin(self, capture_id: str | None) -> None:
        """A forgotten post was read from this capture."""
        if capture_id:
            self._origins.add(capture_id)

    def add_url(self, url: str | None) -> None:
        """Every capture of this page goes."""
        if url:
            self._urls.add(_page_key(url))

    def run(self, rewriter: WarcRewriter) -> int:
        """Returns how many records of the snapshot's own WARC files were given up."""
        source, removed = self._forgotten.source, 0
        for page in pages_of(self._connection, _capture.id, _capture.source == source):
            for row in filter(self._is_origin, page):
                # Where a page gives no post ids, nothing shows which of its captures lack the post.
                if not any(each.kind == "post" for each in self._shown_in(row, rewriter)):
                    self.add_url(row.url)
        for page in pages_of(self._connection, _capture.id, _capture.source == source):
            rewriter.inputs.update(row.file for row in page if row.file and not row.length)
            doomed = [
                row
                for row in page
                if self._is_origin(row)
                or self._urls.get(_page_key(row.url)) is not None
                or self._shown_in(row, rewriter)
            ]
            delete_rows(self._connection, schema.captures, doomed)
            rewriter.stale.update(row.file for row in doomed if row.length)
            removed += sum(bool(row.length) for row in doomed)
        self._unlink_posts()
        settings = sa.select(schema.sources.c.settings).where(schema.sources.c.name == source)
        rewriter.inputs.update((self._connection.scalar(settings) or {}).get("files", []))
        return removed

    def _is_origin(self, row: Any) -> bool:
        return self._origins.get(row.id) is not None

    def _shown_in(self, row: Any, rewriter: WarcRewriter) -> set[Mark]:
        try:
            if row.length and (packed := record_bytes(self._database, row._mapping)):
                return self._forgotten.shown_in(reply_in(packed, row._mapping))
            if row.length:
                rewriter.unreached[row.file] = _ABSENT
        except DamagedWarc:
            rewriter.unreached[row.file] = _DAMAGED
        except OSError as error:
            rewriter.unreached[row.file] = f"could not be read ({error}): run this again"
        return set()

    def _unlink_posts(self) -> None:
        post = schema.all_posts.c
        is_held = sa.exists().where(_capture.source == post.source, _capture.id == post.capture_id)
        orphaned = (post.source == self._forgotten.source, post.capture_id.is_not(None), ~is_held)
        self._connection.execute(schema.all_posts.update().where(*orphaned).values(capture_id=None))


def _page_key(url: str) -> str:
    try:
        return url_key(url)
    except ValueError:
        return url


def _keep_owner(path: Path, old: os.stat_result) -> None:
    """As far as the system allows: only root may give a file away."""
    if hasattr(os, "chown"):
        with suppress(PermissionError):
            os.chown(path, -1, old.st_gid)
            os.chown(path, old.st_uid, -1)
