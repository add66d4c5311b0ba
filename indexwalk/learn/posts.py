"""Proposes a profile's rules for posts, from what the model makes of one page."""

import re
from dataclasses import dataclass, field
from itertools import islice, pairwise
from statistics import fmean, median

from indexwalk.dates.shapes import Shape
from indexwalk.learn.body_features import body_candidates
from indexwalk.learn.byline_features import byline_candidates, is_date_of_joining
from indexwalk.learn.byline_rules import (
    LEAST_BYLINE,
    Ratings,
    add_byline_rule,
    byline_paths,
    furniture_rules,
    shares,
)
from indexwalk.learn.layouts import HOPELESS, Layout, ranked_layouts
from indexwalk.learn.model import Features, Model, shipped_model
from indexwalk.learn.nodes import Node, Outline
from indexwalk.learn.paths import named_steps, rule
from slicecore.markup import Element, words_of

_FURTHER_LAYOUT = 0.15  # The mean probability at which another kind of post is tried.
_OPENING_POST = 0.03  # The same, for a single one before all others.
_AS_SURE = 0.7  # Bylines with this share of others' probability count as being as sure.
_NAMED = 0.02
_DOUBTFUL = 0.6  # The share of its layout's median probability below which a body needs a date.
_OWN_DATE = 0.2  # The share of the likeliest date's probability at which a body has one.
# As in "Posted: 03.11.2010 21:44", which can outweigh a lone post of a few words.
_DATELINE = re.compile(r"[^\W\d]+: \d+[-./]\d+[-./]\d+,? \d+:\d\d(?::\d\d)?")
_LONGEST_DATELINE = 50
_LAYOUTS_TRIED = 4
_MOST_LAYOUTS = 3
_POSTS_SAMPLED = 12
# Beside the time of an edit, microdata gives the time of posting in an element that shows nothing.
_PUBLISHED = 'self::*[.//*[@itemprop="dateModified"]]//meta[@itemprop="datePublished"] @content'


@dataclass
class PostRules:
    """A profile's `thread` entries. `score`, from 0 to 1, is how surely they find posts.

    `signed` is the part of it that says how surely the posts have authors and dates. `bylines`
    says, for each of the layouts, how likely those are that the rules find. `dates` are by body.
    """

    score: float
    signed: float
    layouts: list[Layout]
    rules: dict[str, list[str]] = field(default_factory=lambda: {"date": [_PUBLISHED]})
    bylines: list[float] = field(default_factory=list)
    dates: dict[Node, Shape] = field(default_factory=dict)


def post_rules(root: Element, language: str = "en") -> PostRules | None:
    """Return the rules that best read a page's posts, if it may have any. It is not changed."""
    return _Proposer(Outline(root), language, shipped_model()).best()


class _Proposer:
    def __init__(self, outline: Outline, language: str, model: Model) -> None:
        self._outline, self._language, self._model = outline, language, model
        self._likelihood = {
            node: max(model["body"].probability(features), _by_name(features))
            for node, features in body_candidates(outline)
            if node.chars > _LONGEST_DATELINE or not _DATELINE.fullmatch(words_of(node.element))
        }

    def best(self) -> PostRules | None:
        """Try the likeliest layouts. The best is one whose posts get authors and dates too."""
        best, best_merit = None, 0.0
        for layout in ranked_layouts(self._outline, self._likelihood)[:_LAYOUTS_TRIED]:
            if layout.merit > best_merit:
                proposal = self._complete([self._without_strays(layout)])
                merit = layout.merit * max(proposal.bylines[0], LEAST_BYLINE)
                # A rule that drops a post often has slightly surer bylines, by chance.
                is_surer = not best or best.bylines[0] < _AS_SURE * proposal.bylines[0]
                if is_surer and merit > best_merit:
                    best, best_merit = proposal, merit
        while best and len(best.layouts) < _MOST_LAYOUTS and (wider := self._widened(best)):
            best = wider
        return best

    def _widened(self, known: PostRules) -> PostRules | None:
        """Add another kind of post, such as an opening one, if it has bylines of its own."""
        taken = [body for layout in known.layouts for body in layout.bodies]
        related = {node for body in taken for node in body.lineage()}
        related.update(n for body in taken for n in self._outline.nodes[body.index : body.end])
        free = {node: each for node, each in self._likelihood.items() if node not in related}
        first = min(body.index for body in taken)

        def is_worth_trying(layout: Layout) -> bool:
            is_opening = len(layout.bodies) == 1 and layout.bodies[0].index < first
            likelihood = fmean(free.get(body, 0) for body in layout.bodies)
            least = _OPENING_POST if is_opening else _FURTHER_LAYOUT
            return likelihood > least and related.isdisjoint(layout.bodies)

        layouts = filter(is_worth_trying, ranked_layouts(self._outline, free))
        for layout in islice(layouts, _LAYOUTS_TRIED):
            wider, body = self._complete([*known.layouts, layout]), layout.bodies[0]
            is_signed = min(wider.bylines) > _AS_SURE * known.bylines[0]
            if is_signed and _is_own_date(wider.dates.get(body), known, body.index < first):
                return wider
        return None

    def _complete(self, layouts: list[Layout]) -> PostRules:
        """Find the posts around each layout's bodies, and their bylines."""
        bodies = {body for layout in layouts for body in layout.bodies}
        sample = {body for layout in layouts for body in _sample_of(layout)}
        ratings = {name: self._rate(name, bodies, sample) for name in ("author", "date")}
        signed = fmean(map(_mean_of_best, ratings.values()))
        score = signed * fmean(self._likelihood.get(body, 0) for body in bodies)
        for layout in layouts:
            layout.height = _post_height(layout, bodies, list(ratings.values()))
        proposal = PostRules(score, signed, layouts)
        for layout in layouts:
            _add_rules(proposal, layout, ratings)
        if len(layouts) == 1 and _are_nested(layouts[0]):  # The outer post has other parents.
            for name, rated in ratings.items():
                for _, found in max(rated.values(), key=lambda r: r[0][0] if r else 0)[:1]:
                    for step in named_steps(found.node.element)[:1]:
                        add_byline_rule(proposal.rules, name, f"descendant::{step}[1]", found)
        return proposal

    def _without_strays(self, layout: Layout) -> Layout:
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
                if likelihood > owners.get(found.node, (HOPELESS, body))[0]:
                    owners[found.node] = likelihood, body
        surest = max((likelihood for likelihood, _ in owners.values()), default=0)
        dated = {body for likelihood, body in owners.values() if likelihood > _OWN_DATE * surest}
        strays = [body for body in doubtful if dated and body not in dated]
        matches = rule(f"descendant::{layout.selector}").elements(self._outline.root)
        places = sorted((matches.index(body.element) + 1 for body in strays), reverse=True)
        return Layout(
            layout.selector,
            [body for body in layout.bodies if body not in strays],
            left_out="".join(f"[position() != {place}]" for place in places),
        )

    def _rate(self, name: str, bodies: set[Node], sample: set[Node]) -> Ratings:
        """Rate the candidate authors or dates of a sample of the posts."""
        on_page = sorted(bodies, key=lambda body: body.index)
        candidates = byline_candidates(self._outline, on_page, sample, name, self._language)
        ratings: Ratings = {}
        for body, described in candidates.items():
            rated = [(self._model[name].probability(each), found) for found, each in described]
            # An element around the body has the post's text in it too.
            rated = [(each, by) for each, by in rated if by.part or not by.node.holds(body)]
            rated = [(each, by) for each, by in rated if not is_date_of_joining(by)]
            ratings[body] = sorted(rated, key=lambda pair: -pair[0])
        return ratings


