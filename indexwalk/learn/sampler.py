"""Chooses the pages to learn from, by following the columns of links that look like rows."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice
from statistics import fmean
from zlib import crc32

from indexwalk.dates.shapes import looks_like_date
from indexwalk.learn.paths import names_of, signature
from indexwalk.learn.sample import SampleLink, SamplePage
from indexwalk.page import Kind
from indexwalk.urls.places import (
    is_other_view,
    leads_to_a_post,
    role_by_words,
    without_view_options,
)
from indexwalk.urls.shapes import family_of, repeats_itself
from slicecore.urls import url_key

Fetch = Callable[[str], SamplePage | None]

_FILE = re.compile(r"\.(?:jpe?g|png|gif|pdf|zip|rar|gz|exe|mp[34]|xml|rss|txt|docx?)$", re.I)
_TRAIL = re.compile(r"crumb|navigat|linktree|navbit|path|location|trail")
_LONGEST_ROW = 40
_LONG_TITLE = 25
_MANY_LINKS = 10
_MOST_MISSES = 2
# A character of the sample takes about 20 bytes while a profile is learnt.
_MOST_CHARACTERS = 1_500_000
_MOST_CHARACTERS_OF_SEEDS = 600_000  # The seeds may all be listings, so room is left for threads.


@dataclass
class LinkColumn:
    """Links in one place of a template that are addressed alike, by the page that they are on."""

    links: dict[SamplePage, list[SampleLink]] = field(default_factory=dict)
    weight: float = 0
    hits: int = 0
    misses: int = 0

    @property
    def priority(self) -> float:
        """A column gets pages in proportion to its weight, while its words prove to be titles."""
        if not self.links or self.misses >= _MOST_MISSES + self.hits:
            return 0
        return self.weight / (1 + self.hits + 3 * self.misses)

    def take(self) -> SampleLink:
        """Return a link from each page in turn, and from different parts of that page."""
        page = next(iter(self.links))
        links = self.links.pop(page)
        link = links.pop(self.hits * 7 % len(links))
        if links:
            self.links[page] = links
        return link


def title_columns(page: SamplePage) -> dict[object, tuple[float, list[SampleLink]]]:
    """Return the page's columns of links that may be titles of forums or threads, with weights."""
    columns: dict[object, dict[str, SampleLink]] = defaultdict(dict)
    for link in filter(_may_be_title, page.links):
        columns[signature(link.anchor)[:2], family_of(link.url)].setdefault(link.url, link)
    weighed = {key: (_weight(page, [*c.values()]), [*c.values()]) for key, c in columns.items()}
    return {key: column for key, column in weighed.items() if column[0]}


def _may_be_title(link: SampleLink) -> bool:
    role = role_by_words(link.url)
    is_page = not (_FILE.search(link.url) or is_other_view(link.url) or repeats_itself(link.url))
    is_date = looks_like_date(link.words) and len(re.findall(r"[^\W\d]{4,}", link.words)) < 2
    is_words = bool(re.search(r"[^\W\d]{2}", link.words)) and not is_date
    is_plain = without_view_options(link.url) == link.url.rstrip("?&;")
    return is_words and is_page and is_plain and role in (None, Kind.INDEX, Kind.THREAD)


def _weight(page: SamplePage, links: list[SampleLink]) -> float:
    """Rows have long, different titles, with a count or a date beside each. Menus have none."""
    some = links[:_MANY_LINKS]
    is_named = role_by_words(links[0].url) is not None
    in_rows = fmean(_has_figures(page, link) for link in some) > 0.5
    in_trail = any(_TRAIL.search(names_of(e)) for e in islice(links[0].anchor.iterancestors(), 4))
    is_list = len(links) > _MANY_LINKS / 2
    evidence = max(in_rows + is_named, 0.3 * in_trail, 0.2 * is_list)
    letters = sum(min(len(words), _LONG_TITLE) for words in {link.words for link in some})
    return evidence * letters * (0.1 if leads_to_a_post(links[0].url) else 1)


def _has_figures(page: SamplePage, link: SampleLink) -> bool:
    end = page.span(link.anchor)[1]
    beside = page.texts[end : end + 6]
    return any(len(text.words) < _LONGEST_ROW and re.search(r"\d", text.words) for text in beside)


def varied(urls: list[str]) -> list[str]:
    """Order addresses so that each shape comes up early, and the commoner ones more often."""
    families: dict[str, list[str]] = defaultdict(list)
    for url in sorted(urls, key=lambda url: crc32(url.encode())):
        if role_by_words(url) in (None, Kind.INDEX, Kind.THREAD) and not is_other_view(url):
            families[family_of(url)].append(url)
    turns = {
        url: (at + 1) / len(family) ** 0.5
        for family in families.values()
        for at, url in enumerate(family)
    }
    return sorted(turns, key=turns.__getitem__)


def sample_pages(
    seeds: Iterable[SamplePage], fetch: Fetch, can_get: Callable[[str], bool], most: int
) -> list[SamplePage]:
    """Return the seeds and the pages that up to `most` requests bring, or fewer large ones."""
    pages: list[SamplePage] = []
    seen: set[str] = set()
    columns: dict[object, LinkColumn] = defaultdict(LinkColumn)

    def add(page: SamplePage) -> None:
        pages.append(page)
        seen.update(page.keys)
        found = title_columns(page)
        heaviest = max((weight for weight, _ in found.values()), default=0)
        for key, (weight, links) in found.items():
            columns[key].links[page] = links
            columns[key].weight = max(columns[key].weight, weight * (weight / heaviest) ** 0.5)

    for seed in seeds:
        add(seed)
        if _characters(pages) >= _MOST_CHARACTERS_OF_SEEDS:
            break
    while most and _characters(pages) < _MOST_CHARACTERS:
        column = max(columns.values(), key=lambda each: each.priority, default=None)
        if column is None or not column.priority:
            break
        link = column.take()
        if url_key(link.url) in seen or not can_get(link.url):
            continue
        seen.add(url_key(link.url))
        most -= 1
        page = fetch(link.url)
        is_titled = bool(page and page.is_titled(link.words))
        column.hits += is_titled
        column.misses += not is_titled
        if page and all(url_key(page.url) not in known.keys for known in pages):
            add(page)
    return pages


def _characters(pages: list[SamplePage]) -> int:
    return sum(len(page.text) for page in pages)
