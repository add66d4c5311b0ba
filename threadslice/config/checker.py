"""Validates settings, with errors that name the file or flag, the key, and the fix."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from slicecore.errors import UsageError
from slicecore.settings import SourceSettings
from threadslice.config.adapters import adapter_class
from threadslice.config.file import with_variables

WINDOW_KEYS = {"start": "from", "end": "to"}
M = TypeVar("M", bound=BaseModel)


class Checker:
    """Checks what came from the config at `path`, or from these `flags`."""

    def __init__(
        self, path: Path | None, flags: dict[str, Any], variables: Mapping[str, str] = os.environ
    ) -> None:
        self._path = path
        self._variables = variables
        self._flags = {WINDOW_KEYS.get(flag, flag) for flag in flags}
        self.folder = path.parent if path else Path()

    def source(self, entry: dict[str, Any]) -> SourceSettings:
        where = f"source {entry['name']}: "
        entry = {"type": "forum" if "url" in entry else ""} | entry
        try:
            model = adapter_class(str(entry["type"]).lower()).Settings
        except ValueError as error:
            raise self.error(where + "type", str(error)) from None
        return self.check(model, entry, where)

    def check(self, model: type[M], data: dict[str, Any], where: str) -> M:
        return self.validate(model, self.with_variables(data, where), where, self.folder)

    def with_variables(self, data: dict[str, Any], where: str) -> Any:
        try:
            return with_variables(data, self._variables)
        except KeyError as unset:
            fix = f"the environment variable {unset.args[0]} is not set: set it and run again"
            raise self.error(where.removesuffix(": ") or "config", fix) from None

    def validate(
        self, model: type[M], data: dict[str, Any], where: str, folder: Path = Path()
    ) -> M:
        try:
            return model.model_validate(data, context={"folder": folder})
        except ValidationError as invalid:
            # A misspelt key is also a missing one, and its spelling is the better clue.
            fault = min(invalid.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
            key = ".".join(str(part) for part in fault["loc"] if isinstance(part, str))
            raise self.error((where + key).removesuffix(": "), _advice(fault, model)) from None

    def error(self, key: str, fix: str) -> UsageError:
        last = re.split(r"[. ]", key)[-1]
        if last in self._flags:
            return UsageError(f"--{last.replace('_', '-')}: {fix}")
        return UsageError(f"{self._path}: {key}: {fix}" if self._path else f"{key}: {fix}")


def _advice(fault: Any, model: type[BaseModel]) -> str:
    """Return how to mend one of pydantic's validation errors."""
    if fault["type"] == "missing":
        return "this key is missing: add it"
    if fault["type"] == "model_type":
        window_example = "write it as {from: 2012-02-01, to: 2012-05-31}"
        return window_example if fault["loc"] == ("window",) else "it takes keys and values"
    if fault["type"] != "extra_forbidden":
        return str(fault["msg"]).removeprefix("Value error, ").replace("Input should", "it should")
    known = ["from", "to"] if fault["loc"][:-1] == ("window",) else list(model.model_fields)
    from difflib import get_close_matches

    close = get_close_matches(str(fault["loc"][-1]), known, 1)
    return "unknown key: " + (f"did you mean {close[0]}?" if close else f"use {', '.join(known)}")
