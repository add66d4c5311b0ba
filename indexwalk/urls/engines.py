"""The address shapes of known forum engines, and the search for them in an address."""

import re
from functools import cache
from typing import NamedTuple

from indexwalk.page import Kind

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


class EngineShape(NamedTuple):
    """One shape of address. In a thread's `pattern`, the group is the id."""

    pattern: str
    engine: str
    kind: Kind


def find_shape(url: str, start: int = 0) -> tuple[EngineShape, re.Match[str]] | None:
    """Return the first known shape from `start` on, and its match, which begins with a slash."""
    any_shape, by_group = _all_shapes()
    match = any_shape.search(url, start)
    return (by_group[match.lastindex], match) if match else None


def known_thread_id(url: str) -> str | None:
    """Return the thread's id, if the address has the shape of a known engine's threads."""
    found = find_shape(url, url.find("//") + 2)
    if found is None:
        return None
    match = found[1]
    return match[match.lastindex or 0] or None


@cache
def _all_shapes() -> tuple[re.Pattern[str], dict[int | None, EngineShape]]:
    """Return one pattern for all shapes, and the shape that each of its groups stands for."""
    shapes = []
    for column, kind in enumerate((Kind.THREAD, Kind.INDEX, Kind.OTHER)):
        group = "" if kind == Kind.THREAD else "()"  # Each shape needs exactly one group.
        for engine, columns in _SHAPES.items():
            for shape in columns[column]:
                shapes += [EngineShape(each + group, engine, kind) for each in _spellings(shape)]
    alternatives = "|".join(shape.pattern for shape in shapes)
    return re.compile(f"/(?:{alternatives})"), dict(enumerate(shapes, 1))


def _spellings(shape: str) -> list[str]:
    """Spell out an optional index.php: alternatives that start with a letter match faster."""
    for mark, script in ((_ROUTE, r"index\.php[?/]/?"), (_SCRIPT, r"index\.php")):
        if mark in shape:
            return [shape.replace(mark, ""), shape.replace(mark, script)]
    return [shape]
