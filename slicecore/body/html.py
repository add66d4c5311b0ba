"""Builds a body from HTML."""

import re
from collections.abc import Collection
from functools import partial
from typing import Any

from lxml import etree

from slicecore.body.html_quotes import QuoteTracker
from slicecore.body.model import Attachment, Body
from slicecore.body.quotes import QuoteSpan
from slicecore.limits import MOST_LINES, MOST_POST_BYTES, MOST_TEXT, check
from slicecore.markup import Element, parse_html
from slicecore.urls import absolute, without_session

_BLOCKS = frozenset(
    "address article aside blockquote center cite dd details div dl dt fieldset figcaption figure "
    "footer h1 h2 h3 h4 h5 h6 header hr legend li ol p pre section summary table tr ul".split()
)
_UNSEEN = frozenset(["script", "style", "template", "noscript", "button", "select", "svg", "head"])
PLAYERS = frozenset(["iframe", "embed", "video", "audio", "source"])
_LAZY_PLAYER = "data-s9e-mediaembed-iframe"
_LAZY_SOURCE = re.compile(r'"src","([^"]+)"')
_MASKED_MAIL = "/cdn-cgi/l/email-protection"
_SMILEY = re.compile(r"smil|emoji|emot|inlineimg", re.IGNORECASE)
_SPACES = re.compile(r"[ \t\r\n\f\xa0]+")
_MOST_QUOTE_MARKS = 32  # Deeper quotes share a depth, so that text grows no faster than its HTML.


def body_of_html(html: str, base_url: str = "") -> Body:
    """Return the body of a post that an API or a dump gives as HTML. Raises TooLarge."""
    body = _BodyBuilder(base_url, ()).build(parse_html(f"<div>{html}"))
    body.html = html
    return body


def body_of(element: Element, base_url: str, quotes: Collection[Element] = ()) -> Body:
    """Return the body of a post on a page. `quotes` are quotations other than `<blockquote>`."""
    etree.strip_tags(element, "removed")
    body = _BodyBuilder(base_url, quotes).build(element)
    # Cut as bytes, since one emoji makes every copy of a string four times as large.
    html = etree.tostring(element, encoding="utf-8", method="html", with_tail=False)
    check(len(html), MOST_POST_BYTES, "bytes in one post")
    html = html[html.find(b">") + 1 : html.rfind(b"<")].strip()
    body.html = html.decode().strip()
    return body


