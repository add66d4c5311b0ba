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
_MOST_HOPS = 5
_REPLAY = re.compile(r"/web/\d{1,14}(?:[a-z]{2}_)?/(.+)")
_WAYBACK_NAMES = {"original": "url", "mimetype": "mime", "statuscode": "status"}
_ORIGINAL = "x-archive-orig-"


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

    def _ask(self, url: str, seconds_between: float) -> Response:
        """The reply is not kept as a capture. What the service itself refuses raises."""
        reply = self._http.send(Request(url), raw=True)
        self._http.replies[:] = [kept for kept in self._http.replies if kept is not reply]
        self._http.session.throttles[self.host].hold(seconds_between)
        if not reply.header("Memento-Datetime") and reply.status in (408, 429, *range(500, 600)):
            wait = reply.retry_after() or SECONDS_AFTER_429 * (reply.status == 429)
            self._http.session.throttles[self.host].hold(wait)
            raise Unavailable(url, f"the archive answers HTTP {reply.status}", wait=wait)
        return reply

    def _query(self, url: str, params: dict[str, Any], seconds_between: float) -> Response:
        given = {name: value for name, value in params.items() if value is not None}
        reply = self._ask(f"{url}?{urlencode(given, doseq=True)}".rstrip("?"), seconds_between)
        if reply.status in (301, 302, 307, 308) and (target := reply.header("Location")):
            return self._ask(urljoin(reply.url, target), seconds_between)
        return reply


class Wayback(_Service):
    def __init__(self, http: Client) -> None:
        super().__init__(http, "wayback", WAYBACK)

    def index(
        self, url: str, match: Match = "exact", following: str | None = None, **params: Any
    ) -> IndexPage:
        """One request. `params` are the CDX API's own, such as `filter` and `collapse`."""
        asked = {"url": url, "matchType": match, "limit": _ROWS_A_PAGE, "showResumeKey": "true"}
        asked |= params | {"resumeKey": following}
        reply = self._query(self.base + "cdx/search/cdx", asked, INDEX_SECONDS)
        _refuse_if_excluded(reply, url)
        if reply.status == 400:
            raise Missed(Reason.REFUSED, url, "the archive's index cannot look this address up")
        page = _index_page(reply) if reply.status == 200 else None
        if page is None:
            raise Unavailable(reply.url, f"HTTP {reply.status}, and no list of captures")
        return IndexPage(list(dict.fromkeys(page.captures)), page.following)

    def replay(self, url: str, time: datetime) -> Response:
        """The capture nearest to `time`, as the site sent it. `captured_at` is its real time."""
        address = f"{self.base}web/{to_stamp(time)}id_/{url}"
        for _ in range(_MOST_HOPS):
            reply = self._ask(address, REPLAY_SECONDS)
            if captured_at := reply.header_time("Memento-Datetime"):
                return _as_captured(reply, _original(address) or url, captured_at)
            _refuse_if_excluded(reply, url)
            if reply.status == 404:
                raise Missed(Reason.NOT_SAVED, url, "the Wayback Machine has no capture of it")
            address = urljoin(address, reply.header("Location") or "/")
            if host_of(address) != self.host or not _original(address):
                break
        raise Unavailable(url, f"the archive sent a page of its own (HTTP {reply.status})")


class CommonCrawl(_Service):
    def __init__(self, http: Client) -> None:
        super().__init__(http, "commoncrawl", COMMON_CRAWL)

    def crawls(self) -> list[Crawl]:
        reply = self._query(self.base + "collinfo.json", {}, COMMON_CRAWL_SECONDS)
        try:
            return [
                Crawl(each["id"], _utc(each["from"]), _utc(each["to"])) for each in reply.json()
            ]
        except (KeyError, TypeError, ValueError):
            raise Unavailable(reply.url, f"HTTP {reply.status}, and no list of crawls") from None

    def index(
        self, crawl_id: str, url: str, match: Match = "exact", following: str | None = None
    ) -> IndexPage:
        """One request. The server does not say whether more follows, so a last one is empty."""
        page = int(following or 0)
        params = {"url": url, "matchType": match, "output": "json", "page": page}
        reply = self._query(f"{self.base}{crawl_id}-index", params, COMMON_CRAWL_SECONDS)
        is_empty = reply.status == 404 and b"No Captures found" in reply.body
        if reply.status == 400 and page:
            return IndexPage([])
        tally = Tally()
        found = [] if is_empty else list(read_cdx(iter([reply.text().split("\n")]), tally, bool))
        if not is_empty and (reply.status != 200 or tally.damaged):
            raise Unavailable(reply.url, f"HTTP {reply.status}, and no whole list of captures")
        return IndexPage(found, str(page + 1) if found and match != "exact" else None)


def _utc(text: str) -> datetime:
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def _refuse_if_excluded(reply: Response, url: str) -> None:
    error = reply.header("X-Archive-Wayback-Runtime-Error") or ""
    if reply.status in (403, 451) and re.search("AccessControl|Blocked|Robot", error):
        raise Missed(EXCLUDED, url, "the Wayback Machine does not show this site")


def _index_page(reply: Response) -> IndexPage | None:
    """None for what is no whole index, such as the page that the Archive shows while it is down."""
    admit_json_reply(reply)
    if reply.body.count(b"\n") > MOST_LINES:
        raise Missed(Reason.TOO_LARGE, reply.url, f"it has more than {MOST_LINES:,} lines")
    text = reply.body.decode(errors="replace").replace("\r\n", "\n").strip()
    if text.startswith("["):
        with suppress(orjson.JSONDecodeError, TypeError, ValueError):
            return _json_page(orjson.loads(text))
        return None
    rows, _, key = text.partition("\n\n")
    tally, lines = Tally(), rows.split("\n")
    found = list(read_cdx(iter([lines]), tally, bool))
    is_cut = not key and bool(rows) and not any(read_cdx(iter([lines[-1:]]), Tally(), bool))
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


def _as_captured(reply: Response, url: str, captured_at: datetime) -> Response:
    """The Archive's own Date would move a page's "Yesterday" to today."""
    own = ("content-type", "memento-datetime")
    headers = [(name, value) for name, value in reply.headers if name.lower() in own]
    if target := reply.header("Location"):
        headers.append(("Location", _original(target) or target))
    if date := reply.header(_ORIGINAL + "date"):
        headers.append(("Date", date))
    reply_id = str(uuid5(NAMESPACE_URL, f"{url} {captured_at}"))
    return replace(reply, url=url, headers=headers, captured_at=captured_at, id=reply_id)
