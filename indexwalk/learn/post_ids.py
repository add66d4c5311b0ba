"""Chooses the rule for a post's number, and finds where that is unique."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from indexwalk.learn.fields import MOST_EXAMPLES, MOST_POSTS, SampledPost
from indexwalk.learn.paths import rule, tag_of
from slicecore.markup import words_of

_NUMBER_IN_NAME = re.compile(r"([A-Za-z_#-]{0,20}[=/.]?)(\d{1,15})(?!\d)")
_OF_A_POST = re.compile(r"post|msg|message|comment|reply|entry|answer|pid|\W[pmc][-_=]?\(", re.I)
_OF_ANOTHER = re.compile(r"user|uid|author|member|profil|avatar|attach|poll|time|date|\Wu=", re.I)


def id_rule(posts: list[SampledPost]) -> tuple[list[str], str]:
    """Return the rule for a post's number, and whether that is unique on the board or thread."""
    examples = [*posts[:2], *posts[:: len(posts) // MOST_EXAMPLES + 1]]
    sources = dict.fromkeys(source for post in examples for source in _id_sources(post))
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
    for path, element in places:
        for name, value in element.items():
            if name in ("id", "name", "href") or re.fullmatch(r"data-[\w-]*(?:id|post)", str(name)):
                for found in _NUMBER_IN_NAME.finditer(str(value)):
                    start = "^" if found.start() == 0 else "" if found[1] else None
                    source = rf"{path} @{name!s} ~ {start}{found[1].replace('.', '[.]')}(\d+)"
                    if start is not None and not _OF_ANOTHER.search(source):
                        yield source


def _scope_of(posts: list[SampledPost], numbers: tuple[str | None, ...]) -> str | None:
    """Return where the numbers are unique, or None if they are not the posts' own."""
    found = {post: number for post, number in zip(posts, numbers, strict=True) if number}
    replies = [post in found for post in posts if not post.is_first]
    if not found or sum(replies) < 0.5 * len(replies):
        return None
    if len({(post.page, number) for post, number in found.items()}) < 0.98 * len(found):
        return None
    texts = {(number, words_of(post.body)[:40]) for post, number in found.items()}
    counts_from_one = sum(int(number) < 3 for number in found.values()) > len(
        {p.page for p in found}
    )
    if len(set(found.values())) >= 0.97 * len(texts) and not counts_from_one:
        return "board"
    steps = [int(b) - int(a) for (p, a), (q, b) in pairwise(found.items()) if p.page is q.page]
    return "thread" if steps and all(step > 0 for step in steps) else None
