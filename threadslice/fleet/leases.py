"""The queue keys that a worker holds. Taking one raises its epoch, to shut out its last holder."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import sqlalchemy as sa

from slicecore.errors import Later, Stopped
from slicecore.http.client import HostLock
from slicecore.http.throttle import Throttle
from storage.database import Database
from storage.queue import fleet
from storage.schema import hosts
from threadslice.fleet.backlog import lock_queue, match_jobs_to_tasks
from threadslice.fleet.heartbeat import server_has_been_up
from threadslice.fleet.jobs import Jobs, QueueKey

log = logging.getLogger("threadslice")
_host = hosts.c
_is_ours = (_host.host == sa.bindparam("of_host")) & (_host.epoch == sa.bindparam("of_epoch"))
_still_ours = sa.select(_host.epoch).where(_is_ours)
_WAIT_FOR_A_BUSY_HOST = 15


class Superseded(Stopped):
    """The queue key has gone to another worker, or its source was submitted again."""


@dataclass
class Lease:
    queue_key: QueueKey
    job_id: int
    epoch: int
    users: int = 1

    @property
    def key(self) -> dict[str, object]:
        return {"of_host": self.queue_key.name, "of_epoch": self.epoch}


class Leases(HostLock):
    def __init__(self, database: Database, worker_id: int, throttles: dict[str, Throttle]) -> None:
        self._database = database
        self._worker_id = worker_id
        self._throttles = throttles
        self._held: dict[str, Lease] = {}
        self._lock = threading.RLock()
        due = database.now() + sa.bindparam("wait", type_=sa.Double)
        self._renew = hosts.update().where(_is_ours).values(due=due, delay=sa.bindparam("spacing"))

    def names(self) -> list[str]:
        return list(self._held)

    def take(self, queue_keys: list[QueueKey]) -> Lease | None:
        """Lease whichever of these keys Procrastinate hands out, if any."""
        with self._lock:
            lease = (
                self._database.write(lambda c: self._fetch(c, queue_keys)) if queue_keys else None
            )
            if lease:
                self._held[lease.queue_key.name] = lease
            return lease

    def release(self, lease: Lease) -> None:
        def finish(connection: sa.Connection) -> None:
            if self.renew(connection, lease):
                self._raise_epoch(connection, lease.queue_key.name)
                Jobs(connection).finish(lease.job_id)
            else:
                log.warning(
                    "%s went to another worker while this one was silent", lease.queue_key.name
                )

        with self._lock:
            lease.users -= 1
            if not lease.users:
                del self._held[lease.queue_key.name]
                self._database.write(finish)

    def renew(self, connection: sa.Connection, lease: Lease) -> bool:
        """Record the host's spacing for its next holder, and keep it ours until the commit."""
        throttle = self._throttles[lease.queue_key.name]
        values = lease.key | {"wait": throttle.wait(), "spacing": throttle.interval}
        return bool(connection.execute(self._renew, values).rowcount)

    @contextmanager
    def holding(self, host: str) -> Iterator[None]:
        """Lease a host for one request: a redirect or a login can lead away from the task's."""
        with self._lock:
            if lease := self._held.get(host):
                lease.users += 1
            else:
                self._database.write(lambda connection: _ensure_job(connection, QueueKey(host)))
                lease = self.take([QueueKey(host)])
        if not lease:
            raise Later(_WAIT_FOR_A_BUSY_HOST, f"{host} is with another worker")
        try:
            yield
        finally:
            self.release(lease)

    def confirm(self, host: str) -> None:
        """Raise `Superseded` if the host has gone to another worker."""
        if not self._database.rows(_still_ours, self._held[host].key):
            raise Superseded

    def sweep(self) -> None:
        """Queue silent workers' jobs again, and add jobs for new work.

        Every worker does this between jobs. Were it a job itself, a dead worker could hold it.
        """

        def work(connection: sa.Connection) -> None:
            if lock_queue(connection, wait=False):
                self._retry_stalled(connection)
                match_jobs_to_tasks(connection)

        with self._lock:
            self._database.write(work)

    def _retry_stalled(self, connection: sa.Connection) -> None:
        jobs = Jobs(connection)
        stalled = jobs.stalled(fleet.STALLED_SECONDS) if server_has_been_up(connection) else []
        # One of our own is unknown to us if the reply to the commit that took it was lost.
        found = {job.id: job for job in (*stalled, *jobs.taken_by(self._worker_id))}
        for lease in self._held.values():
            if lease.job_id in found and found[lease.job_id].worker_id == self._worker_id:
                del found[lease.job_id]
        for job in found.values():
            log.warning("Taking %s back from a worker that has gone silent", job.lock)
            # Its last request may have come after its last commit.
            due = sa.func.greatest(_host.due, self._database.now() + _host.delay)
            taken_back = hosts.update().where(_host.host == job.lock)
            connection.execute(taken_back.values(epoch=_host.epoch + 1, due=due))
            jobs.retry(job)

    def _fetch(self, connection: sa.Connection, queue_keys: list[QueueKey]) -> Lease | None:
        job = Jobs(connection).fetch(queue_keys, self._worker_id)
        if not job or not job.id or not job.lock:
            return None
        epoch, wait, delay = self._raise_epoch(connection, job.lock)
        throttle = self._throttles[job.lock]
        throttle.hold(wait)
        throttle.slowed = max(throttle.slowed, delay)
        return Lease(QueueKey(job.lock), job.id, epoch)

    def _raise_epoch(self, connection: sa.Connection, name: str) -> tuple[int, float, float]:
        insert = self._database.insert(hosts).values(host=name, epoch=1)
        upsert = insert.on_conflict_do_update(
            index_elements=[_host.host], set_={"epoch": _host.epoch + 1}
        )
        wait = _host.due - self._database.now()
        epoch, wait, delay = connection.execute(
            upsert.returning(_host.epoch, wait, _host.delay)
        ).one()
        return epoch, wait, delay


def _ensure_job(connection: sa.Connection, queue_key: QueueKey) -> None:
    lock_queue(connection, wait=True)
    if not connection.scalar(sa.select(sa.exists().where(fleet.jobs.c.lock == queue_key.name))):
        Jobs(connection).defer([queue_key])
