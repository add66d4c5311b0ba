"""A Wayback Machine and a Common Crawl index for `serve`, and captures of a simulated board."""

import gzip
import json
import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from email.utils import format_datetime
from hashlib import sha1
from math import ceil
from urllib.parse import urlsplit

from tests.support.board import FORUMS
from tests.support.server import Answer, Asked

SITE = "http://forum.example/"
LATER = datetime(2015, 3, 1, 9, 30, tzinfo=UTC)


@dataclass
class Shot:
    url: str
    time: datetime
    body: str = ""
    status: int = 200
    location: str | None = None
    is_revisit: bool = False

    @property
    def stamp(self):
        return f"{self.time:%Y%m%d%H%M%S}"

    @property
    def digest(self):
        return sha1(self.body.encode()).hexdigest()

    def record(self, kind="response"):
        head = f"HTTP/1.1 {self.status} X\r\nContent-Type: text/html\r\n"
        head += f"Location: {self.location}\r\n" if self.location else ""
        content = f"{head}\r\n{self.body if kind == 'response' else ''}".encode()
        fields = (
            f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: {self.url}\r\n"
            f"WARC-Date: {self.time:%Y-%m-%dT%H:%M:%SZ}\r\n"
            f"WARC-Payload-Digest: sha1:{self.digest}\r\nContent-Length: {len(content)}\r\n\r\n"
        )
        return fields.encode() + content + b"\r\n\r\n"


def warc(shots):
    return b"".join(gzip.compress(shot.record(), 1) for shot in shots)


def as_of(board, time):
    """The board as it stood then."""
    threads = [replace(t, times=[at for at in t.times if at <= time]) for t in board.threads]
    threads = [thread for thread in threads if thread.times]
    return replace(board, threads=threads, now=time, _listings={}, _by_id={})


def shot(board, path, spelled=None):
    return Shot(SITE + (spelled or path), board.now, board(Asked("/" + path, {})).body)


def crawl(board, time=LATER):
    """Every page in its plain order, by path."""
    board, paths = as_of(board, time), [""]
    for forum in FORUMS:
        rows = sum(thread.forum == forum and not thread.sticky for thread in board.threads)
        paths += _paged(f"forumdisplay.php?f={forum}&daysprune=-1", rows / board.rows_per_page)
    for thread in board.threads:
        paths += _paged(f"showthread.php?t={thread.id}", len(thread.times) / board.posts_per_page)
    return {path: shot(board, path) for path in paths}


def _paged(path, pages):
    return [path, *(f"{path}&page={page}" for page in range(2, ceil(pages) + 1))]


def _bare(url):
    return url.split("://")[-1].removeprefix("www.").replace(":80/", "/").lower()


@dataclass
class SimArchive:
    """`fault` may answer a request in the archive's place."""

    shots: list
    rows_a_page: int = 10_000
    fault: object = None
    replayed: list = field(default_factory=list)
    rows_scanned: int = 150_000

    def __call__(self, asked):
        path = urlsplit(asked.path).path
        if answer := self.fault and self.fault(asked):
            return answer
        if path == "/collinfo.json":
            years = sorted({each.time.year for each in self.shots})
            return json.dumps(
                [{"id": f"CC-{y}", "from": f"{y}-01-01", "to": f"{y}-12-31"} for y in years]
            )
        if path.endswith("-index"):
            return self._crawl_index(int(path[4:8]), asked.query)
        return self._index(asked.query) if path == "/cdx/search/cdx" else self._replay(asked.path)

    def _matching(self, query):
        url = _bare(query["url"])
        if query["matchType"] == "prefix":
            return [each for each in self.shots if _bare(each.url).startswith(url)]
        return [each for each in self.shots if _bare(each.url).rstrip("/") == url.rstrip("/")]

    def _index(self, query):
        found = sorted(self._matching(query), key=lambda each: (_bare(each.url), each.time))
        start = int(query.get("resumeKey", 0))
        found = [each for each in found if each.stamp >= query.get("from", "")]
        lines, previous = [], None
        for end, each in enumerate(found[start : start + self.rows_scanned], start + 1):
            mime, status = ("warc/revisit", "-") if each.is_revisit else ("text/html", each.status)
            field_name, _, banned = query.get("filter", "").removeprefix("!").partition(":")
            if banned and re.fullmatch(banned, mime if field_name == "mimetype" else str(status)):
                continue
            group = {"urlkey": each.url, "timestamp:8": each.stamp[:8]}.get(query.get("collapse"))
            if group and group == previous:
                continue
            previous = group
            lines.append(
                f"key {each.stamp} {each.url} {mime} {status} {each.digest} {len(each.body)}\n"
            )
            if len(lines) == self.rows_a_page and end < len(found):
                return "".join(lines) + f"\n{end}\n"
        return "".join(lines)

    def _crawl_index(self, year, query):
        found = [each for each in self._matching(query) if each.time.year == year]
        if query["page"] != "0":
            return Answer('{"message": "Page 1 invalid"}', 400)
        if not found:
            return Answer('{"message": "No Captures found for: it"}', 404)
        return "".join(
            json.dumps({"urlkey": "key", "timestamp": each.stamp, "url": each.url}) + "\n"
            for each in found
        )

    def _replay(self, path):
        stamp, _, url = path.removeprefix("/web/").partition("id_/")
        held = [each for each in self.shots if _bare(each.url) == _bare(url)]
        if not held:
            return Answer("Not in the archive", 404)
        nearest = min(held, key=lambda each: abs(int(each.stamp) - int(stamp)))
        if nearest.stamp != stamp:
            return Answer("", 302, {"Location": f"/web/{nearest.stamp}id_/{url}"})
        self.replayed.append(nearest)
        headers = {"Memento-Datetime": format_datetime(nearest.time, usegmt=True)}
        if nearest.location:
            headers["Location"] = f"/web/{stamp}id_/{nearest.location}"
        return Answer(nearest.body, nearest.status, headers)
