"""Gives a post's text an element of its own, where only the template's lines around it mark it."""

from collections.abc import Iterator
from copy import deepcopy
from itertools import pairwise
from re import Pattern
from typing import Any, NamedTuple

from lxml import etree

from indexwalk.extract.profile import Profile
from slicecore.markup import Element, remove

LOOSE = "loose"
_BREAKS = frozenset(
    "blockquote br center dd div dl dt form h1 h2 h3 h4 h5 h6 hr li ol p pre table td tr ul".split()
)
_UNSEEN = ("script", "style", "option", "textarea")

Tag = tuple[str, Element]  # Whether it is a "start" or an "end", and of which element.


class Line(NamedTuple):
    """The words between two tags that break lines. `start` and `end` count the post's tags."""

    words: str
    start: int
    end: int


def tags_of(post: Element) -> list[Tag]:
    walker: Any = etree.iterwalk(post, events=("start", "end"))
    return list(walker)


def lines_of(tags: list[Tag]) -> Iterator[Line]:
    """Yield the lines that have words, and then an empty one for the end of the post."""
    last = len(tags) - 1
    breaks = (at for at, (_, element) in enumerate(tags) if element.tag in _BREAKS)
    for start, end in pairwise([0, *breaks, last]):
        if words := " ".join("".join(map(_text_after, tags[start:end])).split()):
            yield Line(words, start, end)
    yield Line("", last, last)


def _text_after(tag: Tag) -> str:
    event, element = tag
    if event == "end":
        return element.tail or ""
    return "" if element.tag in _UNSEEN else element.text or ""


def loose_text(post: Element, patterns: dict[str, list[Pattern[str]]]) -> Element | None:
    """Return a copy of what lies between the byline and the template's next part, if any.

    A member can quote the template's words. So the byline ends at its first line that is not
    expected, and the next part begins where its words occur last.
    """
    text = deepcopy(post)
    tags = tags_of(text)
    lines, expected, start = list(lines_of(tags)), list(patterns["after"]), None
    for line in lines:
        if pattern := next((each for each in expected if each.match(line.words)), None):
            expected.remove(pattern)
            start = line.end
        elif start is not None:
            break
    if start is None:
        return None
    later = [line for line in lines if line.start >= start]
    ends = {p: line.start for line in later for p in patterns["before"] if p.match(line.words)}
    if not ends:
        return None
    _keep_between(tags, start, min(ends.values()))
    text.tag = LOOSE
    text.attrib.clear()
    return text


def _keep_between(tags: list[Tag], start: int, end: int) -> None:
    for at, (event, element) in enumerate(tags):
        if not start <= at < end:
            setattr(element, "text" if event == "start" else "tail", None)
        if (event == "end" and at <= start) or (event == "start" and at >= end):
            remove(element)


def add_loose_texts(profile: Profile, posts: list[Element]) -> None:
    """Append its loose text to each post that has no body, where the rule `./loose` finds it."""
    for post in posts if profile.loose_text["after"] else ():
        text = None if profile.thread["body"].first(post) else loose_text(post, profile.loose_text)
        if text is not None:
            post.append(text)
