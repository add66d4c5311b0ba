"""Tell which listing or thread an address leads to, by its board's shapes or by its words."""

import re
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import yaml

from indexwalk.page import Kind
from indexwalk.urls.engines import known_thread_id
from indexwalk.urls.hosts import host_of_board
from indexwalk.urls.params import AGE_LIMITS, SORTING, STYLING
from indexwalk.urls.shapes import id_in, own_id_of, tail_of

Place = tuple[Kind, str]

# As part of a path, "faq" or "search" could as well be a forum's slug.
_ACTION = re.compile(
    r"[/=](?:log-?(?:in|out)|register|sign-?(?:in|up)|new_?(?:reply|thread|topic)|topic-tag|tagged)\b(?!-)"
    r"|(?:/(?=\w+\.(?:php|cgi|pl|asp))|(?:action|act|do|mod|mode|view|func|task|page)=)"
    r"(?:search|posting|post|report|print\w*|feed|rss|calendar|subscribe|mark\w*|misc|tags?|rate\w*"
    r"|attachment|announcements|share|quote|private|pm|faq|extern|send\w*|delete\w*)\b"
)
_MEMBER_LIST = (
    r"(?:member|user)_?list(?:\.\w+|/)?(?!.*(?:profile|[?&]u=))|action=m(?:embers|list)|act=members"
    r"|/(?:members|users|mitglieder|membres)(?:/list|\.php)?/?(?:\?(?!.*id=)|$)|page=memberslist"
)
# In order: a thread's address often names its forum too.
_ROLES = [
    (
        Kind.THREAD,
        r"[?&;](?:t|tid|(?:show)?(?:topic|thread|discussion)_?(?:id)?)=\d"
        r"|[/?](?:topics?|threads?|discussion|thema|sujet|t)(?:[-.]?\d|/[^/?])",
    ),
    (Kind.MEMBERLIST, _MEMBER_LIST),
    (
        Kind.PROFILE,
        r"[/?&;=_](?:view|show|user)?profile?(?![\w-])|[?&;](?:u|uid|user_?(?:id|name)?|showuser)="
        r"|[/?](?:users?|members?|u|people|mitglieder|membres?|author|benutzer)(?:[/.].|-?\d)"
        r"|member_?id=|user_?info|space-u|/user-[^/]+$|/~[^/]+/?$",
    ),
    (Kind.INDEX, r"[?&;]action=vtopic"),
    (
        Kind.THREAD,
        r"(?:view|show)_?(?:topic|thread)|topic_show|/read\.php|view=topic|[-_]t\d+(?:-s\d+)?\.html"
        r"|/(?:topic|thread)\.|(?:mode|view|action)=(?:thread|topic)&id=\d",
    ),
    (
        Kind.INDEX,
        r"(?:view|show)_?(?:forum|board)|forumdisplay|(?:forum|board)_show|/list\.php|view=categ"
        r"|[?&;](?:f|fid|(?:forum|board|cat|category)_?(?:id)?)=\w|[-_]f\d+(?:/|\.html)$"
        r"|[/?](?:categories|board|f|c)/[^/?]+(?:/[^/?]+)?/?$|/forum-?\d+(?:[-\d]*\.html|/$)"
        r"|[/?]forums/(?:\d+[^/]*|[^/]+\.\d+|forum/[^?]+)/?$",
    ),
]
_ROLE_PATTERNS = [(kind, re.compile(pattern)) for kind, pattern in _ROLES]
_TO_A_POST = re.compile(
    r"[?&;](?:pid|msg|post_?id)=\d|\.msg\d|/(?:posts?|comment)[/-]\d+/?$|topic\.php\?(?!.*(?:t|id)=)"
    r"|(?:action|goto|view|do)=(?:get)?(?:last|new|unread)|/(?:latest|lastpost)/?$"
)
_OTHER_VIEW = re.compile(
    r"/archive/index\.php|/lofiversion/|[?&;](?:view|mode)=(?:print|threaded|linear|hybrid|next|prev)"
    r"|[?&;](?:wap2?|imode|prev_next)\b|/goto/|/(?:post-\d+|preview)$|showpost\.php|#p\d",
    re.IGNORECASE,
)
_ROOT = re.compile(r"/(?:(?:forums?|boards?|bbs|community)/?)?(?:(?:index|forum)\.\w+)?")
_VIEW_OPTION = re.compile(
    rf"(?<=[?&;])(?:{SORTING}|{STYLING}|{'|'.join(AGE_LIMITS)})(?:=[^&;]*)?(?:[&;]|$)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class UrlProfile:
    """An entry of sites.yaml."""

    when: str = ""
    engine: str | None = None
    thread: list[str] = field(default_factory=list)
    forum: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)


def url_profile(url: str) -> UrlProfile:
    """Return the shapes and listing options that are known from the address alone."""
    profile = next((entry for entry in _url_profiles() if re.search(entry.when, url)), UrlProfile())
    if hosted := host_of_board(url):
        host = hosted[0]
        return replace(profile, engine=host.name, thread=[*host.threads], forum=[*host.forums])
    return profile


@cache
def _url_profiles() -> list[UrlProfile]:
    entries = yaml.safe_load(Path(__file__).with_name("sites.yaml").read_bytes())
    return [UrlProfile(**entry) for entry in entries]


@lru_cache(maxsize=2048)
def role_by_words(url: str) -> Kind | None:
    """Return the kind of page that the address's words suggest. An action is `Kind.OTHER`."""
    tail = tail_of(url)[:400].lower()
    role = next((kind for kind, pattern in _ROLE_PATTERNS if pattern.search(tail)), None)
    # After /topic/, a word such as "login" is a thread's slug.
    is_slug = role and "?" not in tail
    return Kind.OTHER if not is_slug and _ACTION.search(tail) else role


def is_root(url: str) -> bool:
    return bool(_ROOT.fullmatch(tail_of(url)))


def is_other_view(url: str) -> bool:
    """Return whether the address asks for a print, mobile or threaded view, or jumps to a post."""
    return bool(_OTHER_VIEW.search(url))


def without_view_options(url: str) -> str:
    """Return the address without the parameters that sort, filter or style its page."""
    return _VIEW_OPTION.sub("", url).rstrip("?&;")


def leads_to_a_post(url: str) -> bool:
    """Return whether the address names a post, or a thread's newest post, and not a page."""
    return bool(_TO_A_POST.search(tail_of(url).lower()))


def _place(threads: list[str], forums: list[str], url: str) -> Place | None:
    if thread_id := threads and id_in(threads, url):
        return Kind.THREAD, thread_id
    forum_id = forums and id_in(forums, url)
    return (Kind.INDEX, forum_id) if forum_id else None


def guess_place(url: str) -> Place | None:
    """Return the listing or thread that an address belongs to, before any page has been seen."""
    host, role = url_profile(url), role_by_words(url)
    if place := _place(host.thread, host.forum, url):
        return place
    if role not in (Kind.THREAD, Kind.INDEX) or leads_to_a_post(url):
        return None
    own_id = own_id_of(url, is_forum=role == Kind.INDEX)
    return (role, own_id) if own_id else None


def guess_thread_id(url: str) -> str | None:
    """Return the id of the thread that an address of any board seems to name."""
    if known := known_thread_id(url):
        return known
    place = guess_place(url.partition("#")[0])
    return place[1] if place and place[0] == Kind.THREAD else None
