"""Checks one site's own rules when its config is read, so that none fails during a harvest."""

import re
from collections.abc import Collection
from dataclasses import fields
from difflib import get_close_matches
from typing import Any

from cssselect import SelectorError
from lxml import etree
from pydantic import TypeAdapter, ValidationError

from indexwalk.engine import ListingOptions
from indexwalk.extract.rules import Rule
from indexwalk.extract.xpaths import without_strings

_INNERMOST_TEST = re.compile(r"\[([^\[\]]*)\]")
_MOST_MARGIN = 366 * 86400


def checked(overrides: dict[str, Any], known: dict[str, Any]) -> dict[str, Any]:
    """Return the overrides with their types, or raise ValueError. `known` has every entry."""
    result: dict[str, Any] = {}
    for section, entries in overrides.items():
        _expect_known(section, known, "section", _home_of(section, known))
        if not isinstance(known[section], dict):
            result[section] = _text(section, entries)
        elif not isinstance(entries, dict):
            raise ValueError(f"{section}: give names with their values, indented under it")
        elif section == "options":
            result[section] = _options(entries)
        else:
            result[section] = {
                name: _entry(section, name, value, known) for name, value in entries.items()
            }
    return result


def _home_of(name: str, known: dict[str, Any]) -> list[str]:
    """Return the sections that have an entry of this name."""
    return [key for key, names in known.items() if isinstance(names, dict) and name in names]


def _expect_known(name: str, names: Collection[str], what: str, homes: list[str]) -> None:
    if name in names:
        return
    if homes:
        raise ValueError(f"{name!r} is no {what}: put it under {' or '.join(homes)}")
    close = get_close_matches(str(name), names, 1)
    advice = f"did you mean {close[0]}?" if close else f"use one of {', '.join(names)}"
    raise ValueError(f"{name!r} is no {what}: {advice}")


def _text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{name}: give one line of text, in 'single quotes'")
    if name == "post_url" and re.search(r"[{}]", re.sub(r"\{(id|page)\}", "", value)):
        raise ValueError("post_url: only {id} and {page} can stand in braces")
    if name == "post_ids" and value not in ("board", "thread"):
        raise ValueError("post_ids: use board or thread")
    return value


def _options(given: dict[str, Any]) -> dict[str, Any]:
    for name in given:
        _expect_known(name, [field.name for field in fields(ListingOptions)], "option", [])
    try:
        options = TypeAdapter(ListingOptions).validate_python(given)
    except ValidationError as error:
        fault = error.errors()[0]
        raise ValueError(f"options.{fault['loc'][0]}: {fault['msg']}") from None
    if not 0 <= options.margin <= _MOST_MARGIN:
        raise ValueError(f"options.margin: give seconds, from 0 to {_MOST_MARGIN}")
    return {name: getattr(options, name) for name in given}


def _entry(section: str, name: str, value: object, known: dict[str, Any]) -> list[str]:
    if known[section]:  # post_meta takes any name.
        _expect_known(name, known[section], f"entry of {section}", _home_of(name, known))
    sources: list[Any] = value if isinstance(value, list) else [value]
    for source in sources:
        if not isinstance(source, str) or not source.strip():
            raise ValueError(
                f"{section}.{name}: give a rule in 'single quotes', a list of them, or [] for none"
            )
        is_pattern = section in ("urls", "loose_text")
        fault = _shape_fault(name, source) if is_pattern else _rule_fault(source)
        if fault:
            raise ValueError(f"{section}.{name}: '{source}' {fault}")
    return sources


def _shape_fault(name: str, source: str) -> str | None:
    try:
        groups = re.compile(source).groups
    except (re.error, RecursionError, OverflowError) as error:
        return f"is no regular expression: {error}"
    needs_group = name not in ("jump", "after", "before")
    return None if groups or not needs_group else r"needs a group around the id, such as t=(\d+)"


def _rule_fault(source: str) -> str | None:
    try:
        found = _tried(Rule(source).path)
    except (re.error, OverflowError) as error:
        return f"has no regular expression after its ~: {error}"
    except SelectorError as error:
        return f"is no CSS selector ({error}). XPath starts with ./ and an attribute is ' @name'"
    except (etree.XPathError, ValueError, RecursionError) as error:
        return f"is no XPath 1.0 expression: {error}"
    return None if isinstance(found, list) else "must select elements, attributes or text"


def _tried(path: str) -> object:
    """Run an XPath and each of its predicates. libxml2 finds a bad call only by making it."""
    root = etree.Element("html")
    found, rest = etree.XPath(path)(root), without_strings(path)
    while test := _INNERMOST_TEST.search(rest):
        both_sides = re.sub(r"(?<=[\s)'])(?:and|or)(?=[\s(])", "=", test[1])
        etree.XPath(f"self::*[{both_sides}]")(root)
        rest = rest[: test.start()] + rest[test.end() :]
    return found
