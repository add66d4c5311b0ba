"""Compares the posts of a release with those of a snapshot, on disk."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby, zip_longest
from typing import Any, Literal

import orjson

from slicecore.errors import UsageError
from storage.database import Database
from storage.read.stored import StoredThread
from storage.scratch import SortedFile
from storage.write.sources import stored_settings, with_posts
from threadslice.exports.filters import Filters, checked_filters
from threadslice.exports.pseudonyms import Pseudonymiser
from threadslice.exports.rows import json_text
from threadslice.releases.layout import Description
from threadslice.releases.recipe import site_of
from threadslice.releases.tables import Row, Rows

# Positions are left out, since one missing post would change those of all that follow it.
COMPARED = "thread_id parent_id opening created_at deleted text_sha256 title_sha256 author".split()
_OF_SAMPLE = {"sample", "seed", "stratify", "allocation"}
_FLAGS = {"from": "start", "to": "end"}


@dataclass(frozen=True)
class Difference:
    """A post that is `missing` from the snapshot, `extra` in it, or `changed` in these `fields`."""

    kind: Literal["changed", "missing", "extra"]
    source: str
    id: str
    fields: tuple[str, ...] = ()


class Comparison(ExitStack):
    """Sorts the posts of both sides by site and id. Sources may have other names."""

    def __init__(self, release: Description) -> None:
        super().__init__()
        self.same = 0
        self._release = release
        self._sites = {source.name: source.site for source in release.sources}
        self._posts = self.enter_context(SortedFile())
        # A sample drawn again would differ wherever the harvests do, so the release's is kept.
        self._drawn = self.enter_context(SortedFile())
        self._is_sample = "sample" in release.filters
        self._unit = "id" if release.filters.get("unit") == "post" else "thread_id"

    def add_released(self, row: Row) -> None:
        site = self._sites[row["source"]]
        self._add("release", site, row)
        if self._is_sample:
            self._drawn.add(json_text([site, row[self._unit]]))

    def add_snapshot(self, database: Database, key: bytes | None) -> Iterator[None]:
        """Add the posts that the release's filters choose, and yield after each."""
        rows = Rows(self._release.has_text, key)
        with ExitStack() as resources:
            masks = resources.enter_context(Pseudonymiser(database, key)) if key else None
            for site, thread in self._snapshot_threads(database, masks):
                for post in thread.posts:
                    row = rows.post(thread, post)
                    if not self._is_sample or json_text([site, row[self._unit]]) in self._drawn:
                        self._add("snapshot", site, row)
                    yield

    def differences(self) -> Iterator[Difference]:
        """Yield the posts that differ, and count the others in `same`."""
        for _, items in groupby(self._posts, lambda item: item[0].partition("\n")[0]):
            sides: dict[str, list[Any]] = {"release": [], "snapshot": []}
            for _, value in items:
                side, *post = orjson.loads(value)
                sides[side].append(post)
            # Sources can overlap, so either side may have a post more than once.
            missing = _unmatched(sides["release"], sides["snapshot"])
            extra = _unmatched(sides["snapshot"], sides["release"])
            self.same += len(sides["release"]) - len(missing)
            yield from (_difference(*pair) for pair in zip_longest(missing, extra))

    def _add(self, side: str, site: str, row: Row) -> None:
        post = [side, row["source"], row["id"], [row.get(name) for name in COMPARED]]
        self._posts.add(f"{json_text([site, row['id']])}\n{side} {row['source']}", json_text(post))

    def _snapshot_threads(
        self, database: Database, masks: Pseudonymiser | None
    ) -> Iterator[tuple[str, StoredThread]]:
        settings = stored_settings(database)
        names = {name: masks.source(name) if masks else name for name in with_posts(database)}
        sites = names if masks else self._aligned({name: site_of(settings[name]) for name in names})
        chosen = list(names)
        if "source" in self._release.filters:
            chosen = self._counterparts(names, sites)
        if not chosen:
            return
        for thread in self._filters(database, chosen).threads(database):
            yield sites[thread.source], masks.thread(thread) if masks else thread

    def _aligned(self, sites: dict[str, str]) -> dict[str, str]:
        """Take a source at an unknown address for its namesake, as when a board has moved."""
        released, harvested = set(self._sites.values()), set(sites.values())
        unmatched = {name: site for name, site in self._sites.items() if site not in harvested}
        return {
            name: site if site in released else unmatched.get(name, site)
            for name, site in sites.items()
        }

    def _counterparts(self, names: dict[str, str], sites: dict[str, str]) -> list[str]:
        """Return the snapshot's sources of the released sites. A namesake goes before others."""
        namesakes = {name for name in names if self._sites.get(names[name]) == sites[name]}
        found = {names[name] for name in namesakes}
        sought = {site for name, site in self._sites.items() if name not in found}
        return [name for name in names if name in namesakes or sites[name] in sought]

    def _filters(self, database: Database, sources: list[str]) -> Filters:
        given = {_FLAGS.get(key, key): value for key, value in self._release.filters.items()}
        if self._release.key_fingerprint and ("author" in given or "'term_" in str(given)):
            raise UsageError(
                "The release hides a filter's words, so no snapshot can be compared with it. "
                "Leave out --db."
            )
        given = {key: given[key] for key in given.keys() - _OF_SAMPLE} | {"source": sources}
        try:
            return checked_filters(database, **given)
        except (UsageError, TypeError, AttributeError) as error:
            raise UsageError(f"The release's filters do not fit the snapshot: {error}") from None


def _unmatched(posts: list[Any], others: list[Any]) -> list[Any]:
    return [post for post in posts if all(post[2] != other[2] for other in others)]


def _difference(released: Any, harvested: Any) -> Difference:
    if harvested is None:
        return Difference("missing", *released[:2])
    if released is None:
        return Difference("extra", *harvested[:2])
    values = zip(COMPARED, released[2], harvested[2], strict=True)
    fields = tuple(name.removesuffix("_sha256") for name, old, new in values if old != new)
    return Difference("changed", released[0], released[1], fields)
