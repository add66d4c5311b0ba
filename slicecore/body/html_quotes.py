"""Follows the quotations of an HTML post while its text is being written."""

import re
from collections.abc import Iterator

from slicecore.body.attribution import attribution_in, is_label
from slicecore.body.quotes import QuoteSpan, heading_size, span_with_attribution
from slicecore.markup import Element
from slicecore.urls import absolute

# The attributes in which engines name the author and the post that a quotation comes from.
_QUOTED_AUTHOR = ("data-quote", "data-author", "data-username", "data-ipsquote-username")
_QUOTED_POST = ("data-source", "data-ipsquote-contentcommentid")
_HEADING_CLASS = re.compile(r"quote.{0,9}(?:head|title|top)|attribution|citation", re.IGNORECASE)
_TYPED_QUOTE = re.compile(r"> ?[\"“*\[]?[^\W\d_]")
_LINK_TO_POST = re.compile(r"(?:[#?&;./](?:p|pid|post|msg|entry|comment)[-_=/]?|post\?id=)(\d+)")
_LONGEST_HEADING = 2  # Lines.


def linked_post_id(url: str) -> str | None:
    """Return the id of the post that a board's link leads to."""
    found = _LINK_TO_POST.findall(url)
    return str(found[-1]) if found else None


class QuoteTracker:
    """Notes where the outermost quotations lie in `lines`, which the caller goes on filling."""

    def __init__(self, lines: list[str], base_url: str) -> None:
        self.open: list[Element] = []
        self.spans: list[QuoteSpan] = []
        self._lines = lines
        self._base_url = base_url
        self._wrapper: Element | None = None
        self._wrapper_start = 0
        self._awaits_words = False  # The last span is only a heading.

    def enter_block(self, element: Element) -> None:
        """Note an element that may hold both a heading and its quotation."""
        if self.open or "quote" not in (element.get("class") or "").lower():
            return
        if self._wrapper is None:
            self._wrapper, self._wrapper_start = element, len(self._lines)

    def leave_block(self, element: Element) -> None:
        if element is self._wrapper:
            self._wrapper = None
        if len(self.open) == 1 and _is_heading(element):
            span = self.spans[-1]
            size = len(self._lines) - span.start
            if not span.heading and size <= _LONGEST_HEADING and _comes_first(element):
                span.heading = size or None

    def open_quote(self, element: Element) -> None:
        self.open.append(element)
        if len(self.open) > 1:
            return
        here = len(self._lines)
        if not (self._awaits_words and self.spans[-1].end == here):
            self.spans.append(self._span_from(here))
        span = self.spans[-1]
        span.author = span.author or _attribute(element, _QUOTED_AUTHOR)
        post_id = _attribute(element, _QUOTED_POST)
        span.post_id = span.post_id or (post_id and post_id.removeprefix("post: "))
        span.url = span.url or absolute(self._base_url, element.get("cite"))

    def close_quote(self) -> None:
        element = self.open.pop()
        if self.open:
            return
        span = self.spans[-1]
        span.end = len(self._lines)
        size = span.end - span.start
        self._awaits_words = size == 1 and (
            _is_heading(element) or heading_size(self._lines, span) == 1
        )
        if self._awaits_words:
            span.heading = 1
        if not size:
            self.spans.pop()

    def note_typed_quote(self) -> None:
        """Take the last line for a quotation if its author typed a `>` before it."""
        here = len(self._lines) - 1
        if self.open or not _TYPED_QUOTE.match(self._lines[here]):
            return
        if self.spans and self.spans[-1].end == here:
            self.spans[-1].end += 1
        else:
            self.spans.append(self._span_from(here))
            self.spans[-1].end = here + 1

    def sort_links(self, links: list[tuple[int, str]]) -> Iterator[str]:
        """Yield the links, each given with its line's number, that are in no attribution."""
        spans = iter(self.spans)
        span = next(spans, None)
        outside = set()
        for number, url in links:
            while span and span.end <= number:
                span = next(spans, None)
            if not span or number < span.start:
                outside.add(url)
            elif number < span.start + heading_size(self._lines, span):
                span.url = url if linked_post_id(url) else span.url
                continue
            elif _is_attribution(self._lines[number].lstrip("> ")):
                continue
            else:
                span.links.append(url)
            yield url
        for span in self.spans:
            span.links = [url for url in span.links if url not in outside]

    def _span_from(self, here: int) -> QuoteSpan:
        """Return a new span, which takes in a heading above the quotation."""
        free = self.spans[-1].end if self.spans else 0
        if self._wrapper is not None and self._wrapper_start >= free:
            size = here - self._wrapper_start
            if 0 < size <= _LONGEST_HEADING:
                return QuoteSpan(self._wrapper_start, here, heading=size)
        span = span_with_attribution(self._lines, here, here)
        return span if span.start >= free else QuoteSpan(here, here)


def _is_attribution(line: str) -> bool:
    return is_label(line) or bool(attribution_in(line))


def _is_heading(element: Element) -> bool:
    return element.tag == "cite" or bool(_HEADING_CLASS.search(element.get("class") or ""))


def _comes_first(element: Element) -> bool:
    """A `<cite>` after the words names their source, and the words are no part of it."""
    parent = element.getparent()
    has_text_before = parent is not None and bool((parent.text or "").strip())
    return element.getprevious() is None and not has_text_before


def _attribute(quote: Element, names: tuple[str, ...]) -> str | None:
    """Return the first of these attributes on a quotation, or on the element that wraps it."""
    parent = quote.getparent()
    is_wrapped = parent is not None and "quote" in (parent.get("class") or "").lower()
    attributes = dict(parent.items()) if parent is not None and is_wrapped else {}
    attributes.update(quote.items())
    return next((str(attributes[name]) for name in names if attributes.get(name)), None)
