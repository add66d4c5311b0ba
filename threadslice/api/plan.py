"""`threadslice.plan`"""

import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from slicecore import memory
from slicecore.adapter import LOCAL, Adapter, Context, Estimate
from slicecore.errors import ThreadsliceError
from slicecore.files import READ_ERRORS
from slicecore.http.client import Client, Session
from slicecore.limits import TooLarge
from slicecore.state import State
from threadslice.api.harvest import adapters_of
from threadslice.config.job import load_job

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
        """Hosts run side by side, so this host and its seconds set the harvest's length."""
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
    *targets: str, config: str | Path | None = None, source: str | Sequence[str] = (), **flags: Any
) -> Plan:
    """Estimate what `harvest` would take with the same arguments. It writes nothing."""
    job = load_job(targets, config, [source] if isinstance(source, str) else source, **flags)
    session = Session()
    pool = ThreadPoolExecutor(_SOURCES_AT_ONCE)
    try:
        return Plan(
            list(pool.map(lambda each: _estimate(each, session), adapters_of(job, session)))
        )
    finally:
        session.stopping.set()
        pool.shutdown(wait=False, cancel_futures=True)
        session.connections.close()


def _estimate(adapter: Adapter[Any], session: Session) -> SourcePlan:
    http, began = Client(adapter.settings, session), time.monotonic()
    try:
        with memory.task():
            found = SourcePlan(**asdict(adapter.estimate(Context(http, State()))))
    except (ThreadsliceError, TooLarge, *READ_ERRORS) as error:
        found = SourcePlan(error=str(error))
    finally:
        adapter.close()
    found.name, found.plan_requests = adapter.settings.name, http.requests
    if found.seconds is None and found.requests:
        delay = max(adapter.settings.delay, session.throttles[found.host or ""].delay)
        per_reply = (
            (time.monotonic() - began) / max(http.requests, 1) / adapter.settings.concurrency
        )
        found.seconds = round(found.requests * max(delay, per_reply), 1)
    elif found.seconds is None and found.requests == 0 and found.threads is not None:
        found.seconds = round(time.monotonic() - began, 1)  # The files were read to count them.
    return found
