"""Deletes the files of forgotten posts, and the pictures that only their pages showed."""

from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from slicecore.limits import TooLarge
from slicecore.media.addresses import page_resources
from slicecore.media.records import MEDIA_KINDS
from storage.database import Database
from storage.schema import all_posts, captures, files, tasks
from storage.scratch import SortedFile
from storage.statements import chunks, delete_rows, pages_of, rows_of
from storage.warc.reader import stored_responses

_file, _capture, _post, _task = files.c, captures.c, all_posts.c, tasks.c


def add_file_captures(connection: sa.Connection, source: str, ids: SortedFile) -> None:
    """Add the ids of the captures that hold a source's files to a set."""
    query = sa.select(_file.capture_id).where(_file.source == source, _file.digest.is_not(None))
    for capture_id in connection.scalars(query.execution_options(yield_per=1000)):
        ids.add(capture_id)


def delete_orphaned_files(database: Database, connection: sa.Connection, source: str) -> None:
    """Delete the rows and tasks of files whose post, or whose last page, is gone."""
    of_source = _file.source == source
    has_post = sa.exists().where(_post.source == source, _post.id == _file.post_id)
    connection.execute(files.delete().where(of_source, _file.post_id != "", ~has_post))
    of_pages = sa.and_(of_source, _file.post_id == "", _file.inline)
    if connection.scalar(sa.select(sa.exists().where(of_pages))):
        _delete_unshown_pictures(database, connection, source, of_pages)
    of_media = (_task.source == source) & _task.kind.in_(MEDIA_KINDS)
    for task in rows_of(connection, _task.id, of_media):
        url = (task.args or {}).get("url")
        if url and not connection.scalar(sa.select(sa.exists().where(of_source, _file.url == url))):
            delete_rows(connection, tasks, [task])


def _delete_unshown_pictures(
    database: Database, connection: sa.Connection, source: str, of_pages: Any
) -> None:
    """A member's avatar goes with the last page that shows it."""
    cited = sa.select(_post.capture_id).where(_post.source == source)
    is_page = (_capture.source == source) & _capture.id.in_(cited)
    with SortedFile() as shown:
        for rows in pages_of(connection, _capture.id, is_page):
            for page in stored_responses(database, rows):
                with suppress(TooLarge):
                    for url in page_resources(page):
                        shown.add(url)
        unshown = (row for row in rows_of(connection, _file.url, of_pages) if row.url not in shown)
        for rows in chunks(unshown):
            delete_rows(connection, files, rows)
