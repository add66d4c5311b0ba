"""What a study yielded, added up by kind of source and by engine."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from slicecore.records import Reason
from storage.read.summary import SourceStatus

_NOT_READ = {Reason.NOT_UNDERSTOOD, Reason.UNREADABLE_DATE}
_NO_ANSWER = {Reason.UNAVAILABLE, Reason.NOT_FOUND, Reason.ERROR_PAGE, Reason.HOST_PAUSED}


class Yield(NamedTuple):
    """A row of the table. Each source tried is counted in one of the next five columns."""

    kind: str
    engine: str | None
    tried: int
    complete: int
    with_gaps: int
    dead: int
    not_understood: int
    unfinished: int
    threads: int
    posts: int
    requests: int


YIELD_HEADER = [name.replace("_", " ") for name in Yield._fields]


def outcome(source: SourceStatus) -> str:
    """Return the column that counts a source. One that gave posts is neither dead nor unread."""
    if source.state != "gaps":
        return source.state
    reasons = source.gaps_by_reason.keys()
    if source.posts:
        return "with gaps"
    if reasons & _NOT_READ or any(c["name"] == "layout" and not c["passed"] for c in source.checks):
        return "not understood"
    never_answered = not source.engine and not source.threads and reasons <= _NO_ANSWER
    return "dead" if source.is_gone or never_answered else "with gaps"


def yield_table(sources: Iterable[SourceStatus]) -> list[Yield]:
    """Return a row for each kind of source and engine, and then one of the kind "all"."""
    studied = [source for source in sources if source.type != "seeds"]
    groups = defaultdict(list)
    for source in studied:
        groups[source.type, source.engine or ""].append(source)
    rows = [_row(kind, engine or None, group) for (kind, engine), group in sorted(groups.items())]
    return [*rows, _row("all", None, studied)] if rows else []


def _row(kind: str, engine: str | None, sources: list[SourceStatus]) -> Yield:
    outcomes = Counter(map(outcome, sources))
    return Yield(
        kind,
        engine,
        tried=len(sources),
        complete=outcomes["complete"],
        with_gaps=outcomes["with gaps"],
        dead=outcomes["dead"],
        not_understood=outcomes["not understood"],
        unfinished=outcomes["unfinished"],
        threads=sum(source.threads for source in sources),
        posts=sum(source.posts for source in sources),
        requests=sum(source.requests for source in sources),
    )
