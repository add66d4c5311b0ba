"""Runs one task once, and commits what it yields or the way in which it failed."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from slicecore import memory
from slicecore.adapter import Adapter, Checkpoint, Context, Output, Task
from slicecore.deletions import DELETION_KINDS
from slicecore.errors import Later, Missed, SourceError, Unavailable, UsageError
from slicecore.http.client import Client, Scheduling, Session
from slicecore.http.live import Transport
from slicecore.limits import TooLarge
from slicecore.media.records import MEDIA_KINDS, FileRecord, FoundFile
from slicecore.records import Gap, Post, Reason, Record
from slicecore.state import State
from slicecore.window import from_epoch, iso
from storage import schema
from storage.faults import StorageFault, is_full_disk
from storage.queue.runs import Run
from storage.queue.state import WriteConflict
from storage.queue.tasks import QueuedTask, TaskState, tasks_after
from storage.write.unit_of_work import Batch, UnitOfWork
from threadslice.runner import deletions

if TYPE_CHECKING:
    from threadslice.media.step import MediaStep

log = logging.getLogger("threadslice")
_WAIT_WORTH_TELLING = 20
_LONGEST_DETAIL = 500
# A host that has never answered is more likely misspelt or gone than busy.
_SILENT_HOST_FAILURES, _SILENT_HOST_SECONDS = 2, 6


@dataclass
class Source:
    """A source in a run. `lock` lets one task at a time run adapter code and commit."""

    adapter: Adapter[Any]
    transport: Transport
    lock: threading.Lock = field(default_factory=threading.Lock)
    media: "MediaStep | None" = None


class Attempt:
    """One try at one task. After `run`, the public attributes say how it went."""

    def __init__(
        self,
        queued: QueuedTask,
        source: Source,
        session: Session,
        unit_of_work: UnitOfWork,
        on_checkpoint: Callable[[QueuedTask, Checkpoint], None],
    ) -> None:
        self.hosts_with_work: set[str] = set()
        self.gaps: list[Gap] = []
        self.postponed = False
        self.found_posts = False
        self.requests = 0
        self._queued = queued
        self._source = source
        self._settings = source.adapter.settings
        self._unit_of_work = unit_of_work
        self._on_checkpoint = on_checkpoint
        self._throttle = session.throttles[queued.task.host]
        self._last_try = self._is_last_try()
        unchanged_since = queued.task.args.get("unchanged_since")
        scheduling = Scheduling(source.lock, self._last_try, unchanged_since)
        self._http = Client(self._settings, session, source.transport, scheduling)
        self._run = Run.of(queued.task.key)
        state = unit_of_work.store(schema.state, queued)
        knowledge = unit_of_work.store(schema.knowledge, queued)
        self._states = {state: State(state, self._run.prefix), knowledge: State(knowledge)}
        self._batch = Batch(clears_gaps=queued.is_retried and queued.checkpoint is None)

    def run(self) -> None:
        with self._source.lock, memory.task():
            try:
                self._run_and_commit()
            except WriteConflict:
                self._postpone(0, "another worker changed the source's state")
            except StorageFault:
                raise
            except Exception as error:  # A bug, or a value that cannot be stored, costs one gap.
                if is_full_disk(error):
                    raise StorageFault("the disk", error) from error
                self._finish_with_internal_error(error)

    def _run_and_commit(self) -> None:
        """Run the adapter, and deal with each failure that its contract provides for."""
        try:
            self._run_adapter()
            self._finish()
        except Missed as missed:
            self._finish(missed.gap)
        except TooLarge as error:
            self._finish(Gap(Reason.TOO_LARGE, self._address(), str(error)))
        except Later as later:
            self._postpone(later.seconds, later.why)
        except Unavailable as fault:
            self._retry_or_give_up(fault)
        except (SourceError, UsageError) as error:
            self._discard()
            self._batch.source_error = self._settings.without_secrets(str(error))
            self._commit()

    def _run_adapter(self) -> None:
        state, knowledge = self._states.values()
        checkpoint, since = self._queued.checkpoint, self._run.since
        context = Context(self._http, state, checkpoint, knowledge, since, self._next_tasks)
        for output in self._outputs(self._run.as_yielded(self._queued.task), context):
            if isinstance(output, Checkpoint):
                self._commit(checkpoint=output.value, failures=0)
                memory.release()
                self._on_checkpoint(self._queued, output)
            elif isinstance(output, Task):
                self._batch.tasks.append(self._run.stored(output))
            elif isinstance(output, Record):
                self._add(output)
            else:
                self._batch.files.append(output)

    def _next_tasks(self, most: int) -> list[Task]:
        following = tasks_after(self._unit_of_work.database, self._queued, most)
        return list(map(self._run.as_yielded, following))

    def _outputs(self, task: Task, context: Context) -> Iterator[Output | FileRecord]:
        source = self._source
        if task.kind in DELETION_KINDS:
            return deletions.run(task, context, source.adapter, self._unit_of_work.database)
        if task.kind not in MEDIA_KINDS:
            return source.adapter.run(task, context)
        from threadslice.media.step import MediaStep  # A run without media need not load it.

        source.media = source.media or MediaStep(self._settings, self._unit_of_work.database)
        return source.media.run(task, context)

    def _add(self, record: Record) -> None:
        if isinstance(record, Post):
            self.found_posts = True
            self._cite_by_default(record)
        elif isinstance(record, Gap):
            self.gaps.append(record)
        self._batch.records.append(record)

    def _cite_by_default(self, post: Post) -> None:
        if post.capture_id is None and self._http.replies:
            latest = self._http.replies[-1]
            post.capture_id = latest.id
            post.captured_at = post.captured_at or latest.captured_at

    def _is_last_try(self) -> bool:
        failures = self._queued.failures
        if failures >= self._settings.retries:
            return True
        if "retries" in self._settings.model_fields_set:
            return False
        is_silent = self._throttle.silent_for() > _SILENT_HOST_SECONDS
        return is_silent and failures >= _SILENT_HOST_FAILURES

    def _finish(self, last_gap: Gap | None = None) -> None:
        if last_gap:
            self._add(last_gap)
        may_pass = any(gap.retry for gap in self.gaps)
        state = TaskState.RETRY if may_pass else TaskState.DONE
        self._commit(state=state.value, checkpoint=None)

    def _finish_with_internal_error(self, error: Exception) -> None:
        log.debug("Task %s failed", self._queued.task.key, exc_info=True)
        self._discard()
        address = self._address()
        detail = self._settings.without_secrets(repr(getattr(error, "orig", error)))
        self._finish(Gap(Reason.INTERNAL, address[:_LONGEST_DETAIL], detail[:_LONGEST_DETAIL]))

    def _retry_or_give_up(self, fault: Unavailable) -> None:
        self._throttle.hold(fault.wait)
        if self._last_try:
            self._finish(fault.gap)
            return
        failures = self._queued.failures + 1
        self._throttle.hold(self._throttle.back_off(failures))
        if failures == 1 and self._throttle.silent_for():
            log.info("%s does not answer (%s): trying again", fault.gap.url, fault.gap.detail)
        self._postpone(self._throttle.held(), fault.gap.detail, failures=failures)
        self.gaps = [fault.gap]

    def _postpone(self, seconds: float, why: str, **task_changes: Any) -> None:
        self.postponed = True
        self._discard()
        until = time.time() + seconds
        if why:
            level = logging.INFO if seconds >= _WAIT_WORTH_TELLING else logging.DEBUG
            when = iso(from_epoch(until))
            log.log(level, "%s: %s; waiting until %s", self._queued.source, why, when)
        self._batch.clears_gaps = False
        self._commit(not_before=until, **task_changes)

    def _discard(self) -> None:
        """Drop what the task did since its last checkpoint. Its requests still count."""
        self._batch = Batch(clears_gaps=self._batch.clears_gaps)
        for state in self._states.values():
            state.changes = {}
        self.gaps.clear()

    def _commit(self, **task_changes: Any) -> None:
        """Commit the batch with new values for the task's row, and begin an empty batch."""
        batch, http = self._batch, self._http
        batch.task_changes = task_changes
        batch.state_changes = {
            store: state.changes_to_store() for store, state in self._states.items()
        }
        batch.responses, batch.requests, batch.bytes = http.replies, http.requests, http.bytes
        self.hosts_with_work |= self._unit_of_work.commit(self._queued, batch)

        self.requests += http.requests
        for each in batch.files:
            if isinstance(each, FoundFile):
                each.response.close()
        self._batch = Batch()
        http.replies, http.requests, http.bytes = [], 0, 0
        for store, state in self._states.items():
            state.changes = {}
            store.after_commit()

    def _address(self) -> str:
        """Return the best address to name in a gap that has none of its own."""
        if self._http.replies:
            return self._http.replies[-1].url
        task = self._run.as_yielded(self._queued.task)
        return str(task.args.get("url", task.key))
