"""Keeps the threads of one process from parsing many large inputs at once.

A task calls `reserve` before it parses, and holds its slot until it commits or waits for the
network. Four tasks may hold an ordinary input at a time, and one more a large input. Parsing
is bound by the interpreter's lock anyway, so the waiting costs little.

A task takes its source's lock first and its slot second. It must never wait for that lock
while it holds a slot.
"""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

SMALL_BYTES, _SMALL_TAGS = 32 << 10, 500
LARGE_BYTES, _LARGE_TAGS = 1 << 20, 10_000
_ordinary = threading.Semaphore(4)
_large = threading.Semaphore(1)
# A board's sample takes up to 40 MB, and stays parsed while its further pages are requested.
samples = threading.Semaphore(6)


class _Task(threading.local):
    is_running = False
    slot: threading.Semaphore | None = None


_task = _Task()


@contextmanager
def task() -> Iterator[None]:
    """Mark the span in which this thread runs a task. Outside it, `reserve` does nothing."""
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
    if _task.slot not in (wanted, _large):
        release()
        wanted.acquire()
        _task.slot = wanted


def release() -> None:
    slot, _task.slot = _task.slot, None
    if slot is _large:
        gc.collect()  # A page's outline has cycles, which would keep its tree alive.
    if slot:
        slot.release()
