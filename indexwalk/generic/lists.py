"""Finds a page's lists of threads and of forums: like links, each heading a row of its own."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice, pairwise

from indexwalk.generic import names, words
from indexwalk.generic.outline import PageLink, PageNode, inside, tops_of
from indexwalk.generic.scene import Scene
from indexwalk.page import Kind
from indexwalk.urls.places import leads_to_a_post
from indexwalk.urls.shapes import family_of, id_in, shape_of, tail_of

_ROW_TAGS = frozenset(["tr", "li", "article"])
_THREAD_NAME = re.compile(r"topic|thread|discussion|subject")
_FORUM_NAME = re.compile(r"forum|categor|board|node|(?<![a-z])cat(?![a-z])")
_COUNT = re.compile(r"(?:\D{0,20}\d[\d,. ]*[kKM]?){1,2}\D{0,20}")
_MOST_FAMILIES = 8
_MOST_CLIMB = 9
_MOST_LINES = 4
_MOST_TEXTS = 50
_LONGEST_ROW = 2500
_LAST_NAME = re.compile(r"last[-_]?(?:post|topic|thread|subject)|latest|fresh")
_BEFORE_A_TITLE = re.compile(r"prefix|label|tag|categor|avatar|icon|user|author")


@dataclass(eq=False)
class Item:
    id: str
    link: PageLink
    row: PageNode
    is_dated: bool
    is_counted: bool


@dataclass
class Family:
    """Items whose links have one shape. `shape` is None where that was known already."""

    kind: Kind
    shape: str | None
    items: list[Item]


def find_families(scene: Scene) -> list[Family]:
    """Lists of threads and of forums, wherever on the page they are."""
    roles = (None, Kind.THREAD, Kind.INDEX)
    links = [link for link in scene.own_links if scene.addresses.role(link.url) in roles]
    links = [link for link in links if not _is_page_number(link)]
    known: dict[Kind, list[tuple[str, PageLink]]] = defaultdict(list)
    unknown: dict[str, list[PageLink]] = defaultdict(list)
    for link in links:
        if place := scene.addresses.locate(link.url):
            known[place[0]].append((place[1], link))
        elif (
            link.text and tail_of(link.url) != tail_of(scene.url) and not leads_to_a_post(link.url)
        ):
            unknown[family_of(link.url)].append(link)
    families = [Family(kind, None, _items(scene, found)) for kind, found in known.items()]
    others = [link for group in unknown.values() for link in group]
    others.sort(key=lambda link: link.node.at)
    ranked = sorted(unknown.values(), key=lambda group: -_promise(scene, group))
    shapes = set()
    for group in ranked[:_MOST_FAMILIES]:
        family = _new_family(scene, group, others)
        if family and family.shape not in shapes:
            shapes.add(family.shape)
            families.append(family)
    return [family for family in families if family.items]


def _is_page_number(link: PageLink) -> bool:
    """A title can be a number too, but it stands alone."""
    if not link.text.isdecimal():
        return False
    is_paged = re.search(
        r"pag|start=|[?&/]p=?\d|\d[./-]\d+(?:/|\.html)?$", link.url + link.node.names
    )
    return bool(is_paged and not link.url.endswith(".0")) or len(link.text) < 3


def _promise(scene: Scene, group: list[PageLink]) -> float:
    titles = {link.text for link in group if not scene.outline.is_chrome(link.node)}
    return len(titles) + 100 * bool(scene.addresses.role(group[0].url))


def _new_family(scene: Scene, group: list[PageLink], others: list[PageLink]) -> Family | None:
    role = scene.addresses.role(group[0].url)
    shown = [link for link in group if not scene.outline.is_chrome(link.node)]
    openers = list(dict.fromkeys(a.url for a in shown if not words.REPLY_TITLE.match(a.text)))
    replies = list(dict.fromkeys(a.url for a in shown if words.REPLY_TITLE.match(a.text)))
    urls, replies = (openers, replies) if len(openers) > 1 else (openers + replies, [])
    shape = shape_of(urls, role == Kind.INDEX, replies)
    if shape is None:
        return None
    alike = [link for link in others if scene.addresses.role(link.url) == role] if role else group
    items = _items(scene, _with_ids(shape, alike))
    kind = role or _kind_by_looks(scene, items)
    if kind and not role:
        urls = [item.link.url for item in items if item.is_dated or item.is_counted]
        shape = shape_of(urls, is_forum=kind == Kind.INDEX)
        items = _items(scene, _with_ids(shape, alike)) if shape else []
    return Family(kind, shape, items) if kind else None


def _with_ids(shape: str, links: list[PageLink]) -> list[tuple[str, PageLink]]:
    return [(found, link) for link in links if (found := id_in([shape], link.url))]


def _items(scene: Scene, found: list[tuple[str, PageLink]]) -> list[Item]:
    """Neighbouring links to one id share a row: its title, its last post and so on."""
    runs = [(key, [link for _, link in run]) for key, run in groupby(found, lambda pair: pair[0])]
    labels = Counter(text for _, links in runs for text in {link.text for link in links})
    items = []
    for at, (key, links) in enumerate(runs):
        others = [runs[at - 1][1][-1].node] if at else []
        others += [runs[at + 1][1][0].node] if at + 1 < len(runs) else []
        for title, row in _rows(scene, links, others, labels):
            items.append(_item(scene, key, title, row))
    return _with_lines_below(scene, items)


def _item(scene: Scene, key: str, title: PageLink, row: PageNode) -> Item:
    is_dated = any(mark.node not in title.node for mark in inside(scene.marks, row))
    return Item(key, title, row, is_dated, has_counts(scene, row, title))


def _with_lines_below(scene: Scene, items: list[Item]) -> list[Item]:
    """A title can have a line to itself, with its dates in the lines that follow."""
    bare = [item for item in items if not item.is_dated]
    if len(bare) < max(2, len(items) * 0.8):
        return items
    tops = tops_of([item.link.node for item in bare])
    steps = Counter(b.place - a.place for a, b in pairwise(tops) if a.parent is b.parent)
    lines = max(steps, key=steps.__getitem__, default=0)
    if not 1 < lines <= _MOST_LINES:
        return items
    wider = {}
    for item, top, following in zip(bare, tops, [*tops[1:], None], strict=True):
        parts = top.siblings[top.place : top.place + lines]
        if len(parts) == lines and not (following and following.at < parts[-1].end):
            wider[item] = _item(scene, item.id, item.link, top.through(parts[-1]))
    # Were the dates above their titles, the last title would have none below it.
    last = wider.get(bare[-1])
    is_sound = last and last.is_dated and sum(i.is_dated for i in wider.values()) > len(bare) / 2
    return [wider.get(item, item) for item in items] if is_sound else items


def has_counts(scene: Scene, row: PageNode, title: PageLink) -> bool:
    dates = {mark.at for mark in inside(scene.marks, row)}
    texts = enumerate(scene.outline.texts[row.first : min(row.last, row.first + 60)], row.first)
    others = (text for at, text in texts if at not in dates and text.node not in title.node)
    return any(len(text.words) < 60 and _COUNT.fullmatch(text.words) for text in others)


def _rows(
    scene: Scene, links: list[PageLink], others: list[PageNode], labels: Counter[str]
) -> Iterator[tuple[PageLink, PageNode]]:
    """Mostly one, but a sub-forum's last post or a sidebar can name the thread next to it."""
    titles = [link for link in links if link.text and not leads_to_a_post(link.url)]
    titles.sort(key=lambda link: (bool(link.fragment), labels[link.text] > 2 + len(labels) // 5))
    rows: list[PageNode] = []
    for title in titles[:4]:
        if not any(title.node in row for row in rows):
            rows.append(row_of(scene, title.node, others))
            yield title, rows[-1]


def row_of(scene: Scene, link: PageNode, others: Sequence[PageNode]) -> PageNode:
    """The link's table row or list item, or else the widest thing that it has to itself."""

    def is_dated(node: PageNode) -> bool:
        return any(mark.node not in link for mark in inside(scene.marks, node))

    chain = [link]
    for node in islice(link.upward(), 1, _MOST_CLIMB):
        if node.size > _LONGEST_ROW or any(other in node for other in others):
            break
        chain.append(node)
        if wider := node.tag == "tr" and _around_layout(scene, node, others):
            return wider
        if node.tag in _ROW_TAGS and (is_dated(node) or _is_wide(node)):
            return node
    top = chain[-1]
    if top.parent and any(other in top.parent for other in others):
        return top
    usual = (node for node in chain if node.slot == scene.habits.slots.get("row"))
    # A link above a list must not take the list for its row.
    small = [link, *(node for node in chain if _could_be_a_row(node))]
    return next(usual, None) or next(filter(is_dated, small), small[-1])


def _around_layout(scene: Scene, line: PageNode, others: Sequence[PageNode]) -> PageNode | None:
    """A table of one line may only lay out a title, in a row that has further dates."""
    dates = len(inside(scene.marks, line))
    for node in islice(line.upward(), 1, 6):
        if node.last - node.first > _MOST_TEXTS or any(other in node for other in others):
            break
        if len(node.element.findall(".//tr")) > 1:
            break
        if len(inside(scene.marks, node)) > dates:
            return node
    return None


def _could_be_a_row(node: PageNode) -> bool:
    return node.last - node.first <= _MOST_TEXTS and node.element.find(".//table") is None


def _is_wide(row: PageNode) -> bool:
    return row.tag == "tr" and len(row.kids) > 2


def _kind_by_looks(scene: Scene, items: list[Item]) -> Kind | None:
    """Where addresses say nothing: a forum counts its topics, and a thread its replies."""
    items = [item for item in items if item.is_dated or item.is_counted]
    items = [item for item in items if _is_head(scene, item)]
    if len({item.link.text for item in items}) <= len(items) / 2:  # Buttons, such as "Report".
        return None
    votes = 0.0
    for item in items[:10]:
        named = " ".join(node.names for node in islice(item.link.node.upward(item.row.parent), 3))
        votes += bool(_THREAD_NAME.search(named)) or -bool(_FORUM_NAME.search(named))
        labels = " ".join(text for text in _labels(scene, item) if len(text.split()) < 3)
        votes += 2 * bool(words.REPLIES.search(labels)) + 2 * bool(words.VIEWS.search(labels))
        votes -= 3.5 * bool(words.TOPICS.search(labels))
    if votes < 0:
        return Kind.INDEX
    is_signed = sum(item.is_dated and bool(inside(scene.member_links, item.row)) for item in items)
    return Kind.THREAD if votes > 0 or is_signed > max(len(items) / 2, 2) else None


def _labels(scene: Scene, item: Item) -> Iterator[str]:
    """The words in a row, and those of the heading above its list."""
    texts = scene.outline.texts
    first = next(node for node in item.row.siblings if node.label == item.row.label)
    start = first.first if first.label else item.row.siblings[min(1, item.row.place)].first
    around = [*texts[max(start - 4, 0) : start], *texts[item.row.first : item.row.last]]
    return (text.words for text in around if not text.node.is_linked)


def _is_head(scene: Scene, item: Item) -> bool:
    """Whether its link is the first of its row, as a title is and a last post is not."""
    link = item.link
    if link.fragment or any(
        n.meaning & names.AUTHOR for n in islice(link.node.upward(item.row), 2)
    ):
        return False
    before = (a for a in inside(scene.own_links, item.row) if a.node.at < link.node.at)
    titled = (a for a in before if len(a.text) > 3 and a.url != link.url)
    return all(
        scene.addresses.role(a.url) == Kind.PROFILE or _BEFORE_A_TITLE.search(a.node.names)
        for a in titled
    )


def forum_items(scene: Scene, families: list[Family]) -> list[Item]:
    """Forums that the page lists, not those in its menus and trail."""
    items = (item for family in families if family.kind == Kind.INDEX for item in family.items)
    listed = (item for item in items if not _is_in_trail(item.link.node))
    return [item for item in listed if not scene.outline.is_chrome(item.link.node)]


def _is_in_trail(node: PageNode) -> bool:
    return any(n.meaning & names.TRAIL and n.size < 300 for n in islice(node.upward(), 5))


def thread_list(scene: Scene, families: list[Family], forums: list[Item]) -> Family | None:
    """The page's own list of threads, without last posts of sub-forums, sidebars and notices."""
    heads = sorted((item.link for item in forums), key=lambda link: link.node.at)
    lists = []
    for family in (family for family in families if family.kind == Kind.THREAD):
        shown = (item for item in family.items if not scene.outline.is_chrome(item.row))
        items = [item for item in shown if not _is_last_post(scene, item, heads)]
        builds: dict[object, list[Item]] = defaultdict(list)
        for item in items:
            builds[item.row.tag, item.row.depth].append(item)
        lists += [(_merit(main), family.shape, main, items) for main in builds.values()]
    merit, shape, main, items = max(lists, key=lambda each: each[0], default=(0, None, [], []))
    if not merit:
        return None
    rows = {item.row: item for item in reversed(main)}
    for item in items:
        if item.row not in rows and (row := _row_like(item, main[-1])):
            rows.setdefault(row, replace(item, row=row))
    return Family(Kind.THREAD, shape, sorted(rows.values(), key=lambda item: item.row.at))


def _merit(items: list[Item]) -> float:
    """A row has other links with its thread's id, such as to rate it. Only titles vary."""
    titled = {item.link.text: item for item in items if not item.link.text.isdecimal()}.values()
    evidence = sum(i.is_dated + i.is_counted / 2 + i.is_dated * i.is_counted for i in titled)
    return evidence * (1 + min(sum(len(i.link.text) for i in titled) / (len(titled) or 1), 30) / 60)


def _row_like(item: Item, model: Item) -> PageNode | None:
    """Stickies can have a list of their own, and a row alone in one was taken for all of it."""
    above = islice(item.link.node.upward(), _MOST_CLIMB)
    if model.row.label and (row := next((n for n in above if n.label == model.row.label), None)):
        return row
    cells = [[kid.label or kid.tag for kid in each.row.kids] for each in (item, model)]
    label = item.link.node.label
    is_alike = cells[0] == cells[1] or (label and label == model.link.node.label)
    has_facts = item.is_dated or item.is_counted
    return item.row if item.row.tag == model.row.tag and has_facts and is_alike else None


def _is_last_post(scene: Scene, item: Item, forums: list[PageLink]) -> bool:
    """In a forum's row, the forum comes first. In a thread's row, only a filter by prefix does."""
    before = [link for link in inside(forums, item.row) if link.node.at < item.link.node.at]
    own = scene.addresses.locate(scene.url)
    if before and (own is None or scene.addresses.locate(before[0].url) != own):
        return not _BEFORE_A_TITLE.search(before[0].node.names)
    return any(_LAST_NAME.search(node.names) for node in item.link.node.upward(item.row))


def unread_rows(scene: Scene, items: list[Item]) -> int:
    """Rows beside these and built like them, whose link has another shape."""
    rows, model = {item.row for item in items}, items[-1]
    beside = (kid for box in {row.parent for row in rows} if box for kid in box.kids)
    known = {item.link.url for item in items}
    return sum(
        any(
            link.node.slot == model.link.node.slot
            and link.text
            and link.url not in known
            and family_of(link.url) == family_of(model.link.url)
            for link in inside(scene.own_links, row)
        )
        for row in beside
        if row not in rows and row.tag == model.row.tag and inside(scene.marks, row)
        if not any(taken in row for taken in rows)
    )


def folders(scene: Scene, forums: list[Item]) -> list[Item]:
    """Rows among the forums that lead to more of them, under an address of another shape."""
    slots = {item.link.node.slot for item in forums if item.is_counted and item.row.tag == "tr"}
    boxes = {item.row.parent for item in forums if item.is_counted}
    taken = {item.link.url for item in forums}
    return [
        Item(tail_of(link.url), link, row, False, False)
        for link in scene.own_links
        if link.text
        and link.url not in taken
        and link.node.slot in slots
        and scene.addresses.role(link.url) is None
        for row in link.node.upward()
        if row.parent in boxes and inside(scene.own_links, row)[0] is link
    ]
