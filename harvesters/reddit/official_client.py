"""praw, with every request sent through our client."""

import threading
from base64 import b64encode
from typing import Any
from urllib.parse import quote

import praw
import prawcore
import requests
from pydantic import SecretStr

from harvesters.kit.api import ApiResult
from harvesters.kit.quota import mind_rate_limit
from harvesters.reddit.settings import WHERE_KEYS_ARE, RedditSettings
from harvesters.reddit.things import SITE, Thing, base36, checked
from slicecore import __version__
from slicecore.errors import Missed, SourceError, Unavailable
from slicecore.http.client import Client
from slicecore.http.messages import Request
from slicecore.records import Reason
from slicecore.urls import with_params

_OAUTH_URL = "https://oauth.reddit.com/"
_TOKEN_PATH = "/api/v1/access_token"
_REASONS = {302: Reason.NOT_FOUND, 301: Reason.NOT_FOUND, 404: Reason.NOT_FOUND}


class OfficialClient:
    """Calls Reddit's API. A source has one client, so that its tasks share a token."""

    def __init__(self, settings: RedditSettings) -> None:
        self.url = (settings.base_url or _OAUTH_URL).rstrip("/") + "/"
        agent = settings.user_agent or _user_agent(settings.contact)
        self.names_its_user = "u/" in agent
        self._session = _Session()
        self._reddit = praw.Reddit(
            client_id=_revealed(settings.client_id),
            client_secret=_revealed(settings.client_secret),
            user_agent=agent,
            oauth_url=self.url,
            reddit_url=(settings.base_url or SITE).rstrip("/"),
            check_for_updates=False,
            check_for_async=False,
            requestor_kwargs={"session": self._session},
        )
        self._reddit.read_only = True  # Whatever a praw.ini nearby says.

    def call(self, http: Client, path: str, data: Any = None, **params: Any) -> ApiResult:
        self._session.task.http = http
        given = {name: value for name, value in params.items() if value is not None}
        try:
            method = "POST" if data else "GET"
            parsed = self._reddit.request(method=method, path=path, params=given, data=data)
        except prawcore.RequestException as wrapped:
            raise wrapped.original_exception from None
        except prawcore.OAuthException as refusal:
            raise _refused_keys(str(refusal.error)) from None
        except prawcore.BadJSON:
            raise Unavailable(self.url + path, "the reply is no JSON") from None
        except prawcore.ResponseException as refusal:
            status = refusal.response.status_code
            if status == 401:
                raise _refused_keys("HTTP 401") from None
            reason = _REASONS.get(status, Reason.REFUSED)
            raise Missed(reason, self.url + path, f"HTTP {status}") from None
        return ApiResult(parsed, self._session.task.response)

    def submissions(self, http: Client, numbers: list[int]) -> ApiResult:
        """Look up as many as 100 submissions. Those that do not exist are left out."""
        names = ",".join(f"t3_{base36(number)}" for number in numbers)
        listing, response = self.call(http, "api/info/", id=names)
        return ApiResult(submissions_in(listing), response)


def submissions_in(listing: Any) -> list[Thing]:
    return [checked(node["data"]) for node in listing["data"]["children"] if node["kind"] == "t3"]


class _Session:
    """What prawcore needs of a `requests.Session`.

    Temporary failures and rate limits are raised past prawcore, which would sleep and retry.
    """

    def __init__(self) -> None:
        self.headers: dict[str, str] = {}
        self.task = threading.local()

    def request(self, method: str, url: str, **options: Any) -> requests.Response:
        http: Client = self.task.http
        headers = self.headers | options["headers"]
        if login := options.get("auth"):
            headers["Authorization"] = f"Basic {b64encode(':'.join(login).encode()).decode()}"
        params = {name: str(value) for name, value in (options.get("params") or {}).items()}
        request = Request(with_params(url, params), method.upper(), headers, data=options["data"])
        response = http.send(request, raw=True)
        if url.endswith(_TOKEN_PATH):
            http.replies.remove(response)
        self.task.response = response
        mind_rate_limit(http, response)
        if response.is_transient:
            raise Unavailable(response.url, f"HTTP {response.status}", wait=response.retry_after())
        if url.endswith(_TOKEN_PATH) and response.status != 200:
            raise _refused_keys(f"HTTP {response.status}")
        if url.endswith(_TOKEN_PATH):
            response.json()  # Raises on a page in its place, which prawcore does not expect.
        answer = requests.Response()
        answer.status_code, answer.url, answer._content = response.status, url, response.body
        answer.headers["location"] = response.header("Location") or "/"
        if response.status == 401:  # prawcore goes by this header, and fails without it.
            answer.headers["www-authenticate"] = 'Bearer error="invalid_token"'
        return answer

    def close(self) -> None:
        """The connections are the run's."""


def _user_agent(contact: str | None) -> str:
    """Name the platform, app, version and user, as Reddit's rules ask."""
    user = f" (by {quote(contact, safe=' @:/+')})" if contact else ""
    return f"python:threadslice:v{__version__}{user}"


def _refused_keys(why: str) -> SourceError:
    return SourceError(f"Reddit refused client_id and client_secret ({why}). {WHERE_KEYS_ARE}.")


def _revealed(key: SecretStr | None) -> str | None:
    return key.get_secret_value() if key else None
