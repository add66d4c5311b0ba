"""Joins snapshots in one transaction."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import sqlalchemy as sa

from slicecore.errors import UsageError
from slicecore.media.records import NOT_YET
from slicecore.progress import Step
from slicecore.settings import SourceSettings
from slicecore.window import Selection, Window
from storage import schema
from storage.database import Database
from storage.merge.captures import copy_captures, report_missing_captures
from storage.merge.pieces import join_pieces, pieces_of
from storage.merge.progress import merge_progress, survey
from storage.merge.rows import Row, RowCopier, by_column, closer_match, later_check
from storage.privacy import make_private
from storage.schema import archive_links, seed_threads, seeds
from storage.statements import chunks
from storage.warc import files as warc_files
from storage.warc.copy import NewWarc
from storage.write.reply_tree import arrange_threads, disarrange_shared_places
from storage.write.selection import describe, store_selection, stored_selection
from storage.write.word_index import index_threads, mark_changed


def common_selection(databases: Sequence[Database]) -> Selection | None:
    """Return the selection that spans the snapshots, or None if they hold only seeds."""
    held = {each: selection for each in databases if (selection := stored_selection(each))}
    if not held:
        return None
    windows = [selection.window for selection in held.values()]
    whole = Window(min(each.start for each in windows), max(each.end for each in windows))
    spanning = {replace(selection, window=whole) for selection in held.values()}
    if len(spanning) > 1 or (len(set(windows)) > 1 and not _are_pieces(held, whole)):
        examples = {selection: each.label for each, selection in held.items()}
        listed = "; ".join(f"{label} holds {describe(what)}" for what, label in examples.items())
        raise UsageError(
            f"Snapshots of different windows or selections cannot be merged: {listed}. Only "
            "pieces of one source, under one name, may have adjacent windows. Otherwise, widen "
            "the narrower one with harvest first."
        )
    return spanning.pop()


def _are_pieces(held: dict[Database, Selection], whole: Window) -> bool:
    """Return whether these different windows come from a split, and not from a mistake."""
    windows_by_source = defaultdict(set)
    for database, selection in held.items():
        for row in database.rows(sa.select(*schema.sources.c["name", "pieces"])):
            if row.pieces:
                return True
            windows_by_source[row.name].add(selection.window)
    return any(len(windows - {whole}) > 1 for windows in windows_by_source.values())


def merge_into(
    target: Database,
    inputs: Sequence[Database],
    settings_class: Callable[[str], type[SourceSettings]],
) -> None:
    """Merge the inputs into the target. `settings_class` gives that of a source's type."""
    selection = common_selection([target, *inputs])
    progress = survey([target, *inputs], settings_class)
    warc_files.recover(target)
    if any(database.is_private for database in inputs):
        make_private(target)
    new_warc = NewWarc(target, warc_files.default_folder(target), "merged")
    step = Step("Merging", sum(map(_posts_and_captures, inputs)), "posts and captures")
    with new_warc, target.transaction() as connection:
        for database in inputs:
            copier = RowCopier(database, target, connection)
            for table in (schema.forums, schema.all_threads, schema.authors):
                copier.copy_latest(table)
            # These rows are all key, so there is nothing to look up and compare.
            for marks in chunks(copier.read(schema.forgotten)):
                connection.execute(target.insert(schema.forgotten).on_conflict_do_nothing(), marks)
            copier.copy(seed_threads, by_column)
            copier.copy_posts(step)
            copier.copy(schema.files, _held_file)
            copier.copy(seeds, later_check)
            copier.copy(archive_links, closer_match)
            copy_captures(database, copier, new_warc, step)
        Step("Joining the sources' checks and gaps")
        if selection:
            store_selection(connection, selection)
        disarrange_shared_places(connection)
        mark_changed(connection)
        for found in progress:
            kind = settings_class(found[0].row.type)
            if selection and (pieces := pieces_of(found, kind, selection)):
                join_pieces(target, connection, pieces, kind, selection)
            else:
                merge_progress(target, connection, found)
        report_missing_captures(target, connection)
        new_warc.finish(connection)
    for found in progress:
        arrange_threads(target, found[0].row.name)
    index_threads(target)


def _posts_and_captures(database: Database) -> int:
    tables = (schema.all_posts, schema.captures)
    return sum(database.rows(sa.select(sa.func.count()).select_from(t))[0][0] for t in tables)


def _held_file(one: Row, other: Row) -> Row:
    """Prefer the row that has the file, and then the one that says why it is missing."""
    return max(
        one, other, key=lambda row: (bool(row["digest"]), row["missing"] != NOT_YET, repr(row))
    )
