"""Reading a source again, and marking the posts that were no longer there."""

import re
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from slicecore.records import Reason
from slicecore.settings import SourceSettings
from storage import schema
from storage.database import Database
from storage.write import sources
from storage.write.reply_tree import arrange_threads

_post = schema.all_posts.c
_BLIND_SPOTS = {Reason.NOT_COVERED.value, Reason.LISTING_CAP.value, Reason.NOT_SAVED.value}


def is_refreshing(database: Database, source: str) -> bool:
    return bool(database.rows(sa.select(schema.state.c.key).where(*_flag(source))))


def begin_refresh(database: Database, settings: SourceSettings, before: dict[str, Any]) -> None:
    """Each post of the slice is unconfirmed until it is stored again. `before` is how the source
    was set: under other settings, or in an archive, a post that is not seen need not be gone."""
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
    """Call when the source's walk has ended. Returns how many posts were marked deleted."""
    unconfirmed = (_post.source == source, _post.unconfirmed)
    gone = {"deleted": True, "last_seen_at": datetime.now(UTC)}
    unread = _threads_of_unread_forums(database, source)
    threads = [each for each in _threads_read_again(database, source) if each not in unread]
    marked = 0
    with database.transaction() as connection:
        for at in range(0, len(threads), 500):
            batch = _post.thread_id.in_(threads[at : at + 500])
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
    """Where the settings list which forums to read, others may remain from earlier settings."""
    if not any(isinstance(v, list) for v in sources.stored_settings(database)[source].values()):
        return set()
    thread = schema.threads.c
    its_posts = (_post.source == thread.source) & (_post.thread_id == thread.id)
    seen = sa.func.count().filter(_post.unconfirmed.is_(None), ~_post.deleted)
    query = sa.select(thread.id, thread.forum_id, seen, sa.func.count(_post.unconfirmed))
    query = query.join(schema.all_posts, its_posts).where(thread.source == source)
    rows = database.rows(query.group_by(thread.id, thread.forum_id))
    if len({row.forum_id for row in rows}) < 2:
        return set()
    read = {forum for _, forum, was_seen, _ in rows if was_seen}
    return {key for key, forum, _, lacking in rows if lacking and forum not in read}


def _threads_read_again(database: Database, source: str) -> list[str]:
    """The threads that lack posts, unless a gap could explain it."""
    gaps = database.rows(sa.select(schema.gaps).where(schema.gaps.c.source == source))
    if any(gap.reason in _BLIND_SPOTS for gap in gaps):
        return []
    named = {word for gap in gaps for word in re.findall(r"[^\W_]+", f"{gap.task} {gap.url}")}
    lacking = sa.func.count(_post.unconfirmed)
    seen = sa.func.count().filter(_post.unconfirmed.is_(None), _post.opening)
    query = sa.select(_post.thread_id, seen).where(_post.source == source)
    rows = database.rows(query.group_by(_post.thread_id).having(lacking > 0))
    return [thread for thread, was_seen in rows if not gaps or (was_seen and thread not in named)]


def _flag(source: str) -> tuple[sa.ColumnElement[bool], ...]:
    return schema.state.c.source == source, schema.state.c.key == "refresh"
