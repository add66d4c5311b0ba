"""Starts threads that fit a small address space, such as that of `ulimit -v`."""

import ctypes
import mmap
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from slicecore.errors import ThreadsliceError

_STACK_BYTES = 1 << 20
_ROOM_FOR_WORK = 300 << 20  # What the largest input needs while it is read.
_M_ARENA_MAX = -8


def start_thread(work: Callable[[], object]) -> threading.Thread:
    """Start a thread that the run needs. Raise ThreadsliceError if the system refuses."""
    _keep_threads_small()
    # A daemon, so that Ctrl-C need not wait for a slow response.
    thread = threading.Thread(target=work, daemon=True)
    try:
        thread.start()
    except RuntimeError:
        raise ThreadsliceError(
            "The system lets no thread start. Raise its limit on memory or on processes "
            "(`ulimit -v`, `ulimit -u`), and run the same command to resume."
        ) from None
    return thread


def start_spare_thread(work: Callable[[], object]) -> threading.Thread | None:
    """Start a thread that only adds speed. Return None if it is refused or memory is short."""
    try:
        if sys.platform == "linux":  # Reserves addresses only, and no memory.
            mmap.mmap(-1, _ROOM_FOR_WORK, flags=mmap.MAP_PRIVATE, prot=0).close()
        return start_thread(work)
    except (OSError, ThreadsliceError):
        return None


@cache
def _keep_threads_small() -> None:
    """Use small stacks and one arena. glibc would give each thread 8 MB and a 64 MB arena.

    With one arena, what a thread frees also serves the next thread's large page.
    """
    if sys.platform == "linux":
        threading.stack_size(threading.stack_size() or _STACK_BYTES)
        with suppress(AttributeError):  # Other C libraries have no arenas to limit.
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
