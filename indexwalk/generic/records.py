"""Finds a thread's posts as repeated records: each has a date, and a body in the same slot."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from math import sqrt
from statistics import median_low

from indexwalk.generic import names, words
from indexwalk.generic.authors import Byline, byline_of
from indexwalk.generic.marks import DateMark
from indexwalk.generic.outline import PageNode, inside, tops_of
from indexwalk.generic.scene import Scene

_CONTAINERS = frozenset("div td section article dd li main".split())
_MOST_GROUPS = 8
_MOST_LONE_DATES = 6
_MOST_CLIMB = 12
_LONGEST_NOTE = 100
_LONGEST_PANEL = 400
_UNNAMED_BODY = 25


@dataclass(eq=False)
class PostBlock:
    """`parts` are neighbours, such as a table's row of heading and its row of text.

    `nested` is the next post, where an unclosed tag has put it inside this one.
    `shell` is the element that holds both the parts and the replies to them.
    """

    parts: list[PageNode]
    mark: DateMark | None
    byline: Byline | None = None
    body: PageNode | None = None
    nested: PageNode | None = None
    shell: PageNode | None = None

    @property
    def span(self) -> range:
        return range(self.parts[0].at, self.nested.at if self.nested else self.parts[-1].end)

    def __contains__(self, node: PageNode) -> bool:
        return node.at in self.span


def find_records(scene: Scene) -> list[PostBlock]:
    """The best reading of the page as posts, in page order. Empty if it has none."""
    marks = [mark for mark in scene.marks if _may_date_a_post(mark)]
    readings = [_cut(scene, group) for group in _groups(marks)]
    merits = [_fill(scene, records) for records in readings]
    if max(merits, default=0) < 8:
        lone = sorted(marks, key=lambda mark: -_date_merit(scene, mark))[:_MOST_LONE_DATES]
        for mark in lone:
            readings.append(_around(scene, mark))
            merits.append(_fill(scene, readings[-1]) * _closeness(readings[-1]))
    if not any(merits):
        return []
    records = [record for record in readings[merits.index(max(merits))] if record.body]
    strays = list(_strays(scene, records))
    if not any(stray.parts[0].at < records[0].parts[0].at for stray in strays):
        records += _opener(scene, records[0], marks)
    records += strays
    return sorted(records, key=lambda record: record.parts[0].at)


def swallowed(scene: Scene, records: list[PostBlock]) -> int:
    """How many posts hold further ones in their text, as unclosed tags can make them."""

    def is_like(mark: DateMark, own: DateMark) -> bool:
        is_in_place = "." in own.node.slot and mark.node.slot == own.node.slot
        return is_in_place and mark.node is not own.node and _may_date_a_post(mark)

    return sum(
        any(is_like(mark, record.mark) for mark in inside(scene.marks, record.body))
        for record in records
        if record.mark and record.body and record.mark.node not in record.body
    )


def _may_date_a_post(mark: DateMark) -> bool:
    if mark.is_edit or mark.is_about_member or words.CLOCK.search(mark.label):
        return False
    near = islice(mark.node.upward(), 6)
    return not any((n.is_quote and not n.holds_body) or _is_signature(n) for n in near)


def _is_signature(node: PageNode) -> bool:
    return bool(node.meaning & names.SIGNATURE) and not node.holds_body


def _groups(marks: list[DateMark]) -> list[list[DateMark]]:
    """Dates in like places: at one depth, and at any depth for replies that nest."""
    groups: dict[object, dict[PageNode, DateMark]] = defaultdict(dict)
    for mark in marks:
        slots = tuple(node.slot for node in islice(mark.node.upward(), 3))
        path = tuple(node.tag for node in islice(mark.node.upward(), 40))
        for key in ((slots, path), slots, slots[0], (slots[0], path)):
            groups[key].setdefault(mark.node, mark)
    distinct = {tuple(group.values()) for group in groups.values() if len(group) > 1}
    ranked = sorted(distinct, key=lambda group: (-len(group), group[0].at, group[-1].at))
    return [list(group) for group in ranked[: _MOST_GROUPS * 2]]


def _cut(scene: Scene, group: list[DateMark]) -> list[PostBlock]:
    tops = tops_of([mark.node for mark in group])
    parents = {top: _with_replies(scene, top, group, at) for at, top in enumerate(tops)}
    flat = [top for top in tops if not parents[top]]
    gaps = [two.place - one.place - 1 for one, two in pairwise(flat) if one.parent is two.parent]
    between = median_low(gaps) if gaps else 0
    lead = _lead(flat, between)
    records = []
    for top, mark, following in zip(tops, group, [*tops[1:], None], strict=True):
        if parent := parents[top]:
            records.append(parent)
            continue
        end, holder = top.place + 1 + between - lead, None
        if following and top.parent and following in top.parent:
            # The next post is a sibling, or a reply that is nested in one.
            holder = [top, *following.upward(top.parent)][-1]
            end = holder.place - (lead if holder is following else 0)
        after = top.siblings[top.place + 1 : max(end, 0)] if top.label else []
        end = next((node.place for node in after if _build(node) == _build(top)), end)
        parts = top.siblings[max(top.place - lead, 0) : max(end, top.place + 1)]
        record = PostBlock(parts, mark)
        if following and following in top:
            record = PostBlock([scene.outline.until(top, following)], mark, nested=following)
        elif following and holder and holder.place == parts[-1].place + 1:
            record = _with_head_of(scene, record, holder, following)
        records.append(record)
    return records


def _with_replies(scene: Scene, top: PageNode, group: list[DateMark], at: int) -> PostBlock | None:
    """A post whose element also holds the next one's, which is built like it."""
    shell, mark = top.parent, group[at]
    if not shell or at + 1 == len(group) or (at and group[at - 1].node in shell):
        return None
    steps = mark.node.depth - shell.depth
    twin = next(islice(group[at + 1].node.upward(shell), steps, None), None)
    if not twin or twin not in shell or (twin.tag, twin.label) != (shell.tag, shell.label):
        return None
    holder = list(twin.upward(shell))[-1]
    if holder is top:
        return None
    record = PostBlock(shell.kids[: holder.place], mark, shell=shell)
    return _with_head_of(scene, record, holder, twin)


