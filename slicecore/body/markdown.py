"""Builds a body from Markdown."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from slicecore.body.model import Attachment, Body
from slicecore.body.quotes import QuoteSpan, span_with_attribution
from slicecore.urls import absolute, without_session

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_QUOTE_MARKS = re.compile(r"^ {0,3}((?:>(?!!) ?)+)", re.MULTILINE)  # `>!` opens a spoiler.
# Sites link addresses that are simply written out, which CommonMark does not.
_PARENTHESES = r"\((?:\\\S|[^\s()\\]){0,200}\\?\)"
_BARE_URL = re.compile(rf"https?://(?:\\\S|[^\s()<>\[\]\"`\\]|{_PARENTHESES})++", re.IGNORECASE)
_ESCAPED = re.compile(r"\\(\W|_)")
# The parser's time grows faster than its input, so it gets a very long paragraph in pieces.
_PIECE = re.compile(r".{1,10000}(?!\S)|.{10000}", re.DOTALL)
_INLINE_RULES = ("escape", "link", "image")
_LINK_NESTING = 4  # Each level multiplies the time spent on unmatched brackets.
_BLOCK_NESTING = 20
_BLOCK_RULES = ("blockquote", "code", "fence", "heading", "hr", "list")


def body_of_markdown(markdown: str, base_url: str = "", html: str | None = None) -> Body:
    """Return the body of a Markdown post. `html` is the site's own rendering, if it gives one."""
    body = Body(markdown, html, find_quotes=_block_quotes)
    if ">" in markdown:
        body.text = _QUOTE_MARKS.sub(lambda marks: "> " * marks[1].count(">"), markdown)
    if "://" not in markdown and "](" not in markdown:
        return body
    links: dict[str, None] = {}
    for address, is_image in _addresses(markdown):
        is_web_address = address.lower().startswith(("http://", "https://", "/"))
        if is_web_address and (url := absolute(base_url, address)):
            links[without_session(url)] = None
            if is_image:
                body.attachments.append(Attachment(url, is_inline=True))
    body.links = list(links)
    return body


def _addresses(markdown: str) -> Iterator[tuple[str, bool]]:
    """Yield each address, and whether it is an image's. Only link syntax needs the parser."""
    for paragraph in markdown.split("\n\n"):
        if "](" not in paragraph:
            yield from _bare_addresses(paragraph)
            continue
        for piece in _PIECE.findall(paragraph):
            yield from _parsed_addresses(piece)


def _parsed_addresses(markdown: str) -> Iterator[tuple[str, bool]]:
    target = ""
    for token in _parser(_INLINE_RULES, _LINK_NESTING).parseInline(markdown)[0].children or []:
        if token.type == "image":
            yield str(token.attrs["src"]), True
        elif token.type == "link_open":
            target = str(token.attrs["href"])
        elif token.type == "link_close":
            yield target, False
            target = ""
        elif target:  # A label often ends in a shortened copy of its own address.
            yield from _bare_addresses(token.content.rpartition(" ")[0])
        else:
            yield from _bare_addresses(token.content)


def _bare_addresses(text: str) -> Iterator[tuple[str, bool]]:
    for found in _BARE_URL.findall(text):
        yield _ESCAPED.sub(r"\1", found.rstrip(".,;:!?'*~")), False


def _block_quotes(lines: list[str]) -> list[QuoteSpan]:
    """Return the outermost quotations. They include unmarked lines that continue a paragraph."""
    if not any(line.startswith(">") for line in lines):
        return []
    # The parser would take a spoiler for a quotation, and a lone CR for the end of a line.
    source = "\n".join(line.replace(">!", "!", 1) for line in lines).replace("\r", " ")
    return [
        span_with_attribution(lines, *token.map)
        for token in _parser(_BLOCK_RULES, _BLOCK_NESTING).parse(source)
        if token.type == "blockquote_open" and token.level == 0 and token.map
    ]


@cache
def _parser(rules: tuple[str, ...], nesting: int) -> "MarkdownIt":
    """Return a parser that knows only these rules, and leaves addresses as they are written."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("zero", {"maxNesting": nesting}).enable(rules)
    parser.normalizeLink = str  # type: ignore[method-assign, assignment]
    return parser
