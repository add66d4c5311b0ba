"""Measures every visible element of a page, in one pass, for the model's features."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate

from slicecore.markup import Element

INLINE = frozenset("a b i u em strong span font small big code sub sup s abbr time br img".split())
_UNSEEN = frozenset("head script style select svg template textarea iframe removed".split())
_DATE = re.compile(
    r"\d[-./年년] ?\d\d?[-./月월] ?\d|\d:\d\d|\b(?:19|20)\d\d\b"
    r"|\d.{1,12}\b(?:ago|her|назад)\b|\d.{1,3}前"
)
_PUNCTUATION = re.compile(r"[.,?!。，？！،]")
MEMBER_LINK = re.compile(r"user|member|profil|people|author|/u/|[?&;-]u(?:id)?[=-]|/[@~]", re.I)
EDIT_NOTE = re.compile(
    r"(?i)(?:^\W*|\[)(?:(?:last )?edit(?:ed)?:? (?:by|on|at|\d)"
    r"|this \w+ was (?:last )?(?:modified|edited)|zuletzt bearbeitet|von .{1,60} bearbeitet)"
)
_LONGEST_DATE_LINE = 100
# What is counted in each element, with all that it contains.
COUNTS = "chars linked repeated marks tags links images breaks controls dates members".split()
# The parts of class names and ids that often tell what an element is for.
NAME_HINTS = {
    "body": r"body|content|text|txt|msg|message|prose|cooked|copy|descr",
    "post": r"post|comment|repl|answer|question|entry|message|topic|thread",
    "author": r"user|author|name|nick|poster|member|creator|owner|profil|byline",
    "date": r"date|time|posted|created|publish|(?<![a-z])age\b|ago",
    "signature": r"sig(?!n.?(?:in|up))",
    "quote": r"quot|cite|spoiler|code|onebox",
    "furniture": r"nav|menu|foot|side|widget|related|banner|modal|similar|breadcr|cookie|promo",
    "head": r"title|subject|head|meta|info",
    "edit": r"edit|modif|updat|last",
    "status": r"join|regist|rank|stat|badge|like|react|vote|count|avatar|action|button|btn",
    "listing": r"excerpt|snippet|summary|preview|teaser|lastpost|forumlist|topiclist",
    "article": r"article|blog|story|product|review|news",
}
_HINTS = [re.compile(pattern) for pattern in NAME_HINTS.values()]


@dataclass(slots=True, eq=False)
class Node:
    """An element with its `COUNTS`. Its descendants are the nodes from `index` up to `end`.

    `path` is shared by the nodes that a template prints in the same place.
    """

    element: Element
    parent: "Node | None"
    index: int
    tag: str
    own_text: str
    hints: int
    depth: int = 0
    end: int = 0
    offset: int = 0
    path: tuple[str, ...] = ()
    inherited_hints: int = 0
    is_linked: bool = False
    is_quoted: bool = False
    children: list["Node"] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(COUNTS, 0))

    @property
    def chars(self) -> int:
        return self.counts["chars"]

    @property
    def prose(self) -> int:
        """The characters that are neither a link nor repeated elsewhere on the page."""
        return self.counts["chars"] - self.counts["linked"] - self.counts["repeated"]

    @property
    def is_date(self) -> bool:
        return self.counts["dates"] > sum(child.counts["dates"] for child in self.children)

    def holds(self, other: "Node") -> bool:
        return self.index <= other.index < self.end

    def lineage(self) -> list["Node"]:
        """Return the node and its ancestors, from the inside out."""
        nodes = [self]
        while nodes[-1].parent:
            nodes.append(nodes[-1].parent)
        return nodes


class Outline:
    """A page's nodes in document order, and grouped by path."""

    def __init__(self, root: Element) -> None:
        self.root = root
        self.title = root.findtext(".//title") or ""
        self.nodes = _nodes(root)
        self.by_element = {node.element: node for node in self.nodes}
        self.by_path: dict[tuple[str, ...], list[Node]] = defaultdict(list)
        self.texts = Counter(node.own_text for node in self.nodes)
        self.steps = Counter(node.path[-1] for node in self.nodes)
        offset = 0
        for node in self.nodes:
            self.by_path[node.path].append(node)
            node.offset = offset
            offset += len(node.own_text)
        for node in reversed(self.nodes):
            self._count(node)
        self.dates = [node.index for node in self.nodes if node.is_date]
        # Running totals, so that the prose between any two nodes is one subtraction.
        own_prose = (n.prose - sum(child.prose for child in n.children) for n in self.nodes)
        self.prose_before = list(accumulate(own_prose, initial=0))

    def _count(self, node: Node) -> None:
        """Add a node's own counts to its children's, and hand the sums to its parent."""
        counts, text, tag = node.counts, node.own_text, node.tag
        counts["tags"] += 1
        if text:
            counts["chars"] += len(text)
            counts["marks"] += len(_PUNCTUATION.findall(text))
            counts["dates"] += len(text) < _LONGEST_DATE_LINE and bool(_DATE.search(text))
            if node.is_linked:
                counts["linked"] += len(text)
            elif self.texts[text] > 1:
                counts["repeated"] += len(text)
        if tag == "a":
            counts["links"] += 1
            counts["members"] += bool(MEMBER_LINK.search(node.element.get("href", "")[-200:]))
        elif tag == "img":
            counts["images"] += 1
        elif tag in ("br", "p"):
            counts["breaks"] += 1
        elif tag in ("input", "button", "form"):
            counts["controls"] += 1
        elif tag == "time" or "datetime" in node.element.attrib:
            counts["dates"] = 1
        node.end = node.children[-1].end if node.children else node.index + 1
        if node.parent:
            totals = node.parent.counts
            for name, count in counts.items():
                totals[name] += count


