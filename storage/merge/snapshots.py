"""Joins snapshots in one transaction."""

from collections.abc import Callable, Sequence

from slicecore.errors import UsageError
from slicecore.window import Selection
from storage import schema
from storage.database import Database
from storage.merge.captures import copy_captures, report_missing_captures
from storage.merge.progress import merge_progress, survey
from storage.merge.rows import RowCopier, by_column, closer_match, later_check
from storage.privacy import make_private
from storage.schema import archive_links, seed_threads, seeds
from storage.statements import chunks
from storage.warc import files as warc_files
from storage.warc.copy import NewWarc
from storage.write.reply_tree import arrange_threads, disarrange_shared_places
from storage.write.selection import describe, store_selection, stored_selection
from storage.write.word_index import index_threads, mark_changed


def common_selection(databases: Sequence[Database]) -> Selection | None:
    """Return the selection that the snapshots share, or None if they hold only seeds."""
    found = {selection: each for each in databases if (selection := stored_selection(each))}
    if len(found) > 1:
        held = "; ".join(f"{each.label} holds {describe(what)}" for what, each in found.items())
        raise UsageError(
            f"Snapshots of different windows or selections cannot be merged: {held}. "
            "Widen the narrower one with harvest first."
        )
    return next(iter(found), None)


def merge_into(
    target: Database, inputs: Sequence[Database], identity: Callable[[str], Sequence[str]]
) -> None:
    """Merge the inputs into the target. `identity` gives a source type's identifying settings."""
    selection = common_selection([target, *inputs])
    progress = survey([target, *inputs], identity)
    warc_files.recover(target)
    if any(database.is_private for database in inputs):
        make_private(target)
    new_warc = NewWarc(target, warc_files.default_folder(target), "merged")
    with new_warc, target.transaction() as connection:
        for database in inputs:
            copier = RowCopier(database, target, connection)
            for table in (schema.forums, schema.all_threads, schema.authors):
                copier.copy_latest(table)
            # These rows are all key, so there is nothing to look up and compare.
            for marks in chunks(copier.read(schema.forgotten)):
                connection.execute(target.insert(schema.forgotten).on_conflict_do_nothing(), marks)
            copier.copy(seed_threads, by_column)
            copier.copy_posts()
            copier.copy(seeds, later_check)
            copier.copy(archive_links, closer_match)
            copy_captures(database, copier, new_warc)
        if selection:
            store_selection(connection, selection)
        disarrange_shared_places(connection)
        mark_changed(connection)
        for found in progress:
            merge_progress(target, connection, found)
        report_missing_captures(target, connection)
        new_warc.finish(connection)
    for found in progress:
        arrange_threads(target, found[0].row.name)
    index_threads(target)
