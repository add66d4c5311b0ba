"""The base of clients for JSON APIs."""

from collections.abc import Container, Mapping
from typing import Any, ClassVar, NamedTuple

from harvesters.kit.quota import mind_rate_limit
from slicecore.errors import Missed, Unavailable
from slicecore.http.client import Client
from slicecore.http.messages import Request, Response
from slicecore.urls import with_query


class ApiResult(NamedTuple):
    """A call's parsed JSON, and the response for posts to cite."""

    data: Any
    response: Response


class ApiClient:
    """Calls a JSON API and obeys its `X-RateLimit` headers.

    A subclass overrides `check` to turn the API's own errors into ours.
    """

    # The failing statuses whose JSON body says what went wrong. `check` gets to read those.
    error_statuses: ClassVar[Container[int]] = ()
    # Whether `check` also handles redirects, 408, 429 and 5xx, in place of the HTTP client.
    raw: ClassVar[bool] = False
    obeys_robots: ClassVar[bool] = False

    def __init__(
        self, http: Client, base_url: str, secret_params: Mapping[str, str] | None = None
    ) -> None:
        """`secret_params` are sent with every call, and reach no log or capture."""
        self.http = http
        self._base_url = base_url.rstrip("/")
        self._secret_params = dict(secret_params or {})

    def call(self, path: str, **params: Any) -> ApiResult:
        """Get a path under the base URL. Parameters that are None are left out."""
        url = with_query(f"{self._base_url}/{path}", params)
        response = self._send(Request(url, secret_params=self._secret_params))
        result = ApiResult(self.parse(response), response)
        self.check(result)
        return result

    def parse(self, response: Response) -> Any:
        """Return the response's JSON. Raise if it has none, or an unexpected status."""
        if response.status not in self.error_statuses:
            response.expect_ok()
        return response.json()

    def check(self, result: ApiResult) -> None:
        """Raise if the API reports an error. `quota.spent` makes the one for a spent quota."""

    def _send(self, request: Request) -> Response:
        earlier = len(self.http.replies)
        try:
            response = self.http.send(request, robots=self.obeys_robots, raw=self.raw)
        except (Unavailable, Missed):
            # The HTTP client raises on a 429, whose headers say when the limit is reset.
            for refusal in self.http.replies[earlier:][-1:]:
                mind_rate_limit(self.http, refusal)
            raise
        mind_rate_limit(self.http, response)
        return response
