"""Finds what a template puts inside the texts of posts: signatures, bylines and buttons."""

import re
from collections import defaultdict
from statistics import fmean

from indexwalk.learn.fields import SampledPost
from indexwalk.learn.paths import named_steps, names_of, paths_to_all, rule
from indexwalk.learn.records import Column
from indexwalk.learn.sample import Sample, SamplePage
from slicecore.markup import Element, words_of

_START_OF_A_NOTICE = 15
_BOXES = ("div", "ul", "p", "table", "dl", "h1", "h2", "h3", "h4", "footer", "fieldset")
_WRITTEN = re.compile(r"quot|code|spoiler|bb|cite|attach|embed|mso|gmail|align|indent")
_RULER = re.compile(r"([-=~*_.])\1{4,}")
_FEWEST_THREADS = 3
_LONGEST_BYLINE = 200


def boxes_at_edges(sample: Sample, bodies: Column) -> list[str]:
    """Return rules for named boxes that begin or end many texts, and hold nobody's writing."""
    seen: dict[str, list[tuple[SamplePage, bool]]] = defaultdict(list)
    for page, nodes in bodies.items():
        for body in nodes:
            start, end = page.span(body)
            for box in body.iterdescendants(*_BOXES):
                low, high = span = page.span(box)
                if low == high or _is_quoted(box, body):
                    continue
                is_at_one_edge = (low == start) != (high == end)
                for step in named_steps(box):
                    seen[step].append(
                        (page, is_at_one_edge and not sample.weights[page].of(span)[0])
                    )
    return [
        f".//{step}"
        for step, boxes in seen.items()
        if len({page.title for page, _ in boxes}) >= _FEWEST_THREADS
        and fmean(is_furniture for _, is_furniture in boxes) > 0.7
    ]


def _is_quoted(box: Element, body: Element) -> bool:
    chain = [box, *box.iterancestors()]
    inside = chain[: chain.index(body)]
    return any(each.tag == "blockquote" or _WRITTEN.search(names_of(each)) for each in inside)


def signature_starts(sample: Sample, bodies: Column) -> list[str]:
    """Return rules for a ruler after which, most often, come words that recur in other threads."""
    recurs: dict[str, list[bool]] = defaultdict(list)
    for page, nodes in bodies.items():
        for body in nodes:
            end = page.span(body)[1]
            for line in body.iter("hr", "br"):
                after = (line.tail or "").strip()
                if line.tag == "hr":
                    source = ".//hr"
                elif _RULER.fullmatch(after):
                    source = f'.//br[normalize-space(following-sibling::node()[1])="{after}"]'
                else:
                    continue
                rest = page.texts[page.span(line)[1] + (line.tag == "br") : end]
                recurs[source].append(all(sample.recurs(text.words) for text in rest))
    return [
        source
        for source, flags in recurs.items()
        if sum(flags) >= _FEWEST_THREADS and fmean(flags) > 0.5
    ]


def bylines_in_text(posts: list[SampledPost], sources: list[str]) -> list[str]:
    """Return rules for the author's and date's elements, where the text shares one with them."""
    found = []
    for source in sources:
        path = rule(source).path.removesuffix("/text()")
        pairs = []
        for post in posts:
            for element in rule(path).elements(post.element)[:1]:
                lines = (
                    e for e in (element, *element.iterancestors()) if e.getparent() is post.body
                )
                pairs += [(post.body, e) for e in lines if len(words_of(e)) < _LONGEST_BYLINE]
        if len(pairs) > len(posts) / 2:
            found += [f"({path})[1]" for path in paths_to_all(pairs)[:1]]
    return found


def past_notices(posts: list[SampledPost], body: str) -> list[str]:
    """Return a rule for the text after a moderator's notice, if notices are marked up as texts."""
    matches = (rule(body).elements(post.element) for post in posts)
    notices = [found[0] for found in matches if found[1:] and found[1] not in found[0].iter()]
    starts = {words_of(notice)[:_START_OF_A_NOTICE] for notice in notices}
    return [f"({body})[2]"] if len(notices) > 1 and len(starts) == 1 and all(starts) else []
