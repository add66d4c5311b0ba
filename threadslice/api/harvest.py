"""`threadslice.harvest`"""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from slicecore.adapter import Adapter
from slicecore.http.client import Client, Session
from slicecore.typed_dates import When
from storage.database import Database, is_new_file
from storage.exclusive import opened_alone
from storage.forget.source import forgotten_sources
from storage.warc.replay import ReplayCache
from storage.write.selection import widens
from storage.write.sources import check_changes, stored_settings
from threadslice.api.status import Status, status
from threadslice.config.adapters import adapter_class
from threadslice.config.job import Job, load_job
from threadslice.runner.finish import finish_sources
from threadslice.runner.rereading import begin_rereading, refuse_both
from threadslice.runner.run import run_sources
from threadslice.runner.topic import read_topic

log = logging.getLogger("threadslice")


def harvest(
    *targets: str | Path,
    config: str | Path | None = None,
    source: str | Sequence[str] = (),
    start: When | None = None,
    end: When | None = None,
    select: str | None = None,
    all_dates: bool | None = None,
    replies_until: When | None = None,
    match: str | Sequence[str] = (),
    db: str | Path | None = None,
    warc: bool | None = None,
    warc_dir: str | Path | None = None,
    contact: str | None = None,
    delay: float | None = None,
    concurrency: int | None = None,
    allow_private: str | Sequence[str] = (),
    timezone: str | None = None,
    engine: str | None = None,
    via: str | None = None,
    url: str | None = None,
    thorough: bool | None = None,
    media: str | None = None,
    max_file_mb: float | None = None,
    max_media_gb: float | None = None,
    refresh: bool = False,
    update: bool = False,
) -> Status:
    """Harvest a window into a snapshot, or resume doing so, and return how its sources stand.

    Targets are URLs, names or paths. With none, the sources of `config` are harvested. The other
    arguments are the command's flags, and override the config; `start` and `end` are `--from`
    and `--to`. Raises `UsageError`, before anything is written, if one is wrong.
    """
    refuse_both(refresh, update)
    job = load_job(
        targets,
        config,
        source,
        start=start,
        end=end,
        select=select,
        all_dates=all_dates,
        replies_until=replies_until,
        match=match,
        db=db,
        warc=warc,
        warc_dir=warc_dir,
        contact=contact,
        delay=delay,
        concurrency=concurrency,
        allow_private=allow_private,
        timezone=timezone,
        engine=engine,
        via=via,
        url=url,
        thorough=thorough,
        media=media,
        max_file_mb=max_file_mb,
        max_media_gb=max_media_gb,
    )
    session = Session()
    adapters = _without_forgotten(job, adapters_of(job, session))
    sources = [adapter.settings for adapter in adapters]
    topics = {each.name: read_topic(each.topic) for each in sources}
    _prepare(job, adapters, session, refresh, update)
    run_sources(
        job.db,
        adapters,
        job.selection,
        capture=job.warc,
        warc_dir=job.warc_dir,
        session=session,
    )
    with Database(job.db, write=True) as database:
        finish_sources(database, topics)
    return status(job.db, source=[each.name for each in sources])


def adapters_of(job: Job, session: Session) -> list[Adapter[Any]]:
    adapters = []
    for entry in job.sources:
        kind = adapter_class(entry.type)
        expanded = kind.expand(entry, Client(entry, session))
        adapters += [kind(settings, job.selection) for settings in expanded]
    return adapters


def _without_forgotten(job: Job, adapters: list[Adapter[Any]]) -> list[Adapter[Any]]:
    """Leave out the sources that `forget` removed. If that leaves none, they are refused later."""
    if is_new_file(job.db):
        return adapters
    with Database(job.db, write=True) as database:
        forgotten = forgotten_sources(database)
    kept = [adapter for adapter in adapters if adapter.settings.name not in forgotten]
    for name in sorted(forgotten.intersection(each.settings.name for each in adapters)):
        log.warning("%s is left out, because `forget` removed it from this snapshot.", name)
    return kept or adapters


def _prepare(
    job: Job, adapters: list[Adapter[Any]], session: Session, refresh: bool, update: bool
) -> None:
    """Prepare an existing snapshot. A refresh fetches again; a wider window reuses captures."""
    if is_new_file(job.db):
        return
    with opened_alone(job.db) if refresh else Database(job.db, write=True) as database:
        sources = [adapter.settings for adapter in adapters]
        check_changes(database, sources)
        known = stored_settings(database)
        begin_rereading(database, adapters, known, job.selection, refresh=refresh, update=update)
        if widens(database, job.selection):
            session.recall = ReplayCache(
                database, [s.name for s in sources], job.selection.window.end
            )
