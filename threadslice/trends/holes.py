"""Works out which dates a snapshot's gaps touch. A gap is stored with an address, not with dates."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

import sqlalchemy as sa

from slicecore.records import Reason
from slicecore.window import BEGINNING, END, Window
from storage.database import Database
from storage.read.summary import incomplete_sources
from storage.schema import all_posts, all_threads, gaps
from threadslice.web.pages.missing import thread_of_gap

_TIME = r"(\d{4}-\d\d-\d\dT[\d:]{8}Z)"
# As `Coverage.silences` words them. A gap lists only the first five.
_SILENCE = re.compile(rf"(before|after|between|from) {_TIME}(?: (?:and|to) {_TIME})?")
_SILENCES_LISTED = 5
_SECOND = timedelta(seconds=1)
_post, _thread = all_posts.c, all_threads.c


class Hole(NamedTuple):
    """A time in which posts are known to be missing, or only may be. No `forum_id` means any."""

    source: str
    span: Window = Window()
    is_known: bool = False
    forum_id: str | None = None


def find_holes(database: Database) -> Iterator[Hole]:
    """Yield the holes of every source. A gap that cannot be dated may touch any time."""
    in_threads: Counter[tuple[str, str]] = Counter()
    for gap in database.stream(sa.select(gaps)):
        if gap.reason == Reason.NOT_COVERED and _SILENCE.search(gap.detail):
            yield from _silences(gap.source, gap.detail)
        elif thread_id := thread_of_gap(gap.task, gap.url):
            in_threads[gap.source, thread_id] += 1
        else:
            yield Hole(gap.source)
    for (source, thread_id), count in in_threads.items():
        yield from _in_thread(database, source, thread_id, count)
    yield from map(Hole, incomplete_sources(database))


def _silences(source: str, detail: str) -> Iterator[Hole]:
    found = _SILENCE.findall(detail)
    for word, first, second in found:
        moment = datetime.fromisoformat(first)
        if word == "before":
            yield Hole(source, Window(BEGINNING, moment), is_known=True)
        else:
            end = datetime.fromisoformat(second) if second else END
            yield Hole(source, Window(moment + _SECOND, end), is_known=True)
    if len(found) >= _SILENCES_LISTED:
        yield Hole(source, Window(moment, END))


def _in_thread(database: Database, source: str, thread_id: str, gap_count: int) -> Iterator[Hole]:
    """Date a missing page by the posts around it. Any other gap may lie anywhere after the start."""
    described = sa.select(_thread.started_at, _thread.forum_id)
    rows = database.rows(described.where(_thread.source == source, _thread.id == thread_id))
    started_at, forum_id = rows[0] if rows else (None, None)
    query = sa.select(_post.position, _post.created_at).order_by(_post.position)
    query = query.where(_post.source == source, _post.thread_id == thread_id)
    placed = database.rows(query.where(_post.position.is_not(None)))
    jumps = [
        sorted((before.created_at, after.created_at))
        for before, after in pairwise(placed)
        if after.position > before.position + 1 and before.created_at and after.created_at
    ]
    for start, end in jumps:
        yield Hole(source, Window(start, end + _SECOND), True, forum_id)
    if gap_count > len(jumps):
        yield Hole(source, Window(started_at or BEGINNING, END), False, forum_id)
