"""The Wayback Machine and Common Crawl's index. An outage raises: it is never an empty answer."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple
from urllib.parse import urlencode, urljoin
from uuid import NAMESPACE_URL, uuid5

import orjson

from slicecore.archives.capture import Capture, Tally, to_stamp
from slicecore.archives.indexes import capture_of, read_cdx
from slicecore.errors import Missed, Unavailable
from slicecore.http.client import Client
from slicecore.http.messages import Request, Response, admit_json_reply
from slicecore.limits import MOST_LINES
from slicecore.records import Reason
from slicecore.urls import host_of

WAYBACK = "https://web.archive.org/"
COMMON_CRAWL = "https://index.commoncrawl.org/"
EXCLUDED = "excluded from the archive"
# The Archive allows about 30 index queries and 600 replays a minute. These keep to four fifths.
INDEX_SECONDS = 2.5
REPLAY_SECONDS = 0.125
COMMON_CRAWL_SECONDS = 1.0
SECONDS_AFTER_429 = 60.0

Match = Literal["exact", "prefix", "host", "domain"]

_ROWS_A_PAGE = 10_000
_FEWEST_ROWS_A_PAGE = 100
_DAYS_OF_A_CUT_LIST = 100  # With fewer, 150,000 rows would be over one capture a minute.
_MOST_HOPS = 5
_EXCLUSION_NOTICE = b"has been excluded from the Wayback Machine"
_REPLAY = re.compile(r"/web/\d{1,14}(?:[a-z]{2}_)?/(.+)")
_WAYBACK_NAMES = {"original": "url", "mimetype": "mime", "statuscode": "status"}
_ORIGINAL = "x-archive-orig-"


class _TimedOut(Unavailable):
    """The archive gave up on a query. A smaller one may succeed."""


class IndexPage(NamedTuple):
    """`following` asks for the next page, and is None on the last."""

    captures: list[Capture]
    following: str | None = None


@dataclass(frozen=True)
class Crawl:
    id: str
    start: datetime
    end: datetime


class _Service:
    def __init__(self, http: Client, name: str, default: str) -> None:
        self._http = http
        self.base = http.settings.endpoints.get(name, default).rstrip("/") + "/"
        self.host = host_of(self.base)

    def _ask(self, url: str, seconds_between: float, file_bytes: int | None = None) -> Response:
        """Send a request whose response is not captured. Raise if the service itself fails."""
        response = self._http.send(Request(url, file_bytes=file_bytes), raw=True)
        self._http.replies[:] = [kept for kept in self._http.replies if kept is not response]
        self._http.throttle_of(url).hold(seconds_between)
        if not response.header("Memento-Datetime") and response.is_transient:
            wait = response.retry_after() or SECONDS_AFTER_429 * (response.status == 429)
            self._http.throttle_of(url).hold(wait)
            fault = _TimedOut if response.status == 504 else Unavailable
            raise fault(url, f"the archive answers HTTP {response.status}", wait=wait)
        return response

    def _query(self, url: str, params: dict[str, Any], seconds_between: float) -> Response:
        given = {name: value for name, value in params.items() if value is not None}
        response = self._ask(f"{url}?{urlencode(given, doseq=True)}".rstrip("?"), seconds_between)
        if response.status in (301, 302, 307, 308) and (target := response.header("Location")):
            return self._ask(urljoin(response.url, target), seconds_between)
        return response


class Wayback(_Service):
    def __init__(self, http: Client) -> None:
        super().__init__(http, "wayback", WAYBACK)

    def index(
        self, url: str, match: Match = "exact", following: str | None = None, **params: Any
    ) -> IndexPage:
        """Get one page of the index. `params` are the CDX API's own, such as `collapse`.

        The server stops after scanning 150,000 rows, and gives a key to go on only with a full
        page. So a list that it filters or collapses can end early without a sign.
        """
        asked = {"url": url, "matchType": match, "limit": _ROWS_A_PAGE, "showResumeKey": "true"}
        asked |= params | {"resumeKey": following}
        response = self._query_index(asked)
        _refuse_if_excluded(response, url)
        if response.status == 400:
            raise Missed(Reason.REFUSED, url, "the archive's index cannot look this address up")
        page = _index_page(response) if response.status == 200 else None
        if page is None:
            raise Unavailable(response.url, f"HTTP {response.status}, and no list of captures")
        return IndexPage(list(dict.fromkeys(page.captures)), page.following)

    def _query_index(self, asked: dict[str, Any]) -> Response:
        """Ask for ever fewer rows while the archive times out in collecting them."""
        try:
            return self._query(self.base + "cdx/search/cdx", asked, INDEX_SECONDS)
        except _TimedOut:
            if int(asked["limit"]) <= _FEWEST_ROWS_A_PAGE:
                raise
        return self._query_index(asked | {"limit": int(asked["limit"]) // 10})

    def daily_captures(self, url: str) -> list[Capture]:
        """Get a page's first capture of each day, leaving out errors."""
        params = {"filter": "!statuscode:[45]..", "collapse": "timestamp:8"}
        found: dict[datetime, Capture] = {}
        while True:
            listed = self.index(url, "exact", None, **params).captures
            new = {each.time: each for each in listed if each.time and each.time not in found}
            found |= new
            if not new or len(listed) < _DAYS_OF_A_CUT_LIST:
                return list(found.values())
            params["from"] = to_stamp(max(found))

    def replay(self, url: str, time: datetime, file_bytes: int | None = None) -> Response:
        """Get the capture nearest to `time`, as it was sent. `captured_at` is its real time."""
        address = f"{self.base}web/{to_stamp(time)}id_/{url}"
        for _ in range(_MOST_HOPS):
            response = self._ask(address, REPLAY_SECONDS, file_bytes)
            if captured_at := response.header_time("Memento-Datetime"):
                return _as_captured(response, _original(address) or url, captured_at)
            _refuse_if_excluded(response, url)
            if response.status == 404:
                raise Missed(Reason.NOT_SAVED, url, "the Wayback Machine has no capture of it")
            address = urljoin(address, response.location or "/")
            if host_of(address) != self.host or not _original(address):
                break
        raise Unavailable(url, f"the archive sent a page of its own (HTTP {response.status})")


