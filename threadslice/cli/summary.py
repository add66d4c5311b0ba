"""A snapshot's status, in words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from threadslice.cli import FAILED, GAPS
from threadslice.cli.terminal import counted, table

if TYPE_CHECKING:
    from storage.read.summary import SourceStatus
    from threadslice.api.status import Status


def summary(status: "Status", gaps_per_reason: int | None) -> Iterator[str]:
    from storage.write.selection import describe

    yield status.db + (f": {describe(status.selection)}" if status.selection else "")
    yield ""
    yield table(
        ["source", "state", "threads", "posts", "requests", "gaps", "replies reach"],
        [
            [s.name, s.state, s.threads, s.posts, s.requests, s.gaps, s.replies_reach]
            for s in status.sources
        ],
    )
    yield from _fleet(status)
    for source in status.sources:
        if details := list(_details(source, gaps_per_reason)):
            yield f"\n{source.name}"
            yield from details


def exit_status(status: "Status") -> int:
    if any(source.error for source in status.sources):
        return FAILED
    return 0 if status.complete else GAPS


def _fleet(status: "Status") -> Iterator[str]:
    if submitted := [source for source in status.sources if source.submitted]:
        header = ["source", "tasks done", "left", "requests/min", "worker", "last sign of life"]
        yield "\n" + table(header, [_activity(source) for source in submitted])
    if status.workers:
        yield "\n" + table(
            ["worker", "state", "last heartbeat", "hosts"],
            [[w.name, w.state, w.last_seen_at, _first_hosts(w.hosts)] for w in status.workers],
        )
    is_attended = any(worker.state != "silent" for worker in status.workers)
    if not is_attended and any(source.tasks_left for source in submitted):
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
            yield f"    and {count - len(listed):,} more: threadslice status --all-gaps"
    for check in source.checks:
        yield f"  check {'passed' if check['passed'] else 'FAILED'}, {check_in_words(check)}"
    yield from (f"  not checked: {what}" for what in source.unchecked)
    yield from (f"  note: {note}" for note in source.notes)
