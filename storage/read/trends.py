"""Counts posts and their authors by period, for `trend` and the report."""

from collections import Counter
from datetime import date, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from slicecore.window import Select, Selection, Window
from storage.database import Database
from storage.read.query import PostQuery
from storage.schema import all_posts, all_threads, posts

_post, _thread = posts.c, all_threads.c
# How much of a time as SQLite holds it names the period, and what completes its first day.
_PREFIXES = {"day": (10, ""), "month": (7, "-01"), "year": (4, "-01-01")}
_GROUPS = {None: [], "source": [_thread.source], "forum": [_thread.source, _thread.forum_id]}


class Cell(NamedTuple):
    """A period by its first day, in UTC. `source` and `forum_id` are set if they are told apart."""

    day: date
    source: str | None = None
    forum_id: str | None = None


class PeriodCounts(NamedTuple):
    posts: int = 0
    authors: int = 0


def tally_by_period(
    database: Database,
    condition: sa.ColumnElement[bool],
    by: str,
    split: str | None = None,
    authors: sa.ColumnElement[Any] | None = None,
) -> dict[Cell, PeriodCounts]:
    """Count the dated posts that meet a condition, and the distinct values of `authors`."""
    keys = [_first_day_in_sql(database, by).label("period")]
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
        Cell(date.fromisoformat(str(day)), *group): PeriodCounts(count, distinct)
        for count, distinct, day, *group in rows
    }


def count_by_period(
    database: Database, query: PostQuery, selection: Selection, by: str, split: str | None
) -> dict[Cell, PeriodCounts]:
    """Count the posts of a query that has no search, but not their authors.

    Where the slice has every post of its threads at these dates, SQLite need only read an index.
    """
    dates = query.dates or Window()
    earliest = selection.window.start if selection.mode == Select.POSTS else dates.start
    is_untrimmed = Window(earliest, selection.horizon).covers(dates)
    if not database.path or not is_untrimmed or query.authors or query.author_ids:
        return tally_by_period(database, query.condition(database), by, split)
    post = all_posts.c
    in_thread = (post.source == _thread.source) & (post.thread_id == _thread.id)
    at_the_dates = (post.created_at >= dates.start) & (post.created_at < dates.end)
    keys = [sa.func.substr(post.created_at, 1, len("2012-02-01")).label("day"), *_GROUPS[split]]
    # An outer join makes SQLite go through the threads, and not look one up for each post.
    days = sa.select(sa.func.count(), *keys).select_from(all_threads)
    days = days.outerjoin(all_posts, in_thread & at_the_dates).where(_thread.selected)
    if query.sources:
        days = days.where(_thread.source.in_(query.sources))
    if query.forums:
        days = days.where(sa.tuple_(_thread.source, _thread.forum_id).in_(sorted(query.forums)))
    totals: Counter[Cell] = Counter()
    for count, day, *group in database.stream(days.group_by(*keys)):
        if day:
            totals[Cell(first_day(date.fromisoformat(day), by), *group)] += count
    return {cell: PeriodCounts(count) for cell, count in totals.items()}


def first_day(day: date, by: str) -> date:
    """Return the day on which a day's week, month or year begins."""
    if by == "week":
        return day - timedelta(day.weekday())
    if by == "year":
        return day.replace(month=1, day=1)
    return day.replace(day=1) if by == "month" else day


def author_key(keep_deleted: bool) -> sa.ColumnElement[Any]:
    """Return SQL that tells authors apart. A guest called `7` is not the member with that id."""
    key = _post.source + sa.func.coalesce("\nid " + _post.author_id, "\nname " + _post.author)
    return key if keep_deleted else sa.case((~_post.deleted, key))


def _first_day_in_sql(database: Database, by: str) -> sa.ColumnElement[Any]:
    moment = _post.created_at
    if not database.path:
        return sa.func.date(sa.func.date_trunc(by, sa.func.timezone("UTC", moment)))
    if by == "week":
        return sa.func.date(moment, "-6 days", "weekday 1")
    length, rest = _PREFIXES[by]
    return sa.func.substr(moment, 1, length, type_=sa.Text) + rest
