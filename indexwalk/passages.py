"""Finds the dates on a page and the writing beside them, whatever the page's layout.

This reads no post, and errs on the side of finding one: it shows that a page cannot be passed over.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, time

from lxml import etree

from indexwalk.dates.shapes import find_date, looks_like_date
from indexwalk.learn.nodes import EDIT_NOTE, INLINE, MEMBER_LINK
from slicecore.markup import Element

_WITHIN_A_LINE = (INLINE - {"br"}) | {"cite", "nobr", "tt", "wbr", "label", "strike"}
_NO_WRITING = frozenset("head script style select svg textarea button nav".split())
_NOT_A_LETTER = re.compile(r"[\W\d_]+")
_WORD = re.compile(r"\w+")
_YEAR_AND_CLOCK = re.compile(r"(?=.*\b(?:1[349]|2[05])\d\d\b).*\d:\d\d")
_BYLINE = re.compile(
    r"\b(?:by|posted|wrote|writes|says|author|from:|date:|von|schrieb|par|por|door|автор)(?!\w)",
    re.IGNORECASE,
)
# Dates of members, of documents and of the moment. One with an unknown label counts as a post's.
_OTHER_LABEL = re.compile(
    r"\b(?:join(?:ed| date)|regist|member since|dabei seit|anmeld|inscri|зарегистр|регистрац|born"
    r"|birthday|last (?:visit|activ|seen|log|updat|modif|revis|edit)|updated|effective|ever online"
    r"|currently|current (?:date|time)|time (?:is )?now|printed|generated)|注册",
    re.IGNORECASE,
)
_USUAL_YEARS = range(1970, 2100)  # Any other is of another calendar.
_LONGEST_LABEL = 30
_DATE_REACH = 120
# How many lines may stand between a date and its post's author or writing.
_LINES_TO_AUTHOR = 4
_LINES_BEFORE = 12
_LINES_AFTER = 30
_LONGEST_POST = 300

# A template writes all dates of one kind in one place of the page, and in one form.
Column = tuple[int, str]


@dataclass(slots=True)
class Line:
    """`place` stands for the path of elements to the line, and `own` is its text outside links.

    `hidden_date` is one that an attribute gives.
    """

    place: int = 0
    is_quoted: bool = False
    text: str = ""
    own: str = ""
    links: list[Element] = field(default_factory=list)
    hidden_date: str = ""


@dataclass(slots=True)
class Passage:
    """A date, with the lines around it, up to the next dates of its kind.

    `form` is how the date is written, and `times` are its possible readings, if any.
    `is_like_a_posts` says that it has a time of day or an author, as a document's date has not.
    """

    line: Line
    form: str
    times: list[datetime]
    is_like_a_posts: bool
    before: list[Line] = field(default_factory=list)
    after: list[Line] = field(default_factory=list)

    @property
    def nearby(self) -> list[Line]:
        return [*self.before, *self.after[:_LINES_AFTER]]


def letters_of(text: str) -> str:
    """Return what stays of a text when a theme or a view changes its spacing, marks and counts."""
    return _NOT_A_LETTER.sub("", text).lower()


def lines_of(root: Element) -> list[Line]:
    """Return the lines of text that a page shows."""
    lines, blocks, open_links = [Line()], [Line()], 0
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        tag, is_start = element.tag, event == "start"
        if tag not in _WITHIN_A_LINE:
            if is_start:
                blocks.append(_block(element, blocks[-1]))
            else:
                blocks.pop()
            lines.append(Line(blocks[-1].place, blocks[-1].is_quoted))
        elif tag == "a" and element.get("href"):
            open_links += 1 if is_start else -1
            lines[-1].links += [element] if is_start else []
        if is_start and tag in ("time", "abbr", "span") and not lines[-1].hidden_date:
            hidden = element.get("datetime") or element.get("title", "")
            lines[-1].hidden_date = hidden if looks_like_date(hidden) else ""
        if is_start and tag in _NO_WRITING:
            walk.skip_subtree()
        elif text := element.text if is_start else element.tail:
            for at, piece in enumerate(text.split("\n") if tag == "pre" else [text]):
                lines += [Line(blocks[-1].place)] if at else []
                lines[-1].text += piece
                lines[-1].own += "" if open_links else piece
    for line in lines:
        line.text = " ".join(line.text.split())
    return [line for line in lines if line.text or line.hidden_date]


def _block(element: Element, parent: Line) -> Line:
    """Return an empty line in an element. Some engines put a post's own text in a blockquote."""
    names = element.get("class", "")
    is_quote = "quote" in names.lower() or (element.tag == "blockquote" and not names)
    return Line(hash((parent.place, element.tag)), parent.is_quoted or is_quote)


def columns_of(lines: list[Line], language: str) -> dict[Column, list[Passage]]:
    """Return a page's passages, by where and how their dates are written."""
    dated: dict[Column, dict[int, Passage]] = defaultdict(dict)
    for at, passage in _dates(lines, language):
        dated[lines[at].place, passage.form][at] = passage
    for column in dated.values():
        edges = [-1, *column, len(lines)]
        for previous, at, following in zip(edges, edges[1:], edges[2:], strict=False):
            passage = column[at]
            passage.before = lines[max(previous + 1, at - _LINES_BEFORE) : at]
            passage.after = lines[at + 1 : min(following, at + _LONGEST_POST)]
            near = [*passage.before[-_LINES_TO_AUTHOR:], lines[at], *passage.after[:1]]
            links = (link.get("href", "") for line in near for link in line.links)
            passage.is_like_a_posts |= any(map(MEMBER_LINK.search, links))
    return {key: list(column.values()) for key, column in dated.items()}


def _dates(lines: list[Line], language: str) -> Iterator[tuple[int, Passage]]:
    for at, line in enumerate(lines):
        start, above = line.text[:_DATE_REACH].rstrip(":"), lines[at - 1].text if at else ""
        if not (line.hidden_date or looks_like_date(start)) or EDIT_NOTE.search(start):
            continue
        shown = find_date(start, language)
        if shown and shown.ago and not (shown.ago[0] or shown.clock):  # As in "Today's posts".
            shown = None
        hidden = find_date(line.hidden_date.replace("T", " "), language)
        if not (shown or hidden or _YEAR_AND_CLOCK.match(start)):
            continue
        label, _, rest = start.partition(shown.text) if shown and shown.text else (start, "", "")
        is_signed = bool(_BYLINE.search(start) or _BYLINE.match(above))
        if _OTHER_LABEL.search((label or above)[-_LONGEST_LABEL:]) and not _BYLINE.search(label):
            continue
        shapes = [shape for shape in (shown, hidden) if shape]
        is_exact = not shapes or any(shape.clock for shape in shapes)
        is_aged = bool(shown and shown.ago and len(label + rest) < _LONGEST_LABEL)
        times = [
            datetime.combine(day, shape.clock or time())
            for shape in shapes
            for day in (shape.days or {}).values()
            if day.year in _USUAL_YEARS
        ]
        form = _WORD.sub("a", shown.text) if shown else ""
        is_like_a_posts = is_exact or is_signed or is_aged
        yield at, Passage(line, form, times, is_like_a_posts)
