"""Splits a list into numbered pages."""

from collections.abc import Callable
from dataclasses import dataclass

PER_PAGE = 50


@dataclass(frozen=True)
class PageLinks:
    """Page `number`, counted from 1, of a list of `total` items. `address` gives any page's."""

    number: int
    total: int
    address: Callable[[int], str]

    @property
    def last(self) -> int:
        return page_count(self.total)

    @property
    def offset(self) -> int:
        return (self.number - 1) * PER_PAGE

    @property
    def offered(self) -> list[int]:
        """The pages to link to: both ends, and those nearby."""
        nearby = range(max(self.number - 2, 1), min(self.number + 2, self.last) + 1)
        return sorted({1, *nearby, self.last})


def page_count(total: int) -> int:
    return page_of(max(total - 1, 0))


def page_of(index: int) -> int:
    """Return the page of the item at an index, which counts from 0."""
    return index // PER_PAGE + 1
