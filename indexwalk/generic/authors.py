"""Finds who wrote a post."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from indexwalk.generic import names, words
from indexwalk.generic.marks import DateMark
from indexwalk.generic.outline import PageNode, inside
from indexwalk.generic.scene import Scene

_LONGEST_NAME = 50
_NOT_THE_NAME = re.compile(
    r"title|rank|role|badge|status|count|stats|group|date|time|location|-icon|button"
)
_BY = re.compile(
    r"(?:\bby|\bvon|\bpar|\bpor|author:?|autor:?):? (\S.{0,40}?)(?: (?:on|am|le)\b|\W*$)", re.I
)
_EMPHASIS = frozenset("b strong h3 h4 h5 cite dt".split())
_USER_NAME = re.compile(r"user[-_]?name|nick|prop:author")
_NAMING = names.AUTHOR | names.PANEL
_MOST_NODES = 400


class Byline(NamedTuple):
    node: PageNode
    name: str
    url: str | None = None


def byline_of(
    scene: Scene,
    first: PageNode,
    last: PageNode,
    mark: DateMark | None,
    body: PageNode | None = None,
) -> Byline | None:
    """The first profile link or named element of a record. A guest has no link."""

    def fits(byline: Byline) -> bool:
        if body and byline.node in body:
            return False
        return _is_name(byline.name) and not _is_in_text(byline.node, first.parent, mark)

    links = (Byline(a.node, a.text, a.url) for a in inside(scene.member_links, first, last))
    linked = next(filter(fits, (link for link in links if not _is_initial(link))), None)
    nodes = scene.outline.nodes[first.at : min(last.end, first.at + _MOST_NODES)]
    ranked = sorted((node for node in nodes if node.meaning & _NAMING), key=_rank)
    if linked and _is_prominent(linked.node, first.parent, mark):
        # The link can be on the member's rank, below the name.
        above = [node for node in ranked if not _rank(node) and node.end <= linked.node.at]
        found = next(filter(fits, _named(scene, above)), linked)
        return found._replace(url=found.url or linked.url)
    named = next(filter(fits, _named(scene, ranked)), None)
    return named or linked or next(filter(fits, _beside_date(scene, nodes, mark)), None)


def _is_initial(link: Byline) -> bool:
    return len(link.name) < 3 and any("avatar" in n.names for n in (link.node, *link.node.kids))


def _is_prominent(link: PageNode, stop: PageNode | None, mark: DateMark | None) -> bool:
    """A guest's post may link to members further down, such as those who liked it."""
    is_named = any(node.meaning & _NAMING for node in islice(link.upward(stop), 4))
    return is_named or not mark or link.first <= mark.at + 3


def _rank(node: PageNode) -> int:
    return 0 if _USER_NAME.search(node.names) else 1 if node.meaning & names.AUTHOR else 2


def _is_name(text: str) -> bool:
    is_number = not re.search(r"[^\W\d]", text) and len(text) < 5
    is_label = (
        re.search(r":(?: \d|$)|subject:", text)
        or text.startswith(("#", "Re:"))
        or words.NOT_A_NAME.match(text)
    )
    return 0 < len(text) <= _LONGEST_NAME and not is_number and not is_label


def _is_in_text(node: PageNode, stop: PageNode | None, mark: DateMark | None) -> bool:
    """Names in a post's text, quotes and notes of edits or thanks are other people's."""
    for above in node.upward(stop):
        if mark and mark.node in above:
            return False
        is_text = above.meaning & names.BODY and not any(kid.holds_body for kid in above.kids)
        is_note = above.meaning & (names.EDIT | names.SIGNATURE) and not above.holds_body
        if is_text or is_note or (above.is_quote and not above.holds_body):
            return True
    return False


def _named(scene: Scene, nodes: list[PageNode]) -> Iterator[Byline]:
    """The first words in each element that is named for the author."""
    for node in nodes:
        dates = [mark for mark in inside(scene.marks, node) if mark.node.size < 60 or mark.label]
        for at in range(
            node.first, node.first if node.holds_body else min(node.last, node.first + 4)
        ):
            text, holder = scene.outline.texts[at]
            if mark := next(
                (m for m in dates if at == m.at or (holder in m.node and not m.label)), None
            ):
                text = mark.label.rstrip(" ,»-") if _BY.search(mark.label) else ""
            near = " ".join(n.names for n in holder.upward(node.parent))
            if len(text) > 1 and _is_name(text) and not _NOT_THE_NAME.search(near):
                by = _BY.search(text) if mark else _BY.match(text)
                yield Byline(holder, by[1] if by else text, _url_of(scene, holder))
                break


def _beside_date(scene: Scene, nodes: list[PageNode], mark: DateMark | None) -> Iterator[Byline]:
    """With no name in the markup: the words after "by", or else the first that stand out."""
    if mark is None:
        return
    texts = scene.outline.texts
    for at in range(max(mark.at - 3, nodes[0].first), min(mark.at + 3, len(texts) - 1)):
        shown = mark.label if at == mark.at else texts[at].words
        if len(shown) < 70 and (by := _BY.search(shown)):
            yield Byline(texts[at].node, by[1])
        elif re.search(r"(?:\bby|\bvon|\bpar|^author|^from):?$", shown, re.IGNORECASE):
            yield Byline(
                texts[at + 1].node, texts[at + 1].words, _url_of(scene, texts[at + 1].node)
            )
    for node in islice((n for n in nodes if n.size and n.tag in _EMPHASIS), 3):
        text = scene.outline.words(node)
        if mark.node not in node and node.first < mark.at + 4 and text not in scene.outline.title:
            yield Byline(node, text, _url_of(scene, node))


def _url_of(scene: Scene, node: PageNode) -> str | None:
    anchor = next((above for above in islice(node.upward(), 4) if above.tag == "a"), node)
    return next((link.url for link in inside(scene.own_links, anchor)), None)
