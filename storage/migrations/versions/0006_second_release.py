"""From the first release's format to the second's. Half-finished work is carried over."""

import re
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from alembic import op

from storage.columns import Json, Key, Serial
from storage.migrations import boards, file_sources, own_words, zone_errors

revision = "0006"
down_revision = "0005"

# Format 0005 had no kinds of task. Most are named by an argument or by the first word of the key.
# These are the others: the source's type, a pattern for the whole key, and the kind.
_KINDS: list[tuple[str, str, str]] = [
    ("seeds", r"(?:/|[A-Za-z]:|links:|percent-encoded:).*", "corpus"),
    ("seeds", r"\S+ \S* \d+", "detect"),
    ("forum", "listing:names", "forum names"),
    ("forum", "listing:.*:0:1", "forum"),
    ("forum", "sitemap:decide", "consider sitemap"),
    ("forum", "sweep:(?:plain listings|other listings|threads|loose)", "sweep"),
    ("forum", "sweep:.*", "saved listing"),
]
_BATCH = 1000

# For each type of source, whether a post's `meta` says that the site hides the post.
_IS_HIDDEN: dict[str, Callable[[dict[str, Any]], bool]] = {
    "disqus": lambda meta: meta.get("isSpam") is True or meta.get("isApproved") is False,
    "discourse": lambda meta: meta.get("hidden") is True,
    "reddit": lambda meta: meta.get("spam") is True or meta.get("removed") is True,
    "nyt": lambda meta: str(meta.get("status", 0)).lower() not in ("approved", "0"),
}
# One of these stands in the text of each such `meta`, which spares parsing all the others.
_HIDING_FIELDS = (
    '"isSpam":true',
    '"isApproved":false',
    '"hidden":true',
    '"spam":true',
    '"removed":true',
    '"status":',
)


def upgrade() -> None:
    op.add_column("warc_files", sa.Column("owner", Json))
    op.alter_column("hosts", "epoch", new_column_name="worker")
    op.execute("UPDATE hosts SET worker = 0")
    op.create_table("flags", sa.Column("name", Key, primary_key=True))
    op.create_table("purges", sa.Column("id", Serial, primary_key=True))
    op.create_table(
        "knowledge",
        sa.Column("source", Key, primary_key=True),
        sa.Column("key", Key, primary_key=True),
        sa.Column("value", Json),
    )
    op.add_column("tasks", sa.Column("kind", sa.Text, nullable=False, server_default=""))
    _add_task_kinds(op.get_bind())
    file_sources.upgrade(op.get_bind())
    boards.upgrade(op.get_bind())
    _mark_hidden_posts_deleted(op.get_bind())
    _create_checks()
    _create_files()
    own_words.upgrade(op.get_bind())
    zone_errors.upgrade(op.get_bind())


def _create_checks() -> None:
    op.add_column("sources", sa.Column("began_at", sa.Double))
    op.add_column("sources", sa.Column("update_since", sa.Double))
    op.add_column("sources", sa.Column("check_totals", Json))
    op.add_column("sources", sa.Column("pieces", Json))
    op.create_table(
        "checks",
        *(sa.Column(name, Key, primary_key=True) for name in ("source", "name", "subject")),
        sa.Column("passed", sa.Boolean),
        sa.Column("expected", sa.BigInteger),
        sa.Column("found", sa.BigInteger),
        sa.Column("detail", sa.Text, nullable=False),
        sqlite_with_rowid=False,
    )


def _create_files() -> None:
    op.create_table(
        "files",
        *(sa.Column(name, Key, primary_key=True) for name in ("source", "url", "post_id")),
        sa.Column("thread_id", Key, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("inline", sa.Boolean, nullable=False),
        sa.Column("name", sa.Text),
        sa.Column("media_type", sa.Text),
        sa.Column("size", sa.BigInteger),
        sa.Column("digest", Key),
        sa.Column("capture_id", Key),
        sa.Column("missing", sa.Text),
    )
    op.create_index("files_by_thread", "files", ["source", "thread_id"])
    op.create_index("files_by_digest", "files", ["digest"])


def _mark_hidden_posts_deleted(connection: sa.Connection) -> None:
    """Mark spam and unapproved comments as deleted. Format 0005 stored them as standing posts."""
    sources = sa.table("sources", sa.column("name"), sa.column("type"))
    names = ("source", "id", "deleted")
    posts = sa.table("all_posts", *map(sa.column, names), sa.column("meta", Json))
    meta_text = sa.cast(posts.c.meta, sa.Text)
    candidates = (
        sa.select(posts.c.source, posts.c.id, posts.c.meta, sources.c.type)
        .join_from(posts, sources, posts.c.source == sources.c.name)
        .where(sources.c.type.in_(_IS_HIDDEN), sa.or_(*map(meta_text.contains, _HIDING_FIELDS)))
        .execution_options(yield_per=_BATCH)
    )
    rows = connection.execute(candidates)
    hidden = [(row.source, row.id) for row in rows if _IS_HIDDEN[row.type](row.meta)]
    for source, post_id in hidden:
        this_post = (posts.c.source == source) & (posts.c.id == post_id)
        connection.execute(posts.update().where(this_post).values(deleted=sa.true()))


def _add_task_kinds(connection: sa.Connection) -> None:
    """Give a kind to each task that is still to be run."""
    sources = sa.table("sources", sa.column("name"), sa.column("type"))
    names = ("id", "source", "key", "state", "kind")
    tasks = sa.table("tasks", *map(sa.column, names), sa.column("args", Json))
    unfinished = (
        sa.select(tasks.c.id, tasks.c.key, tasks.c.args, sources.c.type)
        .join_from(tasks, sources, tasks.c.source == sources.c.name)
        .where(tasks.c.state != "done", tasks.c.id > sa.bindparam("after"))
        .order_by(tasks.c.id)
        .limit(_BATCH)
    )
    update = tasks.update().where(tasks.c.id == sa.bindparam("of_task"))
    after = 0
    while rows := connection.execute(unfinished, {"after": after}).all():
        changes = [
            {"of_task": row.id, "kind": _kind_of(row.type, row.key, row.args or {})} for row in rows
        ]
        connection.execute(update.values(kind=sa.bindparam("kind")), changes)
        after = rows[-1].id


def _kind_of(source_type: str, key: str, args: dict[str, Any]) -> str:
    for of_type, pattern, kind in _KINDS:
        if of_type == source_type and re.fullmatch(pattern, key, re.DOTALL):
            return kind
    first_word = re.split("[: ]", key)[0]
    return str(args.get("step") or args.get("pass") or first_word)
