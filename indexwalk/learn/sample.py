"""The pages that a profile is learnt from, and which of their words belong to the template."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from itertools import accumulate
from typing import Any, NamedTuple

from lxml import etree

from indexwalk.dates.shapes import looks_like_date
from indexwalk.engine import Document
from indexwalk.extract.rules import machine_time
from slicecore.lazy import cached_property
from slicecore.markup import Element, words_of
from slicecore.urls import site_of, url_key

# The start of a page shows its template, and the limit bounds the memory that learning takes.
_MOST_CHARACTERS = 400_000
_MOST_TAGS = 8_000
_UNSEEN = frozenset(["script", "style", "select", "head", "svg", "template", "textarea"])
_DIGITS = re.compile(r"\d+")
_CLOCK = re.compile(r"\d:\d\d")
_TIME_ATTRIBUTES = ("datetime", "data-time", "data-timestamp")
_SIGNATURE = re.compile(r"signat|(?<![a-z])sig(?:n|gy|line)?(?![a-z-])", re.IGNORECASE)
_SHORTEST_SENTENCE = 40
_PIECE_OF_A_TITLE = 12
_LABEL_WEIGHT = 2
_FURNITURE_WEIGHT = 20


class Text(NamedTuple):
    """A run of text, with the element that it stands in and the link around it, if any."""

    words: str
    holder: Element
    link: Element | None


class SampleLink(NamedTuple):
    anchor: Element
    url: str
    words: str


def has_date_attribute(element: Element) -> bool:
    is_timed = any(element.get(name) for name in _TIME_ATTRIBUTES) or bool(machine_time(element))
    return is_timed or (element.tag != "a" and looks_like_date(element.get("title") or ""))


def without_digits(words: str) -> str:
    return _DIGITS.sub("#", words)


@dataclass(eq=False)
class SamplePage:
    """`now` is when it was served, and `asked` the address that led to it."""

    text: str
    url: str
    now: datetime | None = None
    asked: str = ""
    is_cut: bool = field(init=False, default=False)

    def __post_init__(self) -> None:
        pieces = self.text[:_MOST_CHARACTERS].split("<", _MOST_TAGS * 2)
        start = "<".join(pieces[: _MOST_TAGS * 2])
        self.is_cut, self.text = len(start) < len(self.text), start
        self.document = self.fresh()
        self.root = self.document.root
        self.title = " ".join((self.root.findtext(".//title") or "").split())

    def fresh(self) -> Document:
        """Return a copy to read, since reading changes a page's tree."""
        return Document(self.text, self.url)

    @property
    def texts(self) -> list[Text]:
        return self._index[0]

    @property
    def spans(self) -> dict[Element, tuple[int, int]]:
        """The range, among the page's texts, of those inside each element."""
        return self._index[1]

    @cached_property
    def _index(self) -> tuple[list[Text], dict[Element, tuple[int, int]]]:
        texts: list[Text] = []
        spans: dict[Element, tuple[int, int]] = {}
        starts: list[int] = []
        link: Element | None = None
        walker: Any = etree.iterwalk(self.root, events=("start", "end"))
        for event, element in walker:
            if event == "start":
                starts.append(len(texts))
                if element.tag in _UNSEEN:
                    walker.skip_subtree()
                    continue
                link = element if element.tag == "a" and element.get("href") else link
                text, holder = element.text, element
            else:
                spans[element] = (starts.pop(), len(texts))
                link = None if element is link else link
                text, holder = element.tail, element.getparent()
            if text and holder is not None and (words := " ".join(text.split())):
                texts.append(Text(words, holder, link))
        return texts, spans

    def span(self, element: Element) -> tuple[int, int]:
        return self.spans.get(element, (0, 0))

    @cached_property
    def keys(self) -> set[str]:
        return {url_key(url) for url in (self.document.url, self.asked) if url}

    @cached_property
    def links(self) -> list[SampleLink]:
        """The links to the page's own site. A board's links can name another host than it."""
        found = (
            SampleLink(anchor, url, words_of(anchor))
            for anchor in self.root.iter("a")
            if not (anchor.get("href") or "#").startswith("#")
            and (url := self.document.link(anchor.get("href")))
        )
        links = list(found)
        usual = Counter(site_of(link.url) for link in links).most_common(1)
        sites = {site_of(self.document.base), *(s for s, n in usual if n > len(links) / 2)}
        return [link for link in links if site_of(link.url) in sites]

    @cached_property
    def date_marks(self) -> list[int]:
        """The places, among the page's texts, of those that may be dates."""
        marks = {at for at, text in enumerate(self.texts) if looks_like_date(text.words)}
        marks.update(start for each, (start, _) in self.spans.items() if has_date_attribute(each))
        return sorted(marks)

    @cached_property
    def _lines(self) -> set[str]:
        return {text.words for text in self.texts if text.link is None}

    def repeats_title(self, words: str) -> bool:
        """A heading can have a prefix that the title lacks, and the title the board's name."""
        middle = len(words) // 2
        return len(words) > _PIECE_OF_A_TITLE and words[middle:][:_PIECE_OF_A_TITLE] in self.title

    def is_titled(self, words: str) -> bool:
        """Return whether a link's words, which may be cut short, are this page's title."""
        words = words.rstrip(".… ")
        return (
            bool(words) and not words.isdecimal() and (words in self.title or words in self._lines)
        )


