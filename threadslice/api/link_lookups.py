"""Asks the Wayback Machine and Common Crawl for the snapshot's URLs, and keeps their answers."""

import logging
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from hashlib import blake2b
from itertools import islice
from posixpath import commonpath
from typing import Any, TypeVar

from slicecore.archives.capture import Capture, to_stamp
from slicecore.archives.matching import distance, link_key, without_noise
from slicecore.archives.remote import EXCLUDED, CommonCrawl, Crawl, IndexPage, Match, Wayback
from slicecore.errors import Missed, Unavailable, UsageError
from slicecore.http.client import Client
from slicecore.lazy import cached_property
from slicecore.progress import Step
from slicecore.records import Reason
from slicecore.window import from_epoch
from storage.database import Database
from storage.links.archive_links import cached_lookup, store_lookups
from storage.links.lookup_table import LinkedPage, LinkTable

log = logging.getLogger("threadslice")
T = TypeVar("T")
# A capture as it is cached: its time, its status, and the digest of its URL.
CachedCapture = list[Any]

_KEPT_CAPTURES = 50
_NEAREST_CRAWLS = 3
_PAGES_PER_LISTING_REQUEST = 8
_MOST_LISTING_REQUESTS = 200
_PAGES_AT_ONCE = 20_000
_FAILURES_TO_GIVE_UP = 3


