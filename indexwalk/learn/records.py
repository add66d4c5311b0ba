"""Finds the record, a post or a row, around each element of a column."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from indexwalk.learn.paths import named_steps, rule, tag_of
from indexwalk.learn.sample import SamplePage
from slicecore.markup import Element

# The elements that one rule selects on each page.
Column = dict[SamplePage, list[Element]]

_DEEPEST = 12
_MOST_PARTS = 8
_NEARLY_ALL = 0.95
_PAGES_TO_TRY = 8


class RecordRules(NamedTuple):
    """`record` selects one element of each record, and `parts` its siblings that belong to it."""

    record: str
    parts: str | None = None


def column_of(path: str, pages: list[SamplePage]) -> Column:
    return {page: found for page in pages if (found := rule(path).elements(page.root))}


def records_around(path: str, column: Column, others: Column | None = None) -> RecordRules:
    """Return rules for the largest records that each hold one element of the column.

    `others` are records of another kind, such as the replies under an opening post.
    """
    others = others or {}
    crowded = sorted(column, key=lambda page: -len(column[page]) - bool(others.get(page)))
    tried = {page: column[page][:30] for page in crowded[:_PAGES_TO_TRY]}
    firsts = (nodes[at] for nodes in tried.values() for at in (0, -1))
    are_alone = all(len(nodes) == 1 for nodes in tried.values())
    best, best_size = "", 0
    for step in dict.fromkeys(step for node in firsts for step in _ancestor_steps(node, are_alone)):
        size = _size_of_records(step, tried, others)
        if size > best_size:
            best, best_size = step, size
    record = f"{path}/{best}" if best else path
    return RecordRules(record, _parts(column_of(record, list(tried))))


def _ancestor_steps(node: Element, is_alone: bool) -> Iterator[str]:
    """Yield steps to the ancestors: by tag first, since classes vary from post to post."""
    ancestors = [e for e in islice(node.iterancestors(), _DEEPEST) if e.tag != "html"]
    rows = [at for at, above in enumerate(ancestors) if above.tag in ("tr", "li")]
    if is_alone and node.tag == "a" and rows:  # No neighbour bounds it now, but later rows will.
        ancestors = ancestors[: rows[0] + 1]
    seen: Counter[str] = Counter()
    for tag in map(tag_of, ancestors):
        seen[tag] += 1
        yield f"ancestor::{tag}[{seen[tag]}]"
    for above in ancestors:
        yield from (f"ancestor::{step}[1]" for step in named_steps(above))


def _size_of_records(step: str, column: Column, others: Column) -> int:
    """Return the count of elements in the records, or 0 unless nearly each has its own."""
    total = distinct = nested = size = 0
    for page, nodes in column.items():
        records = {record for node in nodes for record in rule(step).elements(node)}
        around_others = {above for other in others.get(page, ()) for above in other.iterancestors()}
        if records & around_others:
            return 0
        total, distinct = total + len(nodes), distinct + len(records)
        nested += sum(not records.isdisjoint(each.iterancestors()) for each in records)
        size += sum(1 for record in records for _ in record.iterdescendants())
    if nested > total / 4 and "(" not in step:  # A few are nested by tags that were left open.
        return 0
    return size if distinct >= _NEARLY_ALL * total else 0


def _parts(records: Column) -> str | None:
    """Return a rule for the siblings that lie between records, shared out as heads and feet."""
    gaps: Counter[int] = Counter()
    for nodes in records.values():
        for one, two in pairwise(nodes):
            between = list(islice(one.itersiblings(), _MOST_PARTS + 1))
            if two in between:
                gaps[between.index(two)] += 1
    gap = gaps.most_common(1)[0][0] if gaps else 0
    runs = [nodes for nodes in records.values() if len(nodes) > 1]
    heads = 0
    while heads < gap and _share_alike(runs, heads + 1) > 0.5:
        heads += 1
    steps = [f"preceding-sibling::*[{place + 1}]" for place in range(heads)]
    steps += [f"following-sibling::*[{place + 1}]" for place in range(gap - heads)]
    return " | ".join(steps) or None


def _sibling_before(record: Element, back: int) -> Element | None:
    return next(islice(record.itersiblings(preceding=True), back - 1, None), None)


def _is_anchor(element: Element | None) -> bool:
    return element is not None and element.tag == "a" and not element.get("href")


def _share_alike(runs: list[list[Element]], back: int) -> float:
    """Return how often a page's first record has the same sibling before it as its last has."""

    def outline(record: Element) -> list[object] | None:
        sibling = _sibling_before(record, back)
        if sibling is None:
            return None
        is_blank = not "".join(sibling.itertext()).strip()  # type: ignore[arg-type]
        return [sibling.tag, is_blank, *(kid.tag for kid in sibling if sibling.tag == "tr")]

    if all(_is_anchor(_sibling_before(run[-1], back)) for run in runs):
        return 1  # It marks the record after it, though a first post may have none.
    pairs = [(outline(run[0]), outline(run[-1])) for run in runs]
    return sum(first is not None and first == last for first, last in pairs) / len(pairs)
