"""Keeps the threads of one process from parsing many large inputs at once.

A task calls `reserve` before it parses, and holds that place until it commits or waits for the
network. Four tasks may hold an ordinary input at a time, and one more a large input. Parsing
is bound by the interpreter's lock anyway, so the waiting costs little.

A task takes its source's lock first and its place second. It must never wait for that lock
while it holds a place.
"""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

SMALL_BYTES, _SMALL_TAGS = 32 << 10, 500
LARGE_BYTES, _LARGE_TAGS = 1 << 20, 10_000
_ordinary = threading.Semaphore(4)
_large = threading.Semaphore(1)


class _Task(threading.local):
    is_running = False
    place: threading.Semaphore | None = None


_task = _Task()


@contextmanager
def task() -> Iterator[None]:
    """The span in which this thread's reservations count. Outside one, `reserve` does nothing."""
    _task.is_running = True
    try:
        yield
    finally:
        _task.is_running = False
        release()


def reserve(size: int, tags: int = 0) -> None:
    """Wait until an input of this many bytes and tags may be parsed."""
    if not _task.is_running or (size <= SMALL_BYTES and tags <= _SMALL_TAGS):
        return
    wanted = _large if size > LARGE_BYTES or tags > _LARGE_TAGS else _ordinary
    if _task.place not in (wanted, _large):
        release()
        wanted.acquire()
        _task.place = wanted


def release() -> None:
    place, _task.place = _task.place, None
    if place is _large:
        gc.collect()  # A page's outline has cycles, which would keep its tree alive.
    if place:
        place.release()
