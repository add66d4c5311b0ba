"""Recognising a Discourse forum, and the parts of its addresses."""

import re
from dataclasses import dataclass
from typing import Any, Self

from slicecore.errors import Missed
from slicecore.http.client import Client
from slicecore.http.messages import Response
from slicecore.records import Reason

_FINGERPRINT = re.compile(rb"""content=["']Discourse[ "']|id=["']data-discourse-setup""")
_PLACE = re.compile(
    r"/t/(?:[^/]*[^/\d][^/]*/)?(?P<topic>\d+)(?:/.*)?$"
    r"|/c/(?:[^/]+/)*?(?P<category>\d+)(?:/.*)?$"
    r"|/(?:latest|categories|top|login)?/?$"
)


def is_discourse(reply: Response) -> bool:
    return bool(_FINGERPRINT.search(reply.body))


@dataclass(frozen=True)
class Site:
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

    def read(self, http: Client, path: str, key: str, **params: Any) -> Any:
        """The JSON at a path, which must have `key`."""
        reply = http.get(self.root + path, params)
        if reply.status == 403:
            raise Missed(
                Reason.LOGIN, reply.url, "guests may not read it; a member can set cookies"
            )
        data = reply.expect_ok().json()
        if not isinstance(data, dict) or key not in data:
            raise Missed(Reason.NOT_UNDERSTOOD, reply.url, f"the reply has no {key}")
        return data
