"""Commits a task's records, state, captures, follow-up tasks and its own row together."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from slicecore.adapter import LOCAL, Adapter, Task
from slicecore.deletions import ListMissingPosts
from slicecore.http.messages import Response
from slicecore.media.records import FileRecord, FoundFile, first_media_tasks
from slicecore.records import Note, Reason, Record, Seed
from slicecore.window import Selection
from storage import schema
from storage.database import Database
from storage.forget.forgotten import Forgotten, last_purge
from storage.queue import hosts
from storage.queue.state import CachedState, OptimisticState, StoredState
from storage.queue.tasks import QueuedTask, TaskWriter
from storage.warc.writer import CaptureWriter
from storage.write import sources
from storage.write.files import reset_media_tasks, write_files
from storage.write.records import RecordWriter
from storage.write.refresh import refresh_flag
from storage.write.seeds import write_seeds
from storage.write.selection import store_selection, stored_selection, widens

_gap = schema.gaps.c
_of_source = _gap.source == sa.bindparam("of_source")
_clear_gaps = schema.gaps.delete().where(_of_source, _gap.task == sa.bindparam("of_task"))
_clear_pauses = schema.gaps.delete().where(_of_source, _gap.reason == Reason.HOST_PAUSED.value)


@dataclass
class Batch:
    """What one task did since its last commit. `task_changes` are new values for its row."""

    records: list[Record] = field(default_factory=list)
    files: list[FileRecord] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)
    state_changes: dict[StoredState, dict[str, Any]] = field(default_factory=dict)
    responses: list[Response] = field(default_factory=list)
    requests: int = 0
    bytes: int = 0
    task_changes: dict[str, Any] = field(default_factory=dict)
    clears_gaps: bool = False
    source_error: str | None = None


# Runs before the writes in each of a worker's commits.
# It locks the source, or raises if the work is stale.
Fence = Callable[[sa.Connection, str, Batch], None]


class _Purged(Exception):
    """`forget` has run since the batch was screened, such as while this process was frozen."""


class UnitOfWork:
    """Writes each batch in one transaction. `selection` is None for work that stores no posts."""

    def __init__(
        self,
        database: Database,
        selection: Selection | None,
        captures_of: Callable[[str], CaptureWriter],
        fence: Fence | None = None,
    ) -> None:
        self.database = database
        self.fence = fence
        self._selection = selection
        self._captures_of = captures_of
        self._records = RecordWriter(database, selection or Selection())
        self._tasks = TaskWriter(database)
        self._purge: int = database.rows(last_purge)[0][0]
        self._forgotten: dict[tuple[str, int], Forgotten] = {}
        self._cached: dict[tuple[sa.Table, str], CachedState] = {}

    def store(self, table: sa.Table, queued: QueuedTask) -> StoredState:
        """Return the source's `state` or `knowledge`, as this task may use it."""
        source = queued.source
        if self.fence:
            is_shared = queued.task.host != LOCAL
            return (OptimisticState if is_shared else StoredState)(self.database, table, source)
        return self._cached.setdefault((table, source), CachedState(self.database, table, source))

    def begin(self, connection: sa.Connection, adapters: Sequence[Adapter[Any]]) -> None:
        """Fix the window, and queue each source's first tasks and the gaps that may pass."""
        if self._selection:
            self._fix_window(connection, self._selection)
        for adapter in adapters:
            self._begin_source(connection, adapter)

    def commit(self, queued: QueuedTask, batch: Batch) -> set[str]:
        """Commit a batch, and return the hosts that may have new work."""
        while True:
            try:
                return self.database.patiently(lambda: self._screen_and_commit(queued, batch))
            except _Purged as purged:
                self._purge = purged.args[0]

    def host_recovered(self, source: str, host: str, outages: Collection[str]) -> None:
        """Queue again the tasks that ended with one of these reasons, and drop the host's gap."""

        def write(connection: sa.Connection) -> None:
            failed = sa.select(_gap.task).where(_gap.source == source, _gap.reason.in_(outages))
            self._tasks.retry_now(connection, source, host, failed)
            connection.execute(schema.gaps.delete().where(_gap.task == pause_key(host)))

        self.database.write(write)

    def _fix_window(self, connection: sa.Connection, selection: Selection) -> None:
        if widens(self.database, selection):
            store_selection(connection, selection)
            for name in sources.with_posts(self.database):
                sources.start_over(connection, name)
        elif stored_selection(self.database) is None:
            store_selection(connection, selection)

    def _screen_and_commit(self, queued: QueuedTask, batch: Batch) -> set[str]:
        source, purge = queued.source, self._purge
        if (source, purge) not in self._forgotten:
            self._forgotten[source, purge] = Forgotten(self.database, source)
        forgotten = self._forgotten[source, purge]
        batch.records, batch.responses = forgotten.screen(batch.records, batch.responses)
        writer = self._captures_of(source)
        writer.follow_purge(purge)
        captures = writer.pack(batch.responses)
        contents = writer.pack([f.response for f in batch.files if isinstance(f, FoundFile)])
        with writer.appending(captures + contents), self.database.transaction() as connection:
            # A SQLite snapshot is locked for the whole of a harvest.
            if not self.database.path and (latest := connection.scalar(last_purge)) != purge:
                raise _Purged(latest)
            if self.fence:
                self.fence(connection, source, batch)
            self._write_output(connection, queued, batch)
            self._write_progress(connection, queued, batch)
            with_work = {task.host for task in batch.tasks}
            if "state" in batch.task_changes:
                with_work |= self._tasks.advance(connection, source)
            if batch.files:
                wanted = write_files(self.database, connection, source, batch.files)
                captures += [each for each in contents if each.response.id in wanted]
            writer.write(connection, source, captures)
            return with_work

    def _write_output(self, connection: sa.Connection, queued: QueuedTask, batch: Batch) -> None:
        source, key = queued.source, queued.task.key
        if batch.clears_gaps:
            connection.execute(_clear_gaps, {"of_source": source, "of_task": key})
        self._records.write(connection, source, key, batch.records)
        if seeds := [record for record in batch.records if isinstance(record, Seed)]:
            write_seeds(self.database, connection, seeds)
        for store, changes in batch.state_changes.items():
            store.write(connection, changes)
        self._tasks.add(connection, source, batch.tasks)

    def _write_progress(self, connection: sa.Connection, queued: QueuedTask, batch: Batch) -> None:
        if batch.task_changes:
            self._tasks.update(connection, queued.id, **batch.task_changes)
        if batch.requests:
            sources.spend(connection, queued.source, batch.requests, batch.bytes)
        if batch.source_error:
            sources.fail(connection, queued.source, batch.source_error)
            self._tasks.set_aside(connection, queued.source)

    def _begin_source(self, connection: sa.Connection, adapter: Adapter[Any]) -> None:
        settings, task = adapter.settings, schema.tasks.c
        sources.register(connection, settings)
        run = sources.current_run(connection, settings.name)
        if settings.robots == "ignore":
            note = Note("robots", f"robots.txt was ignored: {settings.robots_reason}")
            self._records.write(connection, settings.name, "", [note])
        connection.execute(_clear_pauses, {"of_source": settings.name})
        reset_media_tasks(connection, settings.name, is_wanted=settings.media != "none")
        if settings.media != "none":
            self._tasks.add(connection, settings.name, first_media_tasks())
        if connection.scalar(refresh_flag(settings.name)):
            self._tasks.add(connection, settings.name, [ListMissingPosts().task()])
        self._tasks.take_up_again(connection, settings.name)
        self._tasks.add(connection, settings.name, map(run.stored, adapter.first_tasks()))
        self._tasks.advance(connection, settings.name)
        in_hand = sa.select(task.host).where(task.source == settings.name, self._tasks.is_pending)
        hosts.reset_failures(connection, in_hand)


def pause_key(host: str) -> str:
    """Return what stands in for a task's key in the gap of a paused host."""
    return f"paused host:{host}"
