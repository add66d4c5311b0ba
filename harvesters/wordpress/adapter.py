"""The WordPress adapter: lists posts and comments by date, or reads export files."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from math import ceil
from typing import Any, Self
from urllib.parse import unquote

from pydantic import model_validator

from harvesters.kit.input_files import FileSettings
from harvesters.kit.paged import ListPage, PagedAdapter, Query
from harvesters.kit.passes import ReadFiles
from harvesters.kit.sites import SiteSettings, values_at
from harvesters.wordpress.api import COMMENT_FIELDS, CommentsApi, WordPressApi, api_root
from harvesters.wordpress.export import WxrReader
from harvesters.wordpress.records import Fields, comment_records, thread_records, time_of
from slicecore.adapter import LOCAL, Context, Estimate, Output, Task
from slicecore.http.messages import Response
from slicecore.records import Gap, Note, Reason
from slicecore.settings import WebAddress
from slicecore.window import BEGINNING, END, ZONE_MARGIN, Select

_PER_PAGE = 100
_LISTED_TYPES = ("posts", "pages")
_POST_FIELDS = (
    "id,type,date,date_gmt,modified_gmt,link,title,content,description,author,_links,_embedded"
)
_ROUTE_OF_POST = re.compile(r"/([\w-]+)/(\d+)/?$")
_ATTACHMENTS = (
    "An attachment is read only if a comment in the window leads to it, with --select active or "
    "posts."
)


class WordPressSettings(FileSettings):
    url: WebAddress | None = None
    """The blog, or one post."""

    identity = ("url",)

    @model_validator(mode="after")
    def _has_route(self) -> Self:
        if not self.files and not self.url:
            raise ValueError("give either the blog's url, or its export as files")
        return self

    @classmethod
    def from_target(cls, target: str) -> dict[str, Any]:
        return SiteSettings.from_target(target)


class WordPressAdapter(PagedAdapter[WordPressSettings]):
    """A query named after a route, such as `posts`, lists its `ids`, or else the window."""

    Settings = WordPressSettings
    reply_lists = {"replies": _PER_PAGE}

    @property
    def address(self) -> str:
        return self.settings.url or ""

    def first_tasks(self) -> Iterator[Task]:
        if self.settings.files:
            return iter([Task.of(ReadFiles(), "files", LOCAL)])
        return super().first_tasks()

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        if self.settings.files:
            return WxrReader(self.settings, self.selection, ctx).run()
        return super().run(task, ctx)

    def estimate(self, ctx: Context) -> Estimate:
        if self.settings.files:
            return WxrReader(self.settings, self.selection, ctx).estimate()
        return super().estimate(ctx)

    def open_site(self, ctx: Context) -> tuple[str, list[Query]]:
        entry_page = ctx.http.get(self.address).expect_ok()
        root = api_root(entry_page, self.settings.endpoints)
        own_routes = values_at(entry_page, "//link[@type='application/json']/@href")
        for found in filter(None, map(_ROUTE_OF_POST.search, map(unquote, own_routes))):
            if found[1] == "posts":  # The address is that of a single post.
                ctx.state.set("one post", True)
                return root, [Query("posts", [found[2]])]
        queries = [Query(route) for route in (*_LISTED_TYPES, "types")]
        if self.selection.mode != Select.STARTED:
            queries.append(Query("comments"))
        return root, queries

    def site_version(self, ctx: Context) -> str | None:
        api, parts = WordPressApi(ctx.http, self.api_root(ctx)), []
        for route in (*_LISTED_TYPES, *self._custom_routes(ctx)):
            newest, response = api.call(route, per_page=1, orderby="modified", _fields="modified")
            parts.append((newest, _total(response)))
        _, page = self._comments(ctx, 0, {"per_page": 1})
        return None if page.total is None else repr([*parts, page.ids, page.total])

    def notes(self) -> Iterator[Note]:
        yield Note("types", _ATTACHMENTS)

    def fetch(self, ctx: Context, query: Query, position: int) -> ListPage:
        if query.name == "replies":
            return self._replies(ctx, query.ids, position)
        if query.name == "comments":
            return self._comments_in_window(ctx, position)
        if query.name == "types":
            routes = self._custom_routes(ctx)
            return ListPage(self.address, routes, [self.task(ctx, Query(each)) for each in routes])
        return self._posts(ctx, query, position)

    def _custom_routes(self, ctx: Context) -> list[str]:
        if ctx.state.get("routes") is None:
            ctx.state.set("routes", WordPressApi(ctx.http, self.api_root(ctx)).custom_routes())
        return list(ctx.state.get("routes"))

    def _dates(self) -> dict[str, str]:
        """The API compares with the blog's local time, so a day more is asked for on each side."""
        window = self.selection.window
        bounds: dict[str, datetime] = {}
        if window.start > BEGINNING:
            bounds["after"] = window.start - ZONE_MARGIN
        if window.end < END:
            bounds["before"] = window.end + ZONE_MARGIN
        return {name: f"{moment:%Y-%m-%dT%H:%M:%S}" for name, moment in bounds.items()}

    def _posts(self, ctx: Context, query: Query, offset: int) -> ListPage:
        which = {"include": ",".join(query.ids)} if query.ids else self._dates()
        params = {"orderby": "id", "order": "asc", "per_page": _PER_PAGE, "offset": offset}
        api = WordPressApi(ctx.http, self.api_root(ctx))
        params |= {"_embed": "author", "_fields": _POST_FIELDS}
        posts, response = api.call(query.name, **which, **params)
        page = _page(response, posts, offset)
        if query.ids:
            page.total = len(query.ids)
        open_ids = []
        for post in posts:
            if post.get("content", {}).get("protected"):
                continue  # Asking for its comments would fail those of the whole batch.
            author = (post.get("_embedded", {}).get("author") or [{}])[0]
            page.outputs += thread_records(post, author.get("name"))
            page.outputs += _undated(post, page.url)
            ctx.state.set(f"post:{post['id']}", True)
            open_ids.append(str(post["id"]))
        # With --select posts, the list of the window's comments has all that is wanted.
        if open_ids and (self.selection.mode != Select.POSTS or ctx.state.get("one post")):
            page.outputs.append(self.task(ctx, Query("replies", open_ids)))
        return page

    def _comments(
        self, ctx: Context, offset: int, which: dict[str, Any]
    ) -> tuple[list[Fields], ListPage]:
        """The newest come first, so that the first page shows whether there are new ones."""
        params = {"orderby": "id", "order": "desc", "per_page": _PER_PAGE, "offset": offset}
        api = CommentsApi(ctx.http, self.api_root(ctx))
        (comments, withheld), response = api.call(
            "comments", **params | which, _fields=",".join(COMMENT_FIELDS)
        )
        page = _page(response, comments, offset)
        page.is_partial = withheld > 0
        return comments, page

    def _replies(self, ctx: Context, post_ids: list[str], offset: int) -> ListPage:
        comments, page = self._comments(ctx, offset, {"post": ",".join(post_ids)})
        if page.total is not None and offset == 0:
            page.version = f"{page.total} {page.ids[:1]}"
        for comment in comments:
            page.outputs += [*comment_records(comment), *_undated(comment, page.url)]
        return page

    def _comments_in_window(self, ctx: Context, offset: int) -> ListPage:
        comments, page = self._comments(ctx, offset, self._dates())
        # Comments that guests may not read are counted, and are dropped after paging.
        page.is_partial = True
        unseen = defaultdict(list)
        for comment in comments:
            page.outputs += [*comment_records(comment), *_undated(comment, page.url)]
            post_id = str(comment["post"])
            if not ctx.state.get(f"post:{post_id}"):
                ctx.state.set(f"post:{post_id}", True)
                unseen[_route_of_post(comment)].append(post_id)
        page.outputs += (self.task(ctx, Query(route, ids)) for route, ids in unseen.items())
        return page


