"""The services that host other people's boards, and how each spells a board's address."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class ForumHost:
    """`board` matches from the host name to the board's root, and its group tells boards apart.

    A host without a `directory` is gone.
    """

    name: str
    domains: tuple[str, ...]
    board: re.Pattern[str]
    thread: re.Pattern[str]
    index: re.Pattern[str]
    directory: str | None = None


def _host(name: str, domains: str, *shapes: str, directory: str | None = None) -> ForumHost:
    board, thread, index = (re.compile(shape, re.IGNORECASE) for shape in shapes)
    return ForumHost(name, tuple(domains.split()), board, thread, index, directory)


_OWN = r"(?!(?:www|static|images?|img|cdn|storage|ads?|login|api|help|m|blog)\.)"
_NAME = r"(?:www\.)?" + _OWN
_END = r"(?::80|:443)?(?=[/?#]|$)"
_FOLDER = r"(?!(?:static|html|style_images|style_emoticons|uploads)/)([\w-]+)(?=[/?#]|$)"

HOSTS = {
    host.name: host
    for host in (
        _host(
            "yuku",
            "yuku.com",
            rf"{_NAME}([\w-]+)(?:\.fr)?\.yuku\.com{_END}",
            r"^/topic/(\d+)",
            r"^/forums/\d",
        ),
        _host(
            "zetaboards",
            "zetaboards.com",
            rf"(?:www\.)?[sw](\d+)\.zetaboards\.com(?::80)?/{_FOLDER}",
            r"^/topic/(\d+)",
            r"^/forum/\d",
        ),
        _host(
            "invisionfree",
            "invisionfree.com zifboards.com",
            rf"(?:www\.)?[sz](\d+)\.(?:invisionfree|zifboards)\.com(?::80)?/{_FOLDER}",
            r"(?:showtopic=|[&;]t=|/ar/t)(\d+)",
            r"showforum=",
        ),
        _host(
            "proboards",
            "proboards.com",
            rf"{_NAME}([\w-]+)\.(?:proboards\d*\.com|boards\.net|freeforums\.net){_END}",
            r"\bthread[/=](\d+)",
            r"\bboard[/=]",
            directory="https://www.proboards.com/forum-directory",
        ),
        _host(
            "nabble",
            "nabble.com",
            rf"[\w-]+\.(\d+)\.[nsx]\d+\.nabble\.com{_END}",
            r"-t[dtcp](\d+)\w*\.html",
            r"-f\d+\w*\.html",
            directory="https://www.nabble.com/",
        ),
        _host(
            "tapatalk",
            "tapatalk.com/groups",
            rf"(?:www\.)?tapatalk\.com/groups/{_FOLDER}",
            r"(?:-t(?=\d+(?:-s\d+)?\.html)|[?&;]t=)(\d+)",
            r"-f\d+/|viewforum\.php",
            directory="https://www.tapatalk.com/groups/",
        ),
    )
}
GONE = {name for name, host in HOSTS.items() if not host.directory}
_DOMAIN = re.compile(
    r"\.(yuku|zeta|invisionfree|zif|proboards|boards\.|freeforums|nabble|tapatalk)"
)
_OWNERS = {"zeta": "zetaboards", "zif": "invisionfree"} | dict.fromkeys(
    ["boards.", "freeforums"], "proboards"
)


def host_of_domain(netloc: str) -> ForumHost | None:
    """The only service that this host name could belong to."""
    names = _DOMAIN.findall("." + netloc.lower())
    return HOSTS[_OWNERS.get(names[-1], names[-1])] if names else None
