"""Aligns the sampled pages to find the columns that hold the texts of posts."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from copy import copy
from itertools import chain, islice
from math import sqrt
from statistics import fmean
from typing import NamedTuple

from indexwalk.learn.paths import named_steps, paths, rule, signature
from indexwalk.learn.ranking import BodyRater
from indexwalk.learn.records import Column, column_of, records_around
from indexwalk.learn.sample import Sample, SamplePage
from indexwalk.urls.shapes import family_of
from slicecore.markup import Element, words_of

_MOST_PLACES = 8
_MOST_PATHS = 3
_PAGES_TO_TRY = 6
_MOST_KINDS = 3
_MOST_OF_A_PAGE = 100
_LONG_POST = 1000
_DATE_REACH = 60
_HEAD_TEXTS = 5
_LIKELY = 0.2
_ENOUGH_TEXTS = 10
_USUALLY = 0.8
_LONGEST_BYLINE = 150
_LONG_TITLE = 15
_INLINE = frozenset("a b i u em strong br img li ul ol pre code blockquote h1 h2 h3 h4".split())


class PostKind(NamedTuple):
    """Posts that are marked up alike. An opening post, or a comment, can be a kind of its own."""

    body: str
    post: str
    parts: str | None
    bodies: Column
    score: float


def candidate_layouts(sample: Sample) -> Iterator[list[PostKind]]:
    """Yield the ways in which the sample may hold posts, the likeliest first."""
    rater = BodyRater()
    for score, path, column in _ranked_columns(sample, rater, sample.pages, {}):
        column = {
            page: nodes for page, nodes in column.items() if _has_writing(sample, page, nodes)
        }
        path, column = _tightened(sample, path, column)
        kinds = [PostKind(path, *records_around(path, column), column, score)]
        while len(kinds) < _MOST_KINDS and (kind := _further_kind(sample, rater, kinds)):
            kinds.append(kind)
        yield kinds
        if len(kinds) > 1:
            yield kinds[:-1]


def undated_layouts(sample: Sample) -> Iterator[list[PostKind]]:
    """Yield the likeliest way for a board that shows no dates, as some static exports do."""
    undated = copy(sample)
    undated.expects_dates = False
    for kinds in islice(candidate_layouts(undated), 1):
        if _dated_share(kinds[0].bodies) < 0.5:
            yield kinds


def pages_of(kinds: list[PostKind]) -> list[SamplePage]:
    return list(dict.fromkeys(page for kind in kinds for page in kind.bodies))


def _writing(sample: Sample, page: SamplePage, element: Element) -> int:
    return sample.weights[page].of(page.span(element))[0]


def _has_writing(sample: Sample, page: SamplePage, nodes: list[Element]) -> bool:
    return any(_writing(sample, page, node) for node in nodes)


def _tightened(sample: Sample, path: str, column: Column) -> tuple[str, Column]:
    """Return a named element that each text has once, if that nearly always holds its writing.

    What stands beside it in a few posts is a signature, a list of files or a note of an edit.
    """
    texts = [(page, node) for page, nodes in column.items() for node in nodes]
    if len(texts) < _ENOUGH_TEXTS:
        return path, column
    inner = (kid for kid in texts[0][1].iterdescendants() if kid.tag not in _INLINE)
    for step in [step for kid in islice(inner, _MOST_PLACES) for step in named_steps(kid)]:
        found = [rule(f".//{step}").elements(node) for _, node in texts]
        if any(len(each) != 1 for each in found):
            continue
        holds_all = [
            _writing(sample, page, kids[0]) == _writing(sample, page, node)
            for (page, node), kids in zip(texts, found, strict=True)
        ]
        if fmean(holds_all) >= _USUALLY:
            return f"{path}//{step}", column_of(f"{path}//{step}", list(column))
    return path, column


def _further_kind(sample: Sample, rater: BodyRater, kinds: list[PostKind]) -> PostKind | None:
    """Return posts that the known kinds leave out, on their pages and on those addressed alike."""
    known = pages_of(kinds)
    families = {family for page in known if re.search(r"\w", family := family_of(page.url))}
    pages = [page for page in sample.pages if page in known or family_of(page.url) in families]
    taken: Column = defaultdict(list)
    for kind in kinds:
        for page, nodes in kind.bodies.items():
            taken[page] += nodes
    for score, path, column in _ranked_columns(sample, rater, pages, taken):
        alone = [page for page, nodes in column.items() if len(nodes) == 1]
        is_opening = len(alone) == len(column) >= len(pages) / 2 and all(
            page.span(column[page][0]) < page.span(taken[page][0]) for page in alone if taken[page]
        )
        if all(_is_byline(page, nodes[0]) for page, nodes in column.items()):
            continue
        if len(column) == 1 and not any(taken[page] for page in column):
            continue  # One page that is unlike all others is more often a notice than a thread.
        kind = PostKind(path, *records_around(path, column, taken), column, score)
        if not _has_own_dates(kind):
            replies = _beyond_byline(column, taken)
            if replies if is_opening else _stand_apart(column, kinds):
                kind = PostKind(path, *records_around(path, column, replies), column, score)
        if is_opening and _is_heading(kind):
            continue
        if is_opening or (_are_replies(kind, sample) and rater.likelihood(column) > _LIKELY):
            return kind
    return None


def _beyond_byline(texts: Column, taken: Column) -> Column:
    """Return the posts outside the boxes that these texts share with their dates.

    Those inside one are comments, as on a question or an answer.
    """
    outside = {}
    for page, bodies in texts.items():
        boxes = {_dated_box(page, body) for body in bodies}
        if posts := [post for post in taken[page] if boxes.isdisjoint(post.iterancestors())]:
            outside[page] = posts
    return outside


def _dated_box(page: SamplePage, body: Element) -> Element:
    dated = (e for e in body.iterancestors() if _any_between(page.date_marks, *page.span(e)))
    return next(dated, page.root)


def _stand_apart(texts: Column, kinds: list[PostKind]) -> bool:
    """Return whether no known post is around these texts, as one is around a signature."""
    posts = column_of(" | ".join(kind.post for kind in kinds), list(texts))
    return all(
        set(posts.get(page, ())).isdisjoint(
            above for body in bodies for above in body.iterancestors()
        )
        for page, bodies in texts.items()
    )


def _is_byline(page: SamplePage, element: Element) -> bool:
    """A line such as "Started by Ann, 3 May 2012" differs on every page, but it is no post."""
    is_dated = _any_between(page.date_marks, *page.span(element))
    return is_dated and len(words_of(element)) < _LONGEST_BYLINE


def _is_heading(kind: PostKind) -> bool:
    """A thread's subject differs on every page too, but it is short, and a title or undated."""
    firsts = {page: nodes[0] for page, nodes in kind.bodies.items()}
    shown = (page.texts[slice(*page.span(node))] for page, node in firsts.items())
    if any(sum(len(text.words) for text in texts) > 2 * _LONGEST_BYLINE for texts in shown):
        return False
    are_titles = [
        node.find("h1") is not None or page.repeats_title(words_of(node))
        for page, node in firsts.items()
    ]
    return fmean(are_titles) > 0.5 or not _has_own_dates(kind)


