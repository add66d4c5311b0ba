"""Turns a post's body into HTML that is safe to show: it runs nothing and fetches nothing."""

import re
from collections.abc import Callable
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING

import nh3
from lxml import etree
from markupsafe import Markup, escape

from slicecore.body.html import PLAYERS, is_smiley
from slicecore.limits import TooLarge
from slicecore.markup import Element, parse_html
from slicecore.urls import absolute, without_session
from storage.read.stored import StoredPost

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# Takes an address on the web, and gives that of our own copy, if there is one.
LocalCopy = Callable[[str], str | None]

_CLEANER = nh3.Cleaner(
    tags=set(
        "a abbr b blockquote br cite code dd del div dl dt em h1 h2 h3 h4 h5 h6 hr i img ins kbd "
        "li ol p pre s small span strike strong sub sup table tbody td th thead tr tt u ul".split()
    ),
    clean_content_tags=set("button noscript script select style svg template title".split()),
    attributes={
        "*": set(),
        "a": {"href"},
        "img": {"src", "alt"},
        "ol": {"start"},
        "td": {"colspan", "rowspan"},
    },
    set_tag_attribute_values={"img": {"loading": "lazy"}},
    url_schemes={"http", "https"},
)
_QUOTE_CLASSES = frozenset(
    "quote bbcode_quote quotemain quotebox quotecontent bbc_quote bbcodeblock--quote alt2".split()
)
_NOT_IN_XML = re.compile(
    "[\\x00-\\x1f\\ufffe\\uffff]"
)  # lxml reads these, but cannot be given them.
_QUOTE_MARKS = re.compile(r"(?:> ?){0,20}")
_BARE_URL = re.compile(r"(https?://[^\s<>\"]*[^\s<>\".,;:!?')\]])")
_LONGEST_MARKDOWN = 40_000  # Reddit's limit. The parser's time grows faster than its input.


def no_copy(url: str) -> None:
    return None


def post_html(post: StoredPost, is_markdown: bool, page: LocalCopy, image: LocalCopy) -> Markup:
    """Return a post's body with its quotations as blocks."""
    html = post.html
    if not html and is_markdown and len(post.text) <= _LONGEST_MARKDOWN:
        html = _markdown().render(post.text)
    if not html or _hides_quotations(html, post.text):
        html = _html_of_text(post.text)
    return safe_html(html, post.url or "", page, image)


def safe_html(
    html: str, base_url: str, page: LocalCopy = no_copy, image: LocalCopy = no_copy
) -> Markup:
    """Return sanitised HTML. An image of which there is no copy becomes a link."""
    try:
        root = parse_html(f"<div>{html}")
    except TooLarge:
        return Markup("<pre>{}</pre>").format(html)
    # The sanitiser reads the markup anew, and so must find no address that was not seen here.
    etree.strip_elements(root, "script", "style", "svg", "math", with_tail=False)
    for element in list(root.iter("*")):
        if element.tag == "a":
            _redirect(element, _address(base_url, element.get("href")), page)
        elif element.tag in ("img", "image", *PLAYERS):
            _replace_embedded(element, base_url, image)
        elif _is_unmarked_quotation(element):
            _mark_quotation(element)
        elif element.tag in ("xmp", "noembed", "noframes", "plaintext", "textarea"):
            element.tag = "pre"
    return Markup(_CLEANER.clean(etree.tostring(root, encoding="unicode", method="html")))


def _address(base_url: str, href: str | None) -> str | None:
    url = absolute(base_url, href)
    return url and _NOT_IN_XML.sub("", without_session(url))


def _redirect(anchor: Element, url: str | None, page: LocalCopy) -> None:
    anchor.attrib.clear()
    if url:
        anchor.set("href", page(url) or url)


def _replace_embedded(element: Element, base_url: str, image: LocalCopy) -> None:
    url = _address(base_url, element.get("data-src") or element.get("src"))
    alt = _NOT_IN_XML.sub("", element.get("alt") or "")
    is_emoticon = is_smiley(element)
    is_image = element.tag not in PLAYERS
    element.attrib.clear()
    if url and is_image and (copy := image(url)):
        element.attrib.update({"src": copy, "alt": alt})
        return
    element.tag = "span"
    if is_emoticon or not url:
        element.text = alt
        return
    element.text = f"[{alt or ('image' if is_image else 'embedded media')}]"
    if next(element.iterancestors("a"), None) is None:
        element.tag = "a"
        element.set("href", url)


def _is_unmarked_quotation(element: Element) -> bool:
    """Older engines put a quotation in a `div` or a table's cell."""
    is_named = not _QUOTE_CLASSES.isdisjoint((element.get("class") or "").lower().split())
    return element.tag in ("div", "td") and is_named and element.find(".//blockquote") is None


def _mark_quotation(holder: Element) -> None:
    """A cell must stay one, so another goes around the new block."""
    if holder.tag == "td":
        holder.addprevious(cell := etree.Element("td"))
        cell.append(holder)
    holder.tag = "blockquote"


def _hides_quotations(html: str, text: str) -> bool:
    """Return whether only the text shows the quotations, and showing it would lose nothing."""
    has_quotation = text.startswith(">") or "\n>" in text
    return has_quotation and not any(tag in html for tag in ("<blockquote", "<pre", "<img"))


def _html_of_text(text: str) -> str:
    """Return plain text as paragraphs, with a block for each level of `>`."""
    parts = []
    depth = 0
    for level, run in groupby(map(_level_and_words, text.split("\n")), lambda line: line[0]):
        parts.append("<blockquote>" * (level - depth) + "</blockquote>" * (depth - level))
        depth = level
        passage = "\n".join(words for _, words in run).strip("\n")
        parts += [f"<p>{_linked(each)}</p>" for each in passage.split("\n\n") if each]
    return "".join(parts) + "</blockquote>" * depth


def _level_and_words(line: str) -> tuple[int, str]:
    marks = _QUOTE_MARKS.match(line)
    assert marks
    return marks[0].count(">"), line[marks.end() :]


def _linked(paragraph: str) -> str:
    escaped = [str(escape(part)) for part in _BARE_URL.split(paragraph)]
    escaped[1::2] = [f'<a href="{url}">{url}</a>' for url in escaped[1::2]]
    return "".join(escaped).replace("\n", "<br>").replace("  ", " \xa0")


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("js-default", {"maxNesting": 20})
