"""A worker's name and heartbeat."""

import threading
from contextlib import suppress
from typing import Self

import sqlalchemy as sa

from storage import schema
from storage.database import Database
from storage.faults import StorageFault
from storage.queue import fleet
from threadslice.fleet.jobs import Jobs

_BEATS_PER_STALL = 8
_REMEMBERED_SECONDS = 30 * 86400
_worker, _beat = schema.workers.c, fleet.heartbeats.c


def server_has_been_up(connection: sa.Connection) -> bool:
    """Return False just after a restart, when even the heartbeats of healthy workers are old."""
    uptime = sa.extract("epoch", sa.func.now() - sa.func.pg_postmaster_start_time())
    return bool(connection.scalar(sa.select(uptime > fleet.STALLED_SECONDS)))


class Heartbeat:
    """Registers a worker, and beats in its own thread and transaction, which no lock holds up."""

    def __init__(self, database: Database, name: str, session: str) -> None:
        self._database = database
        self._leaving = threading.Event()
        self._thread = threading.Thread(target=self._keep_beating, daemon=True)
        self.id = database.write(lambda connection: _register(connection, name, session))

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._leaving.set()
        self._thread.join(1)

    def unregister(self) -> None:
        """Remove the worker. Its jobs are free at once, so it must hold no lease."""
        self._leaving.set()
        with suppress(StorageFault), self._database.engine.begin() as connection:
            Jobs(connection).unregister_worker(self.id)
            connection.execute(schema.workers.delete().where(_worker.id == self.id))

    def _keep_beating(self) -> None:
        while not self._leaving.wait(fleet.STALLED_SECONDS / _BEATS_PER_STALL):
            with suppress(StorageFault):
                with self._database.engine.begin() as connection:
                    Jobs(connection).beat(self.id)
                with self._database.engine.begin() as connection:
                    if server_has_been_up(connection):
                        fleet.end_frozen_transactions(connection)


def _register(connection: sa.Connection, name: str, session: str) -> int:
    worker_id = Jobs(connection).register_worker(_REMEMBERED_SECONDS)
    connection.execute(schema.workers.delete().where(_worker.id.not_in(sa.select(_beat.id))))
    connection.execute(schema.workers.insert().values(id=worker_id, name=name, session=session))
    return worker_id
