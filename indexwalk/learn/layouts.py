"""Ranks the ways in which one page may mark up the texts of its posts.

The model rates elements one by one. The best rules are those that match the most likely elements
and the fewest unlikely ones, so a post that looks odd is still read like the others.
"""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from indexwalk.learn.body_features import is_a_note
from indexwalk.learn.nodes import Node, Outline
from indexwalk.learn.paths import rule, selectors_of

HOPELESS = 0.003
SIMPLICITY = 1e-4  # What a character of a rule costs, so that the shortest of equals wins.
# A rule gains by each match above this share of the best body's probability, and loses by others.
_BREAK_EVEN = 0.15
_NARROWNESS = 0.02  # The share of its gain that a rule loses for each step to another element.
_PLACES_TRIED = 5


@dataclass
class Layout:
    """One way that posts are marked up. A post is the element `height` steps above its body."""

    selector: str
    bodies: list[Node]
    merit: float = 0
    height: int = 0
    left_out: str = ""  # Predicates on positions, for matches that are not posts.

    def posts(self) -> dict[Node, Node]:
        return {body: body.lineage()[self.height] for body in self.bodies}


def ranked_layouts(outline: Outline, likelihoods: dict[Node, float]) -> list[Layout]:
    """Try the selectors of the likeliest elements. Keep the best for each set of bodies."""
    break_even = _BREAK_EVEN * max([HOPELESS, *likelihoods.values()])
    gain = partial(_gain, likelihoods, break_even)
    by_path: dict[tuple[str, ...], list[Node]] = {}
    for node, likelihood in likelihoods.items():
        if likelihood > max(break_even / 2, HOPELESS):
            by_path.setdefault(node.path, []).append(node)
    groups = sorted(by_path.values(), key=gain, reverse=True)
    examples = [max(group, key=likelihoods.__getitem__) for group in groups[:_PLACES_TRIED]]
    layouts = []
    for selector in dict.fromkeys(s for node in examples for s in selectors_of(node.element)):
        matches = rule(f"descendant::{selector}").elements(outline.root)
        bodies = [outline.by_element[each] for each in matches if each in outline.by_element]
        layouts.append(Layout(selector, bodies, gain(bodies) * _plainness(selector)))
    distinct: dict[frozenset[tuple[int, int]], Layout] = {}
    for layout in sorted(layouts, key=lambda layout: -layout.merit):
        if layout.merit > 0:
            distinct.setdefault(frozenset((b.offset, b.chars) for b in layout.bodies), layout)
    return list(distinct.values())


def _plainness(selector: str) -> float:
    """A narrow rule that only drops a few unlikely bodies is more often wrong than they are."""
    return 1 - _NARROWNESS * selector.count("::") - SIMPLICITY * len(selector)


def _gain(likelihoods: dict[Node, float], break_even: float, bodies: list[Node]) -> float:
    notes = sum(body not in likelihoods and is_a_note(body) for body in bodies)
    gains = {body: likelihoods.get(body, 0) - break_even for body in bodies}
    for one, two in pairwise(bodies):
        if one.holds(two) and one.path[-1] == two.path[-1] and "class" in one.element.attrib:
            gains[one] = max(gains[one], gains[two])  # Its tag was left open.
    return sum(gains.values()) - notes
