"""Storing posts, against `sqlite3.executemany` of the same rows into the same tables.

Usage: python -m benchmarks.storing [POSTS]
"""

import random
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from slicecore.records import Post, Thread
from slicecore.window import Selection
from storage.database import Database
from storage.write.records import RecordWriter
from storage.write.selection import store_selection

BATCH, POSTS_PER_THREAD = 5000, 10
START = datetime(2012, 2, 1, tzinfo=UTC)
TABLES = ("all_threads", "all_posts", "links")


def batches(count):
    rng = random.Random(0)
    texts = [" ".join(f"word{rng.randrange(999)}" for _ in range(40)) for _ in range(500)]
    for first in range(0, count, BATCH):
        yield [record for n in range(first, first + BATCH) for record in records(n, texts[n % 500])]


def records(number, text):
    thread, position = divmod(number, POSTS_PER_THREAD)
    when, url = START + timedelta(seconds=number), f"https://forum.example/t/{thread}"
    if not position:
        yield Thread(str(thread), when, text[:40], "1", url)
    yield Post(
        str(number),
        str(thread),
        when,
        text,
        f"<p>{text}</p>",
        f"member{number % 900}",
        str(number % 900),
        opening=not position,
        position=position,
        url=f"{url}#p{number}",
        links=[f"https://linked.example/{number}"] if number % 4 == 0 else [],
        meta={"post_count": number % 5000},
        captured_at=START,
    )


def store(path, count):
    """Seconds in the writer. Making the records is not counted."""
    seconds = 0
    with Database(path, write=True) as database:
        writer = RecordWriter(database, Selection())
        with database.transaction() as connection:
            store_selection(connection, Selection())
        for batch in batches(count):
            began = time.perf_counter()
            with database.transaction() as connection:
                writer.write(connection, "board", "task", batch)
            seconds += time.perf_counter() - began
    return seconds


def copy_plainly(stored, path):
    """Seconds in executemany and commit, in batches of the same size."""
    Database(path, write=True).close()
    seconds = 0
    with closing(sqlite3.connect(stored)) as source, closing(sqlite3.connect(path)) as target:
        target.execute("PRAGMA synchronous = NORMAL")
        for table in TABLES:
            cursor = source.execute(f"SELECT * FROM {table}")
            insert = f"INSERT INTO {table} VALUES ({', '.join('?' * len(cursor.description))})"
            while rows := cursor.fetchmany(BATCH):
                began = time.perf_counter()
                with target:
                    target.executemany(insert, rows)
                seconds += time.perf_counter() - began
    return seconds


def main():
    count = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    with tempfile.TemporaryDirectory() as folder:
        ours = store(Path(folder, "ours.db"), count)
        plain = copy_plainly(Path(folder, "ours.db"), Path(folder, "plain.db"))
    print(f"{count:,} posts: {ours:.1f} s; executemany: {plain:.1f} s")
    print(f"ratio {ours / plain:.2f} (target: at most 2.5)")


if __name__ == "__main__":
    main()
