"""A worker's main loop. It keeps its jobs running, one thread each, until no work is left."""

import threading
import time
from functools import partial

from slicecore.errors import Stopped, ThreadsliceError
from slicecore.threads import start_spare_thread, start_thread
from threadslice.fleet.lease_job import LeaseJob, WorkerContext

JOB_SECONDS = 300.0
STRANDED_SECONDS = 15.0
_POLL_SECONDS = 0.4
_SWEEP_SECONDS = 5.0
_STOPPING_SECONDS = 10


class WorkerPool:
    def __init__(self, context: WorkerContext, most_jobs: int, is_pinned: bool) -> None:
        self._context = context
        self._most_jobs = most_jobs
        self._is_pinned = is_pinned
        self._jobs: dict[LeaseJob, threading.Thread] = {}
        self._ended: set[LeaseJob] = set()
        self._changed = threading.Event()
        self._fault: BaseException | None = None
        self._skip_until: dict[str, float] = {}
        self._swept_at = self._sweep_took = 0.0
        self._stranded_since: float | None = None

    def run(self, until_idle: bool) -> None:
        while True:
            began = time.monotonic()
            self._changed.clear()
            self._check_jobs()
            self._fill()
            if until_idle and not self._jobs and self._is_idle():
                self._context.backlog.finish_abandoned(spare_held=False)
                return
            # A large queue is slow to search, and must not take the server's time.
            self._changed.wait(min(max(_POLL_SECONDS, 5 * (time.monotonic() - began)), 10))

    def stop(self) -> bool:
        """Let the requests under way end. Return whether every lease was given back."""
        self._context.session.stopping.set()
        for job in self._jobs:
            job.wind_down()
        deadline = time.monotonic() + _STOPPING_SECONDS
        for thread in self._jobs.values():
            thread.join(max(deadline - time.monotonic(), 0))
        return not self._context.leases.names()

    def _check_jobs(self) -> None:
        """Raise a job's fault, drop the jobs that ended, and end those that have had their time."""
        if self._fault:
            raise self._fault
        now = time.monotonic()
        self._skip_until = {name: at for name, at in self._skip_until.items() if at > now}
        for job in list(self._jobs):
            queue_key = job.lease.queue_key
            if job in self._ended:
                self._ended.remove(job)
                del self._jobs[job]
                if job.is_cut_short:  # Gives a worker that waits for this host its turn.
                    self._skip_until[queue_key.name] = now + 3 * _POLL_SECONDS
            elif not queue_key.source and now - job.began > JOB_SECONDS:
                job.wind_down()  # A job on files goes on, or it would have to read them again.

    def _fill(self) -> None:
        self._sweep(every=_SWEEP_SECONDS)
        while len(self._jobs) < self._most_jobs:
            if not (self._take() or (self._sweep(every=0) and self._take())):
                return

    def _sweep(self, every: float) -> bool:
        """Repair the queue, unless that was done recently. Return whether it was done now."""
        began = time.monotonic()
        if began - self._swept_at < max(every, min(10 * self._sweep_took, 20)):
            return False
        self._context.leases.sweep()
        self._context.backlog.finish_abandoned(spare_held=True)
        self._swept_at = time.monotonic()
        self._sweep_took = self._swept_at - began
        return True

    def _take(self) -> bool:
        """Start a job, and return whether there was one to start."""
        context = self._context
        skipped = [*context.leases.names(), *self._skip_until]
        lease = context.leases.take(context.backlog.ready_keys(context.catalog.declined(), skipped))
        if not lease:
            return False
        job = LeaseJob(context, lease)
        start = start_spare_thread if self._jobs else start_thread
        thread = None
        try:
            thread = start(partial(self._work, job))
        finally:
            if thread:
                self._jobs[job] = thread
            else:
                context.leases.release(lease)
        return thread is not None

    def _work(self, job: LeaseJob) -> None:
        try:
            job.run()
        except Stopped:
            pass
        except BaseException as fault:  # Raised again by the loop.
            self._fault = self._fault or fault
        finally:
            self._ended.add(job)
            self._changed.set()

    def _is_idle(self) -> bool:
        """Return whether the worker may end. Raise if work stays that no worker can do."""
        backlog, reasons = self._context.backlog, self._context.catalog.reasons
        if not backlog.has_work():
            return self._is_pinned or not backlog.is_being_worked()
        if not reasons or backlog.has_work(declined=list(reasons)) or backlog.is_being_worked():
            self._stranded_since = None
            return False
        self._stranded_since = self._stranded_since or time.monotonic()
        if time.monotonic() - self._stranded_since > STRANDED_SECONDS:
            lacks = "".join(f"\n  {name}: {why}" for name, why in list(reasons.items())[:10])
            raise ThreadsliceError(f"Work is left that no running worker takes:{lacks}")
        return False
