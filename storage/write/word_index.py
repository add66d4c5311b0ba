"""Brings changed threads up to date: finds the posts that they quote, and indexes their words."""

from collections.abc import Iterator
from datetime import datetime
from hashlib import blake2b
from itertools import groupby
from typing import NamedTuple

import sqlalchemy as sa

from storage.database import Database
from storage.quotations import Original, StoredQuote, original_of, resolved
from storage.schema import all_posts, all_threads, indexed_posts, purges
from storage.statements import chunks

_THREADS_A_COMMIT = 500
# A quotation is looked for among this many posts around it, at least, and in the opening post.
_NEAR_POSTS = 1000
_post, _thread, _indexed = all_posts.c, all_threads.c, indexed_posts.c
_set_quotes = all_posts.update().where(
    _post.source == sa.bindparam("of_source"), _post.id == sa.bindparam("of_post")
)


class _Post(NamedTuple):
    """A tuple is read many times as fast as a database row."""

    thread_id: str
    id: str
    parent_id: str | None
    opening: bool
    author: str | None
    created_at: datetime | None
    text: str
    own_text: str | None
    quotes: list[StoredQuote] | None


def index_threads(database: Database, source: str | None = None) -> None:
    """Index the threads of the slice that have changed, in one source or in all."""
    for (name,) in database.rows(_waiting_sources()):
        after: str | None = "" if source in (None, name) else None
        while after is not None:
            with database.transaction() as connection:
                after = _index_some(connection, name, after)


def index_all(connection: sa.Connection) -> None:
    """Do the work of `index_threads` within one transaction."""
    for (name,) in connection.execute(_waiting_sources()).all():
        after: str | None = ""
        while after is not None:
            after = _index_some(connection, name, after)


def mark_changed(connection: sa.Connection, *which: sa.ColumnElement[bool]) -> None:
    """Have these threads indexed again. Until then, a search reads their posts."""
    connection.execute(all_threads.update().where(*which).values(is_indexed=None))


def clear_index(connection: sa.Connection) -> None:
    """Empty the index. FTS5 cannot take out one post's words without being given them again."""
    connection.execute(indexed_posts.delete())
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("INSERT INTO post_words(post_words) VALUES ('delete-all')")
    mark_changed(connection)


def _waiting_sources() -> sa.Executable:
    return sa.select(_thread.source).where(_thread.is_indexed.is_(None)).distinct()


def _index_some(connection: sa.Connection, source: str, after: str) -> str | None:
    """Index the next threads by id. Return the last one's, or None if there was none."""
    connection.execute(sa.select(purges).limit(1))  # On PostgreSQL this waits for a `forget`.
    waiting = (
        sa.select(_thread.id, _thread.title)
        .where(_thread.source == source, _thread.id > after)
        .where(_thread.is_indexed.is_(None), _thread.selected)
        .order_by(_thread.id)
        .limit(_THREADS_A_COMMIT)
        .with_for_update(skip_locked=True)
    )
    titles: dict[str, str | None] = dict(map(tuple, connection.execute(waiting)))
    if not titles:
        return None
    own = (_indexed.source == source, _indexed.thread_id.in_(titles))
    is_sqlite = connection.dialect.name == "sqlite"
    outdated: dict[tuple[str, str], int] = {}
    if is_sqlite:  # Replaced words stay in FTS5 unseen, so those that are unchanged are kept.
        known = sa.select(_indexed.id, _indexed.words, _indexed.number).where(*own)
        outdated = {(row[0], row[1]): row[2] for row in connection.execute(known)}
    else:
        connection.execute(indexed_posts.delete().where(*own))
    for rows in chunks(_resolve(connection, source, titles), length_of=lambda row: len(row[-1])):
        if is_sqlite:
            _add_to_fts5(connection, rows, outdated)
        else:
            columns = "source, thread_id, id, words"
            insert = f"INSERT INTO indexed_posts ({columns}) VALUES (%s, %s, %s, %s)"
            connection.exec_driver_sql(insert, rows)
    for numbers in chunks(outdated.values()):
        connection.execute(indexed_posts.delete().where(_indexed.number.in_(numbers)))
    done = all_threads.update().where(_thread.source == source, _thread.id.in_(titles))
    connection.execute(done.values(is_indexed=True))
    return next(reversed(titles))


def _resolve(
    connection: sa.Connection, source: str, titles: dict[str, str | None]
) -> Iterator[tuple[str, str, str, str]]:
    """Store whom the posts of these threads quote, and yield each one's key and words."""
    query = (
        sa.select(*_post[_Post._fields])
        .where(_post.source == source, _post.thread_id.in_(titles))
        .order_by(_post.thread_id, _post.created_at, _post.position)
    )
    rows = map(_Post._make, connection.execute(query.execution_options(yield_per=20)))
    for thread_id, thread in groupby(rows, lambda row: row.thread_id):
        earlier: dict[str, Original] = {}
        opening: dict[str, Original] = {}
        for posts in chunks(thread, _NEAR_POSTS, lambda row: len(row.text)):
            near = {p.id: original_of(p, titles[thread_id] if p.opening else None) for p in posts}
            opening = opening or {post.id: near[post.id] for post in posts if post.opening}
            _store_quotes(connection, source, posts, opening | earlier | near)
            yield from ((source, thread_id, each.id, each.words) for each in near.values())
            earlier = near


def _store_quotes(
    connection: sa.Connection, source: str, posts: list[_Post], originals: dict[str, Original]
) -> None:
    changes = []
    for post in posts:
        quotes = [resolved(quote, post, originals) for quote in post.quotes or ()]
        if quotes and quotes != post.quotes:
            changes.append({"of_source": source, "of_post": post.id, "quotes": quotes})
    if changes:
        connection.execute(_set_quotes, changes)


def _add_to_fts5(
    connection: sa.Connection,
    rows: list[tuple[str, str, str, str]],
    outdated: dict[tuple[str, str], int],
) -> None:
    """Index the posts whose words are new, and take the others out of `outdated`."""
    last = "SELECT max(seq) FROM sqlite_sequence WHERE name = 'indexed_posts'"
    number = connection.exec_driver_sql(last).scalar() or 0
    keys, texts = [], []
    for source, thread_id, post_id, words in rows:
        digest = blake2b(words.encode(), digest_size=6).hexdigest()
        if outdated.pop((post_id, digest), None) is None:
            number += 1
            keys.append((number, source, thread_id, post_id, digest))
            texts.append((number, words))
    if keys:
        connection.exec_driver_sql("INSERT INTO indexed_posts VALUES (?, ?, ?, ?, ?)", keys)
        connection.exec_driver_sql("INSERT INTO post_words (rowid, words) VALUES (?, ?)", texts)
