"""Works out which dates the gaps touch. A gap is stored with an address, not with dates."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

import sqlalchemy as sa

from slicecore.records import Reason
from slicecore.window import BEGINNING, END, Window, from_epoch
from storage.database import Database
from storage.read.summary import source_statuses
from storage.schema import all_posts, all_threads, gaps, sources

_IN_TASK_KEY = re.compile(r"\b(?:thread|topic|discussion|story|missing)[: ]([^: ]+)")
_IN_API_ADDRESS = re.compile(r"/(?:comments/|questions/|items?/|item\?id=)(\w+)")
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
    for status in source_statuses(database, most_gaps=0, counts_posts=False):
        # `status` adds a gap of its own for a failed check, where no other gap explains it.
        if status.state == "unfinished" or status.gap_list:
            yield Hole(status.name)
    # A window may reach past the harvest, which cannot hold what was written later.
    for name, began_at in database.rows(sa.select(sources.c.name, sources.c.began_at)):
        if began_at:
            yield Hole(name, Window(from_epoch(began_at), END), is_known=True)


def thread_of_gap(task_key: str, url: str = "") -> str | None:
    """Return the id of the thread that a gap's task or address names."""
    if found := _IN_TASK_KEY.search(task_key) or _IN_API_ADDRESS.search(url):
        return found[1]
    if "://" not in url:
        return None
    from indexwalk.urls.places import guess_thread_id

    return guess_thread_id(url)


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
    """Date a missing page by the posts around it. Another gap may lie anywhere after the start."""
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
