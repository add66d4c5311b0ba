"""Merges what the snapshots know of each source's progress: its tasks, state, gaps and checks.

Two walks cannot be mixed and then resumed, so the one that came furthest is kept whole.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

import sqlalchemy as sa

from slicecore.errors import UsageError
from slicecore.records import Reason
from slicecore.settings import SourceSettings
from storage import schema
from storage.columns import to_json
from storage.database import Database
from storage.read.summary import SourceStatus, source_statuses
from storage.statements import chunks

_OTHER_SETTINGS = "merged:"
_PROGRESS = (schema.tasks, schema.state, schema.knowledge, schema.gaps, schema.notes, schema.checks)
MISSING_CAPTURES = "captures missing"


class SourceProgress(NamedTuple):
    """How far one source has come in one snapshot. `row` is its row of `sources`."""

    database: Database
    row: Any
    status: SourceStatus

    @property
    def rank(self) -> tuple[Any, ...]:
        """Prefer a finished run, fewer gaps, a checked run, more requests. The rest breaks ties."""
        status = self.status
        is_finished = status.state != "unfinished"
        return (
            is_finished,
            status.gaps_by_reason.get(MISSING_CAPTURES, 0) - status.gaps,
            bool(status.checks),
            self.row.requests,
            self.settings_key,
            to_json([gap for gap in status.gap_list if gap["reason"] != MISSING_CAPTURES]),
        )

    @property
    def settings_key(self) -> str:
        return sha256(to_json(self.row.settings).encode()).hexdigest()[:12]


def survey(
    databases: Sequence[Database], settings_class: Callable[[str], type[SourceSettings]]
) -> list[list[SourceProgress]]:
    """Return each source's progress in each snapshot that has it, the furthest first."""
    by_name = defaultdict(list)
    for database in databases:
        statuses = {status.name: status for status in source_statuses(database)}
        for row in database.rows(sa.select(schema.sources)):
            by_name[row.name].append(SourceProgress(database, row, statuses[row.name]))
    for found in by_name.values():
        _refuse_different_sites(found, settings_class(found[0].row.type).identity)
    return [sorted(found, key=lambda each: each.rank, reverse=True) for found in by_name.values()]


def _refuse_different_sites(found: list[SourceProgress], identity: Sequence[str]) -> None:
    """Raise `UsageError` if sources of one name differ in a setting that identifies them."""
    for key in ("type", *identity):
        if len({to_json(each.row.settings.get(key)) for each in found}) > 1:
            labels = " and ".join(each.database.label for each in found)
            raise UsageError(
                f"The source {found[0].row.name!r} has another {key} in each of {labels}, so its "
                "ids would collide. Harvest one of them again under another name."
            )


def merge_progress(
    target: Database, connection: sa.Connection, found: list[SourceProgress]
) -> None:
    """Give the target the furthest progress, and the gaps of the others that still hold."""
    best = found[0]
    if best.database is not target:
        take_over(connection, best)
    keep = target.insert(schema.gaps).on_conflict_do_nothing()
    seen = {best.settings_key}
    for other in found:
        # Under other settings, such as other files, it covered other ground: its gaps still hold.
        gaps = _lasting_gaps(other, own_too=other.settings_key not in seen)
        seen.add(other.settings_key)
        for rows in chunks(gaps):
            connection.execute(keep, rows)


def take_over(connection: sa.Connection, best: SourceProgress) -> None:
    name = best.row.name
    connection.execute(schema.sources.delete().where(schema.sources.c.name == name))
    connection.execute(schema.sources.insert(), best.row._asdict())
    for table in _PROGRESS:
        connection.execute(table.delete().where(table.c.source == name))
        columns = [column for column in table.c if column.name != "id"]
        query = sa.select(*columns).where(table.c.source == name).order_by(*table.primary_key)
        for rows in chunks(best.database.stream(query)):
            connection.execute(table.insert(), [row._asdict() for row in rows])


def _lasting_gaps(other: SourceProgress, own_too: bool) -> list[dict[str, Any]]:
    """Return the gaps that earlier merges kept and, with `own_too`, the source's own."""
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
