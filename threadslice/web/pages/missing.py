"""Says what a snapshot leaves out: by its selection, by its gaps, or by tasks never run."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta

import sqlalchemy as sa

from slicecore.window import Select, Window
from storage.database import Database
from storage.queue.tasks import is_left
from storage.schema import gaps, tasks
from storage.write.selection import stored_selection
from threadslice.trends.holes import thread_of_gap

_INTERRUPTED = "the harvest stopped before it had read all of this thread"
_SELECTED = {
    Select.STARTED: "the threads begun",
    Select.ACTIVE: "the threads with a post",
    Select.POSTS: "the posts written",
}
_MOST_REASONS = 5
MOST_GAPS_LISTED = 200  # For each reason, on the page about what is missing.


def selection_in_words(database: Database) -> str:
    selection = stored_selection(database)
    if selection is None:
        return "Nothing has been harvested yet."
    window = selection.window
    last_day = (window.end - timedelta(seconds=1)).date()
    dates = f"{_SELECTED[selection.mode]} from {window.start.date()} to {last_day}"
    topic = " Only threads with certain words were kept." if selection.match else ""
    return f"The harvest took {'all dates' if window == Window() else dates}.{topic}"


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
    left = sa.select(task.source, task.key).where(is_left, task.key.contains(only, autoescape=True))
    for source, key in database.stream(left):
        yield source, thread_of_gap(key), _INTERRUPTED
