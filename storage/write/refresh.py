"""Reading a source again, and marking the posts that were no longer there."""

import re
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from slicecore.records import Reason
from slicecore.settings import SourceSettings
from storage import schema
from storage.database import Database
from storage.statements import chunks
from storage.write import sources
from storage.write.reply_tree import arrange_threads

_post = schema.all_posts.c
# A gap for one of these reasons could hide any thread.
_BLIND_SPOTS = {Reason.NOT_COVERED.value, Reason.LISTING_CAP.value, Reason.NOT_SAVED.value}


def is_refreshing(database: Database, source: str) -> bool:
    return bool(database.rows(sa.select(schema.state.c.key).where(*_flag(source))))


def begin_refresh(database: Database, settings: SourceSettings, before: dict[str, Any]) -> None:
    """Start a source over, and mark its posts as unconfirmed until they are stored again.

    `before` holds its earlier settings. If they changed, or the source is an archive, a post that
    is not seen need not be gone, so none is marked.
    """
    source = settings.name
    if is_refreshing(database, source):
        return
    is_live = not settings.files and getattr(settings, "via", "live") == "live"
    in_slice = sa.select(schema.posts.c.id).where(schema.posts.c.source == source)
    expected = (_post.source == source, _post.id.in_(in_slice), ~_post.deleted)
    with database.transaction() as connection:
        sources.start_over(connection, source)
        connection.execute(schema.state.insert().values(source=source, key="refresh", value=True))
        if is_live and before == settings.stored():
            connection.execute(schema.all_posts.update().where(*expected).values(unconfirmed=True))


def end_refresh(database: Database, source: str) -> int:
    """Mark as deleted the posts that a finished refresh did not see, and return how many."""
    unconfirmed = (_post.source == source, _post.unconfirmed)
    gone = {"deleted": True, "last_seen_at": datetime.now(UTC)}
    unread = _threads_of_unread_forums(database, source)
    threads = [each for each in _threads_read_again(database, source) if each not in unread]
    marked = 0
    with database.transaction() as connection:
        for ids in chunks(threads):
            batch = _post.thread_id.in_(ids)
            update = schema.all_posts.update().where(*unconfirmed, batch).values(gone)
            marked += connection.execute(update).rowcount
        connection.execute(schema.all_posts.update().where(*unconfirmed).values(unconfirmed=None))
        if unread:
            text = (
                f"The refresh saw no post in the forums of {len(unread):,} threads. The settings "
                "may leave those out, so their posts were not marked deleted."
            )
            connection.execute(schema.notes.insert().values(source=source, key="unread", text=text))
        # The site has given each deleted post's place to the next, so its thread is arranged anew.
        deleted = schema.all_posts.update().where(_post.source == source, _post.deleted)
        connection.execute(deleted.values(position=None))
        connection.execute(schema.state.delete().where(*_flag(source)))
    arrange_threads(database, source)
    return marked


def _threads_of_unread_forums(database: Database, source: str) -> set[str]:
    """Return the threads with unconfirmed posts in forums where the refresh saw no post.

    Where the settings list which forums to read, others may remain from earlier settings.
    """
    settings = sources.stored_settings(database)[source]
    if not any(isinstance(value, list) for value in settings.values()):
        return set()
    thread = schema.threads.c
    its_posts = (_post.source == thread.source) & (_post.thread_id == thread.id)
    seen = sa.func.count().filter(_post.unconfirmed.is_(None), ~_post.deleted).label("seen")
    unseen = sa.func.count(_post.unconfirmed).label("unseen")
    rows = database.rows(
        sa.select(thread.id, thread.forum_id, seen, unseen)
        .join(schema.all_posts, its_posts)
        .where(thread.source == source)
        .group_by(thread.id, thread.forum_id)
    )
    if len({row.forum_id for row in rows}) < 2:
        return set()
    read_forums = {row.forum_id for row in rows if row.seen}
    return {row.id for row in rows if row.unseen and row.forum_id not in read_forums}


def _threads_read_again(database: Database, source: str) -> list[str]:
    """Return the threads with unconfirmed posts, except where a gap could explain that."""
    gaps = database.rows(sa.select(schema.gaps).where(schema.gaps.c.source == source))
    if any(gap.reason in _BLIND_SPOTS for gap in gaps):
        return []
    query = (
        sa.select(_post.thread_id)
        .where(_post.source == source)
        .group_by(_post.thread_id)
        .having(sa.func.count(_post.unconfirmed) > 0)
    )
    if gaps:
        openings_seen = sa.func.count().filter(_post.unconfirmed.is_(None), _post.opening)
        query = query.having(openings_seen > 0)
    named_in_gaps = set()
    for gap in gaps:
        named_in_gaps.update(re.findall(r"[^\W_]+", f"{gap.task} {gap.url}"))
    return [row.thread_id for row in database.rows(query) if row.thread_id not in named_in_gaps]


def _flag(source: str) -> tuple[sa.ColumnElement[bool], ...]:
    return schema.state.c.source == source, schema.state.c.key == "refresh"
