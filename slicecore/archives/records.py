"""Reads WARC and ARC records. warcio would stop at a damaged one, and at ClueWeb09's layout."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from io import BytesIO
from uuid import NAMESPACE_URL, uuid5

from urllib3 import HTTPResponse
from urllib3.exceptions import DecodeError
from warcio.bufferedreaders import ChunkedDataReader

from slicecore.archives.capture import Capture, Tally, from_stamp, number
from slicecore.archives.frames import FrameReader, Place
from slicecore.http.messages import Response
from slicecore.lazy import cached_property
from slicecore.window import BEGINNING, as_utc

MOST_BYTES = 20 * 2**20
_MOST_FIELDS = 200
_WARC_START = re.compile(rb"WARC/\d\.\d+\r?\n")
_WARC_INSIDE = re.compile(rb"WARC/\d\.\d+\r?\n(?=WARC-|Content-)")
_ARC_START = re.compile(rb"([a-zA-Z][\w+.-]*:.*?) \S+ (\d{12,16}) (\S+)(?: .*)? (\d{1,15})\r?\n")
_STATUS = re.compile(rb"\s*HTTP/\S+ +(\d{3})")
_BLANK_LINE = re.compile(rb"\r?\n\r?\n")
_PAGE_KINDS = ("response", "resource", "revisit")


@dataclass
class ArchiveRecord:
    """`fields` are the WARC headers, in lower case. `content` ends early if it `is_cut`.

    `part` is its file within a WACZ.
    """

    fields: dict[str, str]
    content: bytes
    place: Place
    is_cut: bool = False
    part: str = ""

    @property
    def kind(self) -> str:
        return self.fields.get("warc-type", "").lower()

    @property
    def url(self) -> str:
        return self.fields.get("warc-target-uri", "").strip("<>")

    @property
    def is_page(self) -> bool:
        """Whether the record holds something fetched from the web, or a revisit of it."""
        return self.kind in _PAGE_KINDS and self.url[:4].lower() == "http"

    @property
    def lack(self) -> str | None:
        """Why the record holds only the start of what was sent, if it does."""
        if "warc-truncated" in self.fields:
            why = self.fields["warc-truncated"][:40]
            return f"the crawler saved only its start ({why}): add a whole capture"
        if "warc-segment-number" in self.fields:
            return "its later segments do not follow it: join the WARC files in order, with cat"
        return None

    @property
    def status(self) -> int | None:
        if found := _STATUS.match(self.content):
            return int(found[1])
        return None if self.kind == "revisit" else 200

    @cached_property
    def headers(self) -> list[tuple[str, str]]:
        if not self._body_start:
            return [("Content-Type", self.fields.get("content-type", ""))]
        lines = self.content[: self._body_start].decode("latin-1").strip().split("\n")[1:]
        pairs = (line.partition(":") for line in lines)
        return [(name.strip(), value.strip()) for name, colon, value in pairs if colon]

    @cached_property
    def time(self) -> datetime | None:
        """The time of the fetch. ClueWeb09's WARC-Date is wrong, so its HTTP Date stands in."""
        if not self.fields.get("warc-trec-id", "").startswith("clueweb09"):
            with suppress(ValueError, OverflowError):
                return as_utc(datetime.fromisoformat(self.fields.get("warc-date", "")))
        return self._head.header_time("Date")

    def capture(self) -> Capture:
        fields = self.fields
        own_id = fields.get("warc-trec-id") or fields.get("clueweb22-id")
        mime = (self._head.header("Content-Type") or "").partition(";")[0].strip().lower()
        digest = fields.get("warc-payload-digest", "").rpartition(":")[2] or None
        length = number(fields.get("content-length"))
        return Capture(self.url, self.time, own_id, self.status, mime or None, digest, length)

    def body(self, most_bytes: int = MOST_BYTES) -> bytes:
        """Return the body without its chunking and compression, if the headers are right."""
        body = self.content[self._body_start :]
        if (self._head.header("Transfer-Encoding") or "").lower() == "chunked":
            body = ChunkedDataReader(BytesIO(body)).read()
        if coding := self._head.header("Content-Encoding"):
            packed = HTTPResponse(
                BytesIO(body), {"Content-Encoding": coding}, preload_content=False
            )
            with suppress(DecodeError):
                return packed.read(most_bytes) or body[:most_bytes]
        return body[:most_bytes]

    def response(self, most_bytes: int = MOST_BYTES) -> Response:
        """Return the recorded response. The same capture always gets the same id."""
        response_id = str(uuid5(NAMESPACE_URL, f"{self.url} {self.fields.get('warc-date')}"))
        body, time = self.body(most_bytes), self.time or BEGINNING
        return Response(self.url, self.status or 200, self.headers, body, time, response_id)

    @cached_property
    def _head(self) -> Response:
        return Response(self.url, 0, self.headers, b"", BEGINNING, "")

    @cached_property
    def _body_start(self) -> int:
        if self.kind == "resource" or not _STATUS.match(self.content):
            return 0
        blank = _BLANK_LINE.search(self.content)
        return blank.end() if blank else len(self.content)


