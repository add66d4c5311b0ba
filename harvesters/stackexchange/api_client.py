"""Calls to the Stack Exchange API: its wrapper, errors, back-off and quota."""

import re
import zlib
from contextlib import suppress
from itertools import count
from typing import Any

from harvesters.kit.api import ApiClient, ApiResult
from harvesters.kit.quota import hold, spent
from harvesters.stackexchange.items import Item
from harvesters.stackexchange.settings import StackExchangeSettings
from slicecore.errors import Missed, SourceError, ThreadsliceError, Unavailable
from slicecore.http.client import Client
from slicecore.http.messages import Response
from slicecore.records import Reason

PAGE = 100
WHERE_KEYS_ARE = "Get one at https://stackapps.com/apps/oauth/register"
_BACK_OFF_MARGIN = 3  # Calls made just as the back-off ends are still refused.
REPEAT_AFTER = 61  # The API takes the same request twice in a minute for abuse.
_UNKNOWN_BAN = 3600
_KEY_ERRORS = (401, 402, 403, 405, 406)
_FIELDS = [
    *(f"{kind}.{field}" for kind in ("question", "answer") for field in (
        "body", "comments", "comment_count", "up_vote_count", "down_vote_count"
    )),
    "question.answers",
    ".total",
    "comment.body",
    "comment.body_markdown",
]  # fmt: skip


class SiteClient(ApiClient):
    error_statuses = (400,)
    raw = True  # The HTTP client would repeat a failed request too soon.

    def __init__(self, http: Client, settings: StackExchangeSettings) -> None:
        key = {"key": settings.api_key.get_secret_value()} if settings.api_key else {}
        super().__init__(http, settings.base_url, key)
        self._settings = settings

    def call_site(self, path: str, **params: Any) -> ApiResult:
        """Call a method of the source's site."""
        return self.call(path, site=self._settings.site, **params)

    def sites(self) -> list[str]:
        names = []
        for page in count(1):
            wrapper, _ = self.call("sites", page=page, pagesize=1000)
            names += [site["api_site_parameter"] for site in wrapper["items"]]
            if not wrapper.get("has_more") or not wrapper["items"]:
                break
        return list(dict.fromkeys(names))

    def filter(self) -> str:
        """Return a filter that adds totals and bodies, and nests replies in their question.

        A filter holds for every site and never expires, so one call serves the whole run.
        """
        made, key = self.http.session.shared, f"{self._settings.base_url} filter"
        if key not in made:
            wrapper, _ = self.call("filters/create", base="default", include=";".join(_FIELDS))
            made[key] = str(wrapper["items"][0]["filter"])
        return made[key]

    def total(self, path: str, filter_id: str, **params: Any) -> int:
        """Count a list. The built-in filter `total` would hide the API's requests for a pause."""
        wrapper, response = self.call_site(path, filter=filter_id, pagesize=0, **params)
        if "total" not in wrapper:
            raise Missed(Reason.NOT_UNDERSTOOD, response.url, "it holds no total")
        return int(wrapper["total"])

    def parse(self, response: Response) -> Any:
        if response.is_transient:
            wait = max(response.retry_after(), REPEAT_AFTER)
            raise Unavailable(response.url, f"HTTP {response.status}", wait=wait)
        if response.body.startswith(b"\x1f\x8b"):  # A proxy has dropped Content-Encoding.
            most_bytes = self._settings.max_reply_bytes
            with suppress(zlib.error):
                body = zlib.decompressobj(wbits=31).decompress(response.body, most_bytes)
                text = self._settings.without_secrets(body.decode(errors="replace"))
                response.body = text.encode()
        return super().parse(response)

    def check(self, result: ApiResult) -> None:
        wrapper, response = result
        if not isinstance(wrapper, dict) or not {"items", "total", "error_id"} & set(wrapper):
            raise Unavailable(response.url, "the reply is not the Stack Exchange API's")
        if seconds := wrapper.get("backoff"):
            hold(self.http, response.url, seconds + _BACK_OFF_MARGIN, "the API asks for a pause")
        if "error_id" in wrapper:
            raise self._error(wrapper, response)

    def _error(self, wrapper: Item, response: Response) -> ThreadsliceError:
        number, message = wrapper["error_id"], str(wrapper.get("error_message"))
        if number == 502:
            return self._throttled(message, response)
        if number >= 500:
            return Unavailable(response.url, message, wait=REPEAT_AFTER)
        if number in _KEY_ERRORS or re.search(r"\bkey\b", message):
            fault = "refused api_key" if self._settings.api_key else "asks for an api_key"
            return SourceError(f"Stack Exchange {fault} ({message}). {WHERE_KEYS_ARE}.")
        if re.search(r"\bsite\b", message):
            return SourceError(
                f"Stack Exchange has no site {self._settings.site!r}. Take the name from its "
                "address, as in beer for beer.stackexchange.com."
            )
        return Missed(Reason.REFUSED, response.url, message)

    def _throttled(self, message: str, response: Response) -> ThreadsliceError:
        if "backoff" in message:
            return Unavailable(response.url, message, wait=REPEAT_AFTER)
        found = re.search(r"(\d+) seconds", message)
        why = "the API's quota is spent"
        if not self._settings.api_key:
            why += f" (an api_key gives 10,000 calls a day, not 300. {WHERE_KEYS_ARE})"
        return spent(self.http, response.url, int(found[1]) + 1 if found else _UNKNOWN_BAN, why)
