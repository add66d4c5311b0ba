"""Finds the dates on a page, and what the words and names around each say it is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, time
from itertools import islice

from indexwalk.dates.shapes import Shape, find_date
from indexwalk.dates.stamp import Stamp
from indexwalk.generic import names, words
from indexwalk.generic.outline import Outline, PageNode

_LONGEST = 160
_FULL = re.compile(
    r"\d[-./年년] ?\d\d?[-./月월] ?\d|\d\d?(?:st|nd|rd|th|er|\.)?[ /-](?:de |of )?[^\W\d]{3,}\.?,?"
    r"[ /-](?:de )?'?(?:19|20|[019])\d|[^\W\d]{3}\.?[ /-]\d\d?(?:st|nd|rd|th)?,?[ /-]'?[0129]\d"
)
_CLOCK = re.compile(r"\d[:h]\d\d")
_ONLY_CLOCK = re.compile(r"(?:\W|at|um|à|om|в)*\d\d?[:.h]\d\d", re.IGNORECASE)
_DATED_NAME = re.compile(r"date(?!d)|(?<![a-z])time|(?:post|msg)time|datum|fresh|created|posted")
_EDITED_AFTER = re.compile(r"\d(?: uhr)?,? (?:bearbeitet|geändert|editiert|编辑)", re.IGNORECASE)
_EPOCH = re.compile(r"\d{9,10}(?:\d{3})?")
_ISO = re.compile(r"\d{4}-\d\d-\d\d")
_OFFSET = re.compile(r"(?:Z|[-+]\d\d:?\d\d)$")
_LINE_ENDS = frozenset("div td th li dd dt p tr h1 h2 h3 h4 header footer".split())


@dataclass(slots=True, eq=False)
class DateMark:
    """A date. `label` is the words just before it, and `at` its place among the page's texts."""

    node: PageNode
    at: int
    text: str
    machine: str | None = None
    shape: Shape | None = None
    label: str = ""

    def stamp(self) -> Stamp:
        return Stamp(self.text, self.machine)

    @property
    def is_exact(self) -> bool:
        return bool(self.machine or (self.shape and self.shape.clock))

    @property
    def order(self) -> tuple[date, time] | None:
        """Enough to compare dates of one page, if it can be had without knowing the board."""
        days = self.shape and self.shape.days
        if self.shape and days and len(set(days.values())) == 1:
            return next(iter(days.values())), self.shape.clock or time()
        return None

    def names_near(self, steps: int = 3) -> str:
        return " ".join(node.names for node in islice(self.node.upward(), steps))

    @property
    def is_in_prose(self) -> bool:
        rest = len(self.text) - len(self.shape.text) if self.shape else 0
        return not self.machine and (len(self.label.split()) > 7 or rest > 40)

    @property
    def is_edit(self) -> bool:
        near = (node for node in islice(self.node.upward(), 2) if node.size < _LONGEST)
        if _EDITED_AFTER.search(self.text):
            return True
        return bool(words.EDITED.search(self.label[-70:])) or any(
            n.meaning & names.EDIT for n in near
        )

    @property
    def is_about_member(self) -> bool:
        return bool(
            words.JOINED.search(self.label[-25:]) or words.JOINED.search(self.names_near(2))
        )


def stamp_of(mark: DateMark | None) -> Stamp | None:
    return mark.stamp() if mark else None


def find_marks(outline: Outline, language: str) -> list[DateMark]:
    """In page order."""
    marks = list(_in_attributes(outline, language))
    taken = {at for mark in marks for at in range(mark.node.first, mark.node.last)}
    for at, text in enumerate(outline.texts):
        if len(text.words) <= _LONGEST and at not in taken:
            marks += _in_text(outline, at, language, taken)
    for mark in marks:
        mark.label = _label(outline, mark)
    return sorted(marks, key=lambda mark: (mark.node.at, mark.at))