def _has_own_dates(kind: PostKind) -> bool:
    parts = kind.parts.split(" | ") if kind.parts else []
    path = " | ".join([kind.post, *(f"{kind.post}/{part}" for part in parts)])
    dated = sum(
        _any_between(page.date_marks, *page.span(element))
        for page, elements in column_of(path, list(kind.bodies)).items()
        for element in elements
    )
    return dated > sum(map(len, kind.bodies.values())) / 2


def _are_replies(kind: PostKind, sample: Sample) -> bool:
    """Excerpts of other threads look like replies, but each comes with its thread's title."""
    records = column_of(kind.post, list(kind.bodies))
    count = titled = 0
    for page, elements in records.items():
        titles = {
            link.anchor
            for link in page.links
            if len(link.words) > _LONG_TITLE and not re.search(r"\d|/", link.words)
        }
        count += len(elements)
        titled += sum(not titles.isdisjoint(element.iter("a")) for element in elements)
    is_dated = _dated_share(kind.bodies) > 0.9 and not any(
        all(page.date_marks[-1:] < [page.span(node)[0] - _DATE_REACH] for node in nodes)
        for page, nodes in kind.bodies.items()
    )
    is_dated = is_dated and _has_own_dates(kind)
    return count > 1 and titled < count / 2 and is_dated and _is_written(sample, kind.bodies)


def _is_written(sample: Sample, column: Column) -> bool:
    """Unlike signatures and members' details, nearly every post has words that no other has."""
    flags = [_has_writing(sample, page, [node]) for page in column for node in column[page]]
    return sum(flags) > 0.8 * len(flags)


def _ranked_columns(
    sample: Sample, rater: BodyRater, pages: list[SamplePage], taken: Column
) -> list[tuple[float, str, Column]]:
    """Return the best rule for each of the places that hold most writing outside `taken`."""
    ranked: dict[frozenset[Element], tuple[float, str, Column]] = {}
    free = {page: _free_elements(page, taken.get(page, [])) for page in pages}
    for examples in chain(_places_with_writing(sample, free), _likeliest(rater, free)):
        scored = []
        for path in _best_paths(sample, examples, free):
            column = column_of(path, pages)
            if _is_free(column, free):
                scored.append((_score(sample, column), path, column))
        score, path, column = max(scored, key=lambda each: each[0], default=(0, "", {}))
        if score:
            score *= rater.weight(column)
            nodes = frozenset(node for found in column.values() for node in found)
            ranked.setdefault(nodes, (score, path, column))
    return sorted(ranked.values(), key=lambda each: -each[0])


