"""Threads that wait for the memory to parse a page must not wait for each other."""

import threading

from indexwalk.engine import Document
from slicecore import memory
from slicecore.threads import start_thread

PAGE = "<p>" + "x" * memory.LARGE_BYTES


def test_a_task_that_waits_for_memory_does_not_stop_the_one_that_has_it():
    is_parsing = threading.Event()
    parsed = []

    class Watched(str):
        def count(self, part):
            is_parsing.set()
            return super().count(part)

    def wait_for_memory():
        with memory.task():
            parsed.append(Document(Watched(PAGE), "").root)

    def hold_memory():
        with memory.task():
            memory.reserve(len(PAGE))
            waiting = start_thread(wait_for_memory)
            is_parsing.wait()
            parsed.append(Document(PAGE, "").root)
        waiting.join()

    start_thread(hold_memory).join(60)
    assert len(parsed) == 2
