"""Reads the cookies.txt file that a browser extension or curl has written."""

import csv
import re
import time
from pathlib import Path
from typing import NamedTuple

from requests.cookies import RequestsCookieJar

from slicecore.errors import UsageError
from slicecore.http.messages import decode

_HTTP_ONLY = "#HttpOnly_"
_FIELDS = 7
# A cookie's line starts with a domain and a flag. Editors and spreadsheets change the separator.
_START = re.compile(r'"?[^\s",;]+"?\s*?([\t,; ])\s*"?(?:TRUE|FALSE)\b', re.IGNORECASE)

_DOMAIN = re.compile(r'"?(localhost|[\w.-]*\w\.\w+)(:\d+)?"?([\t,; ].*/|\t)')


class _Cookie(NamedTuple):
    domain: str
    has_subdomains: str
    path: str
    secure: str
    expires: str
    name: str
    value: str = ""


def has_expired(path: Path) -> bool:
    """Return whether a cookie is past its date, leaving aside trackers, which begin with `_`."""
    dates = (each.expires.partition(".")[0] for each in _read(path) if each.name[:1] != "_")
    return any(date.isdecimal() and 0 < float(date) < time.time() for date in dates)


def read_cookies(path: Path | None) -> RequestsCookieJar:
    """Return a file's cookies. Expired ones are kept, since only the site knows if they hold."""
    jar = RequestsCookieJar()
    for cookie in _read(path) if path else ():
        place = {"domain": cookie.domain.lower(), "path": cookie.path}
        jar.set(cookie.name, cookie.value, secure=cookie.secure.upper() == "TRUE", **place)
    return jar


def _read(path: Path) -> list[_Cookie]:
    """Read a file in Netscape's format. No message shows what a line holds."""
    problem = f"{path}: cannot be read as a Netscape cookies.txt file"
    try:
        lines = decode(path.read_bytes()).splitlines()
    except OSError as error:
        raise UsageError(f"{problem}: {error.strerror}") from None
    cookies = []
    for number, line in enumerate(lines, 1):
        line = line.strip().replace(_HTTP_ONLY, "", 1)
        start = _START.match(line)
        if line.startswith("#") or not (start or _DOMAIN.match(line)):
            continue
        if start is None:
            raise UsageError(f"{problem}: line {number} lacks TRUE or FALSE after its domain")
        fields = _fields(line, start[1])
        if len(fields) < _FIELDS - 1:  # A cookie's value may be empty.
            raise UsageError(f"{problem}: line {number} lacks some of its seven fields")
        cookies.append(_Cookie(*fields[:_FIELDS]))
    if not cookies:
        raise UsageError(f"{problem}: it holds no cookie. Export it again while you are logged in")
    return cookies


def _fields(line: str, separator: str) -> list[str]:
    """Quotes around a value are part of the cookie, unless every field has them."""
    separator = "\t" if "\t" in line else separator
    if line.startswith('"'):
        fields = next(csv.reader([line], delimiter=separator))
    else:
        fields = line.split(None if separator == " " else separator, _FIELDS - 1)
    return [field.strip() for field in fields]
