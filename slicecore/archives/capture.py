"""What every archive and index says of a page that it holds."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

_STAMP = re.compile(r"(\d{4})(\d\d)(\d\d)(\d\d)?(\d\d)?(\d\d)?\d*", re.ASCII)


class Capture(NamedTuple):
    """`id` is the collection's own, such as ClueWeb's. A revisit has no `status`."""

    url: str
    time: datetime | None = None
    id: str | None = None
    status: int | None = None
    mime: str | None = None
    digest: str | None = None
    length: int | None = None


@dataclass
class Tally:
    """Counts the records or lines of a file, and its bytes, while it is read.

    `broken` counts compressed files that could not be unpacked whole. `first_damage` is the
    offset of the first damaged record, or of the compressed block that holds it.
    """

    read: int = 0
    damaged: int = 0
    bytes_done: int = 0
    broken: int = 0
    first_damage: int | None = None

    def reached(self, bytes_done: int) -> None:
        self.bytes_done = bytes_done


def from_stamp(stamp: str) -> datetime | None:
    """Read a time such as `20120201093000`. Return None for the impossible ones in real indexes."""
    if not (found := _STAMP.fullmatch(stamp)):
        return None
    year, month, day, hour, minute, second = map(int, found.groups("0"))
    try:
        return datetime(year, month, day, hour, minute, second, tzinfo=UTC)
    except ValueError:
        return None


def to_stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y%m%d%H%M%S")


def number(text: object) -> int | None:
    digits = str(text)
    return int(digits) if digits.isdecimal() and len(digits) < 19 else None