def _best_paths(
    sample: Sample, examples: list[Element], free: dict[SamplePage, set[Element]]
) -> list[str]:
    """Return the few rules for these elements that do best on some of the pages."""
    own = [page for page in free if any(example in page.spans for example in examples)]
    sources = dict.fromkeys(path for example in examples for path in paths(example))
    # The most general rule is likeliest to take in too much where it finds most.
    widest = column_of(next(iter(sources), "self::none"), list(free))
    own += sorted(widest, key=lambda page: len(widest[page]))[-1:]
    pages = list(dict.fromkeys([*own, *list(free)[:: len(free) // _PAGES_TO_TRY + 1]]))
    columns = {path: column_of(path, pages) for path in sources}
    scores = {path: _score(sample, c) for path, c in columns.items() if _is_free(c, free)}
    return sorted(scores, key=lambda path: -scores[path])[:_MOST_PATHS]


def _is_free(column: Column, free: dict[SamplePage, set[Element]]) -> bool:
    return all(free[page].issuperset(nodes) for page, nodes in column.items())


def _free_elements(page: SamplePage, taken: list[Element]) -> set[Element]:
    """Return the elements that neither hold nor lie in any of those that are taken."""
    related = {each for node in taken for each in (*node.iter(), *node.iterancestors())}
    return page.spans.keys() - related


def _places_with_writing(
    sample: Sample, free: dict[SamplePage, set[Element]]
) -> Iterator[list[Element]]:
    """Yield two examples of each place in the template, those with the purest writing first."""
    totals: Counter[tuple[str, ...]] = Counter()
    examples: dict[tuple[str, ...], list[Element]] = defaultdict(list)
    for page, elements in free.items():
        for element in page.spans:
            is_box = element in elements and element.tag not in _INLINE
            if is_box and (value := _value(sample, page, element)):
                place = signature(element)
                totals[place] += round(10 * value)
                examples[place].append(element)
    for place, _ in totals.most_common(_MOST_PLACES):
        yield [examples[place][0], examples[place][-1]]


def _likeliest(rater: BodyRater, free: dict[SamplePage, set[Element]]) -> Iterator[list[Element]]:
    """Yield the model's own choices, which alignment overlooks where members write alike."""
    chosen = (e for e in rater.likeliest(list(free)) if any(e in each for each in free.values()))
    for element in {signature(element): element for element in chosen}.values():
        yield [element]


def _value(sample: Sample, page: SamplePage, element: Element) -> float:
    """Many short posts outweigh one element around them all, which also holds their furniture."""
    writing, furniture = sample.weights[page].of(page.span(element))
    purity = writing and writing / (writing + furniture)
    is_paragraph = element.tag == "p" and not element.attrib  # Another may follow it.
    return sqrt(min(writing, _LONG_POST) * purity) * (0.5 if is_paragraph else 1)


def _score(sample: Sample, column: Column) -> float:
    # Otherwise one listing of thousands of rows would outweigh all the threads.
    counted = ((page, node) for page, nodes in column.items() for node in nodes[:_MOST_OF_A_PAGE])
    values = [_value(sample, page, node) for page, node in counted]
    if not any(values):
        return 0
    written = sum(map(bool, values)) / len(values)
    dated = max(_dated_share(column), 0.1) if sample.expects_dates else 1
    return sum(values) * sqrt(written) * dated**3


def _dated_share(column: Column) -> float:
    """Return the share of elements that have a date of their own: before, after or at the head."""
    before = after = within = total = 0
    for page, nodes in column.items():
        marks, spans = page.date_marks, [page.span(node) for node in nodes]
        ends = [0, *(end for _, end in spans)]
        starts = [*(start for start, _ in spans), len(page.texts)]
        for at, (start, end) in enumerate(spans):
            is_nested = at and ends[at] > start
            low = starts[at - 1] if is_nested and ends[at] == end else ends[at]
            before += _any_between(marks, max(low, start - _DATE_REACH), start)
            after += _any_between(marks, end, min(starts[at + 1], end + _DATE_REACH))
            within += _any_between(marks, start, min(end, start + _HEAD_TEXTS))
        total += len(nodes)
    return max(before, after, 0.8 * within) / total


def _any_between(marks: list[int], start: int, end: int) -> bool:
    return bisect_left(marks, start) < bisect_left(marks, end)
