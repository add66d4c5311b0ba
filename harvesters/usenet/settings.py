"""The config keys of a Usenet source."""

import os
import re
import ssl
from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator
from w3lib.encoding import resolve_encoding

from harvesters.kit.input_files import FileSettings
from slicecore.records import Forum, Meta
from slicecore.settings import Choice, LocalPath, Names

_SECURE_SCHEMES = ("snews", "nntps")
_SECURE_PORTS = (563, 443)


def _server(text: str) -> str:
    parts = urlsplit(text.strip() if "://" in text else f"news://{text.strip()}")
    if parts.username:
        raise ValueError("the address holds a login, which would be stored: use username, password")
    is_news = parts.scheme in ("news", "nntp", *_SECURE_SCHEMES)
    if not is_news or not parts.hostname or " " in parts.netloc or parts.path.strip("/"):
        raise ValueError(f"{text!r} is not a server such as news.example.org:563, with no group")
    _ = parts.port, parts.hostname.encode("idna")  # These raise on a malformed one.
    return f"{parts.scheme}://{parts.netloc.lower()}"


def _groups(names: list[str]) -> list[str]:
    for name in names:
        if not re.fullmatch(r"!?[^\s\0!,\[\]\\]{1,400}", name.strip()):
            raise ValueError(f"{name!r} is not a group such as comp.lang.lisp or comp.lang.*")
    return [name.strip().lower() for name in names]


def _encoding(name: str) -> str:
    if not (known := resolve_encoding(name)):
        raise ValueError(f"unknown encoding {name!r}: use one such as koi8-r or windows-1251")
    return known


def _certificates(path: Path) -> Path:
    try:
        ssl.create_default_context(cafile=path)
    except OSError as error:
        raise ValueError(f"{path} is no file of PEM certificates ({error.strerror})") from None
    return path


def _one_line(secret: SecretStr) -> SecretStr:
    if not secret.get_secret_value().isprintable():
        raise ValueError("it holds a line break or a control character: take that out")
    return secret


def _tls(value: object) -> object:
    switches = {
        "true": "required",
        "yes": "required",
        "on": "required",
        "false": "off",
        "no": "off",
    }
    return switches.get(str(value).strip().lower(), value)


_Login = Annotated[SecretStr, AfterValidator(_one_line)]
_Tls = Annotated[Choice[Literal["auto", "required", "starttls", "off"]], BeforeValidator(_tls)]


class UsenetSettings(FileSettings):
    server: Annotated[str, AfterValidator(_server)] | None = None
    port: int | None = Field(None, ge=1, le=65535)
    groups: Annotated[Names, AfterValidator(_groups)] = []
    username: _Login | None = None
    password: _Login | None = None
    tls: _Tls = "auto"
    ca_file: Annotated[LocalPath, AfterValidator(_certificates)] | None = None
    encoding: Annotated[str, AfterValidator(_encoding)] = "cp1252"

    scope = ("groups",)

    @model_validator(mode="after")
    def _one_route(self) -> Self:
        if bool(self.files) == bool(self.server):
            raise ValueError("give either files, or server and groups")
        if self.server and not self.patterns:
            raise ValueError("groups is missing: name some, such as [comp.lang.lisp, 'sci.*']")
        if bool(self.username) != bool(self.password):
            raise ValueError("give both username and password, or neither")
        return self

    @classmethod
    def from_target(cls, target: str) -> dict[str, Any]:
        found = re.fullmatch(r"(\w+://[^/]+)/([^/]+)/?", target)
        if not found:
            raise ValueError("name a server and a group, as in news://news.example.org/comp.lang.c")
        keys = {"server": _server(found[1]), "groups": unquote(found[2])}
        # The login is for one server, and a target can name any.
        if os.environ.get("NNTPSERVER", "").lower() == urlsplit(found[1]).hostname:
            names = {"username": "NNTP_USER", "password": "NNTP_PASSWORD"}
            keys |= {key: f"${{{name}}}" for key, name in names.items() if name in os.environ}
        return keys

    @property
    def address(self) -> tuple[str, int]:
        parts = urlsplit(self.server or "")
        is_secure = parts.scheme in _SECURE_SCHEMES or self.tls == "required"
        return parts.hostname or "", self.port or parts.port or (563 if is_secure else 119)

    @property
    def host(self) -> str:
        return "{}:{}".format(*self.address)

    @property
    def starts_with_tls(self) -> bool:
        if self.tls == "required":
            return self.address[1] != 119
        is_secure = str(self.server).startswith(_SECURE_SCHEMES) or self.address[1] in _SECURE_PORTS
        return self.tls == "auto" and is_secure

    @property
    def patterns(self) -> list[str]:
        return [name for name in self.groups if not name.startswith("!")]

    def patterns_matching(self, groups: Collection[str]) -> list[str]:
        """A message of no group, given as "", passes for one of any."""
        return [p for p in self.patterns if any(not g or fnmatchcase(g, p) for g in groups)]

    def wants_group(self, group: str) -> bool:
        """As in NNTP's wildcards, the last pattern that matches decides."""
        for pattern in reversed(self.groups):
            if fnmatchcase(group, pattern.removeprefix("!")):
                return not pattern.startswith("!")
        return not self.patterns

    def wants(self, forums: list[Forum], meta: Meta) -> bool:
        """Mail that names no group is filed under the source's name, whatever `groups` says."""
        return any(forum.id == self.name or self.wants_group(forum.id) for forum in forums)
