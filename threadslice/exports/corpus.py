"""The threads that an export holds, and their description, as a format's writer gets them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from slicecore import __version__
from slicecore.progress import Step
from slicecore.window import Window, iso
from storage.database import Database
from storage.read.licences import licences
from storage.read.stored import StoredPost, StoredThread
from storage.read.summary import SourceStatus, source_statuses
from storage.write.selection import stored_selection
from storage.write.sources import with_posts
from threadslice.exports.filters import Excerpt, Filters
from threadslice.exports.key_file import load_key
from threadslice.exports.pseudonyms import Pseudonymiser
from threadslice.exports.replies import Edge, reply_edges
from threadslice.output.key_guard import mark_as_key


class Corpus:
    """The threads to export. A writer reads them once, and they are counted as it does."""

    def __init__(self, database: Database, filters: Filters, format: str) -> None:
        self.database = database
        self.filters = filters
        self.format = format
        self.document = "post"
        self.packs_records = False  # Whether a WARC export compresses each record by itself.
        self.pseudonymiser: Pseudonymiser | None = None
        self.thread_counts: Counter[str] = Counter()
        self.post_counts: Counter[str] = Counter()
        wanted = set(filters.scope.sources or with_posts(database))
        statuses = source_statuses(database, most_gaps=0, counts_posts=False)
        self.sources = [each for each in statuses if each.name in wanted]
        self.notes = [_shortfall(each) for each in self.sources if each.state != "complete"]

    def pseudonymise(self, key_path: Path, resources: ExitStack) -> bytes:
        """Mask what is read from now on, and return the key, which is made if absent."""
        key = load_key(key_path, self.notes)
        mark_as_key(key_path)
        self.pseudonymiser = resources.enter_context(Pseudonymiser(self.database, key))
        return key

    def threads(self) -> Iterator[StoredThread]:
        return (self._shown(excerpt.chosen) for excerpt in self._excerpts())

    def conversations(self) -> Iterator[tuple[StoredThread, list[Edge]]]:
        """Yield each thread with its reply edges, which are found before names are masked."""
        for excerpt in self._excerpts():
            chosen = self._shown(excerpt.chosen)
            whole = chosen if excerpt.whole is excerpt.chosen else self._shown(excerpt.whole)
            yield chosen, reply_edges(excerpt, whole)

    def _shown(self, thread: StoredThread) -> StoredThread:
        return self.pseudonymiser.thread(thread) if self.pseudonymiser else thread

    def _excerpts(self) -> Iterator[Excerpt]:
        total = sum(source.threads for source in self.sources)
        step = Step("Writing", total if self.filters.takes_whole_sources else None, "threads")
        for excerpt in step.track(self.filters.excerpts(self.database)):
            self.thread_counts[excerpt.chosen.source] += 1
            self.post_counts[excerpt.chosen.source] += len(excerpt.chosen.posts)
            yield excerpt
        Step("Finishing")
        if not self.post_counts:
            is_filtered = self.filters.to_dict().keys() - {"keep_deleted", "unit"}
            cause = "the filters leave none" if is_filtered else "the snapshot has none"
            self.notes.append(f"No post was exported: {cause}.")

    def posts(self) -> Iterator[tuple[StoredThread, StoredPost]]:
        return ((thread, post) for thread in self.threads() for post in thread.posts)

    def description(self) -> dict[str, Any]:
        """Describe the export for a manifest, once its threads are read. It has no time or path."""
        terms = licences(self.database)
        described = {
            "software": f"threadslice {__version__}",
            "format": self.format,
            **({"document": self.document} if self.document != "post" else {}),
            **self._selection(),
            "filters": self.filters.to_dict(),
            **({"strata": self.filters.draw.strata()} if self.filters.draw else {}),
            "pseudonymised": self.pseudonymiser is not None,
            "key_fingerprint": self.pseudonymiser and self.pseudonymiser.fingerprint,
            "counts": {"threads": self.thread_counts.total(), "posts": self.post_counts.total()},
            "sources": [self._source(each, terms[each.name]) for each in self.sources],
        }
        return self.pseudonymiser.description(described) if self.pseudonymiser else described

    def _selection(self) -> dict[str, Any]:
        chosen = stored_selection(self.database)
        window = chosen.window if chosen and chosen.window != Window() else None
        return {
            "window": window and {"from": iso(window.start), "to": iso(window.end)},
            "select": chosen and chosen.mode.value,
            "replies_until": chosen and chosen.replies_until and iso(chosen.replies_until),
            "match": list(chosen.match) if chosen else [],
        }

    def _source(self, source: SourceStatus, terms: list[str]) -> dict[str, Any]:
        return {
            "name": source.name,
            "type": source.type,
            "licences": terms,
            "threads": self.thread_counts[source.name],
            "posts": self.post_counts[source.name],
            "state": source.state,
            "gaps": dict(sorted(source.gaps_by_reason.items())),
        }


def _shortfall(source: SourceStatus) -> str:
    fault = "has gaps" if source.state == "gaps" else "is unfinished"
    return f"The source {source.name} {fault}, so posts may be missing: see `threadslice status`."
