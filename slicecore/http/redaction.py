"""Overwrites the keys and cookies that a reply repeats, and spares what people wrote.

Boards repeat the session cookie in their links, and APIs a key in their errors. But a cookie may
also hold a member's name, a date or an address, which the posts need.
"""

import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

# What `html.escape` does. That module loads half a megabyte of entities.
_HTML_ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#x27;"}
)
_SHORTEST = 8
_SHORTEST_RANDOM = 16
_CREDENTIAL_NAME = re.compile(
    r"sess|sid(?![a-z])|token|hash|pass|pwd|auth(?!or)|secret|key(?![a-z])|[cx]srf", re.IGNORECASE
)
_PERSON_NAME = re.compile(r"name|nick|author", re.IGNORECASE)
# Such as "undefined", a time or a path.
_PLAIN_VALUE = re.compile(r"[A-Za-z][a-z]{,10}|[\d.]{,14}|(https?:/)?/[a-z_-]*([/.?].*)?")
_HEXADECIMAL = re.compile(r"(?=.*[a-f])[\da-f-]+", re.IGNORECASE)
_SYLLABLES = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
# No post is read from these. Some are read from JSON, in a script or on its own.
_UNSHOWN_MARKUP = re.compile(
    rb"<script\b(?![^<>]*json).*?(?:</script|\Z)|<input\b[^>]*", re.IGNORECASE | re.DOTALL
)
_JSON = re.compile(rb"\s*[\[{]")
# What a site shows only to someone who is logged in: tokens, and to moderators, posters' addresses.
# A post's own text cannot match these fields, since JSON escapes its quotation marks.
_MEMBER_FIELD = re.compile(rb'([{,]\s*"(?:ip|ipAddress|csrfToken|csrf_token)":\s*")([\w.:-]+)')
_FEED_TOKEN = re.compile(rb"(\.rss\?uid=\d+&(?:amp;)?token=)([\w-]+)")
_SCRIPT = re.compile(rb"<script\b.*?(?:</script|\Z)", re.IGNORECASE | re.DOTALL)


class Redactor:
    """Keys and credentials go wherever they stand. Other cookies go from scripts and forms."""

    def __init__(
        self, keys: Iterable[str], cookies: Iterable[tuple[str, str]], is_member: bool = False
    ) -> None:
        self._is_member = is_member
        credentials, others = set(keys), set()
        for name, given in cookies:
            value = unquote(given.strip('"'))
            if _is_credential(name, value):
                credentials |= {given.strip('"'), value, *_random_parts(value)}
            else:
                others |= {given.strip('"'), value}
        self._credentials = _spellings(credentials)
        self._others = _spellings(others)

    def body(self, body: bytes) -> bytes:
        body = _overwritten(body, self._credentials)
        if self._is_member:
            body = _without_member_data(body)
        if _JSON.match(body):
            return body
        if repeated := [value for value in self._others if value in body]:
            return _UNSHOWN_MARKUP.sub(lambda markup: _overwritten(markup[0], repeated), body)
        return body

    def header(self, value: str) -> str:
        return _overwritten(value.encode(), self._credentials).decode()


def _without_member_data(body: bytes) -> bytes:
    def zeroed(match: re.Match[bytes]) -> bytes:
        return match[1] + b"0" * len(match[2])

    body = _FEED_TOKEN.sub(zeroed, body)
    if _JSON.match(body):
        return _MEMBER_FIELD.sub(zeroed, body)
    return _SCRIPT.sub(lambda script: _MEMBER_FIELD.sub(zeroed, script[0]), body)


def _is_credential(name: str, value: str) -> bool:
    if _PLAIN_VALUE.fullmatch(value):
        return False
    if _CREDENTIAL_NAME.search(name):
        return True
    return not _PERSON_NAME.search(name) and bool(_random_parts(value))


def _random_parts(value: str) -> list[str]:
    """A cookie may join a member's id to a token, and a page repeat the token alone."""
    parts = re.findall(rf"[\w+/-]{{{_SHORTEST_RANDOM},}}", value, re.ASCII)
    return [part for part in parts if _HEXADECIMAL.fullmatch(part) or _changes_often(part)]


def _changes_often(text: str) -> bool:
    """Random text changes between capitals, small letters and digits far more often than words."""
    separators = len(re.findall(r"[_/-]", text))
    changes = len(_SYLLABLES.findall(text)) - separators
    return 4 * changes > len(text)


def _spellings(values: Iterable[str]) -> list[bytes]:
    """As addresses, HTML and JSON write them. The longest come first, since they hold others."""
    spellings = {
        spelling.encode(errors="replace")
        for value in values
        if len(value) >= _SHORTEST
        for spelling in (
            value,
            quote(value, safe="", errors="replace"),
            value.translate(_HTML_ESCAPES),
            value.replace("/", r"\/"),
        )
    }
    return sorted(spellings, key=len, reverse=True)


def _overwritten(data: bytes, values: list[bytes]) -> bytes:
    for value in values:
        data = data.replace(value, b"0" * len(value))
    return data
