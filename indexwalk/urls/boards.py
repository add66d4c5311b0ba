"""Tells from an address alone which board it belongs to."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit

from indexwalk.page import Kind
from indexwalk.urls.hosts import host_of_domain
from slicecore.urls import url_key, without_session

MOST_URL_LENGTH = 2048
_Q = r"\?(?:[^#]*?[&;])??"  # A query, up to one of its parameters.
_ROUTE = "<route>"  # Perhaps index.php, which the friendly address then follows.
_SCRIPT = "<script>"  # Perhaps index.php, before a query.
_PAGE = r"(?:/page[-/_]*\w+|)/?(?:$|[?&#])"

# What follows a board's root, by engine: its threads (the group is the id), listings and the rest.
_SHAPES: dict[str, tuple[list[str], list[str], list[str]]] = {
    "phpbb": (
        [rf"viewtopic\.php{_Q}t=(\d+)", r"topic(\d+)(?:-\d+)?\.html"],
        [rf"viewforum\.php{_Q}f=\d"],
        [
            rf"viewtopic\.php{_Q}p=\d",
            r"ucp\.php\?",
            r"posting\.php\?mode=",
            r"memberlist\.php\?mode=",
        ],
    ),
    "vbulletin": (
        [
            rf"showthread\.php{_Q}(?:t|threadid)=(\d+)",
            r"showthread\.php[?/](\d+)",
            rf"printthread\.php{_Q}t=(\d+)",
            r"archive/index\.php[/?]t-(\d+)",
            r"threads/(\d+)-(?![^/?]*\.\d+(?:/|$))",
            r"forum\d+/thread(\d+)",
            r"f\d+/[^/?]+-(\d+)(?:/|\.html)",
        ],
        [
            rf"forumdisplay\.php(?:{_Q}(?:f|forumid)=|[?/])\d",
            r"archive/index\.php[/?]f-\d",
            rf"forums/\d+-[^/?.]+{_PAGE}",
        ],
        [rf"showthread\.php{_Q}p=\d", r"showpost\.php\?"],
    ),
    "mybb": (
        [
            rf"showthread\.php{_Q}tid=(\d+)",
            r"thread-(\d+)(?:-[a-z]+-?\d*)?\.html",
            r"Thread-([^/?#]+)",
        ],
        [
            rf"forumdisplay\.php{_Q}fid=\d",
            r"forum-\d+(?:-page-\d+)?\.html",
            r"Forum-[^/?.]+(?:$|\?)",
        ],
        [rf"showthread\.php{_Q}pid=\d"],
    ),
    "xenforo": (
        [rf"{_ROUTE}threads/(?:[^/?]*\.)?(\d+)(?:$|[/?&#])"],
        [rf"{_ROUTE}forums/[^/?]*\.\d+{_PAGE}"],
        [rf"{_ROUTE}members/[^/?]*\.\d+/$"],
    ),
    "smf": (
        [
            rf"{_SCRIPT}{_Q}topic=(\d+)\.\w",
            r"index\.php/topic,(\d+)",
            r"index\.php\?topic=(\d+)$",
        ],
        [rf"{_SCRIPT}{_Q}board=\d+\.\d", r"index\.php/board,\d"],
        [r"index\.php\?action=(?:mlist|profile;u=)"],
    ),
    "invision": (
        [rf"{_SCRIPT}{_Q}showtopic=(\d+)", rf"{_ROUTE}topic/(\d+)-"],
        [rf"{_SCRIPT}{_Q}showforum=\d", rf"{_ROUTE}forum/\d+-[^/?.]+(?:/page/\d+|){_PAGE}"],
        [rf"index\.php{_Q}showuser=\d"],
    ),
    "discourse": ([r"t/[^/?]+/(\d+)(?:/\d+)?/?(?:$|[?#])"], [], []),
    "vanilla": ([r"discussion/(\d+)/[^/]"], [], [r"discussion/comment/\d"]),
    "fluxbb": (
        [r"viewtopic\.php\?id=(\d+)"],
        [r"viewforum\.php\?id=\d"],
        [r"viewtopic\.php\?pid=\d"],
    ),
    "discuz": (
        [
            r"thread-(\d+)-\d+-\d+\.html",
            r"viewthread\.php\?tid=(\d+)",
            r"forum\.php\?mod=viewthread&tid=(\d+)",
        ],
        [r"forum-\d+-\d+\.html", r"forum\.php\?mod=forumdisplay"],
        [],
    ),
    "woltlab": (
        [
            r"index\.php\?page=Thread&threadID=(\d+)",
            r"thread\.php\?threadid=(\d+)",
            rf"{_ROUTE}thread/(\d+)-",
            rf"{_ROUTE}Thread/(\d+)-",
        ],
        [r"index\.php\?page=Board&boardID=", r"board\.php\?boardid=\d"],
        [],
    ),
    "bbpress": ([r"forums/topic/(?!\d+-)([^/?#]+)/(?:$|page|[?#])"], [], []),
    "yabb": ([rf"YaBB\.(?:pl|cgi){_Q}num=(\d+)"], [rf"YaBB\.(?:pl|cgi){_Q}board="], []),
    "ubb": ([rf"ubbthreads\.php(?:/topics/|{_Q}Number=)(\d+)"], [r"ubbthreads\.php/forums/\d"], []),
    "snitz": ([rf"topic\.asp{_Q}TOPIC_ID=(\d+)"], [rf"forum\.asp{_Q}FORUM_ID=\d"], []),
    "webwiz": ([r"forum_posts\.asp\?TID=(\d+)"], [r"forum_topics\.asp\?FID=\d"], []),
    "phorum": ([r"read\.php\?\d+,(\d+)"], [], []),
}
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


class Place(NamedTuple):
    """Where a forum URL points. `thread` is the thread's id, where the address has one."""

    board: str
    engine: str | None
    kind: Kind
    thread: str | None = None