class Lookups(ABC):
    """Looks pages up in a remote index. Failures count as `unanswered`, and are not cached."""

    def __init__(self, name: str, database: Database, table: LinkTable, http: Client) -> None:
        self.unanswered = 0
        self.problem: str | None = None
        self._name = name
        self._database = database
        self._table = table
        self._http = http
        self._failures = 0

    def run(self) -> None:
        total = sum(pages for _, pages in self._table.hosts())
        for page in Step(f"Asking {self._name}", total, "pages").track(self._pages()):
            self._look_up(page)

    @abstractmethod
    def _collections(self, posted: float) -> tuple[str, ...]:
        """Return the collections to search for a link posted at that time, best first."""

    @abstractmethod
    def _index(
        self, collection: str, url: str, match: Match, following: str | None
    ) -> IndexPage: ...

    @abstractmethod
    def _id(self, collection: str, stamp: str, url: str) -> str: ...

    def _pages(self) -> Iterator[LinkedPage]:
        for host, _ in self._table.hosts():
            pages = self._table.pages(host)
            while batch := list(islice(pages, _PAGES_AT_ONCE)):
                has_given_up = self._failures >= _FAILURES_TO_GIVE_UP
                if len(batch) >= _PAGES_PER_LISTING_REQUEST and not has_given_up:
                    self._list_together(batch)
                yield from batch

    def _look_up(self, page: LinkedPage) -> None:
        try:
            for collections in dict.fromkeys(map(self._collections, page.times or [time.time()])):
                any(self._look_in(collection, page) for collection in collections)
        except (Missed, Unavailable) as fault:
            self.unanswered += 1
            if self._failures < _FAILURES_TO_GIVE_UP:
                self._failures, self.problem = self._failures + 1, fault.gap.detail

    def _look_in(self, collection: str, page: LinkedPage) -> bool:
        kept = cached_lookup(self._database, self._digest(collection, page.key))
        kept = self._ask(collection, page) if kept is None else kept
        self._add(collection, page, kept)
        return bool(kept)

    def _ask(self, collection: str, page: LinkedPage) -> list[CachedCapture]:
        """Ask for a page as it is spelled, then without the tracking parameters, and cache the
        answer.
        """
        spelled, captures = page.urls[0].partition("#")[0], []
        for url in dict.fromkeys([spelled, without_noise(spelled)]):
            found = self._unless_given_up(partial(self._index_or_nothing, collection, url))
            if captures := [each for each in found if link_key(each.url) == page.key]:
                break
        kept = _for_cache(captures, page)
        store_lookups(self._database, {self._digest(collection, page.key): kept})
        return kept

    def _index_or_nothing(self, collection: str, url: str) -> list[Capture]:
        try:
            return self._index(collection, url, "exact", None).captures
        except Missed as missed:
            if missed.gap.reason not in (EXCLUDED, Reason.REFUSED):
                raise
            return []

    def _list_together(self, pages: list[LinkedPage]) -> None:
        """Answer many pages with one listing of their site, unless the listing is too long."""
        unknown: dict[str, dict[str, LinkedPage]] = defaultdict(dict)
        try:
            for page in pages:
                collection = self._collections(min(page.times, default=time.time()))[0]
                if cached_lookup(self._database, self._digest(collection, page.key)) is None:
                    unknown[collection][page.key] = page
            for collection, by_key in unknown.items():
                self._list(collection, by_key)
        except (Missed, Unavailable) as fault:
            log.debug("%s: asking page by page: %s", self._name, fault)

    def _list(self, collection: str, pages: dict[str, LinkedPage]) -> None:
        prefix = commonpath([key.partition("?")[0] for key in pages])
        too_long = self._digest(collection, f"listing of {len(pages).bit_length()} {prefix}")
        if cached_lookup(self._database, too_long) is not None:
            return
        found: dict[str, list[Capture]] = {key: [] for key in pages}
        following = None
        budget = min(len(pages) // _PAGES_PER_LISTING_REQUEST, _MOST_LISTING_REQUESTS)
        for _ in range(budget and budget + 1):
            captures, following = self._index(collection, prefix, "prefix", following)
            for capture in captures:
                if (key := link_key(capture.url)) in found:
                    found[key] = _thinned([*found[key], capture], pages[key])
            if following is None:
                answers = {
                    self._digest(collection, k): _for_cache(c, pages[k]) for k, c in found.items()
                }
                store_lookups(self._database, answers)
                return
        store_lookups(self._database, {too_long: []} if budget else {})

    def _add(self, collection: str, page: LinkedPage, kept: list[CachedCapture]) -> None:
        spellings = {_short_digest(url): url for url in page.urls}
        for captured, status, digest in kept:
            url, moment = spellings.get(digest, ""), from_epoch(captured)
            capture_id = self._id(collection, to_stamp(moment), url or without_noise(page.urls[0]))
            self._table.add(page.key, Capture(url, moment, capture_id, status))

    def _unless_given_up(self, ask: Callable[[], T]) -> T:
        if self._failures >= _FAILURES_TO_GIVE_UP:
            raise Missed(
                Reason.UNAVAILABLE,
                self._name,
                "the index kept failing, so it was not asked again in this run",
            )
        answer = self._http.with_retries(ask)
        self._failures = 0
        return answer

    def _digest(self, collection: str, key: str) -> str:
        return _short_digest(f"{collection} {key}", 16)


class WaybackLookups(Lookups):
    @cached_property
    def _wayback(self) -> Wayback:
        return Wayback(self._http)

    def _collections(self, posted: float) -> tuple[str, ...]:
        return (self._wayback.base,)

    def _index(self, collection: str, url: str, match: Match, following: str | None) -> IndexPage:
        if match == "exact":
            return IndexPage(_resolved(self._wayback.daily_captures(url)))
        page = self._wayback.index(url, match, following)
        return IndexPage(_resolved(page.captures), page.following)

    def _id(self, collection: str, stamp: str, url: str) -> str:
        return f"{collection}web/{stamp}/{url}"


class CommonCrawlLookups(Lookups):
    """`commoncrawl:CC-MAIN-2012` names one crawl. Otherwise the nearest to a post are asked."""

    @cached_property
    def _service(self) -> CommonCrawl:
        return CommonCrawl(self._http)

    @cached_property
    def _crawls(self) -> list[Crawl]:
        crawls, named = self._unless_given_up(self._service.crawls), self._name.partition(":")[2]
        chosen = [crawl for crawl in crawls if named.lower() in ("", crawl.id.lower())]
        if not chosen:
            raise UsageError(f"Common Crawl has no crawl {named!r}: see {self._service.base}")
        return chosen

    def _collections(self, posted: float) -> tuple[str, ...]:
        def apart(crawl: Crawl) -> float:
            return max(crawl.start.timestamp() - posted, posted - crawl.end.timestamp(), 0)

        return tuple(crawl.id for crawl in sorted(self._crawls, key=apart)[:_NEAREST_CRAWLS])

    def _index(self, collection: str, url: str, match: Match, following: str | None) -> IndexPage:
        return self._service.index(collection, url, match, following)

    def _id(self, collection: str, stamp: str, url: str) -> str:
        return f"{collection}/{stamp}/{url}"


def _resolved(captures: list[Capture]) -> list[Capture]:
    """Give each revisit the status of the capture that it repeats. Drop it if that is not listed.

    The index shows no status for a revisit, which may repeat an error.
    """
    statuses = {each.digest: each.status for each in captures if each.status and each.digest}
    resolved = (
        each._replace(status=each.status or statuses.get(each.digest or "")) for each in captures
    )
    return [each for each in resolved if each.status]


def _is_usable(capture: Capture) -> bool:
    return capture.time is not None and (capture.status or 200) < 400


def _thinned(
    captures: list[Capture], page: LinkedPage, most: int = 4 * _KEPT_CAPTURES
) -> list[Capture]:
    """Reduce many captures to the best for each time of posting, and a spread for later posts."""
    if len(captures) <= most + len(page.times):
        return captures
    usable = list(filter(_is_usable, captures))

    def best_for(posted: float) -> Capture:
        return min(
            usable, key=lambda c: distance(c.time.timestamp() if c.time else None, c.status, posted)
        )

    spread = usable[:: len(usable) // _KEPT_CAPTURES + 1]
    return list(dict.fromkeys([*map(best_for, page.times if usable else ()), *spread]))


def _for_cache(captures: list[Capture], page: LinkedPage) -> list[CachedCapture]:
    return [
        [each.time.timestamp(), each.status, _short_digest(each.url)]
        for each in _thinned(captures, page, _KEPT_CAPTURES)
        if each.time and _is_usable(each)
    ]


def _short_digest(text: str, size: int = 6) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=size).hexdigest()
