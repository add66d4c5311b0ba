"""A source as it is kept in the queue: with full paths, and with no key."""

import os
import re
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from slicecore.errors import UsageError
from slicecore.settings import SourceSettings

_VARIABLE = re.compile(r"\$\{(\w+)\}")


class LenientEnvironment(dict[str, str]):
    """The environment, in which a variable that only the workers have stands for itself."""

    def __init__(self) -> None:
        super().__init__(os.environ)

    def __missing__(self, name: str) -> str:
        return f"${{{name}}}"


def check_entry(written: dict[str, Any], settings: SourceSettings) -> None:
    """Raise `UsageError` if the entry holds a key, or needs a variable that is not set."""
    where = f"source {settings.name}"
    for key, value in settings:
        if isinstance(value, SecretStr) and _is_literal_key(key, str(written.get(key) or "")):
            variable = f"{settings.type}_{key}".upper()
            raise UsageError(
                f"{where}: {key} is written out, and keys never go into the queue. In a config, "
                f'write {key}: "${{{variable}}}", and set {variable} for each worker.'
            )
    # These shape the result, and are stored with the source.
    for unset in _VARIABLE.findall(str(settings.stored())):
        raise UsageError(f"{where}: the environment variable {unset} is not set: set it here too")


def queued_entry(
    written: dict[str, Any], checked: SourceSettings, expanded: SourceSettings
) -> dict[str, Any]:
    """Return the entry to queue for `expanded`, one of the sources that `written` stands for."""
    plain, shaping = expanded.model_dump(mode="json"), expanded.stored()
    entry = dict(written)
    for key, value in expanded:
        has_variable = bool(_VARIABLE.search(str(written.get(key))))
        is_workers_own = isinstance(value, SecretStr) or (has_variable and key not in shaping)
        is_settled_here = has_variable or _is_path(value) or value != getattr(checked, key)
        if is_settled_here and not is_workers_own:
            entry[key] = plain[key]
    return entry


def file_sizes(settings: SourceSettings) -> dict[str, int]:
    """Return the files that a worker needs for the source, each with its size."""
    paths = [*settings.paths(), settings.topic]
    return {str(path): path.stat().st_size for path in paths if path}


def _is_literal_key(key: str, text: str) -> bool:
    if key == "proxy":  # Only its password is secret.
        text = text.rpartition("@")[0].rpartition(":")[2]
    return bool(text) and not _VARIABLE.search(text)


def _is_path(value: object) -> bool:
    return isinstance(value, Path) or (isinstance(value, list) and any(map(_is_path, value)))
