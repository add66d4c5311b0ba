"""The part of migration 0006 that carries over what boards had learnt, and Discourse's tasks."""

import re

import sqlalchemy as sa

from storage.columns import Json

_sources = sa.table("sources", sa.column("name"), sa.column("type"))
_state = sa.table("state", sa.column("source"), sa.column("key"), sa.column("value", Json))
_knowledge = sa.table("knowledge", sa.column("source"), sa.column("key"), sa.column("value", Json))
_tasks = sa.table(
    "tasks", *map(sa.column, ("id", "source", "key", "state", "kind")), sa.column("args", Json)
)
_boards = sa.select(_sources.c.name).where(_sources.c.type.in_(["forum", "discourse"]))
_DISCOURSE_KEY = re.compile(r"discourse:(\w+):(\d*)")


def upgrade(connection: sa.Connection) -> None:
    for source, reader in _take_state(connection, "board"):
        connection.execute(_knowledge.insert().values(source=source, key="reader", value=reader))
    for source, url in _take_state(connection, "discourse:"):
        site = {"type": "discourse", "url": url}
        connection.execute(_state.insert().values(source=source, key="recognised site", value=site))
    _type_discourse_tasks(connection)


def _take_state(connection: sa.Connection, key: str) -> list[tuple[str, object]]:
    """Remove a key from the state of every board, and return each source with its value."""
    entries = _state.c.source.in_(_boards) & (_state.c.key == key)
    rows = connection.execute(sa.select(_state.c.source, _state.c.value).where(entries)).all()
    connection.execute(_state.delete().where(entries))
    return [(row.source, row.value) for row in rows]


def _type_discourse_tasks(connection: sa.Connection) -> None:
    """Format 0005 kept a Discourse task's kind, and its page or topic, only in its key."""
    task = _tasks.c
    unfinished = sa.select(task.id, task.key, task.args).where(
        task.source.in_(_boards), task.key.startswith("discourse:"), task.state != "done"
    )
    for row in connection.execute(unfinished).all():
        if found := _DISCOURSE_KEY.fullmatch(row.key):
            kind, number = found.groups()
            args = (row.args or {}) | {"topic" if kind == "topic" else "page": number}
            connection.execute(
                _tasks.update().where(task.id == row.id).values(kind=kind, args=args)
            )
