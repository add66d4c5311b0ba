"""Limits on what one input may hold. They are checked before it is parsed.

Bytes alone do not bound memory: four bytes of markup become an object of several hundred.
`benchmarks/largest_inputs.py` measures each kind of input just under its limit.
"""

import re
from itertools import islice

from slicecore import memory

MOST_TAGS = 100_000
MOST_ATTRIBUTES = 300_000
MOST_TEXT = 4_000_000
MOST_POST_BYTES = 8_000_000
MOST_LINES = 500_000
MOST_JSON_ITEMS = 2_500_000

_ATTRIBUTE = r"""[\s/]*+[^\s/>][^\s/>=]*+(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))?+"""
_ATTRIBUTES = re.compile(_ATTRIBUTE, re.ASCII)
# A start tag and its attributes. Comments and elements that hold no markup are passed over.
_MARKUP = re.compile(
    r"<!--(?:-?>|.*?(?:--!?>|\Z))|<[!?][^>]*+"
    r"|<(?:(script|style|textarea|title|xmp|iframe|noembed|noframes)(?=[\s>])|[a-z][^\s/>]*+)"
    rf"((?:{_ATTRIBUTE})*+)(?(1)(?:\s*/>|.*?(?:</\1|\Z)))",
    re.ASCII | re.DOTALL | re.IGNORECASE,
)


class TooLarge(ValueError):
    """An input is past a limit, and none of it is kept. The message names the limit."""


def check(count: int, most: int, what: str) -> None:
    if count > most:
        raise TooLarge(f"it has more than {most:,} {what}")


def admit_html(text: str) -> None:
    """Wait for the memory to parse this HTML. Raise TooLarge if it is past a limit."""
    brackets = text.count("<")
    memory.reserve(len(text), brackets)
    if brackets <= MOST_TAGS and len(text) <= 2 * MOST_ATTRIBUTES:
        return
    tags = attributes = 0
    for tag in _MARKUP.finditer(text):
        if tag.start(2) < 0:
            continue
        tags += 1
        found = _ATTRIBUTES.finditer(text, *tag.span(2))
        attributes += sum(1 for _ in islice(found, MOST_ATTRIBUTES + 1))
        check(tags, MOST_TAGS, "tags")
        check(attributes, MOST_ATTRIBUTES, "attributes")


def admit_json(body: bytes) -> None:
    """Wait for the memory to parse this JSON. Raise TooLarge if it is past a limit."""
    if len(body) <= memory.SMALL_BYTES:
        return
    # Keys and values, and each list or object twice. Punctuation inside strings counts too.
    items = body.count(b",") + body.count(b":") + 2 * (body.count(b"{") + body.count(b"["))
    check(items, MOST_JSON_ITEMS, "JSON keys and values")
    memory.reserve(len(body), items // 10)
