"""The three calls to 4chan's API that a harvest needs."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from slicecore.errors import SourceError
from slicecore.http.client import Client
from slicecore.http.messages import Response
from slicecore.urls import host_of

API = "https://a.4cdn.org/"


class LiveThread(NamedTuple):
    """A live thread. `depth` goes from 0 at the top of the board to 1 at the bottom."""

    modified: int
    replies: int
    depth: float


@dataclass
class BoardApi:
    http: Client
    base_url: str
    board: str

    def live_threads(
        self, since: str | None = None
    ) -> tuple[dict[str, LiveThread] | None, Response]:
        """Return the board's threads by number, or None if nothing has changed."""
        response = self._call("threads.json", since)
        if response.status == 404:
            raise SourceError(
                f"4chan has no board {self.board!r}. Give its short name, such as po."
            )
        if response.status == 304:
            return None, response
        threads = [thread for page in response.expect_ok().json() for thread in page["threads"]]
        listed = {}
        for rank, thread in enumerate(threads, 1):
            depth = rank / len(threads)
            replies = thread.get("replies", 0)
            listed[str(thread["no"])] = LiveThread(thread["last_modified"], replies, depth)
        return listed, response

    def archived_threads(self, since: str | None = None) -> tuple[list[int] | None, Response]:
        """Return the archived threads' numbers in order, or None if nothing has changed."""
        response = self._call("archive.json", since)
        if response.status == 304:
            return None, response
        if response.status == 404:  # Not every board has an archive.
            return [], response
        return sorted(response.expect_ok().json()), response

    def thread(
        self, number: str | int, since: str | None = None
    ) -> tuple[list[Any] | None, Response]:
        """Return a thread's posts: an empty list if it has not changed, and None if it is gone."""
        response = self._call(f"thread/{number}.json", since)
        if response.status == 304:
            return [], response
        if response.status == 404:
            return None, response
        return response.expect_ok().json()["posts"], response

    def _call(self, path: str, since: str | None = None) -> Response:
        if self.base_url == API:
            self.http.session.throttles[host_of(API)].at_least(1)
        headers = {"If-Modified-Since": since} if since else {}
        return self.http.api(f"{self.base_url.rstrip('/')}/{self.board}/{path}", headers=headers)
