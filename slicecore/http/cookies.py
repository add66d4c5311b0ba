"""Reads the cookies.txt file that a browser extension or curl has written."""

import csv
import re
import time
from pathlib import Path

from requests.cookies import RequestsCookieJar

from slicecore.errors import UsageError
from slicecore.http.messages import decode

_HTTP_ONLY = "#HttpOnly_"
_FIELDS = 7
# A cookie's line starts with a domain and a flag. Editors and spreadsheets change the separator.
_START = re.compile(r'"?[^\s",;]+"?\s*?([\t,; ])\s*"?(?:TRUE|FALSE)\b', re.IGNORECASE)


def read_cookies(path: Path | None) -> RequestsCookieJar:
    """Return the cookies of a file in Netscape's format. No message shows what a line holds."""
    jar = RequestsCookieJar()
    if path is None:
        return jar
    problem = f"{path}: cannot be read as a Netscape cookies.txt file"
    try:
        lines = decode(path.read_bytes()).splitlines()
    except OSError as error:
        raise UsageError(f"{problem}: {error.strerror}") from None
    for number, line in enumerate(lines, 1):
        line = line.strip().replace(_HTTP_ONLY, "", 1)
        start = _START.match(line)
        if start is None or line.startswith("#"):
            continue
        fields = _fields(line, start[1])
        if len(fields) < _FIELDS - 1:  # A cookie's value may be empty.
            raise UsageError(f"{problem}: line {number} lacks some of its seven fields")
        # The expiry is ignored, since only the site knows whether it holds.
        domain, _, folder, secure, _, name, value = [*fields, ""][:_FIELDS]
        jar.set(name, value, domain=domain.lower(), path=folder, secure=secure.upper() == "TRUE")
    if not jar:
        raise UsageError(f"{problem}: it holds no cookie. Export it again while you are logged in")
    return jar


def _fields(line: str, separator: str) -> list[str]:
    """Quotes around a value are part of the cookie, unless every field has them."""
    separator = "\t" if "\t" in line else separator
    if line.startswith('"'):
        fields = next(csv.reader([line], delimiter=separator))
    else:
        fields = line.split(None if separator == " " else separator, _FIELDS - 1)
    return [field.strip() for field in fields]
