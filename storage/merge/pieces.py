"""Joins the pieces of a source that was split by forum or by window.

The source's row lists its pieces, so that more can be merged later. Each piece's gaps, checks and
notes are stored under its key, and a better harvest of the same piece replaces them.
"""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, NamedTuple

import sqlalchemy as sa

from slicecore.records import Reason
from slicecore.settings import SourceSettings
from slicecore.window import Selection, iso
from storage import schema
from storage.database import Database
from storage.merge.coverage import Piece, differing_scope, shortfalls, whole_settings
from storage.merge.progress import MISSING_CAPTURES, SourceProgress, take_over
from storage.statements import chunks
from storage.write.narrowing import stored_forums
from storage.write.selection import stored_selection
from storage.write.sources import set_columns, with_posts

# The column of each table that a piece's key is put in front of.
_KEYED_BY = {schema.gaps: "task", schema.checks: "subject", schema.notes: "key"}


class HeldPiece(NamedTuple):
    piece: Piece
    holder: SourceProgress


def pieces_of(
    found: list[SourceProgress], kind: type[SourceSettings], whole: Selection
) -> list[HeldPiece]:
    """Return the best harvest of each piece, by window. A source that was not split has none."""
    held = [HeldPiece(piece, holder) for holder in found for piece in _pieces_in(holder)]
    pieces = [each.piece for each in held]
    is_split = any(piece.window != whole.window for piece in pieces)
    if not is_split and not differing_scope(kind, pieces):
        return []
    best = {each.piece.key: each for each in sorted(held, key=lambda each: each.piece.rank)}
    return sorted(best.values(), key=lambda each: (each.piece.start, each.piece.key))


def _pieces_in(holder: SourceProgress) -> list[Piece]:
    row = holder.row
    if row.pieces:
        return [Piece(**stored) for stored in row.pieces]
    selection = stored_selection(holder.database)
    if selection is None or row.name not in with_posts(holder.database):
        return []
    start, end = iso(selection.window.start), iso(selection.window.end)
    rank = list(holder.rank[:4])
    return [Piece(start, end, row.settings, rank, row.requests, row.bytes, row.began_at)]


def join_pieces(
    target: Database,
    connection: sa.Connection,
    held: list[HeldPiece],
    kind: type[SourceSettings],
    whole: Selection,
) -> None:
    """Make one source of the pieces, with their gaps and a gap for all that none of them read."""
    pieces = [each.piece for each in held]
    best = max(held, key=lambda each: each.piece.rank).holder
    name = best.row.name
    if best.database is not target:
        take_over(connection, best)
    for table in _KEYED_BY:
        connection.execute(table.delete().where(table.c.source == name))
        # The target's own rows are read through another connection, which still sees them.
        for rows in chunks(row for each in held for row in _rows_of(each, table)):
            connection.execute(target.insert(table).on_conflict_do_nothing(), rows)
    forums = stored_forums(connection, name)
    for part, detail in shortfalls(kind, pieces, forums, whole):
        gap = _gap(name, "merge", Reason.NOT_COVERED, part, detail)
        connection.execute(target.insert(schema.gaps).on_conflict_do_nothing(), gap)
    beginnings = [piece.began_at or 0 for piece in pieces]
    set_columns(
        connection,
        name,
        pieces=[asdict(piece) for piece in pieces],
        settings=whole_settings(kind, pieces),
        requests=sum(piece.requests for piece in pieces),
        bytes=sum(piece.bytes for piece in pieces),
        began_at=min(beginnings) or None,
        check_totals=None,
    )


def _rows_of(held: HeldPiece, table: sa.Table) -> Iterator[dict[str, Any]]:
    """Yield a piece's rows of a table, under the piece's key."""
    holder, column = held.holder, _KEYED_BY[table]
    prefix = f"piece:{held.piece.key}:"
    query = sa.select(table).where(table.c.source == holder.row.name)
    if holder.row.pieces:
        own = query.where(table.c[column].startswith(prefix))
        yield from (row._asdict() for row in holder.database.stream(own))
    elif table is schema.gaps:
        yield from _gaps_of(holder, prefix)
    else:
        for row in holder.database.stream(query):
            yield row._asdict() | {column: prefix + row._mapping[column]}


def _gaps_of(holder: SourceProgress, prefix: str) -> Iterator[dict[str, Any]]:
    """Yield all that keeps a piece from being complete, such as a failed check, as gaps."""
    status = holder.status
    for number, gap in enumerate(status.gap_list):
        if gap["reason"] != MISSING_CAPTURES:
            yield _gap(status.name, f"{prefix}{number}", gap["reason"], gap["url"], gap["detail"])
    if status.state == "unfinished":
        detail = "a merged piece was unfinished: finish it, and merge it again"
        yield _gap(status.name, prefix, Reason.NOT_COVERED, status.name, detail)


def _gap(source: str, task: str, reason: str, url: str, detail: str) -> dict[str, Any]:
    described = {"reason": str(reason), "url": url, "detail": detail}
    return {"source": source, "task": task, "retry": False, **described}
