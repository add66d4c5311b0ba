"""The config keys of a Disqus source."""

import os
import re
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, SecretStr, model_validator

from harvesters.kit.input_files import FileSettings
from slicecore.records import Forum, Meta
from slicecore.settings import WebAddress


def _short_name(text: str) -> str:
    found = re.fullmatch(r"(?:https?://)?([\w-]+)(?:\.disqus\.com/?)?", text.strip().lower())
    if not found:
        raise ValueError(f"{text!r} is not a forum's short name, as myblog is in myblog.disqus.com")
    return found[1]


class DisqusSettings(FileSettings):
    forum: Annotated[str, AfterValidator(_short_name)] | None = None
    """The short name, as in `NAME.disqus.com`."""
    api_key: SecretStr | None = None
    """The application's public key, which Disqus may refuse by domain."""
    api_secret: SecretStr | None = None
    """The secret key, from <https://disqus.com/api/applications/>."""
    base_url: WebAddress = "https://disqus.com/"
    """A mirror of the API."""

    scope = ("forum",)

    def wants(self, forums: list[Forum], meta: Meta) -> bool:
        return not self.forum or any(each.id.lower() == self.forum.lower() for each in forums)

    @model_validator(mode="after")
    def _has_route(self) -> Self:
        if not self.files and not self.forum:
            raise ValueError("give either files, or forum with api_secret or api_key")
        return self

    @classmethod
    def from_target(cls, target: str) -> dict[str, Any]:
        names = {"api_key": "DISQUS_KEY", "api_secret": "DISQUS_SECRET"}
        keys = {key: f"${{{name}}}" for key, name in names.items() if name in os.environ}
        return {"forum": _short_name(target.partition(":")[2])} | keys

    @property
    def api_root(self) -> str:
        root = self.base_url.rstrip("/")
        return f"{root}/" if urlsplit(root).path else f"{root}/api/3.0/"
