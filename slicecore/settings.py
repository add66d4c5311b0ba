"""The settings that every source has. An adapter subclasses them to add its own."""

import re
from ipaddress import ip_network
from math import ceil
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar
from urllib.parse import urlsplit
from zoneinfo import available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationInfo,
    model_validator,
)

from slicecore.files import matching, unread_links, walk
from slicecore.records import Forum, Meta

T = TypeVar("T")


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | Path) else value


def _names(value: object) -> object:
    return value.replace(",", " ").replace(";", " ").split() if isinstance(value, str) else value


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return (folder / path.expanduser()).resolve()


def _expand(patterns: list[Path]) -> list[Path]:
    found: list[Path] = []
    for pattern in patterns:
        hits = matching(pattern)
        if not hits:
            raise ValueError(f"no file matches {pattern}; paths are relative to the config file")
        found += hits
    if problem := next(unread_links(found), None):
        raise ValueError(problem)
    return list(dict.fromkeys(found))


def _zone(name: str) -> str:
    for known in available_timezones():
        if known.lower() == name.strip().replace(" ", "_").lower():
            return known
    raise ValueError(
        f"unknown time zone {name!r}: use a name such as Europe/Berlin or UTC, "
        "or Etc/GMT-10 for a fixed ten hours east of UTC"
    )


def _web_address(url: str) -> str:
    url = url.strip() if "://" in url else f"https://{url.strip()}"
    parts = urlsplit(url)
    if parts.username:
        raise ValueError("the address holds a login, which would be stored: take it out")
    if parts.scheme not in ("http", "https") or not parts.hostname or " " in parts.netloc:
        raise ValueError(f"{url!r} is not a web address such as https://forum.example/")
    _ = parts.port  # Raises on a port that is no number.
    return parts._replace(netloc=parts.netloc.lower(), path=parts.path or "/").geturl()


def _range_or_host(text: str) -> str:
    if re.fullmatch(r"(?![\d.]+$)[\w.-]+", text := text.strip().lower()):
        return text
    try:
        return str(ip_network(text, strict=False))
    except ValueError:
        raise ValueError(f"{text!r} is no range such as 10.0.0.0/8, and no host name") from None


Ranges = Annotated[list[Annotated[str, AfterValidator(_range_or_host)]], BeforeValidator(_names)]
Many = Annotated[list[T], BeforeValidator(_listed)]
Names = Annotated[list[str], BeforeValidator(_names)]
Choice = Annotated[T, BeforeValidator(_lower)]
LocalPath = Annotated[Path, AfterValidator(_beside_config)]
Files = Annotated[Many[LocalPath], AfterValidator(_expand)]
ZoneName = Annotated[str, AfterValidator(_zone)]
WebAddress = Annotated[str, AfterValidator(_web_address)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class NetworkSettings(Settings):
    """How to treat hosts. Given at the top of a config, these are every source's defaults."""

    contact: str | None = None
    """Goes into the User-Agent, so that site owners can reach you."""
    delay: float = Field(default=1.0, ge=0, allow_inf_nan=False)
    """Seconds between requests to a host, or its Crawl-delay if that is longer."""
    concurrency: int = Field(default=1, ge=1, le=16)
    """Requests at once to one host, up to 16."""
    timeout: float = Field(default=60.0, gt=0, le=86400)
    """Seconds for a whole reply."""
    retries: int = Field(default=5, ge=0)
    """Further tries after a passing fault."""
    max_reply_mb: float = Field(default=20.0, gt=0, allow_inf_nan=False)
    """The largest reply, unpacked."""
    media: Choice[Literal["none", "attachments", "images"]] = "none"
    """Which attachments and images to take."""
    max_file_mb: float = Field(default=250.0, ge=0.001, allow_inf_nan=False)
    """The largest attachment or image."""
    max_media_gb: float = Field(default=10.0, gt=0, allow_inf_nan=False)
    """The budget for all the snapshot's attachments and images."""
    proxy: SecretStr | None = None
    """An HTTP or SOCKS proxy's URL. The default is the environment's."""
    allow_private: Ranges = []
    """Private ranges or hosts that links may lead to."""
    endpoints: dict[str, WebAddress] = {}
    """Other addresses for outside services, such as `{wayback: URL}`."""

    @property
    def max_reply_bytes(self) -> int:
        return ceil(self.max_reply_mb * 2**20)


class SourceSettings(NetworkSettings):
    """The settings of one source. Declare keys as `SecretStr`, which is never stored or shown."""

    name: str = Field(min_length=1)
    """Its name in the snapshot."""
    type: Choice[str]
    """The kind of source."""
    files: Files = []
    """Paths, folders or globs to read in place of the live site."""
    cookies: LocalPath | None = None
    """A Netscape `cookies.txt`, for a site that you are a member of."""
    robots: Choice[Literal["obey", "ignore"]] = "obey"
    """Ignore robots.txt only where the owner has agreed."""
    robots_reason: str | None = None
    """Who agreed, and when. `robots: ignore` needs it."""
    topic: LocalPath | None = None
    """A file of examples. Only the threads on that topic are kept."""
    thorough: bool = False
    """Open every thread that may be wanted, whatever that costs."""
    mined: bool = False
    """`url` came from strangers, so the address guard does not trust it."""

    # The settings that name the site. Two sites' ids collide, so these cannot change.
    identity: ClassVar[tuple[str, ...]] = ()
    # The settings that choose among the site's threads, as `wants` applies them.
    scope: ClassVar[tuple[str, ...]] = ()
    # Whether the site has all that its files have, so that a source may turn from them to it.
    site_replaces_files: ClassVar[bool] = True

    @model_validator(mode="after")
    def _reason_given(self) -> Self:
        if self.robots == "ignore" and not self.robots_reason:
            raise ValueError("robots: ignore needs robots_reason, such as who agreed and when")
        return self

    @classmethod
    def from_target(cls, target: str) -> dict[str, Any]:
        """Return the keys that a command-line target such as `reddit:science` stands for."""
        raise ValueError(f"{target!r} has no short form: name this source in a config file")

    def paths(self) -> list[Path]:
        """Return `files`, with each folder replaced by the files under it."""
        return list(walk(self.files))

    def wants(self, forums: list[Forum], meta: Meta) -> bool:
        """Return whether `scope` includes a thread, given its forums up to the top and its meta."""
        return True

    def narrowed_from(self, old: dict[str, Any]) -> str | None:
        """Say how these settings ask for less than `old`, apart from `scope` and `files`.

        Any other list is taken to name what is wanted, and an empty one to want everything.
        """
        new = self.stored()
        for key in sorted(type(self).model_fields.keys() - {"files", *self.scope}):
            before, now = old.get(key), new.get(key)
            if isinstance(now, list) and (not before or any(each not in now for each in before)):
                return f"{key} was {before or 'not set'}"
        return None

    def secrets(self) -> list[str]:
        return [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]

    def without_secrets(self, text: str) -> str:
        """Return the text with each of the source's keys and passwords replaced by stars."""
        for secret in filter(None, self.secrets()):
            text = text.replace(secret, "***")
        return text

    def stored(self) -> dict[str, Any]:
        """Return the settings that shape the result. If they change, the source is read again."""
        secret = {key for key, value in self if isinstance(value, SecretStr)}
        conduct = {
            *NetworkSettings.model_fields,
            "cookies",
            "robots",
            "robots_reason",
            "mined",
            "topic",
            "thorough",
        }
        return self.model_dump(mode="json", exclude=secret | conduct, exclude_defaults=True)
