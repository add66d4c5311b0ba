"""How each source stands: its counts, gaps, checks and assumptions."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

import sqlalchemy as sa

from slicecore.records import Reason
from slicecore.window import iso
from storage import schema
from storage.database import Database
from storage.queue.fleet import source_activity
from storage.queue.tasks import is_left
from storage.read.checks import CheckSummary, check_in_words, check_totals, what_was_not_checked
from storage.read.files import file_counts
from storage.write.sources import with_posts

_NOTHING_FOUND = (
    "no post was found, and no check shows that there is none: see that the address, the files "
    "and the window are right"
)


@dataclass
class SourceStatus:
    """`state` is complete, gaps or unfinished. `gap_list` may be cut short; `gaps` counts all.

    `checks` has `name`, `passed`, `expected` and `found`. `unchecked` says what had no check.
    `files` counts the posts' stored files, and `missing_files` the others by reason.
    For a source submitted to a fleet, `worker` is the last to commit for it, at `last_seen_at`.
    A board has its `engine` once a page was read, and `is_gone` if only the archive was left.
    """

    name: str
    type: str
    state: str
    threads: int
    posts: int
    requests: int
    bytes: int
    gaps: int
    tasks_left: int
    replies_reach: str | None
    error: str | None
    gaps_by_reason: dict[str, int] = field(default_factory=dict)
    gap_list: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    tasks_done: int = 0
    submitted: bool = False
    worker: str | None = None
    last_seen_at: str | None = None
    requests_per_minute: float | None = None
    checks: list[dict[str, Any]] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    files: int = 0
    missing_files: dict[str, int] = field(default_factory=dict)
    engine: str | None = None
    is_gone: bool = False

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def totals(database: Database) -> tuple[int, int]:
    """Return the numbers of threads and posts in the snapshot."""
    counts = (sa.select(sa.func.count()).select_from(v) for v in (schema.threads, schema.posts))
    threads, posts = (database.rows(query)[0][0] for query in counts)
    return threads, posts


def source_statuses(
    database: Database, most_gaps: int | None = None, counts_posts: bool = True
) -> list[SourceStatus]:
    """Return how each source stands. Without `counts_posts` it is quick, and shows 0 posts."""
    count, post = sa.func.count(), schema.posts.c
    # Tasks first: a source that they show as finished has all its posts and gaps stored.
    tasks = _by_source(database, schema.tasks, count, count.filter(is_left))
    threads = _by_source(database, schema.threads, count)
    newest = sa.func.max(post.created_at)
    posts = _by_source(database, schema.posts, count, newest) if counts_posts else {}
    statuses = []
    sources = database.rows(sa.select(schema.sources).order_by(schema.sources.c.name))
    for source in sources:
        post_count, latest = posts.get(source.name, (0, None))
        all_tasks, tasks_left = tasks.get(source.name, (0, 0))
        statuses.append(
            SourceStatus(
                name=source.name,
                type=source.type,
                state="unfinished" if tasks_left or source.error or not all_tasks else "complete",
                threads=threads.get(source.name, (0,))[0],
                posts=post_count,
                requests=source.requests,
                bytes=source.bytes,
                gaps=0,
                tasks_left=tasks_left,
                replies_reach=latest and iso(latest),
                error=source.error,
                tasks_done=all_tasks - tasks_left,
            )
        )
    by_name = {status.name: status for status in statuses}
    _add_gaps_and_notes(database, by_name, most_gaps)
    harvested = set(with_posts(database))
    for source in sources:
        if source.name in harvested:
            _add_checks(database, source, by_name[source.name])
    _add_activity(database, by_name)
    _add_files(database, by_name)
    _add_engines(database, by_name)
    return statuses


def _add_engines(database: Database, statuses: dict[str, SourceStatus]) -> None:
    """Add what the forum adapter has stored of each board: its engine, and whether it is gone."""

    def stored(table: sa.Table, key: str) -> Iterator[tuple[SourceStatus, Any]]:
        boards = sa.select(schema.sources.c.name).filter_by(type="forum")
        query = sa.select(table).where(table.c.source.in_(boards), table.c.key == key)
        rows = database.stream(query)
        return ((statuses[row.source], row.value) for row in rows if row.source in statuses)

    for status, reader in stored(schema.knowledge, "reader"):
        status.engine = reader.get("engine_name")
    for status, site in stored(schema.state, "recognised site"):
        status.engine = site["type"]
    for status, is_gone in stored(schema.state, "gone"):
        status.is_gone = bool(is_gone)


def _add_checks(database: Database, source: Any, status: SourceStatus) -> None:
    """Add a source's checks, and a gap where they keep it from being complete."""
    totals: list[CheckSummary] | None = source.check_totals
    if totals is None or status.tasks_left:
        totals = check_totals(database, source.name)
    made = [total for total in totals if total["passed"] is not None]
    status.checks = [
        {key: total[key] for key in ("name", "passed", "expected", "found")} for total in made
    ]
    if status.state == "unfinished" or source.type == "crawl":
        return
    status.unchecked = what_was_not_checked(source, totals)
    if status.gaps:
        return
    for total in made:
        if not total["passed"]:
            cause = total["detail"] or check_in_words(dict(total))
            _add_gap(status, Reason.CHECK_FAILED, f"{cause}; harvest --refresh reads it again")
    has_post = sa.exists().where(schema.all_posts.c.source == source.name)
    if not made and not database.rows(sa.select(has_post))[0][0]:
        _add_gap(status, Reason.NOTHING_FOUND, _NOTHING_FOUND)


