"""robots.txt, read as RFC 9309 says."""

import re
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from functools import lru_cache
from urllib.parse import urlsplit

from protego import Protego

from slicecore.http.messages import Response

AGENT = "threadslice"
_KEPT_SECONDS = 86400
_KEPT_SITES = 2000
_MOST_BYTES = 512 * 1024
_KEPT_BYTES = 32 << 20
# Parsed rules take many times the room of their text, so few of the long ones stay parsed.
_SHORT_BYTES = 16 << 10
_GROUP_NAME = re.compile(r"^([ \t]*user[ -]?agent\b[ \t:]*)\*?([\w-]+).*", re.I | re.M)
_ALLOWED_INDEX = re.compile(r"^([ \t]*allow\b[^#\n]*/index\.html)(?![^\s#])", re.I | re.M)


def _parse(content: bytes) -> Protego:
    """Parse the rules, after rewriting the lines on which Protego departs from the RFC."""
    text = "\n".join(content.decode("utf-8-sig", "replace").splitlines())
    # Protego takes `Allow: /index.html` to allow `/` too, unless the pattern goes on.
    text = _ALLOWED_INDEX.sub(r"\1*", text)
    return Protego.parse(_GROUP_NAME.sub(_ours_or_other, text))


def _ours_or_other(line: re.Match[str]) -> str:
    """Rename a group by its whole token. Protego would take a group for `Threads` to be ours."""
    return line[1] + (AGENT if line[2].lower() == AGENT else "other")


_parse_short, _parse_long = lru_cache(128)(_parse), lru_cache(2)(_parse)


class Robots:
    """A cache of the rules of the sites that were asked lately."""

    def __init__(self) -> None:
        self._known: OrderedDict[str, tuple[float, bytes]] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def rules(self, url: str, fetch: Callable[[str], Response]) -> Protego:
        """`fetch` raises on a 5xx, so a site whose rules are out of reach is not entered."""
        parts = urlsplit(url)
        content = self._content(f"{parts.scheme}://{parts.netloc}/robots.txt", fetch)
        with self._lock:
            return (_parse_short if len(content) <= _SHORT_BYTES else _parse_long)(content)

    def _content(self, address: str, fetch: Callable[[str], Response]) -> bytes:
        with self._lock:
            expires, content = self._known.get(address, (0.0, b""))
            if time.monotonic() < expires:
                self._known.move_to_end(address)
                return content
        response = fetch(address)
        content = response.body[:_MOST_BYTES] if response.status < 300 else b""
        with self._lock:
            _, replaced = self._known.pop(address, (0.0, b""))
            self._known[address] = (time.monotonic() + _KEPT_SECONDS, content)
            self._bytes += len(content) - len(replaced)
            while len(self._known) > _KEPT_SITES or self._bytes > _KEPT_BYTES:
                _, (_, oldest) = self._known.popitem(last=False)
                self._bytes -= len(oldest)
        return content
