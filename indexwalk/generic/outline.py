"""A page as flat, ordered lists of nodes, texts and links, so that a subtree is a range."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeVar, cast

from lxml import etree

from indexwalk.engine import Document
from indexwalk.generic import names
from slicecore.markup import Element

_UNSEEN = frozenset("script style template select textarea svg head button iframe".split())
_LANDMARKS = frozenset(["nav", "aside", "footer"])
_HEADINGS = frozenset("h1 h2 h3 h4 h5 h6".split())
_FURNITURE = names.PANEL | names.CONTROLS | names.EDIT
_UNNAMED_STEPS = 4
_LONGEST_SUBJECT = 200


class PageNode:
    """Its subtree is `nodes[at:end]` and `texts[first:last]`.

    `prose` is how much it holds that could be a member's own words.
    """

    __slots__ = (
        *("_slot", "at", "depth", "element", "end", "first", "holds_body", "is_linked", "kids"),
        *("last", "meaning", "names", "parent", "place", "prose", "size", "tag"),
    )

    def __init__(self, element: Element, parent: "PageNode | None", at: int, first: int) -> None:
        self.element, self.parent, self.tag = element, parent, str(element.tag)
        self.at, self.end, self.first, self.last = at, at + 1, first, first
        self.depth: int = parent.depth + 1 if parent else 0
        self.place: int = len(parent.kids) if parent else 0
        self.is_linked: bool = self.tag == "a" or bool(parent and parent.is_linked)
        self.kids: list[PageNode] = []
        self.names = _names_of(element)
        self.meaning = names.meaning_of(self.names) if self.names and self.depth > 1 else 0
        self.holds_body = self.meaning & (names.BODY | names.SIGNATURE) == names.BODY
        self.prose = self.size = 0
        self._slot: str | None = None

    def __contains__(self, other: "PageNode") -> bool:
        return self.at <= other.at < self.end

    def upward(self, stop: "PageNode | None" = None) -> Iterator["PageNode"]:
        """Itself and its ancestors, short of the ancestor `stop`."""
        node: PageNode | None = self
        floor = stop.depth if stop else -1
        while node and node.depth > floor:
            yield node
            node = node.parent

    def through(self, last: "PageNode") -> "PageNode":
        """A stand-in for this node and its siblings up to `last`, as if they were one."""
        run, parts = copy(self), self.siblings[self.place : last.place + 1]
        run.end, run.last, run.size = last.end, last.last, sum(part.size for part in parts)
        return run

    @property
    def attributes(self) -> list[tuple[str, str]]:
        return cast(list[tuple[str, str]], self.element.items())

    @property
    def siblings(self) -> list["PageNode"]:
        return self.parent.kids if self.parent else [self]

    @property
    def is_heading(self) -> bool:
        is_named = self.meaning & names.SUBJECT and self.size < _LONGEST_SUBJECT
        return self.tag in _HEADINGS or bool(is_named and not self.holds_body)

    @property
    def is_quote(self) -> bool:
        is_named = self.meaning & names.QUOTE and self.tag not in ("a", "li", "span", "i", "img")
        return bool(is_named or self.tag == "blockquote") and not self.meaning & names.BODY

    @property
    def is_furniture(self) -> bool:
        if self.meaning & names.SIGNATURE:
            return not self.holds_body
        return bool(self.meaning & _FURNITURE) and not self.holds_body

    @property
    def label(self) -> str:
        """Its tag and name, the same for its like in every record. Empty if it has no name."""
        get = self.element.get
        name = names.stable_class(get("class") or "") or get("itemprop")
        name = name or names.stem(get("id") or "")
        return f"{self.tag}.{name[:40]}" if name else ""

    @property
    def slot(self) -> str:
        """Its label, or else the way to it from a labelled ancestor."""
        if self._slot is None:
            steps = []
            for node in self.upward():
                is_cell = node.tag in ("td", "th")
                steps.append((node.label or node.tag) + (_column(node) if is_cell else ""))
                if node.label or len(steps) > _UNNAMED_STEPS:
                    break
            self._slot = "<".join(steps)
        return self._slot


class Text(NamedTuple):
    words: str
    node: PageNode


@dataclass(slots=True, eq=False)
class PageLink:
    node: PageNode
    url: str
    text: str
    fragment: str


class _Placed(Protocol):
    @property
    def node(self) -> PageNode: ...


Placed = TypeVar("Placed", bound=_Placed)


def inside(
    items: Sequence[Placed], first: PageNode, last: PageNode | None = None
) -> Sequence[Placed]:
    """Of items in page order, those in a subtree, or in a run of subtrees."""
    low = bisect_left(items, first.at, key=_position)
    return items[low : bisect_left(items, (last or first).end, low, key=_position)]


def tops_of(nodes: Sequence[PageNode]) -> list[PageNode]:
    """For each node, in page order, its widest ancestor that holds no other of them."""
    tops = []
    for at, node in enumerate(nodes):
        others = [nodes[near] for near in (at - 1, at + 1) if 0 <= near < len(nodes)]
        top = node
        while top.parent and not any(other in top.parent for other in others):
            top = top.parent
        tops.append(top)
    return tops


class Outline:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.nodes: list[PageNode] = []
        self.texts: list[Text] = []
        self._walk()
        self.root = self.nodes[0]

    def words(self, node: PageNode, most: int = 60) -> str:
        """The start of a node's text."""
        last = min(node.last, node.first + most)
        return " ".join(text.words for text in self.texts[node.first : last])

    def until(self, node: PageNode, stop: PageNode | None) -> PageNode:
        """The node, or a stand-in for what it holds before `stop`."""
        if stop is None or stop not in node:
            return node
        head = copy(node)
        head.end, head.last = stop.at, stop.first
        head.size = sum(len(text.words) for text in self.texts[head.first : head.last])
        head.prose = min(node.prose, sum(self._prose_before(node, stop)))
        return head

    def _prose_before(self, node: PageNode, stop: PageNode) -> Iterator[int]:
        for text in self.texts[node.first : stop.first]:
            above = list(text.node.upward(node))
            if not text.node.is_linked and not any(n.is_furniture or n.is_heading for n in above):
                yield len(text.words)

    def copy_of(self, node: PageNode) -> Element:
        """Of a stand-in, only what it holds."""
        if node.end == self.nodes[node.at].end:
            return deepcopy(node.element)
        inner = None
        for step in self.nodes[node.end].upward(node):
            assert step.parent
            outer = etree.Element("div")
            outer.text = step.parent.element.text
            outer.extend([deepcopy(kid.element) for kid in step.siblings[: step.place]])
            outer.extend([] if inner is None else [inner])
            inner = outer
        assert inner is not None
        return inner

    def under(self, node: PageNode) -> list[PageNode]:
        return self.nodes[node.at : node.end]

    @cached_property
    def links(self) -> list[PageLink]:
        anchors = ((node, node.element.get("href")) for node in self.nodes if node.tag == "a")
        resolved: dict[str, str | None] = {}
        links = []
        for node, href in anchors:
            address, _, fragment = (href or "").partition("#")
            if address not in resolved:
                resolved[address] = self.document.link(address)
            if url := resolved[address]:
                links.append(PageLink(node, url, self.words(node), fragment))
        return links

    @cached_property
    def link_texts(self) -> set[str]:
        return {text.words for text in self.texts if text.node.is_linked}

    @cached_property
    def breaks(self) -> set[int]:
        """The places of the texts that follow a line break."""
        return {node.first for node in self.nodes if node.tag == "br"}

    @cached_property
    def title(self) -> str:
        return " ".join((self.document.root.findtext(".//title") or "").split())

    def is_chrome(self, node: PageNode) -> bool:
        """In a menu, sidebar or footer. A wrapper of half the page is none, whatever its name."""
        return bool(self._chrome[node.at])

    @cached_property
    def _chrome(self) -> bytearray:
        flags = bytearray(len(self.nodes))
        for node in self.nodes:
            if node.meaning & names.CHROME and node.size < self.root.size / 2:
                flags[node.at : node.end] = b"\1" * (node.end - node.at)
        return flags

    def _walk(self) -> None:
        walker: Any = etree.iterwalk(self.document.root, events=("start", "end"))
        node: Any = None
        for event, element in walker:
            if event == "start":
                node = PageNode(element, node, len(self.nodes), len(self.texts))
                self.nodes.append(node)
                if node.parent:
                    node.parent.kids.append(node)
                if node.tag in _UNSEEN or not isinstance(element.tag, str):
                    walker.skip_subtree()
                else:
                    self._add(element.text, node)
            else:
                node.end, node.last = len(self.nodes), len(self.texts)
                if node.parent:
                    _add_up(node, node.parent)
                    node = node.parent
                    self._add(element.tail, node)

    def _add(self, text: str | None, node: PageNode) -> None:
        if text and (words := " ".join(text.split())):
            self.texts.append(Text(words, node))
            node.size += len(words)
            if not node.is_linked or words.startswith(("http", "www.")):
                node.prose += len(words)


def _add_up(node: PageNode, parent: PageNode) -> None:
    parent.size += node.size
    if node.meaning & names.SIGNATURE and node.size < parent.size:
        node.holds_body = False  # A signature can be marked up like a post's text.
    parent.holds_body |= node.holds_body
    if not node.is_furniture and not node.is_heading:
        parent.prose += node.prose


def _names_of(element: Element) -> str:
    get = element.get
    raw = f"{get('class', '')} {names.stem(get('id', ''))}"
    if role := get("itemprop"):
        raw += f" prop:{role}"
    if element.tag in _LANDMARKS:
        raw += f" tag:{element.tag!s}"
    return names.spelled(raw[:300]) if len(raw) > 1 else ""


def _column(cell: PageNode) -> str:
    return f"{cell.place}{'+' if cell.element.get('colspan') else ''}"


def _position(item: _Placed) -> int:
    return item.node.at