def _add_gap(status: SourceStatus, reason: Reason, detail: str) -> None:
    status.state = "gaps"
    status.gaps += 1
    status.gaps_by_reason[reason.value] = status.gaps
    gap = {"reason": reason.value, "url": status.name, "detail": detail, "retry": False}
    status.gap_list.append(gap)


def _add_files(database: Database, statuses: dict[str, SourceStatus]) -> None:
    for source, missing, count in file_counts(database):
        if (status := statuses.get(source)) and missing:
            status.missing_files[missing] = count
        elif status:
            status.files = count


def _add_activity(database: Database, statuses: dict[str, SourceStatus]) -> None:
    for name, activity in source_activity(database).items():
        if status := statuses.get(name):
            status.submitted, status.worker = True, activity.worker
            status.last_seen_at = activity.worked_at and iso(activity.worked_at)
            status.requests_per_minute = activity.rate if status.tasks_left else None


def _by_source(database: Database, table: sa.Table, *figures: Any) -> dict[str, tuple[Any, ...]]:
    query = sa.select(table.c.source, *figures).group_by(table.c.source)
    return {row[0]: tuple(row[1:]) for row in database.rows(query)}


def _add_gaps_and_notes(
    database: Database, statuses: dict[str, SourceStatus], most_gaps: int | None
) -> None:
    gap = schema.gaps.c
    listed: dict[tuple[str, str], int] = defaultdict(int)
    # Several tasks can meet the same gap, such as one in each visit to a board.
    distinct = sa.select(gap.source, gap.reason, gap.url, gap.detail, gap.retry).distinct()
    for row in database.stream(distinct.order_by(gap.source, gap.reason, gap.url)):
        if not (status := statuses.get(row.source)):
            continue  # Added since the sources were read.
        listed[row.source, row.reason] += 1
        status.gaps += 1
        status.gaps_by_reason[row.reason] = listed[row.source, row.reason]
        status.state = "gaps" if status.state == "complete" else status.state
        if most_gaps is None or listed[row.source, row.reason] <= most_gaps:
            fields = ("reason", "url", "detail", "retry")
            status.gap_list.append({name: getattr(row, name) for name in fields})
    for row in database.rows(sa.select(schema.notes).order_by(schema.notes.c.key)):
        status = statuses.get(row.source)
        if status and row.text not in status.notes:  # Merged pieces repeat each other's.
            status.notes.append(row.text)
