"""Chooses the paths from a page's posts to the authors and dates that the model finds likely."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from indexwalk.extract.rules import stamp_of
from indexwalk.learn.byline_features import OWN_TEXT, Byline
from indexwalk.learn.layouts import SIMPLICITY
from indexwalk.learn.nodes import Node
from indexwalk.learn.paths import rule, selectors_of
from slicecore.markup import Element

LEAST_BYLINE = 0.08
_AMBIGUITY = 0.01  # What a second match in a post costs, so that the most exact of equals wins.
_LONGEST_BYLINE = 100
_PLACES_TRIED = 5
_SCOPES = (
    "descendant-or-self::",
    "preceding-sibling::*[1]/descendant-or-self::",
    "preceding-sibling::*[2]/descendant-or-self::",
    "following-sibling::*[1]/descendant-or-self::",
    "following-sibling::*[2]/descendant-or-self::",
)
_WITHOUT_BADGE = "^(.+?)[ ♦]*$"

Rated = list[tuple[float, Byline]]  # A post's candidates, the likeliest first.
Ratings = dict[Node, Rated]  # By body.


class BylinePath(NamedTuple):
    """`found` is what the path finds for each body: None if that was not even a candidate."""

    gain: float
    path: str
    example: Byline
    found: dict[Node, Byline | None]


def shares(rated: Rated) -> Rated:
    """Every post has an author, so the likeliest will do. So will a date, if it is a whole one."""
    if any(found.shape for _, found in rated):
        if rated[0][0] > 2 * LEAST_BYLINE:
            return rated
        rated = [(likelihood, found) for likelihood, found in rated if found.shape]
    total = min(sum(likelihood for likelihood, _ in rated) + LEAST_BYLINE / 4, 1)
    return [(likelihood / total, found) for likelihood, found in rated]


def byline_paths(
    posts: dict[Node, Node], ratings: Ratings, boxes: set[Element]
) -> Iterator[BylinePath]:
    """Yield the path from a post to its likeliest byline, then one for the posts still without.

    `posts` are those of one layout, by their bodies. `boxes` are all the posts on the page.
    """
    posts = {body: post for body, post in posts.items() if body in ratings}
    own = {
        body: [
            c for c in ratings[body] if _box_of(c[1].node.element, boxes) in (None, post.element)
        ]
        for body, post in posts.items()
    }
    # A post that the first path misses may have no byline, so its likeliest will not always do.
    for rated in ({body: shares(each) for body, each in own.items()}, own):
        best = max(_tried_paths(posts, rated, boxes), key=lambda each: each.gain, default=None)
        if best is None or best.gain < -LEAST_BYLINE / 2:
            return
        yield best
        posts = {body: post for body, post in posts.items() if body not in best.found}


def _tried_paths(
    posts: dict[Node, Node], ratings: Ratings, boxes: set[Element]
) -> Iterator[BylinePath]:
    for (path, *_), example in _possible_paths(posts, ratings).items():
        matches = {body: _own_matches(post, path, boxes) for body, post in posts.items()}
        ambiguity = _AMBIGUITY * sum(len(elements) > 1 for elements in matches.values())
        for whole_path, at in ((f"{path}[1]", 0), (f"{path}[last()]", -1)):
            rated = {
                body: _rating_of(elements[at], example, ratings[body])
                for body, elements in matches.items()
                if elements and (example.part or stamp_of(elements[at]))
            }
            gain = sum(likelihood - LEAST_BYLINE for likelihood, _ in rated.values())
            gain -= ambiguity + SIMPLICITY * len(whole_path)
            found = {body: byline for body, (_, byline) in rated.items()}
            yield BylinePath(gain, whole_path, example, found)


def _possible_paths(posts: dict[Node, Node], ratings: Ratings) -> dict[tuple[str, ...], Byline]:
    examples: dict[object, tuple[Byline, Node]] = {}
    rated = [(*pair, post) for body, post in posts.items() for pair in ratings[body][:2]]
    for likelihood, found, post in sorted(rated, key=lambda each: -each[0]):
        if likelihood > LEAST_BYLINE / 2 and len(examples) < _PLACES_TRIED:
            examples.setdefault((found.node.path, found.part, found.pattern), (found, post))
    paths: dict[tuple[str, ...], Byline] = {}
    for found, post in examples.values():
        for scope in _SCOPES:
            if found.node.element in rule(scope + "*").elements(post.element):
                for selector in selectors_of(found.node.element):
                    paths.setdefault((scope + selector, found.part, found.pattern), found)
    return paths


def _own_matches(post: Node, path: str, boxes: set[Element]) -> list[Element]:
    """Leave out what lies in the post's replies, which are moved out of it before it is read."""

    def is_own(element: Element) -> bool:
        box = _box_of(element, boxes)
        return box is None or post.element not in box.iterancestors()

    return list(filter(is_own, rule(path).elements(post.element)))


def _box_of(element: Element, boxes: set[Element]) -> Element | None:
    return next((each for each in (element, *element.iterancestors()) if each in boxes), None)


def _rating_of(element: Element, example: Byline, rated: Rated) -> tuple[float, Byline | None]:
    """Return the candidate that an element gives when it is read as the example is, if any."""
    for likelihood, found in rated:
        is_read_alike = (found.part, found.pattern) == (example.part, example.pattern)
        if is_read_alike and found.node.element is element:
            return likelihood, found
    return 0.0, None


def furniture_rules(path: str, example: Byline, bodies: set[Node]) -> list[str]:
    """Return rules for a byline that stands inside a body, and for the dated line around it."""
    inside = list(takewhile(lambda node: node not in bodies, example.node.lineage()))
    body = inside[-1].parent if inside else None
    if body is None or example.part:
        return []
    line = inside[-1]
    if not line.counts["dates"] or line.chars >= min(body.chars, _LONGEST_BYLINE):
        return [path]
    is_short = f"string-length(normalize-space()) < {_LONGEST_BYLINE}"
    return [f"{path}/ancestor-or-self::*[{len(inside)}][{is_short}]", path]


def add_byline_rule(rules: dict[str, list[str]], name: str, path: str, example: Byline) -> None:
    ending = example.part and ("/" if example.part.startswith(OWN_TEXT) else " ") + example.part
    pattern = example.pattern or (_WITHOUT_BADGE if name == "author" else "")
    rules.setdefault(name, []).append(path + ending + (pattern and f" ~ {pattern}"))
    if name == "author" and example.node.is_linked:
        rules.setdefault("author_link", []).append(f"{path}/ancestor-or-self::a @href")
