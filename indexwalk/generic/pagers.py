"""Finds the page links of a listing or a thread, among all the numbers on its page."""

import re
from collections.abc import Callable
from itertools import islice

from indexwalk.generic import words
from indexwalk.generic.outline import PageLink, PageNode
from indexwalk.generic.scene import Scene
from indexwalk.page import Kind
from indexwalk.urls.shapes import tail_of
from indexwalk.walk.paging import Pager, label_number, read_pager

_PAGER_NAME = re.compile(r"pag(?:e|in)|seiten|(?<![a-z])pg(?![a-z])")
_PLAIN_PAGER_NAME = re.compile(r"pager|pagin|page[-_]?(?:nav|link)")
_CURRENT = re.compile(r"current|active|selected|highlight")
_PAGE_WORD = re.compile(r"^(?:page|seite) ", re.IGNORECASE)
_TO_ANOTHER = re.compile(r"(?:view|goto|go|action|prev_next)=(?:next|prev|new|old)|[#&;]all$")


def find_pager(scene: Scene, kind: Kind, own_id: str | None, records: list[PageNode]) -> Pager:
    """`records` are the rows or posts, whose own page links are not the page's."""
    taken = {at for record in records for at in range(record.at, record.end)}
    is_own = _test_of_own(scene, kind, own_id)
    links = [a for a in scene.own_links if a.node.at not in taken and not _is_post_link(a)]
    numbered = [a for a in links if _number(a.text) and is_own(a.url) and _is_in_pager(scene, a)]
    if not numbered and kind == Kind.INDEX:
        numbered = _in_named_pager(scene, links)
    next_url = _neighbour(scene, links, "next", words.NEXT, is_own)
    pairs = [(str(_number(link.text)), link.url) for link in numbered]
    boxes = list(dict.fromkeys(_box(link.node) for link in numbered))
    pairs += [
        ("", a.url) for a in links if is_own(a.url) and any(a.node in box for box in boxes[:2])
    ]
    current = next(filter(None, (_current(scene, box, numbered) for box in boxes[:4])), None)
    if not numbered:
        previous_url = _neighbour(scene, links, "prev", words.PREVIOUS, is_own)
        current = _number_between(scene.url, previous_url, next_url)
    return read_pager(pairs, current, next_url, scene.url)


def _in_named_pager(scene: Scene, links: list[PageLink]) -> list[PageLink]:
    """Later pages can have addresses unlike the first's. Missing them would lose threads."""
    return [
        link
        for link in links
        if _number(link.text)
        and any(_PLAIN_PAGER_NAME.search(node.names) for node in islice(link.node.upward(), 5))
        and scene.addresses.role(link.url) in (Kind.INDEX, None)
        and not scene.outline.is_chrome(link.node)
    ]


def _number(label: str) -> int | None:
    return label_number(_PAGE_WORD.sub("", label).strip(".… ")) if len(label) < 16 else None


def _is_post_link(link: PageLink) -> bool:
    return bool(_TO_ANOTHER.search(link.url) or re.search(r"\d", link.fragment))


def _test_of_own(scene: Scene, kind: Kind, own_id: str | None) -> Callable[[str], bool]:
    token = re.compile(rf"(?<![^\W_a-z]){re.escape(own_id or '')}(?!\d)")

    def is_own(url: str) -> bool:
        if place := scene.addresses.locate(url):
            return place == (kind, own_id) or (own_id is None and place[0] == kind)
        if tail_of(url).rstrip("/") == tail_of(scene.url).rstrip("/"):
            return True
        fits = scene.addresses.role(url) in (kind, None) and _script(url) in (
            _script(scene.url),
            "",
        )
        return fits and (own_id is None or bool(token.search(tail_of(url))))

    return is_own


def _script(url: str) -> str:
    found = re.search(r"(?<!index)\.(?:php|cgi|pl|aspx?)\b", tail_of(url))
    return tail_of(url)[: found.start()] if found else ""


def _box(link: PageNode) -> PageNode:
    """The least ancestor that holds more than this link's number."""
    return next((node for node in link.upward() if node.last - node.first > 1 + _extra(link)), link)


def _extra(link: PageNode) -> int:
    return link.last - link.first - 1


def _is_in_pager(scene: Scene, link: PageLink) -> bool:
    box = _box(link.node)
    if re.search(r"rating|star|vote|calendar", box.names):
        return False
    if any(_PAGER_NAME.search(node.names) for node in islice(link.node.upward(), 4)):
        return box.size < 400
    texts = scene.outline.texts[max(link.node.first - 2, 0) : link.node.last + 2]
    return sum(bool(re.search(r"(?:^|[\s\[])\d+\]?[\s,|]*$", text.words)) for text in texts) > 1


def _current(scene: Scene, box: PageNode, numbered: list[PageLink]) -> int | None:
    """The number that is marked, or else the one that is no link and fits among those that are."""
    pages = {_number(link.text) or 0 for link in numbered}
    plain = []
    for text, node in scene.outline.texts[box.first : box.last][:60]:
        found = re.fullmatch(r"(?:\D{0,12}[\s\[(])?(\d{1,6})[\])\s,|]*", text)
        number = int(found[1]) if found else 0
        if number and any(_CURRENT.search(n.names) for n in islice(node.upward(box), 2)):
            return number
        if number and number not in pages and {number - 1, number + 1} & pages:
            plain.append(number)
    return plain[0] if plain else None


def _neighbour(
    scene: Scene,
    links: list[PageLink],
    rel: str,
    label: re.Pattern[str],
    is_own: Callable[[str], bool],
) -> str | None:
    document = scene.outline.document
    declared = document.root.find(f"head/link[@rel='{rel}']")
    urls = [
        link.url
        for link in links
        if link.node.element.get("rel") == rel
        or label.search(link.text or link.node.element.get("title", ""))
    ]
    urls += [] if declared is None else [document.link(declared.get("href")) or ""]
    fitting = (url for url in urls if url and not _TO_ANOTHER.search(url) and is_own(url))
    return next((url for url in fitting if url != scene.url), None)


def _number_between(own: str, previous: str | None, following: str | None) -> int | None:
    """With only "previous" and "next" to go by, the step between addresses gives the page."""
    mine = [int(number) for number in re.findall(r"\d{1,9}", own)]
    for url in filter(None, (following, previous)):
        theirs = [int(number) for number in re.findall(r"\d{1,9}", url)]
        if len(theirs) != len(mine):
            return 1 if url == following else 2
        for value, other in zip(mine, theirs, strict=True):
            if step := abs(value - other):
                return value if step == 1 else value // step + 1
    return None
