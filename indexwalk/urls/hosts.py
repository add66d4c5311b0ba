"""The services that host other people's boards, and how each spells a board's address."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class ForumHost:
    """A service that hosts boards. One without a `directory` has closed.

    `board` matches from the host name to the board's root, and its group tells boards apart.
    `threads` and `forums` are patterns for the path and query, whose group is the id.
    """

    name: str
    domains: tuple[str, ...]
    board: re.Pattern[str]
    threads: tuple[str, ...]
    forums: tuple[str, ...]
    directory: str | None = None


def _board(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_OWN = r"(?!(?:www|static|images?|img|cdn|storage|ads?|login|api|help|m|blog)\.)"
_NAME = r"(?:www\.)?" + _OWN
_END = r"(?::80|:443)?(?=[/?#]|$)"
_FOLDER = r"(?!(?:static|html|style_images|style_emoticons|uploads)/)([\w-]+)(?=[/?#]|$)"

HOSTS = {
    host.name: host
    for host in (
        ForumHost(
            "yuku",
            ("yuku.com",),
            _board(rf"{_NAME}([\w-]+)(?:\.fr)?\.yuku\.com{_END}"),
            threads=(r"^/topic/(\d+)",),
            forums=(r"^/forums/(\d+)",),
        ),
        ForumHost(
            "zetaboards",
            ("zetaboards.com",),
            _board(rf"(?:www\.)?[sw](\d+)\.zetaboards\.com(?::80)?/{_FOLDER}"),
            threads=(r"/topic/(\d+)",),
            forums=(r"/forum/(\d+)",),
        ),
        ForumHost(
            "invisionfree",
            ("invisionfree.com", "zifboards.com"),
            _board(rf"(?:www\.)?[sz](\d+)\.(?:invisionfree|zifboards)\.com(?::80)?/{_FOLDER}"),
            threads=(r"[?&;]showtopic=(\d+)", r"[?&]act=ST&(?:.*&)?t=(\d+)", r"/ar/t(\d+)"),
            forums=(r"[?&;]showforum=(\d+)", r"[?&]act=SF&(?:.*&)?f=(\d+)"),
        ),
        ForumHost(
            "proboards",
            ("proboards.com",),
            _board(rf"{_NAME}([\w-]+)\.(?:proboards\d*\.com|boards\.net|freeforums\.net){_END}"),
            threads=(r"^/thread/(\d+)", r"[?&]thread=(\d+)"),
            forums=(r"^/board/(\d+)", r"^(?!.*action=)[^?]*\?(?:.*&)?board=(\w+)"),
            directory="https://www.proboards.com/forum-directory",
        ),
        ForumHost(
            "nabble",
            ("nabble.com",),
            _board(rf"[\w-]+\.(\d+)\.[nsx]\d+\.nabble\.com{_END}"),
            threads=(r"-t[dtcp](\d+)\w*\.html",),
            forums=(r"-f(\d+)\w*\.html",),
            directory="https://www.nabble.com/",
        ),
        ForumHost(
            "tapatalk",
            ("tapatalk.com/groups",),
            _board(rf"(?:www\.)?tapatalk\.com/groups/{_FOLDER}"),
            threads=(r"-t(\d+)(?:-s\d+)?\.html", r"viewtopic\.php\?(?:.*&)?t=(\d+)"),
            forums=(r"-f(\d+)/(?:index\S*)?(?:\?|$)", r"viewforum\.php\?(?:.*&)?f=(\d+)"),
            directory="https://www.tapatalk.com/groups/",
        ),
    )
}
GONE = {name for name, host in HOSTS.items() if not host.directory}
_DOMAIN = re.compile(
    r"\.(yuku|zeta|invisionfree|zif|proboards|boards\.|freeforums|nabble|tapatalk)"
)
_OWNERS = {
    "zeta": "zetaboards",
    "zif": "invisionfree",
    "boards.": "proboards",
    "freeforums": "proboards",
}


def host_of_domain(netloc: str) -> ForumHost | None:
    """Return the only service that this host name could belong to. It is a quick first test."""
    names = _DOMAIN.findall("." + netloc.lower())
    return HOSTS[_OWNERS.get(names[-1], names[-1])] if names else None


def host_of_board(url: str) -> tuple[ForumHost, re.Match[str]] | None:
    """Return the service that hosts the board at this address, and the match of its root."""
    start = url.find("://") + len("://")
    host = host_of_domain(url[start:].partition("/")[0].partition("?")[0])
    root = host.board.match(url, start) if host else None
    return (host, root) if host and root else None
