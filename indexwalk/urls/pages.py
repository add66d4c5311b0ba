"""Tell which page of which thread or listing an address stands for, however it is spelled."""

import re
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from indexwalk.engine import Engine
from indexwalk.page import Kind
from indexwalk.urls.params import AGE_LIMITS, OFFSETS, PAGE_NUMBERS, PAGING, SORTING, STYLING
from slicecore.urls import without_session

_NOISE = re.compile(rf"{STYLING}|f|fid|forum|forumid|board|postdays|s|sid|_|utm_\w+|ck")
_VIEWS = re.compile(rf"{SORTING}|all|mode|wap2?|imode|action|do|view|goto|p|pid|msg|mark|watch")
_DEFAULTS = {"sort=lastpost", "sortby=lastpost", "order=last_post_date", "mode=linear", "sk=t"}
_LISTING_DEFAULTS = _DEFAULTS | {"order=desc", "direction=desc", "sd=d"}
_THREAD_DEFAULTS = _DEFAULTS | {"postorder=asc", "sd=a", "action=display"}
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
    """Return the key of the page at an address, or None if it is no thread's or listing's."""
    url = without_session(url.partition("#")[0])
    located = engine.locate(url) or engine.locate(unquote(url))
    if located is None:
        return None
    kind, own_id = located
    after_id, params = _split(url, own_id)
    has_later_path = _LATER_PAGE.search(_FIRST_PAGE.sub("", own_id + after_id))
    return PageKey(
        kind,
        own_id,
        view=_view(kind, after_id, params),
        paging=_paging(after_id, params),
        age="&".join(f"{name}={params[name]}" for name in sorted(params) if name in AGE_LIMITS),
        is_later_page=bool(has_later_path or _named_paging(params)),
    )


def _view(kind: Kind, after_id: str, params: dict[str, str]) -> str:
    defaults = _THREAD_DEFAULTS if kind == Kind.THREAD else _LISTING_DEFAULTS
    views = {f"{name}={value}" for name, value in params.items() if _VIEWS.fullmatch(name)}
    return "&".join([*sorted(views - defaults), *_JUMP.findall(after_id)])[:200]


def _paging(after_id: str, params: dict[str, str]) -> str:
    """Return the numbers that may say which page this is, as text that sorts like the pages."""
    in_path = map(int, re.findall(r"\d{1,9}", _FIRST_PAGE.sub("", after_id)))
    # An unknown parameter may be the paging of an engine that has no profile.
    unknown = [number for name, number in _numbers(params).items() if not _is_known(name)]
    numbers = [*in_path, *_named_paging(params), *unknown]
    return ".".join(f"{number:09}" for number in numbers[-8:] if number)


def post_id_of(url: str) -> str | None:
    """Return the post's id from an address that names a post and not its thread."""
    found = _POST.search(url)
    return found[1] if found else None


def _split(url: str, own_id: str) -> tuple[str, dict[str, str]]:
    """Return what follows the id in its part of the address, and the other parameters."""
    parts = urlsplit(url)
    params = [unquote(param) for param in re.split("[&;]", parts.query) if param]
    with_id = [param for param in params if _after(own_id, param) is not None]
    path = unquote(parts.path)
    # `?f=5&t=5&page=5`: the id's own parameter is neither noise nor paging.
    own = next((p for p in with_id if not _is_known(p.partition("=")[0])), None)
    own = own or next((p for p in with_id if p.startswith("board=")), None)
    rest = (param.partition("=") for param in params if param != own)
    tail = _after(own_id, own or path) or ""
    return tail, {name.lower(): value.lower() for name, _, value in rest}


def _after(own_id: str, text: str) -> str | None:
    """Return what follows the id where it first stands between other characters than digits."""
    at = text.find(own_id)
    while at >= 0:
        before, rest = text[:at], text[at + len(own_id) :]
        if not before[-1:].isdecimal() and not rest[:1].isdecimal():
            return rest
        at = text.find(own_id, at + 1)
    return None


def _named_paging(params: dict[str, str]) -> list[int]:
    """Return the page numbers and offsets that name a page after the first."""
    first_page = dict.fromkeys(PAGE_NUMBERS, 1) | dict.fromkeys(OFFSETS, 0)
    if "sk" in params:  # phpBB's `st` is an age, and comes with `sk`. Invision's is an offset.
        del first_page["st"]
    return [n for name, n in _numbers(params).items() if n > first_page.get(name, n)]


def _is_known(name: str) -> bool:
    is_listed = name in PAGING or name in AGE_LIMITS
    return is_listed or bool(_NOISE.fullmatch(name) or _VIEWS.fullmatch(name))


def _numbers(params: dict[str, str]) -> dict[str, int]:
    return {name: int(text) for name, text in params.items() if text.isdecimal() and len(text) < 10}
