"""Cuts a page into runs of text, and joins those into blocks by their density."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from lxml import etree

from slicecore.markup import Element

_INLINE = frozenset(
    "a abbr b big br cite code dfn em font i img kbd label mark q s samp small span strong sub sup "
    "time tt u var wbr".split()
)
_UNSEEN = frozenset("head script style template noscript select svg".split())
_LINE_WIDTH = 80
_SIMILAR_DENSITY_RATIO = 0.6
_MOST_WORDS = 300
_LINKED_SHARE_OF_A_MENU = 0.4


@dataclass(slots=True)
class Anchor:
    """A link. `around` is the text of the paragraph, cell or list item that holds it."""

    href: str
    text: str
    around: str = ""


@dataclass(slots=True, eq=False)
class Block:
    """A stretch of a page's text.

    `linked` counts the characters that are inside links. A run's `places` are where its text is
    in the tree: each an element, and "text" or "tail".
    """

    text: str
    words: int
    anchors: list[Anchor] = field(default_factory=list)
    linked: int = 0
    places: list[tuple[Element, str]] = field(default_factory=list)

    @property
    def density(self) -> float:
        """Words per line, when the text is wrapped."""
        return self.words / max(len(self.text) / _LINE_WIDTH, 1)

    @property
    def is_menu(self) -> bool:
        return self.linked > _LINKED_SHARE_OF_A_MENU * len(self.text)


def density_blocks(root: Element) -> list[Block]:
    return joined(runs(root), _have_like_density)


def joined(parts: list[Block], are_alike: Callable[[Block, Block], bool]) -> list[Block]:
    """Join each run to the one before it if they are alike, until the block is full."""
    blocks: list[Block] = []
    last = None
    for run in parts:
        if last and blocks[-1].words < _MOST_WORDS and are_alike(last, run):
            block = blocks[-1]
            block.text += f" {run.text}"
            block.words += run.words
            block.linked += run.linked
            block.anchors += run.anchors
        else:
            blocks.append(Block(run.text, run.words, list(run.anchors), run.linked))
        last = run
    return blocks


def _have_like_density(one: Block, other: Block) -> bool:
    low, high = sorted((one.density, other.density))
    return one.is_menu == other.is_menu and low >= _SIMILAR_DENSITY_RATIO * high


def runs(root: Element) -> list[Block]:
    """Return the stretches of text that no paragraph, cell or other block element interrupts."""
    found: list[Block] = []
    pieces: list[str] = []
    anchors: list[Anchor] = []
    places: list[tuple[Element, str]] = []
    link_starts: list[int] = []  # Where in `pieces` each link that is still open began.
    walker: Any = etree.iterwalk(root, events=("start", "end"))
    for event, element in walker:
        tag, is_start = element.tag, event == "start"
        if tag not in _INLINE and not link_starts and (pieces or anchors):
            found += _run(pieces, anchors, places)
            pieces, anchors, places = [], [], []
        if tag == "a" and is_start:
            link_starts.append(len(pieces))
        elif tag == "a":
            label = " ".join("".join(pieces[link_starts.pop() :][:50]).split())
            anchors.append(Anchor(element.get("href", ""), label or element.get("title", "")))
        elif tag in ("frame", "iframe", "area") and is_start:
            anchors.append(Anchor(element.get("src") or element.get("href", ""), ""))
        if is_start and tag in _UNSEEN:
            walker.skip_subtree()
            continue
        part = "text" if is_start else "tail"
        if is_start and tag == "br":
            pieces.append(" ")
        elif text := getattr(element, part):
            pieces.append(text)
            if not text.isspace():
                places.append((element, part))
    return found + _run(pieces, anchors, places)


def _run(
    pieces: list[str], anchors: list[Anchor], places: list[tuple[Element, str]]
) -> list[Block]:
    words = "".join(pieces).split()
    if not words and not anchors:
        return []
    text = " ".join(words)
    for anchor in anchors:
        anchor.around = text
    return [Block(text, len(words), anchors, sum(len(anchor.text) for anchor in anchors), places)]
