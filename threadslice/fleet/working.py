"""`threadslice.worker`"""

import logging
import socket
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path
from uuid import uuid4

import sqlalchemy as sa

from slicecore.errors import UsageError
from slicecore.http.client import Session
from storage.database import Database
from storage.privacy import make_private
from storage.schema import submissions
from storage.warc import files as warc_files
from storage.warc import writer as warc
from threadslice.api.status import Status, status
from threadslice.fleet.backlog import Backlog
from threadslice.fleet.catalog import Catalog
from threadslice.fleet.dispatcher import Dispatcher
from threadslice.fleet.engine import JobWorker, install
from threadslice.fleet.host_job import WorkerContext
from threadslice.fleet.leases import Leases
from threadslice.fleet.submitting import require_server

log = logging.getLogger("threadslice")
_MOST_HOSTS = 200


def worker(
    db: str,
    *,
    source: str | Sequence[str] = (),
    hosts: int = 20,
    until_idle: bool = False,
    name: str | None = None,
    warc_dir: str | Path | None = None,
    warc_mb: float = warc.FILE_BYTES >> 20,
) -> Status:
    """Work the submitted sources, or those named by `source`, on up to `hosts` hosts at once.

    It runs until interrupted. With `until_idle` it returns how those sources stand once they are
    finished, by whichever worker. Its WARC files carry `name`, and rotate at `warc_mb`.
    """
    require_server(db)
    if not 1 <= hosts <= _MOST_HOSTS:
        raise UsageError(f"--hosts: give 1 to {_MOST_HOSTS}, and start further workers for more")
    if not 0 < warc_mb < 2**30:
        raise UsageError("--warc-mb: give a size above 0, such as 1024")
    pinned = [source] if isinstance(source, str) else list(source)
    name = name or f"{socket.gethostname().partition('.')[0]}-{uuid4().hex[:4]}"
    db_session = f"threadslice worker {uuid4().hex}"
    with Database(db, write=True, session=db_session) as database, ExitStack() as stack:
        install(database)
        _check_pins(database, pinned, until_idle)
        warc_files.recover(database)
        captures = _Captures(database, stack, name, warc_dir, int(warc_mb * 2**20))
        session = Session()
        stack.callback(session.connections.close)
        session.host_lock = leases = Leases(database, name, db_session, session.throttles)
        backlog, catalog = Backlog(database, pinned), Catalog(database, session)
        context = WorkerContext(
            name, database, session, leases, backlog, catalog, captures.writer_for
        )
        log.info("Worker %s is serving %s", name, database.label)
        # Procrastinate's queue names must be short. Those of a pinned worker are its own.
        queue = uuid4().hex if pinned else None
        with closing(JobWorker(context, hosts, queue)) as engine:
            Dispatcher(context, engine).run(until_idle)
        served = pinned or _submitted(database)
    return status(db, source=served)


class _Captures:
    """One writer for each folder that this worker's captures go to."""

    def __init__(
        self, database: Database, stack: ExitStack, name: str, folder: str | Path | None, size: int
    ) -> None:
        self._database = database
        self._folder = folder
        self._is_private = False
        self._writer_in = cache(
            lambda path: stack.enter_context(
                closing(warc.CaptureWriter(database, path, name, size))
            )
        )

    def writer_for(self, submission: sa.Row[tuple[object, ...]]) -> warc.CaptureWriter:
        folder = self._folder or submission.warc_dir or warc_files.default_folder(self._database)
        with self._database.writing:
            # Cookies may be submitted while this worker has a file open.
            if not self._is_private and (
                submission.entry.get("cookies") or self._database.is_private
            ):
                make_private(self._database)
                self._is_private = True
            return self._writer_in(Path(folder).expanduser() if submission.warc else None)


def _submitted(database: Database) -> list[str]:
    return [row.source for row in database.rows(sa.select(submissions.c.source))]


def _check_pins(database: Database, pinned: list[str], until_idle: bool) -> None:
    submitted = _submitted(database) if pinned else []
    for name in sorted(set(pinned).difference(submitted)):
        if until_idle:
            known = ", ".join(sorted(submitted)[:20]) or "none: run `threadslice submit` first"
            raise UsageError(f"--source: {name!r} was not submitted. The sources are {known}.")
        log.warning("The source %s has not been submitted yet", name)
