"""What keeps a snapshot's data from being lost or leaked."""

import sqlalchemy as sa
from alembic import op

from storage.columns import Json, Key, Serial

revision = "0006"
down_revision = "0005"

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
