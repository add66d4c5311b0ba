"""Statements that write many rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

import sqlalchemy as sa

from slicecore.progress import Step
from storage.columns import Json
from storage.database import Database

T = TypeVar("T")
_ROWS_PER_QUERY = 500
CHARACTERS_AT_ONCE = 4_000_000


def chunks(
    items: Iterable[T], size: int = _ROWS_PER_QUERY, length_of: Callable[[T], int] = lambda _: 0
) -> Iterator[list[T]]:
    """Yield lists of `size` items, or fewer where their lengths reach `CHARACTERS_AT_ONCE`."""
    chunk, length = [], 0
    for item in items:
        chunk.append(item)
        length += length_of(item)
        if len(chunk) == size or length >= CHARACTERS_AT_ONCE:
            yield chunk
            chunk, length = [], 0
    if chunk:
        yield chunk


def post_length(posts: sa.FromClause) -> sa.ColumnElement[int]:
    """Return SQL for the number of characters in a post's text, HTML and `meta`."""
    parts = (posts.c.text, posts.c.html, sa.cast(posts.c.meta, sa.Text))
    text, html, meta = (sa.func.coalesce(sa.func.length(part), 0) for part in parts)
    return text + html + meta


def in_pages(
    read: Callable[[Any], Iterable[Any]], query: sa.Select[Any], key: Any, size: int
) -> Iterator[list[Any]]:
    """Yield a query's rows by `key`. No read stays open, so commits may come between pages."""
    query = following = query.order_by(key).limit(size)
    while page := list(read(following)):
        yield page
        following = query.where(key > page[-1]._mapping[key])


def pages_of(
    connection: sa.Connection, key: sa.Column[Any], condition: sa.ColumnElement[bool]
) -> Iterator[list[Any]]:
    """Yield a table's rows a page at a time, within a transaction that may change them."""
    return in_pages(connection.execute, sa.select(key.table).where(condition), key, _ROWS_PER_QUERY)


def pages_with_progress(
    what: str, connection: sa.Connection, key: sa.Column[Any], condition: sa.ColumnElement[bool]
) -> Iterator[list[Any]]:
    """Yield the pages of `pages_of`, as a step that is shown under the name `what`."""
    total = connection.scalar(sa.select(sa.func.count(key)).where(condition))
    step = Step(what, total, key.table.name.removeprefix("all_"))
    for page in pages_of(connection, key, condition):
        yield page
        step.advance(len(page))


def rows_of(
    connection: sa.Connection, key: sa.Column[Any], condition: sa.ColumnElement[bool]
) -> Iterator[Any]:
    """Yield the rows of `pages_of` one by one."""
    return chain.from_iterable(pages_of(connection, key, condition))


def delete_rows(connection: sa.Connection, table: sa.Table, rows: Sequence[Any]) -> None:
    names = [column.name for column in table.primary_key]
    statement = table.delete().where(
        *(table.c[name] == sa.bindparam(f"of_{name}") for name in names)
    )
    if rows:
        connection.execute(
            statement, [{f"of_{name}": getattr(row, name) for name in names} for row in rows]
        )


def is_among(
    database: Database, column: sa.ColumnElement[Any], name: str
) -> sa.ColumnElement[bool]:
    """Return SQL for `column IN` the list that the parameter `name` holds, fit for `Prepared`."""
    if database.path:
        items = sa.func.json_each(sa.bindparam(name, type_=Json)).table_valued("value")
        return column.in_(sa.select(items.c.value))
    return column.in_(sa.bindparam(name, expanding=True))


def upsert(database: Database, table: sa.Table, winner: Callable[[str, Any, Any], Any]) -> Any:
    """Return an INSERT in which `winner(name, old, new)` settles each column of a conflict."""
    insert = database.insert(table)
    names = [column.name for column in table.c if not column.primary_key]
    if not names:
        return insert.on_conflict_do_nothing()
    values = {name: winner(name, table.c, insert.excluded) for name in names}
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=values)


def replacing_upsert(database: Database, table: sa.Table) -> Any:
    """Return an upsert in which the new row replaces the old one."""
    return upsert(database, table, lambda name, old, new: new[name])


class BulkStatement:
    """Hands ready tuples to the driver: SQLAlchemy's work on a row costs more than storing it.

    Values stand in the order of `columns`, with times and JSON as text.
    """

    def __init__(self, database: Database, statement: Any, columns: Sequence[str]) -> None:
        dialect = database.engine.dialect
        positional = dialect if dialect.positional else type(dialect)(paramstyle="format")  # type: ignore[call-arg]
        compiled = statement.compile(dialect=positional, column_keys=list(columns))
        assert compiled.positiontup == list(columns)
        self._sql = str(compiled)

    def run(self, connection: sa.Connection, rows: list[tuple[Any, ...]]) -> None:
        if rows:
            connection.exec_driver_sql(self._sql, rows)
