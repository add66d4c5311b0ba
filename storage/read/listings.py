"""Counts what a query finds, and lists it a page at a time: forums, threads, posts or authors."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from storage import schema
from storage.database import Database
from storage.read.query import PostQuery
from storage.read.taken_down import opening_is_deleted

_post, _thread, _forum = schema.posts.c, schema.threads.c, schema.forums.c


@dataclass(frozen=True)
class ListedForum:
    """`name` includes those of the forums above it, and `threads` those of the forums below."""

    source: str
    id: str | None
    name: str | None
    threads: int


def forums_with_threads(database: Database) -> list[ListedForum]:
    """Return every forum that has threads. The entry without an id stands for a whole source."""
    known = {(row.source, row.id): row for row in database.rows(sa.select(schema.forums))}

    def trail(source: str, forum_id: str | None) -> list[str]:
        ids: list[str] = []
        while forum_id and forum_id not in ids:
            ids.insert(0, forum_id)
            forum_id = known[source, forum_id].parent_id if (source, forum_id) in known else None
        return ids

    def name(source: str, forum_id: str) -> str:
        return (known[source, forum_id].name if (source, forum_id) in known else None) or forum_id

    totals: Counter[tuple[str, str | None]] = Counter()
    place = (_thread.source, _thread.forum_id)
    for source, forum_id, count in database.rows(
        sa.select(*place, sa.func.count()).group_by(*place)
    ):
        for each in (None, *trail(source, forum_id)):
            totals[source, each] += count
    listed = []
    for (source, key), count in totals.items():
        names = [name(source, each) for each in trail(source, key)]
        listed.append(ListedForum(source, key, " › ".join(names) or None, count))
    return sorted(listed, key=lambda forum: (forum.source, (forum.name or "").casefold()))


class Listings:
    """Each list comes with its whole length. What was deleted is withheld as in an export."""

    def __init__(self, database: Database, query: PostQuery) -> None:
        self._database = database
        self._query = query
        self._found = query.found(database).c

    def threads(self, offset: int, limit: int) -> tuple[int, list[Any]]:
        """List the threads that have a post which the query finds, oldest first."""
        query, post, key = self._query, self._found, sa.tuple_(_thread.source, _thread.id)
        found = sa.select(_thread.source, _thread.id, _thread.started_at)
        if query.match or query.dates or query.authors or query.author_ids:
            found = found.where(key.in_(sa.select(post.source, post.thread_id)))
        else:
            has_post = (post.source == _thread.source) & (post.thread_id == _thread.id)
            found = found.where(sa.exists().where(has_post))
        if query.sources:
            found = found.where(_thread.source.in_(query.sources))
        if query.forums:
            found = found.where(
                sa.tuple_(_thread.source, _thread.forum_id).in_(sorted(query.forums))
            )
        total, keys = self._page(found, ("started_at", "source", "id"), offset, limit)
        in_thread = (_post.source == _thread.source, _post.thread_id == _thread.id)
        size = sa.select(sa.func.count()).where(*in_thread).scalar_subquery().label("posts")
        in_forum = (_forum.source == _thread.source) & (_forum.id == _thread.forum_id)
        forum = sa.func.coalesce(_forum.name, _thread.forum_id).label("forum")
        shown = _thread["source", "id", "forum_id", "started_at"]
        details = sa.select(*shown, self._title(), forum, size).outerjoin(schema.forums, in_forum)
        return total, self._details(details, _thread, keys)

    def posts(self, offset: int, limit: int) -> tuple[int, list[Any]]:
        """List the posts, oldest first."""
        found = sa.select(*self._found["source", "id", "day", "created_at"])
        total, keys = self._page(found, ("day", "created_at", "source", "id"), offset, limit)
        shown = _post["source", "id", "thread_id", "created_at", "date_precision", "deleted"]
        words = [self._unless(_post.deleted, _post[n]) for n in ("author", "author_id", "own_text")]
        in_thread = (_thread.source == _post.source) & (_thread.id == _post.thread_id)
        details = sa.select(*shown, *words, self._title())
        details = details.join_from(schema.posts, schema.threads, in_thread)
        return total, self._details(details, _post, keys)

    def authors(self, offset: int, limit: int) -> tuple[int, list[Any]]:
        """List the authors, the most active first. Those without an id are told apart by name."""
        post = self._found
        guest = sa.case((post.author_id.is_(None), post.author))
        name, count = sa.func.max(post.author).label("author"), sa.func.count().label("posts")
        found = sa.select(post.source, post.author_id, name, count)
        found = found.where(post.author.is_not(None) | post.author_id.is_not(None))
        if not self._query.keep_deleted:
            found = found.where(~post.deleted)
        found = found.group_by(post.source, post.author_id, guest)
        order = (count.desc(), "source", "author", "author_id")
        return self._page(found, order, offset, limit)

    def _page(self, found: Any, order: Any, offset: int, limit: int) -> tuple[int, list[Any]]:
        [(total,)] = self._database.rows(sa.select(sa.func.count()).select_from(found.subquery()))
        return total, self._database.rows(found.order_by(*order).offset(offset).limit(limit))

    def _details(self, query: Any, columns: Any, keys: list[Any]) -> list[Any]:
        """Read a page's rows by their keys, so that only the keys of the rest had to be sorted."""
        wanted = ((columns.source == key.source) & (columns.id == key.id) for key in keys)
        rows = self._database.rows(query.where(sa.or_(sa.false(), *wanted)))
        by_key = {(row.source, row.id): row for row in rows}
        return [by_key[key[:2]] for key in keys if key[:2] in by_key]

    def _title(self) -> Any:
        return self._unless(opening_is_deleted(_thread.source, _thread.id), _thread.title)

    def _unless(self, is_deleted: Any, column: Any) -> Any:
        if self._query.keep_deleted:
            return column
        return sa.case((is_deleted, None), else_=column).label(column.name)
