"""Tell from an address alone which board it belongs to."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit

from indexwalk.page import Kind
from indexwalk.urls.engines import find_shape
from indexwalk.urls.hosts import host_of_board, host_of_domain
from indexwalk.urls.shapes import id_in
from slicecore.urls import url_key, without_session

MOST_URL_LENGTH = 2048
_SLUG_AND_ID = re.compile(r"-t(\d+)(?:-s?\d+)?\.html")  # The add-ons of several engines.
# Search-friendly addresses, which count only below a folder that is named like a forum.
_FRIENDLY = re.compile(
    r"/(?:for(?:ums?|os?|en)|boards?)/"
    r"(?=(?:[^/?]+/)+(?:(?!(?:19|20)\d\d-)(\d{3,})-[^/?]+|[^/?]+-(?!(?:19|20)\d\d\b)(\d{3,}))"
    r"(?:\.html|/|/page\d+|)$)"
)
_FORUM_NAME = (
    r"(?:for(?:ums?|os?|en)|(?:message-?)?boards?|bbs|community|discuss(?:ions?)?|phpbb\d?)"
)
_FORUM_FOLDER = re.compile(rf"https?://(?:[^/]+/){{1,3}}?{_FORUM_NAME}/", re.IGNORECASE)
_FORUM_HOST = re.compile(rf"https?://(?:www\.)?(?:{_FORUM_NAME}\.|[\w-]+forums?\.)[^/?]+/")
_ORIGIN = re.compile(r"(https?)://([^\s/?#@\\\"<>]+)(?=[/?#]|$)", re.IGNORECASE)
_HOST = re.compile(r"(?:\w[\w-]{0,62}(?:\.[\w-]{1,63})*\.?|\[[\da-f:.]+\])(?::[1-9]\d{0,4})?")
_ENTRY_FILE = re.compile(r"/(?:index|default|forum)\.(?:php\d?|s?html?|aspx?|cgi)/?$", re.I)
_TRACKING = re.compile(r"(?<=[?&])(?:utm_\w+|fbclid|gclid|srsltid|act=idx)(?:=[^&]*)?&?")


class BoardAddress(NamedTuple):
    """Where a forum URL points. `thread` is the thread's id, where the address has one."""

    board: str
    engine: str | None
    kind: Kind
    thread: str | None = None


# Every forum URL has one of these. It spares a corpus's other lines the cost of `locate`.
may_be_forum = re.compile(
    r"[/.-](?:t(?:\d|/|opic|hread|apatalk)|f(?:or(?:um|os?/|en/)|\d|reeforums)|view[tf]|show[tfp]"
    r"|index\.php|\?|boards?[./]|discussion/|member[sl]|p(?:rintthread|osting\.|roboards)|Thread"
    r"|Forum|YaBB|u(?:cp\.|bbthreads)|read\.php|yuku|z(?:eta|if)boards|invisionfree|nabble)"
).search


def locate(url: str) -> BoardAddress | None:
    """Return the board that an address is part of, or None if it looks like no board's."""
    if len(url) > MOST_URL_LENGTH or not (start := _ORIGIN.match(url)):
        return None
    origin, may_be_hosted = _origin(start[0])
    if not origin:
        return None
    path_start = start.end()
    if may_be_hosted and (place := _on_forum_host(url, origin, path_start)):
        return place
    engine, kind = None, Kind.THREAD
    match: re.Match[str] | None
    if found := find_shape(url, path_start):
        (_, engine, kind), match = found
        root_end = match.start() + 1
    elif match := _SLUG_AND_ID.search(url, path_start):
        root_end = url.rfind("/", path_start, match.start()) + 1
    elif match := _FRIENDLY.search(url, path_start):
        root_end = match.end()
    else:
        return None
    folder = url[path_start:root_end]
    if "?" in folder or "#" in folder:  # The shape is in an address that a parameter holds.
        return None
    return BoardAddress(origin + folder, engine, kind, match[match.lastindex or 0] or None)


def thread_shape(url: str, place: BoardAddress) -> re.Pattern[str] | None:
    """Return the pattern that follows the root in a thread's address. Its group is the id."""
    root_end = len(place.board) - 1
    found = find_shape(url, root_end) if place.thread else None
    if found is None:
        return None
    shape, match = found
    is_this_thread = match.start() == root_end and match[match.lastindex or 0] == place.thread
    return re.compile(shape.pattern) if is_this_thread else None


def web_address(text: str) -> str | None:
    """Return an http(s) address without fragment, session id or tracking, or None if malformed."""
    start = _ORIGIN.match(text)
    if not start or len(text) > MOST_URL_LENGTH or not (origin := _origin(start[0])[0]):
        return None
    rest = without_session(text[start.end() :].partition("#")[0]).replace(" ", "%20")
    return origin + _TRACKING.sub("", rest).rstrip("?&") if rest.isprintable() else None


def board_url(url: str) -> str:
    """Return the root of the board that an address is part of, or else the address itself."""
    place = locate(url)
    return place.board if place else url


def forum_folder(url: str) -> str | None:
    """Return the address up to a folder, or else a host, that is named like a forum."""
    found = _FORUM_FOLDER.match(f"{url.partition('?')[0]}/") or _FORUM_HOST.match(f"{url}/")
    return found[0] if found else None


def board_key(url: str) -> str:
    """Return a key that all spellings of a board's or site's address share."""
    url = board_url(web_address(url) or url)
    parts = urlsplit(url)
    if hosted := host_of_board(url):
        host, root = hosted
        return ":".join([host.name, *root.groups()]).lower()
    path = re.sub("//+", "/", _ENTRY_FILE.sub("/", parts.path))
    return url_key(parts._replace(path=path).geturl())


@lru_cache(maxsize=1 << 14)
def _origin(written: str) -> tuple[str | None, bool]:
    """Return the normalised scheme and host, and whether they may be a forum host's."""
    scheme, _, netloc = written.lower().partition("://")
    name, _, port = netloc.rpartition(":")
    if not _HOST.fullmatch(netloc) or (name and port.isdecimal() and int(port) > 65535):
        return None, False
    netloc = netloc.removesuffix(":80" if scheme == "http" else ":443").removesuffix(".")
    try:
        netloc = netloc if netloc.isascii() else netloc.encode("idna").decode()
    except UnicodeError:
        return None, False
    return f"{scheme}://{netloc}", host_of_domain(netloc) is not None


def _on_forum_host(url: str, origin: str, path_start: int) -> BoardAddress | None:
    hosted = host_of_board(url)
    if hosted is None:
        return None
    host, root = hosted
    board = f"{origin}{url[path_start : root.end()]}/"
    if thread_id := id_in(host.threads, url):
        return BoardAddress(board, host.name, Kind.THREAD, thread_id)
    return BoardAddress(board, host.name, Kind.INDEX if id_in(host.forums, url) else Kind.OTHER)