class CommonCrawl(_Service):
    def __init__(self, http: Client) -> None:
        super().__init__(http, "commoncrawl", COMMON_CRAWL)

    def crawls(self) -> list[Crawl]:
        response = self._query(self.base + "collinfo.json", {}, COMMON_CRAWL_SECONDS)
        try:
            return [
                Crawl(each["id"], _utc(each["from"]), _utc(each["to"])) for each in response.json()
            ]
        except (KeyError, TypeError, ValueError):
            raise Unavailable(
                response.url, f"HTTP {response.status}, and no list of crawls"
            ) from None

    def index(
        self, crawl_id: str, url: str, match: Match = "exact", following: str | None = None
    ) -> IndexPage:
        """Get one page of the index. The server marks no last page, so an empty one follows."""
        page = int(following or 0)
        params = {"url": url, "matchType": match, "output": "json", "page": page}
        response = self._query(f"{self.base}{crawl_id}-index", params, COMMON_CRAWL_SECONDS)
        has_none = response.status == 404 and b"No Captures found" in response.body
        is_past_end = response.status == 400 and page > 0
        if has_none or is_past_end:
            return IndexPage([])
        tally = Tally()
        found = list(read_cdx([response.text().split("\n")], tally, bool))
        if response.status != 200 or tally.damaged:
            raise Unavailable(
                response.url, f"HTTP {response.status}, and no whole list of captures"
            )
        return IndexPage(found, str(page + 1) if found and match != "exact" else None)


def _utc(text: str) -> datetime:
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def _refuse_if_excluded(response: Response, url: str) -> None:
    error = response.header("X-Archive-Wayback-Runtime-Error") or ""
    is_blocked = response.status in (403, 451) and re.search("AccessControl|Blocked|Robot", error)
    if is_blocked or _EXCLUSION_NOTICE in response.body:  # The notice can come with status 200.
        raise Missed(EXCLUDED, url, "the Wayback Machine does not show this site")


def _index_page(response: Response) -> IndexPage | None:
    """Return None unless the response is a whole index, and not, say, a notice of an outage."""
    admit_json_reply(response)
    if response.body.count(b"\n") > MOST_LINES:
        raise Missed(Reason.TOO_LARGE, response.url, f"it has more than {MOST_LINES:,} lines")
    text = response.body.decode(errors="replace").replace("\r\n", "\n").rstrip()
    if only_key := re.fullmatch(r"\n+([^\s<\[]+)", text):  # A filter left none of the page's rows.
        return IndexPage([], only_key[1])
    text = text.lstrip()
    if text.startswith("["):
        with suppress(orjson.JSONDecodeError, TypeError, ValueError):
            return _json_page(orjson.loads(text))
        return None
    rows, _, key = text.partition("\n\n")
    tally, lines = Tally(), rows.split("\n")
    found = list(read_cdx([lines], tally, bool))
    is_cut = not key and bool(rows) and not any(read_cdx([lines[-1:]], Tally(), bool))
    if text.startswith("<") or is_cut or tally.damaged > tally.read:
        return None
    return IndexPage(found, key.strip() or None)


def _json_page(rows: list[list[str]]) -> IndexPage:
    key = rows.pop()[0] if len(rows) > 1 and not rows[-2] else None
    return IndexPage(list(_json_rows([row for row in rows if row])), key)


def _json_rows(rows: list[list[str]]) -> Iterator[Capture]:
    for row in rows[1:]:
        named = zip(rows[0], row, strict=True)
        yield capture_of({_WAYBACK_NAMES.get(name, name): value for name, value in named})


def _original(address: str) -> str | None:
    found = _REPLAY.search(address)
    return found[1] if found else None


def _as_captured(response: Response, url: str, captured_at: datetime) -> Response:
    """Restore the site's headers. The Archive's Date would move a page's "Yesterday" to today."""
    own = ("content-type", "memento-datetime")
    headers = [(name, value) for name, value in response.headers if name.lower() in own]
    if target := response.location:
        headers.append(("Location", _original(target) or target))
    for name in ("Date", "Content-Disposition"):
        if value := response.header(_ORIGINAL + name):
            headers.append((name, value))
    response_id = str(uuid5(NAMESPACE_URL, f"{url} {captured_at}"))
    return replace(response, url=url, headers=headers, captured_at=captured_at, id=response_id)
