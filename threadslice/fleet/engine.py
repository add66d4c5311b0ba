"""Runs Procrastinate's worker in a thread of its own. A job's lock is its queue key."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from procrastinate import App, JobContext, PsycopgConnector, RetryStrategy
from procrastinate.exceptions import ConnectorException
from procrastinate.manager import JobManager
from procrastinate.schema import SchemaManager
from psycopg_pool import AsyncConnectionPool

from slicecore.errors import Later, Stopped
from slicecore.threads import start_spare_thread, start_thread
from storage.database import Database
from storage.faults import PassingFault, StorageFault, fault_of
from storage.queue import fleet
from threadslice.fleet.backlog import FILES_OF
from threadslice.fleet.host_job import HostJob, WorkerContext

log = logging.getLogger("threadslice")
# These log an outage with tracebacks. `Database` reports the same outage in one line.
logging.getLogger("procrastinate").addHandler(logging.NullHandler())
logging.getLogger("psycopg.pool").addHandler(logging.NullHandler())

T = TypeVar("T")
TASK = "threadslice.work"  # The jobs that the first release queued have this name too.
JOB_SECONDS = 300.0
POLL_SECONDS = 0.4
_STOPPING_SECONDS = 10
_REPLY_SECONDS = 10
_BEATS_PER_STALL = 8
_REMEMBERED_SECONDS = 30 * 86400
# PostgreSQL's codes for: another worker took the lock, ended the job, or pruned this worker.
_RACES = ("23505", "P0001", "23503")


def install(database: Database) -> None:
    with database.transaction() as connection:
        database.lock_schema(connection)
        if not fleet.has_fleet(database):
            connection.exec_driver_sql(SchemaManager.get_schema().replace("%", "%%"))


class JobWorker:
    """A worker that takes up to `hosts` jobs from `queue`, or with None from every queue.

    `running` holds its jobs by queue key, and `fault` is an error that must end the process.
    """

    def __init__(self, context: WorkerContext, hosts: int, queue: str | None) -> None:
        self.hosts = hosts
        self.queue = queue
        self.running: dict[str, int | None] = {}
        self.fault: BaseException | None = None
        self._context = context
        self._loop = asyncio.SelectorEventLoop()  # psycopg cannot use the default one of Windows.
        self._loop.set_exception_handler(lambda _, event: log.debug("%s", event["message"]))
        self._app = App(connector=PsycopgConnector())
        self.manager = self._app.job_manager = _Registering(self._app, context.leases.register)
        retry = RetryStrategy(wait=1, retry_exceptions=[Later])
        self._app.task(name=TASK, pass_context=True, retry=retry)(self._work)
        self._serving = self._loop.create_task(self._serve())
        self._thread = start_thread(self._run_loop)

    def close(self) -> None:
        """Shut the worker down. Requests that are under way get some time to end."""
        self._context.session.stopping.set()
        self._loop.call_soon_threadsafe(self._serving.cancel)
        self._thread.join(_STOPPING_SECONDS + 2)

    def call(self, call: Coroutine[Any, Any, T]) -> T:
        """Run one of Procrastinate's coroutines from another thread."""
        reply = asyncio.run_coroutine_threadsafe(call, self._loop)
        try:
            return reply.result(_REPLY_SECONDS)
        except TimeoutError:
            reply.cancel()
            raise PassingFault("the queue", TimeoutError("it did not answer in time")) from None
        except ConnectorException as error:
            raise _fault(error) from None

    def _run_loop(self) -> None:
        with suppress(asyncio.CancelledError), asyncio.Runner(loop_factory=lambda: self._loop):
            self._loop.run_until_complete(self._serving)

    async def _serve(self) -> None:
        """Start the worker again whenever it stops, as it does if an outage cuts off a query."""
        pool = _pool(self._context.database)
        async with pool, self._app.open_async(pool):
            while not self._serving.cancelling():
                try:
                    await self._app.run_worker_async(
                        # None is documented to mean every queue, but the type leaves it out.
                        queues=[self.queue] if self.queue else None,  # type: ignore[arg-type]
                        concurrency=self.hosts,
                        delete_jobs="always",
                        listen_notify=False,  # The listener stops the worker in any outage.
                        fetch_job_polling_interval=POLL_SECONDS,
                        update_heartbeat_interval=fleet.STALLED_SECONDS / _BEATS_PER_STALL,
                        stalled_worker_timeout=_REMEMBERED_SECONDS,
                        shutdown_graceful_timeout=0,
                        install_signal_handlers=False,
                    )
                except Exception as error:
                    self._note(error)
                await asyncio.sleep(POLL_SECONDS)

    def _note(self, error: BaseException) -> None:
        fault = _fault(error) if isinstance(error, ConnectorException) else error
        if not isinstance(fault, PassingFault | Stopped):
            self.fault = self.fault or fault

    async def _work(self, job_context: JobContext) -> None:
        key = job_context.job.lock or ""
        if key in self.running:  # This worker was frozen, and its earlier job was discarded.
            raise Later(0)
        job = HostJob(self._context, key)
        ended = asyncio.wrap_future(self._start(job))
        self.running[key] = job_context.job.id
        try:
            # A job on files goes on to its end, or it would have to read them again.
            await asyncio.wait([ended], timeout=None if key.startswith(FILES_OF) else JOB_SECONDS)
            job.wind_down()
            await asyncio.shield(ended)
        finally:
            job.wind_down()
            await asyncio.wait([ended], timeout=_STOPPING_SECONDS)
            del self.running[key]

    def _start(self, job: HostJob) -> Future[None]:
        """Run a job in a daemon thread. The executor of Procrastinate's would delay an exit."""
        ended: Future[None] = Future()

        def run() -> None:
            try:
                job.run()
            except Later as later:
                ended.set_exception(later)
                return
            except BaseException as error:
                self._note(error)
            ended.set_result(None)

        start = start_spare_thread if self.running else start_thread
        if not start(run):
            raise Later(0, "memory is short")
        return ended


class _Registering(JobManager):
    """Reports the id under which the worker registers, which `status` and the leases go by."""

    def __init__(self, app: App, on_registered: Callable[[int], None]) -> None:
        super().__init__(app.connector)
        self._on_registered = on_registered

    async def register_worker(self) -> int:
        worker_id = await super().register_worker()
        await asyncio.to_thread(self._on_registered, worker_id)
        return worker_id


def _pool(database: Database) -> AsyncConnectionPool:
    """Return a pool that waits out an outage, and in which a freeze holds no row locked."""
    _, arguments = database.engine.dialect.create_connect_args(database.engine.url)
    return AsyncConnectionPool(
        kwargs={**arguments, "context": None, "autocommit": True},
        min_size=1,
        open=False,
        check=AsyncConnectionPool.check_connection,
        timeout=_REMEMBERED_SECONDS,  # `Database` decides when to give up.
        reconnect_timeout=1,
        reconnect_failed=AsyncConnectionPool.check,  # Begins anew, so that no back-off grows.
    )


def _fault(error: ConnectorException) -> StorageFault:
    cause = error.__cause__ or error.__context__ or error
    if getattr(cause, "sqlstate", None) in _RACES:
        return PassingFault("the queue", cause)
    return fault_of(cause, "the queue") or StorageFault("the queue", cause)
