"""Marks the threads that are off a source's topic, which takes them out of the selection."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any

import sqlalchemy as sa

from storage.database import Database
from storage.schema import all_posts, all_threads, notes
from storage.statements import in_pages
from storage.write.selection import judge_threads, stored_selection

_THREADS_A_COMMIT = 200
_POSTS_JUDGED = 20
_POSTS_A_READ = 500
_CHARACTERS_JUDGED = 10_000
_NOTE = "topic"
_thread, _post = all_threads.c, all_posts.c


def sampled_texts(database: Database, source: str, most: int) -> list[str]:
    """Return the texts of at most so many of a source's threads, at even steps."""
    [(total,)] = database.rows(sa.select(sa.func.count()).where(_thread.source == source))
    threads = (thread for batch in _batches(database, source) for thread in batch)
    return [
        _text(database, source, thread)
        for position, thread in enumerate(threads)
        if position * most % max(total, 1) < most
    ]


def mark_topic(
    database: Database,
    source: str,
    are_relevant: Callable[[Sequence[str]], list[bool]],
    has_keyword: Callable[[str], bool] | None,
) -> tuple[int, int]:
    """Judge each thread by its title and first posts. A key word in any of its posts keeps it.

    Return how many threads were kept, and how many were judged.
    """
    kept = judged = 0
    for threads in _batches(database, source):
        verdicts = are_relevant([_text(database, source, thread) for thread in threads])
        changed = {}
        for thread, is_kept in zip(threads, verdicts, strict=True):
            if has_keyword and not is_kept:
                is_kept = any(map(has_keyword, _all_texts(database, source, thread)))
            if thread.off_topic is None or thread.off_topic == is_kept:
                changed[thread.id] = not is_kept
            kept += is_kept
        judged += len(threads)
        _mark(database, source, changed)
    return kept, judged


def clear_topic(database: Database, source: str) -> None:
    for threads in _batches(database, source, _thread.off_topic):
        _mark(database, source, {thread.id: False for thread in threads})
    set_note(database, source, None)


def set_note(database: Database, source: str, text: str | None) -> None:
    """Replace what `status` says about the source's topic."""

    def write(connection: sa.Connection) -> None:
        connection.execute(notes.delete().where(notes.c.source == source, notes.c.key == _NOTE))
        if text:
            connection.execute(notes.insert().values(source=source, key=_NOTE, text=text))

    database.write(write)


def _batches(database: Database, source: str, *conditions: Any) -> Iterator[list[Any]]:
    query = sa.select(_thread.id, _thread.title, _thread.off_topic)
    query = query.where(_thread.source == source, *conditions)
    return in_pages(database.rows, query, _thread.id, _THREADS_A_COMMIT)


def _text(database: Database, source: str, thread: Any) -> str:
    first = database.rows(_posts_of(source, thread).limit(_POSTS_JUDGED))
    return " ".join([thread.title or "", *(row.text for row in first)])[:_CHARACTERS_JUDGED]


def _all_texts(database: Database, source: str, thread: Any) -> Iterator[str]:
    yield thread.title or ""
    query = _posts_of(source, thread).limit(_POSTS_A_READ)
    for offset in count(0, _POSTS_A_READ):
        rows = database.rows(query.offset(offset))
        yield from (row.text for row in rows)
        if len(rows) < _POSTS_A_READ:
            return


def _posts_of(source: str, thread: Any) -> sa.Select[Any]:
    """The order is that of the thread's index. By id alone, SQLite would scan the whole source."""
    own = sa.select(_post.text).where(_post.source == source, _post.thread_id == thread.id)
    return own.order_by(_post.created_at, _post.position, _post.id)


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