def _compile() -> tuple[re.Pattern[str], dict[int | None, tuple[str, str, Kind]]]:
    """One pattern, in which the number of the group that matched says which shape it was."""
    shapes = [
        (spelling if kind == Kind.THREAD else f"{spelling}()", engine, kind)
        for at, kind in enumerate((Kind.THREAD, Kind.INDEX, Kind.OTHER))
        for engine, groups in _SHAPES.items()
        for shape in groups[at]
        for spelling in _spellings(shape)
    ]
    pattern = re.compile(f"/(?:{'|'.join(shape for shape, _, _ in shapes)})")
    return pattern, dict(enumerate(shapes, 1))


def _spellings(shape: str) -> list[str]:
    """An alternative that starts with a plain letter is ruled out several times faster."""
    for mark, script in ((_ROUTE, r"index\.php[?/]/?"), (_SCRIPT, r"index\.php")):
        if mark in shape:
            return [shape.replace(mark, ""), shape.replace(mark, script)]
    return [shape]


_ANY_SHAPE, _MEANINGS = _compile()
# Every forum URL has one of these. It spares a corpus's other lines the cost of `locate`.
may_be_forum = re.compile(
    r"[/.-](?:t(?:\d|/|opic|hread|apatalk)|f(?:or(?:um|os?/|en/)|\d|reeforums)|view[tf]|show[tfp]"
    r"|index\.php|\?|boards?[./]|discussion/|member[sl]|p(?:rintthread|osting\.|roboards)|Thread"
    r"|Forum|YaBB|u(?:cp\.|bbthreads)|read\.php|yuku|z(?:eta|if)boards|invisionfree|nabble)"
).search


def locate(url: str) -> Place | None:
    """None for an address that does not look like part of a board."""
    if len(url) > MOST_URL_LENGTH or not (start := _ORIGIN.match(url)):
        return None
    origin, is_hosted = _origin(start[0])
    if not origin:
        return None
    if is_hosted and (place := _hosted(url, start)):
        return place
    at, engine, kind = start.end(), None, Kind.THREAD
    if found := _ANY_SHAPE.search(url, at):
        _, engine, kind = _MEANINGS[found.lastindex]
        folder = url[at : found.start() + 1]
    elif found := _SLUG_AND_ID.search(url, at):
        folder = url[at : url.rfind("/", at, found.start()) + 1]
    elif found := _FRIENDLY.search(url, at):
        folder = url[at : found.end()]
    if not found or "?" in folder or "#" in folder:  # Or the shape was in a parameter's address.
        return None
    return Place(origin + folder, engine, kind, found[found.lastindex or 0] or None)


def thread_shape(url: str, place: Place) -> re.Pattern[str] | None:
    """What follows the root in this thread's address. The board's other threads mostly share it."""
    found = place.thread and _ANY_SHAPE.match(url, len(place.board) - 1)
    if not found or found[found.lastindex or 0] != place.thread:
        return None
    return re.compile(_MEANINGS[found.lastindex][0])


def web_address(text: str) -> str | None:
    """A well-formed http or https address, without fragment, session id or tracking."""
    start = _ORIGIN.match(text)
    if not start or len(text) > MOST_URL_LENGTH or not (origin := _origin(start[0])[0]):
        return None
    rest = without_session(text[start.end() :].partition("#")[0]).replace(" ", "%20")
    return origin + _TRACKING.sub("", rest).rstrip("?&") if rest.isprintable() else None


def board_url(url: str) -> str:
    """The root of the board that an address is part of, or else the address itself."""
    place = locate(url)
    return place.board if place else url


def forum_folder(url: str) -> str | None:
    """The part of an address that is named like a forum: a folder, or else the host."""
    found = _FORUM_FOLDER.match(f"{url.partition('?')[0]}/") or _FORUM_HOST.match(f"{url}/")
    return found[0] if found else None


def board_key(url: str) -> str:
    """The same text for every spelling of a board or site."""
    url = board_url(web_address(url) or url)
    parts = urlsplit(url)
    host = host_of_domain(parts.netloc)
    if host and (found := host.board.match(url.partition("://")[2])):
        return ":".join([host.name, *found.groups()]).lower()
    path = re.sub("//+", "/", _ENTRY_FILE.sub("/", parts.path))
    return url_key(parts._replace(path=path).geturl())


@lru_cache(maxsize=1 << 14)
def _origin(written: str) -> tuple[str | None, bool]:
    """Scheme and host in one spelling, and whether they may be a forum host's."""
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


def _hosted(url: str, start: re.Match[str]) -> Place | None:
    host = host_of_domain(start[2])
    root = host and host.board.match(url, start.start(2))
    if not host or not root:
        return None
    board = f"{_origin(start[0])[0]}{url[start.end() : root.end()]}/"
    rest = url[root.end() :]
    if thread := host.thread.search(rest):
        return Place(board, host.name, Kind.THREAD, thread[1])
    return Place(board, host.name, Kind.INDEX if host.index.search(rest) else Kind.OTHER)
