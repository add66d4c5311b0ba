"""Has other processes read the pages that a large saved board's next tasks will ask for."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress
from copy import deepcopy
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from harvesters.forum.archived.catalogue import capture_time
from harvesters.forum.tasks import ReadListing, ReadSavedListing, ReadThread
from indexwalk.page import Kind, Page
from indexwalk.reader import BoardReader
from slicecore import memory
from slicecore.adapter import Checkpoint, Context, Output, Task
from slicecore.archives.holdings import SavedCapture
from slicecore.errors import Missed
from slicecore.http.messages import Response
from slicecore.processes import has_spare_core, pool

if TYPE_CHECKING:
    from harvesters.forum.archived.board import SavedBoard

# With fewer pages of threads, starting the processes costs more than they save.
_FEWEST_PAGES = 1000
_PAGES_AHEAD = 12
_TASKS_AHEAD = 32


class _Prefetched(NamedTuple):
    task: str
    capture: SavedCapture
    response: Response
    reader: BoardReader
    page: Future[Page | None]


class Prefetcher:
    """A page that was read ahead is used only if the board's reader has not changed meanwhile.

    So the result is always what reading it in its turn would have given.
    """

    def __init__(self) -> None:
        self._is_worthwhile: bool | None = None
        self._planned: list[str] = []
        self._wanted: deque[tuple[str, SavedCapture]] = deque()
        self._begun: deque[_Prefetched] = deque()
        self._taken: _Prefetched | None = None
        self._reader = BoardReader()

    def ahead_of(
        self, outputs: Iterator[Output], board: "SavedBoard", task: Task, ctx: Context
    ) -> Iterator[Output]:
        """Run a task, and keep the other processes ahead of it."""
        if self._is_worthwhile is None and task.kind == ReadThread.kind:
            pages = islice(board.catalogue.pages(Kind.THREAD), _FEWEST_PAGES, None)
            self._is_worthwhile = board.is_on_disk and has_spare_core() and any(pages)
        if not self._is_worthwhile:
            yield from outputs
            return
        self._plan(board, task, ctx)
        for output in outputs:
            yield output
            if isinstance(output, Checkpoint):  # One follows each page but the last.
                self._plan(board, task, ctx)

    def _plan(self, board: "SavedBoard", task: Task, ctx: Context) -> None:
        is_foreseen = task.key in self._planned
        self._planned = self._planned[self._planned.index(task.key) :] if is_foreseen else []
        while self._begun and self._begun[0].task not in self._planned:
            self._begun.popleft().page.cancel()
        while self._wanted and self._wanted[0][0] not in self._planned:
            self._wanted.popleft()
        if len(self._planned) <= _TASKS_AHEAD // 2:
            for each in [task, *ctx.next_tasks(_TASKS_AHEAD)]:
                if each.key not in self._planned:
                    self._planned.append(each.key)
                    self._wanted += ((each.key, capture) for capture in _captures(board, each))
        while self._wanted and len(self._begun) < _PAGES_AHEAD:
            with suppress(Missed):  # The task reports it, if it needs the page.
                self._begin(board, *self._wanted.popleft())

    def take(self, capture: SavedCapture) -> Response | None:
        """Return a capture's response, if its page is being read."""
        self._taken = next((each for each in self._begun if each.capture == capture), None)
        if self._taken is None:
            return None
        self._begun.remove(self._taken)
        return self._taken.response

    def page_of(self, response: Response, reader: BoardReader) -> Page | None:
        """Return the page of the response that was last taken, unless it must be read anew."""
        taken, self._taken = self._taken, None
        if taken and taken.response is response and taken.reader == reader:
            return taken.page.result()
        return None

    def close(self) -> None:
        if self._is_worthwhile:
            pool.close()

    def _begin(self, board: "SavedBoard", task: str, capture: SavedCapture) -> None:
        if capture.size > memory.LARGE_BYTES:
            return
        response = board.archive.response(capture)
        if response.status != 200 or len(response.body) > memory.LARGE_BYTES:
            return
        if self._reader != board.reader:
            self._reader = deepcopy(board.reader)
        text = response.text(board.settings.encoding)
        now = capture_time(response)
        page = pool.submit(_read, self._reader, text, response.url, now)
        self._begun.append(_Prefetched(task, capture, response, self._reader, page))


def _captures(board: "SavedBoard", task: Task) -> Iterator[SavedCapture]:
    """Yield the captures that a task is likely to read."""
    if task.kind == ReadThread.kind:
        for page in board.catalogue.pages(Kind.THREAD, task.args["thread"]):
            yield from page.captures
    elif task.kind in (ReadListing.kind, ReadSavedListing.kind):
        yield from board.catalogue.captures_of(task.args["url"])[:1]


def _read(reader: BoardReader, text: str, url: str, now: datetime | None) -> Page | None:
    """Return a page, unless it teaches the reader something, which must not be lost."""
    before = deepcopy(reader)
    page = reader.read(text, url, now, guess=False)
    return page if reader == before else None
