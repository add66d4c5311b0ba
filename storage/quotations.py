"""A post's quotations as they are stored: finding the post that each quotes, and removing some."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple, TypedDict

from slicecore.body import Body, Quote, urls_in
from slicecore.body.html_quotes import linked_post_id
from slicecore.body.quotes import marked_spans, read_quote
from slicecore.records import Post
from slicecore.search import searched_words
from slicecore.urls import site_of

_OMISSION = re.compile(r"\n|\.\.\.|…|[\[<(]snip\w*[\]>)]", re.IGNORECASE)
_SIGNATURE_OR_FOOTER = re.compile(r"^(?:-- ?|_{10,})$", re.MULTILINE)
_MOST_FRAGMENTS = 20
_FEWEST_WORDS = 3  # A shorter passage needs its author's name, or to be of the post's parent.
_LEAST_SHARE = 0.5
_DEEPEST_NESTING = 100


class StoredQuote(TypedDict):
    """An entry of `all_posts.quotes`. `cited_id` and `cited_author` are what the post says."""

    post_id: str | None
    author: str | None
    text: str
    cited_id: str | None
    cited_author: str | None
    start: int
    end: int
    links: list[str]


def body_of_post(post: Post) -> Body:
    return post.body if post.body and post.body.text == post.text else Body(post.text)


def stored_quotes(body: Body, post_url: str | None) -> list[StoredQuote]:
    return [_stored(quote, post_url) for quote in body.quotes]


def _stored(quote: Quote, post_url: str | None = None) -> StoredQuote:
    post_id = quote.post_id
    with suppress(ValueError):
        if not post_id and quote.url and post_url and site_of(quote.url) == site_of(post_url):
            post_id = linked_post_id(quote.url)
    return StoredQuote(
        post_id=post_id,
        author=quote.author,
        text=quote.text,
        cited_id=post_id,
        cited_author=quote.author,
        start=quote.start,
        end=quote.end,
        links=quote.links,
    )


class Original(NamedTuple):
    """A post that may have been quoted. `words` is the result of `searched_words`."""

    id: str
    author: str | None
    created_at: datetime | None
    words: str


class _Passage:
    """The words of a quotation, in the fragments that line breaks and omissions leave."""

    def __init__(self, quote: StoredQuote) -> None:
        said = _SIGNATURE_OR_FOOTER.split(Body(quote["text"]).own_text)[0]
        pieces = _OMISSION.split(said, _MOST_FRAGMENTS)[:_MOST_FRAGMENTS]
        self._fragments = [words for piece in pieces if (words := searched_words(piece).strip())]
        self._probes = {*self._fragments[:1], max(self._fragments, key=len, default="\0")}
        self._author = (quote["cited_author"] or "").casefold()
        self.is_telling = sum(f.count(" ") + 1 for f in self._fragments) >= _FEWEST_WORDS

    def share_in(self, original: Original) -> float:
        """Return the share of the passage that a post has, or 0 if that is too little."""
        # A longer passage may be cut within a word, but a short one would then be found anywhere.
        edge = "" if self.is_telling else " "
        if not any(probe in original.words for probe in self._probes):
            return 0
        found = sum(len(f) for f in self._fragments if edge + f + edge in original.words)
        share = found / sum(map(len, self._fragments))
        return share if share >= _LEAST_SHARE else 0

    def is_credited_to(self, original: Original) -> bool:
        return bool(self._author) and self._author == (original.author or "").casefold()


def resolved(quote: StoredQuote, post: Any, originals: dict[str, Original]) -> StoredQuote:
    """Return a post's quotation with the id and the author of the post that it quotes, if sure."""
    cited_id = quote["cited_id"]
    original = originals.get(cited_id) if cited_id else _source_of(quote, post, originals)
    if original is None:
        return {**quote, "post_id": cited_id, "author": quote["cited_author"]}
    return {**quote, "post_id": original.id, "author": original.author or quote["cited_author"]}


def _source_of(quote: StoredQuote, post: Any, originals: dict[str, Original]) -> Original | None:
    passage = _Passage(quote)
    parent = originals.get(post.parent_id)
    if parent and passage.share_in(parent):
        return parent
    ranks = {
        each: (passage.is_credited_to(each), share)
        for each in originals.values()
        if (share := passage.share_in(each)) and each.id != post.id and not _is_later(each, post)
    }
    best = max(ranks.values(), default=None)
    found = [each for each, rank in ranks.items() if rank == best]
    is_sure = len(found) == 1 and (passage.is_telling or passage.is_credited_to(found[0]))
    return found[0] if is_sure else None


