"""Resolving, cleaning and comparing URLs."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote, urlencode, urljoin, urlsplit

_SESSION = re.compile(
    r"(?<=[?&;])(?:(?:s|sid)=[0-9a-f]{32}|(?:phpsessid|jsessionid)=[\w,-]+)(?:[&;]|(?=[#?])|$)",
    re.IGNORECASE,
)
_DANGLING = re.compile(r"[?&;]+(?=[#?]|$)")
_PLAIN_ABSOLUTE = re.compile(r"https?://[\w.:-]+(?:[/?#][^\s]*)?")
_PLAIN_FILE = re.compile(r"(?:\./)?(\w[\w-]*\.php(?:\?[^\s#]+)?(?:#\w+)?)")


def host_of(url: str) -> str:
    """Return the host and port, by which requests are throttled."""
    return urlsplit(url).netloc.rpartition("@")[2].lower()


def site_of(url: str) -> str:
    """Return the host without `www.` and without a default port, as DNS and archives spell it."""
    host = host_of(url)
    if not host.isascii():
        name, colon, port = host.partition(":")
        with suppress(UnicodeError):
            host = name.encode("idna").decode() + colon + port
    return re.sub(r"^www\d*\.|:(80|443)$", "", host)


def absolute(base: str, href: str | None) -> str | None:
    """Resolve a link. Return None if it is malformed, or is neither http nor https."""
    if not href or not (href := href.strip()):
        return None
    if _PLAIN_ABSOLUTE.fullmatch(href):
        return href
    if plain := _PLAIN_FILE.fullmatch(href):  # urljoin is slow, and most links are like this.
        folder = _folder_of(base.partition("?")[0])
        return folder + plain[1] if folder else None
    try:
        url = urljoin(base, href)
        parts = urlsplit(url)
    except ValueError:
        return None
    return url if parts.scheme in ("http", "https") and parts.netloc else None


@lru_cache(maxsize=16)
def _folder_of(base: str) -> str | None:
    return absolute(base, ".")


def without_session(url: str) -> str:
    bare, found = _SESSION.subn("", url)
    return _DANGLING.sub("", bare) if found else url


def with_query(url: str, params: Mapping[str, Any] | None) -> str:
    """Append an API's parameters, without those that are None. A list repeats its name."""
    given = {name: value for name, value in (params or {}).items() if value is not None}
    if not given:
        return url
    return url + ("&" if "?" in url else "?") + urlencode(given, doseq=True)


def with_params(url: str, params: Mapping[str, str], separator: str = "&") -> str:
    """Set query parameters. The rest keep their spelling, which may be like `?12-slug`."""
    if not params:
        return url
    path, _, query = url.partition("#")[0].partition("?")
    kept = [part for part in re.split("[&;]", query) if part and part.split("=")[0] not in params]
    added = [f"{name}={quote(value)}" if value else name for name, value in params.items()]
    return f"{path}?{separator.join(kept + added)}"


def url_key(url: str) -> str:
    """Return the same text for all spellings of an address. Raise ValueError if it is malformed."""
    url = without_session(url)
    parts = urlsplit(url)
    query = "&".join(sorted(filter(None, re.split("[&;]", parts.query))))
    return site_of(url) + unquote(parts.path.rstrip("/") + "/" + (query and f"?{query}"))


def site_or_empty(url: str) -> str:
    """Return `site_of` an address, or "" if it is malformed."""
    try:
        return site_of(url)
    except ValueError:
        return ""


def key_or_url(url: str) -> str:
    """Return an address's `url_key`, or the address itself if it is malformed."""
    try:
        return url_key(url)
    except ValueError:
        return url