def _with_head_of(
    scene: Scene, record: PostBlock, holder: PageNode, following: PageNode
) -> PostBlock:
    """An unclosed tag in a post's text puts the next post in the element that has that text."""
    has_text = any(part.holds_body for part in record.parts)
    if holder.holds_body and holder.first < following.first and not has_text:
        record.parts.append(scene.outline.until(holder, following))
        record.nested = following
    return record


def _lead(tops: list[PageNode], between: int) -> int:
    """How many siblings before its date belong to a record: those that the first one has too."""
    for lead in range(1, min(between, 6) + 1):
        before = [top.siblings[top.place - lead] for top in tops[:2] if top.place >= lead]
        if len(before) < 2 or _build(before[0]) != _build(before[1]):
            return lead - 1
    return min(between, 6)


def _build(node: PageNode) -> tuple[str, ...]:
    return node.tag, node.label, *(kid.label or kid.tag for kid in node.kids[:2])


def _around(scene: Scene, mark: DateMark) -> list[PostBlock]:
    """A lone post: the least that holds a date, an author and a body."""
    fallback: list[PostBlock] = []
    least = 1 if scene.addresses.locate(scene.url) else _UNNAMED_BODY
    for node in islice(mark.node.upward(), 1, _MOST_CLIMB):
        record = PostBlock([node], mark)
        if _is_frame(scene, node):
            break
        if (not node.prose or node.is_heading) and not node.holds_body:
            continue
        record.byline = byline_of(scene, node, node, mark)
        heads = [head.node for head in (mark, record.byline) if head]
        bodies = [b for b, _ in _bodies(scene, record) if not any(head in b for head in heads)]
        bodies = [body for body in bodies if not _describes_member(scene, body)]
        if any(body.slot == scene.habits.slots.get("body") or _is_named(body) for body in bodies):
            if record.byline:
                return [record]
            fallback = fallback or [record]
        elif record.byline and any(body.prose >= least for body in bodies):
            fallback = fallback or [record]
    return fallback