def _is_later(original: Original, post: Any) -> bool:
    return bool(original.created_at and post.created_at and original.created_at > post.created_at)


def original_of(post: Any, title: str | None = None) -> Original:
    """Return a row of `all_posts` as something to quote. Give the title with an opening post."""
    own_text = post.text if post.own_text is None else post.own_text
    return Original(post.id, post.author, post.created_at, searched_words(own_text, title))


def may_quote(quote: StoredQuote, originals: dict[str, Original]) -> bool:
    """Return whether a quotation may be of one of these posts. A doubt counts as yes."""
    if quote["post_id"]:
        return quote["post_id"] in originals
    passage = _Passage(quote)
    return any(
        passage.share_in(each) and (passage.is_telling or passage.is_credited_to(each))
        for each in originals.values()
    )


@dataclass
class Redaction:
    """What is left of a post's `text` and `quotes` without the `removed` quotations."""

    text: str
    quotes: list[StoredQuote]
    removed: list[StoredQuote]

    def keeps_link(self, url: str) -> bool:
        is_quoted = any(url in each["links"] or url in each["text"] for each in self.removed)
        return not is_quoted or url in urls_in(self.text)

    def cleaned_meta(self, meta: dict[str, Any]) -> dict[str, Any]:
        """Return `meta` without the fields that repeat a removed quotation, such as raw markup."""
        passages = list(map(_Passage, self.removed))
        return {
            key: value
            for key, value in meta.items()
            if not any(
                each.is_telling and each.share_in(Original("", None, None, searched_words(text)))
                for text in ([value] if isinstance(value, str) else [])
                for each in passages
            )
        }


def redact(
    text: str, quotes: list[StoredQuote], is_unwanted: Callable[[StoredQuote], bool]
) -> Redaction | None:
    """Remove the unwanted quotations, at any depth, with their attribution. None if it has none."""
    lines = text.split("\n")
    removed = [each for quote in quotes for each in _unwanted_in(lines, quote, is_unwanted)]
    if not removed:
        return None
    gone = {number for each in removed for number in range(each["start"], each["end"])}
    gone.update(_blank_lines_after(lines, removed))
    kept_before = [0]
    for number in range(len(lines)):
        kept_before.append(kept_before[-1] + (number not in gone))
    kept = []
    for quote in quotes:
        first, end = _first_line_of_words(lines, quote), quote["end"]
        words = enumerate(quote["text"].split("\n"), first)
        if kept_before[quote["start"]] < kept_before[end]:
            left = "\n".join(line for number, line in words if number not in gone).strip("\n")
            place = {"start": kept_before[quote["start"]], "end": kept_before[end]}
            kept.append(StoredQuote(**{**quote, **place, "text": left}))  # type: ignore[typeddict-item]
    left = "\n".join(line for number, line in enumerate(lines) if number not in gone)
    return Redaction(left, kept, removed)


def _unwanted_in(
    lines: list[str], outermost: StoredQuote, is_unwanted: Callable[[StoredQuote], bool]
) -> Iterator[StoredQuote]:
    """Yield a quotation if it is unwanted, or else those nested in it that are."""
    stack = [(outermost, 0)]
    while stack:
        quote, depth = stack.pop()
        if is_unwanted(quote):
            yield {**quote, "links": outermost["links"]}
        elif depth < _DEEPEST_NESTING:
            inner, first = quote["text"].split("\n"), _first_line_of_words(lines, quote)
            for span in marked_spans(inner):
                nested = read_quote(inner, span)
                moved = replace(nested, start=first + span.start, end=first + span.end)
                stack.append((_stored(moved), depth + 1))


def _first_line_of_words(lines: list[str], quote: StoredQuote) -> int:
    """Return the number of the line where a quotation's `text` begins, by counting from its end."""
    inner = quote["text"].split("\n")
    blank_in_text = len(inner) - len(_without_blank_end(inner))
    filled = len(_without_blank_end(lines[quote["start"] : quote["end"]]))
    return quote["start"] + filled + blank_in_text - len(inner)


def _without_blank_end(lines: list[str]) -> list[str]:
    end = len(lines)
    while end and not lines[end - 1].strip("> "):
        end -= 1
    return lines[:end]


def _blank_lines_after(lines: list[str], removed: Iterable[StoredQuote]) -> Iterator[int]:
    return (each["end"] for each in removed if lines[each["end"] : each["end"] + 1] == [""])
