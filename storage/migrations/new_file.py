"""Builds a new SQLite snapshot in today's format, which spares loading Alembic.

A test compares the result with what the migrations build.
"""

import sqlalchemy as sa

from storage.migrations.zone_errors import posts_view
from storage.schema import metadata

_BESIDE_THE_TABLES = (
    "CREATE VIEW threads AS SELECT source, id, forum_id, title, url, started_at, meta "
    "FROM all_threads WHERE selected",
    "CREATE VIRTUAL TABLE post_words USING fts5(words, content='', tokenize=ascii)",
    "CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)",
)


def create(connection: sa.Connection, revision: str) -> None:
    metadata.create_all(connection, checkfirst=False)
    for statement in (*_BESIDE_THE_TABLES, posts_view("sqlite")):
        connection.exec_driver_sql(statement)
    connection.exec_driver_sql("INSERT INTO alembic_version VALUES (?)", (revision,))
