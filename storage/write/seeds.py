"""Stores and reads seeds."""

from collections.abc import Iterator

import sqlalchemy as sa

from slicecore.records import Seed
from slicecore.urls import url_key
from storage.columns import storable, to_json
from storage.database import Database
from storage.schema import seed_threads, seeds
from storage.write.records import filling_upsert


def write_seeds(database: Database, connection: sa.Connection, found: list[Seed]) -> None:
    rows = [
        {
            "url": storable(seed.url),
            "found_by": seed.found_by,
            "found_on": storable(seed.found_on),
            "engine": seed.engine,
            "meta": seed.meta or None,
        }
        for seed in found
    ]
    connection.execute(filling_upsert(database, seeds), rows)
    threads = [
        {"of_board": storable(url_key(seed.url)), "ids": to_json(seed.threads)}
        for seed in found
        if seed.threads
    ]
    if threads:
        connection.execute(_add_threads(database), threads)


def stored_seeds(database: Database) -> Iterator[Seed]:
    for url, found_by, found_on, engine, meta in database.stream(sa.select(seeds)):
        yield Seed(url, found_by, found_on, engine, meta or {})


def thread_counts(database: Database) -> Iterator[tuple[str, int]]:
    board = seed_threads.c.board
    return map(tuple, database.stream(sa.select(board, sa.func.count()).group_by(board)))


def _add_threads(database: Database) -> sa.Executable:
    """Return an INSERT that unpacks a board's JSON list of ids, which beats a row for each."""
    board, ids = sa.bindparam("of_board", type_=sa.Text), sa.bindparam("ids", type_=sa.Text)
    unpacked = (
        sa.func.json_each(ids)
        if database.path
        else sa.func.json_array_elements_text(sa.cast(ids, sa.JSON))
    ).table_valued("value")
    rows = sa.select(board, unpacked.c.value).where(sa.true())
    insert = database.insert(seed_threads).from_select(["board", "thread"], rows)
    statement: sa.Executable = insert.on_conflict_do_nothing()
    return statement
