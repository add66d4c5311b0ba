"""From a post's HTML to its text and links."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, cast

from lxml import etree

from slicecore.limits import MOST_LINES, MOST_POST_BYTES, MOST_TEXT, TooLarge, admit_html, check
from slicecore.urls import absolute, without_session

Element = etree._Element
_BLOCKS = frozenset(
    "address article aside blockquote center cite dd details div dl dt fieldset figcaption figure "
    "footer h1 h2 h3 h4 h5 h6 header hr legend li ol p pre section summary table tr ul".split()
)
_UNSEEN = frozenset(["script", "style", "template", "noscript", "button", "select", "svg", "head"])
_SMILEY = re.compile(r"smil|emoji|emot|inlineimg", re.IGNORECASE)
_SPACES = re.compile(r"[ \t\r\n\f\xa0]+")
_TEXTS = etree.XPath("//text()[not(parent::script or parent::style)]", smart_strings=False)
_MOST_QUOTE_MARKS = 32  # Deeper quotes share a depth, so that text grows no faster than its HTML.


@dataclass(slots=True)
class Body:
    html: str
    text: str
    links: list[str]


def parse_html(text: str) -> Element:
    """The root of a page or fragment, however broken. Raises TooLarge."""
    admit_html(text)
    # Without huge_tree, a few hundred unclosed tags silently cut a page short.
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True)
    root = etree.fromstring(text.replace("\0", "\ufffd").encode("utf-8", "replace"), parser)
    if any("depth" in error.message for error in cast(Any, parser.error_log).filter_from_fatals()):
        raise TooLarge("its tags are nested more than 2,048 deep")
    if root is None:
        return etree.Element("html")
    if len(text) > MOST_TEXT:
        check(sum(map(len, cast(Any, _TEXTS(root)))), MOST_TEXT, "characters of text")
    return root


def words_of(element: Element) -> str:
    """An element's text on one line."""
    text = "".join(cast(Any, element).itertext()) if len(element) else element.text or ""
    return " ".join(text.split())


def remove(element: Element) -> None:
    """Empty an element out of a page, and keep the text that follows it."""
    cast(Any, element).clear(keep_tail=True)
    element.tag = "removed"


def body_of_html(html: str, base_url: str = "") -> Body:
    """The body of a post that an API or a dump gives as HTML. Raises TooLarge."""
    writer = _TextWriter(base_url, ())
    writer.read(parse_html(f"<div>{html}"))
    return Body(html, writer.text(), list(writer.links))


def body_of(element: Element, base_url: str, quotes: Collection[Element] = ()) -> Body:
    """The body of a post on a page. `quotes` are quoted passages other than `<blockquote>`."""
    etree.strip_tags(element, "removed")
    writer = _TextWriter(base_url, quotes)
    writer.read(element)
    # Cut as bytes, since one emoji makes every copy of a string four times as large.
    html = etree.tostring(element, encoding="utf-8", method="html", with_tail=False)
    check(len(html), MOST_POST_BYTES, "bytes in one post")
    html = html[html.find(b">") + 1 : html.rfind(b"<")].strip()
    return Body(html.decode().strip(), writer.text(), list(writer.links))


class _TextWriter:
    """Walks without recursion, since a post can nest deeper than Python's stack."""

    def __init__(self, base_url: str, quotes: Collection[Element]) -> None:
        self.links: dict[str, None] = {}
        self._base_url = base_url
        self._quotes = quotes
        self._lines: list[str] = []
        self._line: list[str] = []
        self._open_quotes: list[Element] = []
        self._preformatted = 0
        self._size = 0

    def read(self, root: Element) -> None:
        walker: Any = etree.iterwalk(root, events=("start", "end"))
        for event, element in walker:
            if element is root:
                self._write(root.text if event == "start" else None)
            elif event == "end":
                self._leave(element)
                self._write(element.tail)
            elif element.tag in _UNSEEN:
                walker.skip_subtree()
            else:
                self._enter(element)
                self._write(element.text)
        self._end_line()

    def text(self) -> str:
        return re.sub(r"\n{3,}", "\n\n", "\n".join(self._lines)).strip("\n")

    def _enter(self, element: Element) -> None:
        tag = element.tag
        if tag == "br":
            self._end_line(even_if_empty=True)
        elif tag == "a":
            self._note_link(element)
        elif tag == "img":
            self._write(_smiley(element))
        elif tag in ("td", "th"):
            self._write(" ")
        elif tag in _BLOCKS:
            self._end_line()
            self._preformatted += tag == "pre"
        if tag == "blockquote" or element in self._quotes:
            self._end_line()
            self._open_quotes.append(element)

    def _leave(self, element: Element) -> None:
        closes_quote = bool(self._open_quotes) and self._open_quotes[-1] is element
        if closes_quote or element.tag in _BLOCKS:
            self._end_line()
            self._preformatted -= element.tag == "pre"
        if closes_quote:
            self._open_quotes.pop()
        elif element.tag == "p" and not self._open_quotes:
            self._lines.append("")

    def _note_link(self, anchor: Element) -> None:
        href = anchor.get("href") or "#"
        if not href.startswith("#") and (url := absolute(self._base_url, href)):
            self._count(url)
            self.links[without_session(url)] = None

    def _write(self, text: str | None) -> None:
        if text and self._preformatted:
            check(len(self._lines) + text.count("\n"), MOST_LINES, "lines")
            *whole, text = text.replace("\r", "").split("\n")
            for line in whole:
                self._line.append(line)
                self._end_line(even_if_empty=True)
        if text:
            self._line.append(text)

    def _end_line(self, even_if_empty: bool = False) -> None:
        line = "".join(self._line)
        self._line.clear()
        line = line.rstrip() if self._preformatted else _SPACES.sub(" ", line).strip()
        if line or even_if_empty:
            marks = "> " * min(len(self._open_quotes), _MOST_QUOTE_MARKS)
            self._lines.append((marks + line).rstrip())
            self._count(self._lines[-1])

    def _count(self, written: str) -> None:
        """Quote marks and whole addresses make the result longer than its HTML."""
        self._size += len(written)
        check(self._size, MOST_TEXT, "characters of text")


def _smiley(image: Element) -> str | None:
    alt = image.get("alt") or ""
    is_code = len(alt) <= 3 or alt.startswith(":")
    return alt if is_code or _SMILEY.search(f"{image.get('class')} {image.get('src')}") else None
