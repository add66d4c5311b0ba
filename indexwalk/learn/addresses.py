"""Learns the shapes of a board's addresses, and which of its links lead down to forums."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

from indexwalk.learn.paths import named_steps, signature
from indexwalk.learn.rows import titled_links
from indexwalk.learn.sample import SampleLink, SamplePage
from indexwalk.page import Kind
from indexwalk.urls.places import is_other_view, is_root, role_by_words, url_profile
from indexwalk.urls.shapes import family_of, shape_of, tail_of
from slicecore.markup import Element

_SORT_PARAM = re.compile(r"[?&;](\w*(?:sort|order)\w*)=(\w+)", re.IGNORECASE)
_START_KEYS = frozenset("started dateline start_date post_date created first_post creation".split())
_START = re.compile(r"(?:[^\d?]*/)?(?:[a-z_]+[-_.]?(?=\d))?")
_MOST = 0.8
_MOST_SHAPES = 4


def shapes_of(urls: list[str], others: list[str], known: list[str], is_forum: bool) -> list[str]:
    """Return `known` and further patterns for these addresses, narrowed to leave `others` out.

    Where files are known only by a number, nothing tells them apart, and the first pattern stands.
    """
    shapes = list(known)
    families: dict[str, list[str]] = defaultdict(list)
    for url in dict.fromkeys(urls):
        families[family_of(url)].append(url)
    others = [url for url in dict.fromkeys(others) if url not in urls]
    for family in sorted(families.values(), key=len, reverse=True)[:_MOST_SHAPES]:
        left = [url for url in family if not fits(shapes, url)]
        if len(left) <= len(family) / 2 or not (shape := shape_of(left, is_forum)):
            continue
        options = [shape, *_narrowed(shape, left)]
        exact = (each for each in options if not any(fits([each], url) for url in others))
        if found := next(exact, None if shapes or is_forum else shape):
            shapes.append(found)
    return shapes


def _narrowed(shape: str, urls: list[str]) -> Iterator[str]:
    """Yield the shape, held to how most of these addresses begin, as with /node/ or /topic-."""
    starts = Counter(found[0] for url in urls if (found := _START.match(tail_of(url), 1)))
    for start, count in starts.most_common(1):
        if shape.startswith("^/") and count >= _MOST * len(urls):
            yield f"^/(?={re.escape(start)}){shape[2:]}"


def fits(shapes: list[str], url: str) -> bool:
    return any(re.search(s, tail_of(url) if s.startswith("^/") else url) for s in shapes)


def forum_links(
    pages: list[SamplePage], listings: list[SamplePage], threads: list[SamplePage]
) -> list[SampleLink]:
    """Return the links that bear a listing's title, and those beside them, apart from menus."""
    menus = {signature(link.anchor) for page in threads for link in page.links}
    # A list of threads can have the same markup as the list of forums on another page.
    rows = {_kind_of(page, link) for page, link, _ in titled_links(listings, threads)}
    found: list[SampleLink] = []
    for _ in range(2):  # A category is a page that links to listings.
        targets = [page for page in listings if not is_root(page.url)]
        titled = list(titled_links(pages, targets))
        places = {signature(link.anchor) for _, link, _ in titled} - menus
        found = [link for _, link, _ in titled]
        found += [
            link
            for page in pages
            for link in page.links
            if signature(link.anchor) in places and _kind_of(page, link) not in rows
        ]
        above = [
            page for page, link, _ in titled if signature(link.anchor) in places and page.asked
        ]
        listings = list(dict.fromkeys([*listings, *above]))
    return [link for link in found if _may_be_forum(link)]


def _kind_of(page: SamplePage, link: SampleLink) -> tuple[object, ...]:
    """Return a key shared by a page's links that are alike in markup and address."""
    return page, signature(link.anchor), family_of(link.url)


def named_forum_links(pages: list[SamplePage]) -> list[SampleLink]:
    """Return the links whose addresses say that they lead to forums."""
    links = (link for page in pages for link in page.links)
    return [link for link in links if role_by_words(link.url) == Kind.INDEX and _may_be_forum(link)]


def _may_be_forum(link: SampleLink) -> bool:
    is_plain = role_by_words(link.url) in (None, Kind.INDEX) and not is_other_view(link.url)
    return is_plain and bool(link.words) and not link.words.isdecimal() and not is_root(link.url)


def downward_links(shapes: list[str], pages: list[SamplePage], threads: list[SamplePage]) -> str:
    """Return a rule for links outside the boxes in which thread pages, too, link to forums."""

    def boxes(anchor: Element) -> list[str]:
        return [step for above in anchor.iterancestors() for step in named_steps(above)]

    def to_forums(page: SamplePage) -> list[SampleLink]:
        return [link for link in page.links if link.words and fits(shapes, link.url)]

    menus = {
        step
        for page in threads
        for link in to_forums(page)
        for step in islice(boxes(link.anchor), 1)
    }
    # A box that has forums which no thread page links to is no menu, whatever else it holds.
    in_menus = {link.url for page in threads for link in to_forums(page)}
    entry = max(pages, key=lambda page: len({link.url for link in to_forums(page)}))
    outside = {link.url for link in to_forums(entry) if menus.isdisjoint(boxes(link.anchor))}
    for link in to_forums(entry):
        if link.url not in outside and (link.url not in in_menus or not outside):
            menus -= set(boxes(link.anchor))
    return ".//a" + "".join(f"[not(ancestor::{step})]" for step in sorted(menus))


def listing_options(listings: list[SamplePage]) -> dict[str, Any]:
    """Return the parameters known for such addresses, or those of a link that sorts by start."""
    options = next(filter(None, (url_profile(page.url).options for page in listings)), {})
    for link in (link for page in listings for link in page.links):
        params = dict(_SORT_PARAM.findall(link.url))
        if _START_KEYS & set(params.values()):
            params |= dict(re.findall(r"[?&;](\w+)=(asc|desc)\b", link.url, re.IGNORECASE))
            turned = {"desc": "asc", "DESC": "ASC"}
            return {"by_start": {k: turned.get(v, v) for k, v in params.items()}} | options
    return options
