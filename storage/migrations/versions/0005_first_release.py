"""The first release's format. Snapshots in it exist, so never change what this builds."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, Text

from storage.columns import Json, Key, Moment, Serial

revision = "0005"
down_revision = None

THREADS = """
CREATE VIEW threads AS
SELECT source, id, forum_id, title, url, started_at, meta FROM all_threads WHERE selected
"""

POSTS = """
CREATE VIEW posts AS
SELECT p.source, p.id, p.thread_id, p.parent_id, p.position, p.depth, p.opening,
       p.author, p.author_id, p.created_at, p.edited_at, p.date_text, p.date_precision,
       coalesce(p.created_at >= s.window_start AND p.created_at < s.window_end, false)
           AS in_window,
       p.deleted, p.url, p.capture_id, p.captured_at, p.last_seen_at, p.text, p.html, p.meta
FROM all_threads t
JOIN all_posts p ON p.source = t.source AND p.thread_id = t.id
CROSS JOIN snapshot s
WHERE t.selected AND (
    p.opening OR (
        coalesce(p.created_at < s.replies_until, true) AND (
            s.selection <> 'posts'
            OR (p.created_at >= s.window_start AND p.created_at < s.window_end)
        )
    )
)
"""


def _key(*names: str) -> list[Column[Any]]:
    return [Column(name, Key, primary_key=True) for name in names]


def upgrade() -> None:
    _create_harvest_tables()
    _create_seed_tables()
    _create_archive_tables()
    _create_forgotten_table()
    _create_fleet_tables()


def _create_harvest_tables() -> None:
    op.create_table(
        "snapshot",
        Column("id", Integer, primary_key=True, autoincrement=False),
        Column("window_start", Moment, nullable=False),
        Column("window_end", Moment, nullable=False),
        Column("selection", Text, nullable=False),
        Column("replies_until", Moment),
        Column("match_terms", Json, nullable=False),
    )
    op.create_table(
        "sources",
        *_key("name"),
        Column("type", Text, nullable=False),
        Column("settings", Json, nullable=False),
        Column("error", Text),
        Column("requests", BigInteger, nullable=False, server_default="0"),
        Column("bytes", BigInteger, nullable=False, server_default="0"),
    )
    op.create_table(
        "forums",
        *_key("source", "id"),
        Column("parent_id", Key),
        Column("name", Text),
        Column("url", Text),
        Column("meta", Json),
    )
    op.create_table(
        "all_threads",
        *_key("source", "id"),
        Column("forum_id", Key),
        Column("title", Text),
        Column("url", Text),
        Column("started_at", Moment),
        Column("selected", Boolean),
        Column("off_topic", Boolean),
        Column("meta", Json),
    )
    op.create_table(
        "all_posts",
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
        sa.Index("posts_by_thread", "source", "thread_id", "created_at", "position"),
    )
    op.create_table(
        "authors",
        *_key("source", "id"),
        Column("name", Text),
        Column("url", Text),
        Column("meta", Json),
    )
    op.create_table(
        "links",
        *_key("source", "thread_id", "post_id"),
        Column("position", Integer, primary_key=True, autoincrement=False),
        Column("url", Key, nullable=False),
    )
    op.create_table(
        "captures",
        *_key("source", "id"),
        Column("url", Text, nullable=False),
        Column("status", Integer, nullable=False),
        Column("captured_at", Moment, nullable=False),
        Column("file", Text),
        Column("file_offset", BigInteger),
        Column("length", BigInteger),
    )
    op.create_table(
        "warc_files",
        *_key("file"),
        Column("length", BigInteger, nullable=False),
    )
    op.create_table(
        "tasks",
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
        sa.UniqueConstraint("source", "key", name="tasks_by_key"),
        sa.Index("tasks_by_host", "state", "host", "priority", "id"),
        sa.Index("tasks_by_source", "source", "state", "phase"),
    )
    op.create_table("state", *_key("source", "key"), Column("value", Json))
    op.create_table(
        "gaps",
        *_key("source", "task"),
        Column("reason", Key, primary_key=True),
        Column("url", Key, primary_key=True),
        Column("detail", Text, nullable=False),
        Column("retry", Boolean, nullable=False),
    )
    op.create_table("notes", *_key("source", "key"), Column("text", Text, nullable=False))
    op.execute(THREADS)
    op.execute(POSTS)


def _create_seed_tables() -> None:
    op.create_table(
        "seeds",
        Column("url", Key, primary_key=True),
        Column("found_by", Key, primary_key=True),
        Column("found_on", Key, primary_key=True),
        Column("engine", Text),
        Column("meta", Json),
    )
    op.create_table(
        "seed_threads",
        Column("board", Key, primary_key=True),
        Column("thread", Key, primary_key=True),
        sqlite_with_rowid=False,
    )


def _create_archive_tables() -> None:
    op.create_table(
        "archive_links",
        *_key("source", "thread_id", "post_id", "url", "archive"),
        Column("id", Text, nullable=False),
        Column("captured_at", Moment),
        Column("match", Text, nullable=False),
    )
    op.create_table(
        "archive_lookups",
        Column("digest", Key, primary_key=True),
        Column("captures", Json, nullable=False),
    )


def _create_forgotten_table() -> None:
    op.create_table(
        "forgotten",
        Column("kind", Key, primary_key=True),
        Column("source", Key, primary_key=True),
        Column("digest", Key, primary_key=True),
    )


def _create_fleet_tables() -> None:
    op.create_table(
        "hosts",
        Column("host", Key, primary_key=True),
        Column("epoch", BigInteger, nullable=False, server_default="0"),
        Column("due", Double, nullable=False, server_default="0"),
        Column("delay", Double, nullable=False, server_default="0"),
        Column("refusals", Integer, nullable=False, server_default="0"),
        Column("rests", Integer, nullable=False, server_default="0"),
        Column("rests_until", Double, nullable=False, server_default="0"),
    )
    op.create_table(
        "submissions",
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
    op.create_table(
        "workers",
        Column("id", BigInteger, primary_key=True, autoincrement=False),
        Column("name", Text, nullable=False),
        Column("session", Text, nullable=False),
    )
