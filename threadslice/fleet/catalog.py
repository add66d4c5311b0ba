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
from storage.schema import submissions
from storage.write.selection import stored_selection
from threadslice.config.adapters import adapter_class
from threadslice.config.job import source_settings
from threadslice.runner.attempt import Source
from threadslice.runner.topic import read_topic

log = logging.getLogger("threadslice")
_DECLINED_SECONDS = 60


@dataclass
class OpenSource:
    """A source that `users` jobs are using, and the row of `submissions` that it was built from."""

    source: Source
    submission: Any
    users: int = 0


class Catalog:
    """Keeps a source only while a job uses it, so that memory does not grow with the fleet."""

    def __init__(self, database: Database, session: Session) -> None:
        self.reasons: dict[str, str] = {}
        self._database = database
        self._session = session
        self._opened: dict[tuple[str, int], OpenSource] = {}
        self._declined_until: dict[str, float] = {}
        self._lock = threading.Lock()

    def declined(self) -> list[str]:
        """Return the sources whose keys or files this worker recently found lacking."""
        now = time.monotonic()
        return [name for name, until in self._declined_until.copy().items() if until > now]

    @contextmanager
    def opened(self, name: str) -> Iterator[OpenSource | None]:
        with self._lock:
            opened = self._open(name)
        try:
            yield opened
        finally:
            if opened:
                self._close(opened)

    def _open(self, name: str) -> OpenSource | None:
        for row in self._database.rows(sa.select(submissions).where(submissions.c.source == name)):
            key = (name, row.revision)
            try:
                opened = self._opened.get(key) or OpenSource(self._build(row), row)
            except (UsageError, SourceError, OSError) as lack:
                self.decline(name, str(lack))
                return None
            self._opened[key] = opened
            opened.users += 1
            self.reasons.pop(name, None)
            return opened
        return None

    def _close(self, opened: OpenSource) -> None:
        with self._lock:
            opened.users -= 1
            if not opened.users:
                del self._opened[opened.submission.source, opened.submission.revision]
                opened.source.adapter.close()

    def _build(self, submission: Any) -> Source:
        for name, size in submission.files.items():
            if not Path(name).is_file() or Path(name).stat().st_size != size:
                raise UsageError(f"it reads {name}, of {size:,} bytes: copy that to this machine")
        settings = source_settings(submission.entry)
        read_topic(settings.topic)  # Raises if this worker cannot apply the topic.
        selection = stored_selection(self._database) or Selection()
        adapter = adapter_class(settings.type)(settings, selection)
        return Source(adapter, Transport(settings, self._session.connections))

    def decline(self, name: str, reason: str) -> None:
        """Leave a source to other workers for a while."""
        reason = reason.removeprefix(f"source {name}: ")
        if self.reasons.get(name) != reason:
            log.warning("Leaving %s to other workers: %s", name, reason)
        self.reasons[name] = reason
        self._declined_until[name] = time.monotonic() + _DECLINED_SECONDS
