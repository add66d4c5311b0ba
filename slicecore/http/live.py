"""Sends one source's requests over the network, with its cookies, identity and limits."""

import errno
import re
import socket
import ssl
import sys
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import lru_cache
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from urllib.parse import quote, urlsplit

import requests
import urllib3
from requests.cookies import RequestsCookieJar, extract_cookies_to_jar, get_cookie_header
from requests.utils import select_proxy

from slicecore import __version__, memory
from slicecore.errors import Missed, Unavailable
from slicecore.http.connections import Connections, Deadline, guarded_by
from slicecore.http.cookies import read_cookies
from slicecore.http.guard import Guard, PrivateAddress
from slicecore.http.messages import BODY_IN_MEMORY, Request, Response
from slicecore.http.redaction import Redactor
from slicecore.http.robots import AGENT
from slicecore.records import Reason
from slicecore.settings import SourceSettings
from slicecore.urls import host_of

# The body is stored unpacked, so the headers that describe its packing would be false.
_NOT_KEPT = {"set-cookie", "set-cookie2", "content-encoding", "transfer-encoding", "content-length"}
_KEPT_JARS = 512
_RESOLVING_PROXIES = ("socks5h:", "socks4a:")  # Chosen so that no name is looked up here.
PRIVATE = "private address"
BAD_CERTIFICATE = "untrusted certificate"
OWN_FAULT = "this machine's connection failed"
_LOCAL_ERRORS = {errno.ENETDOWN, errno.ENETUNREACH, errno.EMFILE, errno.ENFILE, errno.ENOBUFS}
_UNRESOLVED = "the host name does not resolve"
_NO_LOOKUP = f"{_UNRESOLVED} just now"
# The details of failures that look the same whether the site or our own network is down.
SILENCES = (_NO_LOOKUP, "timed out", "no whole reply", "No route to host")


class Dropped(Unavailable):
    """The server closed the connection unanswered, as it may any that was kept alive."""


@dataclass(slots=True)
class Download:
    """A response that has arrived. A long body waits in a temporary file until it can be parsed."""

    head: Response
    body: IO[bytes]
    redactor: Redactor

    def load(self, is_file: bool = False) -> Response:
        headers = [(name, self.redactor.header(value)) for name, value in self.head.headers]
        if is_file and self.body.tell() > BODY_IN_MEMORY:
            return replace(self.head, headers=headers).with_file(self.body)
        with self.body:
            memory.reserve(self.body.tell())
            self.body.seek(0)
            body = self.redactor.body(self.body.read())
        return replace(self.head, headers=headers, body=body)


class Transport:
    def __init__(self, settings: SourceSettings, connections: Connections) -> None:
        self._settings = settings
        self._connections = connections
        self._guard = Guard.of(settings)
        self._given_cookies = read_cookies(settings.cookies)
        # A source may visit any number of sites, and every request looks through its whole jar.
        self._jar_of = lru_cache(_KEPT_JARS)(self._new_jar)
        self._headers = {
            "User-Agent": user_agent(settings.contact),
            "Accept": "*/*",
            "Accept-Encoding": "gzip, deflate",
        }

    def send(self, request: Request) -> Download:
        """Send one request, without following redirects."""
        with ExitStack() as on_failure:
            body = on_failure.enter_context(SpooledTemporaryFile(BODY_IN_MEMORY))
            download = self._in_time(request, body)
            on_failure.pop_all()
        return download

    def _in_time(self, request: Request, body: IO[bytes]) -> Download:
        # A file that may be larger than any page gets more time in proportion.
        pages = (request.file_bytes or 0) / self._settings.max_reply_bytes
        seconds = self._settings.timeout * max(pages, 1)
        late = f"no whole reply within {seconds:g} s"
        with Deadline(seconds) as deadline:
            try:
                download = self._exchange(request, body)
            except PrivateAddress as refused:
                raise Missed(PRIVATE, request.url, refused.advice()) from None
            except UnicodeError:  # The resolver's word for an empty or overlong label.
                raise _malformed(request.url) from None
            except (OSError, urllib3.exceptions.HTTPError) as error:
                # The library's own message would repeat the URL with its keys.
                fault = Unavailable(request.url, late) if deadline.expired else None
                raise fault or _explain(request.url, error) from None
        if deadline.expired:
            raise Unavailable(request.url, late)
        return download

    def _exchange(self, request: Request, body: IO[bytes]) -> Download:
        family = _family(host_of(request.url))
        cookies = self._jar_of(family) if request.with_cookies else RequestsCookieJar()
        sent = _pairs(cookies)  # A response may replace a cookie, and still repeat the old one.
        prepared = self._prepare(request, cookies)
        options = _environment("://".join(urlsplit(request.url)[:2]))
        if self._settings.proxy:
            options = options | {"proxies": {"all": self._settings.proxy.get_secret_value()}}
        with self._open(prepared, options) as response:
            extract_cookies_to_jar(cookies, prepared, response.raw)  # type: ignore[no-untyped-call]
            self._read(response, request, body)
        headers = [
            pair for pair in response.raw.headers.items() if pair[0].lower() not in _NOT_KEPT
        ]
        head = Response(request.url, response.status_code, headers, b"")
        is_member = self._settings.cookies is not None
        redactor = Redactor(self._settings.secrets(), sent | _pairs(cookies), is_member)
        return Download(head, body, redactor)

    def _open(self, request: requests.PreparedRequest, options: Any) -> requests.Response:
        url = request.url or ""
        if proxy := select_proxy(url, options["proxies"]):
            self._guard.check_for_proxy(url, resolve=not proxy.startswith(_RESOLVING_PROXIES))
        with guarded_by(None if proxy else self._guard):
            return self._connections.send(request, timeout=self._settings.timeout, **options)

    def _prepare(self, request: Request, cookies: RequestsCookieJar) -> requests.PreparedRequest:
        if not request.url.lower().startswith(("http://", "https://")):
            raise _malformed(request.url)
        prepared = requests.PreparedRequest()
        try:
            prepared.prepare(
                request.method,
                request.url,
                headers={**self._headers, **request.headers},
                params=request.secret_params,
                data=request.data,
                cookies=cookies,
            )
        except ValueError:
            raise _malformed(request.url) from None
        if own := request.headers.get("Cookie"):  # requests would send it in place of the jar's.
            del prepared.headers["Cookie"]
            saved = get_cookie_header(cookies, prepared)  # type: ignore[no-untyped-call]
            prepared.headers["Cookie"] = f"{saved}; {own}" if saved else own
        return prepared

    def _read(self, response: requests.Response, request: Request, body: IO[bytes]) -> None:
        most_bytes = self._settings.max_reply_bytes
        limit = f"the reply is larger than max_reply_mb, which is {self._settings.max_reply_mb:g}"
        if request.file_bytes and response.status_code == 200:
            most_bytes, limit = request.file_bytes, "the file is too large"
            if (response.raw.length_remaining or 0) > most_bytes:
                raise Missed(Reason.TOO_LARGE, request.url, limit)
        # The Wayback Machine repeats this header, once with the site's value and once with its own.
        codings = re.findall(r"[\w-]+", response.raw.headers.get("Content-Encoding", "").lower())
        response.raw.headers["Content-Encoding"] = ",".join(dict.fromkeys(codings))
        for chunk in response.raw.stream(1 << 16, decode_content=True):
            body.write(chunk)
            if body.tell() > most_bytes:
                raise Missed(Reason.TOO_LARGE, request.url, limit)

    def _new_jar(self, family: str) -> RequestsCookieJar:
        jar = RequestsCookieJar()
        for cookie in self._given_cookies:
            if _family(cookie.domain) == family:
                jar.set_cookie(cookie)
        return jar


