"""Estimates a saved board's harvest from its catalogue, some listings and a sample of threads."""

import random
from collections import deque
from collections.abc import Iterable
from math import sqrt
from statistics import fmean
from typing import NamedTuple

from harvesters.forum.archived import intake, reading, recognised, sweep
from harvesters.forum.archived.board import SavedBoard
from harvesters.forum.archived.progress import load_progress
from harvesters.forum.tasks import PHASES, IndexWayback, ReadThread
from harvesters.kit.estimates import STORED_BYTES_PER_POST, dry_run
from indexwalk.page import Kind
from slicecore.adapter import Checkpoint, Estimate, Output, Task
from slicecore.window import Select, Window

_MOST_INDEX_PAGES = 10
# How many listing pages and threads are sampled. In the Wayback Machine each costs a request.
_REMOTE_SAMPLE = (12, 10)
_LOCAL_SAMPLE = (2000, 150)
# In files, sampling goes on until so many threads are wanted, which gives an error of about 12%.
_ENOUGH_WANTED = 64
_MOST_LOCAL_THREADS = 3000
_PACKED_BYTES_PER_PAGE = 12_000


class _HarvestSize(NamedTuple):
    """`error` is by how much `threads` may be off."""

    threads: float = 0
    posts: float = 0
    pages: float = 0
    error: float = 0


def estimate(board: SavedBoard, first_tasks: list[Task]) -> Estimate:
    is_remote = board.archive.is_remote
    host = board.archive.host if is_remote else None
    if not _build_catalogue(board, first_tasks):
        words = f"The archive's index of the board has over {_MOST_INDEX_PAGES} pages."
        return Estimate(host=host, notes=[words])
    if held := recognised.wanted_posts(board):
        return Estimate(len(held), sum(held), 0, bytes=sum(held) * STORED_BYTES_PER_POST)
    most_listings, most_threads = _REMOTE_SAMPLE if is_remote else _LOCAL_SAMPLE
    listings = [page.key for page in sweep.unread_listings(board, plain=True)]
    for key in listings[:: len(listings) // most_listings + 1]:
        deque(sweep.read_listing(board, key), 0)
        board.http.replies.clear()
    sure: list[ReadThread] = []
    unsure: list[ReadThread] = []
    for thread in sweep.unread_threads(board):
        (sure if thread.wanted else unsure).append(thread.task_args)
    sizes = [_sample(board, group, most_threads) for group in (sure, unsure)]
    threads, posts, pages, error = map(sum, zip(*sizes, strict=True))
    result = Estimate(round(threads), round(posts), 0, host=host)
    result.ranges["threads"] = (round(max(threads - error, 0)), round(threads + error))
    result.bytes = round(posts * STORED_BYTES_PER_POST)
    if is_remote:
        result.requests = round(pages) + len(listings) + 2
        post_links = sum(bool(post_id) for _, post_id, _ in board.catalogue.unmapped())
        result.ranges["requests"] = (result.requests, result.requests + len(unsure) + post_links)
        result.bytes += result.requests * _PACKED_BYTES_PER_PAGE
    result.notes.append("Only threads of which the archive holds a page are counted.")
    return result


def _build_catalogue(board: SavedBoard, first_tasks: list[Task]) -> bool:
    """Run the intake's tasks alone. Return False if the archive's index is too long for a plan."""

    def run(task: Task) -> Iterable[Output]:
        args = task.args_as(*PHASES)
        return intake.run(board, args, None) if isinstance(args, intake.IntakeTask) else ()

    index_pages = 1
    for output in dry_run(first_tasks, run):
        board.http.replies.clear()
        index_pages += isinstance(output, Task) and output.kind == IndexWayback.kind
        if index_pages > _MOST_INDEX_PAGES:
            return False
    return True


def _sample(board: SavedBoard, threads: list[ReadThread], most: int) -> _HarvestSize:
    """Estimate how much of the harvest lies in these threads, by reading a few of them."""
    if not threads:
        return _HarvestSize()
    total = len(threads)
    limit = most if board.archive.is_remote else _MOST_LOCAL_THREADS
    sample, wanted = [], 0
    for args in random.Random(0).sample(threads, min(total, limit)):
        sample.append(_thread_size(board, args))
        wanted += sample[-1][0] > 0
        if len(sample) >= most and wanted >= _ENOUGH_WANTED:
            break
    posts, pages = zip(*sample, strict=True)
    share = fmean(count > 0 for count in posts)
    variance = max(share * (1 - share), 1 / len(sample))
    unsampled = 1 - len(sample) / total
    error = 2 * sqrt(variance / len(sample) * unsampled)
    return _HarvestSize(total * share, total * fmean(posts), total * fmean(pages), total * error)


def _thread_size(board: SavedBoard, args: ReadThread) -> tuple[int, int]:
    """Return a thread's wanted posts and pages, judged by its first captured page."""
    for output in reading.read_thread(board, args, None):
        if isinstance(output, Checkpoint):
            break
    board.http.replies.clear()
    progress = load_progress(board, args.thread)
    if not progress or not progress.pages or not progress.may_be_wanted(board.selection):
        return 0, 0
    pages = sum(not page.page_key.view for page in board.catalogue.pages(Kind.THREAD, args.thread))
    needs_start = board.selection.mode == Select.STARTED and board.selection.window != Window()
    if needs_start and progress.walk.started is None:
        return 0, pages
    if board.selection.mode != Select.STARTED and pages == 1 and not progress.walk.is_active:
        return 0, 1
    # The last page is half full on average.
    return round(progress.walk.posts * max(pages - 0.5, 1)), pages
