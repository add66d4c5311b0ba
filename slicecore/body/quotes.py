"""Separates quotations and their attribution from a post's own words."""

import re
from dataclasses import dataclass, field
from itertools import groupby

from slicecore.body.attribution import attribution_in, is_label

_QUOTED_LINE = re.compile(r">(?!>\d)")  # `>>123` refers to a post.
_REFERENCE_LINE = re.compile(r">>(\d+)(?: \(OP\))?")
_GREENTEXT = re.compile(r">(?!>\d|>>/)")
# Some mailers append the answered message without marks, under its headers.
_APPENDED_MESSAGE = re.compile(
    r"^(?:[-_ ]{2,40}(?:Original Message|Ursprüngliche Nachricht|Message d'origine|Mensaje original"
    r"|Forwarded message)[-_ ]*\n\n?|(?:_{10,80}\n\n?)?(?=From: .+\n(?:Sent|Date|To): .+\n\w+: ))"
    r"(?:[\w-]{1,20} ?: .*(?:\n|$)){1,12}",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(slots=True)
class Quote:
    """A quoted passage. `post_id` and `url` name the quoted post, where the source gives them.

    With its attribution it takes up `lines[start:end]` of the post's text. `links` are those of
    the post's links that its markup has only here.
    """

    text: str = ""
    author: str | None = None
    post_id: str | None = None
    url: str | None = None
    start: int = field(default=0, compare=False)
    end: int = field(default=0, compare=False)
    links: list[str] = field(default_factory=list, compare=False)


@dataclass(slots=True)
class QuoteSpan:
    """Where a quotation lies: `lines[start:end]`, with its attribution if it has one.

    The other fields hold what the markup says. `heading` is the number of lines that the
    attribution takes, or None where only their wording can tell.
    """

    start: int
    end: int
    author: str | None = None
    post_id: str | None = None
    url: str | None = None
    heading: int | None = None
    links: list[str] = field(default_factory=list)


def marked_spans(lines: list[str]) -> list[QuoteSpan]:
    """Return a span for each run of lines that begin with `>`, and for an appended message."""
    text = "\n".join(lines)
    if ":" in text and (appended := _APPENDED_MESSAGE.search(text)):
        start = text.count("\n", 0, appended.start())
        headers = len(appended[0].rstrip("\n").split("\n"))
        return [*_marked_runs(lines[:start]), QuoteSpan(start, len(lines), heading=headers)]
    return _marked_runs(lines) if ">" in text else []


def mail_spans(lines: list[str]) -> list[QuoteSpan]:
    """In mail an attribution stands above the marks, so one inside them is of a deeper level."""
    spans = marked_spans(lines)
    for span in spans:
        span.heading = span.heading or 0
    return spans


def greentext_spans(lines: list[str]) -> list[QuoteSpan]:
    """Return the quotations of an imageboard. A line such as `>>123` starts one, of that post."""
    spans: list[QuoteSpan] = []
    for number, line in enumerate(lines):
        if reference := _REFERENCE_LINE.fullmatch(line):
            spans.append(QuoteSpan(number, number + 1, post_id=reference[1], heading=1))
        elif not _GREENTEXT.match(line):
            continue
        elif spans and spans[-1].end == number:
            spans[-1].end += 1
        else:
            spans.append(QuoteSpan(number, number + 1, heading=0))
    return spans


def _marked_runs(lines: list[str]) -> list[QuoteSpan]:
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
    last = start - 1
    if last > 0 and not lines[last].strip():
        last -= 1
    if last < 0 or lines[last].startswith(">"):
        return QuoteSpan(start, end)
    for first in (last - 1, last - 2):
        if first >= 0 and _is_wrapped_attribution(lines[first : last + 1]):
            return QuoteSpan(first, end, heading=start - first)
    if attribution_in(lines[last]) or is_label(lines[last]):
        return QuoteSpan(last, end, heading=start - last)
    return QuoteSpan(start, end)


def _is_wrapped_attribution(lines: list[str]) -> bool:
    first = lines[0]
    if not all(line and not line.startswith(">") for line in lines):
        return False
    opens = first.startswith(("On ", "Le ", "Am ", "El ", "In article ")) or "in message" in first
    is_dated_or_addressed = "@" in first or any(map(str.isdigit, first))
    return opens and is_dated_or_addressed and bool(attribution_in(" ".join(lines)))


def heading_size(lines: list[str], span: QuoteSpan) -> int:
    """Return the number of lines that a quotation's attribution takes."""
    size = span.heading or 0
    first = [without_mark(line) for line in lines[span.start : min(span.start + 2, span.end)]]
    if size <= 1 and is_label(first[0]):
        return 1 + bool(first[1:] and attribution_in(first[1]))
    return int(bool(attribution_in(first[0]))) if span.heading is None else size


def read_quote(lines: list[str], span: QuoteSpan) -> Quote:
    """Return the quotation in a span. Quotations nested in it keep their marks."""
    quoted = lines[span.start : span.end]
    if quoted[-1].startswith(">") or not _APPENDED_MESSAGE.match("\n".join(quoted)):
        quoted = list(map(without_mark, quoted))
    size = heading_size(lines, span)
    heading = quoted[:size]
    wordings = [" ".join(heading).strip(), *heading] if len(heading) > 1 else heading
    if any(line.startswith("From: ") for line in heading):
        wordings = heading
    attribution = next(filter(None, map(attribution_in, wordings)), {})
    return Quote(
        text="\n".join(quoted[size:]).strip("\n"),
        author=span.author or attribution.get("author"),
        post_id=span.post_id or attribution.get("post_id"),
        url=span.url,
        start=span.start,
        end=span.end,
        links=span.links,
    )


def own_text(lines: list[str], quotes: list[Quote]) -> str:
    """Return the lines outside the quotations, with a blank line where one stood."""
    starts = [0, *(quote.end for quote in quotes)]
    ends = [*(quote.start for quote in quotes), len(lines)]
    passages = [
        "\n".join(lines[start:end]).strip("\n") for start, end in zip(starts, ends, strict=True)
    ]
    return "\n\n".join(filter(None, passages))


def without_mark(line: str) -> str:
    return line[1:].removeprefix(" ") if line.startswith(">") else line
