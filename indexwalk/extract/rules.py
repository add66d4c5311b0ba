"""The rules that profiles are written in: `SELECTOR [@attribute] [~ pattern]`.

A selector is CSS, or XPath if it starts with `./`, `//`, `(` or an axis, or is `.`. A pattern
keeps its first group, and rejects a value that it does not match.
"""

import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from indexwalk.dates.shapes import announces_edit
from indexwalk.dates.stamp import Stamp
from indexwalk.extract.xpaths import xpath_of
from slicecore.lazy import cached_property
from slicecore.markup import Element, words_of

_RULE = re.compile(r"(?P<selector>.+?)(?: @(?P<attribute>[\w-]+))?(?: ~ (?P<pattern>.+))?", re.S)
_TIMED = etree.XPath("descendant-or-self::*[@datetime or @data-time or @data-timestamp][1]")
_TIME_NAME = re.compile(r"time|date|utc|unix|epoch|stamp|created|posted|^data-ts$")
_OTHER_TIME_NAME = re.compile(r"edit|modif|updat|last|join|id$")
_MACHINE_TIME = re.compile(r"[89]\d{8}(?:\d{3})?|[12]\d{9}(?:\d{3})?|\d{4}-\d\d-\d\dT\d\d:\d\d\S*")
_WORDS_BEFORE = etree.XPath("normalize-space(preceding-sibling::node()[normalize-space()][1])")
_TOOLTIPS = "title data-title data-original-title data-bs-title data-tooltip data-content".split()
_IS_TOOLTIP = " or ".join(f"name() = '{name}'" for name in _TOOLTIPS)
_TITLES = etree.XPath(f"descendant-or-self::*[self::span or self::abbr]/@*[{_IS_TOOLTIP}]")
_TEXTS_AND_TITLES = etree.XPath(f"{_TITLES.path} | .//text()")
_SHOWN = etree.XPath(".//text()[not(parent::script)]", smart_strings=False)
_OFFSET = re.compile(r"(Z|[-+]\d\d:?\d\d)$")
_OF_AN_EDIT = re.compile(r"edit|modifi|bearbeitet|geändert|измен|редакт", re.IGNORECASE)
_FULL_DATE = re.compile(r"\d{4}|\d[-./]\d\d?[-./]\d")
_COUNT = re.compile(r"(\d{1,3}(?:[,. '’]\d{3})+|\d{1,12})([.,]\d| ?(?:[KkM]|Tsd|Mio)\b)?")


class Rule:
    """One parsed rule. `matches` counts its answers, for `threadslice inspect`."""

    def __init__(self, source: str) -> None:
        parts = _RULE.fullmatch(source.strip())
        if parts is None:
            raise ValueError("a rule is empty")
        self.source = source
        self.matches = 0
        self._selector, self._attribute = parts["selector"], parts["attribute"]
        self._pattern = parts["pattern"] and re.compile(parts["pattern"])

    @cached_property
    def path(self) -> str:
        """The selector as XPath."""
        return xpath_of(self._selector)

    @cached_property
    def _find(self) -> Any:
        return etree.XPath(self.path, regexp=False, smart_strings=False)

    @cached_property
    def _find_with_parents(self) -> Any:
        return etree.XPath(self.path, regexp=False)

    def elements(self, root: Element) -> list[Element]:
        if not (hits := self._find(root)):
            return []
        found = [hit for hit in hits if not isinstance(hit, str)]
        if self._attribute or self._pattern:
            found = [element for element in found if self._value(element) is not None]
        self.matches += len(found)
        return found

    def is_found(self, root: Element) -> bool:
        if not (found := self._find(root)):
            return False
        if self._attribute or self._pattern or _has_text(found):
            return self._first_value(found) is not None
        self.matches += len(found)
        return True

    def value(self, root: Element) -> str | None:
        found = self._find(root)
        return self._first_value(found) if found else None

    def value_without_links_in(self, text: Element, root: Element) -> str | None:
        found = self._find(root)
        return self._first_value([hit for hit in found if not _is_link_in(text, hit)])

    def is_only_within(self, part: Element, root: Element) -> bool:
        """Return whether it finds something, and all of that lies in this part of the root."""
        found = self._find_with_parents(root)
        if not found or not isinstance(found, list):
            return False
        holders = (hit if etree.iselement(hit) else hit.getparent() for hit in found)
        return all(holder is not None and part in holder.iterancestors() for holder in holders)

    def values(self, root: Element) -> Iterator[str]:
        for hit in _joined(self._find(root)):
            if value := self._value(hit):
                self.matches += 1
                yield value

    def stamp(self, root: Element) -> Stamp | None:
        if not (found := self._find(root)):
            return None
        if self._attribute or self._pattern or _has_text(found):
            text = self._first_value(found)
            return Stamp(text) if text else None
        stamp = next(filter(None, map(stamp_of, found)), None)
        self.matches += stamp is not None
        return stamp

    def _first_value(self, found: list[Any]) -> str | None:
        for hit in _joined(found):
            if value := self._value(hit):
                self.matches += 1
                return value
        return None

    def _value(self, hit: Element | str) -> str | None:
        if isinstance(hit, str):
            value: str | None = " ".join(hit.split())
        else:
            value = hit.get(self._attribute) if self._attribute else _shown_words(hit)
        if value is None or not self._pattern:
            return value and value.strip()
        found = self._pattern.search(value)
        return found and found[found.lastindex or 0]


