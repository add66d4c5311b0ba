"""Reads the cookies.txt file that a browser extension or curl has written."""

import re
import time
from pathlib import Path

from requests.cookies import RequestsCookieJar

from slicecore.errors import UsageError
from slicecore.http.messages import decode

_HTTP_ONLY = "#HttpOnly_"
# Editors turn tabs into spaces. The expiry is ignored, since only the site knows if it holds.
_COOKIE = re.compile(
    r"(?P<domain>\S+)\s+(?:TRUE|FALSE)\s+(?P<path>\S+)\s+(?P<secure>TRUE|FALSE)\s+"
    r"(?:(?P<expires>-?\d+)(?:\.\d*)?\s+)?(?P<name>\S+)(?:\s+(?P<value>.*))?",
    re.IGNORECASE,
)


def has_expired(path: Path) -> bool:
    """Return whether a cookie is past its date, leaving aside trackers, which begin with `_`."""
    lines = decode(path.read_bytes()).splitlines()
    cookies = (_COOKIE.fullmatch(line.strip().removeprefix(_HTTP_ONLY)) for line in lines)
    return any(
        0 < int(cookie["expires"] or 0) < time.time() and not cookie["name"].startswith("_")
        for cookie in filter(None, cookies)
    )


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
        line = line.strip().removeprefix(_HTTP_ONLY)
        if not line or line.startswith("#"):
            continue
        cookie = _COOKIE.fullmatch(line)
        if cookie is None:
            raise UsageError(f"{problem}: line {number} lacks its seven fields, separated by tabs")
        jar.set(
            cookie["name"],
            cookie["value"] or "",
            domain=cookie["domain"].lower(),
            path=cookie["path"],
            secure=cookie["secure"].upper() == "TRUE",
        )
    if not jar:
        raise UsageError(f"{path} holds no cookie: export it again while you are logged in")
    return jar