def _closeness(lone: list[PostBlock]) -> float:
    """Of several dates around a lone post, its own is the one in the tightest record."""
    if not lone or not lone[0].body:
        return 0
    whole, body = lone[0].parts[0], lone[0].body
    return 1 / (1 + (whole.last - whole.first - (body.last - body.first)) / 40)


def _is_frame(scene: Scene, node: PageNode) -> bool:
    """A page's own name, clock and message would pass for an author, a date and a post."""
    has_login = node.element.find(".//input[@type='password']") is not None
    return node.first == 0 or (has_login and not node.holds_body)


def _is_named(body: PageNode) -> bool:
    """A few words in a span named for the post are its number or its label."""
    least = 1 if body.tag in _CONTAINERS or body.tag == "p" else _UNNAMED_BODY
    return bool(body.meaning & names.BODY or (body.meaning & names.TEXT and body.prose >= least))


def _fill(scene: Scene, records: list[PostBlock]) -> float:
    """Gives records their authors and bodies. Returns how much they look like posts."""
    options: dict[str, dict[PostBlock, tuple[PageNode, float]]] = defaultdict(dict)
    for record in records:
        record.byline = byline_of(scene, record.parts[0], record.parts[-1], record.mark)
        for body, merit in _bodies(scene, record):
            if merit > options[body.slot].get(record, (None, 0))[1]:
                options[body.slot][record] = body, merit

    def worth(slot: str) -> float:
        found = options[slot].values()
        variety = len({scene.outline.words(body, 4) for body, _ in found}) / len(found)
        return sum(merit for _, merit in found) * len(found) / len(records) * sqrt(variety)

    if not options:
        return 0
    slot = max(options, key=worth)
    for record in records:
        own = (found[record] for found in options.values() if record in found)
        best = options[slot].get(record) or max(own, key=lambda pair: pair[1], default=None)
        if best and (record in options[slot] or (_is_named(best[0]) and record.byline)):
            record.body = best[0]
    return _merit(scene, [record for record in records if record.body], worth(slot) / len(records))


def _merit(scene: Scene, records: list[PostBlock], body: float) -> float:
    marks = [record.mark for record in records if record.mark]
    dated = sum(_date_merit(scene, mark) for mark in marks)
    signed = sum(bool(record.byline) for record in records) / len(records)
    orders = [mark.order for mark in marks if mark.order]
    steps = Counter(one < two for one, two in pairwise(orders) if one != two)
    disorder = min(steps[True], steps[False]) / len(records)
    return dated * (0.2 + signed) * (1 - disorder) * min(body / 12, 2 + body / 200)


def _date_merit(scene: Scene, mark: DateMark) -> float:
    merit = (1 if mark.is_exact else 0.7) * (1 if mark.shape or mark.machine else 0.8)
    if mark.shape and not mark.machine and mark.shape.text in scene.outline.title:
        merit *= 0.1  # A date in the thread's subject, which every post may repeat.
    if mark.node.meaning & names.BODY or mark.is_in_prose:
        merit *= 0.3
    if any(node.meaning & names.PANEL for node in islice(mark.node.upward(), 4)):
        merit *= 0.9 if mark.is_exact else 0.5
    if scene.outline.is_chrome(mark.node):
        merit *= 0.5
    return merit * (2 if mark.node.slot == scene.habits.slots.get("date") else 1)


