"""The config keys of a list archive."""

from typing import Self

from pydantic import model_validator

from harvesters.mail.settings import MailSettings
from slicecore.records import Forum, Meta
from slicecore.settings import Many, WebAddress


class ListSettings(MailSettings):
    url: WebAddress | None = None
    """The address of a list, or of its server."""
    include_forums: Many[str] = []
    """The lists to read, named as in their addresses."""
    exclude_forums: Many[str] = []
    """The lists to leave out."""

    identity = ("url",)
    scope = ("include_forums", "exclude_forums")

    @model_validator(mode="after")
    def _has_route(self) -> Self:
        if not self.url and not self.files:
            raise ValueError("give the url of a list or of its server, or else files")
        if self.groups:
            raise ValueError("groups is for Usenet: choose lists with include_forums")
        return self

    def wants_group(self, group: str) -> bool:
        if group in map(str.lower, self.exclude_forums):
            return False
        return not self.include_forums or group in map(str.lower, self.include_forums)

    def wants(self, forums: list[Forum], meta: Meta) -> bool:
        return any(self.wants_group(forum.id) for forum in forums)