def _page(response: Response, items: list[Fields], offset: int) -> ListPage:
    """A short or empty page is not the end, since hidden items are dropped after paging."""
    total = _total(response)
    page = ListPage(response.url, [str(item["id"]) for item in items], [], total=total)
    size = _page_size(response) if total else len(items)
    has_more = bool(items) if total is None else offset + size < total
    if has_more and len(items) > size // 2:
        page.continue_from(offset)
    elif has_more:
        page.following = offset + size
    return page


def _page_size(response: Response) -> int:
    """A plug-in can allow fewer than are asked for, which shows only in the count of pages."""
    total, pages = _total(response) or 0, int(response.header("X-WP-TotalPages") or 1)
    return ceil(total / pages) if pages > ceil(total / _PER_PAGE) else _PER_PAGE


def _total(response: Response) -> int | None:
    total = response.header("X-WP-Total")
    return int(total) if total else None


def _route_of_post(comment: Fields) -> str:
    links = comment.get("_links", {}).get("up") or [{"href": ""}]
    found = _ROUTE_OF_POST.search(unquote(links[0]["href"]))
    return found[1] if found else "posts"


def _undated(item: Fields, url: str) -> Iterator[Gap]:
    if not time_of(item):
        yield Gap(Reason.UNREADABLE_DATE, url, f"{item['id']} is dated {item.get('date')!r:.40}")
