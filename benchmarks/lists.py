"""Time and memory of each list archive, on a slice of 100,000 posts.

Usage: python -m benchmarks.lists [POSTS [SOURCE ...]]
"""

import random
import sqlite3
import sys
import tempfile
from contextlib import closing
from functools import cache
from pathlib import Path

from benchmarks.measure import cost_of
from tests.support import COMMAND, list_servers, write_config
from tests.support.plain_threads import DAY, START, WINDOW, numbered, thread_at
from tests.support.server import serve
from threadslice.cli.terminal import table

MOST_MB = 128
PADDING = "\n> A quoted line of the usual length, as most replies have some of them." * 5
SIMULATORS = {
    "pipermail": list_servers.Pipermail,
    "hyperkitty": list_servers.HyperKitty,
    "public-inbox": list_servers.PublicInbox,
    "ponymail": list_servers.PonyMail,
}


def threads_of(posts):
    """Threads of ten posts, spread over two years, so that a month's mbox is about 2 MB."""
    chance = random.Random(1)
    threads = [thread_at(START + chance.randrange(700 * DAY)) for _ in range(posts // 10)]
    for thread in threads:
        for _ in range(9):
            parent = chance.choice(thread.posts)
            thread.reply(parent.at + chance.randrange(1, DAY), parent)
    return numbered(threads)


def measure(name, threads):
    site = SIMULATORS[name](threads, PADDING)
    if name == "pipermail":
        site.volumes = cache(site.volumes)
    with tempfile.TemporaryDirectory() as folder, serve(site) as server:
        source = {"name": name, "type": name, "url": server.url + site.path}
        config = write_config(Path(folder), source, window=WINDOW | {"to": "2014-01-20"})
        cost = cost_of(*COMMAND, "harvest", "--config", config)
        with closing(sqlite3.connect(Path(folder, "snapshot.db"))) as snapshot:
            [stored] = snapshot.execute("SELECT count(*) FROM posts").fetchone()
        return [name, stored, len(server.asked), round(cost.cpu, 1), cost.peak_mb, MOST_MB]


def main():
    posts = int(sys.argv[1]) if sys.argv[1:] else 100_000
    threads = threads_of(posts)
    rows = [measure(name, threads) for name in sys.argv[2:] or SIMULATORS]
    print(table(["source", "posts", "requests", "cpu_s", "peak_mb", "most_mb"], rows))
    return any(row[1] != posts or row[-2] > MOST_MB for row in rows)


if __name__ == "__main__":
    sys.exit(main())
