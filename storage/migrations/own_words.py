"""The part of migration 0006 that separates quotations from own words, and adds the index."""

from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from alembic import op

from slicecore.body import Body, body_of_html, body_of_markdown
from slicecore.body.quotes import greentext_spans, mail_spans
from slicecore.limits import TooLarge
from storage.columns import Json, Key, Moment, Serial
from storage.quotations import stored_quotes

_BATCH = 100
_MAIL_TYPES = ("usenet", "yahoogroups", "pipermail", "hyperkitty", "public-inbox", "ponymail")
_FULL_TEXT_INDEX = {
    "sqlite": ["CREATE VIRTUAL TABLE post_words USING fts5(words, content='', tokenize=ascii)"],
    # A tsvector holds 1 MB, in words of 2 kB. A longer text is a candidate for every search.
    "postgresql": [
        """
        CREATE OR REPLACE FUNCTION post_lexemes(words text) RETURNS tsvector
        LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
        SELECT array_to_tsvector(CASE
            WHEN octet_length(words) > 300000 OR words ~ '[^ ]{250}' THEN ARRAY['TOO_LONG']
            ELSE array_remove(string_to_array(words, ' '), '')
        END) $$
        """,
        "CREATE INDEX post_words ON indexed_posts USING gin (post_lexemes(words))",
    ],
}


def upgrade(connection: sa.Connection) -> None:
    op.add_column("all_posts", sa.Column("own_text", sa.Text))
    op.add_column("all_posts", sa.Column("quotes", Json))
    op.add_column("all_threads", sa.Column("is_indexed", sa.Boolean))
    op.execute("CREATE INDEX threads_to_index ON all_threads (source, id) WHERE is_indexed IS NULL")
    op.create_table(
        "indexed_posts",
        sa.Column("number", Serial, primary_key=True),
        *(sa.Column(name, Key, nullable=False) for name in ("source", "thread_id", "id")),
        sa.Column("forum_id", Key),
        sa.Column("author", sa.Text),
        sa.Column("author_id", Key),
        sa.Column("created_at", Moment),
        sa.Column("day", Key),
        sa.Column("deleted", sa.Boolean, nullable=False),
        sa.Column("words", sa.Text, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("indexed_by_thread", "indexed_posts", ["source", "thread_id"])
    op.create_index("indexed_by_day", "indexed_posts", ["day", "source", "forum_id", "created_at"])
    for statement in _FULL_TEXT_INDEX[connection.dialect.name]:
        connection.exec_driver_sql(statement)
    sources = sa.table("sources", sa.column("name"), sa.column("type"))
    for name, source_type in connection.execute(sa.select(sources)).all():
        _separate_quotations(connection, name, source_type)


def _separate_quotations(connection: sa.Connection, source: str, source_type: str) -> None:
    names = ("source", "id", "url", "text", "html", "own_text")
    posts = sa.table("all_posts", *map(sa.column, names), sa.column("quotes", Json))
    post = posts.c
    may_quote = post.text.contains(">") | post.text.contains("\n%: %")
    query = sa.select(posts).where(post.source == source, may_quote).order_by(post.id).limit(_BATCH)
    update = posts.update().where(post.source == source, post.id == sa.bindparam("of_post"))
    after = ""
    while rows := connection.execute(query.where(post.id > after)).all():
        changes = [
            {"of_post": row.id, "own_text": body.own_text, "quotes": stored_quotes(body, row.url)}
            for row in rows
            if (body := _body(source_type, row)).quotes
        ]
        if changes:
            connection.execute(update, changes)
        after = rows[-1].id


def _body(source_type: str, post: Any) -> Body:
    """Read a stored post again. Its HTML tells more than its text, if the two agree."""
    if source_type in _MAIL_TYPES:
        return Body(post.text, find_quotes=mail_spans)
    if source_type == "4chan":
        return Body(post.text, find_quotes=greentext_spans)
    if source_type == "reddit":
        return Body(post.text, find_quotes=body_of_markdown("").find_quotes)
    with suppress(TooLarge):
        if post.html and (body := body_of_html(post.html, post.url or "")).text == post.text:
            return body
    return Body(post.text)
