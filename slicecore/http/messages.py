"""HTTP requests and responses."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from os import SEEK_END
from string import punctuation
from typing import IO, Any
from urllib.parse import quote
from uuid import uuid4

from w3lib.encoding import html_to_unicode

from slicecore import limits, memory
from slicecore.errors import Missed, Unavailable
from slicecore.records import Reason

BODY_IN_MEMORY = 256 << 10
_REASONS = {401: Reason.LOGIN, 404: Reason.NOT_FOUND, 410: Reason.NOT_FOUND}


@dataclass(slots=True)
class Request:
    """`secret_params` and `headers` go on the wire only: never into a capture or a message.

    `file_bytes` asks for a file of at most this size, which stays on disk if it is large.
    """

    url: str
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)
    secret_params: Mapping[str, str] = field(default_factory=dict)
    data: Any = None
    file_bytes: int | None = None
    with_cookies: bool = True


@dataclass(slots=True)
class Response:
    """A response with its body unpacked. `saved_in` is the user's file and offset, if any.

    A large file's content is in the temporary `file`, and `body` holds only its start.
    """

    url: str
    status: int
    headers: list[tuple[str, str]]
    body: bytes
    captured_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    id: str = field(default_factory=lambda: str(uuid4()))
    saved_in: tuple[str, int] | None = None
    file: IO[bytes] | None = None

    @property
    def size(self) -> int:
        return self.file.seek(0, SEEK_END) if self.file else len(self.body)

    def close(self) -> None:
        if self.file:
            self.file.close()

    def with_file(self, file: IO[bytes]) -> "Response":
        """Return the response with a temporary file's content. A small one is closed."""
        is_large = file.seek(0, SEEK_END) > BODY_IN_MEMORY
        file.seek(0)
        response = replace(self, body=file.read(BODY_IN_MEMORY), file=file if is_large else None)
        if not is_large:
            file.close()
        return response

    @property
    def is_transient(self) -> bool:
        """Whether the status says that the same request may succeed later."""
        return self.status in (408, 429) or self.status >= 500

    @property
    def location(self) -> str:
        """A redirect's target. Headers are read as Latin-1, so its raw bytes are escaped."""
        target = self.header("Location") or ""
        return quote(target, safe=punctuation, encoding="latin-1", errors="replace")

    @property
    def written_at(self) -> datetime:
        """When the site made the page. A cache may send its own `Date`, along with an `Age`."""
        moment = self.header_time("Date") or self.captured_at
        age = (self.header("Age") or "").strip()
        if not age.isdecimal() or len(age) > 9:
            return moment
        return min(moment, self.captured_at - timedelta(seconds=int(age)))

    def header(self, name: str) -> str | None:
        return next((value for key, value in self.headers if key.lower() == name.lower()), None)

    def header_time(self, name: str) -> datetime | None:
        try:
            moment = parsedate_to_datetime(self.header(name) or "")
        except (ValueError, OverflowError):
            return None
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)

    def text(self, encoding: str | None = None) -> str:
        return decode(self.body, encoding, self.header("Content-Type"))

    def json(self) -> Any:
        admit_json_reply(self)
        try:
            # orjson would refuse half a surrogate pair, which a title cut short can end in.
            return json.loads(self.body, parse_constant=lambda _: None)
        except (ValueError, RecursionError):
            raise Unavailable(self.url, f"HTTP {self.status}, and the reply is no JSON") from None

    def expect_ok(self) -> "Response":
        """Return the response, or raise `Missed` if its status is no success."""
        if self.status >= 300:
            reason = _REASONS.get(self.status, Reason.REFUSED)
            raise Missed(reason, self.url, f"HTTP {self.status}", retry=self.status != 410)
        return self

    def retry_after(self) -> float:
        """Return the seconds that the server asks us to wait, or 0."""
        value = (self.header("Retry-After") or "").strip()
        if value.isdecimal():
            return float(value)
        until = self.header_time("Retry-After")
        now = self.header_time("Date") or self.captured_at
        return max((until - now).total_seconds(), 0) if until else 0


def admit_json_reply(response: Response) -> None:
    """Wait for the memory to parse the body as JSON. Raises `Missed` if it is past a limit."""
    try:
        limits.admit_json(response.body)
    except limits.TooLarge as error:
        raise Missed(Reason.TOO_LARGE, response.url, str(error)) from None


def decode(body: bytes, encoding: str | None = None, content_type: str | None = None) -> str:
    memory.reserve(len(body))
    header = f"text/html; charset={encoding}" if encoding else content_type
    return html_to_unicode(header, body)[1]
