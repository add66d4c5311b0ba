"""Removes from a thread who wrote it and where to find it. docs/pseudonyms.md has the limits."""

import re
from dataclasses import replace
from functools import cache, partial
from typing import Any

import sqlalchemy as sa

from slicecore.records import Reason
from storage.database import Database
from storage.read.stored import Link, Quotation, StoredPost, StoredThread, changed
from storage.schema import threads
from storage.write.sources import stored_settings
from threadslice.exports.pseudonyms.check import LeakCheck
from threadslice.exports.pseudonyms.hashes import Hashes
from threadslice.exports.pseudonyms.meta import masked_meta
from threadslice.exports.pseudonyms.roster import Roster, words_of
from threadslice.exports.pseudonyms.text import Masker

_ADDRESS_OR_PATH = re.compile(r"[/\\?@]")
_SHORTEST_THREAD_ID = 3


class Pseudonymiser:
    def __init__(self, database: Database, key: bytes) -> None:
        self._database = database
        self._hashes = Hashes(key)
        self._settings = stored_settings(database)
        self._roster = Roster(database)
        self._masker = Masker(self._hashes, self._roster)
        self.source = cache(self._source)
        self.check = LeakCheck(database, self._roster.ordinary)
        self.fingerprint = self._hashes.digest("fingerprint")

    def __enter__(self) -> "Pseudonymiser":
        return self

    def __exit__(self, *error: object) -> None:
        self._roster.close()
        self.check.close()

    def thread(self, thread: StoredThread) -> StoredThread:
        settings = self._settings.get(thread.source, {})
        masker = Masker(self._hashes, self._roster, thread, settings)
        key = self._hashes.id("thread", thread.source, thread.id)
        return replace(
            thread,
            source=self.source(thread.source),
            id=key,
            forum=masker.forum(thread.forum),
            forum_id=masker.forum(thread.forum_id),
            title=thread.title and masker.text(thread.title),
            url=None,
            meta=masked_meta(thread.meta, masker),
            links=_safe_links(thread.links, masker),
            archived=[],
            posts=changed(thread.posts, partial(self._post, key, masker)),
        )

    def description(self, described: dict[str, Any]) -> dict[str, Any]:
        """Mask what a manifest repeats of the user's and the sites' words."""
        filters = dict(described["filters"])
        for key, mask in (("source", self.source), ("forum", self._term), ("match", self._term)):
            if key in filters:
                filters[key] = list(map(mask, filters[key]))
        if "author" in filters:
            filters["author"] = list(map(self._hashes.name, filters["author"]))
        masked = described | {
            "match": list(map(self._term, described["match"])),
            "filters": filters,
            "sources": list(map(self._described_source, described["sources"])),
        }
        if "strata" in described:
            masked["strata"] = list(map(self._stratum, described["strata"]))
        self.check.search_manifest(masked)
        return masked

    def _stratum(self, stratum: dict[str, Any]) -> dict[str, Any]:
        masked = dict(stratum)
        if "source" in stratum:
            masked["source"] = self.source(stratum["source"])
        if "forum_id" in stratum:
            masked["forum_id"] = self._masker.forum(stratum["forum_id"])
        return masked

    def _described_source(self, source: dict[str, Any]) -> dict[str, Any]:
        return source | {
            "name": self.source(source["name"]),
            "licences": [
                terms if terms.startswith("None stated") else self._masker.text(terms)
                for terms in source["licences"]
            ],
            "gaps": {
                reason if reason in list(Reason) else self._masker.label("reason", reason): count
                for reason, count in source["gaps"].items()
            },
        }

    def _source(self, name: str) -> str:
        """Mask a source's name if need be: one harvested by its address is named after it."""
        words = [word for word in re.findall(r"[^\W_]+", name) if len(word) >= _SHORTEST_THREAD_ID]
        named_threads = sa.select(threads.c.id).where(
            threads.c.source == name, threads.c.id.in_(words)
        )
        if self._is_identifying(name) or self._database.rows(named_threads):
            return self._hashes.id("source", "", name)
        return name

    def _term(self, term: str) -> str:
        return self._hashes.id("term", "", term) if self._is_identifying(term) else term

    def _is_identifying(self, typed: str) -> bool:
        """Return whether what the user typed is an address, or holds even part of a name."""
        words = words_of(typed)
        return (
            bool(_ADDRESS_OR_PATH.search(typed))
            or self._masker.text(typed) != typed
            or any(map(self._roster.is_part_of_a_name, words))
            or any(map(self._roster.is_handle, words))
        )

    def _post(self, thread_id: str, masker: Masker, post: StoredPost) -> StoredPost:
        hashed, source = self._hashes.id, post.source
        text = masker.text(post.text)
        return replace(
            post,
            source=self.source(source),
            thread_id=thread_id,
            id=hashed("post", source, post.id),
            parent_id=post.parent_id and hashed("post", source, post.parent_id),
            url=None,
            files=[],
            author=self._hashes.name(post.author),
            author_id=post.author_id and hashed("author", source, post.author_id),
            text=text,
            own_text=text if post.own_text == post.text else masker.text(post.own_text),
            quotes=[
                Quotation(
                    quote.post_id and hashed("post", source, quote.post_id),
                    quote.author and masker.name(quote.author),
                    masker.quoted(quote.text),
                )
                for quote in post.quotes
            ],
            html=None,  # Its attributes hold names and ids in any number of forms.
            capture_id=None,
            meta=masked_meta(post.meta, masker),
            links=_safe_links(post.links, masker),
        )


def _safe_links(links: list[Link], masker: Masker) -> list[Link]:
    return [
        Link(
            link.url,
            [
                replace(capture, archive=masker.label("archive", capture.archive))
                for capture in link.archived
                if not masker.is_identifying(capture.id)
            ],
        )
        for link in links
        if not masker.is_identifying(link.url)
    ]
