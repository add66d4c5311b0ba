"""What the adapters of self-hosted sites share: their settings, their client and their pages."""

import json
import re
from typing import Any, Self

from pydantic import model_validator

from harvesters.kit.api import ApiClient
from slicecore import limits
from slicecore.errors import Missed
from slicecore.http.client import Client
from slicecore.http.messages import Response
from slicecore.markup import parse_html
from slicecore.records import Reason
from slicecore.settings import SourceSettings, WebAddress

_ASSIGNMENT = re.compile(rb"\A\s*window\.\w+\s*=")  # Newer NodeBB assigns its data to a variable.


class LiveSettings(SourceSettings):
    """The settings of a source that has no files to read in place of its site."""

    @model_validator(mode="after")
    def _has_no_files(self) -> Self:
        if self.files:
            raise ValueError(f"the type {self.type} reads no files: take `files` out")
        return self


class SiteSettings(LiveSettings):
    url: WebAddress
    """The site, or a part of it."""

    identity = ("url",)

    @classmethod
    def from_target(cls, target: str) -> dict[str, Any]:
        url = target.partition(":")[2]
        return {"name": url.rpartition("://")[2].rstrip("/"), "url": url}


class SiteApi(ApiClient):
    """An API that comes with a site's software. The owner may not want it read, so robots.txt
    governs it.
    """

    obeys_robots = True

    def parse(self, response: Response) -> Any:
        if response.status in (401, 403):
            detail = f"HTTP {response.status}: this part of the API is closed to guests"
            raise Missed(Reason.LOGIN, response.url, detail)
        return super().parse(response)


def values_at(response: Response, xpath: str) -> list[str]:
    """Return the attributes or texts that an XPath selects in a page."""
    found: Any = parse_html(response.text()).xpath(xpath)
    return [str(value) for value in found]


def embedded_json(response: Response, script_id: str) -> Any:
    """Return the data of a page's `<script>` with this id. Raise `Missed` if it is not whole."""
    text = "".join(values_at(response, f"(//script[@id='{script_id}'])[1]/text()")).encode()
    limits.admit_json(text)
    try:
        return json.loads(_ASSIGNMENT.sub(b"", text))
    except (ValueError, RecursionError):
        detail = f"the data in its script {script_id} is missing or cut off"
        raise Missed(Reason.NOT_UNDERSTOOD, response.url, detail) from None


def picked(item: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: item[name] for name in names if item.get(name) is not None}


def is_standing(http: Client, url: str) -> bool:
    """Return whether a site still has the post at this address, if only for its members."""
    if not http.allows(url):
        return False
    response = http.get(url)
    return response.status not in (404, 410)
