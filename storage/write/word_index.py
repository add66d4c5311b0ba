"""Brings changed threads up to date: finds the posts that they quote, and indexes their words."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from hashlib import blake2b
from itertools import groupby
from typing import Any, NamedTuple

import orjson
import sqlalchemy as sa

from slicecore.progress import Step
from slicecore.window import iso
from storage.database import Database
from storage.quotations import Original, StoredQuote, original_of, resolved
from storage.schema import all_posts, all_threads, indexed_posts, posts, purges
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
    author_id: str | None
    created_at: datetime | None
    deleted: bool
    text: str
    own_text: str | None
    quotes: list[StoredQuote] | None
    is_selected: bool


class _Entry(NamedTuple):
    """A row of `indexed_posts`."""

    source: str
    thread_id: str
    id: str
    forum_id: str | None
    author: str | None
    author_id: str | None
    created_at: str | None
    day: str | None
    deleted: bool
    words: str


def index_threads(database: Database, source: str | None = None) -> None:
    """Index the threads that have changed, in one source or in all."""
    waiting = {name: n for name, n in database.rows(_waiting_sources()) if source in (None, name)}
    step = Step("Indexing for search", sum(waiting.values()), "threads")
    for name in waiting:
        after: str | None = ""
        while after is not None:
            with database.transaction() as connection:
                after = _index_some(connection, name, after, step)


def index_all(connection: sa.Connection) -> None:
    """Do the work of `index_threads` within one transaction."""
    waiting = connection.execute(_waiting_sources()).all()
    step = Step("Indexing for search", sum(count for _, count in waiting), "threads")
    for name, _ in waiting:
        after: str | None = ""
        while after is not None:
            after = _index_some(connection, name, after, step)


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
    """Return a query for each source that has threads to index, with their number."""
    counts = sa.select(_thread.source, sa.func.count()).group_by(_thread.source)
    return counts.where(_thread.is_indexed.is_(None))


def _index_some(connection: sa.Connection, source: str, after: str, step: Step) -> str | None:
    """Index the next threads by id. Return the last one's, or None if there was none."""
    connection.execute(sa.select(purges).limit(1))  # On PostgreSQL this waits for a `forget`.
    waiting = (
        sa.select(_thread.id, _thread.title, _thread.forum_id, _thread.selected)
        .where(_thread.source == source, _thread.id > after, _thread.is_indexed.is_(None))
        .order_by(_thread.id)
        .limit(_THREADS_A_COMMIT)
        .with_for_update(skip_locked=True)
    )
    threads: dict[str, Any] = {row.id: row for row in connection.execute(waiting)}
    if not threads:
        return None
    selected = {key: thread for key, thread in threads.items() if thread.selected}
    entries = chunks(_entries(connection, source, selected), length_of=lambda row: len(row.words))
    own = sa.and_(_indexed.source == source, _indexed.thread_id.in_(threads))
    if connection.dialect.name == "sqlite":
        _replace_in_fts5(connection, own, entries)
    else:
        connection.execute(indexed_posts.delete().where(own))
        for rows in entries:
            connection.exec_driver_sql(_insert(_Entry._fields, "%s"), rows)
    done = all_threads.update().where(_thread.source == source, _thread.id.in_(threads))
    connection.execute(done.values(is_indexed=True))
    step.advance(len(threads))
    return next(reversed(threads))


def _entries(connection: sa.Connection, source: str, threads: dict[str, Any]) -> Iterator[_Entry]:
    """Store whom the posts of these threads quote, and yield those that are in the selection."""
    selected = sa.exists().where(posts.c.source == _post.source, posts.c.id == _post.id)
    query = (
        sa.select(*_post[_Post._fields[:-1]], selected)
        .where(_post.source == source, _post.thread_id.in_(threads))
        .order_by(_post.thread_id, _post.created_at, _post.position)
    )
    rows = map(_Post._make, connection.execute(query.execution_options(yield_per=20)))
    for thread_id, its_posts in groupby(rows, lambda row: row.thread_id):
        title, forum_id = threads[thread_id].title, threads[thread_id].forum_id
        earlier: dict[str, Original] = {}
        opening: dict[str, Original] = {}
        for batch in chunks(its_posts, _NEAR_POSTS, lambda row: len(row.text)):
            near = {post.id: original_of(post, title if post.opening else None) for post in batch}
            opening = opening or {post.id: near[post.id] for post in batch if post.opening}
            _store_quotes(connection, source, batch, opening | earlier | near)
            for post in batch:
                if post.is_selected:
                    yield _entry(source, forum_id, post, near[post.id].words)
            earlier = near


def _entry(source: str, forum_id: str | None, post: _Post, words: str) -> _Entry:
    created_at = iso(post.created_at) if post.created_at else None
    day = created_at and created_at.partition("T")[0]
    place = (source, post.thread_id, post.id, forum_id)
    return _Entry(*place, post.author, post.author_id, created_at, day, post.deleted, words)


def _store_quotes(
    connection: sa.Connection, source: str, batch: list[_Post], originals: dict[str, Original]
) -> None:
    changes = []
    for post in batch:
        quotes = [resolved(quote, post, originals) for quote in post.quotes or ()]
        if quotes and quotes != post.quotes:
            changes.append({"of_source": source, "of_post": post.id, "quotes": quotes})
    if changes:
        connection.execute(_set_quotes, changes)


def _replace_in_fts5(
    connection: sa.Connection, own: sa.ColumnElement[bool], entries: Iterable[list[_Entry]]
) -> None:
    """Replaced words stay in FTS5 unseen, so the entries that have not changed are kept."""
    known = connection.execute(sa.select(_indexed.words, _indexed.number).where(own))
    outdated: dict[str, int] = dict(map(tuple, known))
    last = "SELECT max(seq) FROM sqlite_sequence WHERE name = 'indexed_posts'"
    number = connection.exec_driver_sql(last).scalar() or 0
    for batch in entries:
        rows, texts = [], []
        for entry in batch:
            digest = blake2b(orjson.dumps(tuple(entry)), digest_size=8).hexdigest()
            if outdated.pop(digest, None) is None:
                number += 1
                rows.append((number, *entry[:-1], digest))
                texts.append((number, entry.words))
        if rows:
            connection.exec_driver_sql(_insert(("number", *_Entry._fields), "?"), rows)
            connection.exec_driver_sql("INSERT INTO post_words (rowid, words) VALUES (?, ?)", texts)
    for numbers in chunks(outdated.values()):
        connection.execute(indexed_posts.delete().where(_indexed.number.in_(numbers)))


def _insert(columns: tuple[str, ...], placeholder: str) -> str:
    values = ", ".join([placeholder] * len(columns))
    return f"INSERT INTO indexed_posts ({', '.join(columns)}) VALUES ({values})"
