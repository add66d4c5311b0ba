"""The posts that fields are learnt from, and the search for rules that cover them all."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from heapq import nlargest
from itertools import islice

from indexwalk.extract.records import unnest, with_parts
from indexwalk.extract.rules import Rules
from indexwalk.learn.nodes import MEMBER_LINK
from indexwalk.learn.paths import rule
from indexwalk.learn.sample import SamplePage
from slicecore.lazy import cached_property
from slicecore.markup import Element, words_of

MOST_POSTS = 80
MOST_EXAMPLES = 12
_MOST_POSTS_OF_A_PAGE = 12
_SHORTLIST = 8
_MOST_ALTERNATIVES = 4
_MOST_ELEMENTS = 250
_LEAST_SCORE = 0.1
_UNSHOWN = ("select", "option", "style")


@dataclass(eq=False)
class SampledPost:
    """`row` is the text of its thread's row in a listing, if it is a page's first post."""

    page: SamplePage
    element: Element
    body: Element
    is_first: bool
    row: str | None = None

    def around_body(self) -> Iterator[Element]:
        """Yield the elements outside the text, and those at its head, where a byline can be."""
        inside = set(self.body.iterdescendants())
        inside -= {each for kid in islice(self.body, 3) for each in islice(kid.iter(), 10)}
        shown = (e for e in self.element.iter() if e.tag not in _UNSHOWN)
        return islice((e for e in shown if e not in inside), _MOST_ELEMENTS)

    @cached_property
    def words(self) -> str:
        return words_of(self.element)

    @cached_property
    def text(self) -> str:
        return words_of(self.body)

    @cached_property
    def frame(self) -> str:
        """The post's words, apart from its text."""
        return self.words.replace(self.text, " ")

    @cached_property
    def member_names(self) -> dict[str, str]:
        """The words of the post's links to members' profiles, each with its address."""
        links = ((link, link.get("href", "")) for link in self.element.iter("a"))
        return {words_of(link): href for link, href in links if MEMBER_LINK.search(href)}

    def value(self, source: str) -> str | None:
        return next(rule(source).values(self.element), None)


def cover(
    posts: list[SampledPost],
    known: list[str],
    propose: Callable[[list[SampledPost]], Iterable[str]],
    score: Callable[[str, list[SampledPost], list[str]], float],
) -> list[str]:
    """Add the best rule for the posts that the known rules find nothing in, again and again."""
    found = list(known)
    for _ in range(_MOST_ALTERNATIVES):
        posts = [post for post in posts if not _has_value(post, found)]
        if not posts:
            break
        few = few_of(posts)
        shortlist = nlargest(_SHORTLIST, propose(few), key=lambda source: score(source, few, found))
        scores = {source: score(source, posts[:MOST_POSTS], found) for source in shortlist}
        best = max(scores, key=scores.__getitem__, default=None)
        if best is None or scores[best] < _LEAST_SCORE:
            break
        found.append(best)
    return found


def few_of(posts: list[SampledPost]) -> list[SampledPost]:
    """Return some pairs of neighbours, from all over the sample."""
    starts = range(0, len(posts), 2 * len(posts) // MOST_EXAMPLES + 1)
    return list(dict.fromkeys(post for start in starts for post in posts[start : start + 2]))


def _has_value(post: SampledPost, sources: list[str]) -> bool:
    return any(rule(source).stamp(post.element) for source in sources)


def sampled_posts(
    rules: dict[str, list[str]],
    pages: list[SamplePage],
    bodies: str | None = None,
    most: int = MOST_POSTS,
) -> list[SampledPost]:
    """Return the pages' first posts, and up to `most` if the pages are few.

    `bodies` selects their texts from the root.
    """
    posts = []
    within = Rules(rules.get("body"))
    for page in pages:
        root = page.fresh().root if _needs_rearranging(rules, page.root) else page.root
        texts = set(Rules(bodies).first(root))
        elements = with_parts(Rules(rules["post"]).first(root), Rules(rules.get("post_parts")))
        unnest(elements)
        for element in elements[: max(_MOST_POSTS_OF_A_PAGE, most // len(pages))]:
            if found := [e for e in element.iter() if e in texts] or within.first(element):
                posts.append(SampledPost(page, element, found[0], element is elements[0]))
    return posts


def _needs_rearranging(rules: dict[str, list[str]], root: Element) -> bool:
    """Posts are wrapped or unnested in a copy of the page, which doubles its memory."""
    posts = set(Rules(rules["post"]).first(root))
    are_nested = any(above in posts for post in posts for above in post.iterancestors())
    return are_nested or bool(rules.get("post_parts"))
