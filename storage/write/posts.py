"""Stores posts and their links. The later capture wins, but a deletion keeps the words."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from slicecore.records import Post
from slicecore.window import Selection, iso
from storage.columns import storable, to_json
from storage.database import Database
from storage.prepared import Prepared
from storage.quotations import body_of_post, stored_quotes
from storage.schema import all_posts, all_threads, links
from storage.statements import BulkStatement, chunks, is_among, replacing_upsert, upsert
from storage.write.post_dates import DATE_COLUMNS, Date, more_exact
from storage.write.word_index import mark_changed

_SURROGATE = re.compile(r"[\ud800-\udfff]")
_post, _link = all_posts.c, links.c
_source = sa.bindparam("of_source", type_=sa.Text)


def is_blank(post: Any) -> Any:
    """Whether a row holds only a deletion, with no words from before it."""
    kept_words = sa.func.coalesce(post.captured_at < post.last_seen_at, sa.false())
    return sa.and_(post.deleted, sa.not_(kept_words)).self_group()


_version = sa.select(
    _post.id,
    _post.thread_id,
    _post.captured_at,
    _post.last_seen_at,
    _post.unconfirmed,
    is_blank(_post).label("blank"),
    _post.capture_id,
    *_post[DATE_COLUMNS],
).where(_post.source == _source)
unlink = links.delete().where(
    _link.source == _source,
    _link.thread_id == sa.bindparam("of_thread"),
    _link.post_id == sa.bindparam("of_post"),
)
_update = all_posts.update().where(_post.source == _source, _post.id == sa.bindparam("of_post"))
_backdate = _update.values(captured_at=sa.bindparam("captured"), last_seen_at=sa.bindparam("seen"))


class PostWriter:
    def __init__(self, database: Database, selection: Selection) -> None:
        self._selection = selection
        self._versions = Prepared(_version.where(is_among(database, _post.id, "ids")))
        columns = [column.name for column in all_posts.c if column.name != "unconfirmed"]
        self._posts = BulkStatement(database, upsert(database, all_posts, _winner), columns)
        self._links = BulkStatement(database, replacing_upsert(database, links), links.c.keys())

    def write(self, connection: sa.Connection, source: str, posts: list[Post]) -> None:
        rows = [self._row(source, post) for post in posts]
        known = {
            row.id: row
            for ids in chunks(row[1] for row in rows)
            for row in self._versions.rows(connection, {"of_source": source, "ids": ids})
        }
        replaced, backdated, new_links = [], [], []
        for post, row in zip(posts, rows, strict=True):
            if old := known.get(row[1]):
                is_misdated = _is_misdated(post, old)
                if is_misdated and post.captured_at:
                    seen = post.captured_at
                    captured = seen if old.blank else seen - timedelta(seconds=1)
                    backdated.append(
                        {"of_source": source, "of_post": old.id, "captured": captured, "seen": seen}
                    )
                if not _is_better(post, old, is_misdated):
                    continue
                if old.thread_id != row[2]:
                    left = all_threads.c.source == source, all_threads.c.id == old.thread_id
                    mark_changed(connection, *left)
                replaced.append(
                    {"of_source": source, "of_thread": old.thread_id, "of_post": old.id}
                )
            for position, url in enumerate(post.links):
                new_links.append((source, row[2], row[1], position, storable(url)))
        if backdated:
            connection.execute(_backdate, backdated)
        if replaced:
            connection.execute(unlink, replaced)
        self._links.run(connection, new_links)
        self._posts.run(connection, rows)
        if dates := _exact_dates(posts, known):
            exact = [{"of_source": source, "of_post": key, **date} for key, date in dates.items()]
            connection.execute(_update, exact)

    def match_openings(self, connection: sa.Connection, source: str, thread_ids: set[str]) -> None:
        """Apply `--match` to opening posts with their titles, which may be stored separately."""
        if not self._selection.match:
            return
        thread = all_threads.c
        own_text = sa.func.coalesce(_post.own_text, _post.text)
        openings = sa.select(_post.id, _post.matches, own_text, thread.title).where(
            _post.source == source,
            _post.opening,
            thread.source == source,
            thread.id == _post.thread_id,
        )
        for ids in chunks(thread_ids):
            rows = connection.execute(openings.where(_post.thread_id.in_(ids))).all()
            flipped = [key for key, old, *said in rows if self._selection.matches(*said) != old]
            update = all_posts.update().where(_post.source == source, _post.id.in_(flipped))
            connection.execute(update.values(matches=~_post.matches))

    def _row(self, source: str, post: Post) -> tuple[Any, ...]:
        created = post.created_at and iso(post.created_at)
        captured = post.captured_at and iso(post.captured_at)
        body = body_of_post(post)
        row = (
            source,
            post.id,
            post.thread_id,
            post.parent_id,
            post.position,
            None if post.position is None else int(post.parent_id is not None),
            post.opening,
            post.author,
            post.author_id,
            created,
            post.edited_at and iso(post.edited_at),
            post.date_text,
            created and post.date_precision,
            post.deleted,
            self._selection.matches(body.own_text),
            post.url,
            post.capture_id,
            captured,
            captured,
            post.text,
            post.html,
            to_json(post.meta) if post.meta else None,
            post.zone_error_hours,
            body.own_text if body.quotes else None,
            to_json(stored_quotes(body, post.url)) if body.quotes else None,
        )
        # One look at all its text is much cheaper than cleaning each field.
        text = (
            f"{post.id}{post.thread_id}{post.parent_id}{post.author}{post.author_id}"
            f"{post.date_text}{post.url}{post.text}{post.html}"
        )
        if "\0" in text or (not text.isascii() and _SURROGATE.search(text)):
            return tuple(storable(value) if isinstance(value, str) else value for value in row)
        return row


def _winner(name: str, old: Any, new: Any) -> Any:
    if name == "unconfirmed":  # Storing a post again confirms that it is still there.
        return sa.null()
    if name in ("deleted", "last_seen_at"):
        wins: Any = sa.func.coalesce(new.last_seen_at >= old.last_seen_at, sa.true())
    else:
        is_later = sa.func.coalesce(new.captured_at >= old.captured_at, sa.true())
        wins = sa.case((is_blank(new) == is_blank(old), is_later), else_=is_blank(old))
    return sa.case((wins, new[name]), else_=old[name])


def _exact_dates(posts: list[Post], known: dict[str, Any]) -> dict[str, Date]:
    """Return the date to keep, by id, for each post that has versions of unequal precision."""
    versions = dict(known)
    dates: dict[str, Date] = {}
    for post in posts:
        if (other := versions.setdefault(post.id, post)) is not post:
            key = storable(post.id)
            if date := more_exact(dates.get(key) or _date_of(other), _date_of(post)):
                dates[key] = date | {"date_text": date["date_text"] and storable(date["date_text"])}
    return dates


def _date_of(post: Any) -> Date:
    return {name: getattr(post, name) for name in ("capture_id", *DATE_COLUMNS)}


def _is_misdated(post: Post, old: Any) -> bool:
    """Return whether a stored post seems later than this reading of it only through a bad clock.

    What a refresh reads is the latest, and nothing has been seen in the future.
    """
    if not (post.captured_at and old.last_seen_at) or old.last_seen_at <= post.captured_at:
        return False
    return bool(old.unconfirmed or old.last_seen_at > datetime.now(UTC))


def _is_better(post: Post, old: Any, is_misdated: bool) -> bool:
    if post.deleted != bool(old.blank):
        return not post.deleted
    return is_misdated or not (
        post.captured_at and old.captured_at and post.captured_at < old.captured_at
    )
