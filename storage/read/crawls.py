"""What crawls read from a snapshot."""

from collections.abc import Iterator

import sqlalchemy as sa

from storage.database import Database
from storage.schema import all_threads, links

_ROWS_A_PAGE = 5000
_thread = all_threads.c


def thread_links(database: Database) -> Iterator[tuple[str, str, str]]:
    """Yield a thread's address and title with each URL that it links to. No read stays open."""
    key = list(links.primary_key)
    own = (_thread.source == links.c.source) & (_thread.id == links.c.thread_id)
    query = sa.select(_thread.url, _thread.title, links.c.url, *key).join_from(
        links, all_threads, own
    )
    query = page = query.order_by(*key).limit(_ROWS_A_PAGE)
    while rows := database.rows(page):
        yield from ((row[0], row[1] or "", row[2]) for row in rows if row[0])
        page = query.where(sa.tuple_(*key) > tuple(rows[-1][3:]))
