"""`threadslice.status`"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from slicecore.window import Selection, iso
from storage.database import Database
from storage.queue.fleet import WorkerStatus, worker_statuses
from storage.read.summary import SourceStatus, source_statuses
from storage.read.yields import Yield, outcome, yield_table
from storage.write.selection import stored_selection


@dataclass
class Status:
    db: str
    selection: Selection | None
    sources: list[SourceStatus]
    workers: list[WorkerStatus] = field(default_factory=list)

    @property
    def complete(self) -> bool:
        """Whether every source was read to its end, with no gap and no failed check."""
        return all(source.state == "complete" for source in self.sources)

    @property
    def yields(self) -> list[Yield]:
        """The table of yield: a row for each kind of source and engine, and one for all."""
        return yield_table(self.sources)

    @property
    def needing_attention(self) -> list[SourceStatus]:
        """The sources that are not complete, apart from those that workers are still reading."""
        is_attended = any(worker.state != "silent" for worker in self.workers)

        def is_under_way(source: SourceStatus) -> bool:
            is_in_trouble = source.error or source.gaps
            return bool(is_attended and source.submitted and not is_in_trouble)

        return [s for s in self.sources if s.state != "complete" and not is_under_way(s)]

    def to_dict(self) -> dict[str, Any]:
        chosen = self.selection
        return {
            "window": chosen and {"from": iso(chosen.window.start), "to": iso(chosen.window.end)},
            "select": chosen and chosen.mode.value,
            "replies_until": chosen and chosen.replies_until and iso(chosen.replies_until),
            "match": list(chosen.match) if chosen else [],
            "sources": [each.to_dict() | {"outcome": outcome(each)} for each in self.sources],
            "yield": [row._asdict() for row in self.yields],
            "workers": [asdict(worker) for worker in self.workers],
        }


def status(
    db: str | Path = "snapshot.db", *, source: Sequence[str] = (), most_gaps: int | None = 1000
) -> Status:
    """Return how a snapshot's sources stand, listing at most `most_gaps` gaps of each reason."""
    with Database(db) as database:
        sources = source_statuses(database, most_gaps)
        wanted = {source} if isinstance(source, str) else set(source)
        chosen = [each for each in sources if not wanted or each.name in wanted]
        return Status(database.label, stored_selection(database), chosen, worker_statuses(database))
