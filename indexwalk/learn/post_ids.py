"""Chooses the rule for a post's number, and finds where that is unique."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from indexwalk.learn.fields import MOST_EXAMPLES, MOST_POSTS, SampledPost
from indexwalk.learn.paths import rule, tag_of
from slicecore.markup import words_of

_NUMBER_IN_NAME = re.compile(r"([A-Za-z_#-]{0,20}[=/.]?)(\d{1,15})(?!\d)")
_HEXADECIMAL = r"([\da-f]{16,40}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})"  # Or a UUID.
_HEXADECIMAL_IN_NAME = re.compile(rf"((?:[A-Za-z_#-]{{0,20}}[=/._#-])?){_HEXADECIMAL}\b")
_OF_A_POST = re.compile(r"post|msg|message|comment|reply|entry|answer|pid|\W[pmc][-_=]?\(", re.I)
_OF_ANOTHER = re.compile(r"user|uid|author|member|profil|avatar|attach|poll|time|date|\Wu=", re.I)


def id_rule(posts: list[SampledPost]) -> tuple[list[str], str]:
    """Return the rule for a post's number, and whether that is unique on the board or thread."""
    examples = [*posts[:2], *posts[:: len(posts) // MOST_EXAMPLES + 1]]
    sources = dict.fromkeys(source for post in examples for source in _id_sources(post))
    if len({post.page for post in posts}) == 1:  # A page that is read alone needs numbers.
        sources = dict.fromkeys(source for source in sources if _HEXADECIMAL not in source)
    posts, first = posts[: 2 * MOST_POSTS], posts[: 2 * MOST_EXAMPLES]
    likely = (
        source for source in sources if _scope_of(first, tuple(p.value(source) for p in first))
    )
    columns = {source: tuple(post.value(source) for post in posts) for source in likely}
    echoes = Counter(columns.values())
    ranks = {
        source: (
            scope == "board",
            bool(_OF_A_POST.search(source)),
            echoes[numbers],
            "href" not in source,
        )
        for source, numbers in columns.items()
        if (scope := _scope_of(posts, numbers))
    }
    has_replies = not all(post.is_first for post in posts)
    best = max(ranks, key=ranks.__getitem__, default=None)
    if best is None or not (has_replies or ranks[best][1]):
        return [], "board"
    return [best], "board" if ranks[best][0] else "thread"


def _id_sources(post: SampledPost) -> Iterator[str]:
    inside = set(post.body.iterdescendants())
    own = (e for e in post.around_body() if e not in inside or not e.get("href"))
    places = [(f"descendant-or-self::{tag_of(element)}", element) for element in own]
    for step in ("parent::*", "preceding-sibling::*[1]/self::a"):
        places += [(step, element) for element in rule(step).elements(post.element)]
    links = " ".join(link.get("href", "") for link in post.element.iter("a"))
    for path, element in places:
        for name, value in element.items():
            if name in ("id", "name", "href") or re.fullmatch(
                r"data-[\w-]*(?:id|post)|post-?id", str(name)
            ):
                patterns = _id_patterns(str(value), links)
                sources = (f"{path} @{name!s} ~ {pattern}" for pattern in patterns)
                yield from (source for source in sources if not _OF_ANOTHER.search(source))


def _id_patterns(value: str, links: str) -> Iterator[str]:
    """Yield a pattern for each id in an attribute. A part of a hexadecimal id is no number.

    Scripts make up such ids for each view of a page, so only one that `links` have is taken.
    """
    hexadecimal = (found for found in _HEXADECIMAL_IN_NAME.finditer(value) if found[2] in links)
    numbers = _NUMBER_IN_NAME.finditer(_HEXADECIMAL_IN_NAME.sub(" ", value))
    for matches, group in ((hexadecimal, _HEXADECIMAL), (numbers, r"(\d+)")):
        for found in matches:
            if found[1] or found.start() == 0:
                yield f"{'' if found.start() else '^'}{found[1].replace('.', '[.]')}{group}"


def _scope_of(posts: list[SampledPost], numbers: tuple[str | None, ...]) -> str | None:
    """Return where the numbers are unique, or None if they are not the posts' own."""
    found = {post: number for post, number in zip(posts, numbers, strict=True) if number}
    replies = [post in found for post in posts if not post.is_first]
    if not found or sum(replies) < 0.5 * len(replies):
        return None
    if len({(post.page, number) for post, number in found.items()}) < 0.98 * len(found):
        return None
    texts = {(number, words_of(post.body)[:40]) for post, number in found.items()}
    places = {post: int(number) for post, number in found.items() if number.isdecimal()}
    counts_from_one = sum(place < 3 for place in places.values()) > len({p.page for p in found})
    if len(set(found.values())) >= 0.97 * len(texts) and not counts_from_one:
        return "board"
    steps = [b - a for (p, a), (q, b) in pairwise(places.items()) if p.page is q.page]
    return "thread" if steps and all(step > 0 for step in steps) else None
