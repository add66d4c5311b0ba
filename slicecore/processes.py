"""Runs functions in other processes, so that reading files can use a second core.

The standard pool will not do: it would fork a process that has threads, or else run the user's
script again.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from slicecore.threads import start_spare_thread

T = TypeVar("T")
PROCESSES = 2
_Job = tuple[Future[Any], bytes]


def has_spare_core() -> bool:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0)) > 1
    return (os.cpu_count() or 1) > 1


class ProcessPool:
    """Starts its processes with the first job, and again after `close`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._processes: list[subprocess.Popen[bytes]] = []

    def submit(self, function: Callable[..., T], *arguments: object) -> Future[T | None]:
        """Begin a call. After any failure its result is None, and the caller does the work."""
        future: Future[T | None] = Future()
        call = pickle.dumps((function, arguments))
        with self._lock:
            if self._processes or self._start():
                self._jobs.put((future, call))
            else:
                future.set_result(None)
        return future

    def close(self) -> None:
        with self._lock:
            for process in self._processes:
                process.kill()
                self._jobs.put(None)
            self._jobs, self._processes = SimpleQueue(), []

    def _start(self) -> bool:
        for _ in range(PROCESSES):
            with suppress(OSError):
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                )
                if start_spare_thread(partial(_hand_over, self._jobs, process)):
                    self._processes.append(process)
                else:
                    process.communicate()
        return bool(self._processes)


def _hand_over(jobs: "SimpleQueue[_Job | None]", process: "subprocess.Popen[bytes]") -> None:
    """Give one process its jobs, one after the other."""
    assert process.stdin and process.stdout
    with suppress(OSError), process:
        for future, call in iter(jobs.get, None):
            if not future.set_running_or_notify_cancel():
                continue
            try:
                process.stdin.write(call)
                process.stdin.flush()
                future.set_result(pickle.load(process.stdout))
            except Exception:
                process.kill()
                future.set_result(None)


def _serve() -> None:
    """Answer calls. The process ends as soon as its parent has, even in the middle of one."""
    calls: SimpleQueue[tuple[Callable[..., object], tuple[object, ...]]] = SimpleQueue()

    def receive() -> None:
        try:
            while True:
                calls.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)

    threading.Thread(target=receive, daemon=True).start()
    while True:
        function, arguments = calls.get()
        try:
            answer = pickle.dumps(function(*arguments))
        except Exception:
            answer = pickle.dumps(None)
        with open(sys.stdout.fileno(), "wb", closefd=False) as out:
            out.write(answer)


pool = ProcessPool()

if __name__ == "__main__":
    _serve()
