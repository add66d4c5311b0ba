"""Cuts the passage that a search found out of a post, and marks the words."""

import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

from markupsafe import Markup, escape

from slicecore.search import parse_search, searched_words

_BEFORE, _LENGTH = 80, 320
_MOST_SEARCHED = 20_000


def excerpt(text: str, searches: Sequence[str]) -> Markup:
    spans = _found(text[:_MOST_SEARCHED], searches) if searches else []
    start = text.rfind(" ", 0, max(spans[0][0] - _BEFORE, 0)) + 1 if spans else 0
    if spans and spans[0][0] - start > 2 * _BEFORE:  # The language puts no spaces between words.
        start = spans[0][0] - _BEFORE
    end = start + _LENGTH
    html = Markup("…" if start else "")
    for first, last in spans:
        if start <= first < end:
            html += Markup("{}<mark>{}</mark>").format(text[start:first], text[first:last])
            start = last
    return html + escape(text[start:end] + "…" * (len(text) > max(start, end)))


def _found(text: str, searches: Sequence[str]) -> list[tuple[int, int]]:
    """Return where each of a search's phrases stands in the text."""
    words = list(_words(text))
    folded = "".join(f" {word}" for word, _, _ in words) + " "
    ends = list(accumulate(len(word) + 1 for word, _, _ in words))
    spans = []
    for phrase in parse_search(*searches).phrases():
        at = 0
        while match := phrase.pattern.search(folded, at):
            at = match.end() - 1  # The next match may begin with the same space.
            first, last = bisect_right(ends, match.start()), bisect_right(ends, at - 1)
            spans.append((words[first][1], words[last][2]))
    return sorted(spans)


def _words(text: str) -> Iterator[tuple[str, int, int]]:
    """Yield each word as a search sees it, with its start and end in the text."""
    end = 0
    for is_word, run in groupby(text, lambda letter: unicodedata.category(letter)[0] in "LMN"):
        start, end = end, end + len(list(run))
        folded = searched_words(text[start:end]).split() if is_word else []
        if len(folded) == end - start:  # Each character counts as a word.
            yield from ((word, at, at + 1) for at, word in enumerate(folded, start))
        else:
            yield from ((word, start, end) for word in folded)