def stable_classes(element: Element) -> list[str]:
    """Return the classes that can go in a rule. One with a digit often differs by post."""
    return _stable_classes(element.get("class", ""))


@lru_cache(maxsize=2048)
def _stable_classes(names: str) -> list[str]:
    usable = [name for name in names.split() if re.fullmatch(r"[\w:-]{1,60}", name)]
    return sorted(usable, key=lambda name: bool(re.search(r"\d", name)))


def _nodes(root: Element) -> list[Node]:
    nodes: list[Node] = []
    pending: list[tuple[Element, Node | None]] = [(root, None)]
    while pending:
        element, parent = pending.pop()
        if isinstance(element.tag, str) and element.tag not in _UNSEEN and not _is_dialog(element):
            nodes.append(_node(element, parent, len(nodes)))
            pending += [(child, nodes[-1]) for child in reversed(element)]
    return nodes


def _is_dialog(element: Element) -> bool:
    return element.get("id") == "onetrust-consent-sdk" or element.get("role") == "alertdialog"


def _node(element: Element, parent: Node | None, index: int) -> Node:
    pieces = [element.text or "", *(child.tail or "" for child in element)]
    names = " ".join(element.get(name, "") for name in ("class", "id", "itemprop", "data-testid"))
    tag = str(element.tag)
    hints = _hints(names[:200] + (tag if tag in ("nav", "footer") or "-" in tag else ""))
    node = Node(element, parent, index, tag, " ".join(" ".join(pieces).split()), hints)
    step = tag + "." + "".join(stable_classes(element)[:1]).rstrip("0123456789")
    node.path = (step,)
    if parent:
        parent.children.append(node)
        node.depth = parent.depth + 1
        node.path = _path(node, parent, step)
        node.inherited_hints = parent.inherited_hints | (parent.hints if parent.depth > 1 else 0)
        node.is_linked = parent.is_linked or (tag == "a" and "href" in element.attrib)
        node.is_quoted = parent.is_quoted or parent.tag in ("blockquote", "aside")
    return node


def _path(node: Node, parent: Node, step: str) -> tuple[str, ...]:
    """Only the last steps count, so that replies match however deeply they are nested."""
    if not step.endswith("."):
        return ((parent.parent or parent).tag, parent.tag, step)
    column = str(len(parent.children)) if node.tag == "td" else ""
    return (*parent.path[-5:], step + column)


@lru_cache(maxsize=2048)
def _hints(names: str) -> int:
    """Return a bit for each of `NAME_HINTS` that the names have."""
    names = names.lower()
    return sum(1 << bit for bit, hint in enumerate(_HINTS) if hint.search(names))
