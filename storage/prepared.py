"""Statements that run for every task, and are therefore compiled only once."""

import sqlite3
from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import sqlalchemy as sa

Params = Mapping[str, Any]
_Converter = Callable[[Any], Any] | None


class Prepared:
    """A statement that goes straight to SQLite's driver, and through SQLAlchemy to a server.

    SQLAlchemy's work on one call costs ten times as much as a look-up in a SQLite file.
    For a list of values, use `is_among`. Run it within `Database.transaction`, or with
    `Database.rows`, which both report the driver's faults.
    """

    def __init__(self, statement: Any) -> None:
        self.statement = statement
        self._by_keys: dict[tuple[str, ...], _Compiled] = {}

    def run(self, connection: sa.Connection, rows: Sequence[Params]) -> None:
        """Run the statement once for each row. All rows must have the same keys."""
        if not rows:
            return
        if connection.dialect.name != "sqlite":
            connection.execute(self.statement, rows)
            return
        compiled = self._compiled(connection.dialect, rows[0])
        driver_of(connection).executemany(compiled.sql, map(compiled.values, rows))

    def rows(self, connection: sa.Connection, params: Params) -> list[Any]:
        if connection.dialect.name != "sqlite":
            return list(connection.execute(self.statement, params))
        return self.rows_in_file(driver_of(connection), connection.dialect, params)

    def rows_in_file(self, driver: Any, dialect: sa.Dialect, params: Params) -> list[Any]:
        compiled = self._compiled(dialect, params)
        found = driver.execute(compiled.sql, compiled.values(params)).fetchall()
        return list(map(compiled.row, found))

    def _compiled(self, dialect: sa.Dialect, params: Params) -> "_Compiled":
        keys = tuple(params)
        if keys not in self._by_keys:
            self._by_keys[keys] = _Compiled(self.statement, dialect, keys)
        return self._by_keys[keys]


def driver_of(connection: sa.Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.dbapi_connection)


class _Compiled:
    """A statement's SQL, with the conversions that its columns' types ask for."""

    def __init__(self, statement: Any, dialect: sa.Dialect, keys: tuple[str, ...]) -> None:
        compiled = statement.compile(dialect=dialect, column_keys=list(keys))
        self.sql: str = compiled.string
        self._constants: list[Any] = []
        self._variables: list[tuple[int, str, _Converter]] = []
        for position, name in enumerate(compiled.positiontup):
            bind = compiled.binds[name]
            convert = bind.type.dialect_impl(dialect).bind_processor(dialect)
            if name in keys or bind.required:
                self._variables.append((position, name, convert))
                self._constants.append(None)
            else:
                self._constants.append(convert(bind.value) if convert else bind.value)

        columns = dict(getattr(statement, "selected_columns", {}).items())
        self._row_type: Any = namedtuple("Row", columns, rename=True)  # type: ignore[misc]
        results = (
            column.type.dialect_impl(dialect).result_processor(dialect, None)
            for column in columns.values()
        )
        self._converters = [(at, convert) for at, convert in enumerate(results) if convert]

    def values(self, params: Params) -> list[Any]:
        values = self._constants.copy()
        for position, name, convert in self._variables:
            values[position] = convert(params[name]) if convert else params[name]
        return values

    def row(self, stored: tuple[Any, ...]) -> Any:
        values = list(stored)
        for position, convert in self._converters:
            values[position] = convert(values[position])
        return self._row_type(*values)
