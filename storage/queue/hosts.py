"""The `hosts` table: what a run or a worker must know of a host before it asks it again."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from storage.database import Database
from storage.schema import hosts

_host = hosts.c


@dataclass
class FailureCounts:
    """`refusals` weighs those since the last success, and `rests` counts the pauses."""

    refusals: int = 0
    rests: int = 0


def failure_counts(database: Database, only: str | None = None) -> dict[str, FailureCounts]:
    query = sa.select(hosts).where(_host.refusals + _host.rests > 0)
    rows = database.rows(query.where(_host.host == only) if only else query)
    return {row.host: FailureCounts(row.refusals, row.rests) for row in rows}


def waits(database: Database) -> dict[str, float]:
    """The seconds for which each host has still asked to be left alone."""
    left = _host.due - database.now()
    return dict(map(tuple, database.rows(sa.select(_host.host, left).where(left > 0))))


def save(database: Database, connection: sa.Connection, host: str, **values: Any) -> None:
    insert = database.insert(hosts).values(host=host, **values)
    connection.execute(insert.on_conflict_do_update(index_elements=[_host.host], set_=values))


def reset_failures(connection: sa.Connection, names: Any) -> None:
    """Give the hosts that a query names a fresh start."""
    failing = hosts.update().where(_host.refusals + _host.rests > 0, _host.host.in_(names))
    connection.execute(failing.values(refusals=0, rests=0, rests_until=0))
