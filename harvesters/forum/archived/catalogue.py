"""An archive's captures of a board, grouped by thread or forum, and by page."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from indexwalk.engine import Engine
from indexwalk.page import Kind, Page
from indexwalk.reader import BoardReader
from indexwalk.urls.pages import PageKey, page_key, post_id_of
from slicecore.archives.holdings import Holdings, SavedCapture, unpack
from slicecore.http.messages import Response
from slicecore.http.saved import UNDATED
from slicecore.lazy import cached_property
from slicecore.state import State
from slicecore.urls import url_key

_UNMAPPED = "loose:"
_PLACED = "placed:"
_IDENTIFIED = "identified:"
_READER = "catalogue"
_ROOT = "catalogue root"
_ORDER = re.compile(r"(?:(?:sort\w*|order|direction|sk|sd|desc|asc)=\w*(?:&|$))+")
_TAB = "\t"

# Given an address's captures, returns their page's key, and whether it has posts but no key.
Identify = Callable[[list[SavedCapture]], tuple[PageKey | None, bool]]


def capture_time(response: Response) -> datetime | None:
    """Return when a saved page was served, if its file tells."""
    return None if UNDATED in response.headers else response.written_at


class CapturedPage(NamedTuple):
    """One page of a thread or listing, with its captures under every spelling of its address."""

    page_key: PageKey
    captures: list[SavedCapture]

    @property
    def key(self) -> str:
        return _TAB.join(self.page_key[:4])


class CaptureCatalogue:
    def __init__(self, state: State) -> None:
        self.holdings = Holdings(state)
        self._state = state

    @cached_property
    def engine(self) -> Engine | None:
        """The engine by which the captures were grouped. Later pages do not change it."""
        reader = self._state.load(_READER, BoardReader)
        return reader.engine if reader else None

    @property
    def root(self) -> str | None:
        """The folder whose addresses were grouped."""
        root: str | None = self._state.get(_ROOT)
        return root

    def group(self, reader: BoardReader, root: str, identify: Identify | None) -> Iterator[None]:
        """Sort the addresses under `root` into pages. Yield after each, to allow a commit.

        `identify` reads a page whose address says nothing. A link to a post is left for the end,
        since a mirror can have one for each post, and there it is read only once.
        """
        self._state.save(_READER, reader)
        self._state.set(_ROOT, root)
        self.engine = reader.engine
        for address, captures in self.holdings.under(root):
            url, stored = captures[0].url, [list(capture) for capture in captures]
            key, post_id = self.key_of(url), post_id_of(url)
            is_unmapped = not key and any(capture.status == 200 for capture in captures)
            if is_unmapped and identify and not post_id:
                key, is_unmapped = identify(captures)
                self._state.set(_IDENTIFIED + address, key and list(key))
            if key:
                self._state.set(_PLACED + _TAB.join([*key[:4], address]), stored)
            elif is_unmapped:
                self._state.set(f"{_UNMAPPED}{post_id or ''}{_TAB}{address}", stored)
            yield

    def key_of(self, url: str) -> PageKey | None:
        """Return which page an address stands for, by its form or else by the page saved there."""
        if key := page_key(self.engine, url) if self.engine else None:
            return key
        stored = self._state.get(_IDENTIFIED + url_key(url))
        return PageKey(Kind(stored[0]), *stored[1:]) if stored else None

    def key_by_content(self, page: Page) -> PageKey | None:
        """Return which page this is, by the id that it shows, its pager, and its own links."""
        pager = page.pager
        own = self.key_of(pager.template.url(pager.number)) if pager.template else None
        first = self.key_of(pager.first_url) if pager.first_url else None
        linked = next((key for key in (own, first) if key and key.kind == page.kind), None)
        own_id = page.id or (linked.id if linked else None)
        if own_id is None or page.kind not in (Kind.THREAD, Kind.INDEX):
            return None
        if pager.number == 1:
            return PageKey(page.kind, own_id)
        is_spelt = own and own.id == own_id and own.paging
        paging = own.paging if own and is_spelt else f"{pager.number:09}"
        return PageKey(page.kind, own_id, paging=paging, is_later_page=True)

    def captures_of(self, url: str) -> list[SavedCapture]:
        """Return the captures of this address's page, under any spelling."""
        key = self.key_of(url)
        if key is None:
            return self.holdings.of(url)
        page = self.page(CapturedPage(key, []).key)
        captures = page.captures if page else self.holdings.of(url)
        is_plain_first_listing = key.kind == Kind.INDEX and not key.view and not key.paging
        if not captures and is_plain_first_listing:
            return self._in_another_order(key.id)
        return captures

    def page(self, key: str) -> CapturedPage | None:
        return next(self._pages(key + _TAB), None)

    def pages(self, kind: Kind, own_id: str | None = None) -> Iterator[CapturedPage]:
        """Yield pages in order of id, then view, then page."""
        return self._pages(_TAB.join([kind, *filter(None, [own_id]), ""]))

    def threads(self) -> Iterator[tuple[str, list[CapturedPage]]]:
        for thread_id, pages in groupby(self.pages(Kind.THREAD), lambda page: page.page_key.id):
            yield thread_id, list(pages)

    def unmapped(self) -> Iterator[tuple[str, str, list[SavedCapture]]]:
        """Yield each address that names no thread or forum: key, post id or '', and captures."""
        for key, stored in self._state.scan(_UNMAPPED):
            yield key, key.removeprefix(_UNMAPPED).partition(_TAB)[0], unpack(stored)

    def _in_another_order(self, forum_id: str) -> list[SavedCapture]:
        """Return page 1 in the order with most pages, if none in the plain order is captured."""
        pages = list(self.pages(Kind.INDEX, forum_id))
        counts = Counter(page.page_key.view for page in pages)
        firsts = [p for p in pages if not p.page_key.paging and _ORDER.fullmatch(p.page_key.view)]
        if counts[""] or not firsts:
            return []
        return max(firsts, key=lambda page: counts[page.page_key.view]).captures

    def _pages(self, prefix: str) -> Iterator[CapturedPage]:
        entries = self._state.scan(_PLACED + prefix)
        for _, spellings in groupby(entries, lambda entry: entry[0].split(_TAB)[:4]):
            captures = [capture for _, stored in spellings for capture in unpack(stored)]
            if key := self.key_of(captures[0].url):
                yield CapturedPage(key, captures)
