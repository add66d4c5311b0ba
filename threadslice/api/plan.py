"""`threadslice.plan`"""

import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Unpack

from slicecore import memory
from slicecore.adapter import LOCAL, Adapter, Context, Estimate
from slicecore.errors import ThreadsliceError
from slicecore.files import READ_ERRORS
from slicecore.http.client import Client, Session
from slicecore.limits import TooLarge
from slicecore.state import State
from threadslice.api.harvest import adapters_of
from threadslice.config.job import JobFlags, load_job
from threadslice.media.estimate import add_media

_SOURCES_AT_ONCE = 8


@dataclass
class SourcePlan(Estimate):
    """One source's estimate. `plan_requests` is what making it cost."""

    name: str = ""
    plan_requests: int = 0
    error: str | None = None


@dataclass
class Plan:
    sources: list[SourcePlan]

    @property
    def slowest(self) -> tuple[str, float] | None:
        """The slowest host and its seconds. Hosts run side by side, so it sets the length."""
        seconds: Counter[str] = Counter()
        for source in self.sources:
            if source.seconds is not None:
                seconds[source.host or LOCAL] += round(source.seconds)
        return max(seconds.items(), key=lambda host: host[1], default=None)

    @property
    def bytes(self) -> int | None:
        """The disk needed by the sources that could tell."""
        known = [source.bytes for source in self.sources if source.bytes is not None]
        return sum(known) if known else None

    def to_dict(self) -> dict[str, Any]:
        host, seconds = self.slowest or (None, None)
        sources = [{"name": source.name} | asdict(source) for source in self.sources]
        return {"sources": sources, "slowest_host": host, "seconds": seconds, "bytes": self.bytes}


def plan(
    *targets: str | Path,
    config: str | Path | None = None,
    source: str | Sequence[str] = (),
    **flags: Unpack[JobFlags],
) -> Plan:
    """Estimate what `harvest` would take with the same arguments. It writes nothing."""
    job = load_job(targets, config, source, **flags)
    session = Session()
    pool = ThreadPoolExecutor(_SOURCES_AT_ONCE)
    try:
        adapters = adapters_of(job, session)
        return Plan(list(pool.map(lambda adapter: _estimate(adapter, session), adapters)))
    finally:
        session.stopping.set()
        pool.shutdown(wait=False, cancel_futures=True)
        session.connections.close()


def _estimate(adapter: Adapter[Any], session: Session) -> SourcePlan:
    http, began = Client(adapter.settings, session), time.monotonic()
    try:
        with memory.task():
            estimate = SourcePlan(**asdict(adapter.estimate(Context(http, State()))))
            if adapter.settings.media != "none":
                add_media(estimate, adapter, http)
    except (ThreadsliceError, TooLarge, *READ_ERRORS) as error:
        estimate = SourcePlan(error=str(error))
    finally:
        adapter.close()
    estimate.name, estimate.plan_requests = adapter.settings.name, http.requests
    if estimate.seconds is not None:
        return estimate
    elapsed = time.monotonic() - began
    if estimate.requests:
        delay = max(adapter.settings.delay, session.throttles[estimate.host or ""].delay)
        per_request = elapsed / max(http.requests, 1) / adapter.settings.concurrency
        estimate.seconds = round(estimate.requests * max(delay, per_request), 1)
    elif estimate.requests == 0 and estimate.threads is not None:
        estimate.seconds = round(elapsed, 1)  # The files were read to count them.
    return estimate
