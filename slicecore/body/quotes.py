"""Separates quotations and their attribution from a post's own words."""

import re
from dataclasses import dataclass
from itertools import groupby

_LONGEST_ATTRIBUTION = 300
_ATTRIBUTIONS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"In (?:article|message) (?P<post_id><[^<>\s]+>),? (?P<author>.+) (?:wrote|writes):",
        r"On .*\d(?: ?[ap]m)?(?: [+-]\d{4})?, (?P<author>.+) wrote:",
        r"(?P<author>.+) (?:wrote|writes|said):",
        r"(?:Quote: ?)?Originally Posted by (?P<author>.+)",
        r"Quote from:? (?P<author>.+?)(?: on .*\d.*)?",
    )
]
_QUOTED_LINE = re.compile(r">(?!>\d)")  # `>>123` refers to a post.
_MAIL_ADDRESS = re.compile(r" <[^<>]*>$")


@dataclass(slots=True)
class Quote:
    """A quoted passage. `post_id` and `url` name the quoted post, where the source gives them."""

    text: str = ""
    author: str | None = None
    post_id: str | None = None
    url: str | None = None


@dataclass(slots=True)
class QuoteSpan:
    """Where a quotation lies: `lines[start:end]`, with its attribution line if it has one.

    The other fields hold what the markup says. With `has_heading`, the first line is known to
    be the attribution.
    """

    start: int
    end: int
    author: str | None = None
    post_id: str | None = None
    url: str | None = None
    has_heading: bool = False


def marked_spans(lines: list[str]) -> list[QuoteSpan]:
    """Return a span for each run of lines that begin with `>`."""
    spans = []
    start = 0
    for is_quoted, run in groupby(lines, lambda line: bool(_QUOTED_LINE.match(line))):
        end = start + len(list(run))
        if is_quoted:
            spans.append(span_with_attribution(lines, start, end))
        start = end
    return spans


def span_with_attribution(lines: list[str], start: int, end: int) -> QuoteSpan:
    """Return the span of these quoted lines, and of a line like "Ann wrote:" above them."""
    above = start - 1
    if above > 0 and not lines[above].strip():
        above -= 1
    if above >= 0 and not lines[above].startswith(">") and _attribution(lines[above]):
        return QuoteSpan(above, end)
    return QuoteSpan(start, end)


def read_quote(lines: list[str], span: QuoteSpan) -> Quote:
    """Return the quotation in a span. Quotations nested in it keep their marks."""
    quoted = [_without_mark(line) for line in lines[span.start : span.end]]
    attribution = _attribution(quoted[0])
    if attribution or span.has_heading:
        del quoted[0]
    return Quote(
        text="\n".join(quoted).strip("\n"),
        author=span.author or attribution.get("author"),
        post_id=span.post_id or attribution.get("post_id"),
        url=span.url,
    )


def own_text(lines: list[str], spans: list[QuoteSpan]) -> str:
    """Return the lines outside the spans, with a blank line where a quotation stood."""
    starts = [0, *(span.end for span in spans)]
    ends = [*(span.start for span in spans), len(lines)]
    passages = [
        "\n".join(lines[start:end]).strip("\n") for start, end in zip(starts, ends, strict=True)
    ]
    return "\n\n".join(filter(None, passages))


def _attribution(line: str) -> dict[str, str]:
    """Return the author, and any post id, that an attribution line names. Others give nothing."""
    if len(line) > _LONGEST_ATTRIBUTION or line.startswith(">"):
        return {}
    for pattern in _ATTRIBUTIONS:
        if found := pattern.fullmatch(line.strip()):
            author = _MAIL_ADDRESS.sub("", found["author"]).strip('"')
            return found.groupdict() | {"author": author}
    return {}


def _without_mark(line: str) -> str:
    return line[1:].removeprefix(" ") if line.startswith(">") else line
