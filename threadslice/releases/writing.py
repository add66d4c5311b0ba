"""Fills a draft folder with a release's tables, and gathers what its documents say of them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import orjson
import sqlalchemy as sa

from slicecore.records import Reason
from storage import schema
from storage.read.stored import StoredPost
from storage.read.summary import SourceStatus, source_statuses
from storage.write.sources import stored_settings
from threadslice.exports.corpus import Corpus
from threadslice.releases.layout import TABLES
from threadslice.releases.recipe import Recipe, config_of, site_of
from threadslice.releases.shards import ShardWriter
from threadslice.releases.tables import Row, Rows, archive_links


class Draft:
    """A release in the making. Its counts are those of the rows written, whatever the filters."""

    def __init__(self, corpus: Corpus, rows: Rows, folder: Path) -> None:
        self.corpus = corpus
        self.rows = rows
        self.folder = folder
        self.columns: dict[str, list[str]] = {}
        self.months: Counter[str] = Counter()
        self.deleted = 0
        names = {each.name for each in corpus.sources}
        self.sources = [each for each in source_statuses(corpus.database) if each.name in names]
        stored = stored_settings(corpus.database)
        self._settings = {each.name: stored[each.name] for each in self.sources}
        self.recipe = Recipe(self._settings, corpus.database.path)
        # A source that was given by its address is named after it, with any key that it held.
        self._renamed = {} if corpus.pseudonymiser else self.recipe.public_names()
        self._tables = {table: ShardWriter(folder, table) for table in TABLES}

    def write_tables(self) -> None:
        (self.folder / "data").mkdir()
        with ExitStack() as open_tables:
            for table in self._tables.values():
                open_tables.enter_context(table)
            for name, row in self._rows():
                row["source"] = self._renamed.get(row["source"], row["source"])
                line = self._tables[name].add(row)
                if name not in self.columns:
                    self.columns[name] = list(row)
                if self.corpus.pseudonymiser:
                    self.corpus.pseudonymiser.check.search_manifest(orjson.loads(line))

    def description(self) -> dict[str, Any]:
        """Return the content of `release.json`, once the tables are written."""
        described = self.corpus.description()
        is_masked = self.corpus.pseudonymiser is not None
        if "source" in described["filters"]:
            described["filters"]["source"] = list(map(self._name, self.sources))
        for stratum in described.get("strata", ()):
            if stratum.get("source") in self._renamed:
                stratum["source"] = self._renamed[stratum["source"]]
        for source, status in zip(described["sources"], self.sources, strict=True):
            source["name"] = self._name(status)
            source["site"] = source["name"] if is_masked else site_of(self._settings[status.name])
            for key, notes in (("assumptions", status.notes), ("unchecked", status.unchecked)):
                source[key] = [] if is_masked else list(map(self.recipe.public, notes))
        counts = {name: table.rows for name, table in self._tables.items()}
        return described | {"release_format": 1, "has_text": self.rows.has_text, "counts": counts}

    def config(self, described: dict[str, Any]) -> dict[str, Any]:
        entry = self.recipe.anonymous_entry if self.corpus.pseudonymiser else self.recipe.entry
        harvested = [each for each in self.sources if each.type != "crawl"]
        entries = [{"name": self._name(each)} | entry(each.name) for each in harvested]
        return config_of(described, entries)

    def beyond_config(self) -> list[str]:
        """Return the sources that a crawl found or a topic file chose, which no snapshot stores."""
        thread = schema.all_threads.c
        judged = sa.select(thread.source).where(thread.off_topic).distinct()
        by_topic = {name for (name,) in self.corpus.database.rows(judged)}
        return [self._name(s) for s in self.sources if s.type == "crawl" or s.name in by_topic]

    def _rows(self) -> Iterator[tuple[str, Row]]:
        for thread in self.corpus.threads():
            yield "threads", self.rows.thread(thread)
            yield from (("archive_links", row) for row in archive_links(thread))
            for post in thread.posts:
                yield "posts", self.rows.post(thread, post)
                yield from (("archive_links", row) for row in archive_links(thread, post))
                self._count(post)
        for source in self.sources:
            yield from (("gaps", row) for row in self._gaps(source))
            yield from (("checks", row) for row in self._checks(source))

    def _count(self, post: StoredPost) -> None:
        self.months[post.created_at.isoformat()[:7] if post.created_at else "undated"] += 1
        self.deleted += post.deleted

    def _gaps(self, source: SourceStatus) -> Iterator[Row]:
        """A gap's address leads to a thread, and its detail may quote a page."""
        is_masked = self.corpus.pseudonymiser is not None
        shows_detail = self.rows.has_text and not is_masked
        for gap in source.gap_list:
            is_ours = gap["reason"] in list(Reason)
            yield {
                "source": self._name(source),
                "reason": gap["reason"] if is_ours or not is_masked else "other",
                "url": None if is_masked else self.recipe.public(gap["url"]),
                "detail": self.recipe.public(gap["detail"]) if shows_detail else None,
            }

    def _checks(self, source: SourceStatus) -> Iterator[Row]:
        for check in source.checks:
            figures = {key: check[key] for key in ("passed", "expected", "found")}
            yield {"source": self._name(source), "check": check["name"], **figures}

    def _name(self, source: SourceStatus) -> str:
        masks = self.corpus.pseudonymiser
        return masks.source(source.name) if masks else self._renamed.get(source.name, source.name)
