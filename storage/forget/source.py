"""Removes a whole source. One mark stays, which keeps the source from coming back."""

from typing import TYPE_CHECKING

import sqlalchemy as sa

from storage import schema
from storage.database import Database

if TYPE_CHECKING:
    from storage.forget.rewrite import WarcRewriter

SOURCE_MARK = "source"


def forgotten_sources(database: Database) -> set[str]:
    query = sa.select(schema.forgotten.c.source).filter_by(kind=SOURCE_MARK)
    return {row.source for row in database.rows(query)}


def delete_source(
    connection: sa.Connection, source: str, rewriter: "WarcRewriter"
) -> tuple[int, int, int]:
    """Delete a source's rows. Return how many posts, threads and captures of our own it had."""
    capture = schema.captures.c
    # Only a capture in one of the snapshot's own files has a length.
    is_own = capture.length.is_not(None)
    by_file = sa.select(capture.file, sa.func.count()).where(capture.source == source, is_own)
    rows = connection.execute(by_file.group_by(capture.file))
    own_files = {row[0]: row[1] for row in rows}
    rewriter.stale.update(own_files)
    settings = connection.scalar(sa.select(schema.sources.c.settings).filter_by(name=source))
    rewriter.inputs.update((settings or {}).get("files", []))

    deleted = {}
    for table in schema.metadata.sorted_tables:
        if "source" in table.c and table is not schema.forgotten:
            deleted[table] = connection.execute(table.delete().filter_by(source=source)).rowcount
    connection.execute(schema.sources.delete().filter_by(name=source))
    other_marks = schema.forgotten.delete().where(schema.forgotten.c.kind != SOURCE_MARK)
    connection.execute(other_marks.filter_by(source=source))
    return deleted[schema.all_posts], deleted[schema.all_threads], sum(own_files.values())
