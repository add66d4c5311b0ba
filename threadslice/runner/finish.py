"""The end of a source's harvest, which is the same for `harvest` and for workers."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import sqlalchemy as sa

from storage.database import Database
from storage.forget.bookkeeping import clear_after_harvest
from storage.queue.tasks import is_left
from storage.read.checks import check_totals
from storage.schema import sources, tasks
from storage.write.refresh import end_refresh, is_refreshing, keep_first_openings
from storage.write.reply_tree import arrange_threads
from storage.write.sources import set_columns
from storage.write.update import drop_repeated_gaps
from storage.write.word_index import index_threads
from threadslice.runner.topic import apply_topic

if TYPE_CHECKING:
    from seeds_mining.crawl.examples import Examples


def finish_sources(database: Database, topics: Mapping[str, "Examples | None"]) -> None:
    """Arrange each source's replies, apply its topic and index it. Doing so twice is safe.

    If a source has no task left, its refresh ends too, its checks are added up, and its tasks and
    state lose whatever was forgotten.
    """
    finished = []
    for source, examples in topics.items():
        keep_first_openings(database, source)
        arrange_threads(database, source)
        apply_topic(database, source, examples)
        index_threads(database, source)
        # This is asked first, or a refresh that began just now would be taken for finished.
        was_refreshing = is_refreshing(database, source)
        if not is_finished(database, source):
            continue
        finished.append(source)
        if was_refreshing:
            end_refresh(database, source)
        drop_repeated_gaps(database, source)
        totals = check_totals(database, source)
        with database.transaction() as connection:
            set_columns(connection, source, check_totals=totals)
    clear_after_harvest(database, finished)


def is_finished(database: Database, source: str) -> bool:
    """Return whether all of a source's tasks have run. One with no task is being started over."""
    has_task = sa.exists().where(tasks.c.source == source)
    query = sa.select(sources.c.name).where(
        sources.c.name == source, sources.c.error.is_(None), has_task, ~has_task.where(is_left)
    )
    return bool(database.rows(query))
