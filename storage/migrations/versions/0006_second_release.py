"""From the first release's format to the second's. Half-finished work is carried over."""

import re
from typing import Any

import sqlalchemy as sa
from alembic import op

from storage.columns import Json, Key, Serial

revision = "0006"
down_revision = "0005"

# Format 0005 had no kinds of task. Most are named by an argument or by the first word of the key.
# These are the others: the source's type, a pattern for the whole key, and the kind.
_KINDS: list[tuple[str, str, str]] = []
_BATCH = 1000

# A source's type, and a field of a post's `meta` with the value by which the site hides the post.
_HIDDEN_BY = [
    ("disqus", "isSpam", True),
    ("disqus", "isApproved", False),
    ("discourse", "hidden", True),
    ("reddit", "spam", True),
    ("reddit", "removed", True),
]


def upgrade() -> None:
    _mark_hidden_posts_deleted()
    op.add_column("warc_files", sa.Column("owner", Json))
    op.create_table("flags", sa.Column("name", Key, primary_key=True))
    op.create_table("purges", sa.Column("id", Serial, primary_key=True))


def _mark_hidden_posts_deleted() -> None:
    """Format 0005 stored spam and unapproved comments as standing posts."""
    sources = sa.table("sources", sa.column("name"), sa.column("type"))
    posts = sa.table(
        "all_posts",
        sa.column("source"),
        sa.column("id"),
        sa.column("deleted", sa.Boolean),
        sa.column("meta", Json),
    )
    post, connection = posts.c, op.get_bind()
    for source_type, field, value in _HIDDEN_BY:
        of_type = post.source.in_(sa.select(sources.c.name).where(sources.c.type == source_type))
        may_match = sa.cast(post.meta, sa.Text).contains(f'"{field}":{str(value).lower()}')
        rows = connection.execute(sa.select(posts).where(of_type, may_match))
        for source, post_id in [
            (row.source, row.id) for row in rows if row.meta.get(field) is value
        ]:
            this_post = (post.source == source) & (post.id == post_id)
            connection.execute(posts.update().where(this_post).values(deleted=True))
    op.create_table(
        "knowledge",
        sa.Column("source", Key, primary_key=True),
        sa.Column("key", Key, primary_key=True),
        sa.Column("value", Json),
    )
    op.add_column("tasks", sa.Column("kind", sa.Text, nullable=False, server_default=""))
    _add_task_kinds(op.get_bind())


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
