"""When a link and a capture are of the same page, and which capture suits a link best."""

import base64
import re
from contextlib import suppress
from operator import itemgetter
from posixpath import normpath
from urllib.parse import unquote

_URL = re.compile(
    r"[Hh][Tt][Tt][Pp][Ss]?://(?:[^/?#@]*+@)?+(?:[Ww]{3}\d*+\.)?([^/?#\s]++)([^?#]*+)\??([^#]*+)"
)
_HOST = re.compile(r"([\w.-]+?|\[[0-9a-f:.]+\])\.?(?::(?:80|443)?|(:\d{1,5}))?")
_INDEX_PAGES = ("/index.html", "/index.htm", "/index.php", "/default.asp", "/default.aspx")
# An ordinary URL, whose group is its `link_key` up to the query. Odd ones do not match.
ORDINARY_URL = (
    r"https?://(?:www\d*+\.)?+([a-z0-9.-]++(?<!\.)"
    r'(?:/(?!index\.|default\.)[^/?#%;" .\n\r\t][^/?#%;" \n\r\t]*+)*+)'
    r'(?:/(?:index\.html?|index\.php)?+)?+(?:[?#][^" \n\r\t]*+)?+'
)
_NOISE = re.compile(
    r"utm_|(?:fbclid|gclid|mc_[ce]id|phpsessid|jsessionid)=|(?:s|sid)=[0-9a-f]{32}$|$",
    re.IGNORECASE,
)
# Escapes that must stay, because the bare character would divide the address differently.
_PATH_DELIMITER = re.compile(r"%(2[35F]|3[BF])", re.IGNORECASE)
_QUERY_DELIMITER = re.compile(r"%(2[356])", re.IGNORECASE)
_PARAMETER_BREAK = re.compile(r"&|;(?=[\w.-]+=|$)")
_ESCAPE = re.compile(r"(?:\\|%5[Cc])([_*~()\[\]#!&.+`-])")
_DISQUS = re.compile(r"https?://(?:redirect\.disqus\.com|disq\.us)/url\?(?:.*?&)?url=([^&]+)")
_PREFIXED = re.compile(
    r"https?://(?:www\.)?(?:anonym\.(?:to|es)|href\.li|hiderefer\.com)/\?(http.+)"
)
# Only addresses that say so: `?url=` also feeds translators, validators and share buttons.
_REDIRECTOR = re.compile(
    r"https?://[^?#]*?(?<![a-z])(?:\w*redir\w*|out|away|goto|go|exit|leave|leaving|external\w*|"
    r"link|linkout|click|url|l(?=\.php)|proxy(?=\.php))(?![a-z])[^?#]*\?(?:[^#]*?[&;])??"
    r"(?:url|u|to|link|target|q|go|goto|out|redirect|dest|target_url)=((?:http|aHR0c)[^#]*)",
    re.IGNORECASE,
)
_MOST_WRAPPERS = 4
_REDIRECT_HANDICAP = 365 * 86400
_UNDATED_DISTANCE = 1e12


def unwrapped(url: str) -> str:
    """Return the address that a link stands for, without Markdown's escapes and redirectors."""
    url = _ESCAPE.sub(r"\1", url.strip()).replace("&amp;", "&")
    for _ in range(_MOST_WRAPPERS):
        target = _target(url)
        if not target or not link_key(target):
            break
        url = target
    return url


def link_key(url: str) -> str | None:
    """Return a key that all spellings of an address share, or None if it is not a web address.

    Paths and queries keep their case, since short links differ in nothing else.
    """
    found = _URL.match(url)
    if found is None:
        return None
    host, path, query = found.groups()
    if ":" in host or not host.isascii() or host[-1] == "." or "[" in host:
        host = _odd_host(host.lower())
    if not host:
        return None
    if "%" in path or "/." in path or ";" in path or path.endswith(_INDEX_PAGES):
        path = _odd_path(path)
    key = host.lower() + path.rstrip("/")
    params = _query(query) if query else ""
    route = _route(found[2], url[found.end() + 1 :]) if found.end() < len(url) else ""
    return f"{key}?{params}{route}" if params or route else key


def without_noise(url: str) -> str:
    """Remove an address's fragment, tracking parameters and session id."""
    address, _, query = url.partition("#")[0].partition("?")
    kept = "&".join(param for param in query.split("&") if not _NOISE.match(param))
    return f"{address}?{kept}" if kept else address


def distance(captured: float | None, status: int | None, posted: float | None) -> float:
    """Score a capture for a link: lower is better. A redirect counts as a year further away."""
    handicap = _REDIRECT_HANDICAP if status and status >= 300 else 0
    if not captured:
        return _UNDATED_DISTANCE + handicap
    return abs(captured - (posted or captured)) + handicap


def _target(url: str) -> str | None:
    if found := _DISQUS.match(url):
        return re.sub(r":[\w-]{20,}$", "", unquote(found[1]))  # Its signature follows a colon.
    if found := _PREFIXED.match(url):
        return found[1] if "://" in found[1] else unquote(found[1])
    if not (found := _REDIRECTOR.match(url)):
        return None
    value = found[1].partition("&")[0]
    if value.startswith("aHR0c"):
        with suppress(ValueError):
            return base64.urlsafe_b64decode(unquote(value) + "==").decode()
        return None
    # A target that was not escaped keeps its own query.
    return found[1] if "://" in value and "?" in value else unquote(value)


def _odd_host(host: str) -> str:
    with suppress(UnicodeError):
        host = host if host.isascii() else host.encode("idna").decode()
    found = _HOST.fullmatch(host)
    return found[1] + (found[2] or "") if found else ""


def _odd_path(path: str) -> str:
    path = re.sub(r"(?i);jsessionid=[^/]*", "", path) if ";" in path else path
    path = _unescaped(path, _PATH_DELIMITER)
    path = normpath(path) if "/." in path else path
    return path.rpartition("/")[0] if path.endswith(_INDEX_PAGES) else path


def _query(query: str) -> str:
    """Sort the parameters by name. Those of one name keep their order, which can matter."""
    params = [
        each.partition("=") for each in _PARAMETER_BREAK.split(query) if not _NOISE.match(each)
    ]
    if "%" in query or "+" in query:
        params = [
            (_plain(name).replace("=", "%3D"), sign, _plain(value)) for name, sign, value in params
        ]
    return "&".join(map("".join, sorted(params, key=itemgetter(0))))


def _plain(text: str) -> str:
    return _unescaped(text.replace("+", " "), _QUERY_DELIMITER)


def _unescaped(text: str, delimiter: re.Pattern[str]) -> str:
    protected = delimiter.sub(lambda escape: f"%25{escape[1].upper()}", text)
    return unquote(protected, errors="backslashreplace")


def _route(path: str, fragment: str) -> str:
    """Return a fragment that names a page, as in `#!/name/status/1`, and not a place in one."""
    fragment = unquote(fragment)
    is_application = not path or path.endswith("/")
    names_page = (
        fragment.startswith(("!", "/"))
        or (is_application and "/" in fragment)
        or (not path.strip("/") and "=" in fragment and not _NOISE.match(fragment))
    )
    route = fragment.strip("!/")
    return f"#{route}" if names_page and route else ""
