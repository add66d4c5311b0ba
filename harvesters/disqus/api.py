"""Calls the Disqus API, and interprets its error codes."""

import json
from dataclasses import dataclass
from typing import Any

from harvesters.disqus.records import Fields, is_taken_down, scrubbed
from harvesters.disqus.settings import DisqusSettings
from harvesters.kit.api import ApiClient, ApiResult
from harvesters.kit.quota import server_time, spent, until_reset
from slicecore.errors import Missed, SourceError, Unavailable
from slicecore.http.client import Client
from slicecore.http.messages import Response
from slicecore.records import Reason

PAGE_SIZE = 100
_HOUR = 3600
_BAD_ARGUMENT, _NOT_FOUND = 2, 8
_BAD_KEY = (5, 9, 11, 18)
_QUOTA_SPENT = (13, 14)
_TEMPORARY_FAULTS = (15, 16, 20, 21)  # A server error, a timeout, and maintenance.
_GET_A_KEY = (
    "Set `api_secret` (for a target, the variable DISQUS_SECRET) to the secret key of an "
    "application from https://disqus.com/api/applications/. Its public key, as `api_key` or "
    "DISQUS_KEY, works only if Disqus does not tie it to a domain."
)


@dataclass(slots=True)
class ResultPage:
    response: Response
    items: list[Fields]
    next_cursor: str | None


class DisqusClient(ApiClient):
    raw = True  # The code in the body says what went wrong, and the status does not.

    def __init__(self, http: Client, settings: DisqusSettings) -> None:
        key = settings.api_secret or settings.api_key
        self._key = key.get_secret_value().strip() if key else ""
        if not self._key:
            raise SourceError(f"Disqus needs a key. {_GET_A_KEY}")
        name = "api_secret" if settings.api_secret else "api_key"
        super().__init__(http, settings.api_root, {name: self._key})

    def page(self, resource: str, cursor: str | None = None, **params: Any) -> ResultPage:
        """Return one page of a list, oldest first."""
        params |= {"order": "asc", "cursor": cursor, "limit": PAGE_SIZE}
        data, response = self.call(f"{resource}.json", **params)
        items = data.get("response")
        if not isinstance(items, list) or not all(map(_has_id, items)):
            why = "the reply holds no list: check `base_url`"
            raise Missed(Reason.NOT_UNDERSTOOD, response.url, why)
        paging = data.get("cursor") or {}
        # `next` is filled in on the last page too.
        next_cursor = str(paging.get("next")) if paging.get("hasNext") else None
        return ResultPage(response, items, next_cursor)

    def shows_post(self, post_id: str) -> bool:
        try:
            return not is_taken_down(self.call("posts/details.json", post=post_id).data["response"])
        except Missed as missed:
            if missed.gap.reason != Reason.NOT_FOUND:
                raise
            return False

    def parse(self, response: Response) -> Fields:
        """Take mail and IP addresses out of the capture. One that cannot be cleaned is dropped."""
        self.http.replies.remove(response)
        try:
            data = scrubbed(response.json())
            response.body = json.dumps(data, ensure_ascii=False).encode(errors="backslashreplace")
        except (Unavailable, RecursionError):
            data = None
        if isinstance(data, dict) and "code" in data:
            self.http.replies.append(response)
            return data
        detail = f"HTTP {response.status}, and the reply is not the API's"
        if response.status >= 300 and not response.is_transient:
            raise Missed(Reason.REFUSED, response.url, f"{detail}: check `base_url`")
        raise Unavailable(response.url, detail, wait=response.retry_after())

    def check(self, result: ApiResult) -> None:
        data, response = result
        code = data["code"]
        if not code:
            return
        if code in _QUOTA_SPENT:
            raise spent(self.http, response.url, _quota_wait(response), "the Disqus quota is spent")
        message = str(data.get("response")).replace(self._key, "***")[:200]
        if code in _BAD_KEY:
            raise SourceError(f"Disqus refuses the key ({message}). {_GET_A_KEY}")
        if code in _TEMPORARY_FAULTS:
            raise Unavailable(response.url, f"code {code}: {message}")
        reason = Reason.NOT_FOUND if code in (_BAD_ARGUMENT, _NOT_FOUND) else Reason.REFUSED
        raise Missed(reason, response.url, f"code {code}: {message}")


def _has_id(item: object) -> bool:
    return isinstance(item, dict) and bool(item.get("id"))


def _quota_wait(response: Response) -> float:
    """Return the seconds until the quota is reset, which happens on the hour."""
    until_next_hour = _HOUR + 1 - server_time(response) % _HOUR
    wait = until_reset(response) or response.retry_after() or until_next_hour
    return min(wait, _HOUR + 1)
