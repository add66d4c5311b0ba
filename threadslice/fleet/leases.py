"""One client for each host, and no commit by a stale worker.

Procrastinate's lock cannot give either: a redirect leads a job to a host that it has no lock on,
and a thawed worker does not know that its lock is gone. So `hosts` names each host's worker.
"""

import logging
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from slicecore.errors import Later, Stopped
from slicecore.http.client import HostLock
from slicecore.http.throttle import Throttle
from storage.database import Database
from storage.queue import fleet
from storage.schema import hosts, workers

log = logging.getLogger("threadslice")
_host = hosts.c
_is_ours = (_host.host == sa.bindparam("of_host")) & (_host.worker == sa.bindparam("of_worker"))
_still_ours = sa.select(_host.host).where(_is_ours)
_NOBODY = 0
_WAIT_FOR_A_BUSY_HOST = 15


class Superseded(Stopped):
    """The queue key has gone to another worker, or its source was submitted again."""


class Leases(HostLock):
    """The queue keys that this process holds. Its jobs share a lease, as they share a throttle."""

    def __init__(
        self, database: Database, name: str, session: str, throttles: dict[str, Throttle]
    ) -> None:
        self.worker = _NOBODY
        self._database = database
        self._identity = {"name": name, "session": session}
        self._throttles = throttles
        self._users: Counter[str] = Counter()
        self._lock = threading.Lock()
        due = database.now() + sa.bindparam("wait", type_=sa.Double)
        self._renew = hosts.update().where(_is_ours).values(due=due, delay=sa.bindparam("spacing"))

    def register(self, worker: int) -> None:
        """Take leases under this id of Procrastinate's. Those of an earlier id become stale."""

        def write(connection: sa.Connection) -> None:
            has_left = workers.c.id.not_in(sa.select(fleet.heartbeats.c.id))
            # An earlier id can stay behind, silent, and would get our transactions ended.
            was_ours = workers.c.session == self._identity["session"]
            connection.execute(workers.delete().where(has_left | was_ours))
            insert = self._database.insert(workers).on_conflict_do_nothing()
            connection.execute(insert, {"id": worker, **self._identity})

        self._database.write(write)
        self.worker = worker

    @contextmanager
    def holding(self, host: str) -> Iterator[None]:
        """Hold a key for a job or for one request. Raise `Later` if another worker has it."""
        with self._lock:
            if host not in self._users:
                self._database.write(lambda connection: self._take(connection, host))
            self._users[host] += 1
        try:
            yield
        finally:
            with self._lock:
                self._users[host] -= 1
                if not self._users[host]:
                    del self._users[host]
                    self._database.write(lambda connection: self._give_back(connection, host))

    def confirm(self, host: str) -> None:
        """Raise `Superseded` if the host has gone to another worker."""
        if not self._database.rows(_still_ours, self._naming(host)):
            raise Superseded

    def renew(self, connection: sa.Connection, host: str) -> bool:
        """Record the host's spacing for its next holder, and keep it ours until the commit."""
        throttle = self._throttles[host]
        values = self._naming(host) | {"wait": throttle.wait(), "spacing": throttle.interval}
        return bool(connection.execute(self._renew, values).rowcount)

    def _take(self, connection: sa.Connection, host: str) -> None:
        insert = self._database.insert(hosts).values(host=host)
        lock_row = insert.on_conflict_do_update(index_elements=[_host.host], set_={"host": host})
        columns = _host.worker, _host.due - self._database.now(), _host.delay
        holder, wait, delay = connection.execute(lock_row.returning(*columns)).one()
        throttle = self._throttles[host]
        if holder not in (_NOBODY, self.worker):
            if not fleet.is_gone(connection, holder):
                raise Later(_WAIT_FOR_A_BUSY_HOST, f"{host} is with another worker")
            log.warning("Taking %s over from a worker that has gone silent", host)
            throttle.assume_request()  # It may have asked since its last commit, if it had one.
        connection.execute(hosts.update().where(_host.host == host).values(worker=self.worker))
        throttle.hold(wait)
        throttle.slowed = max(throttle.slowed, delay)

    def _give_back(self, connection: sa.Connection, host: str) -> None:
        if self.renew(connection, host):
            connection.execute(hosts.update().where(_host.host == host).values(worker=_NOBODY))
        else:
            log.warning("%s went to another worker while this one was silent", host)

    def _naming(self, host: str) -> dict[str, object]:
        return {"of_host": host, "of_worker": self.worker}
