"""The Flarum adapter: lists the window's discussions by date, and reads each one's posts."""

import re
from datetime import timedelta
from typing import Any

from harvesters.flarum.records import JsonApiDocument, Resource, is_comment, payload_of, time_of
from harvesters.kit.api import ApiResult
from harvesters.kit.paged import ListPage, PagedAdapter, Query
from harvesters.kit.sites import SiteApi, SiteSettings, is_standing
from slicecore.adapter import Context, Output, PostAddresses
from slicecore.records import Gap, Reason
from slicecore.window import BEGINNING, Select, from_epoch

_PER_PAGE = 50
_PLACE = re.compile(r"/d/(?P<discussion>\d+)|/t/(?P<tag>[^/?#]+)")


class FlarumAdapter(PagedAdapter[SiteSettings]):
    Settings = SiteSettings
    reply_lists = {"posts": _PER_PAGE}

    @property
    def address(self) -> str:
        return self.settings.url

    def open_site(self, ctx: Context) -> tuple[str, list[Query]]:
        _, forum = payload_of(ctx.http.get(self.address).expect_ok())
        ctx.knowledge.set("root", forum["baseUrl"])
        if discussion_id := self._named("discussion"):
            return forum["apiUrl"], [Query("one discussion", [discussion_id])]
        return forum["apiUrl"], [Query("discussions")]

    def fetch(self, ctx: Context, query: Query, position: int) -> ListPage:
        if query.name == "posts":
            return self._posts(ctx, query.ids[0], position)
        if query.name == "discussions":
            return self._discussions(ctx, query, position)
        data, response = self._discussion(ctx, query.ids[0])
        return ListPage(response.url, query.ids, self._wanted(ctx, data, [data["data"]]))

    def recount(self, ctx: Context, query: Query) -> int | None:
        data, _ = self._discussion(ctx, query.ids[0])
        return int(data["data"]["attributes"]["commentCount"])

    def standing_posts(self, posts: PostAddresses, ctx: Context) -> set[str]:
        root = self.api_root(ctx)
        return {each for each in posts if is_standing(ctx.http, f"{root}/posts/{each}")}

    def _named(self, part: str) -> str | None:
        """Return the discussion or the tag that the user's address names."""
        found = _PLACE.search(self.address, len("https://"))
        return found[part] if found else None

    def _discussion(self, ctx: Context, discussion_id: str) -> ApiResult:
        return SiteApi(ctx.http, self.api_root(ctx)).call(f"discussions/{discussion_id}")

    def _list(
        self, ctx: Context, path: str, offset: int, params: dict[str, Any]
    ) -> tuple[Any, ListPage]:
        paging = {"page[limit]": _PER_PAGE, "page[offset]": offset}
        data, response = SiteApi(ctx.http, self.api_root(ctx)).call(path, **params, **paging)
        page = ListPage(response.url, [each["id"] for each in data["data"]], [])
        if page.ids and (data.get("links") or {}).get("next"):
            page.continue_from(offset)
        return data, page

    def _discussions(self, ctx: Context, query: Query, offset: int) -> ListPage:
        """List by start, or else by last post, back to the window or to the time in `query.ids`."""
        window, is_started = self.selection.window, self.selection.mode == Select.STARTED
        first = window.start if is_started else BEGINNING
        # The range ends at the midnight that begins its last day. Without any filter, the
        # discussions of hidden tags would be left out.
        params = {
            "filter[created]": f"{first:%Y-%m-%d}..{window.end + timedelta(1):%Y-%m-%d}",
            "filter[tag]": self._named("tag"),
            "sort": "createdAt" if is_started else "-lastPostedAt",
        }
        data, page = self._list(ctx, "discussions", offset, params)
        page.outputs = self._wanted(ctx, data, data["data"])
        if is_started or page.following is None:
            return page
        last_posts = [time_of(each, "lastPostedAt") for each in data["data"]]
        floor = from_epoch(query.ids[0]) if query.ids else window.start
        if last_posts == sorted(last_posts, reverse=True) and last_posts[-1] < floor:
            page.following = None
        elif offset == 0:
            # A reply lifts a discussion from the unread pages to the top, so read that again.
            newest = str(int(max(last_posts).timestamp()))
            page.outputs.append(self.task(ctx, Query("discussions", [newest]), phase=1))
        return page

    def _wanted(self, ctx: Context, data: Any, discussions: list[Resource]) -> list[Output]:
        document = JsonApiDocument(data, ctx.knowledge.get("root"))
        outputs: list[Output] = []
        for discussion in discussions:
            began, last_post = time_of(discussion), time_of(discussion, "lastPostedAt")
            if self.selection.may_want(began, max(began, last_post)):
                count = discussion["attributes"]["commentCount"]
                query = Query("posts", [discussion["id"]], count, f"{count} {last_post}")
                outputs += document.forums(discussion)
                outputs += [document.thread(discussion), self.task(ctx, query)]
        return outputs

    def _posts(self, ctx: Context, thread_id: str, offset: int) -> ListPage:
        params = {"filter[discussion]": thread_id, "filter[type]": "comment", "sort": "createdAt"}
        data, page = self._list(ctx, "posts", offset, params)
        document = JsonApiDocument(data, ctx.knowledge.get("root"))
        for post in filter(is_comment, data["data"]):
            page.outputs += document.post_records(post, thread_id)
            if post["attributes"].get("renderFailed"):
                detail = f"the forum failed to render post {post['id']}"
                page.outputs.append(Gap(Reason.ERROR_PAGE, page.url, detail))
        if page.following is not None and time_of(data["data"][-1]) >= self.selection.horizon:
            page.following, page.is_partial = None, True
        return page
