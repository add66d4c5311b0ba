"""Converts dataclasses to and from the JSON values that tasks and state are stored as."""

from functools import cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter

T = TypeVar("T")


def encode(value: object) -> Any:
    return _adapter(cast(type, type(value))).dump_python(value, mode="json")


def decode(data: Any, cls: type[T]) -> T:
    """Keys that the class does not have are ignored, and its defaults fill those that it lacks."""
    return cast(T, _adapter(cast(type, cls)).validate_python(data))


@cache
def _adapter(cls: type) -> TypeAdapter[Any]:
    return TypeAdapter(cls)
