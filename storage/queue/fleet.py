"""Reads how a fleet stands: its jobs, its workers and their heartbeats."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from slicecore.window import iso
from storage.columns import Moment
from storage.database import Database
from storage.schema import submissions, workers

STALLED_SECONDS = 20.0
_CURRENT_SECONDS = 120


# Procrastinate's own tables, which exist from the first `submit` or `worker` on.
heartbeats = sa.table("procrastinate_workers", sa.column("id"), sa.column("last_heartbeat", Moment))
jobs = sa.table(
    "procrastinate_jobs", *map(sa.column, ("id", "queue_name", "lock", "status", "worker_id"))
)
is_taken = jobs.c.status == sa.literal_column("'doing'")
is_queued = jobs.c.status == sa.literal_column("'todo'")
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
    exists = sa.select(sa.func.to_regclass(jobs.name).is_not(None))
    return not database.path and bool(database.rows(exists)[0][0])


def has_live_workers(database: Database) -> bool:
    alive = sa.select(heartbeats.c.id).where(silence < STALLED_SECONDS).limit(1)
    return has_fleet(database) and bool(database.rows(alive))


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
    held = sa.select(sa.func.array_agg(jobs.c.lock)).where(
        is_taken, jobs.c.worker_id == workers.c.id
    )
    query = sa.select(workers.c.name, heartbeats.c.last_heartbeat, silence, held.scalar_subquery())
    query = query.where(workers.c.id == heartbeats.c.id).order_by(workers.c.name, workers.c.id)
    statuses: list[WorkerStatus] = []
    for name, heartbeat, seconds, hosts in database.rows(query):
        if statuses and (statuses[-1].name, statuses[-1].state) == (name, "silent"):
            statuses.pop()
        state = "silent" if seconds > STALLED_SECONDS else "working" if hosts else "idle"
        statuses.append(WorkerStatus(name, state, iso(heartbeat), sorted(hosts or ())))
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
