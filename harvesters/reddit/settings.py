"""The config keys of a Reddit source."""

import re
from typing import Any, Literal, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from harvesters.kit.input_files import FileSettings
from slicecore.records import Forum, Meta
from slicecore.settings import Choice, Names, WebAddress

WHERE_KEYS_ARE = (
    "They are shown at https://www.reddit.com/prefs/apps. Without both, Arctic Shift is used"
)
_SUBREDDIT = re.compile(r"(?:(?:https?://)?[\w.]*reddit\.com(?=/r/))?/?(?:r/)?(\w[\w.:-]*)/?")


class RedditSettings(FileSettings):
    subreddits: Names = []
    """Their names. With `files`, the default is all."""
    api: Choice[Literal["arctic-shift", "reddit"]] | None = None
    """The default is `reddit` if there are keys."""
    base_url: WebAddress | None = None
    """A mirror of the chosen API."""
    client_id: SecretStr | None = None
    """A Reddit app's id, from <https://www.reddit.com/prefs/apps>."""
    client_secret: SecretStr | None = None
    """That app's secret."""
    user_agent: str | None = Field(default=None, min_length=7)
    """The default has the form that Reddit asks for, given `contact: /u/name`."""
    max_id_requests: int = Field(default=20_000, ge=0)
    """The longest search by id that may run."""

    scope = ("subreddits",)

    @field_validator("subreddits")
    @classmethod
    def _bare_names(cls, given: list[str]) -> list[str]:
        names = sorted({_subreddit(name) for name in given})
        return [] if "all" in names else names

    @model_validator(mode="after")
    def _route_is_usable(self) -> Self:
        if self.route != "files" and not self.subreddits:
            raise ValueError(
                "name the subreddits, as in subreddits: [science]. "
                "All of Reddit can only be read from dumps, under files"
            )
        missing = [key for key in ("client_id", "client_secret") if not getattr(self, key)]
        if self.route == "reddit" and missing:
            raise ValueError(f"Reddit's API needs {' and '.join(missing)}. {WHERE_KEYS_ARE}")
        return self

    @property
    def route(self) -> str:
        if self.files:
            return "files"
        return self.api or ("reddit" if self.client_id or self.client_secret else "arctic-shift")

    @classmethod
    def from_target(cls, target: str) -> dict[str, Any]:
        names = re.split("[,+]", target.partition(":")[2])
        return {"subreddits": [_subreddit(name) for name in names]}

    def wants(self, forums: list[Forum], meta: Meta) -> bool:
        return not self.subreddits or any(forum.id.lower() in self.subreddits for forum in forums)

    def stored(self) -> dict[str, Any]:
        kept = super().stored()
        kept.pop("max_id_requests", None)
        kept.pop("user_agent", None)
        return kept | {"route": self.route}


def _subreddit(name: str) -> str:
    found = _SUBREDDIT.fullmatch(name.strip().lower())
    if not found:
        raise ValueError(f"{name!r} is no subreddit's name: write it as in science or r/science")
    return found[1]
