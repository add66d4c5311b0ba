"""Joins snapshots in one transaction."""

import logging
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path

import sqlalchemy as sa

from slicecore.errors import UsageError
from slicecore.files import path_text
from slicecore.window import Selection
from storage import schema
from storage.database import Database
from storage.merge.progress import merge_progress, report_missing_captures, survey
from storage.merge.rows import Row, RowCopier, by_column, closer_match, key_of, later_check
from storage.privacy import make_private
from storage.schema import archive_links, seed_threads, seeds
from storage.statements import chunks
from storage.warc import files as warc_files
from storage.warc.copy import DamagedWarc, NewWarc, record_bytes
from storage.warc.reader import find_input
from storage.write.reply_tree import arrange_threads, disarrange_shared_places
from storage.write.selection import describe, store_selection, stored_selection

log = logging.getLogger("threadslice")


def common_selection(databases: Sequence[Database]) -> Selection | None:
    """Snapshots that hold only seeds have none."""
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
    """Captures that cannot be read are left behind, and their source gets a gap."""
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
            _copy_captures(database, copier, new_warc)
        _settle(connection, selection)
        for found in progress:
            merge_progress(target, connection, found)
        report_missing_captures(connection)
        new_warc.finish(connection)
    for found in progress:
        arrange_threads(target, found[0].row.name)


def _copy_captures(database: Database, copier: RowCopier, new_warc: NewWarc) -> None:
    """Those in the user's own files stay where they are. A missing one keeps only its offset."""
    table = schema.captures
    unreadable: dict[Path, str] = {}
    place_of = lru_cache(partial(find_input, database))
    for rows in chunks(copier.read(table)):
        known, new = copier.existing(table, rows), []
        for row in rows:
            old = known.get(key_of(table, row))
            if old and (old["length"] or not row["length"]):
                continue
            if row["length"]:
                packed = _record_or_reason(database, row, unreadable)
                row |= new_warc.append(packed) if packed else {"file": None, "length": None}
            elif row["file"]:
                row["file"] = path_text(place_of(row["file"]))
            new.append(row)
        copier.write(table, new)
    for reason in unreadable.values():
        log.warning("%s", reason)


def _record_or_reason(database: Database, row: Row, unreadable: dict[Path, str]) -> bytes | None:
    try:
        packed = record_bytes(database, row)
    except DamagedWarc as damage:
        unreadable.setdefault(damage.path, str(damage))
        return None
    if packed is None:
        path = warc_files.locate(database, row["file"])
        unreadable[path] = f"{path}, a WARC file of {database.label}, is not there."
    return packed


def _settle(connection: sa.Connection, selection: Selection | None) -> None:
    if selection:
        store_selection(connection, selection)
    disarrange_shared_places(connection)
