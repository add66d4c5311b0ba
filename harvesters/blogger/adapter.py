"""The Blogger adapter: reads a blog's feeds of posts and comments, which need no key."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any
from urllib.parse import urljoin, urlsplit

from harvesters.kit.api import ApiResult
from harvesters.kit.paged import ListPage, PagedAdapter, Query
from harvesters.kit.sites import SiteApi, SiteSettings, values_at
from slicecore.adapter import Context, Output
from slicecore.body import body_of_html
from slicecore.errors import Missed
from slicecore.records import Author, Forum, Gap, Post, Reason, Thread
from slicecore.window import BEGINNING, END, Select, iso

Entry = dict[str, Any]
_PER_PAGE = 150
_FORUM = "blog"
_THREAD_FEEDS = ("posts", "pages")
_FEED_OF_ONE_POST = re.compile(r"/feeds/(\d+)/comments/")
_PROFILE = re.compile(r"blogger\.com/profile/(\d+)")
_SHORT_FEED = "the feed has only the first lines of each text: the owner can set it to Full"


class BloggerAdapter(PagedAdapter[SiteSettings]):
    Settings = SiteSettings
    reply_lists = {"replies": _PER_PAGE}

    @property
    def address(self) -> str:
        return self.settings.url

    def open_site(self, ctx: Context) -> tuple[str, list[Query]]:
        entry_page = ctx.http.get(self.address).expect_ok()
        root = urljoin(entry_page.url, "/feeds")
        feeds = values_at(entry_page, "//link[@type='application/atom+xml']/@href")
        if named := _FEED_OF_ONE_POST.search(" ".join(feeds)):
            return root, [Query("one post", [named[1]])]
        queries = [Query(name) for name in _THREAD_FEEDS]
        if self.selection.mode != Select.STARTED:
            queries.append(Query("comments"))
        return root, queries

    def site_version(self, ctx: Context) -> str:
        params = {"max-results": 1, "orderby": "updated"}
        paths = (f"{name}/default" for name in (*_THREAD_FEEDS, "comments"))
        feeds = [self._call(ctx, path, params).data["feed"] for path in paths]
        newest = [entry["updated"]["$t"] for feed in feeds for entry in feed.get("entry", [])]
        return " ".join([*(feed["openSearch$totalResults"]["$t"] for feed in feeds), *newest])

    def recount(self, ctx: Context, query: Query) -> int | None:
        return _comment_count(self._entry(ctx, query.ids[0]).data["entry"])

    def fetch(self, ctx: Context, query: Query, position: int) -> ListPage:
        if query.name in ("one post", "older post"):
            return self._one_post(ctx, query)
        if query.name == "replies":
            comments, page = self._feed(ctx, f"{query.ids[0]}/comments/default", position, {})
            if query.size and (page.total or 0) < query.size:
                page.total = None  # The post's own count is then the one to check against.
            for comment in comments:
                page.outputs += _post_records(comment, query.ids[0], page.url)
            return page
        window = self.selection.window
        dates = {
            "published-min": iso(window.start) if window.start > BEGINNING else None,
            "published-max": iso(window.end) if window.end < END else None,
        }
        entries, page = self._feed(ctx, f"{query.name}/default", position, dates)
        read = self._thread if query.name in _THREAD_FEEDS else self._comment_in_window
        for entry in entries:
            page.outputs += read(ctx, entry, page.url)
        return page

    def _call(self, ctx: Context, path: str, params: dict[str, Any]) -> ApiResult:
        # Without `redirect`, a blog may send its readers to FeedBurner, which ignores the query.
        api = SiteApi(ctx.http, self.api_root(ctx))
        return api.call(path, alt="json", redirect="false", **params)

    def _feed(
        self, ctx: Context, path: str, offset: int, dates: dict[str, Any]
    ) -> tuple[list[Entry], ListPage]:
        paging = {"orderby": "published", "max-results": _PER_PAGE, "start-index": offset + 1}
        data, response = self._call(ctx, path, dates | paging)
        feed = data["feed"]
        entries, total = feed.get("entry", []), int(feed["openSearch$totalResults"]["$t"])
        page = ListPage(
            response.url, [_id(entry["id"]["$t"]) for entry in entries], [], total=total
        )
        # A page is cut short when its texts are long, so its length does not show the end.
        if entries and (offset + len(entries) < total or _link(feed, "next")):
            page.continue_from(offset)
        return entries, page

    def _entry(self, ctx: Context, post_id: str) -> ApiResult:
        try:
            return self._call(ctx, f"posts/default/{post_id}", {})
        except Missed as missed:
            if missed.gap.reason != Reason.NOT_FOUND:
                raise
            return self._call(ctx, f"pages/default/{post_id}", {})

    def _one_post(self, ctx: Context, query: Query) -> ListPage:
        [post_id] = query.ids
        data, response = self._entry(ctx, post_id)
        outputs = list(self._thread(ctx, data["entry"], response.url, query.name == "one post"))
        return ListPage(response.url, [post_id], outputs)

    def _thread(
        self, ctx: Context, post: Entry, feed_url: str, is_named: bool = False
    ) -> Iterator[Output]:
        post_id, url = _id(post["id"]["$t"]), _link(post, "alternate")
        ctx.state.set(f"post:{post_id}", True)
        labels = [label["term"] for label in post.get("category", [])]
        yield Forum(_FORUM, url=urljoin(feed_url, "/"))
        yield Thread(post_id, _time(post), post["title"]["$t"], _FORUM, url, meta={"tags": labels})
        yield from _post_records(post, post_id, feed_url)
        count = _comment_count(post)
        # Otherwise the blog's feed of comments has all that is wanted.
        needs_replies = is_named or self.selection.mode != Select.POSTS
        if needs_replies and count != 0:
            yield self.task(ctx, Query("replies", [post_id], count, str(count) if count else None))

    def _comment_in_window(self, ctx: Context, comment: Entry, feed_url: str) -> Iterator[Output]:
        if "thr$in-reply-to" not in comment:
            return  # Its post was deleted.
        post_id = _id(comment["thr$in-reply-to"]["ref"])
        yield from _post_records(comment, post_id, feed_url)
        if not ctx.state.get(f"post:{post_id}"):
            yield self.task(ctx, Query("older post", [post_id]))


def _post_records(entry: Entry, thread_id: str, feed_url: str) -> Iterator[Output]:
    post_id, url = _id(entry["id"]["$t"]), _link(entry, "alternate")
    is_opening = post_id == thread_id
    author = (entry.get("author") or [{}])[0]
    name = author.get("name", {}).get("$t")
    profile = _PROFILE.search(author.get("uri", {}).get("$t", ""))
    if profile:
        yield Author(profile[1], name, author["uri"]["$t"])
    if _is_shortened(entry, url):
        yield Gap(Reason.REFUSED, feed_url, _SHORT_FEED)
    html = (entry.get("content") or entry.get("summary") or {}).get("$t", "")
    properties = [each["name"] for each in entry.get("gd$extendedProperty", [])]
    is_removed = "blogger.contentRemoved" in properties
    parent = _link(entry, "related")
    is_edited = _time(entry, "updated") > _time(entry)
    yield Post(
        post_id,
        thread_id,
        _time(entry),
        body=body_of_html("" if is_removed else html, url or feed_url),
        author=name if profile or name != "Anonymous" else None,
        author_id=profile[1] if profile else None,
        parent_id=None if is_opening else _id(parent) if parent else thread_id,
        opening=is_opening,
        url=url,
        edited_at=_time(entry, "updated") if is_edited else None,
        deleted=is_removed,
    )


def _is_shortened(entry: Entry, url: str | None) -> bool:
    """A feed can give summaries, or each text up to its jump break and a link to the rest."""
    if "content" not in entry:
        return "summary" in entry
    return url is not None and f"{urlsplit(url).path}#more" in entry["content"]["$t"]


def _comment_count(post: Entry) -> int | None:
    return int(post["thr$total"]["$t"]) if "thr$total" in post else None


def _id(name: str) -> str:
    """Return the number that ends a name such as `tag:blogger.com,1999:blog-1.post-23`."""
    return re.split(r"[-/]", name.partition("?")[0])[-1]


def _time(entry: Entry, name: str = "published") -> datetime:
    return datetime.fromisoformat(entry[name]["$t"]).replace(microsecond=0)


def _link(entry: Entry, relation: str) -> str | None:
    return next((link["href"] for link in entry.get("link", []) if link["rel"] == relation), None)
