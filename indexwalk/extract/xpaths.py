"""Turns a rule's selector into the XPath that libxml2 runs fastest."""

import re

from cssselect import HTMLTranslator

_XPATH = re.compile(r"\.$|\.{0,2}/|\(|[a-z-]+::")
_BY_POSITION = re.compile(r"\[\s*\d|last\(|position\(")
_ANY_DEPTH = re.compile(r"(?:(?<=[\w.\])])//|/descendant-or-self::\*/)(?=(?:\w+|\*)(?:[\[/ ]|$))")
_CLASS_TEST = re.compile(
    r"@class and (contains\(concat\(' ', normalize-space\(@class\), ' '\), ' ([\w-]+) '\))"
)
_CLASS_OF_ANY_TAG = re.compile(r"descendant::\*\[contains\(@class, '([\w-]+)'\) and ")
_HAS_CLASS = re.compile(r"""has-class\(["']([^"' ]+)["']\)""")
_CLASS_TOKEN = (
    r"(contains(@class, '\1') and contains(concat(' ', normalize-space(@class), ' '), ' \1 '))"
)
_QUOTED = re.compile(r"""('[^']*'|"[^"]*")""")


def xpath_of(selector: str) -> str:
    """Return a CSS or XPath selector as XPath. Raise cssselect's SelectorError for bad CSS."""
    if _XPATH.match(selector):
        return _in_one_step(_HAS_CLASS.sub(_CLASS_TOKEN, selector))
    path = _in_one_step(HTMLTranslator().css_to_xpath(selector, prefix="descendant::"))
    # The exact test of a class builds two strings for every element, so a cheap one goes first.
    path = _CLASS_TEST.sub(r"contains(@class, '\2') and \1", path)
    return _CLASS_OF_ANY_TAG.sub(r"descendant::*/@class[contains(., '\1')]/parent::*[", path)


def without_strings(path: str) -> str:
    return _QUOTED.sub("''", path)


def _in_one_step(path: str) -> str:
    """`//a` first lists every node. `/descendant::a` differs only in how it counts positions."""
    if _BY_POSITION.search(path):
        return path
    pieces = _QUOTED.split(path)
    pieces[::2] = [_ANY_DEPTH.sub("/descendant::", piece) for piece in pieces[::2]]
    return "".join(pieces)