def user_agent(contact: str | None) -> str:
    reach = quote(" ".join((contact or "").split()), safe=" @:/+,;?=&#")
    return f"{AGENT}/{__version__} (research snapshot{reach and '; contact: '}{reach})"


@lru_cache(maxsize=256)
def _environment(origin: str) -> dict[str, Any]:
    """The proxy and certificates that the environment names: slow to look up."""
    with requests.Session() as session:
        return dict(session.merge_environment_settings(origin, {}, True, None, None))


def _family(host: str) -> str:
    """The same for all hosts that can share a cookie. A jar adds `.local` to a dotless name."""
    return ".".join(re.sub(r"(\.local|\.)?(:\d+)?$", "", host.lower()).strip(".").split(".")[-2:])


def _pairs(cookies: RequestsCookieJar) -> set[tuple[str, str]]:
    return {(cookie.name, cookie.value or "") for cookie in cookies}


def _malformed(url: str) -> Missed:
    return Missed(Reason.BAD_INPUT, url, "malformed address", retry=False)


def _is_proxy_down(error: BaseException, cause: BaseException) -> bool:
    """A proxy that is up reports a site's failure in words, with no error of the system."""
    is_system_error = isinstance(cause, TimeoutError) or getattr(cause, "errno", None) is not None
    is_proxied = isinstance(error, requests.exceptions.ProxyError) or "SOCKS" in repr(error)
    return is_proxied and is_system_error


def _explain(url: str, error: BaseException) -> Unavailable | Missed:
    cause = error
    while deeper := cause.__cause__ or cause.__context__:
        cause = deeper
    if isinstance(cause, ssl.SSLCertVerificationError):
        advice = "if you trust it, name its certificate in REQUESTS_CA_BUNDLE"
        return Missed(BAD_CERTIFICATE, url, f"{cause.verify_message.rstrip('.')}: {advice}")
    if isinstance(cause, OSError) and cause.errno in _LOCAL_ERRORS:
        return Unavailable(url, f"{OWN_FAULT}: {cause.strerror}")
    if _is_proxy_down(error, cause):
        return Unavailable(url, f"{OWN_FAULT}: the proxy cannot be reached")
    if isinstance(cause, ConnectionResetError | BrokenPipeError):
        return Dropped(url, "the server dropped the connection")
    if isinstance(cause, socket.gaierror):
        # Only Linux tells a name that does not exist from a name server that is out of reach.
        is_denied = sys.platform == "linux" and cause.errno != socket.EAI_AGAIN
        return Unavailable(url, _UNRESOLVED if is_denied else _NO_LOOKUP)
    if isinstance(cause, TimeoutError):
        return Unavailable(url, "timed out")
    if isinstance(error, urllib3.exceptions.ProtocolError):  # Only reading the body raises it.
        return Unavailable(url, "the download was cut off")
    words = cause.strerror if isinstance(cause, OSError) else None
    return Unavailable(url, words or f"broken reply ({type(cause).__name__})")
