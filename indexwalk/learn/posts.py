"""Proposes a profile's rules for posts, from what the model makes of one page.

The model rates elements one by one. The rules chosen are those that match the most likely
elements and the fewest unlikely ones, so a post that looks odd is still read like the others.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, takewhile
from statistics import fmean, median

from indexwalk.learn.body_features import body_candidates, is_a_note
from indexwalk.learn.byline_features import OWN_TEXT, Byline, byline_candidates
from indexwalk.learn.model import Features, Model, shipped_model
from indexwalk.learn.nodes import Node, Outline
from indexwalk.learn.paths import named_steps, rule, selectors_of
from slicecore.markup import Element, words_of

# A rule gains by each match above this share of the best body's probability, and loses by others.
_BREAK_EVEN = 0.15
_FURTHER_LAYOUT = 0.35  # The mean probability at which another kind of post is believed.
_LEAST_BYLINE = 0.08
_HOPELESS = 0.003
_NAMED = 0.02
_DOUBTFUL = 0.6  # The share of its layout's median probability below which a body needs a date.
_OWN_DATE = 0.2  # The share of the likeliest date's probability at which a body has one.
_UNDATED = 0.25  # The share of its gain that a rule keeps if its bodies have no dates.
_SIMPLICITY = 1e-4  # What a character of a rule costs, so that the shortest of equals wins.
_NARROWNESS = 0.02  # The share of its gain that a rule loses for each step to another element.
_LONGEST_BYLINE = 100
# As in "Posted: 03.11.2010 21:44", which can outweigh a lone post of a few words.
_DATELINE = re.compile(r"[^\W\d]+: \d+[-./]\d+[-./]\d+,? \d+:\d\d(?::\d\d)?")
_LONGEST_DATELINE = 50
_MOST_LAYOUTS = 3
_PATHS_TRIED = 5
_POSTS_SAMPLED = 12
_SCOPES = (
    "descendant-or-self::",
    "preceding-sibling::*[1]/descendant-or-self::",
    "preceding-sibling::*[2]/descendant-or-self::",
    "following-sibling::*[1]/descendant-or-self::",
    "following-sibling::*[2]/descendant-or-self::",
)
# Beside the time of an edit, microdata gives the time of posting in an element that shows nothing.
_PUBLISHED = 'self::*[.//*[@itemprop="dateModified"]]//meta[@itemprop="datePublished"] @content'
_WITHOUT_BADGE = "^(.+?)[ ♦]*$"


@dataclass
class PostRules:
    """A profile's `thread` entries. `score`, from 0 to 1, is how surely they find posts.

    `signed` is the part of it that says how surely the posts have authors and dates.
    """

    score: float
    signed: float
    rules: dict[str, list[str]]


@dataclass
class _Layout:
    """One way that posts are marked up. A post is the element `height` steps above its body."""

    selector: str
    bodies: list[Node]
    height: int = 0
    left_out: str = ""  # Predicates on positions, for matches that are not posts.


_Ratings = dict[Node, list[tuple[float, Byline]]]  # Each body's candidates, the likeliest first.


def post_rules(root: Element, language: str = "en") -> PostRules | None:
    """Return the rules that best read a page's posts, if it may have any. It is not changed."""
    proposer = _Proposer(Outline(root), language, shipped_model())
    return proposer.complete(proposer.layouts[0]) if proposer.layouts else None


