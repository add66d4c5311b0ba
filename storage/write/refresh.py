"""Reading a source again, and marking the posts that were no longer there."""

import re
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from slicecore.records import MissingPost, Reason
from slicecore.settings import SourceSettings
from storage import schema
from storage.database import Database
from storage.statements import chunks
from storage.write import sources
from storage.write.reply_tree import arrange_threads
from storage.write.selection import judge_threads, stored_selection
from storage.write.word_index import mark_changed

_post = schema.all_posts.c
# A gap for one of these reasons could hide any thread.
_BLIND_SPOTS = {Reason.NOT_COVERED.value, Reason.LISTING_CAP.value, Reason.NOT_SAVED.value}


def is_refreshing(database: Database, source: str) -> bool:
    return bool(database.rows(refresh_flag(source)))


def refresh_flag(source: str) -> sa.Select[tuple[str]]:
    return sa.select(schema.state.c.key).where(*_flag(source))


def begin_refresh(database: Database, settings: SourceSettings, before: dict[str, Any]) -> None:
    """Start a source over, and mark its posts as unconfirmed until they are stored again.

    `before` holds its earlier settings. If they changed, or the source is an archive, a post that
    is not seen need not be gone, so none is marked.
    """
    source = settings.name
    if is_refreshing(database, source):
        return
    is_live = not settings.files and getattr(settings, "via", "live") == "live"
    selected = sa.select(schema.posts.c.id).where(schema.posts.c.source == source)
    expected = (_post.source == source, _post.id.in_(selected), ~_post.deleted)
    with database.transaction() as connection:
        sources.start_over(connection, source)
        sources.set_columns(connection, source, began_at=time.time())
        connection.execute(schema.state.insert().values(source=source, key="refresh", value=True))
        if is_live and before == settings.stored():
            connection.execute(schema.all_posts.update().where(*expected).values(unconfirmed=True))


def end_refresh(database: Database, source: str) -> None:
    """End a finished refresh, and count the posts that it neither saw nor marked deleted."""
    unconfirmed = (_post.source == source, _post.unconfirmed)
    with database.transaction() as connection:
        unseen = sa.select(sa.func.count()).where(*unconfirmed, ~_post.deleted)
        unexplained = connection.scalar(unseen)
        connection.execute(schema.all_posts.update().where(*unconfirmed).values(unconfirmed=None))
        if unexplained:
            text = (
                f"The refresh did not see {unexplained:,} of the stored posts again. They were not "
                "marked deleted, because they may only be hidden, moved or out of reach."
            )
            connection.execute(schema.notes.insert().values(source=source, key="unread", text=text))
        # Reading a thread again has given its deleted posts' places to the next.
        deleted = schema.all_posts.update().where(_post.source == source, _post.deleted)
        connection.execute(deleted.values(position=None))
        connection.execute(schema.state.delete().where(*_flag(source)))
    arrange_threads(database, source)


def missing_posts(
    database: Database, source: str, gone_thread: str | None
) -> Iterator[tuple[str, str | None]]:
    """Yield the id and address of each post of a gone thread, or else that a refresh has missed."""
    standing = sa.select(_post.id, _post.url).where(_post.source == source, ~_post.deleted)
    if gone_thread:
        yield from database.rows(standing.where(_post.thread_id == gone_thread))
        return
    for ids in chunks(_threads_with_evidence(database, source)):
        yield from database.rows(standing.where(_post.unconfirmed, _post.thread_id.in_(ids)))


def _threads_with_evidence(database: Database, source: str) -> list[str]:
    """Return the threads that are known to lack their unconfirmed posts.

    No gap or failed check may name the thread, and it must have been read again. A site that
    lists its threads by date shows that one is gone by leaving it out, if the forum's other
    threads were read. A board's rows shift and move, so there the adapter has to report it.
    """
    gaps = database.rows(sa.select(schema.gaps).where(schema.gaps.c.source == source))
    check = schema.checks.c
    failed = database.rows(sa.select(check.subject).where(check.source == source, ~check.passed))
    if any(gap.reason in _BLIND_SPOTS for gap in gaps):
        return []
    in_doubt = {row.subject for row in failed}
    for gap in gaps:
        in_doubt.update(re.findall(r"[^\W_]+", f"{gap.task} {gap.url}"))
    source_type = sa.select(schema.sources.c.type).where(schema.sources.c.name == source)
    is_listing_proof = not gaps and not failed and database.rows(source_type)[0].type != "forum"

    thread, shown = schema.all_threads.c, schema.posts.c
    of_thread = (thread.source == _post.source) & (thread.id == _post.thread_id)
    posts = schema.all_posts.join(schema.all_threads, of_thread)
    # As a join, SQLite would read the whole view for each thread.
    is_selected = sa.exists().where(shown.source == _post.source, shown.id == _post.id)
    is_seen = _post.unconfirmed.is_(None) & ~_post.deleted & is_selected
    forums_read = sa.select(thread.forum_id).select_from(posts).distinct()
    forums = {row[0] for row in database.rows(forums_read.where(thread.source == source, is_seen))}
    query = (
        sa.select(thread.id, thread.forum_id, sa.func.count().filter(is_seen).label("seen"))
        .select_from(posts)
        .where(thread.source == source)
        .group_by(thread.id, thread.forum_id)
        .having(sa.func.count(_post.unconfirmed) > 0)
    )
    return [
        row.id
        for row in database.stream(query)
        if row.id not in in_doubt and (row.seen or (is_listing_proof and row.forum_id in forums))
    ]


def mark_missing(connection: sa.Connection, source: str, posts: list[MissingPost]) -> None:
    """The site has given each post's place to the next, so its thread is arranged anew."""
    thread = schema.all_threads.c
    for post in posts:
        deleted = {"deleted": True, "last_seen_at": datetime.now(UTC)} if post.is_deleted else {}
        this = (_post.source == source, _post.id == post.id)
        connection.execute(schema.all_posts.update().where(*this).values(position=None, **deleted))
        its_thread = sa.select(_post.thread_id).where(*this)
        mark_changed(connection, thread.source == source, thread.id.in_(its_thread))


def keep_first_openings(database: Database, source: str) -> None:
    """Where a reply has taken the place of a deleted opening post, make it a reply again.

    The thread keeps its start, and so its place in the window.
    """
    thread = schema.all_threads.c
    openings = (_post.source == source, _post.opening)
    doubled = sa.select(_post.thread_id, sa.func.min(_post.created_at)).where(*openings)
    doubled = doubled.group_by(_post.thread_id).having(sa.func.count() > 1)
    rows, selection = database.rows(doubled), stored_selection(database)
    if not rows or not selection:
        return
    with database.transaction() as connection:
        for thread_id, started_at in rows:
            own = (*openings, _post.thread_id == thread_id)
            by_age = _post.created_at.nulls_last(), sa.func.length(_post.id), _post.id
            first = connection.scalar(sa.select(_post.id).where(*own).order_by(*by_age).limit(1))
            demote = schema.all_posts.update().where(*own, _post.id != first)
            connection.execute(demote.values(opening=False, position=None))
            this = (thread.source == source, thread.id == thread_id)
            restart = schema.all_threads.update().where(*this).values(started_at=started_at)
            connection.execute(restart)
            connection.execute(judge_threads(selection).where(*this))


def _flag(source: str) -> tuple[sa.ColumnElement[bool], ...]:
    return schema.state.c.source == source, schema.state.c.key == "refresh"
