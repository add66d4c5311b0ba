"""Counts posts and their authors by period, for `trend` and the report."""

from datetime import date
from typing import Any, NamedTuple

import sqlalchemy as sa

from storage.database import Database
from storage.schema import all_threads, posts

_post, _thread = posts.c, all_threads.c
# How much of a time as SQLite holds it names the period, and what completes its first day.
_PREFIXES = {"day": (10, ""), "month": (7, "-01"), "year": (4, "-01-01")}


class Cell(NamedTuple):
    """A period by its first day, in UTC. `source` and `forum_id` are set if they are told apart."""

    day: date
    source: str | None = None
    forum_id: str | None = None


class Tally(NamedTuple):
    posts: int = 0
    authors: int = 0


def tally_by_period(
    database: Database,
    condition: sa.ColumnElement[bool],
    by: str,
    split: str | None = None,
    authors: sa.ColumnElement[Any] | None = None,
) -> dict[Cell, Tally]:
    """Count the dated posts that meet a condition, and the distinct values of `authors`."""
    keys = [_first_day(database, by).label("period")]
    if split:
        keys.append(_post.source.label("of_source"))
    if split == "forum":
        of_post = (_thread.source == _post.source, _thread.id == _post.thread_id)
        forum_id = sa.select(_thread.forum_id).where(*of_post).correlate(posts)
        keys.append(forum_id.scalar_subquery().label("of_forum"))
    people = sa.literal(0) if authors is None else sa.func.count(authors.distinct())
    query = sa.select(sa.func.count(), people, *keys).where(
        _post.created_at.is_not(None), condition
    )
    rows = database.rows(query.group_by(*(sa.text(key.name) for key in keys)))
    return {
        Cell(date.fromisoformat(str(day)), *group): Tally(count, distinct)
        for count, distinct, day, *group in rows
    }


def author_key(keep_deleted: bool) -> sa.ColumnElement[Any]:
    """Return SQL that tells authors apart. A guest called `7` is not the member with that id."""
    key = _post.source + sa.func.coalesce("\nid " + _post.author_id, "\nname " + _post.author)
    return key if keep_deleted else sa.case((~_post.deleted, key))


def _first_day(database: Database, by: str) -> sa.ColumnElement[Any]:
    moment = _post.created_at
    if not database.path:
        return sa.func.date(sa.func.date_trunc(by, sa.func.timezone("UTC", moment)))
    if by == "week":
        return sa.func.date(moment, "-6 days", "weekday 1")
    length, rest = _PREFIXES[by]
    return sa.func.substr(moment, 1, length, type_=sa.Text) + rest
