"""Profiles: each engine's fingerprints, URL shapes and rules, from `profiles/*.yaml`."""

import json
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import yaml

from indexwalk.engine import ListingOptions
from indexwalk.extract.rules import Rules
from indexwalk.urls.shapes import tail_of
from slicecore.lazy import cached_property

# These answer with a thread other than the one that they name.
_NEIGHBOUR = re.compile(r"(?:goto|action|view)=(?:next|prev|old|new$)|prev_next=")
GENERIC = "generic"
RULE_SECTIONS = ("page", "listing", "thread", "post_meta", "members", "profile")
_FOLDER = Path(__file__).parents[1] / "profiles"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_COMMON = "_common"


class Section(dict[str, Rules]):
    """Rules by name, each parsed when it is first used: most profiles never read a page."""

    def __init__(self, sources: dict[str, Any]) -> None:
        self.sources = sources

    def __missing__(self, name: str) -> Rules:
        return self.setdefault(name, Rules(self.sources[name]))


class Profile:
    """An engine's rules, with one site's `overrides` as `checked_overrides` returns them."""

    def __init__(self, name: str, overrides: dict[str, Any] | None = None) -> None:
        data = self._data = merged(_data(name), overrides or {})
        self.name = name
        self.engine: str = data["engine"]
        self.post_url: str | None = data["post_url"]
        self.signature_mark: str | None = data["signature_mark"]
        self.post_ids: str | None = data["post_ids"]
        self.options = ListingOptions(**data["options"])
        self.sections = {section: Section(data[section]) for section in RULE_SECTIONS}
        self.page, self.listing, self.thread, self.post_meta, self.members, self.profile = (
            self.sections.values()
        )

    @cached_property
    def urls(self) -> dict[str, list[re.Pattern[str]]]:
        return compiled(self._data["urls"])

    @cached_property
    def loose_text(self) -> dict[str, list[re.Pattern[str]]]:
        return compiled(self._data["loose_text"])

    def id_in(self, kind: str, url: str | None) -> str | None:
        if not url:
            return None
        for shape in self.urls[kind]:
            if found := shape.search(_searched(shape, url)):
                return None if _NEIGHBOUR.search(url) else found[1]
        return None

    def likeness(self, text: str) -> int:
        """Count the fingerprints that a page has. Each is a text, or a list of alternatives."""
        marks = ([mark] if isinstance(mark, str) else mark for mark in self._data["fingerprints"])
        return sum(any(piece in text for piece in pieces) for pieces in marks)

    def used_rules(self) -> Iterator[tuple[str, Rules]]:
        """Yield the entries that have been looked for, by their full names."""
        for title, section in self.sections.items():
            for name in section.sources:
                if section.get(name):
                    yield f"{title}.{name}", section[name]


def compiled(section: dict[str, list[str]]) -> dict[str, list[re.Pattern[str]]]:
    return {name: list(map(re.compile, patterns)) for name, patterns in section.items()}


def _searched(shape: re.Pattern[str], url: str) -> str:
    """A shape that begins with `^/` is for the path and query, without any page number."""
    return tail_of(url) if shape.pattern.startswith("^/") else url


@cache
def profile_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("[a-z]*.yaml"))


def load_profile(name: str, overrides: dict[str, Any] | None = None) -> Profile:
    return _profile(name, json.dumps(overrides, sort_keys=True) if overrides else "{}")


def known_entries() -> dict[str, Any]:
    """Return every entry that a profile can have, with its default."""
    return _data(_COMMON)


def entries_of(name: str) -> dict[str, Any]:
    return _data(name)


def checked_overrides(overrides: dict[str, Any]) -> dict[str, Any]:
    """Return one site's entries with their types. Raise ValueError for any that cannot work."""
    from indexwalk.extract.overrides import checked

    return checked(overrides, known_entries())


@lru_cache(maxsize=256)
def _profile(name: str, overrides: str) -> Profile:
    return Profile(name, json.loads(overrides))


@cache
def _data(name: str) -> dict[str, Any]:
    """Return a profile's entries, laid over those of the profile that it `extends`."""
    file = _FOLDER / ("_generic.yaml" if name == GENERIC else f"{name}.yaml")
    own: dict[str, Any] = yaml.load(file.read_bytes(), _LOADER)
    return own if name == _COMMON else merged(_data(own.get("extends", _COMMON)), own)


def merged(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Lay entries over others, section by section."""
    sections = {key: base[key] | own[key] for key in own if isinstance(base.get(key), dict)}
    return base | own | sections
