"""Counts a trend: for each search and each group of posts, a point for every period."""

from bisect import bisect_left, bisect_right
from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import IO, TYPE_CHECKING, Any

import sqlalchemy as sa

from slicecore.errors import UsageError
from slicecore.window import BEGINNING, END, Select, Selection, Window
from storage.database import Database
from storage.read.query import PostQuery
from storage.read.trends import Cell, PeriodCounts, count_posts, count_posts_and_authors
from storage.schema import forums, threads
from storage.write.selection import stored_selection
from storage.write.sources import with_posts
from threadslice.exports.frames import data_frame
from threadslice.exports.rows import write_table
from threadslice.trends.holes import Hole, find_holes
from threadslice.trends.periods import Period, checked_unit, periods_of

if TYPE_CHECKING:
    from pandas import DataFrame

KNOWN, POSSIBLE = "known", "possible"
_GROUP_COLUMNS = {None: [], "source": ["source"], "forum": ["source", "forum", "forum_id"]}
_MOST_POINTS = 500_000
# A source and a forum's id. Each is None where the trend does not tell them apart.
_Group = tuple[str | None, str | None]


@dataclass(frozen=True, slots=True)
class TrendPoint:
    """Of the `posts` from `start` up to `end`, `hits` match, and `authors` people wrote those.

    `gap` is `known` or `possible` if posts are or may be missing. `partial` says that the dates
    cut the period short.
    """

    period: str
    posts: int
    hits: int
    share: float
    authors: int
    gap: str | None
    partial: bool
    start: datetime
    end: datetime
    query: str | None
    source: str | None
    forum: str | None
    forum_id: str | None


@dataclass(frozen=True)
class Trend:
    """`series` has the points of each search and group. `notes` say how to read them."""

    by: str
    split: str | None
    series: list[list[TrendPoint]]
    notes: list[str]

    @property
    def points(self) -> list[TrendPoint]:
        return [point for points in self.series for point in points]

    @property
    def columns(self) -> list[str]:
        counts = ["posts", "hits", "share", "authors", "gap", "partial"]
        return ["period", "query", *_GROUP_COLUMNS[self.split], *counts]

    def rows(self) -> list[dict[str, Any]]:
        """Return the points as `--json` prints them."""
        columns = self.columns
        return [{name: getattr(point, name) for name in columns} for point in self.points]

    def write_csv(self, file: IO[bytes]) -> None:
        write_table(file, self.columns, (row.values() for row in self.rows()))

    def dataframe(self) -> "DataFrame":
        """Return `rows` as a pandas DataFrame."""
        return data_frame(self.rows(), self.columns)


def count_trend(
    database: Database, query: PostQuery, by: str = "month", split: str | None = None
) -> Trend:
    """Count each of the query's searches among the posts that its other filters keep."""
    by, split = checked_unit(by), _checked_split(split)
    selection = stored_selection(database) or Selection()
    span = _span(database, query, selection.window)
    among = replace(query, match=(), dates=span)
    periods, groups = periods_of(span, by), _groups(database, query, split)
    if len(periods) * len(groups) * max(len(query.match), 1) > _MOST_POINTS:
        raise UsageError(
            f"The trend would have over {_MOST_POINTS:,} rows. Choose longer periods, or filter."
        )
    holes = [hole for hole in set(find_holes(database)) if _concerns(hole, query)]
    marks = {group: _gap_marks(periods, group, holes, selection.window) for group in groups}

    totals = count_posts(database, among.found(database), by, split)
    series = []
    for search in query.match or [None]:
        found = replace(among, match=(search,) if search else ()).found(database)
        hits = count_posts_and_authors(database, found, by, split, query.keep_deleted)
        for (source, forum_id), forum in groups.items():
            points = []
            for period, gap in zip(periods, marks[source, forum_id], strict=True):
                cell = Cell(period.first_day, source, forum_id)
                total, hit = totals[cell], hits.get(cell, PeriodCounts())
                share = hit.posts / total if total else 0.0
                counts = (total, hit.posts, share, hit.authors, gap, period.is_partial)
                dates = (period.span.start, period.span.end)
                labels = (search, source, forum, forum_id)
                points.append(TrendPoint(period.name, *counts, *dates, *labels))
            series.append(points)
    return Trend(by, split, series if periods else [], _notes(selection, bool(totals)))


