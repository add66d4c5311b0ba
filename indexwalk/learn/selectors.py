"""Writes the XPath tests that could pick an element, and its like, out of other posts."""

import re
from itertools import islice

from indexwalk.learn.nodes import stable_classes
from slicecore.markup import Element

_PLAIN = re.compile(r"[A-Za-z_][\w-]*", re.ASCII)
_NUMBERED_ID = re.compile(r"([A-Za-z_-]{3,})\d+")
_MOST_CLASSES = 3
_MOST_STEPS_UP = 4


def selectors_of(element: Element) -> list[str]:
    """Return XPath steps that match an element, the simplest first."""
    tag = _tag(element)
    marks = _marks(element)
    own = [tag + mark for mark in marks] or [tag]
    selectors = [*own, own[0] + _position(element)]
    # An element is also known by the way up from it to a marked ancestor.
    loose, exact, closing = own[0], own[0] + _position(element), ""
    for ancestor in islice(element.iterancestors(), _MOST_STEPS_UP):
        step = f"[parent::{_tag(ancestor)}"
        closing += "]"
        for mark in _marks(ancestor)[:2] or [""]:
            selectors += [loose + step + mark + closing, exact + step + mark + closing]
        loose += step
        exact += step + _position(ancestor)
    selectors.append(exact + closing)
    return list(dict.fromkeys(selectors))


def _tag(element: Element) -> str:
    tag = str(element.tag)
    return tag if _PLAIN.fullmatch(tag) else "*"


def _marks(element: Element) -> list[str]:
    """Return a predicate for each attribute that a template may give all its like elements."""
    marks = []
    for name in stable_classes(element)[:_MOST_CLASSES]:
        stem = name.rstrip("0123456789") or name  # Rows take turns, as row1 and row2 do.
        ending = " " if stem == name else ""
        marks.append(
            f"[contains(@class, '{stem}')]"
            f"[contains(concat(' ', normalize-space(@class), ' '), ' {stem}{ending}')]"
        )
    if numbered := _NUMBERED_ID.match(element.get("id", "")):
        marks.append(f"[starts-with(@id, '{numbered[1]}')]")
    for name in ("itemprop", "data-testid", "data-role", "slot", *([] if numbered else ["id"])):
        if _PLAIN.fullmatch(value := element.get(name, "")):
            marks.append(f"[@{name}='{value}']")
    return marks


def _position(element: Element) -> str:
    """Return a predicate for the first, second or third of its tag, or none for a later one."""
    earlier = len(list(islice(element.itersiblings(element.tag, preceding=True), 3)))
    sibling = f"preceding-sibling::{_tag(element)}"
    if earlier == 3:
        return ""
    return (f"[{sibling}[{earlier}]]" if earlier else "") + f"[not({sibling}[{earlier + 1}])]"
