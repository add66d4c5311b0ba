"""`threadslice.submit`"""

import logging
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Unpack

import sqlalchemy as sa

from slicecore.adapter import Adapter
from slicecore.errors import UsageError
from slicecore.http.client import Client, Session
from storage.database import Database, is_url
from storage.privacy import make_private
from storage.queue.claims import claimed
from storage.schema import seeds as seed_table
from storage.schema import submissions
from storage.statements import chunks
from storage.warc.writer import CaptureWriter
from storage.write.refresh import is_refreshing
from storage.write.selection import widens
from storage.write.sources import stored_settings
from storage.write.unit_of_work import UnitOfWork
from threadslice.api.status import Status, status
from threadslice.config.adapters import adapter_class
from threadslice.config.job import Job, JobFlags, load_job, source_of
from threadslice.fleet.engine import install
from threadslice.fleet.entries import LenientEnvironment, check_entry, file_sizes, queued_entry
from threadslice.fleet.host_job import end_source
from threadslice.runner.finish import is_finished
from threadslice.runner.rereading import begin_rereading, refuse_both
from threadslice.runner.topic import read_topic

log = logging.getLogger("threadslice")
_SOURCES_PER_COMMIT = 200
Submission = tuple[Adapter[Any], dict[str, Any]]


def submit(
    *targets: str | Path,
    config: str | Path | None = None,
    source: str | Sequence[str] = (),
    seeds: bool = False,
    refresh: bool = False,
    update: bool = False,
    **flags: Unpack[JobFlags],
) -> Status:
    """Queue sources in a PostgreSQL snapshot for its workers, and return how they stand.

    It takes the arguments of `harvest`. With `seeds`, every board among the snapshot's seeds is
    a target too. Submitting a source again retries its gaps, and gives it the new settings.
    """
    refuse_both(refresh, update)
    mined = _boards_among_seeds(flags.get("db"), targets) if seeds else {}
    job = load_job(
        [*targets, *mined.values()], config, source, variables=LenientEnvironment(), **flags
    )
    require_server(job.db)
    with ExitStack() as stack:
        new = _submissions(job, mined, stack)
        names = [row["source"] for _, row in new]
        database = stack.enter_context(Database(job.db, write=True))
        stack.enter_context(claimed(database, names))
        install(database)
        if any(adapter.settings.cookies for adapter, _ in new):
            make_private(database)
        earlier = stored_settings(database).keys() & names
        _queue(database, job, new, refresh, update)
        # A change of `topic` alone makes no task, so no worker would apply it.
        for name in sorted(earlier):
            if is_finished(database, name):
                end_source(database, name)
    return status(job.db, source=names)


def require_server(db: object) -> None:
    if not is_url(str(db)):
        raise UsageError(
            "Workers share a PostgreSQL snapshot: give --db postgresql://user@host/database. "
            "For a SQLite file, use `threadslice harvest`."
        )


def _submissions(job: Job, mined: Collection[str], stack: ExitStack) -> list[Submission]:
    session, new = Session(), []
    stack.callback(session.connections.close)
    for written, checked in zip(job.entries.values(), job.sources, strict=True):
        check_entry(written, checked)
        read_topic(checked.topic)  # A bad file of examples is refused now.
        if checked.name in mined:  # Strangers named it, so it may not lead to a private address.
            written, checked = written | {"mined": True}, checked.model_copy(update={"mined": True})
        kind = adapter_class(checked.type)
        for settings in kind.expand(checked, Client(checked, session)):
            adapter = kind(settings, job.selection)
            stack.callback(adapter.close)
            row = {
                "source": settings.name,
                "revision": 1,
                "entry": queued_entry(written, checked, settings),
                "files": file_sizes(settings),
                "warc": job.warc,
                "warc_dir": job.warc_dir and str(job.warc_dir),
            }
            new.append((adapter, row))
    return new


def _queue(
    database: Database, job: Job, new: list[Submission], refresh: bool, update: bool
) -> None:
    """Store the submissions. A higher revision stops workers that hold the earlier settings."""
    no_captures = CaptureWriter(database, None)
    unit_of_work = UnitOfWork(database, job.selection, lambda _: no_captures)
    insert, raised = database.insert(submissions), {"revision": submissions.c.revision + 1}
    replaced = {name: insert.excluded[name] for name in ("entry", "files", "warc", "warc_dir")}
    upsert = insert.on_conflict_do_update(
        index_elements=[submissions.c.source], set_=replaced | raised
    )
    known = stored_settings(database)
    for part in chunks(new, _SOURCES_PER_COMMIT):
        is_wider = widens(database, job.selection)
        with database.transaction() as connection:
            if is_wider:
                connection.execute(submissions.update().values(raised))
            connection.execute(upsert, [row for _, row in part])
            adapters = [adapter for adapter, _ in part]
            for name in (adapter.settings.name for adapter in adapters):
                if name in known and is_refreshing(database, name) and is_finished(database, name):
                    end_source(database, name)  # Its worker may have died just short.
            begin_rereading(
                database, adapters, known, job.selection, refresh=refresh, update=update
            )
            unit_of_work.begin(connection, adapters)


def _boards_among_seeds(db: str | Path | None, targets: Sequence[str | Path]) -> dict[str, str]:
    """Return the URL of each seed that is a board and no target yet, by source name."""
    require_server(db)
    seed = seed_table.c
    query = sa.select(seed.url).where(seed.engine.is_not(None)).distinct().order_by(seed.url)
    with Database(str(db)) as database:
        urls = [row.url for row in database.rows(query)]
    boards = {}
    for url in urls:
        try:
            boards[source_of(url)["name"]] = url
        except UsageError as error:
            log.warning("A seed was left out. %s", error)
    if not boards:
        raise UsageError("No seed is known to be a board: run `threadslice seeds detect` first.")
    for target in targets:
        boards.pop(source_of(target)["name"], None)
    return boards
