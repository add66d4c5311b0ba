"""The part of migration 0006 that separates quotations from own words, and adds the index."""

import sqlalchemy as sa
from alembic import op

from storage.columns import Json, Key, Serial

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
        sa.Column("words", sa.Text, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("indexed_by_thread", "indexed_posts", ["source", "thread_id"])
    for statement in _FULL_TEXT_INDEX[connection.dialect.name]:
        connection.exec_driver_sql(statement)
