"""Learn how a listing or a thread is paged from its own page links, whatever the engine."""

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
_OFFSET = re.compile(rf"[?&;](?:{'|'.join(OFFSETS)})=(\d{{1,9}})(?!\d)")
_LABEL = re.compile(r"[\[«»\s]*(\d{1,3}(?:[,. ]\d{3})+|\d{1,7})[\]»\s]*")
_PAGE_AT_END = re.compile(r"[/?&;]page[-=/]?([1-9]\d{0,6})/?$")
_MOST_STALLS = 50
_MOST_EXTENSIONS = 10_000
_MOST_PLAUSIBLE_PAGES = 100_000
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
        if self.template is None or self.number >= self.last:
            return None
        return self.template.url(self.number + 1)


@dataclass
class PagingLoopDetector:
    """Detects a pager that loops to an earlier page, in constant memory (Brent's algorithm)."""

    page: int = 0
    ids: list[str] = field(default_factory=list)
    count: int = 0

    def count_repeats(self, page: int, ids: list[str]) -> int:
        """Record a page, and return how often a page has repeated the remembered one."""
        self.count += bool(ids) and ids == self.ids and page > self.page + 1
        if page.bit_count() == 1:
            self.page, self.ids = page, ids
        return self.count


@dataclass
class EndlessPagingDetector:
    """Detects a pager whose last page keeps receding while its pages bring nothing new.

    A real listing or thread makes progress: to earlier or later dates, or to lower ids. `stalls`
    counts how often the last page has receded since the latest progress.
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
        """Record a page's last page number, and the times and ids of its items."""
        if last_page > min(self.last_page, _MOST_PLAUSIBLE_PAGES):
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
    """Return the page number in a link's label, such as `[2]` or `1,024`."""
    found = _LABEL.fullmatch(label)
    return int(re.sub(r"\D", "", found[1])) if found else None


def read_pager(
    links: Iterable[tuple[str, str]], current: int | None, next_url: str | None, own_url: str
) -> Pager:
    """Return the pager that these (label, URL) links make. `current` is the page it marks."""
    links = list(links)
    numbered = {url: page for label, url in links if (page := label_number(label))}
    if current is None and all(url_key(url) == url_key(own_url) for url in numbered):
        numbered = {}  # A count of views or posts can be a link to the page that shows it.
    template = _best_template(numbered)
    number = current or _current_page(numbered, template, own_url)
    if template is None and next_url:
        in_address = re.findall(r"page[-=/]?(\d+)", own_url)
        if in_address and current is None and not numbered:
            number = int(in_address[-1])
        elif current is None and not numbered:
            number = _page_by_offsets(own_url, next_url) or number
        template = _best_template({next_url: number + 1})
    elif current is None and not numbered and (last := _PAGE_AT_END.search(own_url)):
        number = int(last[1])  # A pager with only "next" shows nothing on the last page.
    pages = {number, *numbered.values()}
    if template:
        urls = [url for _, url in links] + [next_url or ""]
        pages |= {template.page_of(url) or 1 for url in urls}
    first_url = next((url for url, page in numbered.items() if page == 1), None)
    return Pager(number, max(pages), template, first_url)


def _page_by_offsets(own_url: str, next_url: str) -> int | None:
    """Return a page's number by its offset and the next page's, as 3 for start=20 and start=30."""
    own, following = _OFFSET.search(own_url), _OFFSET.search(next_url)
    if not (own and following) or (step := int(following[1]) - int(own[1])) <= 0:
        return None
    return int(own[1]) // step + 1


def _current_page(numbered: dict[str, int], template: Template | None, own_url: str) -> int:
    """Return the number of the page shown, where the pager does not mark it."""
    if template and (page := template.page_of(own_url)):
        return page
    for url, page in numbered.items():
        if url_key(url) == url_key(own_url):  # Some pagers link to their own page too.
            return page
    return _page_without_link(set(numbered.values()))


def _page_without_link(pages: set[int]) -> int:
    """Return the page that the pager has no link to, which is the page that shows it."""
    if 1 not in pages:
        return 1
    between = [page + 1 for page in pages if page + 1 not in pages and page + 2 in pages]
    return min(between, default=max(pages) + 1)


def _best_template(numbered: dict[str, int]) -> Template | None:
    """Return the template that fits the most page links."""
    votes = Counter(
        template
        for url, page in numbered.items()
        if page > 1
        for template in _possible_templates(url, page)
    )

    def rank(template: Template) -> tuple[int, bool, int, int]:
        is_named = bool(_PAGING_WORD.search(template.before))
        return votes[template], is_named, len(template.before), -template.first

    return max(votes, key=rank, default=None)


def _possible_templates(url: str, page: int) -> Iterator[Template]:
    """Yield a template for each way in which a number in the URL could stand for this page."""
    for found in _NUMBER.finditer(url, url.find("/", len("https://"))):
        value, around = int(found[0]), (url[: found.start()], url[found.end() :])
        if value == page and not _OFFSET_PARAMETER.search(around[0]):
            yield Template(*around, first=1, step=1)
            continue
        for first in (0, 1):
            step, rest = divmod(value - first, page - 1)
            if step > 0 and not rest:
                yield Template(*around, first, step)
