"""Finds out which thread a gap, or a task that was never run, belongs to."""

import re
from collections import defaultdict
from collections.abc import Iterator

import sqlalchemy as sa

from indexwalk.page import Kind
from indexwalk.urls.engines import known_thread_id
from indexwalk.urls.places import guess_place
from storage.database import Database
from storage.queue.tasks import TaskState
from storage.schema import gaps, tasks

_IN_TASK_KEY = re.compile(r"\b(?:thread|topic|discussion|story|missing)[: ]([^: ]+)")
_IN_API_ADDRESS = re.compile(r"/(?:comments/|questions/|items?/|item\?id=)(\w+)")
_INTERRUPTED = "the harvest stopped before it had read all of this thread"
_MOST_REASONS = 5
MOST_GAPS_LISTED = 200  # For each reason, on the page about what is missing.


def thread_gaps(database: Database, only: str = "") -> dict[tuple[str, str], list[str]]:
    """Return why posts are missing, by source and thread id. `only` is the one id of interest."""
    reasons: dict[tuple[str, str], list[str]] = defaultdict(list)
    for source, thread_id, why in _reasons(database, only):
        if not thread_id:
            continue
        known = reasons[source, thread_id]
        if why not in known and len(known) < _MOST_REASONS:
            known.append(why)
    return dict(reasons)


def _reasons(database: Database, only: str) -> Iterator[tuple[str, str | None, str]]:
    gap, task = gaps.c, tasks.c
    names_it = gap.task.contains(only, autoescape=True) | gap.url.contains(only, autoescape=True)
    for row in database.stream(sa.select(gaps).where(names_it).order_by(gap.url, gap.reason)):
        why = f"{row.reason} ({row.detail})" if row.detail else row.reason
        yield row.source, thread_of_gap(row.task, row.url), why
    is_left = task.state.in_([TaskState.PENDING.value, TaskState.WAITING.value])
    left = sa.select(task.source, task.key).where(is_left, task.key.contains(only, autoescape=True))
    for source, key in database.stream(left):
        yield source, _named_in(key), _INTERRUPTED


def thread_of_gap(task_key: str, url: str) -> str | None:
    """Return the id of the thread that a gap is in, if its task or its address names one."""
    return _named_in(task_key) or _thread_at(url)


def _named_in(task_key: str) -> str | None:
    found = _IN_TASK_KEY.search(task_key)
    return found[1] if found else None


def _thread_at(url: str) -> str | None:
    if found := _IN_API_ADDRESS.search(url):
        return found[1]
    if known := known_thread_id(url):
        return known
    place = guess_place(url) if "://" in url else None
    return place[1] if place and place[0] == Kind.THREAD else None
