"""The pages of `browse`."""

import re
from collections.abc import Mapping
from datetime import time, timedelta
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from flask import Flask, Response, abort, redirect, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from slicecore.errors import ThreadsliceError, UsageError
from slicecore.window import iso
from storage.database import Database
from storage.read.listings import Listings, forums_with_threads
from storage.read.query import PostQuery
from storage.read.stored import StoredThread
from storage.read.summary import source_statuses
from storage.read.threads import Scope, read_threads
from storage.schema import posts
from storage.write.sources import with_posts
from threadslice.exports.rows import global_id
from threadslice.trends.figure import trend_figure
from threadslice.trends.series import TrendPoint, count_trend
from threadslice.web.browse import downloads
from threadslice.web.browse.addresses import FILTERS, BrowseAddresses, address, query_of
from threadslice.web.browse.captures import shown_capture
from threadslice.web.browse.excerpts import excerpt
from threadslice.web.pages.missing import MOST_GAPS_LISTED, selection_in_words, thread_gaps
from threadslice.web.pages.paging import PER_PAGE, PageLinks, page_count
from threadslice.web.pages.threads import ThreadPages, source_types
from threadslice.web.rendering import templates

_MENU = {
    "Forums": "./",
    "Search": "posts",
    "Authors": "authors",
    "Trend": "trend",
    "Missing": "missing",
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self' data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_ADDRESSES = BrowseAddresses()
_THREADS_ON_FRONT_PAGE = 10


def application(database: Database, keep_deleted: bool) -> Flask:
    views = _Views(database, keep_deleted)
    app = Flask("threadslice.browse", static_folder=None, root_path=str(Path(__file__).parent))
    app.add_url_rule("/", view_func=views.forums)
    app.add_url_rule("/<any(threads, posts, authors, trend):view>", view_func=views.results)
    app.add_url_rule("/files/<name>", view_func=views.file)
    app.add_url_rule("/style.css", view_func=views.style)
    for view in (views.thread, views.post, views.capture, views.missing, views.download):
        app.add_url_rule(f"/{view.__name__}", view_func=view)
    app.register_error_handler(ThreadsliceError, views.refusal)
    app.register_error_handler(HTTPException, views.refusal)
    app.after_request(_with_headers)
    return app


class _Views:
    def __init__(self, database: Database, keep_deleted: bool) -> None:
        self._database = database
        self._keep_deleted = keep_deleted

    def forums(self) -> str:
        forums = forums_with_threads(self._database)
        totals = {forum.source: forum.threads for forum in forums if forum.id is None}
        about = selection_in_words(self._database)
        everything = query_of(self._database, {}, self._keep_deleted)
        _, threads = Listings(self._database, everything).threads(0, _THREADS_ON_FRONT_PAGE)
        return self._page("forums", forums=forums, totals=totals, about=about, threads=threads)

    def results(self, view: str) -> ResponseReturnValue:
        """Show the form, and the threads, posts, authors or trend that it finds."""
        asked = _asked()
        form = {
            "view": view,
            "asked": asked,
            "sources": with_posts(self._database),
            "forums": forums_with_threads(self._database),
            "global_id": global_id,
            "here": lambda page=view, /, **changes: address(page, **asked | changes),
            "member": None,
        }
        try:
            query = query_of(self._database, asked, self._keep_deleted)
            form["member"] = self._member_name(query) if "member" in asked else None
            found = self._trend(query) if view == "trend" else self._listed(view, query, asked)
        except UsageError as error:
            return self._page("results", **form, error=_without_flags(error)), 400
        return self._page("results", **form, **found, error=None)

    def _listed(self, view: str, query: PostQuery, asked: Mapping[str, str]) -> dict[str, Any]:
        number = _page_number()
        total, rows = getattr(Listings(self._database, query), view)(
            (number - 1) * PER_PAGE, PER_PAGE
        )
        if number > page_count(total):
            abort(404)
        if view == "posts":
            rows = [_listed_post(row, query) for row in rows]
        pager = PageLinks(number, total, lambda page: address(view, **asked, page=page))
        return {"items": rows, "pager": pager}

    def _trend(self, query: PostQuery) -> dict[str, Any]:
        trend = count_trend(self._database, query, _argument("by") or "month")
        return {"trend": trend, "figure": trend_figure(trend), "days_of": _days_of}

    def _member_name(self, query: PostQuery) -> str:
        post = posts.c
        named = sa.select(post.author).where(
            post.source.in_(query.sources), post.author_id.in_(query.author_ids)
        )
        rows = self._database.rows(
            (named if query.keep_deleted else named.where(~post.deleted)).limit(1)
        )
        return str(rows[0].author if rows and rows[0].author else "".join(query.author_ids))

    def thread(self) -> str:
        source, thread_id = _source_and_id()
        thread = self._read_thread(source, thread_id)
        if _page_number() > page_count(len(thread.posts)):
            abort(404)
        gaps = thread_gaps(self._database, thread_id).get((source, thread_id), [])
        pages = ThreadPages(thread, _ADDRESSES, gaps, source_types(self._database)[source])
        download = address("download", source=source, id=thread_id, view="thread")
        return self._page("thread", **pages.page(_page_number()), download=download)

    def post(self) -> ResponseReturnValue:
        """Lead to a post's place in its thread."""
        source, post_id = _source_and_id()
        query = sa.select(posts.c.thread_id).where(posts.c.source == source, posts.c.id == post_id)
        [(thread_id,)] = self._database.rows(query) or abort(404)
        pages = ThreadPages(self._read_thread(source, thread_id), _ADDRESSES)
        return redirect(pages.address_of(post_id) or abort(404))

    def _read_thread(self, source: str, thread_id: str) -> StoredThread:
        scope = Scope((source,), thread_ids=(thread_id,), withhold_deleted=not self._keep_deleted)
        [thread] = list(read_threads(self._database, scope)) or abort(404)
        return thread

    def capture(self) -> str:
        source, post_id = _source_and_id()
        shown = shown_capture(self._database, source, post_id, self._keep_deleted)
        return self._page("capture", **shown, back=address("post", source=source, id=post_id))

    def missing(self) -> str:
        sources = source_statuses(self._database, MOST_GAPS_LISTED, counts_posts=False)
        return self._page("missing", sources=sources)

    def download(self) -> Response:
        query = query_of(self._database, _asked(), self._keep_deleted)
        view, format = _argument("view"), _argument("format")
        if view == "trend":
            trend = count_trend(self._database, query, _argument("by") or "month")
            return downloads.of_trend(trend, format)
        if view == "authors":
            return downloads.of_authors(Listings(self._database, query))
        return downloads.of_posts(self._database, query, view, format, _argument("id"))

    def file(self, name: str) -> Response:
        """A file is asked for by its digest, which only the page of a standing post gives away."""
        return downloads.of_file(self._database, name)

    def style(self) -> Response:
        sheets = (templates.get_template(name) for name in ("pages/style.css", "charts.css"))
        return Response("\n".join(sheet.render() for sheet in sheets), mimetype="text/css")

    def refusal(self, error: Exception) -> ResponseReturnValue:
        if isinstance(error, HTTPException):
            is_ours = error.code == 500
            message = (
                "threadslice failed: its terminal says why."
                if is_ours
                else "There is no such page."
            )
            return self._page("message", message=message), error.code or 404
        return self._page("message", message=_without_flags(error)), 400

    def _page(self, template: str, **values: Any) -> str:
        is_message = template == "message"  # The database itself may be what failed.
        statuses = [] if is_message else source_statuses(self._database, 0, counts_posts=False)
        site = {
            "name": Path(self._database.label).name,
            "root": request.script_root + "/",
            "menu": {label: f"{request.script_root}/{view}" for label, view in _MENU.items()},
            "has_gaps": any(status.state != "complete" for status in statuses),
            "policy": None,
        }
        page = templates.get_template(f"pages/{template}.html")
        return page.render(values, site=site, addresses=_ADDRESSES)


def _listed_post(row: Any, query: PostQuery) -> dict[str, Any]:
    return dict(
        row._mapping,
        address=address("post", source=row.source, id=row.id),
        excerpt=excerpt(row.own_text or "", query.match),
    )


def _days_of(point: TrendPoint) -> dict[str, str]:
    """Return the filters that list a period's posts. A `to` without a time includes its day."""
    is_whole_day = point.end.time() == time()
    last = str(point.end.date() - timedelta(days=1)) if is_whole_day else iso(point.end)
    return {"from": iso(point.start).removesuffix("T00:00:00Z"), "to": last}


def _argument(name: str) -> str:
    return request.args.get(name, "").replace("\0", "\ufffd")  # PostgreSQL takes no NUL.


def _asked() -> dict[str, str]:
    return {name: value for name in FILTERS if (value := _argument(name).strip())}


def _source_and_id() -> tuple[str, str]:
    return _argument("source"), _argument("id")


def _page_number() -> int:
    typed = _argument("page")
    return int(typed) if re.fullmatch("[1-9][0-9]{0,6}", typed) else 1


def _without_flags(error: Exception) -> str:
    """Name the form's fields, where a message names the command line's flags."""
    return re.sub(r"--(from|to|author|source|forum|by)\b", lambda flag: flag[1].title(), str(error))


def _with_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response