def _bodies(scene: Scene, record: PostBlock) -> Iterator[tuple[PageNode, float]]:
    """Each node that could be the record's text, with its merit."""
    heads = [head.node for head in (record.mark, record.byline) if head]
    waiting = [part for part in record.parts if not _is_signature(part)]
    while waiting:
        node = waiting.pop()
        waiting += (kid for kid in node.kids if kid in record and _may_hold_body(kid))
        node = scene.outline.until(node, record.nested)
        if node.size < _LONGEST_NOTE and not node.meaning and _has_edit_date(scene, node):
            continue
        hint = 3 if node.meaning & names.BODY else 2 if node.meaning & names.TEXT else 1
        hint *= 3 if node.slot == scene.habits.slots.get("body") else 1
        if (hint > 1 and not node.is_linked) or (node.tag in _CONTAINERS and node.prose):
            merit = sqrt(node.prose + 1) * hint * (1 + node.depth / 1000)
            merit *= 1 if node.tag in _CONTAINERS or node.meaning & names.BODY else 0.6
            merit *= 0.05 if _describes_member(scene, node) else 1
            yield node, merit * (0.2 if any(head in node for head in heads) else 1)


def _describes_member(scene: Scene, node: PageNode) -> bool:
    """An author's panel without a name, known by lines such as "Posts: 12"."""
    if node.size > _LONGEST_PANEL or node.holds_body:
        return False
    lines = scene.outline.texts[node.first : node.last]
    return any(len(line.words) < 40 and words.MEMBER_FACT.match(line.words) for line in lines)


def _has_edit_date(scene: Scene, node: PageNode) -> bool:
    return any(mark.is_edit and mark.at == node.first for mark in inside(scene.marks, node))


def _may_hold_body(node: PageNode) -> bool:
    if node.holds_body and not node.meaning & names.QUOTE:
        return True
    is_inset = node.is_quote or node.meaning & names.CODE or node.tag in ("a", "pre", "h2", "h3")
    return not (node.is_furniture or is_inset) and bool(node.prose or node.meaning or node.kids)


def _strays(scene: Scene, records: list[PostBlock]) -> Iterator[PostBlock]:
    """Posts with a body like the others', whose date is elsewhere or unreadable."""
    bodies = [record.body for record in records if record.body]
    model = bodies[-1]
    if not model.label or not model.meaning & (names.BODY | names.TEXT):
        return
    taken = {at for record in records for at in record.span}
    found = set()
    for node in scene.outline.nodes:
        is_like = node.names == model.names and node.at not in taken and node.slot == model.slot
        if is_like and not any(body in node for body in bodies):
            found.add(node)
            taken.update(range(node.at, node.end))
    every = sorted([*bodies, *found], key=lambda node: node.at)
    for body, top in zip(every, tops_of(every), strict=True):
        if body in found and not body.is_furniture and (stray := _stray(scene, body, top)):
            yield stray


def _stray(scene: Scene, body: PageNode, top: PageNode) -> PostBlock | None:
    undated = None
    for node in islice(body.upward(top.parent), 1, 7):
        marks = [m for m in inside(scene.marks, node) if m.node not in body and _may_date_a_post(m)]
        mark = max(marks, key=lambda mark: _date_merit(scene, mark), default=None)
        byline = byline_of(scene, node, node, mark, body)
        if byline and mark:
            return PostBlock([node], mark, byline, body)
        if byline and not undated:
            undated = PostBlock([node], None, byline, body)
    return undated


def _opener(scene: Scene, first: PostBlock, marks: list[DateMark]) -> list[PostBlock]:
    """Many boards set the opening post apart from its replies, in markup of its own."""
    earlier = [mark for mark in marks if mark.node.at < first.parts[0].at]
    for mark in reversed(earlier[-_MOST_LONE_DATES:]):
        is_later = first.mark and mark.order and first.mark.order and mark.order > first.mark.order
        if is_later or scene.outline.is_chrome(mark.node):
            continue
        for record in _around(scene, mark):
            is_apart = record.parts[0].end <= first.parts[0].at
            is_post = is_apart and _fill(scene, [record]) > 0.5 and record.byline
            if is_post and record.body and _is_named(record.body):
                return [record]
    return []
