"""The config keys of a Stack Exchange source."""

import re
from typing import Any, Self

from pydantic import SecretStr, field_validator, model_validator

from harvesters.kit.input_files import FileSettings
from harvesters.stackexchange.sites import site_in
from slicecore.records import Forum, Meta
from slicecore.settings import Names, WebAddress

ALL = "all"


class StackExchangeSettings(FileSettings):
    site: str | None = None
    """Such as `beer`, or `all`."""
    tags: Names = []
    """Keep the questions with any of these tags. Synonyms do not count."""
    api_key: SecretStr | None = None
    """From <https://stackapps.com/>. It allows 10,000 calls a day, not 300."""
    base_url: WebAddress = "https://api.stackexchange.com/2.3"
    """A mirror of the API."""

    identity = ("site",)
    scope = ("tags",)

    @field_validator("site")
    @classmethod
    def _short_name(cls, given: str | None) -> str | None:
        site = given and (site_in(given) or given.strip().lower())
        if site is not None and not re.fullmatch(r"[a-z0-9][a-z0-9.-]*", site):
            raise ValueError(f"{given!r} is no site: write it as in beer or beer.stackexchange.com")
        return site

    @field_validator("tags")
    @classmethod
    def _bare_tags(cls, given: list[str]) -> list[str]:
        return sorted({tag.strip("[]<> ").lower() for tag in given})

    @model_validator(mode="after")
    def _has_a_route(self) -> Self:
        if not self.site and not self.files:
            raise ValueError("give a site, as in site: beer, or a data dump under files")
        return self

    @classmethod
    def from_target(cls, target: str) -> dict[str, Any]:
        return {"site": target.partition(":")[2]}

    def wants_tags(self, tags: list[str]) -> bool:
        return not self.tags or any(tag in self.tags for tag in tags)

    def wants(self, forums: list[Forum], meta: Meta) -> bool:
        return self.wants_tags(meta.get("tags", []))
