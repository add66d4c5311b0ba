"""Copies one snapshot's rows into another. Every rule here gives the same result in any order."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from datetime import datetime
from functools import cache
from typing import Any

import sqlalchemy as sa

from slicecore.progress import Step
from slicecore.window import BEGINNING, iso
from storage import schema
from storage.database import Database
from storage.scratch import SortedFile
from storage.statements import CHARACTERS_AT_ONCE, chunks, post_length, replacing_upsert
from storage.write.post_dates import more_exact
from storage.write.posts import unlink

Row = dict[str, Any]
Combine = Callable[[Row, Row], Row]
_CHANGEABLE = ("title", "name", "forum_id", "parent_id", "url", "meta")


def by_column(one: Row, other: Row) -> Row:
    """Join two rows. A known value beats None; of two, the earlier time or greater value wins."""

    def pick(*values: Any) -> Any:
        known = [value for value in values if value is not None]
        if known and isinstance(known[0], datetime):
            return min(known)
        return max(known, key=_rank, default=None)

    return {name: pick(one[name], other[name]) for name in one}


def by_last_seen(one: Row, one_seen: str, other: Row, other_seen: str) -> Row:
    """Join two rows as `by_column` does, but take names and the like from the one seen last."""
    merged = by_column(one, other)
    if one_seen == other_seen:
        return merged
    later = one if one_seen > other_seen else other
    return merged | {name: later[name] for name in _CHANGEABLE if later.get(name) is not None}


def closer_match(one: Row, other: Row) -> Row:
    return max(one, other, key=lambda row: (row["match"] == "exact", _rank(row)))


def later_check(one: Row, other: Row) -> Row:
    """Join two seeds. The one whose site was checked last gives the `meta`."""
    later = max(
        one, other, key=lambda row: ((row["meta"] or {}).get("checked_at", ""), _rank(row["meta"]))
    )
    return by_column(one, other) | {"meta": later["meta"]}


def later_post(one: Row, other: Row) -> Row:
    """Join two posts: take the later capture's words, and `deleted` from the one seen last."""
    words = max(one, other, key=_words_rank)
    seen = max(one, other, key=lambda post: (post["last_seen_at"] or BEGINNING, post["deleted"]))
    words = words | (more_exact(one, other) or {})
    return words | {"deleted": seen["deleted"], "last_seen_at": seen["last_seen_at"]}


