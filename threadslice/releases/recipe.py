"""The config that rebuilds a release, without the paths and keys of the machine that made it."""

import re
from collections import Counter
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

from storage.write.narrowing import FILE_COUNT

Settings = dict[str, Any]
_NOT_FOR_CONFIG = {"name", "files_digest", FILE_COUNT, "route", "ca_file"}
# These say how a site was read, and nothing of which site it was.
_ANONYMOUS = ("type", "engine", "via", "timezone", "language", "date_order", "encoding")
_KEYS_NEEDED = {"disqus": ["api_key"], "nyt": ["api_key"], "reddit": ["client_id", "client_secret"]}
_LOGIN = re.compile(r"(?<=://)[^/\s@]+@")
_SECRET_PARAMETER = re.compile(
    r"(?<=[?&;])(?:s|sid|auth|\w{0,20}(?:key|token|secret|passw(?:or)?d|sess(?:ion)?_?id))"
    r"=[^&;#\s]*[&;]?",
    re.IGNORECASE,
)


def site_of(settings: Settings) -> str:
    """Name the site within which a source's post ids are unique."""
    if url := settings.get("url"):
        address = re.sub(r"^\w+://(www\.)?", "", _without_secrets(url))
        return re.sub(r"/(\w+\.(php|html?|aspx?|cgi))?\??$", "", address)
    place = settings.get("site") or settings.get("board")
    return f"{settings['type']}:{place}" if place else str(settings["type"])


class Recipe:
    """`inputs` maps each local file or folder that was read to where a reader is to put it."""

    def __init__(self, settings: dict[str, Settings], snapshot: Path | None) -> None:
        self._settings = settings
        paths = [PurePath(path) for each in settings.values() for path in _paths(each)]
        namesakes = Counter(path.name for path in set(paths))
        parents = dict.fromkeys(path.parent for path in paths)
        numbers = {parent: number for number, parent in enumerate(parents, 1)}
        self.inputs = {
            str(path): f"inputs/{path.name}"
            if namesakes[path.name] == 1
            else f"inputs/{numbers[path.parent]}/{path.name}"
            for path in paths
        }
        folders = {*parents, Path.home(), *([snapshot.resolve().parent] if snapshot else [])}
        local = {str(folder): "…" for folder in folders if folder.name} | self.inputs
        self._local = local | {quote(path): public for path, public in local.items()}
        longest_first = "|".join(map(re.escape, sorted(self._local, key=len, reverse=True)))
        self._local_path = re.compile(rf"(?:file://|(?<![\w/]))({longest_first or '(?!)'})(?!\w)")

    def public(self, text: str) -> str:
        """Return the text without local paths, and without the keys in its addresses."""
        return _without_secrets(self._local_path.sub(lambda path: self._local[path[1]], text))

    def public_names(self) -> dict[str, str]:
        """Return a new name for each source whose own holds a path or a key."""
        renamed = {name: self.public(name) for name in self._settings}
        uses = Counter(renamed.values())
        return {
            name: public if uses[public] == 1 else f"{public} ({number})"
            for number, (name, public) in enumerate(renamed.items(), 1)
            if public != name
        }

    def entry(self, name: str) -> Settings:
        """Return a source's settings for a config. Keys that it needs come from the environment."""
        stored = self._settings[name]
        entry = {"type": stored["type"]}
        entry |= {k: self._value(stored[k]) for k in sorted(stored.keys() - _NOT_FOR_CONFIG)}
        if not stored.get("files") and stored.get("route") != "arctic-shift":
            for key in _KEYS_NEEDED.get(stored["type"], ()):
                entry[key] = f"${{{stored['type'].upper()}_{key.upper()}}}"
        return entry

    def anonymous_entry(self, name: str) -> Settings:
        stored = self._settings[name]
        return {key: stored[key] for key in _ANONYMOUS if key in stored}

    def _value(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self._value, value))
        if isinstance(value, str):
            return self.inputs.get(value) or _without_secrets(value)
        return value


def config_of(described: dict[str, Any], entries: list[Settings]) -> dict[str, Any]:
    """Return the config for an export's description and its sources' entries."""
    dates = {"window": described["window"]} if described["window"] else {"all_dates": True}
    rules = {key: described[key] for key in ("select", "replies_until", "match") if described[key]}
    return dates | rules | {"sources": entries}


def _paths(settings: Settings) -> list[str]:
    """Return a source's `files`, and any other path that an installed adapter has stored."""
    others = (settings[key] for key in sorted(settings.keys() - _NOT_FOR_CONFIG))
    paths = [value for value in others if isinstance(value, str) and PurePath(value).is_absolute()]
    return [*settings.get("files", ()), *paths]


def _without_secrets(text: str) -> str:
    return _SECRET_PARAMETER.sub("", _LOGIN.sub("", text)) if "://" in text else text
