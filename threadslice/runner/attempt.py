"""One try at one task, and what each way of ending means for it."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from slicecore import memory
from slicecore.adapter import Adapter, Checkpoint, Context, Task
from slicecore.errors import Later, Missed, SourceError, Unavailable, UsageError
from slicecore.http.client import Client, Session, Turn
from slicecore.http.live import Transport
from slicecore.limits import TooLarge
from slicecore.records import Gap, Post, Reason
from slicecore.state import State
from slicecore.window import from_epoch, iso
from storage import schema
from storage.faults import StorageFault, is_full_disk
from storage.queue.state import WriteConflict
from storage.queue.tasks import QueuedTask, TaskState
from storage.write.unit_of_work import Batch, UnitOfWork

log = logging.getLogger("threadslice")
_WAIT_WORTH_TELLING = 20
_LONGEST_DETAIL = 500
# A host that has never answered is more likely misspelt or gone than busy.
_SILENT_HOST_FAILURES, _SILENT_HOST_SECONDS = 2, 6


@dataclass
class Source:
    """`lock` lets one task at a time run adapter code and commit, which keeps state coherent."""

    adapter: Adapter[Any]
    live: Transport
    lock: threading.Lock = field(default_factory=threading.Lock)


class Attempt:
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
        self._unit_of_work = unit_of_work
        self._on_checkpoint = on_checkpoint
        self._throttle = session.throttles[queued.task.host]
        self._last_try = self._is_last_try()
        turn = Turn(source.lock, self._last_try, queued.task.args.get("unchanged_since"))
        self.http = Client(source.adapter.settings, session, source.live, turn)
        stores = [unit_of_work.store(table, queued) for table in (schema.state, schema.knowledge)]
        self._states = {store: State(store) for store in stores}
        self._batch = Batch(clears_gaps=queued.is_retried and queued.checkpoint is None)

    def run(self) -> None:
        with self._source.lock, memory.task():
            try:
                self._run_to_its_end()
            except WriteConflict:
                self._postpone(0, "another worker changed the source's state")
            except StorageFault:
                raise
            except Exception as error:  # A bug, or a value that cannot be stored: one gap.
                if is_full_disk(error):
                    raise StorageFault("the disk", error) from error
                self._blame_task(error)

    def _run_to_its_end(self) -> None:
        try:
            self._run_adapter()
            self._finish()
        except Missed as missed:
            self._add(missed.gap)
            self._finish()
        except TooLarge as error:
            self._add(Gap(Reason.TOO_LARGE, self._address(), str(error)))
            self._finish()
        except Later as later:
            self._postpone(later.seconds, later.why)
        except Unavailable as fault:
            self._fail(fault)
        except (SourceError, UsageError) as error:
            self._discard()
            self._batch.source_error = self._safe(str(error))
            self._commit()

    def _run_adapter(self) -> None:
        state, knowledge = self._states.values()
        context = Context(self.http, state, self._queued.checkpoint, knowledge)
        for output in self._source.adapter.run(self._queued.task, context):
            if isinstance(output, Checkpoint):
                self._commit(checkpoint=output.value, failures=0)
                memory.release()
                self._on_checkpoint(self._queued, output)
            elif isinstance(output, Task):
                self._batch.tasks.append(output)
            else:
                self._add(output)

    def _is_last_try(self) -> bool:
        settings, failures = self._source.adapter.settings, self._queued.failures
        return failures >= settings.retries or (
            failures >= _SILENT_HOST_FAILURES
            and self._throttle.silent_for() > _SILENT_HOST_SECONDS
            and "retries" not in settings.model_fields_set
        )

    def _add(self, record: Any) -> None:
        if isinstance(record, Post):
            self.found_posts = True
            if record.capture_id is None and self.http.replies:
                record.capture_id = self.http.replies[-1].id
                record.captured_at = record.captured_at or self.http.replies[-1].captured_at
        elif isinstance(record, Gap):
            self.gaps.append(record)
        self._batch.records.append(record)

    def _finish(self) -> None:
        state = TaskState.RETRY if any(gap.retry for gap in self.gaps) else TaskState.DONE
        self._commit(state=state.value, checkpoint=None)

    def _fail(self, fault: Unavailable) -> None:
        self._throttle.hold(fault.wait)
        if self._last_try:
            self._add(fault.gap)
            self._finish()
            return
        failures = self._queued.failures + 1
        self._throttle.hold(self._throttle.back_off(failures))
        if failures == 1 and self._throttle.silent_for():
            log.info("%s does not answer (%s): trying again", fault.gap.url, fault.gap.detail)
        self._postpone(self._throttle.held(), fault.gap.detail, failures=failures)
        self.gaps = [fault.gap]

    def _blame_task(self, error: Exception) -> None:
        log.debug("Task %s failed", self._queued.task.key, exc_info=True)
        self._discard()
        address, detail = self._address(), self._safe(repr(getattr(error, "orig", error)))
        self._add(Gap(Reason.INTERNAL, address[:_LONGEST_DETAIL], detail[:_LONGEST_DETAIL]))
        self._finish()

    def _postpone(self, seconds: float, why: str, **mark: Any) -> None:
        self.postponed = True
        self._discard()
        until = time.time() + seconds
        if why:
            level = logging.INFO if seconds >= _WAIT_WORTH_TELLING else logging.DEBUG
            log.log(
                level, "%s: %s; waiting until %s", self._queued.source, why, iso(from_epoch(until))
            )
        self._batch.clears_gaps = False
        self._commit(not_before=until, **mark)

    def _discard(self) -> None:
        """Drop what the task did since its last checkpoint. Its requests still count."""
        self._batch = Batch(clears_gaps=self._batch.clears_gaps)
        for state in self._states.values():
            state.changes = {}
        self.gaps.clear()

    def _commit(self, **mark: Any) -> None:
        batch, http = self._batch, self.http
        batch.mark, batch.replies = mark, http.replies
        batch.state_changes = {store: state.changes for store, state in self._states.items()}
        batch.requests, batch.bytes = http.requests, http.bytes
        self.hosts_with_work |= self._unit_of_work.commit(self._queued, batch)
        self.requests += http.requests
        self._batch = Batch()
        http.replies, http.requests, http.bytes = [], 0, 0
        for store, state in self._states.items():
            state.changes = {}
            store.after_commit()

    def _address(self) -> str:
        task, replies = self._queued.task, self.http.replies
        return replies[-1].url if replies else str(task.args.get("url", task.key))

    def _safe(self, text: str) -> str:
        for secret in filter(None, self._source.adapter.settings.secrets()):
            text = text.replace(secret, "***")
        return text
