"""Finds and deletes the captures that show what was forgotten."""

from typing import Any

import sqlalchemy as sa

from slicecore.urls import key_or_url
from storage import schema
from storage.database import Database
from storage.forget.files import add_file_captures, delete_orphaned_files
from storage.forget.forgotten import Forgotten
from storage.forget.marks import Mark
from storage.forget.rewrite import ABSENT, DAMAGED, WarcRewriter
from storage.scratch import SortedFile
from storage.statements import chunks, delete_rows, pages_with_progress, rows_of
from storage.warc.copy import DamagedWarc, record_bytes, response_in

_capture = schema.captures.c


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
        """Note a capture that a forgotten post was read from."""
        if capture_id:
            self._origins.add(capture_id)

    def add_url(self, url: str | None) -> None:
        """Note a page of which every capture must go."""
        if url:
            self._urls.add(key_or_url(url))

    def run(self, rewriter: WarcRewriter) -> int:
        """Delete the captures, and return how many were in the snapshot's own WARC files."""
        of_source = _capture.source == self._forgotten.source
        for row in rows_of(self._connection, _capture.id, of_source):
            # Where a page gives no post ids, nothing shows which of its captures lack the post.
            if self._is_origin(row) and not self._shows_post_id(row, rewriter):
                self.add_url(row.url)
        with SortedFile() as of_files:
            add_file_captures(self._connection, self._forgotten.source, of_files)
            what = f"Searching {self._forgotten.source}"
            removed = sum(
                self._delete_from([row for row in page if row.id not in of_files], rewriter)
                for page in pages_with_progress(what, self._connection, _capture.id, of_source)
            )
            self._unlink_posts()
            removed += self._delete_files(of_files, rewriter)
        settings = sa.select(schema.sources.c.settings).filter_by(name=self._forgotten.source)
        rewriter.inputs.update((self._connection.scalar(settings) or {}).get("files", []))
        return removed

    def _delete_files(self, of_files: SortedFile, rewriter: WarcRewriter) -> int:
        """Delete the content that no post or page has any more. Others may share a file."""
        connection, source = self._connection, self._forgotten.source
        delete_orphaned_files(self._database, connection, source)
        removed = 0
        with SortedFile() as kept:
            add_file_captures(connection, source, kept)
            for ids in chunks(key for key, _ in of_files if key not in kept):
                query = sa.select(schema.captures).where(
                    _capture.source == source, _capture.id.in_(ids)
                )
                rows = connection.execute(query).all()
                delete_rows(connection, schema.captures, rows)
                rewriter.stale.update(row.file for row in rows if row.length)
                removed += len(rows)
        return removed

    def _delete_from(self, rows: list[Any], rewriter: WarcRewriter) -> int:
        # Only a capture in one of the snapshot's own files has a length.
        rewriter.inputs.update(row.file for row in rows if row.file and not row.length)
        unsafe = [row for row in rows if self._must_go(row, rewriter)]
        delete_rows(self._connection, schema.captures, unsafe)
        own_files = [row.file for row in unsafe if row.length]
        rewriter.stale.update(own_files)
        return len(own_files)

    def _must_go(self, row: Any, rewriter: WarcRewriter) -> bool:
        if self._is_origin(row) or key_or_url(row.url) in self._urls:
            return True
        return bool(self._marks_in(row, rewriter))

    def _shows_post_id(self, row: Any, rewriter: WarcRewriter) -> bool:
        return any(mark.kind == "post" for mark in self._marks_in(row, rewriter))

    def _is_origin(self, row: Any) -> bool:
        return row.id in self._origins

    def _marks_in(self, row: Any, rewriter: WarcRewriter) -> set[Mark]:
        """Return the marks that a capture shows. Tell the rewriter if it cannot be read."""
        if not row.length:
            return set()
        try:
            if packed := record_bytes(self._database, row._mapping):
                return self._forgotten.marks_in_response(response_in(packed, row._mapping))
            rewriter.unreached[row.file] = ABSENT
        except DamagedWarc:
            rewriter.unreached[row.file] = DAMAGED
        except OSError as error:
            rewriter.unreached[row.file] = f"could not be read ({error}): run this again"
        return set()

    def _unlink_posts(self) -> None:
        post = schema.all_posts.c
        is_held = sa.exists().where(_capture.source == post.source, _capture.id == post.capture_id)
        orphaned = (post.source == self._forgotten.source, post.capture_id.is_not(None), ~is_held)
        self._connection.execute(schema.all_posts.update().where(*orphaned).values(capture_id=None))
