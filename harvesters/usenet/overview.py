"""Reads a news server's list of groups, and its overview of a group's articles."""

import re
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import islice

from harvesters.mail.message import Message
from harvesters.usenet.nntp import SERVER_FAULT, Connection
from harvesters.usenet.settings import UsenetSettings
from slicecore.errors import Missed, SourceError, Unavailable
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
    """A newsgroup with its range of article numbers. `articles` is the server's estimate."""

    name: str
    url: str
    articles: int
    low: int
    high: int


@dataclass(slots=True)
class OverviewRow:
    """One article of an overview. `head` has only headers, and none if the row is malformed."""

    number: int
    size: int
    head: Message


def list_groups(nntp: Connection, settings: UsenetSettings) -> list[str]:
    """Return the wanted groups. Raise SourceError for a pattern that matches none."""
    names: list[str] = []
    for pattern in settings.patterns:
        found = _matching_groups(nntp, pattern)
        if not found:
            raise SourceError(f"{settings.host} has no group {pattern}: check `groups`.")
        names += found
    return sorted({name for name in names if settings.wants_group(name.lower())})


def select_group(nntp: Connection, name: str, url: str, *, retry: bool = False) -> Group:
    response = nntp.ask(f"GROUP {name}")
    if response.code == SERVER_FAULT:
        raise Unavailable(url, f"the server says {response}")
    numbers = re.match(r"([0-9]+) +([0-9]+) +([0-9]+)", response.text)
    if response.code != 211 or not numbers:
        raise Missed(Reason.REFUSED, url, f"the server says {response}", retry=retry)
    return Group(name, url, *map(int, numbers.groups()))


def read_rows(
    nntp: Connection, group: Group, numbers: range, most: int
) -> tuple[list[OverviewRow] | None, int]:
    """Return the selected group's rows (None if over `most`), and the next number to read."""
    if not numbers or not group.articles:
        return [], group.high + 1
    response, lines = nntp.overview(numbers[0], numbers[-1])
    if response.code == SERVER_FAULT:
        raise Unavailable(group.url, f"it gives no overview: {response}")
    if response.code != 224 and response.code not in _EMPTY_RANGE:
        raise Missed(Reason.REFUSED, group.url, f"it gives no overview: {response}", retry=False)
    rows, size = [], 0
    for line in islice(lines, most + 1):
        rows.append(_row(line))
        if (size := size + len(line)) > _MOST_BYTES:
            nntp.close()
            why = f"the overview of {len(rows):,} articles is over {_MOST_BYTES >> 20} MB"
            raise Missed(Reason.TOO_LARGE, group.url, why)
    if len(rows) > len(numbers):
        nntp.close()
        raise Missed(Reason.NOT_UNDERSTOOD, group.url, "its overview repeats itself", retry=False)
    if len(rows) > most:
        nntp.close()
        return None, max(rows[0].number, numbers.start)
    _add_stamps(nntp, [row for row in rows if row.head.is_message])
    return rows, numbers.stop


def _add_stamps(nntp: Connection, rows: list[OverviewRow]) -> None:
    """Fetch all headers of the articles whose Date is unusable, to find a server's stamp."""
    unsure = [row for row in rows if not (row.head.dated and row.head.dated.has_zone)]
    responses = nntp.ask_all([f"HEAD {row.number}" for row in unsure])
    for row, response in zip(unsure, responses, strict=True):
        if response.block:
            row.head = Message(response.block)


def _row(line: bytes) -> OverviewRow:
    found = _ROW.match(line.rstrip(b"\r\n"))
    if not found:
        return OverviewRow(0, 0, Message(b""))
    return OverviewRow(int(found[1]), int(found[5] or 0), Message(_HEAD % found.group(2, 3, 4)))


def _matching_groups(nntp: Connection, pattern: str) -> list[str]:
    if "*" in pattern or "?" in pattern:
        return _active(nntp, pattern) or _active(nntp, pattern, "*")
    if nntp.ask(f"GROUP {pattern}").code != _NO_SUCH_GROUP:
        return [pattern]
    with suppress(SourceError):  # INN minds a name's case, which the settings do not keep.
        return _active(nntp, pattern, "*")
    return []


def _active(nntp: Connection, pattern: str, asked: str = "") -> list[str]:
    """List the groups that match the pattern `asked`, and keep those that match in any case."""
    response, lines = nntp.lines(f"LIST ACTIVE {asked or pattern}")
    if response.code in (500, 501):  # An old server, which lists all or nothing.
        response, lines = nntp.lines("LIST")
    if response.code != 215:
        raise SourceError(f"The server lists no groups ({response}): name them without wildcards.")
    names = [
        line.split()[0].decode(errors="replace")
        for line in islice(lines, _MOST_GROUPS)
        if line.strip()
    ]
    if next(lines, None):
        raise SourceError(f"Over {_MOST_GROUPS:,} groups match {pattern}: name fewer.")
    return [name for name in names if fnmatchcase(name.lower(), pattern)]
