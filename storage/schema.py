"""The tables. docs/schema.md describes them, and `migrations/` builds them."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, Table, Text

from storage.columns import Json, Key, Moment, Serial

metadata = sa.MetaData()


def _key(*names: str) -> list[Column[Any]]:
    return [Column(name, Key, primary_key=True) for name in names]


snapshot = Table(
    "snapshot",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("window_start", Moment, nullable=False),
    Column("window_end", Moment, nullable=False),
    Column("selection", Text, nullable=False),
    Column("replies_until", Moment),
    Column("match_terms", Json, nullable=False),
)

sources = Table(
    "sources",
    metadata,
    *_key("name"),
    Column("type", Text, nullable=False),
    Column("settings", Json, nullable=False),
    Column("error", Text),
    Column("requests", BigInteger, nullable=False, server_default="0"),
    Column("bytes", BigInteger, nullable=False, server_default="0"),
    # Unix times: when the latest run began and, if that is an update, when the one before did.
    Column("began_at", Double),
    Column("update_since", Double),
    Column("check_totals", Json),  # Kept when the source ends, so that `status` need not add up.
    Column("pieces", Json),  # What it was merged from, until it is next harvested.
)

forums = Table(
    "forums",
    metadata,
    *_key("source", "id"),
    Column("parent_id", Key),
    Column("name", Text),
    Column("url", Text),
    Column("meta", Json),
)

all_threads = Table(
    "all_threads",
    metadata,
    *_key("source", "id"),
    Column("forum_id", Key),
    Column("title", Text),
    Column("url", Text),
    Column("started_at", Moment),
    Column("selected", Boolean),
    Column("off_topic", Boolean),
    Column("meta", Json),
    # Null from any change to the thread until its quotations are resolved and its words indexed.
    Column("is_indexed", Boolean),
    # It is partial on PostgreSQL too, but saying so here would load that dialect for every run.
    sa.Index("threads_to_index", "source", "id", sqlite_where=sa.text("is_indexed IS NULL")),
)

all_posts = Table(
    "all_posts",
    metadata,
    *_key("source", "id"),
    Column("thread_id", Key, nullable=False),
    Column("parent_id", Key),
    Column("position", Integer),
    Column("depth", Integer),
    Column("opening", Boolean, nullable=False),
    Column("author", Text),
    Column("author_id", Key),
    Column("created_at", Moment),
    Column("edited_at", Moment),
    Column("date_text", Text),
    Column("date_precision", Text),
    Column("deleted", Boolean, nullable=False),
    Column("matches", Boolean, nullable=False),
    Column("unconfirmed", Boolean),
    Column("url", Text),
    Column("capture_id", Key),
    Column("captured_at", Moment),
    Column("last_seen_at", Moment),
    Column("text", Text, nullable=False),
    Column("html", Text),
    Column("meta", Json),
    Column("zone_error_hours", Integer, nullable=False, server_default="0"),
    Column("own_text", Text),  # Null where it equals `text`. The `posts` view fills it in.
    Column("quotes", Json),
    sa.Index("posts_by_thread", "source", "thread_id", "created_at", "position"),
)

# The search index: each post of the selection, with what counts and lists need to know of it. On
# SQLite the words are in the FTS5 table `post_words`, under `number`, and `words` holds a digest
# of the row.
indexed_posts = Table(
    "indexed_posts",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("source", Key, nullable=False),
    Column("thread_id", Key, nullable=False),
    Column("id", Key, nullable=False),
    Column("forum_id", Key),
    Column("author", Text),
    Column("author_id", Key),
    Column("created_at", Moment),
    Column("day", Key),  # In UTC, such as 2012-02-01.
    Column("deleted", Boolean, nullable=False),
    Column("words", Text, nullable=False),
    sa.Index("indexed_by_thread", "source", "thread_id"),
    sa.Index("indexed_by_day", "day", "source", "forum_id", "created_at"),
    sqlite_autoincrement=True,
)

authors = Table(
    "authors",
    metadata,
    *_key("source", "id"),
    Column("name", Text),
    Column("url", Text),
    Column("meta", Json),
)

links = Table(
    "links",
    metadata,
    *_key("source", "thread_id", "post_id"),  # post_id is '' for a link of the thread itself.
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("url", Key, nullable=False),
)

captures = Table(
    "captures",
    metadata,
    *_key("source", "id"),
    Column("url", Text, nullable=False),
    Column("status", Integer, nullable=False),
    Column("captured_at", Moment, nullable=False),
    Column("file", Text),
    Column("file_offset", BigInteger),
    Column("length", BigInteger),
)

# A row has a `digest` or is `missing`. post_id is '' for what a page needs to replay.
files = Table(
    "files",
    metadata,
    *_key("source", "url", "post_id"),
    Column("thread_id", Key, nullable=False),
    Column("position", Integer, nullable=False),
    Column("inline", Boolean, nullable=False),
    Column("name", Text),
    Column("media_type", Text),
    Column("size", BigInteger),
    Column("digest", Key),
    Column("capture_id", Key),
    Column("missing", Text),
    sa.Index("files_by_thread", "source", "thread_id"),
    sa.Index("files_by_digest", "digest"),
)

warc_files = Table(
    "warc_files",
    metadata,
    *_key("file"),
    Column("length", BigInteger, nullable=False),
    Column("owner", Json),
)

flags = Table("flags", metadata, *_key("name"))

tasks = Table(
    "tasks",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("source", Key, nullable=False),
    Column("key", Key, nullable=False),
    Column("host", Key, nullable=False),
    Column("state", Text, nullable=False),
    Column("priority", Integer, nullable=False),
    Column("phase", Integer, nullable=False),
    Column("not_before", Double, nullable=False),
    Column("failures", Integer, nullable=False, server_default="0"),
    Column("args", Json),
    Column("checkpoint", Json),
    Column("kind", Text, nullable=False, server_default=""),
    sa.UniqueConstraint("source", "key", name="tasks_by_key"),
    sa.Index("tasks_by_host", "state", "host", "priority", "id"),
    sa.Index("tasks_by_source", "source", "state", "phase"),
)

# How far each source's run has come, and what the source has taught us. See `Context`.
state = Table("state", metadata, *_key("source", "key"), Column("value", Json))
knowledge = Table("knowledge", metadata, *_key("source", "key"), Column("value", Json))

gaps = Table(
    "gaps",
    metadata,
    *_key("source", "task"),
    Column("reason", Key, primary_key=True),
    Column("url", Key, primary_key=True),
    Column("detail", Text, nullable=False),
    Column("retry", Boolean, nullable=False),
)

notes = Table("notes", metadata, *_key("source", "key"), Column("text", Text, nullable=False))

checks = Table(
    "checks",
    metadata,
    *_key("source", "name", "subject"),
    Column("passed", Boolean),
    Column("expected", BigInteger),
    Column("found", BigInteger),
    Column("detail", Text, nullable=False),
    sqlite_with_rowid=False,
)

forgotten = Table("forgotten", metadata, *_key("kind", "source", "digest"))

# A row for each purge of a PostgreSQL snapshot, by which a running harvest learns of new marks.
purges = Table("purges", metadata, Column("id", Serial, primary_key=True))

seeds = Table(
    "seeds",
    metadata,
    Column("url", Key, primary_key=True),
    Column("found_by", Key, primary_key=True),
    Column("found_on", Key, primary_key=True),
    Column("engine", Text),
    Column("meta", Json),
)

seed_threads = Table(
    "seed_threads",
    metadata,
    Column("board", Key, primary_key=True),  # Its address, without scheme or www.
    Column("thread", Key, primary_key=True),
    sqlite_with_rowid=False,
)

# `url` is spelled as in `links`. post_id is '' for a thread's links and for its own address.
archive_links = Table(
    "archive_links",
    metadata,
    *_key("source", "thread_id", "post_id", "url", "archive"),
    Column("id", Text, nullable=False),
    Column("captured_at", Moment),
    Column("match", Text, nullable=False),
)

# What remote indexes have answered. It holds digests and no URL, so `forget` need not touch it.
archive_lookups = Table(
    "archive_lookups",
    metadata,
    Column("digest", Key, primary_key=True),
    Column("captures", Json, nullable=False),
)

# Times are Unix times. `due` is the earliest time for the next request, and `rests_until` is
# the end of a pause that we chose after the host's failures.
hosts = Table(
    "hosts",
    metadata,
    Column("host", Key, primary_key=True),
    Column("worker", BigInteger, nullable=False, server_default="0"),  # Its holder, or 0.
    Column("due", Double, nullable=False, server_default="0"),
    Column("delay", Double, nullable=False, server_default="0"),
    Column("refusals", Integer, nullable=False, server_default="0"),
    Column("rests", Integer, nullable=False, server_default="0"),
    Column("rests_until", Double, nullable=False, server_default="0"),
)

# `entry` is the source as written, with its ${VARIABLES}. `files` maps paths to sizes.
submissions = Table(
    "submissions",
    metadata,
    Column("source", Key, primary_key=True),
    Column("revision", Integer, nullable=False),
    Column("entry", Json, nullable=False),
    Column("files", Json, nullable=False),
    Column("warc", Boolean, nullable=False),
    Column("warc_dir", Text),
    Column("worker", Text),
    Column("worked_at", Moment),
    Column("requests_per_minute", Double),
)

# `id` is Procrastinate's, and `session` is the application_name of the worker's connections.
workers = Table(
    "workers",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False),
    Column("session", Text, nullable=False),
)


def _view(name: str, table: Table, hidden: set[str], *added: Column[Any]) -> Table:
    shown = [Column(column.name, column.type) for column in table.c if column.name not in hidden]
    return Table(name, sa.MetaData(), *shown, *added)


# The selection itself. The tables behind these views also hold what was read only to be judged.
threads = _view("threads", all_threads, {"selected", "off_topic", "is_indexed"})
posts = _view("posts", all_posts, {"matches", "unconfirmed"}, Column("in_window", Boolean))
