"""A snapshot's status, in words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from slicecore.amounts import counted
from slicecore.records import Reason
from threadslice.cli import FAILED, GAPS
from threadslice.cli.terminal import say, table

if TYPE_CHECKING:
    from storage.read.summary import SourceStatus
    from threadslice.api.status import Status

_MOST_SOURCES_LISTED = 20
# For the other reasons, what to do depends on the case, and belongs in the gap's own details.
_WHAT_TO_DO: dict[str, str] = {
    Reason.ROBOTS: "ask the site's owner, who may agree to `robots: ignore` in a config",
    Reason.CHALLENGE: "ask the site's owner for access, or harvest saved pages",
    Reason.REFUSED: "check any key or cookies, or ask the site's owner for access",
    Reason.NOT_FOUND: "check the address, and try --via wayback if a board is gone",
    Reason.NOT_SAVED: "if there are other copies, add them to the source's `files`",
    Reason.UNAVAILABLE: "run the same harvest again later",
    Reason.HOST_PAUSED: "run the same harvest again after that time, perhaps with a longer --delay",
    Reason.ERROR_PAGE: "open the address in a browser, and run the harvest again if it works",
    Reason.NOT_UNDERSTOOD: "for a board's page, see what `threadslice inspect` finds on it",
    Reason.INTERNAL: "this is a bug, so please report the trace that `threadslice -v harvest` logs",
}


def summary(
    status: "Status", gaps_per_reason: int | None, lists_all: bool = False, with_yield: bool = False
) -> Iterator[str]:
    """Describe each source. Many sources are only added up, unless `lists_all` is given."""
    from storage.write.selection import describe

    yield status.db + (f": {describe(status.selection)}" if status.selection else "")
    yield ""
    if len(status.sources) > _MOST_SOURCES_LISTED and not lists_all:
        yield from _overview(status)
        return
    yield table(
        ["source", "state", "threads", "posts", "requests", "gaps", "latest post"],
        [
            [s.name, s.state, s.threads, s.posts, s.requests, s.gaps, s.replies_reach]
            for s in status.sources
        ],
    )
    if with_yield and status.yields:
        yield "\n" + _yield_table(status)
    if submitted := [source for source in status.sources if source.submitted]:
        header = ["source", "tasks done", "left", "requests/min", "worker", "last sign of life"]
        yield "\n" + table(header, [_activity(source) for source in submitted])
    yield from _workers(status)
    for source in status.sources:
        if details := list(_details(source, gaps_per_reason)):
            yield f"\n{source.name}"
            yield from details


def say_summary(status: "Status") -> None:
    """End a command with its sources, and a few of their gaps."""
    say("\n".join(summary(status, gaps_per_reason=3)))


def exit_status(status: "Status") -> int:
    if any(source.error for source in status.sources):
        return FAILED
    return 0 if status.complete else GAPS


def attention_list(sources: list["SourceStatus"]) -> Iterator[str]:
    """Give a line to each of these sources, with what is wrong with it."""
    from storage.read.yields import outcome

    if not sources:
        yield "No source needs attention."
        return
    rows: list[list[object]] = [
        [s.name, outcome(s), s.engine, s.posts, _trouble(s)] for s in sorted(sources, key=outcome)
    ]
    yield table(["source", "outcome", "engine", "posts", "why"], rows)
    yield "\nFor the details of one, run `status` with --source NAME in place of --attention."


def _trouble(source: "SourceStatus") -> str:
    causes = [f"{reason} ({count:,})" for reason, count in source.gaps_by_reason.items()]
    if source.tasks_left:
        causes.insert(0, f"{counted(source.tasks_left, 'task')} left")
    return source.error or ", ".join(causes) or "not begun"


def _overview(status: "Status") -> Iterator[str]:
    yield _yield_table(status)
    yield from _workers(status)
    if tasks_left := sum(source.tasks_left for source in status.sources):
        yield f"\n{counted(tasks_left, 'task')} left."
    if needy := status.needing_attention:
        share = f"{len(needy):,} of {len(status.sources):,}"
        yield f"\nSources that need attention: {share}. `status --attention` lists them."


def _yield_table(status: "Status") -> str:
    from storage.read.yields import YIELD_HEADER

    return table(YIELD_HEADER, [list(row) for row in status.yields])


def _workers(status: "Status") -> Iterator[str]:
    if status.workers:
        yield "\n" + table(
            ["worker", "state", "last heartbeat", "hosts"],
            [[w.name, w.state, w.last_seen_at, _first_hosts(w.hosts)] for w in status.workers],
        )
    is_attended = any(worker.state != "silent" for worker in status.workers)
    if not is_attended and any(s.submitted and s.tasks_left for s in status.sources):
        yield "\nNo worker is running: start one with `threadslice worker`."


def _activity(source: "SourceStatus") -> list[object]:
    rate = None if source.requests_per_minute is None else round(source.requests_per_minute)
    progress = (source.tasks_done, source.tasks_left)
    return [source.name, *progress, rate, source.worker, source.last_seen_at]


def _first_hosts(hosts: list[str]) -> str | None:
    shown = ", ".join(hosts[:3])
    if len(hosts) > 3:
        return f"{shown} and {len(hosts) - 3} more"
    return shown or None


def _details(source: "SourceStatus", gaps_per_reason: int | None) -> Iterator[str]:
    from storage.read.checks import check_in_words

    if source.error:
        yield f"  failed: {source.error}"
    if source.tasks_left and not source.submitted:
        yield f"  {counted(source.tasks_left, 'task')} left: run the same command again to go on"
    for reason, count in source.gaps_by_reason.items():
        yield f"  gap, {reason}: {count:,}"
        listed = [gap for gap in source.gap_list if gap["reason"] == reason][:gaps_per_reason]
        yield from (f"    {gap['url']}  {gap['detail']}".rstrip() for gap in listed)
        if count > len(listed):
            yield f"    and {count - len(listed):,} more, which `status --all-gaps` lists"
        if reason in _WHAT_TO_DO:
            yield f"    what to do: {_WHAT_TO_DO[reason]}"
    if source.files or source.missing_files:
        yield f"  files: {source.files:,} stored, {sum(source.missing_files.values()):,} missing"
        yield from (f"    {reason}: {count:,}" for reason, count in source.missing_files.items())
    for check in source.checks:
        yield f"  check {'passed' if check['passed'] else 'FAILED'}, {check_in_words(check)}"
    yield from (f"  not checked: {what}" for what in source.unchecked)
    yield from (f"  note: {note}" for note in source.notes)
