"""Finds a page's pager by a profile's rules."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from lxml import etree

from indexwalk.engine import Document, Engine
from indexwalk.extract.profile import Section
from indexwalk.page import Kind, Page
from indexwalk.urls.pages import page_key
from indexwalk.walk.paging import Pager, label_number, read_pager
from slicecore.markup import Element, words_of

Locate = Callable[[str], tuple[Kind, str] | None]
_HEADINGS = ("h1", "h2", "h3")
_MAY_BE_OWN = etree.XPath(
    "descendant::a/@href[contains(., $id) or starts-with(., '?')]/..", regexp=False
)


def find_pager(
    rules: Section, locate: Locate, document: Document, page: Page, records: list[Element]
) -> Pager:
    """Return the page's pager. Page links inside `records`, its rows or posts, do not count."""
    inside, locate = set(records), cache(locate)
    every = rules["pager"].first(document.root)
    pagers = [pager for pager in every if _outside(pager, inside)]
    if page.kind == Kind.THREAD and not pagers:  # An opening or lone post can reach around it.
        within = _pager_links(locate, document, page, every)
        if within and all(locate(url) == (page.kind, page.id) for _, url in within):
            pagers = every
    # A thread's page can hold its forum's pager too, with another page marked as the current one.
    links_of = {pager: _pager_links(locate, document, page, [pager]) for pager in pagers}
    pagers = [pager for pager in pagers if links_of[pager] or pager.find(".//a") is None]
    links = sorted({link for each in links_of.values() for link in each})
    own = [link for link in links if locate(link[1]) == (page.kind, page.id)]
    if own:  # A box of other threads can have pagers too.
        links = [link for link in links if not _leads_away(locate, page, link[1])]
    if not links and page.id:
        numbered = _numbered_links(document, page.id, inside)
        links = [link for link in numbered if locate(link[1]) == (page.kind, page.id)]
    current = next(filter(None, map(rules["current_page"].number, pagers)), None)
    next_url = document.link(rules["next"].value(document.root))
    if next_url and not _leads_away(locate, page, next_url):
        pager = read_pager(links, current, next_url, document.url)
        # "Next" can mean the next thread. The template then counts thread ids, not pages.
        if not pager.template or not _leads_away(locate, page, pager.template.url(pager.last + 1)):
            return pager
    return read_pager(links, current, None, document.url)


def pager_by_addresses(
    engine: Engine, document: Document, page: Page, records: list[Element]
) -> Pager | None:
    """Return the pager that a link to a later page makes, in whatever words, such as "Older"."""
    own, inside = page_key(engine, document.url), set(records)
    if own is None or own.id != page.id:
        return None
    later = {}
    anchors: Any = _MAY_BE_OWN(document.root, id=own.id)
    for anchor in anchors:
        url = _page_link(document, anchor.get("href")) if _outside(anchor, inside) else None
        key = page_key(engine, url) if url else None
        if key and key[:3] == own[:3] and key.is_later_page and key.paging > own.paging:
            later[key.paging] = url
    return read_pager([], None, later[min(later)], document.url) if later else None


def _pager_links(
    locate: Locate, document: Document, page: Page, pagers: list[Element]
) -> list[tuple[str, str]]:
    """Return the (label, URL) of each link in the pagers, unless it is to another kind of page."""
    anchors = {(words_of(a), a.get("href")) for pager in pagers for a in pager.iter("a")}
    links = []
    for label, href in anchors:
        if url := _page_link(document, href):
            place = locate(url)
            if place is None or place[0] == page.kind:
                links.append((label, url))
    return sorted(links)


def _leads_away(locate: Locate, page: Page, url: str) -> bool:
    return bool(page.id) and locate(url) not in (None, (page.kind, page.id))


def _numbered_links(
    document: Document, own_id: str, records: set[Element]
) -> Iterator[tuple[str, str]]:
    """Yield numbered links that hold the page's own id, for a theme with a pager of its own."""
    anchors: Any = _MAY_BE_OWN(document.root, id=own_id)
    for anchor in anchors:
        if label_number(label := words_of(anchor)):
            is_title = next(anchor.iterancestors()).tag in _HEADINGS
            url = _page_link(document, anchor.get("href"))
            if url and not is_title and _outside(anchor, records):
                yield label, url


def _page_link(document: Document, href: str | None) -> str | None:
    return document.link(href) if href and not href.startswith("#") else None


def _outside(element: Element, records: set[Element]) -> bool:
    return records.isdisjoint(element.iterancestors())
