"""What reading a source's files would yield, for `plan`."""

import heapq
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

from slicecore.adapter import Checkpoint, Context, Estimate, Output, Task
from slicecore.records import Gap, Post
from slicecore.window import Selection

_MOST_BYTES_COUNTED = 10 << 20
_MOST_COMMITS_COUNTED = 60
_TOO_LARGE = "The files are too large to count before they are harvested."


def estimate_of_files(
    paths: list[Path],
    selection: Selection,
    first: Task,
    run: Callable[[Task, Context], Iterator[Output]],
    ctx: Context,
) -> Estimate:
    size = sum(path.stat().st_size for path in paths)
    return estimate_by_reading(size, selection, _dry_run(first, run, ctx))


def estimate_by_reading(size: int, selection: Selection, outputs: Iterator[Output]) -> Estimate:
    """Small files are read and counted. Dates are spread too unevenly to sample a large one."""
    uncounted = Estimate(requests=0, bytes=size, notes=[_TOO_LARGE])
    if size > _MOST_BYTES_COUNTED:
        return uncounted
    threads: dict[str, str] = {}
    gaps: dict[str, str] = {}
    commits = 0
    for output in outputs:
        if isinstance(output, Post):
            threads[output.id] = output.thread_id
        elif isinstance(output, Gap):
            gaps[output.reason + output.url] = f"{output.reason}: {output.url}: {output.detail}"
        elif isinstance(output, Checkpoint) and (commits := commits + 1) > _MOST_COMMITS_COUNTED:
            return uncounted  # It was packed tightly.
    notes = [*gaps.values(), *(["Counted before --match is applied."] if selection.match else [])]
    return Estimate(len(set(threads.values())), len(threads), 0, bytes=size, notes=notes)


def _dry_run(
    first: Task, run: Callable[[Task, Context], Iterator[Output]], ctx: Context
) -> Iterator[Output]:
    order = count(1)
    queue = [(0, 0, first)]
    while queue:
        for output in run(heapq.heappop(queue)[2], ctx):
            if isinstance(output, Task):
                heapq.heappush(queue, (output.phase, next(order), output))
            yield output
