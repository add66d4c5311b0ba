"""The `sources` table: which sources a snapshot has, and with what settings."""

import time
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from slicecore.errors import UsageError
from slicecore.settings import SourceSettings
from storage import schema
from storage.database import Database
from storage.prepared import Prepared
from storage.queue.runs import Run
from storage.write.narrowing import FILE_COUNT, file_count, refuse_narrowing

_source = schema.sources.c
_spend = Prepared(
    schema.sources.update()
    .where(_source.name == sa.bindparam("of_source"))
    .values(
        requests=_source.requests + sa.bindparam("more_requests"),
        bytes=_source.bytes + sa.bindparam("more_bytes"),
    )
)


def stored_settings(database: Database) -> dict[str, dict[str, Any]]:
    return dict(map(tuple, database.rows(sa.select(_source.name, _source.settings))))


def with_posts(database: Database) -> list[str]:
    """Return the sources that the window applies to. Miners and most crawls store no posts."""
    rows = database.rows(sa.select(_source.name, _source.type, _source.settings))
    return [
        name
        for name, kind, settings in rows
        if kind != "seeds" and (kind != "crawl" or settings["goal"] == "threads")
    ]


def check_changes(database: Database, sources: Iterable[SourceSettings]) -> None:
    """Raise what `register` would, before a run has written anything."""
    known = stored_settings(database)
    with database.engine.connect() as connection:
        for settings in sources:
            if settings.name in known:
                _check_change(connection, settings, known[settings.name])
            else:
                _refuse_forgotten(connection, settings.name)


def register(connection: sa.Connection, settings: SourceSettings) -> None:
    """Add a source, or take it up again. If its settings changed, its work starts over."""
    named, new = _source.name == settings.name, settings.stored()
    kept = new | file_count(settings)
    old = connection.scalar(sa.select(_source.settings).where(named))
    if old is None:
        _refuse_forgotten(connection, settings.name)
        row: dict[str, Any] = {"name": settings.name, "type": settings.type, "settings": kept}
        row["began_at"] = time.time()
        connection.execute(schema.sources.insert(), row)
        return
    _check_change(connection, settings, old)
    if _has_gaps_of_pieces(connection, settings.name):
        start_over(connection, settings.name)
    set_columns(
        connection, settings.name, settings=kept, error=None, check_totals=None, pieces=None
    )
    old.pop(FILE_COUNT, None)
    if old != new:
        start_over(connection, settings.name)
        # What was learnt under the old settings, such as a time zone, could overrule the new.
        knowledge = schema.knowledge
        connection.execute(knowledge.delete().where(knowledge.c.source == settings.name))


def _refuse_forgotten(connection: sa.Connection, source: str) -> None:
    if connection.scalar(sa.select(schema.forgotten).filter_by(kind="source", source=source)):
        raise UsageError(
            f"The source {source!r} was removed from this snapshot by `forget`, and cannot come "
            "back. Take it out of the config."
        )


def _has_gaps_of_pieces(connection: sa.Connection, source: str) -> bool:
    """No task can retry the gaps of merged pieces, since each piece's walk was its own."""
    has_gap = sa.exists().where(schema.gaps.c.source == source)
    return bool(connection.scalar(sa.select(_source.pieces).where(_source.name == source, has_gap)))


def _check_change(connection: sa.Connection, settings: SourceSettings, old: dict[str, Any]) -> None:
    new = settings.stored()
    for key in ("type", *settings.identity):
        if old.get(key) != new.get(key):
            raise UsageError(
                f"The snapshot's source {settings.name!r} has {key}: {old.get(key)}, not "
                f"{new.get(key)}. Give this one another name, or use another --db."
            )
    refuse_narrowing(connection, settings, old)


def start_over(connection: sa.Connection, source: str) -> None:
    """Forget a source's progress, and keep what it has harvested and taught us."""
    for table in (schema.tasks, schema.state, schema.gaps, schema.notes, schema.checks):
        connection.execute(table.delete().where(table.c.source == source))
    # An earlier time is kept, because a wider window may reuse that run's captures.
    began_at = sa.func.coalesce(_source.began_at, time.time())
    set_columns(connection, source, began_at=began_at, update_since=None, check_totals=None)


def current_run(connection: sa.Connection, source: str) -> Run:
    return Run(connection.scalar(sa.select(_source.update_since).where(_source.name == source)))


def set_columns(connection: sa.Connection, source: str, **values: Any) -> None:
    connection.execute(schema.sources.update().where(_source.name == source).values(values))


def fail(connection: sa.Connection, source: str, error: str) -> None:
    set_columns(connection, source, error=error)


def spend(connection: sa.Connection, source: str, requests: int, size: int) -> None:
    _spend.run(connection, [{"of_source": source, "more_requests": requests, "more_bytes": size}])