def _sample_of(layout: Layout) -> list[Node]:
    return layout.bodies[:: len(layout.bodies) // _POSTS_SAMPLED + 1]


def _add_rules(proposal: PostRules, layout: Layout, ratings: dict[str, Ratings]) -> None:
    """Add the rules for one layout's posts, and note what they find."""
    rules, is_alone = proposal.rules, len(proposal.layouts) == 1
    climb = f"/ancestor::*[{layout.height}]" if layout.height else ""
    posts = f"descendant::{layout.selector}{layout.left_out}{climb}"
    rules["post"] = [" | ".join([*rules.get("post", ()), posts])]
    down = "./" + "*/" * (layout.height - 1) if layout.height else "self::"
    rules.setdefault("body", []).append(down + layout.selector)
    guard = "" if is_alone else f"self::*[{down}{layout.selector}]/"
    boxes = {post.element for each in proposal.layouts for post in each.posts().values()}
    total = 0.0
    for name, rated in ratings.items():
        for _, path, example, found in byline_paths(layout.posts(), rated, boxes):
            add_byline_rule(rules, name, guard + path, example)
            if is_alone and (furniture := furniture_rules(path, example, set(layout.bodies))):
                rules.setdefault("furniture", []).extend(furniture)
            total += sum(each for body in found for each, by in rated[body] if by is found[body])
            proposal.dates |= {body: by.shape for body, by in found.items() if by and by.shape}
    proposal.bylines.append(total / len(ratings) / len(_sample_of(layout)))


def _is_own_date(date: Shape | None, known: PostRules, is_first: bool) -> bool:
    """A heading or a copy repeats a post's time, and a page's clock is later than its posts."""
    others = [(each.days, each.clock) for each in known.dates.values() if each.days]
    if not (date and date.days and others):
        return True
    is_latest = min(date.days.values()) > max(max(days.values()) for days, _ in others)
    is_repeated = date.clock is not None and (date.days, date.clock) in others
    return not is_repeated and not (is_first and is_latest)


def _are_nested(layout: Layout) -> bool:
    return any(one.holds(two) for one, two in pairwise(layout.posts().values()))


def _mean_of_best(ratings: Ratings) -> float:
    return fmean(rated[0][0] if rated else 0 for rated in ratings.values())


def _by_name(features: Features) -> float:
    """Where the model sees no post at all, a name such as `postText` is better than nothing."""
    is_named = "name_own_post" in features and "name_own_body" in features
    return _NAMED if is_named else 0


def _post_height(layout: Layout, bodies: set[Node], ratings: list[Ratings]) -> int:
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
    best = [shares(rated[nodes[0]])[0] for rated in ratings if rated.get(nodes[0])]
    bylines = [found.node for likelihood, found in best if likelihood > LEAST_BYLINE]
    needed = next(up for up, node in enumerate(nodes) if all(map(node.holds, bylines)))
    return min(needed, *heights)
