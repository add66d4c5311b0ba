"""Which page of which thread or listing an address stands for, however it is spelled."""

import re
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from indexwalk.engine import Engine
from indexwalk.page import Kind
from slicecore.urls import without_session

_PAGES = {"page", "pagenumber", "pg", "seite"}
_OFFSETS = {"start", "offset", "st"}
_AGES = {"daysprune", "datecut", "no_date_limit", "prune_day", "filter_time", "topicdays"}
_NOISE = re.compile(
    r"f|fid|forum|forumid|board|highlight|hilit|hl|postdays|styleid|langid|s|sid|_|utm_\w+|ck"
)
_VIEWS = re.compile(
    r"sort\w*|order\w*|sk|sd|direction|desc|asc|postorder|pp|perpage|prefix\w*|filter_\w+|all"
    r"|starter_id|last_days|mode|wap2?|imode|action|do|view|goto|p|pid|msg|mark|watch"
)
_DEFAULTS = {"sort=lastpost", "sortby=lastpost", "order=last_post_date", "mode=linear", "sk=t"}
_LISTING_DEFAULTS = _DEFAULTS | {"order=desc", "direction=desc", "sd=d"}
_THREAD_DEFAULTS = _DEFAULTS | {"postorder=asc", "sd=a", "action=display"}
# These answer with a thread other than the one that they name.
_NEIGHBOUR = re.compile(r"(?:goto|action|view)=(?:next|prev|old|new$)|prev_next=")
_JUMP = re.compile(
    r"\.(?:msg\d+|new|from\d+)|/(?:post-\d+|latest|unread|reply)\b|-(?:last|new)post"
)
_FIRST_PAGE = re.compile(r"(?:page|index)[-_/]?1(?!\d)")
_LATER_PAGE = re.compile(r"(?:page|index)[-_/]?\d|^\d+\.[1-9]")
_POST = re.compile(
    r"(?:(?:show|view)\w*\.php\d?\?(?:.*[&;])?(?:p|pid|postid)=|[?&;]msg=|/goto/post\?id="
    r"|findpost&(?:p|pid)=|/posts/|/post-?(?=\d+\.html)|-p(?=\d+\.html))(\d{1,12})"
)


class PageKey(NamedTuple):
    """Spellings of one page share `kind`, `id`, `view` and `paging`.

    `view` is empty for the plain one. It names another order, a print view, a jump to a post and
    the like. `paging` sorts as the pages do, and `age` is a listing's age filter.
    """

    kind: Kind
    id: str
    view: str = ""
    paging: str = ""
    age: str = ""
    is_later_page: bool = False


def page_key(engine: Engine, url: str) -> PageKey | None:
    url = without_session(url.partition("#")[0])
    located = engine.locate(url) or engine.locate(unquote(url))
    if located is None or _NEIGHBOUR.search(url):
        return None
    kind, own_id = located
    own, params = _split(url, own_id)
    pages = _named_paging(params)
    numbers = [*map(int, re.findall(r"\d{1,9}", _FIRST_PAGE.sub("", own))), *pages]
    numbers += [int(value) for name, value in params.items() if _is_unknown_number(name, value)]
    defaults = _THREAD_DEFAULTS if kind == Kind.THREAD else _LISTING_DEFAULTS
    views = {f"{name}={value}" for name, value in params.items() if _VIEWS.fullmatch(name)}
    view = "&".join([*sorted(views - defaults), *_JUMP.findall(own)])[:200]
    paging = ".".join(f"{number:09}" for number in numbers[-8:] if number)
    age = "&".join(f"{name}={params[name]}" for name in sorted(_AGES & params.keys()))
    is_later = bool(pages or _LATER_PAGE.search(_FIRST_PAGE.sub("", own_id + own)))
    return PageKey(kind, own_id, view, paging, age, is_later)


def post_id_of(url: str) -> str | None:
    """For an address that names a post, and not its thread."""
    found = _POST.search(url)
    return found[1] if found else None


def _split(url: str, own_id: str) -> tuple[str, dict[str, str]]:
    """What follows the id in its part of the address, and the other parameters."""
    parts = urlsplit(url)
    params = [unquote(param) for param in re.split("[&;]", parts.query) if param]
    is_id = re.compile(rf"(?<!\d){re.escape(own_id)}(?!\d)")
    path = unquote(parts.path)
    # `?f=5&t=5&page=5`: the id's own parameter is neither noise nor paging.
    own = next((p for p in params if is_id.search(p) and not _is_known(p.partition("=")[0])), None)
    own = own or next((p for p in params if re.match(r"board=", p) and is_id.search(p)), None)
    found = is_id.search(own or path)
    rest = (param.partition("=") for param in params if param != own)
    tail = (own or path)[found.end() :] if found else ""
    return tail, {name.lower(): value.lower() for name, _, value in rest}


def _named_paging(params: dict[str, str]) -> list[int]:
    """phpBB's `st` is an age, and comes with `sk`. Invision's is an offset."""
    offsets = _OFFSETS - ({"st"} if "sk" in params else set())
    numbers = {name: int(value) for name, value in params.items() if _is_number(value)}
    return [
        n for name, n in numbers.items() if (name in _PAGES and n > 1) or (name in offsets and n)
    ]


def _is_known(name: str) -> bool:
    is_listed = name in _PAGES or name in _OFFSETS or name in _AGES
    return is_listed or bool(_NOISE.fullmatch(name) or _VIEWS.fullmatch(name))


def _is_unknown_number(name: str, value: str) -> bool:
    """It may be the paging of an engine that has no profile."""
    return _is_number(value) and not _is_known(name)


def _is_number(value: str) -> bool:
    return value.isdecimal() and len(value) < 10