def _in_attributes(outline: Outline, language: str) -> Iterator[DateMark]:
    done = 0
    for node in outline.nodes:
        if node.at < done or node.size > 60 or not node.element.attrib:
            continue
        machine, title = _machine_time(node), node.element.get("title", "")
        shown = outline.words(node) if machine or title else ""
        if machine:
            yield DateMark(
                node, node.first, shown or machine, machine, find_date(machine, language)
            )
            done = node.end
        elif len(title) < 50 and _FULL.search(title) and _stands_for(title, shown, node):
            shape = find_date(title, language)
            if shape and shape.days and not _quotes_a_subject(outline, title, shape):
                yield DateMark(node, node.first, title, None, shape, title.partition(shape.text)[0])
                done = node.end


def _stands_for(title: str, shown: str, node: PageNode) -> bool:
    """Whether a tooltip is the full form of the date under it."""
    if _FULL.search(shown):
        return bool(_CLOCK.search(title)) and not _CLOCK.search(shown)
    is_date = words.RELATIVE.search(shown) or _CLOCK.search(shown) or _DATED_NAME.search(node.names)
    return bool(shown and (is_date or node.tag in ("abbr", "time", "span")))


def _quotes_a_subject(outline: Outline, tooltip: str, shape: Shape) -> bool:
    """A link to the last post can have the thread's subject for its tooltip, date and all."""
    parts = tooltip.split()
    runs = (" ".join(parts[low:high]) for high in range(len(parts) + 1) for low in range(high))
    subjects = (run for run in runs if shape.text in run and (run != shape.text or not shape.clock))
    return any(run in outline.link_texts or run in outline.title for run in subjects)


def _machine_time(node: PageNode) -> str | None:
    attributes = node.element.attrib
    iso = attributes.get("datetime") or ""
    if not iso and "prop:date" in node.names:
        iso = attributes.get("content") or ""
    iso = iso if _ISO.match(iso) else ""
    if not (_OFFSET.search(iso) and len(iso) > 10):
        for name, value in node.attributes:
            if ("time" in name or "date" in name) and _EPOCH.fullmatch(value):
                return value
    return iso if len(iso) > 10 or not node.size else None


def _in_text(outline: Outline, at: int, language: str, taken: set[int]) -> Iterator[DateMark]:
    own, node = outline.texts[at]
    is_full = _FULL.search(own)
    is_named = len(own) < 50 and node.size < 80 and _DATED_NAME.search(node.names)
    if not (is_full or is_named or (len(own) < 70 and _may_be_partial(own))):
        return
    after = outline.texts[at + 1].words if at + 1 < len(outline.texts) else ""
    joins = not _CLOCK.search(own) and _ONLY_CLOCK.match(after)
    text = f"{own} {after[:20]}" if joins else own
    shape = find_date(text, language)
    if shape and (shape.days or is_named or _is_all_date(text, shape)):
        taken.update([at + 1] if joins else [])
        label = text.partition(shape.text)[0]
        yield DateMark(node, at, text if not shape.days else text[len(label) :], None, shape, label)
    elif (is_named and re.search(r"\d\D+\d", own)) or (len(own) < 40 and words.AGO.search(own)):
        yield DateMark(node, at, text)  # Unreadable, which the date reader will say.
    elif is_named and re.fullmatch(r"\d\d?:\d\d ?\w{0,2}", own):
        yield DateMark(node, at, text)


def _is_all_date(text: str, shape: Shape) -> bool:
    """Unlike "Today's posts"."""
    return len(text) - len(shape.text) < (30 if re.search(r"\d", shape.text) else 2)


def _may_be_partial(text: str) -> bool:
    return bool(words.RELATIVE.search(text) or (_CLOCK.search(text) and len(text) > 10))


def _label(outline: Outline, mark: DateMark) -> str:
    """The words before a date on its line, or in the term that it defines."""
    line = next((node for node in mark.node.upward() if node.tag in _LINE_ENDS), outline.root)
    first = line.first
    if line.tag == "dd" and line.place and line.siblings[line.place - 1].tag == "dt":
        first = line.siblings[line.place - 1].first
    label = [mark.label]
    for at in range(mark.at - 1, max(first, mark.at - 3) - 1, -1):
        text, node = outline.texts[at]
        is_above = at + 1 in outline.breaks and not text.endswith(":")
        if is_above or len(text) > 60 or _FULL.search(text):
            break
        if not node.is_linked:
            label.insert(0, text)
    return " ".join(label)
