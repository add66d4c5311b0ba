"""The config keys of a New York Times source."""

import os
from typing import Any

from pydantic import Field, SecretStr

from harvesters.kit.input_files import FileSettings
from slicecore.settings import WebAddress
from slicecore.urls import host_of

_OWN_HOST = "api.nytimes.com"
_OWN_DELAY = 12.0  # Five calls a minute.


class NytSettings(FileSettings):
    api_key: SecretStr | None = None
    """A key for the Archive API, from <https://developer.nytimes.com/>."""
    base_url: WebAddress = f"https://{_OWN_HOST}/"
    """A mirror of the API. Without `files`, it is asked for comments too."""
    # A month of articles is about 20 MB.
    max_reply_mb: float = Field(default=60.0, gt=0, allow_inf_nan=False)
    """It is higher here, since a month of articles is about 20 MB."""

    site_replaces_files = False  # The API has no comments.

    @classmethod
    def from_target(cls, target: str) -> dict[str, Any]:
        if target.partition(":")[2].lower() not in ("", "all"):
            raise ValueError("write nyt:all, since the API lists only whole months")
        return {"api_key": "${NYT_KEY}"} if "NYT_KEY" in os.environ else {}

    @property
    def host(self) -> str:
        return host_of(self.base_url)

    @property
    def is_mirror(self) -> bool:
        return self.host != _OWN_HOST

    @property
    def uses_api(self) -> bool:
        return bool(self.api_key) or self.is_mirror or not self.files

    @property
    def serves_comments(self) -> bool:
        return self.is_mirror and not self.files

    @property
    def spacing(self) -> float:
        return self.delay if self.is_mirror else max(self.delay, _OWN_DELAY)

    def url_of(self, path: str) -> str:
        return f"{self.base_url.partition('/svc')[0].rstrip('/')}/svc/{path}"
