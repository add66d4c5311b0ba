"""A post's quotations as they are stored, and the search for the post that each one quotes."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple, TypedDict

from slicecore.body import Body, Quote
from slicecore.body.html_quotes import linked_post_id
from slicecore.records import Post
from slicecore.search import searched_words
from slicecore.urls import site_of

_OMISSION = re.compile(r"\n|\.\.\.|…|[\[<(]snip\w*[\]>)]", re.IGNORECASE)
_SIGNATURE_OR_FOOTER = re.compile(r"^(?:-- ?|_{10,})$", re.MULTILINE)
_MOST_FRAGMENTS = 20
_FEWEST_WORDS = 3  # A shorter passage needs its author's name, or to be of the post's parent.
_LEAST_SHARE = 0.5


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
    return [stored_quote(quote, post_url) for quote in body.quotes]


def stored_quote(quote: Quote, post_url: str | None = None) -> StoredQuote:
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


class Passage:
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
    passage = Passage(quote)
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
