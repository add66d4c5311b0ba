"""Reads a snapshot's links, in which seeds and backlinks are found."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from storage.database import Database
from storage.schema import all_threads, links

_ROWS_A_PAGE = 10_000
_KEY = list(links.primary_key)


def count_links(database: Database) -> int:
    return int(database.rows(sa.select(sa.func.count()).select_from(links))[0][0])


def link_pages(database: Database, after: list[Any] | None) -> Iterator[list[Any]]:
    """Yield pages of rows, each a URL and its primary key."""
    return _pages(database, sa.select(links.c.url), after)


def thread_links(database: Database) -> Iterator[tuple[str, str, str]]:
    """Yield a thread's address and title with each URL that it links to."""
    thread = all_threads.c
    own = (thread.source == links.c.source) & (thread.id == links.c.thread_id)
    query = sa.select(thread.url, thread.title, links.c.url).join_from(links, all_threads, own)
    for rows in _pages(database, query, None):
        yield from ((row[0], row[1] or "", row[2]) for row in rows if row[0])


def _pages(
    database: Database, query: sa.Select[Any], after: list[Any] | None
) -> Iterator[list[Any]]:
    """Add the links' primary key to a query, and page by it, so that no read stays open."""
    query = query.add_columns(*_KEY).order_by(*_KEY).limit(_ROWS_A_PAGE)
    while rows := database.rows(query.where(sa.tuple_(*_KEY) > tuple(after)) if after else query):
        yield rows
        after = list(rows[-1][-len(_KEY) :])
