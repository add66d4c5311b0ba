"""Puts nested replies in order, and works out their depth."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from slicecore.progress import Step
from slicecore.window import END
from storage.database import Database
from storage.schema import all_posts
from storage.statements import BulkStatement

_POSTS_PER_COMMIT = 5000


class _Node(NamedTuple):
    """A post's place in its tree. A tuple is read many times as fast as a database row."""

    id: str
    parent_id: str | None
    opening: bool
    created_at: datetime | None


def in_tree_order(posts: Sequence[Any]) -> Iterator[tuple[Any, int]]:
    """Yield each post with its depth: a post, then its replies, oldest first.

    A reply whose parent is missing stands at depth 1. Loops of parents are cut.
    """
    by_age = sorted(posts, key=lambda p: (not p.opening, p.created_at or END, len(p.id), p.id))
    present = {post.id for post in posts}
    replies = defaultdict(list)
    for post in by_age:
        replies[post.parent_id if post.parent_id in present else None].append(post)
    placed = set()
    for root in replies[None] + by_age:
        stack = [(root, int(root.parent_id is not None))]
        while stack:
            post, depth = stack.pop()
            if post.id not in placed:
                placed.add(post.id)
                yield post, depth
                stack += [(reply, depth + 1) for reply in reversed(replies.get(post.id, ()))]


def arrange_threads(database: Database, source: str) -> None:
    """Give a position and depth to every post of the threads in which one lacks them."""
    post = all_posts.c
    own = (post.source == sa.bindparam("of_source"), post.id == sa.bindparam("of_post"))
    columns = ["position", "depth", "of_source", "of_post"]
    place = BulkStatement(database, all_posts.update().where(*own), columns)
    step = Step(f"Putting the replies of {source} in order", unit="posts")
    after = ""
    while thread_ids := _unarranged(database, source, after):
        after = thread_ids[-1]
        places = list(_places(database, source, thread_ids))
        with database.transaction() as connection:
            place.run(connection, places)
        step.advance(len(places))


def disarrange_shared_places(connection: sa.Connection) -> None:
    """Clear the positions in threads where a merge gave two posts the same one."""
    post = all_posts.c
    clashing = (
        sa.select(post.source, post.thread_id)
        .group_by(post.source, post.thread_id)
        .having(sa.func.count(post.position.distinct()) < sa.func.count())
    )
    in_them = sa.tuple_(post.source, post.thread_id).in_(clashing)
    connection.execute(all_posts.update().where(in_them).values(position=None, depth=None))


def _unarranged(database: Database, source: str, after: str) -> list[str]:
    post = all_posts.c
    query = sa.select(post.thread_id).where(
        post.source == source, post.thread_id > after, post.position.is_(None)
    )
    rows = database.rows(query.order_by(post.thread_id).limit(_POSTS_PER_COMMIT))
    return list(dict.fromkeys(row.thread_id for row in rows))


def _places(database: Database, source: str, thread_ids: list[str]) -> Iterator[tuple[Any, ...]]:
    post = all_posts.c
    query = sa.select(post.thread_id, post.id, post.parent_id, post.opening, post.created_at)
    threads = defaultdict(list)
    for row in database.rows(query.where(post.source == source, post.thread_id.in_(thread_ids))):
        threads[row[0]].append(_Node(*row[1:]))
    for posts in threads.values():
        for position, (row, depth) in enumerate(in_tree_order(posts)):
            yield position, depth, source, row.id
