"""What a Reddit dump file holds, and which of its lines are worth parsing."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import chain, filterfalse, islice
from pathlib import Path

from harvesters.kit.lines import Dump, LineReader, json_object
from harvesters.reddit.dump_reach import Span
from harvesters.reddit.things import Thing, checked, is_comment
from slicecore.errors import Missed
from slicecore.records import Reason

SUBMISSIONS, COMMENTS = "submissions", "comments"
_DATED_NAME = re.compile(r"R[SC]_(?:v2_)?(20\d\d)-(\d\d)(?:-(\d\d))?(?!\d)", re.IGNORECASE)
_ONE_KIND = re.compile(r"^R[SC]_|submissions|comments|posts", re.IGNORECASE)
_DUMP_NAME = re.compile(r"(\.(zst|zst_blocks|bz2|xz|gz|zip|\w*json\w*)|^R[SC]_[\d-]+)$", re.I)
_LINES_PROBED = 200
_KEY = b'"subreddit":'  # Cannot occur inside a JSON string, where its quotes would be escaped.


def looks_like_dump(path: Path) -> bool:
    return bool(_DUMP_NAME.search(path.name))


def kind_of(thing: Thing) -> str:
    return COMMENTS if is_comment(thing) else SUBMISSIONS


def first_thing(path: Path) -> Thing | None:
    """None for an empty file. Raises `Missed` for one in another format."""
    reader = LineReader(Dump.of(path))
    lines = (line for line in chain.from_iterable(reader.blocks()) if not line.isspace())
    probed = list(islice(lines, _LINES_PROBED))
    for line in probed:
        with suppress(ValueError, KeyError, TypeError, OverflowError, RecursionError):
            return checked(json_object(line))
    if not probed and not reader.place.bad_lines and not reader.place.damage:
        return None
    why = reader.place.damage or (
        f"{_first_fault(probed[0] if probed else b'')}. A dump has one JSON object a line, with id "
        "and created_utc, and is plain or packed as zst, bz2, xz or gz"
    )
    raise Missed(Reason.BAD_INPUT, str(path), why, retry=False)


def _first_fault(line: bytes) -> str:
    if line.lstrip().startswith(b"["):
        return "it is a JSON list (jq -c '.[]' FILE makes lines of it)"
    if b"}\r{" in line:
        return "its lines end in a carriage return alone"
    return "line 1 is no Reddit submission or comment"


def kinds_in(path: Path, first: Thing) -> list[str]:
    """A file with a name of the user's own may hold both kinds."""
    return [kind_of(first)] if _ONE_KIND.search(path.name) else [SUBMISSIONS, COMMENTS]


def named_span(path: Path, first: Thing) -> Span | None:
    """The month or day that the name promises, if the first row bears it out."""
    found = _DATED_NAME.match(path.name)
    if not found:
        return None
    try:
        start = datetime(int(found[1]), int(found[2]), int(found[3] or 1), tzinfo=UTC)
    except ValueError:
        return None
    end = start + timedelta(1) if found[3] else (start + timedelta(31)).replace(day=1)
    span = start.timestamp(), end.timestamp()
    return span if span[0] <= first["created_utc"] < span[1] else None


class Sieve:
    """Drops the lines that look whole and name another subreddit, without parsing them."""

    def __init__(self, subreddits: list[str], may_nest: bool) -> None:
        names = "|".join(map(re.escape, subreddits)).encode()
        # The last such key is sought from the end, where the usual order of keys puts it.
        pattern = rb'\{(?>.*%b) ?"(?!(?i:%b)"|").*\}\r?\n' % (_KEY, names)
        self._is_other = re.compile(pattern, re.DOTALL).match
        self._may_nest = may_nest
        self._blocks = 0

    def __call__(self, lines: list[bytes]) -> Iterable[bytes]:
        # The first block, and the last line of each other, show which dates the file covers.
        self._blocks += 1
        return lines if self._blocks == 1 else chain(self._doubtful(lines[:-1]), lines[-1:])

    def _doubtful(self, lines: list[bytes]) -> Iterable[bytes]:
        if not self._may_nest:
            return filterfalse(self._is_other, lines)
        # A crosspost also names the subreddit of its original.
        return (line for line in lines if not self._is_other(line) or line.count(_KEY) > 1)
