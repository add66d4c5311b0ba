"""Procrastinate's jobs, locks and heartbeats, used inside our own transactions.

Its stock worker is not used. That one finishes a job without asking who holds it now, so a thawed
worker would free its successor's lock; and a job must be taken in one step with its host's epoch.
"""

from collections.abc import Coroutine, Iterable
from hashlib import sha256
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa
from procrastinate import SyncPsycopgConnector
from procrastinate.connector import BaseAsyncConnector, BaseConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager
from procrastinate.schema import SchemaManager

from slicecore.adapter import LOCAL
from slicecore.errors import UsageError
from storage.database import Database, is_url
from storage.faults import PassingFault, StorageFault, fault_of
from storage.queue import fleet

T = TypeVar("T")
FILES_OF = "files of "
# Procrastinate puts 23 characters before it to name a channel, and PostgreSQL allows 63 bytes.
_LONGEST_QUEUE_NAME = 40
_RACES = ("23505", "P0001")  # Another worker took the lock, or finished the job, first.


class QueueKey(NamedTuple):
    """What one job works on: a host, or the files of one source."""

    name: str

    @property
    def host(self) -> str:
        return LOCAL if self.source else self.name

    @property
    def source(self) -> str | None:
        return self.name.removeprefix(FILES_OF) if self.name.startswith(FILES_OF) else None

    @property
    def queue(self) -> str:
        """Each key has its own queue, so a worker can choose and no job waits for another."""
        encoded = self.name.encode()
        if len(encoded) <= _LONGEST_QUEUE_NAME:
            return self.name
        return sha256(encoded).hexdigest()[:_LONGEST_QUEUE_NAME]


def require_server(db: object) -> None:
    if not is_url(str(db)):
        raise UsageError(
            "A fleet shares a PostgreSQL snapshot: give --db postgresql://user@host/database. "
            "For a SQLite file, use `threadslice harvest`."
        )


def install(database: Database) -> None:
    with database.transaction() as connection:
        database.lock_schema(connection)
        if connection.scalar(sa.select(sa.func.to_regclass(fleet.jobs.name))) is None:
            connection.exec_driver_sql(SchemaManager.get_schema().replace("%", "%%"))


class Jobs:
    """Procrastinate's job manager, on one of our connections.

    No job has a `queueing_lock`, which would make the retry of a stalled one fail.
    """

    def __init__(self, connection: sa.Connection) -> None:
        self._manager = JobManager(_OnConnection(connection))

    def defer(self, queue_keys: Iterable[QueueKey]) -> None:
        new = [
            Job(
                queue=queue_key.queue,
                lock=queue_key.name,
                queueing_lock=None,
                task_name="threadslice.work",
            )
            for queue_key in queue_keys
        ]
        if new:
            _run_now(self._manager.batch_defer_jobs_async(new))

    def fetch(self, queue_keys: Iterable[QueueKey], worker_id: int) -> Job | None:
        return _run_now(
            self._manager.fetch_job([queue_key.queue for queue_key in queue_keys], worker_id)
        )

    def finish(self, job_id: int) -> None:
        _run_now(self._manager.finish_job_by_id_async(job_id, Status.SUCCEEDED, delete_job=True))

    def stalled(self, seconds: float) -> list[Job]:
        return list(_run_now(self._manager.get_stalled_jobs(seconds_since_heartbeat=seconds)))

    def taken_by(self, worker_id: int) -> list[Job]:
        jobs = self._manager.list_jobs_async(status=Status.DOING.value, worker_id=worker_id)
        return list(_run_now(jobs))

    def retry(self, job: Job) -> None:
        _run_now(self._manager.retry_job(job))

    def register_worker(self, forget_after: float) -> int:
        _run_now(self._manager.prune_stalled_workers(forget_after))
        return _run_now(self._manager.register_worker())

    def unregister_worker(self, worker_id: int) -> None:
        _run_now(self._manager.unregister_worker(worker_id))

    def beat(self, worker_id: int) -> None:
        _run_now(self._manager.update_heartbeat(worker_id))


class _OnConnection(BaseAsyncConnector):
    """A connector whose coroutines run on a plain connection, and so never suspend."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection: Any = connection.connection.driver_connection
        self._connector = SyncPsycopgConnector()

    def get_sync_connector(self) -> BaseConnector:
        return self._connector

    async def execute_query_all_async(self, query: Any, **arguments: Any) -> list[dict[str, Any]]:
        try:
            return self._connector.execute_query_all_with_connection(
                self._connection, query, **arguments
            )
        except ConnectorException as error:
            raise _fault(error.__cause__ or error.__context__ or error) from None

    async def execute_query_one_async(self, query: Any, **arguments: Any) -> dict[str, Any]:
        return (await self.execute_query_all_async(query, **arguments))[0]

    async def execute_query_async(self, query: Any, **arguments: Any) -> None:
        await self.execute_query_all_async(query, **arguments)


def _fault(error: BaseException) -> StorageFault:
    if getattr(error, "sqlstate", None) in _RACES:
        return PassingFault("the queue", error)
    return fault_of(error, "the queue") or StorageFault("the queue", error)


def _run_now(call: Coroutine[Any, Any, T]) -> T:
    """Return the result of a coroutine that never suspends."""
    try:
        call.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    raise AssertionError("nothing that it awaits can suspend it")
