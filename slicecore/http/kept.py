"""Responses that were fetched ahead of the task that needs them."""

import threading
import zlib
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from slicecore.http.messages import Request, Response

_MOST_KEPT = 1000
_LARGEST_BODY = 1 << 20
_LONGEST_WAIT = timedelta(hours=1)


class KeptResponses:
    """Holds them compressed, in memory. Each answers once, so a retry still reaches the site."""

    def __init__(self) -> None:
        self._responses: dict[tuple[str, str], Response] = {}
        self._lock = threading.Lock()

    def add(self, source: str, response: Response) -> None:
        if response.is_transient or len(response.body) > _LARGEST_BODY:
            return
        packed = replace(response, body=zlib.compress(response.body))
        with self._lock:
            self._responses[source, response.url] = packed
            if len(self._responses) > _MOST_KEPT:
                del self._responses[next(iter(self._responses))]

    def take(self, source: str, request: Request) -> Response | None:
        with self._lock:
            key = (source, request.url)
            packed = self._responses.pop(key, None) if request.method == "GET" else None
        if packed is None or datetime.now(UTC) - packed.captured_at > _LONGEST_WAIT:
            return None
        return replace(packed, body=zlib.decompress(packed.body))