class Rules:
    """Alternative rules for one thing. The first that finds anything gives the answer."""

    def __init__(self, sources: str | list[str] | None = None) -> None:
        listed = [sources] if isinstance(sources, str) else sources or []
        self.rules = [Rule(source) for source in listed]

    def __bool__(self) -> bool:
        return bool(self.rules)

    def first(self, root: Element) -> list[Element]:
        for rule in self.rules:
            if found := rule.elements(root):
                return found
        return []

    def every(self, root: Element) -> list[Element]:
        """Return what all the alternatives find together."""
        if len(self.rules) == 1:
            return self.rules[0].elements(root)
        return list(dict.fromkeys(hit for rule in self.rules for hit in rule.elements(root)))

    def values(self, root: Element) -> Iterator[str]:
        for rule in self.rules:
            yield from rule.values(root)

    def value(self, root: Element) -> str | None:
        for rule in self.rules:
            if value := rule.value(root):
                return value
        return None

    def number(self, root: Element) -> int | None:
        """Return an exact count, or None for a rounded one such as 2K."""
        value = self.value(root) or ""
        if value.isdecimal() and len(value) < 13:
            return int(value)
        found = _COUNT.search(value)
        return int(re.sub(r"\D", "", found[1])) if found and not found[2] else None

    def stamp(self, root: Element) -> Stamp | None:
        for rule in self.rules:
            if stamp := rule.stamp(root):
                return stamp
        return None


def stamp_of(element: Element) -> Stamp | None:
    """Return an element's date: a machine time, else a tooltip's full date, else its text."""
    timed: Any = [element] if element.get("datetime") else _TIMED(element)
    if timed:
        attributes = timed[0].attrib
        iso = attributes.get("datetime", "")
        epoch = attributes.get("data-time") or attributes.get("data-timestamp")
        return _machine_stamp(timed[0], iso if _OFFSET.search(iso) else epoch or iso)
    if (machine := machine_time(element)) and not _FULL_DATE.search(words_of(element)):
        return _machine_stamp(element, machine)
    titles: Any = _TITLES(element)
    full = [title for title in titles if _FULL_DATE.search(title) and not _OF_AN_EDIT.search(title)]
    parts: Any = element.itertext()
    if full:  # It keeps its place, since the words before it may say that it is an edit's.
        mixed: Any = _TEXTS_AND_TITLES(element)
        parts = (part for part in mixed if not part.is_attribute or part == full[0])
    text = " ".join(" ".join(parts).split())
    return Stamp(text) if text else None


def machine_time(element: Element) -> str | None:
    """Return a time that an attribute such as `data-created` holds, for a script to show."""
    attributes: Any = element.items()
    for name, value in attributes:
        is_time = _MACHINE_TIME.fullmatch(value) and _TIME_NAME.search(name)
        if is_time and not _OTHER_TIME_NAME.search(name):
            return str(value)
    return None


def _machine_stamp(element: Element, machine: str) -> Stamp:
    return Stamp(words_of(element), machine, is_of_edit=announces_edit(str(_WORDS_BEFORE(element))))


def _is_link_in(text: Element, hit: Element | str) -> bool:
    return (
        not isinstance(hit, str)
        and hit.tag == "a"
        and "href" in hit.attrib
        and text in hit.iterancestors()
    )


def _shown_words(element: Element) -> str:
    """A script can stand beside a name, to attach a menu to it."""
    if not len(element) or next(element.iter("script"), None) is None:
        return words_of(element)
    texts: Any = _SHOWN(element)
    return " ".join("".join(texts).split())


def _joined(found: list[Any]) -> list[Any]:
    """Text nodes and attributes that an XPath selects are joined into one value."""
    if len(found) < 2 or not _has_text(found):
        return found
    return [" ".join(hit if isinstance(hit, str) else words_of(hit) for hit in found)]


def _has_text(found: list[Any]) -> bool:
    return str in map(type, found)
