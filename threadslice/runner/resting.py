"""Sets aside a host that keeps refusing, for longer each time, and takes it back when it mends."""

import logging
import time
from dataclasses import replace
from typing import Any

from slicecore.adapter import LOCAL, Task
from slicecore.http.client import Session
from slicecore.http.throttle import PATIENCE
from slicecore.records import Gap, Reason
from slicecore.window import from_epoch, iso
from storage.queue import hosts
from storage.queue.hosts import Trouble
from storage.queue.tasks import QueuedTask
from storage.write.unit_of_work import Batch, UnitOfWork, pause_key
from threadslice.runner.attempt import Attempt
from threadslice.runner.scheduler import Scheduler

log = logging.getLogger("threadslice")
RESTS_AWAITED = 2
_LONGEST_REST = 6 * 3600
_FULL = 8
# One members-only forum gives a long run of login walls on a board that is otherwise open.
_WEIGHTS: dict[str, int] = {
    Reason.UNAVAILABLE: _FULL,
    Reason.CHALLENGE: _FULL,
    Reason.REFUSED: _FULL,
    Reason.ERROR_PAGE: _FULL,
    Reason.NOT_UNDERSTOOD: _FULL,
    Reason.LOGIN: 1,
}
_TOLERATED = 24 * _FULL
_TOLERATED_AFTER_A_REST = 4 * _FULL
_OUTAGES = (Reason.UNAVAILABLE.value, Reason.CHALLENGE.value)


class HostWatch:
    def __init__(
        self, unit_of_work: UnitOfWork, session: Session, scheduler: Scheduler, only: str | None
    ) -> None:
        self._unit_of_work = unit_of_work
        self._session = session
        self._scheduler = scheduler
        self._troubles = hosts.troubles(unit_of_work.database, only)

    def honour_earlier_waits(self) -> None:
        """A Retry-After outlasts the run that received it."""
        for host, seconds in hosts.waits(self._unit_of_work.database).items():
            self._session.throttles[host].hold(seconds)
            if seconds > PATIENCE:
                log.warning("%s asked to be left alone until %s", host, _time_after(seconds))
                self._scheduler.rest(host, seconds, awaited=False)

    def note(self, queued: QueuedTask, attempt: Attempt) -> None:
        host = queued.task.host
        if host == LOCAL:
            return
        refusals = () if attempt.found_posts else attempt.gaps
        refusal = next((gap for gap in refusals if gap.reason in _WEIGHTS), None)
        if refusal:
            self._refused(queued, refusal)
        elif attempt.requests and not attempt.postponed and host in self._troubles:
            self._recovered(queued)

    def _refused(self, queued: QueuedTask, refusal: Gap) -> None:
        host, now = queued.task.host, self._unit_of_work.database.now()
        trouble, throttle = (
            self._troubles.setdefault(host, Trouble()),
            self._session.throttles[host],
        )
        trouble.refusals += _WEIGHTS[refusal.reason]
        why = f"{refusal.reason}: {refusal.detail}".removesuffix(": ")
        if (asked := throttle.held()) > PATIENCE:
            self._set_aside(queued, refusal.url, f"it asks for a wait ({why})", asked, False)
            self._save(host, trouble, due=now + asked)
        elif trouble.refusals >= (_TOLERATED_AFTER_A_REST if trouble.rests else _TOLERATED):
            rest = min(max(60 * throttle.delay, 1) * 4.0 ** min(trouble.rests, 10), _LONGEST_REST)
            awaited = trouble.rests < RESTS_AWAITED and rest <= PATIENCE
            self._set_aside(queued, refusal.url, f"it keeps refusing ({why})", rest, awaited)
            self._save(host, trouble, rests_until=now + rest)
        else:
            self._save(host, trouble)

    def _set_aside(
        self, queued: QueuedTask, url: str, why: str, seconds: float, awaited: bool
    ) -> None:
        host = queued.task.host
        trouble = self._troubles[host]
        trouble.refusals, trouble.rests = 0, trouble.rests + 1
        detail = f"set aside until {_time_after(seconds)}: {why}"
        log.warning("%s is %s", host, detail)
        self._scheduler.rest(host, seconds, awaited=awaited)
        pause = replace(queued, task=Task(pause_key(host), host))
        self._unit_of_work.commit(
            pause, Batch([Gap(Reason.HOST_PAUSED, url, detail)], clears_gaps=True)
        )

    def _recovered(self, queued: QueuedTask) -> None:
        host = queued.task.host
        if self._troubles.pop(host, Trouble()).rests:
            log.info("%s answers again", host)
            self._scheduler.rest(host, 0, awaited=True)
            self._unit_of_work.host_recovered(queued.source, host, _OUTAGES)
        self._save(host, Trouble(), rests_until=0)

    def _save(self, host: str, trouble: Trouble, **times: Any) -> None:
        database, values = self._unit_of_work.database, vars(trouble) | times
        database.write(lambda connection: hosts.save(database, connection, host, **values))


def _time_after(seconds: float) -> str:
    return iso(from_epoch(time.time() + seconds))
