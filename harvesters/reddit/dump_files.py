"""What a Reddit dump file holds, and which of its lines are worth parsing."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import msgspec

from harvesters.kit.coverage import start_of_next_month
from harvesters.kit.lines import NOT_UTF8, UNREADABLE, Dump, LineReader, json_object, text_of
from harvesters.reddit.things import Thing, checked, created, is_comment
from slicecore.errors import Missed
from slicecore.files import READ_ERRORS, unpacked
from slicecore.limits import admit_json
from slicecore.records import Reason
from slicecore.window import Window

SUBMISSIONS, COMMENTS = "submissions", "comments"
_DATED_NAME = re.compile(r"R[SC]_(?:v2_)?(20\d\d)-(\d\d)(?:-(\d\d))?(?!\d)", re.IGNORECASE)
_ONE_KIND = re.compile(r"^R[SC]_|submissions|comments|posts", re.IGNORECASE)
_DUMP_NAME = re.compile(
    r"\.(zst|zst_blocks|bz2|xz|t?gz|zip|7z|tar|rar|\w*json\w*)$|^R[SC]_[\d-]+$", re.IGNORECASE
)
_LINES_PROBED = 200
_DOCUMENT = re.compile(rb'\s*(\[\s*[{\]]|\{\s*"(data|metadata|error)"\s*:)')
_NOT_SPACE = re.compile(r"\S")
_LARGEST_DOCUMENT = 20 << 20


@dataclass
class DumpFile:
    """`kinds` are what the file holds, and `period` is the month or day in its name."""

    path: Path
    size: int
    kinds: list[str]
    period: Window | None


def looks_like_dump(path: Path) -> bool:
    return bool(_DUMP_NAME.search(path.name))


def kind_of(thing: Thing) -> str:
    return COMMENTS if is_comment(thing) else SUBMISSIONS


def dump_of(path: Path) -> Dump:
    """Return a file as lines of rows, whether it has those or JSON documents that list rows."""
    start = b""
    with suppress(*READ_ERRORS, MemoryError), unpacked(path) as (plain, _):
        start = plain.read(200).translate(None, b"\0\xff\xfe\xef\xbb\xbf")  # Any UTF, any BOM.
    if _DOCUMENT.match(start):
        return Dump(str(path), path.stat().st_size, partial(_documents_as_lines, path))
    return Dump.of(path)


@contextmanager
def _documents_as_lines(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    with unpacked(path) as (plain, raw):
        content = plain.read(_LARGEST_DOCUMENT + 1)
        if len(content) > _LARGEST_DOCUMENT:
            raise OSError("a JSON list may have 20 MB: jq -c '(.data? // .)[]' FILE makes lines")
        try:
            admit_json(content)
            rows = _listed_rows(content.decode(json.detect_encoding(content)))
            lines = "".join(json.dumps(row) + "\n" for row in rows)
        except UNREADABLE as fault:
            raise OSError(f"no JSON list of rows: {fault}") from None
        yield io.BufferedReader(io.BytesIO(lines.encode())), raw


def _listed_rows(text: str) -> Iterator[Any]:
    """Yield the rows of lists, and of saved replies that have a list under `data`."""
    decoder, at = json.JSONDecoder(), 0
    while following := _NOT_SPACE.search(text, at):
        document, at = decoder.raw_decode(text, following.start())
        yield from document if isinstance(document, list) else document["data"]


def probe(path: Path) -> DumpFile | None:
    """Describe a dump. Return None for an empty file, and raise `Missed` for another format."""
    first = _first_thing(path)
    if first is None:
        return None
    # A file that the user named may hold both kinds.
    kinds = [kind_of(first)] if _ONE_KIND.search(path.name) else [SUBMISSIONS, COMMENTS]
    return DumpFile(path, path.stat().st_size, kinds, _named_period(path, first))


def _first_thing(path: Path) -> Thing | None:
    reader = LineReader(dump_of(path))
    lines = (line for line in chain.from_iterable(reader.blocks()) if not line.isspace())
    probed = list(islice(lines, _LINES_PROBED))
    for line in probed:
        with suppress(*UNREADABLE):
            return checked(json_object(line))
    if not probed and not reader.position.bad_lines and not reader.position.damage:
        return None
    why = reader.position.damage or (
        f"{_first_fault(probed[0] if probed else b'')}. A dump has one JSON object a line, with id "
        "and created_utc, and is plain or packed as zst, bz2, xz or gz"
    )
    raise Missed(Reason.BAD_INPUT, str(path), why, retry=False)


def _first_fault(line: bytes) -> str:
    if b"}\r{" in line:
        return "its lines end in a carriage return alone"
    try:
        text_of(line)
    except ValueError:
        return f"line 1 is {NOT_UTF8}"
    return "line 1 is no Reddit submission or comment"


def _named_period(path: Path, first: Thing) -> Window | None:
    """Return the month or day in a file's name, if its first row lies in it."""
    found = _DATED_NAME.match(path.name)
    if not found:
        return None
    try:
        start = datetime(int(found[1]), int(found[2]), int(found[3] or 1), tzinfo=UTC)
    except ValueError:
        return None
    period = Window(start, start + timedelta(1) if found[3] else start_of_next_month(start))
    return period if created(first) in period else None


class _Addressed(msgspec.Struct, gc=False):
    """The one field of a row that is read. The decoder checks only the syntax of the others."""

    subreddit: str | None = None


_decode_addressed = msgspec.json.Decoder(_Addressed).decode


class Prefilter:
    """Drops the lines that are sound JSON and name another subreddit, without building their rows.

    It keeps the first block, and of a file with no period in its name also the last line of each
    block, for their dates.
    """

    def __init__(self, subreddits: list[str], file: DumpFile) -> None:
        self._subreddits = frozenset(subreddits)
        self._needs_dates = file.period is None
        self._blocks = 0

    def __call__(self, lines: list[bytes]) -> Iterable[bytes]:
        self._blocks += 1
        if self._blocks == 1:
            return lines
        if self._needs_dates:
            return chain(self._wanted_or_bad(lines[:-1]), lines[-1:])
        return self._wanted_or_bad(lines)

    def _wanted_or_bad(self, lines: list[bytes]) -> Iterator[bytes]:
        for line in lines:
            try:
                name = _decode_addressed(line).subreddit
            except (msgspec.DecodeError, *UNREADABLE):
                name = None
            if not name or name.lower() in self._subreddits:
                yield line
