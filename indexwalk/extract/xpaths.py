"""Turns a rule's selector into the XPath that libxml2 runs fastest."""

import re

from cssselect import HTMLTranslator

_XPATH = re.compile(r"\.$|\.{0,2}/|\(|[a-z-]+::")
_BY_POSITION = re.compile(r"\[\s*\d|last\(|position\(")
_ANY_DEPTH = re.compile(r"(?:(?<=[\w.\])])//|/descendant-or-self::\*/)(?=(?:\w+|\*)(?:[\[/ ]|$))")
# A step whose first test is of a class or an id, as cssselect writes it.
_NAMED_STEP = re.compile(
    r"(?P<step>descendant::(?:\*|\w+))\["
    r"(?=\(*(?:@class and contains\(@class, |@(?P<id>id) = )'(?P<name>[\w-]+)')"
)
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
    if " or " in path or _BY_POSITION.search(path):
        return path
    return _NAMED_STEP.sub(_through_attribute, path)


def _through_attribute(step: re.Match[str]) -> str:
    """Testing the attributes first, and then only the elements that pass, takes half the time."""
    return f"{step['step']}/@{step['id'] or 'class'}[contains(., '{step['name']}')]/parent::*["


def without_strings(path: str) -> str:
    return _QUOTED.sub("''", path)


def _in_one_step(path: str) -> str:
    """`//a` first lists every node. `/descendant::a` differs only in how it counts positions."""
    if _BY_POSITION.search(path):
        return path
    pieces = _QUOTED.split(path)
    pieces[::2] = [_ANY_DEPTH.sub("/descendant::", piece) for piece in pieces[::2]]
    return "".join(pieces)
