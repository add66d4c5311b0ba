"""Reads a YAML config into plain data."""

import re
import sys
from collections.abc import Iterator, Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any

import yaml

from slicecore.errors import UsageError

_MOST_BYTES = 16 << 20
_MOST_NODES = 1_000_000
_MOST_DEPTH = 20
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = ("", "~", "null", "Null", "NULL")
# A line's indentation and key, with the space after it, which may hold no-break spaces in UTF-8.
_LINE_START = re.compile(rb"^(?:[ -]|\xc2\xa0)*(?:\w+:(?: |\xc2\xa0)+)?", re.MULTILINE)
_VARIABLE = re.compile(r"\$\{(\w+)\}")


def read_config(path: Path) -> dict[str, Any]:
    """Return a config's keys. Values stay text: 2012-02-03 is no date, and `no` not False."""
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise UsageError(f"{path}: a config may have {_MOST_BYTES >> 20} MB at most")
        data = _EventLoader(_plainly_spaced(path.read_bytes())).document()
    except OSError as error:
        raise UsageError(
            f"{path}: {error.strerror}. Name a config with --config, or give a target such "
            "as a board's URL."
        ) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UsageError(
            f"{path}, line {line}: {error.problem}. Indent with spaces, write `key: value`, "
            "and put 'single quotes' around a value with special characters."
        ) from None
    except yaml.YAMLError:
        raise UsageError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None
    if not isinstance(data, dict):
        raise UsageError(f"{path}: a config is a set of keys, such as window: and sources:")
    return data


def _plainly_spaced(text: bytes) -> bytes:
    """Text copied from a web page has no-break spaces, which YAML takes for letters."""
    if b"\xc2\xa0" not in text:
        return text
    return _LINE_START.sub(lambda start: start[0].replace(b"\xc2\xa0", b" "), text)


def with_variables(value: Any, variables: Mapping[str, str]) -> Any:
    """Replace each `${NAME}`. Raise KeyError for one that is not set."""
    if isinstance(value, dict):
        return {key: with_variables(item, variables) for key, item in value.items()}
    if isinstance(value, list):
        return [with_variables(item, variables) for item in value]
    if isinstance(value, str):
        return _VARIABLE.sub(lambda found: variables[found[1]], value)
    return value


class _EventLoader:
    """Builds the data from the events of PyYAML's parser.

    `yaml.load` first builds a tree of nodes, which takes 37 MB for each MB of config. The largest
    config allowed would then not fit in 512 MB.
    """

    def __init__(self, text: bytes) -> None:
        self._events = yaml.parse(text, _LOADER)
        self._anchors: dict[str, Any] = {}
        self._nodes = 0

    def document(self) -> Any:
        data: Any = {}
        starts = (event for event in self._events if isinstance(event, yaml.DocumentStartEvent))
        if next(starts, None):
            data = self._value(next(self._events), 0)
        if second := next(starts, None):
            raise _problem("a second document starts here", second)
        return data

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _problem(f"found undefined alias {event.anchor!r}", event)
            return self._copy(self._anchors[event.anchor], event, depth)
        self._count(event, depth)
        value: Any
        if isinstance(event, yaml.SequenceStartEvent):
            items = (self._value(child, depth + 1) for child in self._children())
            value = [item for item in items if item is not None]
        elif isinstance(event, yaml.MappingStartEvent):
            value = self._mapping(depth + 1)
        else:
            value = None if _is_null(event) else event.value.strip()
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _children(self) -> Iterator[Any]:
        return takewhile(lambda event: not isinstance(event, yaml.CollectionEndEvent), self._events)

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key_event in self._children():
            key = re.sub(r"[- ]", "_", str(self._value(key_event, depth)).lower())
            value = self._value(next(self._events), depth)
            if value is None and ":" in key:  # As in {delay:5}, which would be left out unseen.
                raise _problem("a colon needs an ordinary space after it", key_event)
            if key in own:
                raise _problem(f"the key {key} is given twice", key_event)
            if key == "<<" and isinstance(value, dict):
                merged |= value
            else:
                own[sys.intern(key)] = value
        return merged | {key: value for key, value in own.items() if value is not None}

    def _copy(self, value: Any, alias: Any, depth: int) -> Any:
        self._count(alias, depth)
        if isinstance(value, list):
            return [self._copy(item, alias, depth + 1) for item in value]
        if isinstance(value, dict):
            return {key: self._copy(item, alias, depth + 1) for key, item in value.items()}
        return value

    def _count(self, event: Any, depth: int) -> None:
        self._nodes += 1
        if depth > _MOST_DEPTH or self._nodes > _MOST_NODES:
            raise _problem(
                f"too deep or too large, once its aliases are followed: a config may have "
                f"{_MOST_DEPTH} levels, and {_MOST_NODES:,} keys and values",
                event,
            )


def _is_null(scalar: Any) -> bool:
    is_unquoted = scalar.implicit[0]
    return (is_unquoted and scalar.value in _NULLS) or str(scalar.tag).endswith(":null")


def _problem(problem: str, event: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
