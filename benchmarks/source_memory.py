"""Peak memory of each list, blog and paged source on a slice of 100,000 posts.

Usage: python -m benchmarks.source_memory [POSTS [ROUTE...]]
The servers are the tests' simulators, with the real services' page sizes. The slice is four
months of threads that have 50 posts of about 500 characters.
"""

import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import threadslice
from benchmarks.measure import cost_of
from benchmarks.updates import LIVE
from tests.support import COMMAND
from tests.support.one_source import config_of
from tests.support.plain_threads import DAY, START, PlainPost, numbered, thread_at
from tests.support.routes import ROUTES

MOST_MB = 128
POSTS_PER_THREAD = 50
WINDOW = {"from": "2012-02", "to": "2012-05"}
TEXT = "A sentence of the usual length, as most comments have some of them. " * 7
MEASURED = [
    "pipermail volumes",
    "hyperkitty export",
    "public-inbox search",
    "ponymail months",
    "wordpress api",
    "wordpress export",
    "blogger feeds",
    "flarum api",
    "nodebb api",
    "hackernews api",
]


def threads_of(posts):
    count = posts // POSTS_PER_THREAD
    threads = [thread_at(START + number * 121 * DAY // count) for number in range(count)]
    for thread in threads:
        for minute in range(1, POSTS_PER_THREAD):
            thread.reply(thread.opening.at + 60 * minute, thread.posts[minute // 2])
    return numbered(threads)


def measure(name, threads, folder):
    """Print a route's figures, and return whether it stored every post within the limit."""
    with (ROUTES | LIVE)[name](folder, threads) as route:
        config = config_of(folder, {"type": name.split()[0]} | route.source, window=WINDOW)
        cost = cost_of(*COMMAND, "harvest", "--config", config, exit_status=None)
    [status] = threadslice.status(folder / "snapshot.db").sources
    work = f"{status.posts:,} posts, {status.requests:,} requests, {cost.cpu:.0f} CPU s"
    print(f"{name}: {status.state}, {work}, {cost.peak_mb} MB (at most {MOST_MB})", flush=True)
    return status.posts == POSTS_PER_THREAD * len(threads) and cost.peak_mb <= MOST_MB


def main(posts=100_000, *names):
    threads, results = threads_of(int(posts)), []
    with patch.object(PlainPost, "text", property(lambda post: f"{post.id} {TEXT}")):
        for name in names or MEASURED:
            with tempfile.TemporaryDirectory() as folder:
                results.append(measure(name, threads, Path(folder)))
    return not all(results)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
