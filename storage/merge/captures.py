"""Brings a snapshot's captures into a merge, and reports those that the result cannot read."""

import logging
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path

import sqlalchemy as sa

from slicecore.files import path_from, path_text
from slicecore.progress import Step
from storage.database import Database
from storage.merge.progress import MISSING_CAPTURES
from storage.merge.rows import Row, RowCopier, key_of
from storage.schema import captures, gaps
from storage.statements import chunks
from storage.warc.copy import DamagedWarc, NewWarc, record_chunks
from storage.warc.files import locate
from storage.warc.reader import find_input

log = logging.getLogger("threadslice")
_capture = captures.c


def copy_captures(database: Database, copier: RowCopier, new_warc: NewWarc, step: Step) -> None:
    """Copy the captures of the snapshot's own WARC files. Those in input files stay there.

    Only the former have a `length`. One that cannot be read keeps just its `file_offset`.
    """
    problems: dict[Path, str] = {}
    input_path = lru_cache(partial(find_input, database))
    for rows in chunks(copier.read(captures)):
        known, new = copier.existing(captures, rows), []
        for row in rows:
            old = known.get(key_of(captures, row))
            if old and not _may_improve_on(row, old):
                continue
            if row["length"]:
                packed = _read_record(database, row, problems)
                row |= new_warc.append(packed) if packed else {"file": None, "length": None}
            elif row["file"]:
                row["file"] = path_text(input_path(row["file"]))
            new.append(row)
        copier.write(captures, new)
        step.advance(len(rows))
    for problem in problems.values():
        log.warning("%s", problem)


def report_missing_captures(target: Database, connection: sa.Connection) -> None:
    """Give a gap to each source whose captures are in a file that is absent or was damaged."""
    in_other_files = (
        sa.select(_capture.source, _capture.file, sa.func.count())
        .where(
            _capture.length.is_(None),
            _capture.file.is_not(None) | _capture.file_offset.is_not(None),
        )
        .group_by(_capture.source, _capture.file)
        .execution_options(yield_per=1000)
    )
    counts: Counter[str] = Counter()
    absent_inputs: dict[str, str] = {}
    for source, file, count in connection.execute(in_other_files):
        if file is None:
            counts[source] += count
        elif not find_input(target, file).exists():
            counts[source] += count
            absent_inputs.setdefault(source, file)
    connection.execute(gaps.delete().where(gaps.c.reason == MISSING_CAPTURES))
    for source, count in counts.items():
        advice = "put each snapshot's .warcs folder beside it"
        if source in absent_inputs:
            advice = f"put back the input files, such as {absent_inputs[source]}"
            log.warning("%s, an input file of %s, is not there.", absent_inputs[source], source)
        detail = (
            f"{count:,} captures were in files that are absent or damaged: {advice}, "
            "and merge again"
        )
        gap = {"task": "merge", "reason": MISSING_CAPTURES, "url": source, "detail": detail}
        connection.execute(gaps.insert().values(source=source, retry=False, **gap))


def _may_improve_on(row: Row, old: Row) -> bool:
    """Return whether an input's capture may be readable where the target's copy is not."""
    if old["length"]:
        return False
    if row["length"]:
        return True
    return bool(row["file"] and old["file"]) and not path_from(old["file"]).exists()


def _read_record(database: Database, row: Row, problems: dict[Path, str]) -> Iterator[bytes] | None:
    """Return a capture's record, or note in `problems` why its file cannot be read."""
    try:
        packed = record_chunks(database, row)
    except DamagedWarc as damage:
        problems.setdefault(damage.path, str(damage))
        return None
    if packed is None:
        path = locate(database, row["file"])
        problems[path] = f"{path}, a WARC file of {database.label}, is not there."
    return packed
