"""Reads how a fleet stands: its workers, their heartbeats and their hosts."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from slicecore.window import iso
from storage.columns import Moment
from storage.database import Database
from storage.schema import hosts, submissions, workers

STALLED_SECONDS = 20.0
_CURRENT_SECONDS = 120

# Procrastinate has no call that lists its workers, so their table is read. It exists from the
# first `submit` or `worker` on.
heartbeats = sa.table("procrastinate_workers", sa.column("id"), sa.column("last_heartbeat", Moment))
silence = sa.cast(sa.extract("epoch", sa.func.now() - heartbeats.c.last_heartbeat), sa.Double)
_sessions = sa.table(
    "pg_stat_activity", *map(sa.column, ("pid", "application_name", "usename", "xact_start"))
)


@dataclass
class WorkerStatus:
    """`state` is working, idle or silent. `last_seen_at` is its last heartbeat."""

    name: str
    state: str
    last_seen_at: str
    hosts: list[str]


def has_fleet(database: Database) -> bool:
    exists = sa.select(sa.func.to_regclass(heartbeats.name).is_not(None))
    return not database.path and bool(database.rows(exists)[0][0])


def has_live_workers(database: Database) -> bool:
    alive = sa.select(heartbeats.c.id).where(silence < STALLED_SECONDS).limit(1)
    return has_fleet(database) and bool(database.rows(alive))


def server_has_been_up(connection: sa.Connection) -> bool:
    """Return False just after a restart, when even the heartbeats of healthy workers are old."""
    uptime = sa.extract("epoch", sa.func.now() - sa.func.pg_postmaster_start_time())
    return bool(connection.scalar(sa.select(uptime > STALLED_SECONDS)))


def is_gone(connection: sa.Connection, worker_id: int) -> bool:
    """Return whether a worker has left, or has been silent for too long."""
    seconds = connection.scalar(sa.select(silence).where(heartbeats.c.id == worker_id))
    return seconds is None or (seconds > STALLED_SECONDS and server_has_been_up(connection))


def end_frozen_transactions(connection: sa.Connection) -> None:
    """End the transactions of silent workers, whose rows would otherwise stay locked."""
    session = _sessions.c
    connection.execute(
        sa.select(sa.func.pg_terminate_backend(session.pid)).where(
            session.application_name == workers.c.session,
            session.usename == sa.func.current_user(),
            session.xact_start.is_not(None),
            workers.c.id == heartbeats.c.id,
            silence > STALLED_SECONDS,
        )
    )


def worker_statuses(database: Database) -> list[WorkerStatus]:
    """Return how each worker stands. A silent one is left out once another has its name."""
    if not has_fleet(database):
        return []
    held = sa.select(sa.func.array_agg(hosts.c.host)).where(hosts.c.worker == workers.c.id)
    query = sa.select(workers.c.name, heartbeats.c.last_heartbeat, silence, held.scalar_subquery())
    query = query.where(workers.c.id == heartbeats.c.id).order_by(workers.c.name, workers.c.id)
    statuses: list[WorkerStatus] = []
    for name, heartbeat, seconds, names in database.rows(query):
        if statuses and (statuses[-1].name, statuses[-1].state) == (name, "silent"):
            statuses.pop()
        state = "silent" if seconds > STALLED_SECONDS else "working" if names else "idle"
        statuses.append(WorkerStatus(name, state, iso(heartbeat), sorted(names or ())))
    return statuses


def source_activity(database: Database) -> dict[str, Any]:
    """Return each submitted source's last worker and commit, and its rate if that is recent."""
    if database.path:
        return {}
    row = submissions.c
    is_recent = sa.extract("epoch", sa.func.now() - row.worked_at) < _CURRENT_SECONDS
    rate = sa.case((is_recent, row.requests_per_minute)).label("rate")
    query = sa.select(row.source, row.worker, row.worked_at, rate)
    return {found.source: found for found in database.rows(query)}
