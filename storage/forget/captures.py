"""Finds and deletes the captures that show what was forgotten."""

from typing import Any

import sqlalchemy as sa

from slicecore.urls import url_key
from storage import schema
from storage.database import Database
from storage.forget.forgotten import Forgotten
from storage.forget.marks import Mark
from storage.forget.rewrite import ABSENT, DAMAGED, WarcRewriter
from storage.scratch import SortedFile
from storage.statements import delete_rows, pages_of, rows_of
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
            self._urls.add(_page_key(url))

    def run(self, rewriter: WarcRewriter) -> int:
        """Delete the captures, and return how many were in the snapshot's own WARC files."""
        of_source = _capture.source == self._forgotten.source
        for row in rows_of(self._connection, _capture.id, of_source):
            # Where a page gives no post ids, nothing shows which of its captures lack the post.
            if self._is_origin(row) and not self._shows_post_id(row, rewriter):
                self.add_url(row.url)
        removed = sum(
            self._delete_from(page, rewriter)
            for page in pages_of(self._connection, _capture.id, of_source)
        )
        self._unlink_posts()
        settings = sa.select(schema.sources.c.settings).filter_by(name=self._forgotten.source)
        rewriter.inputs.update((self._connection.scalar(settings) or {}).get("files", []))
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
        if self._is_origin(row) or _page_key(row.url) in self._urls:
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


def _page_key(url: str) -> str:
    try:
        return url_key(url)
    except ValueError:
        return url