def _checked_split(split: str | None) -> str | None:
    name = split.strip().lower().removesuffix("s") if split else None
    if name not in _GROUP_COLUMNS:
        raise UsageError(f"--split: cannot split by {split!r}: use source or forum")
    return name


def _span(database: Database, query: PostQuery, window: Window) -> Window:
    """Return the dates asked for, or else the window's, or else those of the posts."""
    asked = query.dates or Window()
    start = window.start if asked.start == BEGINNING else asked.start
    end = window.end if asked.end == END else asked.end
    if start != BEGINNING and end != END:
        if start >= end:
            raise UsageError(f"Those dates lie outside the snapshot's window, {window}.")
        return Window(start, end)
    moment = replace(query, match=()).found(database).c.created_at
    [(first, last)] = database.rows(sa.select(sa.func.min(moment), sa.func.max(moment)))
    if first is None:
        return Window(BEGINNING, BEGINNING)
    midnight = {"hour": 0, "minute": 0, "second": 0}
    return Window(
        first.replace(**midnight) if start == BEGINNING else start,
        last.replace(**midnight) + timedelta(1) if end == END else end,
    )


def _groups(database: Database, query: PostQuery, split: str | None) -> dict[_Group, str | None]:
    """Return the groups, each with its forum's name."""
    if split is None:
        return {(None, None): None}
    if split == "source":
        return {(name, None): None for name in sorted(query.sources or with_posts(database))}
    thread = threads.c
    in_forum = (forums.c.source == thread.source) & (forums.c.id == thread.forum_id)
    used = sa.select(thread.source, thread.forum_id, forums.c.name).outerjoin(forums, in_forum)
    rows = sorted(database.rows(used.distinct()), key=lambda row: [each or "" for each in row])
    return {
        (source, forum_id): name or forum_id
        for source, forum_id, name in rows
        if _concerns(Hole(source, forum_id=forum_id), query) and (forum_id or not query.forums)
    }


def _concerns(hole: Hole, query: PostQuery) -> bool:
    if query.sources and hole.source not in query.sources:
        return False
    return not query.forums or any(_touches(hole, forum) for forum in query.forums)


def _touches(hole: Hole, group: _Group) -> bool:
    source, forum_id = group
    is_same_forum = forum_id is None or hole.forum_id in (None, forum_id)
    return source in (None, hole.source) and is_same_forum


def _gap_marks(
    periods: list[Period], group: _Group, holes: list[Hole], harvested: Window
) -> list[str | None]:
    """Mark each period by the surest hole that touches it. Outside the window, all is a hole."""
    spans = [(hole.span, hole.is_known) for hole in holes if _touches(hole, group)]
    spans += [(Window(BEGINNING, harvested.start), True), (Window(harvested.end, END), True)]
    changes: Counter[tuple[int, bool]] = Counter()
    for span, is_known in spans:
        first = bisect_right(periods, span.start, key=lambda period: period.span.end)
        after = bisect_left(periods, span.end, key=lambda period: period.span.start)
        if first < after:
            changes.update({(first, is_known): 1, (after, is_known): -1})
    marks: list[str | None] = []
    known = possible = 0
    for at in range(len(periods)):
        known += changes[at, True]
        possible += changes[at, False]
        marks.append(KNOWN if known else POSSIBLE if possible else None)
    return marks


def _notes(selection: Selection, has_posts: bool) -> list[str]:
    notes = [] if has_posts else ["No post was written at these dates, with these filters."]
    if selection.mode == Select.STARTED and selection.window != Window():
        notes.append(
            "Only threads begun in the window were harvested, so early periods lack the replies "
            "to older threads."
        )
    if selection.match:
        notes.append("Only matching threads were harvested, so a share is of their posts alone.")
    return notes
