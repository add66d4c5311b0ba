"""Counts that describe the selection. The database does the counting, so memory stays flat."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from slicecore.urls import site_or_empty
from storage.database import Database
from storage.read.query import PostQuery
from storage.read.taken_down import opening_is_deleted
from storage.read.trends import author_key, count_posts
from storage.schema import archive_links, forums, links, posts, threads
from storage.scratch import SortedFile

_count, _post, _thread = sa.func.count(), posts.c, threads.c
_link, _held = links.c, archive_links.c


@dataclass
class PostCounts:
    outside_window: int
    undated: int
    deleted: int
    authors: int
    precisions: dict[str, int]


@dataclass
class Domain:
    name: str
    links: int
    archived: int


@dataclass
class LinkCounts:
    """A link is a URL in one post or thread. `archives` has each one's exact and other matches."""

    links: int
    archived: int
    domains: int
    top_domains: list[Domain]
    archives: dict[str, Counter[str]]
    threads_archived: int


def posts_per_day(database: Database) -> dict[str, dict[date, int]]:
    days: dict[str, dict[date, int]] = defaultdict(dict)
    for cell, count in count_posts(database, PostQuery().found(database), "day", "source").items():
        days[str(cell.source)][cell.day] = count
    return dict(days)


def thread_sizes(database: Database) -> dict[int, int]:
    """Return how many threads have each number of posts, smallest first."""
    each = sa.select(_count.label("size")).select_from(posts)
    sizes = each.group_by(_post.source, _post.thread_id).subquery()
    query = sa.select(sizes.c.size, _count).group_by(sizes.c.size).order_by(sizes.c.size)
    return dict(map(tuple, database.rows(query)))


def post_counts(database: Database, keep_deleted: bool) -> PostCounts:
    undated = _post.created_at.is_(None)
    parts = (~_post.in_window & ~undated, undated, _post.deleted)
    query = sa.select(_post.date_precision, _count, *(_count.filter(part) for part in parts))
    rows = database.rows(query.group_by(_post.date_precision))
    outside, without_date, deleted = (sum(row[at] for row in rows) for at in (2, 3, 4))
    author = author_key(_post, keep_deleted)
    [(authors,)] = database.rows(sa.select(sa.func.count(author.distinct())))
    precisions = dict(sorted((row[0], row[1]) for row in rows if row[0]))
    return PostCounts(outside, without_date, deleted, authors, precisions)


def top_forums(database: Database, most: int) -> list[Any]:
    """Return the largest forums, as rows of `source`, `name`, `threads` and `posts`."""
    of_thread = (_post.source == _thread.source) & (_post.thread_id == _thread.id)
    in_forum = (forums.c.source == _thread.source) & (forums.c.id == _thread.forum_id)
    name = sa.func.coalesce(forums.c.name, _thread.forum_id).label("name")
    counts = (sa.func.count(_thread.id.distinct()).label("threads"), _count.label("posts"))
    query = sa.select(_thread.source, name, *counts).join(posts, of_thread)
    query = query.outerjoin(forums, in_forum).where(_thread.forum_id.is_not(None))
    query = query.group_by(_thread.source, _thread.forum_id, forums.c.name)
    return database.rows(
        query.order_by(_count.desc(), _thread.source, _thread.forum_id).limit(most)
    )


def link_counts(database: Database, most: int, keep_deleted: bool) -> LinkCounts:
    same = sa.and_(
        *(_link[name] == _held[name] for name in ("source", "thread_id", "post_id", "url"))
    )
    is_shown = _is_selected(keep_deleted)
    query = sa.select(_link.url, sa.exists().where(same)).where(is_shown)
    counts = LinkCounts(0, 0, 0, [], defaultdict(Counter), _threads_archived(database))
    with SortedFile() as by_domain:
        for url, is_archived in database.stream(query):
            counts.links += 1
            counts.archived += is_archived
            by_domain.add(
                f"{site_or_empty(url) or '(no host)'} {counts.links}", "found" * is_archived
            )
        _rank_domains(by_domain, counts, most)
    matches = sa.select(_held.archive, _held.match, _count).join(links, same).where(is_shown)
    for archive, match, count in database.rows(matches.group_by(_held.archive, _held.match)):
        counts.archives[archive][match] = count
    return counts


def _is_selected(keep_deleted: bool) -> Any:
    """Return SQL for whether a link is selected: the table also has those of other posts."""
    of_post = sa.exists().where(_post.source == _link.source, _post.id == _link.post_id)
    of_thread = sa.exists().where(_thread.source == _link.source, _thread.id == _link.thread_id)
    if not keep_deleted:
        of_post = of_post.where(~_post.deleted)
        of_thread = of_thread.where(~opening_is_deleted(_thread.source, _thread.id))
    return of_post | ((_link.post_id == "") & of_thread)


def _threads_archived(database: Database) -> int:
    own = (_held.source == _thread.source, _held.thread_id == _thread.id, _held.post_id == "")
    is_held = sa.exists().where(*own, _held.url == _thread.url)
    return int(database.rows(sa.select(_count).select_from(threads).where(is_held))[0][0])


def _rank_domains(by_domain: SortedFile, counts: LinkCounts, most: int) -> None:
    for name, group in groupby(by_domain, lambda item: item[0].rpartition(" ")[0]):
        found = Counter(value for _, value in group)
        counts.domains += 1
        counts.top_domains.append(Domain(name, found.total(), found["found"]))
        counts.top_domains.sort(key=lambda domain: -domain.links)
        del counts.top_domains[most:]