def read_records(
    plain: FrameReader, tally: Tally, most_bytes: int, is_arc: bool
) -> Iterator[ArchiveRecord]:
    """Yield every readable record, joined with the `continuation` records that follow it."""
    begun = None
    for record in _stored_records(plain, tally, most_bytes, is_arc):
        if begun and record.kind == "warcinfo":  # The next segment began a new file.
            continue
        if begun and _continues(record, begun):
            _append_segment(record, begun, most_bytes)
            record, begun = begun, None
        elif begun:
            yield begun
            begun = None
        if record.is_page and "warc-segment-number" in record.fields:
            begun = record
        else:
            yield record
    if begun:
        yield begun


def _continues(segment: ArchiveRecord, begun: ArchiveRecord) -> bool:
    following = (number(begun.fields["warc-segment-number"]) or 0) + 1
    is_next = number(segment.fields.get("warc-segment-number")) == following
    return is_next and segment.fields.get("warc-segment-origin-id") == begun.fields.get(
        "warc-record-id"
    )


def _append_segment(segment: ArchiveRecord, begun: ArchiveRecord, most_bytes: int) -> None:
    content = begun.content + segment.content
    begun.content = content[:most_bytes]
    begun.is_cut |= segment.is_cut or len(content) > most_bytes
    for name in ("warc-segment-number", "warc-truncated"):
        if name in segment.fields:
            begun.fields[name] = segment.fields[name]
    if "warc-segment-total-length" in segment.fields:  # Only the last segment has it.
        del begun.fields["warc-segment-number"]


def _stored_records(
    plain: FrameReader, tally: Tally, most_bytes: int, is_arc: bool
) -> Iterator[ArchiveRecord]:
    """Yield the records as they are stored. Each unreadable stretch counts once as damaged."""
    is_lost = False
    while True:
        place, line = plain.place(), plain.readline()
        if not line and not plain.mend():
            return
        if line.isspace():
            continue
        fields = _arc_fields(line) if is_arc else _warc_fields(plain, line)
        if record := fields and _record(plain, fields, place, most_bytes):
            tally.read, is_lost = tally.read + 1, False
            yield record
        else:
            tally.damaged += not is_lost or bool(fields)
            is_lost = True
            if tally.first_damage is None:
                tally.first_damage = place.offset


def _arc_fields(line: bytes) -> dict[str, str] | None:
    if not (found := _ARC_START.fullmatch(line)):
        return None
    url, stamp, mime, length = (part.decode(errors="replace") for part in found.groups())
    time = from_stamp(stamp)
    return {
        "warc-type": "warcinfo" if url.startswith("filedesc:") else "response",
        "warc-target-uri": url,
        "warc-date": time.isoformat() if time else "",
        "content-type": mime,
        "content-length": length,
    }


def _warc_fields(plain: FrameReader, first_line: bytes) -> dict[str, str] | None:
    if not _WARC_START.fullmatch(first_line):
        if glued := _WARC_START.search(first_line):
            plain.unread(first_line[glued.start() :])
        return None
    fields: dict[str, str] = {}
    for _ in range(_MOST_FIELDS):
        line = plain.readline()
        if b"WARC/" in line and (following := _WARC_START.search(line)):
            plain.unread(line[following.start() :])
            return None
        # In ClueWeb09 a line break in an address can leave a blank line among the headers.
        if not line or (line.isspace() and "content-length" in fields):
            return fields
        name, _, value = line.decode(errors="replace").partition(":")
        fields[name.strip().lower()] = value.strip()
    return None


def _record(
    plain: FrameReader, fields: dict[str, str], place: Place, most_bytes: int
) -> ArchiveRecord | None:
    if (length := number(fields.get("content-length"))) is None:
        return None
    content = plain.read(min(length, most_bytes))
    is_whole = len(content) + plain.skip(length - len(content)) == length
    following = plain.peek(32)
    ends_well = is_whole and (following.lstrip().startswith(b"WARC/") or not following.strip())
    if not ends_well:
        swallowed = _WARC_INSIDE.search(content + following)
        # A record that was cut short takes in the start of the next.
        if swallowed and swallowed.start() < len(content) < most_bytes:
            plain.unread(content[swallowed.start() :])
            return None
    return ArchiveRecord(fields, content, place, length > most_bytes) if is_whole else None
