"""Memory and requests of the blog and paged-board sources on a large slice, and of an update.

Usage: python -m benchmarks.paged_sites [POSTS [SOURCE...]]
The servers are the tests' simulators. A thread has 50 posts of about 500 characters.
"""

import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import threadslice
from benchmarks.measure import cost_of
from tests.support import COMMAND
from tests.support.blogs import Blogger, WordPress, write_wxr
from tests.support.newer_boards import Flarum, NodeBB
from tests.support.one_source import config_of
from tests.support.plain_threads import START, PlainPost, numbered, thread_at
from tests.support.server import serve
from tests.support.small_apis import HackerNews
from threadslice.cli.terminal import table

MOST_MB = 128
POSTS_PER_THREAD = 50
TEXT = "A sentence of the usual length, as most comments have some of them. " * 7
SITES = {
    "wordpress": WordPress,
    "wordpress-export": WordPress,
    "blogger": Blogger,
    "flarum": Flarum,
    "nodebb": NodeBB,
    "hackernews": HackerNews,
}


def measure(name, threads, folder):
    with serve(SITES[name](threads)) as server:
        source = {"type": name, "base_url" if name == "hackernews" else "url": server.url}
        if name == "wordpress-export":
            source = {"type": "wordpress", "files": [write_wxr(folder, threads)]}
        dates = {"all_dates": True} if "files" in source else {}
        command = [*COMMAND, "harvest", "--config", config_of(folder, source, **dates)]
        cost = cost_of(*command)
        first = len(server.asked)
        cost_of(*command, "--update")
    [status] = threadslice.status(folder / "snapshot.db").sources
    return [name, status.posts, first, len(server.asked) - first, round(cost.cpu), cost.peak_mb]


def main():
    posts = int(sys.argv[1]) if sys.argv[1:] else 100_000
    threads = [thread_at(START + 600 * number) for number in range(posts // POSTS_PER_THREAD)]
    for thread in threads:
        for second in range(1, POSTS_PER_THREAD):
            thread.reply(thread.opening.at + second)
    threads, rows = numbered(threads), []
    with patch.object(PlainPost, "text", property(lambda post: f"{post.id} {TEXT}")):
        for name in sys.argv[2:] or SITES:
            with tempfile.TemporaryDirectory() as folder:
                rows.append(measure(name, threads, Path(folder)))
    print(table(["source", "posts", "requests", "update_requests", "cpu_s", "peak_mb"], rows))
    return any(row[1] != posts or row[-1] > MOST_MB for row in rows)


if __name__ == "__main__":
    sys.exit(main())
