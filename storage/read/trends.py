"""Counts the posts of `PostQuery.found`, and their authors, by period."""

from collections import Counter
from datetime import date, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from storage.database import Database

# How much of a day names the period, and what completes the period's first day.
_PREFIXES = {"day": (10, ""), "month": (7, "-01"), "year": (4, "-01-01")}
_GROUPS = {None: [], "source": ["source"], "forum": ["source", "forum_id"]}


class Cell(NamedTuple):
    """A period by its first day, in UTC. `source` and `forum_id` are set if they are told apart."""

    day: date
    source: str | None = None
    forum_id: str | None = None


class PeriodCounts(NamedTuple):
    posts: int = 0
    authors: int = 0


def count_posts(
    database: Database, found: sa.Subquery, by: str, split: str | None
) -> Counter[Cell]:
    """Count the dated posts. The database counts by day, since its index is in that order."""
    keys = found.c["day", *_GROUPS[split]]
    days = sa.select(sa.func.count(), *keys).where(found.c.day.is_not(None)).group_by(*keys)
    totals: Counter[Cell] = Counter()
    for count, day, *group in database.stream(days):
        totals[Cell(first_day(date.fromisoformat(day), by), *group)] += count
    return totals


def count_posts_and_authors(
    database: Database, found: sa.Subquery, by: str, split: str | None, keep_deleted: bool
) -> dict[Cell, PeriodCounts]:
    post = found.c
    keys = [_first_day_in_sql(database, post.day, by).label("period")]
    keys += [post[name].label(f"of_{name}") for name in _GROUPS[split]]
    authors = sa.func.count(author_key(post, keep_deleted).distinct())
    query = sa.select(sa.func.count(), authors, *keys).where(post.created_at.is_not(None))
    rows = database.rows(query.group_by(*(sa.text(key.name) for key in keys)))
    return {
        Cell(date.fromisoformat(str(day)), *group): PeriodCounts(count, distinct)
        for count, distinct, day, *group in rows
    }


def first_day(day: date, by: str) -> date:
    """Return the day on which a day's week, month or year begins."""
    if by == "week":
        return day - timedelta(day.weekday())
    if by == "year":
        return day.replace(month=1, day=1)
    return day.replace(day=1) if by == "month" else day


def author_key(post: Any, keep_deleted: bool) -> sa.ColumnElement[Any]:
    """Return SQL that tells authors apart. A guest called `7` is not the member with that id."""
    key = post.source + sa.func.coalesce("\nid " + post.author_id, "\nname " + post.author)
    return key if keep_deleted else sa.case((~post.deleted, key))


def _first_day_in_sql(database: Database, day: Any, by: str) -> sa.ColumnElement[Any]:
    if by != "week":
        length, rest = _PREFIXES[by]
        return sa.func.substr(day, 1, length, type_=sa.Text) + rest
    if database.path:
        return sa.func.date(day, "-6 days", "weekday 1")
    return sa.func.date(sa.func.date_trunc(by, sa.cast(day, sa.DateTime)))
