"""A worker's loop: keep as many shifts going as it may, and know when all is done."""

import threading
import time
from functools import partial

from slicecore.errors import Stopped, ThreadsliceError
from slicecore.threads import start_spare_thread, start_thread
from threadslice.fleet.shift import Shift, Station

SHIFT_SECONDS = 300.0
STRANDED_SECONDS = 15.0
_POLL_SECONDS = 0.4
_SWEEP_SECONDS = 5.0
_STOPPING_SECONDS = 10


class Crew:
    def __init__(self, station: Station, most_shifts: int, is_pinned: bool) -> None:
        self._station = station
        self._most_shifts = most_shifts
        self._is_pinned = is_pinned
        self._shifts: dict[Shift, threading.Thread] = {}
        self._ended: set[Shift] = set()
        self._changed = threading.Event()
        self._fault: BaseException | None = None
        self._abstain_until: dict[str, float] = {}
        self._swept_at = self._sweep_took = 0.0
        self._stranded_since: float | None = None

    def run(self, until_idle: bool) -> None:
        while True:
            began = time.monotonic()
            self._changed.clear()
            self._tend_shifts()
            self._fill()
            if until_idle and not self._shifts and self._is_idle():
                self._station.backlog.conclude_abandoned(spare_held=False)
                return
            # A large queue is slow to search, and must not take the server's time.
            self._changed.wait(min(max(_POLL_SECONDS, 5 * (time.monotonic() - began)), 10))

    def stop(self) -> bool:
        """Let the requests under way end. Returns whether every lane was given back."""
        self._station.session.stopping.set()
        for shift in self._shifts:
            shift.wind_down()
        deadline = time.monotonic() + _STOPPING_SECONDS
        for thread in self._shifts.values():
            thread.join(max(deadline - time.monotonic(), 0))
        return not self._station.leases.names()

    def _tend_shifts(self) -> None:
        if self._fault:
            raise self._fault
        now = time.monotonic()
        self._abstain_until = {name: at for name, at in self._abstain_until.items() if at > now}
        for shift in list(self._shifts):
            lane = shift.lease.lane
            if shift in self._ended:
                self._ended.remove(shift)
                del self._shifts[shift]
                if shift.is_cut_short:  # Gives a worker that waits for this host its turn.
                    self._abstain_until[lane.name] = now + 3 * _POLL_SECONDS
            elif not lane.source and now - shift.began > SHIFT_SECONDS:
                shift.wind_down()  # Not a file's: it would be read again up to its checkpoint.

    def _fill(self) -> None:
        self._sweep(every=_SWEEP_SECONDS)
        while len(self._shifts) < self._most_shifts:
            if not (self._take() or (self._sweep(every=0) and self._take())):
                return

    def _sweep(self, every: float) -> bool:
        began = time.monotonic()
        if began - self._swept_at < max(every, min(10 * self._sweep_took, 20)):
            return False
        self._station.leases.sweep()
        self._station.backlog.conclude_abandoned(spare_held=True)
        self._swept_at = time.monotonic()
        self._sweep_took = self._swept_at - began
        return True

    def _take(self) -> bool:
        station = self._station
        skipped = [*station.leases.names(), *self._abstain_until]
        lease = station.leases.take(
            station.backlog.ready_lanes(station.catalog.declined(), skipped)
        )
        if not lease:
            return False
        shift = Shift(station, lease)
        start = start_spare_thread if self._shifts else start_thread
        thread = None
        try:
            thread = start(partial(self._work, shift))
        finally:
            if thread:
                self._shifts[shift] = thread
            else:
                station.leases.release(lease)
        return thread is not None

    def _work(self, shift: Shift) -> None:
        try:
            shift.run()
        except Stopped:
            pass
        except BaseException as fault:  # Raised again by the loop.
            self._fault = self._fault or fault
        finally:
            self._ended.add(shift)
            self._changed.set()

    def _is_idle(self) -> bool:
        backlog, reasons = self._station.backlog, self._station.catalog.reasons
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
