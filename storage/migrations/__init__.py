"""Alembic migrations. A file in `versions/` is named after its revision, which counts up."""

from pathlib import Path

import sqlalchemy as sa

from slicecore.errors import UsageError
from storage.migrations import new_file

_FOLDER = Path(__file__).parent
REVISIONS = sorted(path.name[:4] for path in (_FOLDER / "versions").glob("[0-9]*.py"))


def revision_of(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    return revision


def check(connection: sa.Connection, label: str, may_be_empty: bool) -> bool:
    """Return whether the snapshot is up to date. Refuse what is no snapshot, or a newer one."""
    revision = revision_of(connection)
    if revision is None and (not may_be_empty or _holds_other_data(connection)):
        raise UsageError(f"{label} is not a threadslice snapshot. Name another with --db.")
    if revision is not None and revision not in REVISIONS:
        raise UsageError(f"{label} was written by a newer threadslice. Upgrade to open it.")
    return revision == REVISIONS[-1]


def upgrade(connection: sa.Connection) -> None:
    if connection.dialect.name == "sqlite" and revision_of(connection) is None:
        new_file.create(connection, REVISIONS[-1])
    else:
        migrate(connection)


def migrate(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config

    from storage.write.word_index import index_all

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    command.upgrade(config, "head")
    index_all(connection)


def _holds_other_data(connection: sa.Connection) -> bool:
    """A PostgreSQL database may be shared with other programs. A SQLite file is not."""
    return connection.dialect.name == "sqlite" and bool(sa.inspect(connection).get_table_names())
