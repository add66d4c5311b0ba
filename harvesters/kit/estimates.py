"""Estimates a harvest by running its tasks without storing anything, for `plan`."""

import heapq
from collections.abc import Callable, Iterable, Iterator

from slicecore.adapter import Checkpoint, Estimate, Output, Task
from slicecore.records import Gap, Post
from slicecore.window import Selection

STORED_BYTES_PER_POST = 1500
_MOST_BYTES_COUNTED = 10 << 20
_MOST_COMMITS_COUNTED = 60
_TOO_LARGE = "The files are too large to count before they are harvested."


def dry_run(
    first_tasks: Iterable[Task], run: Callable[[Task], Iterable[Output]]
) -> Iterator[Output]:
    """Run these tasks and those that they lead to, phase by phase, and yield their outputs."""
    queue: list[tuple[int, int, Task]] = []
    keys: set[str] = set()

    def enqueue(task: Task) -> None:
        if task.key not in keys:
            keys.add(task.key)
            heapq.heappush(queue, (task.phase, len(keys), task))

    for task in first_tasks:
        enqueue(task)
    while queue:
        _, _, task = heapq.heappop(queue)
        for output in run(task):
            if isinstance(output, Task):
                enqueue(output)
            yield output


def estimate_by_reading(size: int, selection: Selection, outputs: Iterator[Output]) -> Estimate:
    """Count what small files yield. Dates are spread too unevenly to sample a large one."""
    uncounted = Estimate(requests=0, bytes=size, notes=[_TOO_LARGE])
    if size > _MOST_BYTES_COUNTED:
        return uncounted
    thread_of_post: dict[str, str] = {}
    gaps: dict[str, str] = {}
    commits = 0
    for output in outputs:
        if isinstance(output, Post):
            thread_of_post[output.id] = output.thread_id
        elif isinstance(output, Gap):
            gaps[output.reason + output.url] = f"{output.reason}: {output.url}: {output.detail}"
        elif isinstance(output, Checkpoint):
            commits += 1
        if commits > _MOST_COMMITS_COUNTED:
            return uncounted  # The files were small only because they are compressed.
    notes = list(gaps.values())
    if selection.match:
        notes.append("Counted before --match is applied.")
    threads = len(set(thread_of_post.values()))
    return Estimate(threads, len(thread_of_post), 0, bytes=size, notes=notes)
