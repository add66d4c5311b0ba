"""Cuts a page into blocks by text density: words per line, when the text is wrapped."""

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


@dataclass(slots=True)
class Block:
    """A stretch of a page's text. `linked` counts the characters that are inside links."""

    text: str
    words: int
    anchors: list[Anchor] = field(default_factory=list)
    linked: int = 0

    @property
    def density(self) -> float:
        return self.words / max(len(self.text) / _LINE_WIDTH, 1)

    @property
    def is_menu(self) -> bool:
        return self.linked > _LINKED_SHARE_OF_A_MENU * len(self.text)


def segment(root: Element) -> list[Block]:
    """Return the page's blocks. Neighbouring runs of text join while their densities are alike."""
    blocks: list[Block] = []
    last = None
    for run in runs(root):
        if last and blocks[-1].words < _MOST_WORDS and _are_alike(last, run):
            block = blocks[-1]
            block.text += f" {run.text}"
            block.words += run.words
            block.linked += run.linked
            block.anchors += run.anchors
        else:
            blocks.append(Block(run.text, run.words, list(run.anchors), run.linked))
        last = run
    return blocks


def _are_alike(one: Block, other: Block) -> bool:
    low, high = sorted((one.density, other.density))
    return one.is_menu == other.is_menu and low >= _SIMILAR_DENSITY_RATIO * high


def runs(root: Element) -> list[Block]:
    """Return the stretches of text that no paragraph, cell or other block element interrupts."""
    found: list[Block] = []
    pieces: list[str] = []
    anchors: list[Anchor] = []
    link_starts: list[int] = []  # Where in `pieces` each link that is still open began.
    walker: Any = etree.iterwalk(root, events=("start", "end"))
    for event, element in walker:
        tag, is_start = element.tag, event == "start"
        if tag not in _INLINE and not link_starts and (pieces or anchors):
            found += _run(pieces, anchors)
            pieces, anchors = [], []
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
        text = element.text if is_start else element.tail
        if is_start and tag == "br":
            text = " "
        if text:
            pieces.append(text)
    return found + _run(pieces, anchors)


def _run(pieces: list[str], anchors: list[Anchor]) -> list[Block]:
    words = "".join(pieces).split()
    if not words and not anchors:
        return []
    text = " ".join(words)
    for anchor in anchors:
        anchor.around = text
    return [Block(text, len(words), anchors, sum(len(anchor.text) for anchor in anchors))]
