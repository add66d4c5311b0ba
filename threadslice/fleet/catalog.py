"""Builds the submitted sources that a worker needs, from its own environment and files."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from slicecore.errors import SourceError, UsageError
from slicecore.http.client import Session
from slicecore.http.live import Transport
from slicecore.window import Selection
from storage.database import Database
from storage.queue.fleet import submissions
from storage.write.selection import stored_selection
from threadslice.config.adapters import adapter_class
from threadslice.config.job import source_settings
from threadslice.runner.attempt import Source

log = logging.getLogger("threadslice")
_DECLINED_SECONDS = 60


@dataclass
class Served:
    """`submission` is the row that the source was built from."""

    source: Source
    submission: Any
    users: int = 0


class Catalog:
    """A source is kept only while a shift uses it, so memory does not grow with the fleet's."""

    def __init__(self, database: Database, session: Session) -> None:
        self.reasons: dict[str, str] = {}
        self._database = database
        self._session = session
        self._served: dict[tuple[str, int], Served] = {}
        self._declined_until: dict[str, float] = {}
        self._lock = threading.Lock()

    def declined(self) -> list[str]:
        """The sources whose keys or files were lacking just now."""
        now = time.monotonic()
        return [name for name, until in self._declined_until.copy().items() if until > now]

    @contextmanager
    def serving(self, name: str) -> Iterator[Served | None]:
        with self._lock:
            served = self._open(name)
        try:
            yield served
        finally:
            if served:
                self._close(served)

    def _open(self, name: str) -> Served | None:
        for row in self._database.rows(sa.select(submissions).where(submissions.c.source == name)):
            key = (name, row.revision)
            try:
                served = self._served.get(key) or Served(self._build(row), row)
            except (UsageError, SourceError, OSError) as lack:
                self._decline(name, str(lack))
                return None
            self._served[key] = served
            served.users += 1
            self.reasons.pop(name, None)
            return served
        return None

    def _close(self, served: Served) -> None:
        with self._lock:
            served.users -= 1
            if not served.users:
                del self._served[served.submission.source, served.submission.revision]
                served.source.adapter.close()

    def _build(self, submission: Any) -> Source:
        for name, size in submission.files.items():
            if not Path(name).is_file() or Path(name).stat().st_size != size:
                raise UsageError(f"it reads {name}, of {size:,} bytes: copy that to this machine")
        settings = source_settings(submission.entry)
        selection = stored_selection(self._database) or Selection()
        adapter = adapter_class(settings.type)(settings, selection)
        return Source(adapter, Transport(settings, self._session.connections))

    def _decline(self, name: str, reason: str) -> None:
        reason = reason.removeprefix(f"source {name}: ")
        if self.reasons.get(name) != reason:
            log.warning("Leaving %s to other workers: %s", name, reason)
        self.reasons[name] = reason
        self._declined_until[name] = time.monotonic() + _DECLINED_SECONDS
