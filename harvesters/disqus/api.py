"""One call to the Disqus API, and what its error codes mean."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

import orjson

from harvesters.disqus.records import Fields, scrubbed
from harvesters.disqus.settings import DisqusSettings
from harvesters.kit.quota import server_time, spent, until_reset
from slicecore.errors import Missed, SourceError, Unavailable
from slicecore.http.client import Client
from slicecore.http.messages import Request, Response, admit_json_reply
from slicecore.records import Reason

PAGE = 100
_HOUR = 3600
_BAD_ARGUMENT, _NOT_FOUND = 2, 8
_BAD_KEY = (5, 9, 11, 18)
_QUOTA_SPENT = (13, 14)
_PASSING = (15, 16)
_GET_A_KEY = (
    "Set `api_key` (for a target, the variable DISQUS_KEY) to the public key of an application "
    "from https://disqus.com/api/applications/."
)


@dataclass(slots=True)
class Page:
    url: str
    items: list[Fields]
    next_cursor: str | None


def call(http: Client, settings: DisqusSettings, resource: str, params: dict[str, Any]) -> Page:
    key = settings.api_key.get_secret_value().strip() if settings.api_key else ""
    if not key:
        raise SourceError(f"Disqus needs a key. {_GET_A_KEY}")
    query = {name: value for name, value in params.items() if value is not None} | {"limit": PAGE}
    url = f"{settings.api_root}{resource}.json?{urlencode(query, doseq=True)}"
    # Raw, because the code in the body and not the status says what went wrong.
    reply = http.send(Request(url, secret_params={"api_key": key}), raw=True)
    data = _captured_without_addresses(http, reply)
    if data["code"]:
        raise _failure(
            http, reply, data["code"], str(data.get("response")).replace(key, "***")[:200]
        )
    items, cursor = data.get("response"), data.get("cursor") or {}
    if not isinstance(items, list) or not all(isinstance(i, dict) and i.get("id") for i in items):
        raise Missed(Reason.NOT_UNDERSTOOD, url, "the reply holds no list: check `base_url`")
    # `next` is filled in on the last page too.
    return Page(url, items, str(cursor.get("next")) if cursor.get("hasNext") else None)


def _captured_without_addresses(http: Client, reply: Response) -> Fields:
    """A reply that cannot be parsed cannot be cleaned either, so it is not captured."""
    http.replies.remove(reply)
    admit_json_reply(reply)
    try:
        data = scrubbed(orjson.loads(reply.body))
        reply.body = orjson.dumps(data)
    except (orjson.JSONDecodeError, orjson.JSONEncodeError, RecursionError):
        data = None
    if isinstance(data, dict) and "code" in data:
        http.replies.append(reply)
        return data
    detail = f"HTTP {reply.status}, and the reply is not the API's"
    if 300 <= reply.status < 500 and reply.status not in (408, 429):
        raise Missed(Reason.REFUSED, reply.url, f"{detail}: check `base_url`")
    raise Unavailable(reply.url, detail, wait=reply.retry_after())


def _failure(http: Client, reply: Response, code: object, words: str) -> Exception:
    if code in _QUOTA_SPENT:
        wait = until_reset(reply) or reply.retry_after() or _HOUR + 1 - server_time(reply) % _HOUR
        return spent(http, reply.url, min(wait, _HOUR + 1), "the Disqus quota is spent")
    if code in _BAD_KEY:
        return SourceError(f"Disqus refuses the key ({words}). {_GET_A_KEY}")
    if code in _PASSING:
        return Unavailable(reply.url, f"code {code}: {words}")
    reason = Reason.NOT_FOUND if code in (_BAD_ARGUMENT, _NOT_FOUND) else Reason.REFUSED
    return Missed(reason, reply.url, f"code {code}: {words}")
