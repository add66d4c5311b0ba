"""Learns how a listing or a thread is paged from its own page links, whatever the engine."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from indexwalk.urls.params import OFFSETS, PAGING
from slicecore.urls import url_key

_NUMBER = re.compile(r"(?<![\d%])(?<!%\w)\d{1,9}(?!\d)")
# A long name counts at the end of any word, as in "threadpage". A short one must stand alone.
_PAGING_NAMES = "|".join(name if len(name) > 2 else rf"(?<![a-z]){name}" for name in PAGING)
_PAGING_WORD = re.compile(rf"(?:{_PAGING_NAMES}|index|\bp|\d[is])[-_=/]*$", re.IGNORECASE)
_OFFSET_PARAMETER = re.compile(rf"(?<![a-z])(?:{'|'.join(OFFSETS)})=$")
_LABEL = re.compile(r"[\[«»\s]*(\d{1,3}(?:[,. ]\d{3})+|\d{1,7})[\]»\s]*")
_MOST_STALLS = 50
_MOST_EXTENSIONS = 10_000
_MOST_BELIEVED = 100_000
_LEAST_PROGRESS = 3600  # Items dated "now" get later as they are read.
ENDLESS = "its paging seems endless: the last page keeps receding, so the rest was not read"


class Template(NamedTuple):
    """Page n is at `before + str(first + (n - 1) * step) + after`."""

    before: str
    after: str
    first: int
    step: int

    def url(self, page: int) -> str:
        return f"{self.before}{self.first + (page - 1) * self.step}{self.after}"

    def page_of(self, url: str) -> int | None:
        value = url.removeprefix(self.before).removesuffix(self.after)
        fits = value.isdecimal() and len(value) < 10
        return (int(value) - self.first) // self.step + 1 if fits else None


@dataclass(slots=True)
class Pager:
    """`last` is the last page that this one links to. `first_url` is its link to page 1."""

    number: int = 1
    last: int = 1
    template: Template | None = None
    first_url: str | None = None

    def next_url(self) -> str | None:
        has_next = self.template and self.number < self.last
        return self.template.url(self.number + 1) if self.template and has_next else None


@dataclass
class Cycle:
    """Notices paging that goes round in a circle, by a landmark that moves ever less often."""

    page: int = 0
    ids: list[str] = field(default_factory=list)
    count: int = 0

    def returns(self, page: int, ids: list[str]) -> int:
        """Take in a page. Returns how often one has had the content of the landmark."""
        self.count += bool(ids) and ids == self.ids and page > self.page + 1
        if page.bit_count() == 1:
            self.page, self.ids = page, ids
        return self.count


@dataclass
class Runaway:
    """Notices paging that has no end: its last page recedes, and its pages bring new items.

    A real one gets somewhere: to earlier or later dates, or to lower ids.
    """

    last_page: int = 1
    extensions: int = 0
    stalls: int = 0
    times: tuple[float, float] | None = None
    lowest_id: int | None = None

    @property
    def is_endless(self) -> bool:
        return self.stalls > _MOST_STALLS or self.extensions > _MOST_EXTENSIONS

    def note(self, last_page: int, times: list[float], ids: list[str]) -> None:
        if last_page > min(self.last_page, _MOST_BELIEVED):
            self.extensions += 1
            self.stalls += 1
        self.last_page = max(self.last_page, last_page)
        low, high = self.times or (inf, -inf)
        if any(not low - _LEAST_PROGRESS < time < high + _LEAST_PROGRESS for time in times):
            self.times, self.stalls = (min(low, *times), max(high, *times)), 0
        numbers = [int(each) for each in ids if each.isdecimal() and len(each) < 16]
        if numbers and (self.lowest_id is None or min(numbers) < self.lowest_id):
            self.lowest_id, self.stalls = min(numbers), 0


def label_number(label: str) -> int | None:
    found = _LABEL.fullmatch(label)
    return int(re.sub(r"\D", "", found[1])) if found else None


def read_pager(
    links: Iterable[tuple[str, str]], current: int | None, next_url: str | None, own_url: str
) -> Pager:
    """`links` are (label, URL). `current` is the page that the pager marks, if it marks one."""
    links = list(dict.fromkeys(links))
    numbered = {url: page for label, url in links if (page := label_number(label))}
    template = _template(numbered)
    pages = set(numbered.values())
    number = current or (template and template.page_of(own_url)) or _unmarked(numbered, own_url)
    if template is None and next_url:
        if current is None and not pages and (own := re.findall(r"page[-=/]?(\d+)", own_url)):
            number = int(own[-1])
        template = _template({next_url: number + 1})
    if template:
        urls = [url for _, url in links] + [next_url or ""]
        pages |= {template.page_of(url) or 1 for url in urls}
    first_url = next((url for url, page in numbered.items() if page == 1), None)
    return Pager(number, max({number, *pages}), template, first_url)


def _unmarked(numbered: dict[str, int], own_url: str) -> int:
    """Some pagers link their own page too."""
    own = (page for url, page in numbered.items() if url_key(url) == url_key(own_url))
    return next(own, None) or _unlinked(set(numbered.values()))


def _unlinked(pages: set[int]) -> int:
    """A pager leaves out the link to the page that shows it."""
    if 1 not in pages:
        return 1
    between = [page + 1 for page in pages if page + 1 not in pages and page + 2 in pages]
    return min(between, default=max(pages) + 1)


def _template(numbered: dict[str, int]) -> Template | None:
    votes = Counter(
        template for url, page in numbered.items() if page > 1 for template in _fitting(url, page)
    )

    def merit(template: Template) -> tuple[int, bool, int, int]:
        is_named = bool(_PAGING_WORD.search(template.before))
        return votes[template], is_named, len(template.before), -template.first

    return max(votes, key=merit, default=None)


def _fitting(url: str, page: int) -> Iterator[Template]:
    """Each way in which a number in the URL could stand for this page."""
    for found in _NUMBER.finditer(url, url.find("/", len("https://"))):
        value, around = int(found[0]), (url[: found.start()], url[found.end() :])
        if value == page and not _OFFSET_PARAMETER.search(around[0]):
            yield Template(*around, first=1, step=1)
            continue
        for first in (0, 1):
            step, rest = divmod(value - first, page - 1)
            if step > 0 and not rest:
                yield Template(*around, first, step)
