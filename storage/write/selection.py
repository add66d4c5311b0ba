"""The snapshot's window, and the one rule that decides which threads are selected."""

from dataclasses import replace
from datetime import datetime, timedelta

import sqlalchemy as sa

from slicecore.errors import UsageError
from slicecore.window import (
    BEGINNING,
    SUMMER_TIME_HOURS,
    UNKNOWN_ZONE_HOURS,
    Select,
    Selection,
    Window,
    iso,
)
from storage.database import Database
from storage.schema import all_posts, all_threads, snapshot


def stored_selection(database: Database) -> Selection | None:
    for row in database.rows(sa.select(snapshot)):
        window = Window(row.window_start, row.window_end)
        return Selection(window, Select(row.selection), row.replies_until, tuple(row.match_terms))
    return None


def describe(selection: Selection) -> str:
    until = selection.replies_until
    return (
        f"{selection.window}, --select {selection.mode}"
        + (f", replies before {iso(until)}" if until else "")
        + "".join(f", --match {term!r}" for term in selection.match)
    )


def widens(database: Database, wanted: Selection) -> bool:
    """Return whether `wanted` extends the snapshot's window. Refuse any other change."""
    fixed = stored_selection(database)
    if fixed is None or fixed == wanted:
        return False
    if replace(fixed, window=wanted.window) != wanted or not wanted.window.covers(fixed.window):
        raise UsageError(
            f"{database.label} holds {describe(fixed)}. This run asks for {describe(wanted)}. "
            "A snapshot's window can only be widened: name a new snapshot with --db."
        )
    return True


def store_selection(connection: sa.Connection, selection: Selection) -> None:
    connection.execute(snapshot.delete())
    connection.execute(
        snapshot.insert().values(
            id=1,
            window_start=selection.window.start,
            window_end=selection.window.end,
            selection=selection.mode.value,
            replies_until=selection.replies_until,
            match_terms=list(selection.match),
        )
    )
    connection.execute(judge_threads(selection))


def judge_threads(selection: Selection) -> sa.Update:
    """Return an UPDATE that sets each thread's `selected`, and has the thread indexed again.

    The `posts` view decides which of a selected thread's posts are in the selection.
    """
    thread, post, window = all_threads.c, all_posts.c, selection.window
    has_post = sa.exists().where(post.source == thread.source, post.thread_id == thread.id)
    if window == Window() and selection.mode == Select.STARTED:
        dated: sa.ColumnElement[bool] = has_post
    elif selection.mode == Select.STARTED:
        started = sa.and_(thread.started_at >= window.start, thread.started_at < window.end)
        may_have_started = has_post.where(post.opening, _may_lie_in(window.start, window.end))
        dated = sa.and_(started, has_post) | (thread.started_at.is_not(None) & may_have_started)
    else:
        end = min(window.end, selection.horizon)
        is_inside = sa.and_(post.created_at >= window.start, post.created_at < end)
        dated = has_post.where(is_inside | _may_lie_in(window.start, end))
    start = window.start if selection.mode == Select.POSTS else BEGINNING
    is_kept = sa.and_(post.created_at >= start, post.created_at < selection.horizon)
    kept = (is_kept | _may_lie_in(start, selection.horizon)) & post.matches
    matched = has_post.where(kept | (post.opening & post.matches)) if selection.match else sa.true()
    on_topic = sa.not_(sa.func.coalesce(thread.off_topic, sa.false()))
    return all_threads.update().values(selected=sa.and_(dated, matched, on_topic), is_indexed=None)


def _may_lie_in(start: datetime, end: datetime) -> sa.ColumnElement[bool]:
    """Return SQL for a post whose zone is in doubt, and whose true time may be in this span."""
    post, cases = all_posts.c, []
    for above, hours in ((0, SUMMER_TIME_HOURS), (SUMMER_TIME_HOURS, UNKNOWN_ZONE_HOURS)):
        error = timedelta(hours=hours)
        is_near = sa.and_(post.created_at >= start - error, post.created_at < end + error)
        cases.append(is_near & (post.zone_error_hours > above))
    return sa.or_(*cases)
