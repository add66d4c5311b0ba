"""Copies one snapshot's rows into another. Every rule here gives the same result in any order."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from datetime import datetime
from functools import cache
from typing import Any

import sqlalchemy as sa

from slicecore.window import BEGINNING, iso
from storage import schema
from storage.database import Database
from storage.scratch import SortedFile
from storage.statements import CHARACTERS_AT_ONCE, chunks, post_length, upsert
from storage.write.posts import unlink

Row = dict[str, Any]
Combine = Callable[[Row, Row], Row]
_CHANGEABLE = ("title", "name", "forum_id", "parent_id", "url", "meta")


def by_column(one: Row, other: Row) -> Row:
    """A known value beats an unknown one. Of two, the earlier time or the greater value wins."""

    def pick(*values: Any) -> Any:
        known = [value for value in values if value is not None]
        if known and isinstance(known[0], datetime):
            return min(known)
        return max(known, key=_rank, default=None)

    return {name: pick(one[name], other[name]) for name in one}


def by_later_look(one: Row, one_seen: str, other: Row, other_seen: str) -> Row:
    """What the site said last wins, such as a new title. The rest is as in `by_column`."""
    merged = by_column(one, other)
    if one_seen == other_seen:
        return merged
    later = one if one_seen > other_seen else other
    return merged | {name: later[name] for name in _CHANGEABLE if later.get(name) is not None}


def closer_match(one: Row, other: Row) -> Row:
    return max(one, other, key=lambda row: (row["match"] == "exact", _rank(row)))


def later_check(one: Row, other: Row) -> Row:
    """Of two seeds, the one whose site was looked at last says how it stands."""
    later = max(
        one, other, key=lambda row: ((row["meta"] or {}).get("checked_at", ""), _rank(row["meta"]))
    )
    return by_column(one, other) | {"meta": later["meta"]}


def later_post(one: Row, other: Row) -> Row:
    """As in a harvest: the later capture's words, and the later look's word on deletion."""
    words = max(one, other, key=_words_rank)
    seen = max(one, other, key=lambda post: (post["last_seen_at"] or BEGINNING, post["deleted"]))
    return words | {"deleted": seen["deleted"], "last_seen_at": seen["last_seen_at"]}


class RowCopier:
    def __init__(self, source: Database, target: Database, connection: sa.Connection) -> None:
        self._source = source
        self._target = target
        self._connection = connection

    def copy(self, table: sa.Table, combine: Combine = by_column, *where: Any) -> None:
        for rows in chunks(self.read(table, *where)):
            known = self.existing(table, rows)
            pairs = ((row, known.get(key_of(table, row))) for row in rows)
            self.write(
                table, [combine(row, old) if old else row for row, old in pairs if row != old]
            )

    def copy_latest(self, table: sa.Table) -> None:
        """For forums, threads and authors. Their posts date them, so copy those afterwards."""
        with ExitStack() as stack:

            @cache
            def looks() -> tuple[SortedFile, SortedFile]:
                query = _last_looks(table)
                theirs, ours = (stack.enter_context(SortedFile()) for _ in range(2))
                _note_looks(theirs, self._source.stream(query))
                _note_looks(ours, self._connection.execute(query.execution_options(yield_per=1000)))
                return theirs, ours

            def later(row: Row, old: Row) -> Row:
                key = repr(key_of(table, row))
                row_seen, old_seen = (side.get(key) or "" for side in looks())
                return by_later_look(row, row_seen, old, old_seen)

            self.copy(table, later)

    def copy_posts(self) -> None:
        table = schema.all_posts
        for rows in self._chunks_of_posts():
            known = self.existing(table, rows)
            pairs = [(row, known.get(key_of(table, row))) for row in rows]
            winners = [
                (row, old) for row, old in pairs if not old or _words_rank(row) > _words_rank(old)
            ]
            self._replace_links(winners)
            self.write(table, [_merged_post(row, old) for row, old in pairs if row != old])
        self.copy(schema.links, by_column, schema.links.c.post_id == "")

    def read(self, table: sa.Table, *where: Any) -> Iterable[Row]:
        query = sa.select(table).where(*where).order_by(*table.primary_key)
        return (row._asdict() for row in self._source.stream(query))

    def existing(self, table: sa.Table, rows: list[Row]) -> dict[tuple[Any, ...], Row]:
        # Two columns of the key narrow it enough, and every database can use its index for them.
        leading = (
            column.in_({row[column.name] for row in rows}) for column in list(table.primary_key)[:2]
        )
        found = (
            row._asdict() for row in self._connection.execute(sa.select(table).where(*leading))
        )
        wanted = {key_of(table, row) for row in rows}
        return {key: row for row in found if (key := key_of(table, row)) in wanted}

    def write(self, table: sa.Table, rows: list[Row]) -> None:
        if rows:
            self._connection.execute(
                upsert(self._target, table, lambda name, _, new: new[name]), rows
            )

    def _chunks_of_posts(self) -> Iterator[list[Row]]:
        """Long posts come a few at a time."""
        table, length = schema.all_posts, post_length(schema.all_posts)
        [(longest,)] = self._source.rows(sa.select(sa.func.max(length)))
        at_once = min(CHARACTERS_AT_ONCE // (longest or 1) + 1, 1000)
        query = sa.select(table, length).order_by(*table.primary_key)
        names = table.columns.keys()
        for rows in chunks(self._source.stream(query, at_once), length_of=lambda row: row[-1]):
            yield [dict(zip(names, row[:-1], strict=True)) for row in rows]

    def _replace_links(self, winners: list[tuple[Row, Row | None]]) -> None:
        replaced = [
            {"of_source": old["source"], "of_thread": old["thread_id"], "of_post": old["id"]}
            for _, old in winners
            if old
        ]
        if replaced:
            self._connection.execute(unlink, replaced)
        link, posts = schema.links.c, [post for post, _ in winners]
        keys = {(post["source"], post["id"]) for post in posts}
        near = (
            link.source.in_({post["source"] for post in posts}),
            link.thread_id.in_({post["thread_id"] for post in posts}),
        )
        rows = self.read(schema.links, *near) if posts else ()
        self.write(schema.links, [row for row in rows if (row["source"], row["post_id"]) in keys])


def key_of(table: sa.Table, row: Row) -> tuple[Any, ...]:
    return tuple(row[column.name] for column in table.primary_key)


def _last_looks(table: sa.Table) -> sa.Select[Any]:
    """When a post of each forum, thread or author was last seen."""
    post, thread = schema.all_posts.c, schema.all_threads.c
    key = {"forums": thread.forum_id, "all_threads": post.thread_id, "authors": post.author_id}
    seen = sa.func.max(sa.func.coalesce(post.last_seen_at, post.captured_at))
    query = sa.select(post.source, key[table.name], seen).group_by(post.source, key[table.name])
    if table is schema.forums:
        return query.where(thread.source == post.source, thread.id == post.thread_id)
    return query


def _note_looks(looks: SortedFile, rows: Iterable[Any]) -> None:
    for source, key, seen in rows:
        if seen:
            looks.add(repr((source, key)), iso(seen))


def _merged_post(row: Row, old: Row | None) -> Row:
    return (later_post(row, old) if old else row) | {"unconfirmed": None}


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
