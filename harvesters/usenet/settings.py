"""The config keys of a Usenet source."""

import os
import re
import ssl
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from harvesters.mail.settings import MailSettings
from slicecore.settings import Choice, LocalPath

_SECURE_SCHEMES = ("snews", "nntps")
_PLAIN_PORT = 119
_TLS_PORT = 563
_SECURE_PORTS = (_TLS_PORT, 443)
_TLS_SWITCHES = {
    "true": "required",
    "yes": "required",
    "on": "required",
    "false": "off",
    "no": "off",
}


def _server(text: str) -> str:
    parts = urlsplit(text.strip() if "://" in text else f"news://{text.strip()}")
    if parts.username:
        raise ValueError("the address holds a login, which would be stored: use username, password")
    is_news = parts.scheme in ("news", "nntp", *_SECURE_SCHEMES)
    if not is_news or not parts.hostname or " " in parts.netloc or parts.path.strip("/"):
        raise ValueError(f"{text!r} is not a server such as news.example.org:563, with no group")
    _ = parts.port, parts.hostname.encode("idna")  # These raise on a malformed one.
    return f"{parts.scheme}://{parts.netloc.lower()}"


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
    return _TLS_SWITCHES.get(str(value).strip().lower(), value)


_Login = Annotated[SecretStr, AfterValidator(_one_line)]
_Tls = Annotated[Choice[Literal["auto", "required", "starttls", "off"]], BeforeValidator(_tls)]


class UsenetSettings(MailSettings):
    server: Annotated[str, AfterValidator(_server)] | None = None
    """`HOST` or `HOST:PORT`."""
    port: int | None = Field(None, ge=1, le=65535)
    """The default is 119, or 563 for `nntps://` and `tls: required`."""
    username: _Login | None = None
    """The login, which is sent only over TLS unless `tls` is `off`."""
    password: _Login | None = None
    """Its password."""
    tls: _Tls = "auto"
    """`auto` is TLS on ports 563 and 443, and elsewhere STARTTLS if offered."""
    ca_file: Annotated[LocalPath, AfterValidator(_certificates)] | None = None
    """PEM certificates to trust in place of the system's."""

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
        usual_port = _TLS_PORT if is_secure else _PLAIN_PORT
        return parts.hostname or "", self.port or parts.port or usual_port

    @property
    def host(self) -> str:
        return "{}:{}".format(*self.address)

    @property
    def starts_with_tls(self) -> bool:
        if self.tls == "required":
            return self.address[1] != _PLAIN_PORT
        is_secure = str(self.server).startswith(_SECURE_SCHEMES) or self.address[1] in _SECURE_PORTS
        return self.tls == "auto" and is_secure
