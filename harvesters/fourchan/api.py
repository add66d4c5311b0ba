"""The three calls that a harvest needs, within the API's rules."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from slicecore.errors import SourceError
from slicecore.http.client import Client
from slicecore.http.messages import Response
from slicecore.urls import host_of

API = "https://a.4cdn.org/"


class Listed(NamedTuple):
    """A live thread. `depth` goes from 0 at the top of the board to 1 at the bottom."""

    modified: int
    replies: int
    depth: float


@dataclass
class Api:
    http: Client
    base_url: str
    board: str

    def live_threads(self, since: str | None = None) -> tuple[dict[str, Listed] | None, Response]:
        """None if nothing has changed."""
        reply = self._call("threads.json", since)
        if reply.status == 404:
            raise SourceError(
                f"4chan has no board {self.board!r}. Give its short name, such as po."
            )
        if reply.status == 304:
            return None, reply
        threads = [thread for page in reply.expect_ok().json() for thread in page["threads"]]
        return {
            str(each["no"]): Listed(
                each["last_modified"], each.get("replies", 0), at / len(threads)
            )
            for at, each in enumerate(threads, 1)
        }, reply

    def archived_threads(self, since: str | None = None) -> tuple[list[int] | None, Response]:
        """None if nothing has changed."""
        reply = self._call("archive.json", since)
        if reply.status == 304:
            return None, reply
        return ([] if reply.status == 404 else sorted(reply.expect_ok().json())), reply

    def thread(
        self, number: str | int, since: str | None = None
    ) -> tuple[list[Any] | None, Response]:
        """No posts if it has not changed, and None if it is gone."""
        reply = self._call(f"thread/{number}.json", since)
        if reply.status in (304, 404):
            return ([] if reply.status == 304 else None), reply
        return reply.expect_ok().json()["posts"], reply

    def _call(self, path: str, since: str | None = None) -> Response:
        if self.base_url == API:
            self.http.session.throttles[host_of(API)].at_least(1)
        headers = {"If-Modified-Since": since} if since else {}
        return self.http.api(f"{self.base_url.rstrip('/')}/{self.board}/{path}", headers=headers)
