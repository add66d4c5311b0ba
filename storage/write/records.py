"""Stores records as upserts, so that storing anything twice is safe."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from slicecore.records import (
    Author,
    Check,
    Forum,
    FreshStart,
    Gap,
    MissingPost,
    Note,
    Post,
    Record,
    Thread,
)
from slicecore.window import Selection
from storage import schema
from storage.columns import storable
from storage.database import Database
from storage.prepared import Prepared
from storage.queue.runs import Run
from storage.statements import replacing_upsert, upsert
from storage.write.posts import PostWriter
from storage.write.refresh import mark_missing
from storage.write.selection import judge_threads
from storage.write.update import drop_failures

Row = dict[str, Any]
_PLAIN_TABLES = (
    schema.forums,
    schema.all_threads,
    schema.authors,
    schema.links,
    schema.notes,
    schema.gaps,
)


class RecordWriter:
    def __init__(self, database: Database, selection: Selection) -> None:
        self._posts = PostWriter(database, selection)
        upserts = {table: filling_upsert(database, table) for table in _PLAIN_TABLES}
        upserts[schema.checks] = replacing_upsert(database, schema.checks)
        self._upserts = {table: Prepared(statement) for table, statement in upserts.items()}
        thread = schema.all_threads.c
        this = (thread.source == sa.bindparam("of_source"), thread.id == sa.bindparam("of_thread"))
        self._judge = Prepared(judge_threads(selection).where(*this))

    def write(
        self, connection: sa.Connection, source: str, task: str, records: Iterable[Record]
    ) -> None:
        by_type: dict[type, list[Any]] = defaultdict(list)
        for record in records:
            by_type[type(record)].append(record)
        if by_type[FreshStart]:
            drop_failures(connection, source, Run.of(task))
        posts, threads = by_type[Post], by_type[Thread]
        rows = {
            schema.forums: map(_forum_row, by_type[Forum]),
            schema.all_threads: map(_thread_row, threads),
            schema.links: (row for thread in threads for row in _link_rows(thread)),
            schema.authors: map(_author_row, {a.id: a for a in by_type[Author]}.values()),
            schema.notes: ({"key": note.key, "text": note.text} for note in by_type[Note]),
            schema.gaps: (_gap_row(task, gap) for gap in by_type[Gap]),
            schema.checks: map(asdict, by_type[Check]),
        }
        for table, new_rows in rows.items():
            self._upserts[table].run(connection, [_storable_row(source, row) for row in new_rows])
        self._posts.write(connection, source, posts)
        mark_missing(connection, source, by_type[MissingPost])
        touched = {post.thread_id for post in posts} | {thread.id for thread in threads}
        self._posts.match_openings(connection, source, set(map(storable, touched)))
        judged = [{"of_source": source, "of_thread": storable(key)} for key in touched]
        self._judge.run(connection, judged)


def filling_upsert(database: Database, table: sa.Table) -> Any:
    """Return an upsert in which new values win, but None never replaces a known value."""
    return upsert(database, table, lambda name, old, new: sa.func.coalesce(new[name], old[name]))


def _link_rows(thread: Thread) -> list[Row]:
    return [
        {"thread_id": thread.id, "post_id": "", "position": position, "url": url}
        for position, url in enumerate(thread.links)
    ]


def _storable_row(source: str, row: Row) -> Row:
    cleaned = {name: storable(v) if isinstance(v, str) else v for name, v in row.items()}
    cleaned["source"] = source
    return cleaned


def _forum_row(forum: Forum) -> Row:
    return {
        "id": forum.id,
        "parent_id": forum.parent_id,
        "name": forum.name,
        "url": forum.url,
        "meta": forum.meta or None,
    }


def _thread_row(thread: Thread) -> Row:
    return {
        "id": thread.id,
        "forum_id": thread.forum_id,
        "title": thread.title,
        "url": thread.url,
        "started_at": thread.started_at,
        "meta": thread.meta or None,
    }


def _author_row(author: Author) -> Row:
    return {"id": author.id, "name": author.name, "url": author.url, "meta": author.meta or None}


def _gap_row(task: str, gap: Gap) -> Row:
    reason = str(gap.reason)
    return {
        "task": task,
        "reason": reason,
        "url": gap.url,
        "detail": gap.detail,
        "retry": gap.retry,
    }
