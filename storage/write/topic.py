"""Marks the threads that are off a source's topic, which takes them out of the slice."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from storage.database import Database
from storage.schema import all_posts, all_threads
from storage.write.selection import judge_threads, stored_selection

_THREADS_A_COMMIT = 200
_POSTS_JUDGED = 20
_thread, _post = all_threads.c, all_posts.c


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