class _Proposer:
    def __init__(self, outline: Outline, language: str, model: Model) -> None:
        self._outline, self._language, self._model = outline, language, model
        self._likelihood = {
            node: max(model["body"].probability(features), _by_name(features))
            for node, features in body_candidates(outline)
            if node.chars > _LONGEST_DATELINE or not _DATELINE.fullmatch(words_of(node.element))
        }
        self._break_even = _BREAK_EVEN * max([_HOPELESS, *self._likelihood.values()])
        self._dates = [node.index for node in outline.nodes if node.is_date]
        self.layouts = self._ranked_layouts()

    def complete(self, main: _Layout) -> PostRules:
        """Add the other kinds of post, such as an opening one, and find each kind's bylines."""
        layouts = self._with_further_layouts(self._without_strays(main))
        bodies = {body for layout in layouts for body in layout.bodies}
        sample = {
            body
            for layout in layouts
            for body in layout.bodies[:: len(layout.bodies) // _POSTS_SAMPLED + 1]
        }
        ratings = {name: self._rate(name, bodies, sample) for name in ("author", "date")}
        signed = fmean(map(_mean_of_best, ratings.values()))
        score = signed * fmean(self._likelihood.get(body, 0) for body in bodies)
        # Every post has an author, so the likeliest will do. So will a date, if it is a whole one.
        ratings["author"] = {body: _shares(rated) for body, rated in ratings["author"].items()}
        ratings["date"] = {body: _date_shares(rated) for body, rated in ratings["date"].items()}
        rules: dict[str, list[str]] = {"date": [_PUBLISHED]}
        posts = []
        for layout in layouts:
            layout.height = _post_height(layout, bodies, list(ratings.values()))
            climb = f"/ancestor::*[{layout.height}]" if layout.height else ""
            posts.append(f"descendant::{layout.selector}{layout.left_out}{climb}")
            down = "./" + "*/" * (layout.height - 1) if layout.height else "self::"
            rules.setdefault("body", []).append(down + layout.selector)
            guard = f"self::*[{down}{layout.selector}]/" if len(layouts) > 1 else ""
            for name, rated in ratings.items():
                for path, example in _byline_paths(layout, rated):
                    _add_byline_rule(rules, name, guard + path, example)
                    if len(layouts) == 1 and (furniture := _in_text(path, example, bodies)):
                        rules.setdefault("furniture", []).extend(furniture)
        if len(layouts) == 1 and _are_nested(layouts[0]):  # The outer post has other parents.
            for name, rated in ratings.items():
                for _, found in max(rated.values(), key=lambda r: r[0][0] if r else 0)[:1]:
                    for step in named_steps(found.node.element)[:1]:
                        _add_byline_rule(rules, name, f"descendant::{step}[1]", found)
        rules["post"] = [" | ".join(posts)]
        return PostRules(score, signed, rules)

    def _without_strays(self, layout: _Layout) -> _Layout:
        """Leave out menus and notices marked up like posts: unlikely bodies that have no date."""
        likelihoods = {body: self._likelihood.get(body, 0) for body in layout.bodies}
        least = _DOUBTFUL * median(likelihoods.values())
        doubtful = [body for body in layout.bodies if likelihoods[body] < least]
        # A tag that was left open makes a post unlikely, since it then holds those after it.
        unclosed = {one for one, two in pairwise(layout.bodies) if one.holds(two)}
        doubtful = [body for body in doubtful if body not in unclosed]
        if not doubtful or len(doubtful) > _POSTS_SAMPLED:
            return layout
        near = {b for pair in pairwise(layout.bodies) if set(pair) & set(doubtful) for b in pair}
        rated = self._rate("date", set(layout.bodies), near)
        owners: dict[Node, tuple[float, Node]] = {}  # A date belongs to the body it best fits.
        for body, candidates in rated.items():
            for likelihood, found in candidates[:1]:
                if likelihood > owners.get(found.node, (_HOPELESS, body))[0]:
                    owners[found.node] = likelihood, body
        surest = max((likelihood for likelihood, _ in owners.values()), default=0)
        dated = {body for likelihood, body in owners.values() if likelihood > _OWN_DATE * surest}
        strays = [body for body in doubtful if dated and body not in dated]
        matches = _select(self._outline.root, f"descendant::{layout.selector}")
        places = sorted((matches.index(body.element) + 1 for body in strays), reverse=True)
        return _Layout(
            layout.selector,
            [body for body in layout.bodies if body not in strays],
            left_out="".join(f"[position() != {place}]" for place in places),
        )

    def _ranked_layouts(self) -> list[_Layout]:
        """Try the selectors of the likeliest elements. Keep the best for each set of bodies."""
        by_path: dict[tuple[str, ...], list[Node]] = {}
        for node, likelihood in self._likelihood.items():
            if likelihood > max(self._break_even / 2, _HOPELESS):
                by_path.setdefault(node.path, []).append(node)
        groups = sorted(by_path.values(), key=self._gain, reverse=True)
        examples = [max(g, key=self._likelihood.__getitem__) for g in groups[:_PATHS_TRIED]]
        selectors = dict.fromkeys(s for node in examples for s in selectors_of(node.element))
        layouts = [_Layout(selector, self._matches(selector)) for selector in selectors]
        layouts.sort(key=self._merit, reverse=True)
        distinct: dict[frozenset[tuple[int, int]], _Layout] = {}
        for layout in layouts:
            texts = frozenset((body.offset, body.chars) for body in layout.bodies)
            if self._gain(layout.bodies) > 0:
                distinct.setdefault(texts, layout)
        return list(distinct.values())

    def _matches(self, selector: str) -> list[Node]:
        nodes, root = self._outline.by_element, self._outline.root
        return [nodes[each] for each in _select(root, f"descendant::{selector}") if each in nodes]

    def _merit(self, layout: _Layout) -> float:
        """A narrow rule that only drops a few unlikely bodies is more often wrong than they are."""
        selector = layout.selector
        plainness = 1 - _NARROWNESS * selector.count("::") - _SIMPLICITY * len(selector)
        dated = _UNDATED + (1 - _UNDATED) * self._dated_share(layout.bodies) ** 2
        return self._gain(layout.bodies) * plainness * dated

    def _dated_share(self, bodies: list[Node]) -> float:
        """Return the share of bodies with a date of their own, all before it or all after."""
        dates = self._dates
        unclosed = {one for one, two in pairwise(bodies) if one.holds(two)}
        ends = [bisect_left(dates, b.index if b in unclosed else b.end) for b in bodies]
        starts = [bisect_left(dates, body.index) for body in bodies]
        before = sum(one < two for one, two in pairwise([0, *ends]))
        after = sum(one < two for one, two in pairwise([*starts, len(dates)]))
        return max(before, after) / max(len(bodies), 1)

    def _gain(self, bodies: list[Node]) -> float:
        notes = sum(body not in self._likelihood and is_a_note(body) for body in bodies)
        gains = {body: self._likelihood.get(body, 0) - self._break_even for body in bodies}
        for one, two in pairwise(bodies):
            if one.holds(two) and one.path[-1] == two.path[-1] and "class" in one.element.attrib:
                gains[one] = max(gains[one], gains[two])  # Its tag was left open.
        return sum(gains.values()) - notes

    def _with_further_layouts(self, main: _Layout) -> list[_Layout]:
        layouts = [main]
        taken = set(main.bodies)
        around = {node for body in taken for node in body.lineage()}
        for layout in self.layouts:
            likelihood = fmean(self._likelihood.get(body, 0) for body in layout.bodies)
            if likelihood < _FURTHER_LAYOUT or len(layouts) == _MOST_LAYOUTS:
                continue
            if not any(body in around or taken & set(body.lineage()) for body in layout.bodies):
                layouts.append(layout)
                taken.update(layout.bodies)
                around.update(node for body in layout.bodies for node in body.lineage())
        return layouts

    def _rate(self, name: str, bodies: set[Node], sample: set[Node]) -> _Ratings:
        """Rate the candidate authors or dates of a sample of the posts."""
        on_page = sorted(bodies, key=lambda body: body.index)
        candidates = byline_candidates(self._outline, on_page, sample, name, self._language)
        ratings: _Ratings = {}
        for body, described in candidates.items():
            rated = [(self._model[name].probability(each), found) for found, each in described]
            # An element around the body has the post's text in it too.
            rated = [(each, by) for each, by in rated if by.part or not by.node.holds(body)]
            ratings[body] = sorted(rated, key=lambda pair: -pair[0])
        return ratings


def _are_nested(layout: _Layout) -> bool:
    posts = [body.lineage()[layout.height] for body in layout.bodies]
    return any(one.holds(two) for one, two in pairwise(posts))


def _mean_of_best(ratings: _Ratings) -> float:
    return fmean(rated[0][0] if rated else 0 for rated in ratings.values())


def _by_name(features: Features) -> float:
    """Where the model sees no post at all, a name such as `postText` is better than nothing."""
    is_named = "name_own_post" in features and "name_own_body" in features
    return _NAMED if is_named else 0


def _shares(rated: list[tuple[float, Byline]]) -> list[tuple[float, Byline]]:
    total = min(sum(likelihood for likelihood, _ in rated) + _LEAST_BYLINE / 4, 1)
    return [(likelihood / total, found) for likelihood, found in rated]


def _date_shares(rated: list[tuple[float, Byline]]) -> list[tuple[float, Byline]]:
    """Where no date is likely, favour those that can be read."""
    if rated and rated[0][0] > 2 * _LEAST_BYLINE:
        return rated
    return _shares([(each, found) for each, found in rated if found.shape]) or rated


def _post_height(layout: _Layout, bodies: set[Node], ratings: list[_Ratings]) -> int:
    """Return how far above a body its post begins: the largest element that is its alone."""
    lineages = [body.lineage() for body in layout.bodies]
    first_body: dict[Node, Node] = {}
    for body in sorted(bodies, key=lambda body: body.index):
        for node in body.lineage():
            first_body.setdefault(node, body)
    # A post may hold its replies, since they come after its own body.
    heights = [sum(first_body[node] is nodes[0] for node in nodes[1:]) for nodes in lineages]
    if len(lineages) > 1 or min(heights) == 0:
        return min(heights)
    # Nothing bounds a page's only post from above, so it ends where its byline is included.
    nodes = lineages[0]
    best = [rated[nodes[0]][0] for rated in ratings if rated.get(nodes[0])]
    bylines = [found.node for likelihood, found in best if likelihood > _LEAST_BYLINE]
    needed = next(up for up, node in enumerate(nodes) if all(map(node.holds, bylines)))
    return min(needed, *heights)


def _byline_paths(layout: _Layout, ratings: _Ratings) -> Iterator[tuple[str, Byline]]:
    """Yield the path from a post to its likeliest byline, then one for the posts still without."""
    posts = {body: body.lineage()[layout.height] for body in layout.bodies if body in ratings}
    for _ in range(2):
        paths = _possible_paths(posts, ratings)
        found = {
            key: _likelihoods(key[0], example, posts, ratings) for key, example in paths.items()
        }
        gains = {
            key: sum(each - _LEAST_BYLINE for each in found[key].values())
            - _SIMPLICITY * len(key[0])
            for key in paths
        }
        best = max(gains, key=gains.__getitem__, default=None)
        if best is None or gains[best] < -_LEAST_BYLINE / 2:
            return
        yield best[0], paths[best]
        posts = {body: post for body, post in posts.items() if body not in found[best]}


def _possible_paths(posts: dict[Node, Node], ratings: _Ratings) -> dict[tuple[str, ...], Byline]:
    examples: dict[object, tuple[Byline, Node]] = {}
    rated = [(*pair, post) for body, post in posts.items() for pair in ratings[body][:2]]
    for likelihood, found, post in sorted(rated, key=lambda each: -each[0]):
        if likelihood > _LEAST_BYLINE / 2 and len(examples) < _PATHS_TRIED:
            examples.setdefault((found.node.path, found.part, found.pattern), (found, post))
    paths: dict[tuple[str, ...], Byline] = {}
    for found, post in examples.values():
        for scope in _SCOPES:
            if found.node.element in _select(post.element, scope + "*"):
                for selector in selectors_of(found.node.element):
                    for place in ("[1]", "[last()]"):
                        paths.setdefault(
                            (scope + selector + place, found.part, found.pattern), found
                        )
    return paths


def _likelihoods(
    path: str, example: Byline, posts: dict[Node, Node], ratings: _Ratings
) -> dict[Node, float]:
    """Return how likely the byline is that a path finds, for each post where it finds any."""
    likelihoods = {}
    for body, post in posts.items():
        if matches := _select(post.element, path):
            same = (
                likelihood
                for likelihood, found in ratings[body]
                if found.node.element is matches[0]
                and (found.part, found.pattern) == (example.part, example.pattern)
            )
            likelihoods[body] = next(same, 0.0)
    return likelihoods


def _in_text(path: str, example: Byline, bodies: set[Node]) -> list[str]:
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


def _add_byline_rule(rules: dict[str, list[str]], name: str, path: str, example: Byline) -> None:
    ending = example.part and ("/" if example.part.startswith(OWN_TEXT) else " ") + example.part
    pattern = example.pattern or (_WITHOUT_BADGE if name == "author" else "")
    rules.setdefault(name, []).append(path + ending + (pattern and f" ~ {pattern}"))
    if name == "author" and example.node.is_linked:
        rules.setdefault("author_link", []).append(f"{path}/ancestor-or-self::a @href")


def _select(element: Element, path: str) -> list[Element]:
    return rule(path).elements(element)
