"""Merges what the snapshots know of each source's progress: its tasks, state, gaps and notes.

Two walks cannot be mixed and then resumed, so the one that came furthest is kept whole.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

import sqlalchemy as sa

from slicecore.errors import UsageError
from slicecore.records import Reason
from storage import schema
from storage.columns import to_json
from storage.database import Database
from storage.read.summary import SourceStatus, source_statuses
from storage.statements import chunks

_OTHER_SETTINGS = "merged:"
MISSING_CAPTURES = "captures missing"


class Progress(NamedTuple):
    database: Database
    row: Any
    status: SourceStatus

    @property
    def rank(self) -> tuple[Any, ...]:
        status = self.status
        is_finished = status.state != "unfinished"
        return (
            is_finished,
            status.gaps_by_reason.get(MISSING_CAPTURES, 0) - status.gaps,
            self.row.requests,
            self.settings_key,
            to_json([gap for gap in status.gap_list if gap["reason"] != MISSING_CAPTURES]),
        )

    @property
    def settings_key(self) -> str:
        return sha256(to_json(self.row.settings).encode()).hexdigest()[:12]


def survey(
    databases: Sequence[Database], identity: Callable[[str], Sequence[str]]
) -> list[list[Progress]]:
    """Each source's progress in each snapshot that has it, the furthest first."""
    by_name = defaultdict(list)
    for database in databases:
        statuses = {status.name: status for status in source_statuses(database)}
        for row in database.rows(sa.select(schema.sources)):
            by_name[row.name].append(Progress(database, row, statuses[row.name]))
    for name, found in by_name.items():
        for key in ("type", *identity(found[0].row.type)):
            if len({to_json(each.row.settings.get(key)) for each in found}) > 1:
                labels = " and ".join(each.database.label for each in found)
                raise UsageError(
                    f"The source {name!r} has another {key} in each of {labels}, so its ids "
                    "would collide. Harvest one of them again under another name."
                )
    return [sorted(found, key=lambda each: each.rank, reverse=True) for found in by_name.values()]


def merge_progress(target: Database, connection: sa.Connection, found: list[Progress]) -> None:
    best = found[0]
    if best.database is not target:
        _take_over(connection, best)
    keep = target.insert(schema.gaps).on_conflict_do_nothing()
    seen = {best.settings_key}
    for other in found:
        # Under other settings, such as other files, it covered other ground: its gaps still hold.
        gaps = _lasting_gaps(other, own_too=other.settings_key not in seen)
        seen.add(other.settings_key)
        for rows in chunks(gaps):
            connection.execute(keep, rows)


def report_missing_captures(connection: sa.Connection) -> None:
    """Gives a gap to each source whose captures were left behind, by this merge or an earlier."""
    capture = schema.captures.c
    connection.execute(schema.gaps.delete().where(schema.gaps.c.reason == MISSING_CAPTURES))
    missing = (
        sa.select(capture.source, sa.func.count())
        .where(capture.file.is_(None), capture.file_offset.is_not(None))
        .group_by(capture.source)
    )
    for source, count in connection.execute(missing).all():
        detail = (
            f"{count:,} were in WARC files that are absent or damaged: "
            "put each snapshot's .warcs folder beside it, and merge again"
        )
        gap = {"task": "merge", "reason": MISSING_CAPTURES, "url": source, "detail": detail}
        connection.execute(schema.gaps.insert().values(source=source, retry=False, **gap))


def _take_over(connection: sa.Connection, best: Progress) -> None:
    name = best.row.name
    connection.execute(schema.sources.delete().where(schema.sources.c.name == name))
    connection.execute(schema.sources.insert(), best.row._asdict())
    for table in (schema.tasks, schema.state, schema.knowledge, schema.gaps, schema.notes):
        connection.execute(table.delete().where(table.c.source == name))
        columns = [column for column in table.c if column.name != "id"]
        query = sa.select(*columns).where(table.c.source == name).order_by(*table.primary_key)
        for rows in chunks(best.database.stream(query)):
            connection.execute(table.insert(), [row._asdict() for row in rows])


def _lasting_gaps(other: Progress, own_too: bool) -> list[dict[str, Any]]:
    name, prefix = other.row.name, f"{_OTHER_SETTINGS}{other.settings_key}:"
    lasting = []
    for gap in other.database.rows(sa.select(schema.gaps).where(schema.gaps.c.source == name)):
        if gap.task.startswith(_OTHER_SETTINGS):
            lasting.append(gap._asdict())
        elif own_too:
            lasting.append(gap._asdict() | {"task": prefix + gap.task, "retry": False})
    if own_too and other.status.state == "unfinished":
        detail = "a merged harvest of it, with other settings, was unfinished"
        unfinished = {"task": prefix, "reason": Reason.NOT_COVERED.value, "url": name}
        lasting.append({"source": name, **unfinished, "detail": detail, "retry": False})
    return lasting
