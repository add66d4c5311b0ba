"""Reads the snapshot a thread at a time, in an order that is the same on every database."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import sqlalchemy as sa

from slicecore.window import Window
from storage.database import Database
from storage.read.files import StoredFile
from storage.read.stored import (
    POSTS_AT_ONCE,
    Archived,
    LazyPosts,
    Link,
    StoredPost,
    StoredThread,
    TreePosition,
)
from storage.read.taken_down import opening_is_deleted, quotations, withheld, withhold_quotations
from storage.schema import all_posts, archive_links, files, forums, links, posts, threads
from storage.statements import CHARACTERS_AT_ONCE, post_length
from storage.write.reply_tree import in_tree_order

_THREADS_AT_ONCE = 300
_post = posts.c
_POST_COLUMNS = [_post[each.name] for each in fields(StoredPost) if each.name in _post]
_PLACE_COLUMNS = [
    _post[name] for name in "id parent_id position depth opening created_at deleted".split()
]


@dataclass(frozen=True)
class Scope:
    """A part of the snapshot. `forums` holds pairs of a source and a forum's id.

    `drop_deleted` leaves deleted posts out, and `withhold_deleted` keeps only their bare rows.
    """

    sources: tuple[str, ...] = ()
    forums: frozenset[tuple[str, str]] = frozenset()
    dates: Window | None = None
    drop_deleted: bool = False
    withhold_deleted: bool = False
    thread_ids: tuple[str, ...] = ()

    def keeps(self, post: Any) -> bool:
        is_dropped = self.drop_deleted and post.deleted
        return not is_dropped and (self.dates is None or post.created_at in self.dates)


def read_threads(database: Database, scope: Scope) -> Iterator[StoredThread]:
    """Yield the threads that have a post in scope."""
    for page in _pages(_thread_rows(database, scope)):
        read = _long_thread if _is_too_much(page[0].size, page[0].length) else _short_threads
        for row, thread in zip(page, read(database, page, scope), strict=True):
            if thread.posts:
                yield withheld(thread, row.opening_is_deleted) if scope.withhold_deleted else thread


def _thread_rows(database: Database, scope: Scope) -> Iterator[Any]:
    for row in database.stream(_thread_query(scope)):
        if not scope.forums or (row.source, row.forum_id) in scope.forums:
            yield row


def _thread_query(scope: Scope) -> sa.Executable:
    thread, post = threads.c, all_posts.c
    in_forum = (forums.c.source == thread.source) & (forums.c.id == thread.forum_id)
    forum = sa.func.coalesce(forums.c.name, thread.forum_id).label("forum")
    in_thread = (post.source == thread.source, post.thread_id == thread.id)
    size = sa.select(sa.func.count()).where(*in_thread).scalar_subquery().label("size")
    total = sa.func.coalesce(sa.func.sum(post_length(all_posts)), 0)
    length = sa.select(total).where(*in_thread).scalar_subquery().label("length")
    query = sa.select(threads, forum, size, length).outerjoin(forums, in_forum)
    if scope.withhold_deleted:
        query = query.add_columns(
            opening_is_deleted(thread.source, thread.id).label("opening_is_deleted")
        )
    if scope.sources:
        query = query.where(thread.source.in_(scope.sources))
    if scope.thread_ids:
        query = query.where(thread.id.in_(scope.thread_ids))
    return query.order_by(thread.source, thread.id)


def _is_too_much(post_count: int, length: int) -> bool:
    return post_count > POSTS_AT_ONCE or length > CHARACTERS_AT_ONCE


def _pages(rows: Iterator[Any]) -> Iterator[list[Any]]:
    """Group threads into lists to read together. A long thread is a list of its own."""
    page: list[Any] = []
    size = length = 0
    for row in rows:
        is_full = len(page) == _THREADS_AT_ONCE or _is_too_much(
            size + row.size, length + row.length
        )
        if page and (is_full or page[0].source != row.source):
            yield page
            page, size, length = [], 0, 0
        page.append(row)
        size += row.size
        length += row.length
    if page:
        yield page


def _short_threads(database: Database, page: list[Any], scope: Scope) -> Iterator[StoredThread]:
    source, ids = page[0].source, [row.id for row in page]
    linked = _Links(database, source, ids)
    by_thread = defaultdict(list)
    for post in _posts(database, source, _post.thread_id.in_(ids), linked, scope):
        by_thread[post.thread_id].append(post)
    for row in page:
        placed = _placed(by_thread.pop(row.id, []), scope)
        yield _thread(row, linked, [_at(*each) for each in placed])


def _long_thread(database: Database, page: list[Any], scope: Scope) -> Iterator[StoredThread]:
    [row] = page
    query = sa.select(*_PLACE_COLUMNS, post_length(posts).label("length"))
    query = query.where(_post.source == row.source, _post.thread_id == row.id)
    placed = _placed(database.rows(query), scope)
    places = [TreePosition(post.id, at, depth, post.length) for post, at, depth in placed]
    lazy = LazyPosts(places, partial(_load, database, scope, row.source, row.id))
    yield _thread(row, _Links(database, row.source, [row.id], [""]), lazy)


def _load(
    database: Database, scope: Scope, source: str, thread_id: str, places: list[TreePosition]
) -> list[StoredPost]:
    ids = [place.id for place in places]
    linked = _Links(database, source, [thread_id], ids)
    found = {post.id: post for post in _posts(database, source, _post.id.in_(ids), linked, scope)}
    return [_at(found[key], at, depth) for key, at, depth, _ in places if key in found]


def _posts(
    database: Database, source: str, which: Any, linked: "_Links", scope: Scope
) -> list[StoredPost]:
    found, quoting = [], []
    for row in database.rows(sa.select(*_POST_COLUMNS).where(_post.source == source, which)):
        *leading, zone_error_hours, own_text, quotes = row
        values: tuple[Any, ...] = (*leading, [], zone_error_hours, own_text, [])
        post = StoredPost(*values)
        post.meta = post.meta or {}
        post.links = linked.of(post.thread_id, post.id)
        post.files = linked.files.get(post.id, [])
        found.append(post)
        if quotes:
            post.quotes = quotations(quotes)
            quoting.append((post, quotes))
    if scope.withhold_deleted:
        withhold_quotations(database, source, quoting)
    return found


def _placed(thread_posts: list[Any], scope: Scope) -> Iterator[tuple[Any, int, int]]:
    """Yield each post in scope with its position and depth.

    They are worked out here if an interrupted harvest has not stored them yet.
    """
    if any(post.position is None for post in thread_posts):
        tree = enumerate(in_tree_order(thread_posts))
        return ((post, at, depth) for at, (post, depth) in tree if scope.keeps(post))
    thread_posts.sort(key=lambda post: (post.position, post.id))
    return ((post, post.position, post.depth) for post in thread_posts if scope.keeps(post))


def _at(post: StoredPost, position: int, depth: int) -> StoredPost:
    post.position, post.depth = position, depth
    return post


def _thread(row: Any, linked: "_Links", thread_posts: Sequence[StoredPost]) -> StoredThread:
    return StoredThread(
        source=row.source,
        id=row.id,
        forum_id=row.forum_id,
        forum=row.forum,
        title=row.title,
        url=row.url,
        started_at=row.started_at,
        meta=row.meta or {},
        links=linked.of(row.id, ""),
        archived=linked.captures(row.id, "", row.url),
        posts=thread_posts,
    )


class _Links:
    """Some threads' files and links, with captures. A thread's own links have the post id ''."""

    def __init__(
        self, database: Database, source: str, thread_ids: list[str], post_ids: Sequence[str] = ()
    ) -> None:
        def rows(table: sa.Table, order: str, *names: str) -> list[Any]:
            link = table.c
            query = sa.select(link.thread_id, link.post_id, link.url, *(link[n] for n in names))
            query = query.where(link.source == source, link.thread_id.in_(thread_ids))
            query = query.where(link.post_id.in_(post_ids)) if post_ids else query
            return database.rows(query.order_by(link[order]))

        self._urls = defaultdict(list)
        for thread_id, post_id, url in rows(links, "position"):
            self._urls[thread_id, post_id].append(url)
        self._captures = defaultdict(list)
        for row in rows(archive_links, "archive", *(field.name for field in fields(Archived))):
            self._captures[row[:3]].append(Archived(*row[3:]))
        self.files = defaultdict(list)
        for row in rows(files, "position", *(field.name for field in fields(StoredFile)[1:])):
            self.files[row.post_id].append(StoredFile(*row[2:]))

    def of(self, thread_id: str, post_id: str) -> list[Link]:
        urls = self._urls.get((thread_id, post_id), ())
        return [Link(url, self.captures(thread_id, post_id, url)) for url in urls]

    def captures(self, thread_id: str, post_id: str, url: str | None) -> list[Archived]:
        return self._captures.get((thread_id, post_id, url), [])
