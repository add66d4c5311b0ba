"""A Datasette plugin: a front page that lists and searches, and a page that shows a thread."""

import re
from itertools import groupby
from typing import Any
from urllib.parse import urlencode

from datasette import NotFound, Response, hookimpl
from markupsafe import Markup, escape

_PER_PAGE, _POSTS_PER_PAGE = 50, 200
_HIT, _HIT_END = "\ue000", "\ue001"
_IN_PLACE = "(:source = '' OR t.source = :source) AND (:forum = '' OR t.forum = :forum)"
_THREADS = f"""
SELECT * FROM threads t WHERE {_IN_PLACE} ORDER BY started_at, number LIMIT :limit OFFSET :offset
"""
_TITLES = f"""
SELECT t.* FROM threads_fts JOIN threads t ON t.number = threads_fts.rowid
WHERE threads_fts MATCH :terms AND {_IN_PLACE} ORDER BY rank LIMIT :limit OFFSET :offset
"""
_HITS = f"""
SELECT p.number, p.thread, p.author, p.created_at, t.title, t.source, t.forum,
    (p.number - t.first_post) / {_POSTS_PER_PAGE} + 1 AS page,
    snippet(posts_fts, 0, '{_HIT}', '{_HIT_END}', '…', 40) AS snippet
FROM posts_fts JOIN posts p ON p.number = posts_fts.rowid JOIN threads t ON t.number = p.thread
WHERE posts_fts MATCH :terms AND {_IN_PLACE} ORDER BY rank LIMIT :limit OFFSET :offset
"""
_FORUMS = """
SELECT source, forum, count(*) AS threads FROM threads WHERE forum IS NOT NULL
GROUP BY source, forum ORDER BY threads DESC, source, forum LIMIT 30
"""
_POSTS = "SELECT * FROM posts WHERE number BETWEEN :first AND :last ORDER BY number"
_LINKS = """
SELECT post, url, group_concat(archive_id, ', ') AS archived FROM links
WHERE thread = :thread AND (post IS NULL OR post BETWEEN :first AND :last)
GROUP BY post, url ORDER BY post, min(rowid)
"""


def register_routes() -> list[tuple[str, Any]]:
    return [
        (r"^/$", _front),
        (r"^/thread/(?P<number>[0-9]{1,15})$", _thread),
        (r"^/snapshot/threads/(?P<number>[0-9]{1,15})$", _thread),  # Where tables link to.
    ]


hookimpl(register_routes)


async def _front(datasette: Any, request: Any) -> Any:
    asked = {name: request.args.get(name, "") for name in ("q", "source", "forum")}
    page, terms = _page_number(request), search_terms(asked["q"])
    given = asked | {"terms": terms, "limit": _PER_PAGE + 1, "offset": (page - 1) * _PER_PAGE}
    threads = await _rows(datasette, _TITLES if asked["q"] else _THREADS, given)
    hits = await _rows(datasette, _HITS, given) if asked["q"] else []
    context = asked | {
        "threads": threads[:_PER_PAGE],
        "hits": hits[:_PER_PAGE],
        "about": (await _rows(datasette, "SELECT selection FROM about"))[0][0],
        "sources": await _rows(datasette, "SELECT * FROM sources"),
        "forums": await _rows(datasette, _FORUMS),
        "name": datasette.metadata("title"),
        "marked": _marked,
        "pager": _pager(asked, page, max(len(threads), len(hits)) > _PER_PAGE),
    }
    return Response.html(await datasette.render_template("front.html", context, request))


async def _thread(datasette: Any, request: Any) -> Any:
    number, page = int(request.url_vars["number"]), _page_number(request)
    if not (found := await _rows(datasette, "SELECT * FROM threads WHERE number = ?", [number])):
        raise NotFound("There is no such thread")
    start, end = found[0]["first_post"], found[0]["first_post"] + found[0]["posts"]
    first = start + (page - 1) * _POSTS_PER_PAGE
    given = {"thread": number, "first": first, "last": min(first + _POSTS_PER_PAGE, end) - 1}
    links = groupby(await _rows(datasette, _LINKS, given), lambda link: link["post"])
    context = {
        "thread": found[0],
        "posts": await _rows(datasette, _POSTS, given),
        "links": {post: list(each) for post, each in links},
        "passages": _passages,
        "pager": _pager({}, page, first + _POSTS_PER_PAGE < end),
    }
    return Response.html(await datasette.render_template("thread.html", context, request))


def search_terms(typed: str) -> str:
    """Words, "phrases", prefix* and OR, in FTS5's syntax. Nothing typed can be a syntax error."""
    terms = [
        "OR" if word == "OR" else f'"{phrase or word}"' + "*" * (phrase or word).endswith("*")
        for phrase, word in re.findall(r'"([^"]+)"|([^\s"]+)', typed.replace("\0", " "))[:50]
    ]
    groups = (" ".join(group) for is_or, group in groupby(terms, "OR".__eq__) if not is_or)
    return " OR ".join(groups) or '""'


async def _rows(datasette: Any, query: str, given: Any = None) -> list[Any]:
    return list(await datasette.get_database("snapshot").execute(query, given))


def _page_number(request: Any) -> int:
    typed = request.args.get("page", "")
    return int(typed) if re.fullmatch("[1-9][0-9]{0,8}", typed) else 1


def _pager(asked: dict[str, str], page: int, has_more: bool) -> dict[str, str]:
    kept = {name: value for name, value in asked.items() if value}
    near = {"Previous": page - 1, "Next": has_more and page + 1}
    return {name: "?" + urlencode(kept | {"page": to}) for name, to in near.items() if to}


def _marked(snippet: str) -> Markup:
    return escape(snippet).replace(_HIT, Markup("<mark>")).replace(_HIT_END, Markup("</mark>"))


def _passages(text: str) -> list[tuple[bool, str]]:
    """Runs of quoted lines, and of the author's own."""
    runs = groupby(text.split("\n"), lambda line: line.startswith(">"))
    return [
        (is_quote, "\n".join(re.sub("^> ?", "", line) for line in lines).strip("\n"))
        for is_quote, lines in runs
    ]
