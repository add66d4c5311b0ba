"""A cached property that threads can share. With Python 3.12 it can be that of functools."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

T = TypeVar("T", covariant=True)


class cached_property(functools.cached_property[T]):  # noqa: TID251
    """Python 3.11 locks a property of all instances while it computes that of one.

    A getter that waits, as for the memory to parse a page, would then stop every other thread.
    """

    def __init__(self, func: Callable[[Any], T]) -> None:
        super().__init__(func)
        self.lock = nullcontext()
