"""What crawls and the topic filter read from a snapshot."""

from collections.abc import Callable, Iterator
from typing import Any

import sqlalchemy as sa

from storage.database import Database
from storage.schema import all_posts, all_threads, links
from storage.write.selection import judge_threads, stored_selection

_ROWS_A_PAGE = 5000
_THREADS_A_COMMIT = 200
_POSTS_JUDGED = 20
_thread, _post = all_threads.c, all_posts.c


def thread_links(database: Database) -> Iterator[tuple[str, str, str]]:
    """A thread's address and title, and an address that it links to. No read stays open."""
    key = list(links.primary_key)
    own = (_thread.source == links.c.source) & (_thread.id == links.c.thread_id)
    query = sa.select(_thread.url, _thread.title, links.c.url, *key).join_from(
        links, all_threads, own
    )
    query = page = query.order_by(*key).limit(_ROWS_A_PAGE)
    while rows := database.rows(page):
        yield from ((row[0], row[1] or "", row[2]) for row in rows if row[0])
        page = query.where(sa.tuple_(*key) > tuple(rows[-1][3:]))


def mark_topic(database: Database, source: str, is_relevant: Callable[[str], bool] | None) -> None:
    """Judge each of a source's threads by its title and first posts. None takes the marks off."""
    query = sa.select(_thread.id, _thread.title, _thread.off_topic).where(_thread.source == source)
    query = query if is_relevant else query.where(_thread.off_topic)
    query = page = query.order_by(_thread.id).limit(_THREADS_A_COMMIT)
    while rows := database.rows(page):
        verdicts = {
            row.id: is_relevant is not None and not is_relevant(_text(database, source, row))
            for row in rows
        }
        changed = {row.id: verdicts[row.id] for row in rows if verdicts[row.id] != row.off_topic}
        _mark(database, source, changed)
        page = query.where(_thread.id > rows[-1].id)


def _text(database: Database, source: str, thread: Any) -> str:
    own = sa.select(_post.text).where(_post.source == source, _post.thread_id == thread.id)
    first = own.order_by(_post.created_at, _post.position).limit(_POSTS_JUDGED)
    return " ".join([thread.title or "", *(row.text for row in database.rows(first))])


def _mark(database: Database, source: str, off_topic: dict[str, bool]) -> None:
    selection = stored_selection(database)

    def write(connection: sa.Connection) -> None:
        for verdict in set(off_topic.values()):
            ids = [thread for thread, own in off_topic.items() if own == verdict]
            chosen = (_thread.source == source, _thread.id.in_(ids))
            connection.execute(all_threads.update().where(*chosen).values(off_topic=verdict))
            if selection:
                connection.execute(judge_threads(selection).where(*chosen))

    database.write(write)
