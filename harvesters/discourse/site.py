"""The parts of a Discourse address, and requests for its JSON."""

import re
from dataclasses import dataclass
from typing import Any, Self

from slicecore.errors import Missed
from slicecore.http.client import Client
from slicecore.http.messages import Response
from slicecore.records import Reason

_PLACE = re.compile(
    r"/t/(?:[^/]*[^/\d][^/]*/)?(?P<topic>\d+)(?:/.*)?$"
    r"|/c/(?:[^/]+/)*?(?P<category>\d+)(?:/.*)?$"
    r"|/(?:latest|categories|top|login)?/?$"
)
# Otherwise a forum that localizes its content gives guests machine translations. Newer versions
# read the second cookie in place of the first.
ORIGINALS = {"Cookie": "content-localization-show-original=true; automatically_translate=false"}


@dataclass(frozen=True)
class DiscourseSite:
    """A forum's root, which may be a folder, and the one topic or category that was named."""

    root: str
    topic: str | None = None
    category: str | None = None

    @classmethod
    def at(cls, url: str) -> Self:
        url = re.split("[?#]", url)[0]
        found = _PLACE.search(url, len("https://"))
        if found is None:
            return cls(url)
        return cls(url[: found.start()], found["topic"], found["category"])

    def read(self, http: Client, path: str, key: str, **params: Any) -> tuple[Any, Response]:
        """Return the JSON at a path, which must have `key`, and the response that held it."""
        response = http.get(self.root + path, params, headers=ORIGINALS)
        return json_of(response, key), response


def json_of(response: Response, key: str) -> Any:
    """Return a response's JSON. Raise `Missed` if it is an error or lacks `key`."""
    if response.status == 403:
        raise Missed(Reason.LOGIN, response.url, "guests may not read it; a member can set cookies")
    data = response.expect_ok().json()
    if not isinstance(data, dict) or key not in data:
        raise Missed(Reason.NOT_UNDERSTOOD, response.url, f"the reply has no {key}")
    return data