class _BodyBuilder:
    """Walks a post without recursion, since it can nest deeper than Python's stack."""

    def __init__(self, base_url: str, quotes: Collection[Element]) -> None:
        self._base_url = base_url
        self._quotes = quotes
        self._links: list[tuple[int, str]] = []  # Each with the number of its line.
        self._images: list[Attachment] = []
        self._lines: list[str] = []
        self._line: list[str] = []
        self._tracker = QuoteTracker(self._lines, base_url)
        self._preformatted = 0
        self._size = 0
        self._line_count = 0

    def build(self, root: Element) -> Body:
        walker: Any = etree.iterwalk(root, events=("start", "end"))
        for event, element in walker:
            if element is root:
                self._write(root.text if event == "start" else None)
            elif event == "end":
                self._leave(element)
                self._write(element.tail)
            elif element.tag in _UNSEEN or _is_hover_caption(element):
                walker.skip_subtree()
            else:
                self._enter(element)
                self._write(element.text)
        self._end_line()
        text = "\n".join(self._lines).rstrip("\n")
        spans = self._tracker.spans
        links = list(dict.fromkeys(self._tracker.sort_links(self._links)))
        return Body(text, None, links, self._images, find_quotes=partial(_given, spans))

    def _enter(self, element: Element) -> None:
        tag = element.tag
        if tag == "br":
            self._end_line(even_if_empty=True)
        elif tag == "a":
            self._add_link(element)
        elif tag == "img":
            self._add_image(element)
        elif tag in PLAYERS or (tag == "span" and element.get(_LAZY_PLAYER)):
            self._add_player(element)
        elif tag in ("td", "th"):
            self._write(" ")
        elif tag in _BLOCKS:
            self._end_line()
            self._preformatted += tag == "pre"
        if tag == "blockquote" or element in self._quotes:
            self._end_line()
            self._tracker.open_quote(element)
        elif tag in _BLOCKS:
            self._tracker.enter_block(element)

    def _leave(self, element: Element) -> None:
        open_quotes = self._tracker.open
        closes_quote = bool(open_quotes) and open_quotes[-1] is element
        if closes_quote or element.tag in _BLOCKS:
            self._end_line()
            self._preformatted -= element.tag == "pre"
            self._tracker.leave_block(element)
        if closes_quote:
            self._tracker.close_quote()
        elif element.tag == "p" and not open_quotes:
            self._add_line("")

    def _add_link(self, anchor: Element) -> None:
        href = anchor.get("href") or "#"
        is_address = not href.startswith("#") and _MASKED_MAIL not in href
        url = absolute(self._base_url, href) if is_address else None
        if not url:
            return
        self._count(url)
        self._links.append((len(self._lines), without_session(url)))

    def _add_player(self, player: Element) -> None:
        """List what an embedded player shows among the links. It may be all that a post holds."""
        lazy = _LAZY_SOURCE.search(player.get(_LAZY_PLAYER) or "")
        sources = [lazy and lazy[1].replace("\\/", "/"), *map(player.get, ("data-src", "src"))]
        if url := absolute(self._base_url, next(filter(None, sources), None)):
            self._count(url)
            self._links.append((len(self._lines), without_session(url)))

    def _add_image(self, image: Element) -> None:
        """Write a smiley as its code, and list any other image."""
        alt = image.get("alt") or ""
        source = image.get("src")
        if is_smiley(image) or len(alt) <= 3:
            self._write(alt)
        if not is_smiley(image) and (url := absolute(self._base_url, source)):
            self._count(url)
            self._images.append(Attachment(without_session(url), alt or None, is_inline=True))

    def _write(self, text: str | None) -> None:
        if text and self._preformatted:
            check(self._line_count + text.count("\n"), MOST_LINES, "lines")
            *whole_lines, text = text.replace("\r", "").split("\n")
            for line in whole_lines:
                self._line.append(line)
                self._end_line(even_if_empty=True)
        if text:
            self._line.append(text)

    def _end_line(self, even_if_empty: bool = False) -> None:
        if not self._line and not even_if_empty:
            return
        line = "".join(self._line)
        self._line.clear()
        line = line.rstrip() if self._preformatted else _SPACES.sub(" ", line).strip()
        if line or even_if_empty:
            marks = "> " * min(len(self._tracker.open), _MOST_QUOTE_MARKS)
            self._add_line((marks + line).rstrip())
            if line.startswith(">") and not self._preformatted:
                self._tracker.note_typed_quote()

    def _add_line(self, line: str) -> None:
        """Add a line, unless it is a blank one at the start or after another."""
        self._line_count += 1
        if line or (self._lines and self._lines[-1]):
            self._lines.append(line)
            self._count(line)

    def _count(self, written: str) -> None:
        """Limit the result, which quote marks and whole addresses make longer than its HTML."""
        self._size += len(written)
        check(self._size, MOST_TEXT, "characters of text")


def _given(spans: list[QuoteSpan], lines: list[str]) -> list[QuoteSpan]:
    """A named function, since a page's bodies may have to be pickled."""
    return spans


def is_smiley(image: Element) -> bool:
    marks = f"{image.get('class')} {image.get('src')}"
    return (image.get("alt") or "").startswith(":") or bool(_SMILEY.search(marks))


def _is_hover_caption(element: Element) -> bool:
    """Return whether this is the name and size that Discourse lays over an uploaded image."""
    if element.get("class") != "meta":
        return False
    return any("lightbox" in parent.get("class", "") for parent in element.iterancestors())