class Weights(NamedTuple):
    """Running totals, over a page's texts, of the characters that members wrote and of the rest."""

    writing: list[int]
    furniture: list[int]

    def of(self, span: tuple[int, int]) -> tuple[int, int]:
        start, end = span
        return self.writing[end] - self.writing[start], self.furniture[end] - self.furniture[start]


class Sample:
    """Pages of one board. Text that recurs under different titles is the template's."""

    def __init__(self, pages: list[SamplePage], language: str | None = None) -> None:
        self.pages = pages
        self.expects_dates = True
        declared = (re.match(r"[a-z]{2,3}\b", (p.root.get("lang") or "").lower()) for p in pages)
        self.language = language or next((code[0] for code in declared if code), "en")

    @cached_property
    def _titles(self) -> dict[str, set[str]]:
        """The titles of the pages that each text is on."""
        titles: dict[str, set[str]] = defaultdict(set)
        is_titled = len({page.title for page in self.pages}) > len(self.pages) / 3
        for page in self.pages:
            subject = without_digits(page.title) if is_titled else page.url
            for text in page.texts:
                titles[text.words].add(subject)
        return titles

    @cached_property
    def weights(self) -> dict[SamplePage, Weights]:
        return {page: self._weigh(page) for page in self.pages}

    def recurs(self, words: str) -> bool:
        return len(self._titles[words]) > 1

    def sentences(self, page: SamplePage) -> list[str]:
        """Return the longer runs of text that only this page has, apart from links and titles.

        Those with a number are left out, as a template's line differs by a count or a date.
        """
        signed = _in_signatures(page)
        return [
            words
            for at, (words, _, link) in enumerate(page.texts)
            if len(words) >= _SHORTEST_SENTENCE
            and not (link is not None or at in signed or self.recurs(words))
            and not (_DIGITS.search(words) or page.repeats_title(words))
        ]

    def _weigh(self, page: SamplePage) -> Weights:
        own_links = {link.anchor for link in page.links}
        dates = set(page.date_marks)
        signed = _in_signatures(page)
        writing, furniture = [0], [0]
        for at, (words, _, link) in enumerate(page.texts):
            is_short = len(words) < 2 * _FURNITURE_WEIGHT
            is_label = is_short and (at in dates or link in own_links or words[-1].isdecimal())
            is_subject = len(words) > 5 and words.removeprefix("Re: ") in page.title
            is_furniture = is_subject or at in signed or self.recurs(words)
            is_furniture |= is_label and bool(_CLOCK.search(words))
            written = 0 if is_furniture or link in own_links else len(words)
            # A short line with a date or a count is seldom a member's, but it can be.
            writing.append(written and (_LABEL_WEIGHT if is_label else written))
            furniture.append(min(len(words), _FURNITURE_WEIGHT) * (is_furniture or is_label))
        return Weights(list(accumulate(writing)), list(accumulate(furniture)))


def _in_signatures(page: SamplePage) -> set[int]:
    """Return the places, among the page's texts, of those in elements named as signatures."""
    return {
        at
        for element, span in page.spans.items()
        if _SIGNATURE.search(element.get("class") or "") and "has" not in element.get("class", "")
        for at in range(*span)
    }
