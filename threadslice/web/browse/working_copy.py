"""The slice as a SQLite file with a search index. The snapshot itself is only read."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from slicecore.window import iso
from storage import schema
from storage.database import Database
from storage.read.stored import Link, StoredPost, StoredThread
from storage.read.summary import source_statuses
from storage.read.threads import Scope, read_threads
from storage.write.selection import describe, stored_selection
from threadslice.exports.rows import json_text

# `number` counts in reading order, so a thread's posts are one range of it.
_TABLES = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TABLE about (selection TEXT);
CREATE TABLE sources (name TEXT, type TEXT, state TEXT, threads INTEGER, posts INTEGER,
    gaps INTEGER, requests INTEGER, bytes INTEGER);
CREATE TABLE threads (number INTEGER PRIMARY KEY, title TEXT, source TEXT, forum TEXT,
    started_at TEXT, posts INTEGER, id TEXT, url TEXT, meta TEXT, first_post INTEGER);
CREATE TABLE posts (number INTEGER PRIMARY KEY, thread INTEGER REFERENCES threads (number),
    author TEXT, created_at TEXT, text TEXT, source TEXT, thread_id TEXT, id TEXT, parent_id TEXT,
    position INTEGER, depth INTEGER, author_id TEXT, edited_at TEXT, in_window INTEGER,
    deleted INTEGER, url TEXT, meta TEXT);
CREATE TABLE links (thread INTEGER REFERENCES threads (number),
    post INTEGER REFERENCES posts (number), url TEXT, archive TEXT, archive_id TEXT,
    captured_at TEXT, match TEXT);
CREATE TABLE gaps (source TEXT, reason TEXT, url TEXT, detail TEXT);
CREATE TABLE notes (source TEXT, text TEXT);
"""
_INDEXES = """
CREATE INDEX posts_by_thread ON posts (thread);
CREATE INDEX links_by_thread ON links (thread, post);
CREATE INDEX threads_by_start ON threads (started_at);
CREATE INDEX threads_by_forum ON threads (source, forum, started_at);
CREATE VIRTUAL TABLE posts_fts USING FTS5 (text, author, content="posts", content_rowid="number");
CREATE VIRTUAL TABLE threads_fts USING FTS5 (title, content="threads", content_rowid="number");
INSERT INTO posts_fts (posts_fts) VALUES ('rebuild');
INSERT INTO threads_fts (threads_fts) VALUES ('rebuild');
"""
Rows = Iterator[tuple[str, tuple[Any, ...]]]


def write_working_copy(database: Database, path: Path, keep_deleted: bool) -> None:
    path.touch(0o600)
    with closing(sqlite3.connect(path)) as copy:
        copy.executescript(_TABLES)
        for table, row in _rows(database, Scope(withhold_deleted=not keep_deleted)):
            copy.execute(f"INSERT INTO {table} VALUES (?{',?' * (len(row) - 1)})", row)
        copy.executescript(_INDEXES)


def _rows(database: Database, scope: Scope) -> Rows:
    selection = stored_selection(database)
    yield "about", (describe(selection) if selection else "Nothing has been harvested yet.",)
    for s in source_statuses(database, most_gaps=0):
        yield "sources", (s.name, s.type, s.state, s.threads, s.posts, s.gaps, s.requests, s.bytes)
        yield from (("notes", (s.name, note)) for note in s.notes)
    for gap in database.stream(sa.select(schema.gaps)):
        yield "gaps", (gap.source, gap.reason, gap.url, gap.detail)
    first_post = 1
    for number, thread in enumerate(read_threads(database, scope), 1):
        yield from _thread_rows(number, thread, first_post)
        first_post += len(thread.posts)


def _thread_rows(number: int, thread: StoredThread, first_post: int) -> Rows:
    shown = (thread.title, thread.source, thread.forum, _time(thread.started_at), len(thread.posts))
    yield "threads", (number, *shown, thread.id, thread.url, json_text(thread.meta), first_post)
    yield from _link_rows(number, None, thread.links)
    for post_number, post in enumerate(thread.posts, first_post):
        yield "posts", (post_number, number, *_post_values(post))
        yield from _link_rows(number, post_number, post.links)


def _post_values(post: StoredPost) -> tuple[Any, ...]:
    words = (post.author, _time(post.created_at), post.text)
    place = (post.source, post.thread_id, post.id, post.parent_id, post.position, post.depth)
    state = (_time(post.edited_at), post.in_window, post.deleted)
    return *words, *place, post.author_id, *state, post.url, json_text(post.meta)


def _link_rows(thread: int, post: int | None, links: list[Link]) -> Rows:
    for link in links:
        where = (thread, post, link.url)
        for each in link.archived:
            yield "links", (*where, each.archive, each.id, _time(each.captured_at), each.match)
        if not link.archived:
            yield "links", (*where, None, None, None, None)


def _time(moment: datetime | None) -> str | None:
    return iso(moment) if moment else None
