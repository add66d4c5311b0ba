"""Writes a large snapshot of invented posts, quickly. The same arguments give the same rows.

Usage: python -m benchmarks.big_snapshot PATH POSTS
"""

import random
import sqlite3
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import accumulate

from slicecore.window import Selection, Window, iso
from storage.database import Database
from storage.write.selection import store_selection

WINDOW = Window(datetime(2012, 2, 1, tzinfo=UTC), datetime(2012, 6, 1, tzinfo=UTC))
# As in real text, the nth commonest word occurs 1/n times as often as the commonest.
_WORDS = ["the", "année", *(f"w{rank}" for rank in range(3, 20_000))]
_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))
_SIZES = (1, 1, 2, 3, 3, 5, 8, 12, 20, 45)
_FORUMS = 40
_COLUMNS = {
    "all_threads": "source id forum_id title url started_at selected",
    "all_posts": "source id thread_id parent_id position depth opening author author_id created_at "
    "date_precision deleted matches url captured_at last_seen_at text html meta",
    "links": "source thread_id post_id position url",
    "archive_links": "source thread_id post_id url archive id match",
    "authors": "source id name",
    "forums": "source id name",
}


def make(path, posts, *, source="big", first_id=0, seed=0):
    """Add `posts` posts to a SQLite snapshot. Their ids count up from `first_id`."""
    with Database(path, write=True) as database, database.transaction() as connection:
        store_selection(connection, Selection(WINDOW))
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("PRAGMA synchronous = OFF")
        _add_source(connection, source, posts)
        batch = {table: [] for table in _COLUMNS}
        for table, row in _rows(source, posts, first_id, random.Random(seed)):
            batch[table].append(row)
            if len(batch[table]) == 10_000:
                _insert(connection, table, batch[table])
        for table, rows in batch.items():
            _insert(connection, table, rows)
    return path


def _add_source(connection, source, posts):
    connection.execute(
        "INSERT OR IGNORE INTO sources (name, type, settings, requests, bytes) "
        "VALUES (?, 'forum', '{\"type\":\"forum\"}', ?, ?)",
        (source, posts // 8, posts * 4000),
    )
    connection.execute(
        "INSERT OR IGNORE INTO tasks (source, key, host, state, priority, phase, not_before) "
        "VALUES (?, 'entry', 'files', 'done', 0, 0, 0)",
        (source,),
    )


def _insert(connection, table, rows):
    names = _COLUMNS[table].split()
    marks = ", ".join("?" * len(names))
    connection.executemany(
        f"INSERT OR IGNORE INTO {table} ({', '.join(names)}) VALUES ({marks})", rows
    )
    rows.clear()


def _rows(source, posts, first_id, rng):
    lengths = (rng.randrange(5, 90) for _ in range(min(posts, 20_000)))
    texts = [" ".join(rng.choices(_WORDS, cum_weights=_WEIGHTS, k=length)) for length in lengths]
    authors = posts // 10 + 1
    yield from (("forums", (source, str(n), f"Forum {n}")) for n in range(_FORUMS))
    yield from (("authors", (source, str(n), f"member{n}")) for n in range(authors))
    number, end = first_id, first_id + posts
    while number < end:
        size = min(rng.choice(_SIZES), end - number)
        yield from _thread(source, number, size, texts, authors, rng)
        number += size


def _thread(source, first, size, texts, authors, rng):
    thread, moment = str(first), WINDOW.start + timedelta(seconds=rng.randrange(121 * 86400))
    url, seen = f"https://{source}.example/t/{thread}", "2013-01-01T00:00:00Z"
    forum, title = str(rng.randrange(_FORUMS)), rng.choice(texts)[:40]
    yield "all_threads", (source, thread, forum, title, url, iso(moment), 1)
    for at in range(size):
        post, author, text = str(first + at), rng.randrange(authors), rng.choice(texts)
        place = (thread, str(first + at - 1) if at else None, at, at, at == 0)
        who = (f"member{author}", str(author), iso(moment), "second", 0, 1)
        body = (text, f"<p>{text}</p>", f'{{"score":{at % 7}}}')
        yield "all_posts", (source, post, *place, *who, f"{url}#p{post}", seen, seen, *body)
        moment += timedelta(seconds=rng.randrange(20_000))
        if rng.random() < 0.2:
            link = f"http://site{int(rng.paretovariate(0.4)) % 50_000}.example/page/{post}"
            yield "links", (source, thread, post, 0, link)
            if rng.random() < 0.3:
                yield "archive_links", (source, thread, post, link, "map", f"doc-{post}", "exact")


if __name__ == "__main__":
    make(sys.argv[1], int(sys.argv[2]))
