"""A worker's main thread: defers jobs for the work that is due, and discards stalled ones.

Jobs are derived from the tasks, so no crash can leave a task without one. This is no job itself,
because it must go on while every job waits for a frozen worker's transaction.
"""

import time
from contextlib import suppress

import sqlalchemy as sa
from procrastinate.jobs import Job, Status

from slicecore.errors import ThreadsliceError
from storage.faults import PassingFault
from storage.queue import fleet
from threadslice.fleet import engine
from threadslice.fleet.host_job import WorkerContext

STRANDED_SECONDS = 15.0
_QUEUED_AHEAD = 200
_PAUSE_WHEN_BUSY = 2
_LONGEST_PAUSE = 10
_try_lock = sa.select(sa.func.pg_try_advisory_xact_lock(sa.cast(0x7468726561647332, sa.BigInteger)))


class Dispatcher:
    def __init__(self, context: WorkerContext, worker: engine.JobWorker) -> None:
        self._context = context
        self._engine = worker
        self._missed: set[int | None] = set()
        self._attended_at = time.monotonic()

    def run(self, until_idle: bool) -> None:
        while not self._engine.fault:
            began = time.monotonic()
            self._context.database.patiently(self._dispatch)
            if until_idle and self._is_idle():
                return
            shortest = _PAUSE_WHEN_BUSY if self._engine.running else engine.POLL_SECONDS
            # A large backlog is slow to search, and must not take the server's time.
            time.sleep(max(shortest, min(5 * (time.monotonic() - began), _LONGEST_PAUSE)))
        raise self._engine.fault

    def _dispatch(self) -> None:
        call, manager = self._engine.call, self._engine.manager
        with self._context.database.engine.begin() as connection:
            has_been_up = fleet.server_has_been_up(connection)
            if has_been_up:
                fleet.end_frozen_transactions(connection)
            if not connection.scalar(_try_lock):  # Two at once would give a key two jobs.
                return
            # In this order, a job that is taken between the two calls is not overlooked.
            queued = list(call(manager.list_jobs_async(status=Status.TODO.value)))
            taken = list(call(manager.list_jobs_async(status=Status.DOING.value)))
            stalled = call(manager.get_stalled_jobs(seconds_since_heartbeat=fleet.STALLED_SECONDS))
            # Their work gets new jobs. A retry would keep a job's id, and by that id a thawed
            # worker would end the job under its successor.
            for job in [*(stalled if has_been_up else ()), *self._lost_among(taken)]:
                with suppress(PassingFault):  # Its worker has ended it just now.
                    call(manager.finish_job(job, Status.FAILED, delete_job=True))
            self._defer(queued, taken)

    def _lost_among(self, taken: list[Job]) -> list[Job]:
        """Return this worker's jobs whose end did not reach the server, as two rounds show."""
        running, worker_id = set(self._engine.running.copy().values()), self._context.leases.worker
        missed = [job for job in taken if job.worker_id == worker_id and job.id not in running]
        lost = [job for job in missed if job.id in self._missed]
        self._missed = {job.id for job in missed}
        return lost

    def _defer(self, queued: list[Job], taken: list[Job]) -> None:
        """Keep some jobs queued. A pinned worker moves those that it wants to its own queue."""
        context, worker = self._context, self._engine
        ours = [job for job in queued if worker.queue in (None, job.queue)]
        if len(ours) > _QUEUED_AHEAD // 2:
            return
        with_a_job = [job.lock for job in ours + taken if job.lock]
        keys = context.backlog.due_keys(context.catalog.declined(), with_a_job, _QUEUED_AHEAD)
        for job in queued:
            if job.id and job.lock in keys:
                worker.call(worker.manager.cancel_job_by_id_async(job.id, delete_job=True))
        queue = worker.queue or "default"
        new = [
            Job(queue=queue, lock=key, queueing_lock=None, task_name=engine.TASK) for key in keys
        ]
        if new:
            worker.call(worker.manager.batch_defer_jobs_async(new))

    def _is_idle(self) -> bool:
        """Return whether the worker may end. Raise if work stays that no worker can do."""
        backlog, lacking = self._context.backlog, self._context.catalog.reasons.copy()
        if not self._engine.running and not backlog.has_work():
            return True
        is_stranded = lacking and not (self._engine.running or backlog.has_work(declined=lacking))
        if not is_stranded or self._is_another_at_work():
            self._attended_at = time.monotonic()
        elif time.monotonic() - self._attended_at > STRANDED_SECONDS:
            lacks = "".join(f"\n  {name}: {why}" for name, why in list(lacking.items())[:10])
            raise ThreadsliceError(f"Work is left that no running worker takes:{lacks}")
        return False

    def _is_another_at_work(self) -> bool:
        workers = fleet.worker_statuses(self._context.database)
        return any(worker.state == "working" for worker in workers)
