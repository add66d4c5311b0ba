"""Pauses a host that keeps refusing, for longer each time, and resumes it when it answers."""

import logging
from dataclasses import replace
from typing import Any

from slicecore.adapter import LOCAL, Task
from slicecore.http.client import Session
from slicecore.http.throttle import PATIENCE
from slicecore.records import Gap, Reason
from slicecore.window import time_after
from storage.queue import hosts
from storage.queue.hosts import FailureCounts
from storage.queue.tasks import QueuedTask
from storage.write.unit_of_work import Batch, UnitOfWork, pause_key
from threadslice.runner.attempt import Attempt
from threadslice.runner.scheduler import Scheduler

log = logging.getLogger("threadslice")
# A run waits through this many of a host's pauses. After them, it leaves the host to the next run.
PAUSES_AWAITED = 2
_LONGEST_PAUSE = 6 * 3600
_FULL_WEIGHT = 8
# One members-only forum gives a long run of login walls on a board that is otherwise open.
_WEIGHTS: dict[str, int] = {
    Reason.UNAVAILABLE: _FULL_WEIGHT,
    Reason.CHALLENGE: _FULL_WEIGHT,
    Reason.REFUSED: _FULL_WEIGHT,
    Reason.ERROR_PAGE: _FULL_WEIGHT,
    Reason.NOT_UNDERSTOOD: _FULL_WEIGHT,
    Reason.LOGIN: 1,
}
_TOLERATED = 24 * _FULL_WEIGHT
_TOLERATED_AFTER_A_PAUSE = 4 * _FULL_WEIGHT
_OUTAGES = (Reason.UNAVAILABLE.value, Reason.CHALLENGE.value)


class CircuitBreaker:
    """Watches the attempts on every host, or on `only` one."""

    def __init__(
        self, unit_of_work: UnitOfWork, session: Session, scheduler: Scheduler, only: str | None
    ) -> None:
        self._unit_of_work = unit_of_work
        self._database = unit_of_work.database
        self._throttles = session.throttles
        self._scheduler = scheduler
        self._failures = hosts.failure_counts(self._database, only)

    def honour_earlier_waits(self) -> None:
        """Apply each Retry-After that an earlier run received and did not wait out."""
        for host, seconds in hosts.waits(self._database).items():
            self._throttles[host].hold(seconds)
            if seconds > PATIENCE:
                log.warning("%s asked to be left alone until %s", host, time_after(seconds))
                self._scheduler.pause(host, seconds, awaited=False)

    def observe(self, queued: QueuedTask, attempt: Attempt) -> None:
        """Count an attempt for or against its host."""
        host = queued.task.host
        if host == LOCAL:
            return
        if refusal := _refusal_in(attempt):
            self._count_refusal(queued, refusal)
            return
        was_answered = attempt.requests and not attempt.postponed
        if was_answered and host in self._failures:
            self._reset(queued)

    def _count_refusal(self, queued: QueuedTask, refusal: Gap) -> None:
        host, now = queued.task.host, self._database.now()
        throttle = self._throttles[host]
        counts = self._failures.setdefault(host, FailureCounts())
        counts.refusals += _WEIGHTS[refusal.reason]
        tolerated = _TOLERATED_AFTER_A_PAUSE if counts.rests else _TOLERATED
        why = f"{refusal.reason}: {refusal.detail}".removesuffix(": ")
        asked_wait = throttle.held()
        if asked_wait > PATIENCE:
            self._pause(queued, refusal.url, f"it asks for a wait ({why})", asked_wait, False)
            self._save(host, counts, due=now + asked_wait)
        elif counts.refusals >= tolerated:
            first_pause = max(60 * throttle.delay, 1)
            seconds = min(first_pause * 4.0 ** min(counts.rests, 10), _LONGEST_PAUSE)
            awaited = counts.rests < PAUSES_AWAITED and seconds <= PATIENCE
            self._pause(queued, refusal.url, f"it keeps refusing ({why})", seconds, awaited)
            self._save(host, counts, rests_until=now + seconds)
        else:
            self._save(host, counts)

    def _pause(self, queued: QueuedTask, url: str, why: str, seconds: float, awaited: bool) -> None:
        host = queued.task.host
        counts = self._failures[host]
        counts.refusals = 0
        counts.rests += 1
        detail = f"paused until {time_after(seconds)}: {why}"
        log.warning("%s is %s", host, detail)
        self._scheduler.pause(host, seconds, awaited=awaited)
        gap_owner = replace(queued, task=Task(pause_key(host), host))
        batch = Batch([Gap(Reason.HOST_PAUSED, url, detail)], clears_gaps=True)
        self._unit_of_work.commit(gap_owner, batch)

    def _reset(self, queued: QueuedTask) -> None:
        host = queued.task.host
        if self._failures.pop(host, FailureCounts()).rests:
            log.info("%s answers again", host)
            self._scheduler.pause(host, 0, awaited=True)
            self._unit_of_work.host_recovered(queued.source, host, _OUTAGES)
        self._save(host, FailureCounts(), rests_until=0)

    def _save(self, host: str, counts: FailureCounts, **times: Any) -> None:
        database, values = self._database, vars(counts) | times
        database.write(lambda connection: hosts.save(database, connection, host, **values))


def _refusal_in(attempt: Attempt) -> Gap | None:
    if attempt.found_posts:
        return None
    return next((gap for gap in attempt.gaps if gap.reason in _WEIGHTS), None)