class RowCopier:
    def __init__(self, source: Database, target: Database, connection: sa.Connection) -> None:
        self._source = source
        self._target = target
        self._connection = connection

    def copy(self, table: sa.Table, combine: Combine = by_column, *where: Any) -> None:
        """Copy a table's rows. `combine` joins a row with the target's row of the same key."""
        for rows in chunks(self.read(table, *where)):
            pairs = self.changed(table, rows)
            self.write(table, [combine(row, old) if old else row for row, old in pairs])

    def copy_latest(self, table: sa.Table) -> None:
        """Copy forums, threads or authors. Their posts date them, so copy the posts afterwards."""
        with ExitStack() as stack:

            @cache
            def last_seen() -> tuple[SortedFile, SortedFile]:
                query = _last_seen_query(table)
                theirs, ours = (stack.enter_context(SortedFile()) for _ in range(2))
                _note_last_seen(theirs, self._source.stream(query))
                _note_last_seen(
                    ours, self._connection.execute(query.execution_options(yield_per=1000))
                )
                return theirs, ours

            def later(row: Row, old: Row) -> Row:
                key = repr(key_of(table, row))
                row_seen, old_seen = (side.get(key) or "" for side in last_seen())
                return by_last_seen(row, row_seen, old, old_seen)

            self.copy(table, later)

    def copy_posts(self, step: Step) -> None:
        """Copy the posts. Each keeps the links of the version whose words win."""
        table = schema.all_posts
        for rows in self._chunks_of_posts():
            winners, merged, outdated = [], [], []
            for row, old in self.changed(table, rows):
                merged.append((later_post(row, old) if old else row) | {"unconfirmed": None})
                if not old:
                    winners.append(row)
                elif _words_rank(row) > _words_rank(old):
                    winners.append(row)
                    outdated.append(
                        {
                            "of_source": old["source"],
                            "of_thread": old["thread_id"],
                            "of_post": old["id"],
                        }
                    )
            if outdated:
                self._connection.execute(unlink, outdated)
            self._copy_links(winners)
            self.write(table, merged)
            step.advance(len(rows))
        self.copy(schema.links, by_column, schema.links.c.post_id == "")

    def read(self, table: sa.Table, *where: Any) -> Iterable[Row]:
        query = sa.select(table).where(*where).order_by(*table.primary_key)
        return (row._asdict() for row in self._source.stream(query))

    def changed(self, table: sa.Table, rows: list[Row]) -> Iterator[tuple[Row, Row | None]]:
        """Yield each row that the target lacks or holds differently, with the target's version."""
        known = self.existing(table, rows)
        for row in rows:
            old = known.get(key_of(table, row))
            if row != old:
                yield row, old

    def existing(self, table: sa.Table, rows: list[Row]) -> dict[tuple[Any, ...], Row]:
        """Return the target's rows that have the same keys as these."""
        # Two columns of the key narrow it enough, and every database can use its index for them.
        query = sa.select(table)
        for column in list(table.primary_key)[:2]:
            query = query.where(column.in_({row[column.name] for row in rows}))
        wanted = {key_of(table, row) for row in rows}
        found = (row._asdict() for row in self._connection.execute(query))
        return {key: row for row in found if (key := key_of(table, row)) in wanted}

    def write(self, table: sa.Table, rows: list[Row]) -> None:
        if rows:
            self._connection.execute(replacing_upsert(self._target, table), rows)

    def _chunks_of_posts(self) -> Iterator[list[Row]]:
        """Yield the posts in lists that fit in memory, however long each post is."""
        table, length = schema.all_posts, post_length(schema.all_posts)
        [(longest,)] = self._source.rows(sa.select(sa.func.max(length)))
        at_once = min(CHARACTERS_AT_ONCE // (longest or 1) + 1, 1000)
        query = sa.select(table, length).order_by(*table.primary_key)
        names = table.columns.keys()
        for rows in chunks(self._source.stream(query, at_once), length_of=lambda row: row[-1]):
            yield [dict(zip(names, row[:-1], strict=True)) for row in rows]

    def _copy_links(self, posts: list[Row]) -> None:
        if not posts:
            return
        link = schema.links.c
        keys = {(post["source"], post["id"]) for post in posts}
        # A range of ids takes one look into the index for each thread, however long that is.
        ids = sorted(post["id"] for post in posts)
        nearby = self.read(
            schema.links,
            link.source.in_({post["source"] for post in posts}),
            link.thread_id.in_({post["thread_id"] for post in posts}),
            link.post_id >= ids[0],
            link.post_id <= ids[-1],
        )
        self.write(schema.links, [row for row in nearby if (row["source"], row["post_id"]) in keys])


def key_of(table: sa.Table, row: Row) -> tuple[Any, ...]:
    return tuple(row[column.name] for column in table.primary_key)


def _last_seen_query(table: sa.Table) -> sa.Select[Any]:
    """Return a query for when a post of each forum, thread or author was last seen."""
    post, thread = schema.all_posts.c, schema.all_threads.c
    key = {"forums": thread.forum_id, "all_threads": post.thread_id, "authors": post.author_id}
    seen = sa.func.max(sa.func.coalesce(post.last_seen_at, post.captured_at))
    query = sa.select(post.source, key[table.name], seen).group_by(post.source, key[table.name])
    if table is schema.forums:
        return query.where(thread.source == post.source, thread.id == post.thread_id)
    return query


def _note_last_seen(last_seen: SortedFile, rows: Iterable[Any]) -> None:
    for source, key, seen in rows:
        if seen:
            last_seen.add(repr((source, key)), iso(seen))


def _words_rank(post: Row) -> tuple[Any, ...]:
    captured, seen = post["captured_at"] or BEGINNING, post["last_seen_at"] or BEGINNING
    has_words = not post["deleted"] or captured < seen
    return (
        has_words,
        captured,
        post["text"],
        post["html"] or "",
        post["capture_id"] or "",
        _rank(post["meta"]),
    )


def _rank(value: Any) -> Any:
    return value if isinstance(value, int | float | str) else repr(value)
