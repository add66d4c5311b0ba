"""What a news server says of its groups and of their articles."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import islice

from harvesters.mail.message import Message
from harvesters.usenet.nntp import Connection
from harvesters.usenet.settings import UsenetSettings
from slicecore.errors import Missed, SourceError
from slicecore.records import Reason

_NO_SUCH_GROUP = 411
_EMPTY_RANGE = (420, 423)
_MOST_BYTES = 50 << 20
_MOST_GROUPS = 500_000
# Number, Subject, From, Date, Message-ID, References and size.
_ROW = re.compile(rb"(\d{1,18})\t[^\t]*\t[^\t]*\t([^\t]*)\t([^\t]+)\t([^\t]*)\t?(\d{0,18})")
_HEAD = b"Date: %b\nMessage-ID: %b\nReferences: %b\n"


@dataclass(slots=True)
class Group:
    """`articles` is the server's estimate."""

    name: str
    url: str
    articles: int
    low: int
    high: int


@dataclass(slots=True)
class Row:
    number: int
    size: int
    head: Message


def list_groups(nntp: Connection, settings: UsenetSettings) -> list[str]:
    names: list[str] = []
    for pattern in settings.patterns:
        if re.search(r"[*?]", pattern):
            found = [name for name in _active(nntp, pattern) if fnmatchcase(name.lower(), pattern)]
        else:
            found = [] if nntp.ask(f"GROUP {pattern}").code == _NO_SUCH_GROUP else [pattern]
        if not found:
            raise SourceError(f"{settings.host} has no group {pattern}: check `groups`.")
        names += found
    return sorted({name for name in names if settings.wants_group(name.lower())})


def select_group(nntp: Connection, name: str, url: str, *, retry: bool = False) -> Group:
    answer = nntp.ask(f"GROUP {name}")
    numbers = re.match(r"([0-9]+) +([0-9]+) +([0-9]+)", answer.text)
    if answer.code != 211 or not numbers:
        raise Missed(Reason.REFUSED, url, f"the server says {answer}", retry=retry)
    return Group(name, url, *map(int, numbers.groups()))


def read_rows(
    nntp: Connection, group: Group, numbers: range, most: int
) -> tuple[list[Row] | None, int]:
    """The selected group's rows, or None if there are over `most`, and where to go on from."""
    if not numbers or not group.articles:
        return [], group.high + 1
    answer, lines = nntp.overview(numbers[0], numbers[-1])
    if answer.code != 224 and answer.code not in _EMPTY_RANGE:
        raise Missed(Reason.REFUSED, group.url, f"it gives no overview: {answer}", retry=False)
    rows, size = [], 0
    for line in islice(lines, most + 1):
        rows.append(_row(line))
        if (size := size + len(line)) > _MOST_BYTES:
            nntp.close()
            why = f"the overview of {len(rows):,} articles passes {_MOST_BYTES >> 20} MB"
            raise Missed(Reason.TOO_LARGE, group.url, why)
    if len(rows) > len(numbers):
        nntp.close()
        raise Missed(Reason.NOT_UNDERSTOOD, group.url, "its overview repeats itself", retry=False)
    if len(rows) > most:
        nntp.close()
        return None, max(rows[0].number, numbers.start)
    _add_stamps(nntp, [row for row in rows if row.head.is_message])
    return rows, numbers.stop


def _add_stamps(nntp: Connection, rows: list[Row]) -> None:
    """Where Date will not do, the other headers may. They are not in the overview."""
    unsure = [row for row in rows if not (row.head.dated and row.head.dated.has_zone)]
    for row, answer in zip(unsure, nntp.ask_all([f"HEAD {r.number}" for r in unsure]), strict=True):
        if answer.block:
            row.head = Message(answer.block)


def _row(line: bytes) -> Row:
    found = _ROW.match(line.rstrip(b"\r\n"))
    if not found:
        return Row(0, 0, Message(b""))
    return Row(int(found[1]), int(found[5] or 0), Message(_HEAD % found.group(2, 3, 4)))


def _active(nntp: Connection, pattern: str) -> list[str]:
    answer, lines = nntp.lines(f"LIST ACTIVE {pattern}")
    if answer.code in (500, 501):  # An old server, which lists all or nothing.
        answer, lines = nntp.lines("LIST")
    if answer.code != 215:
        raise SourceError(f"The server lists no groups ({answer}): name them without wildcards.")
    names = [
        line.split()[0].decode(errors="replace")
        for line in islice(lines, _MOST_GROUPS)
        if line.strip()
    ]
    if next(lines, None):
        raise SourceError(f"Over {_MOST_GROUPS:,} groups match {pattern}: name fewer.")
    return names
