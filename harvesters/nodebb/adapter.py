"""The NodeBB adapter: seeks the window in each category's list, and reads each wanted topic."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any
from urllib.parse import quote

from harvesters.kit.api import ApiResult
from harvesters.kit.paged import ListPage, PagedAdapter, Query
from harvesters.kit.sites import SiteApi, SiteSettings, is_standing
from harvesters.nodebb import records
from harvesters.nodebb.records import Fields, is_set, time_of
from slicecore.adapter import Context, Output, PostAddresses
from slicecore.records import Note
from slicecore.window import Select, from_epoch

_POSTS_PER_PAGE = 20
_FEDERATED = "-1"
# A reply names the order that it is in. Before 3.7, the order by last post had the second name.
_BY_START = "[[topic:recently-created]]"
_BY_LAST_POST = ("[[topic:recently-replied]]", "[[topic:newest-to-oldest]]")


class NodeBBAdapter(PagedAdapter[SiteSettings]):
    """A page's position is its number less one."""

    Settings = SiteSettings
    reply_lists = {"posts": _POSTS_PER_PAGE}

    @property
    def address(self) -> str:
        return self.settings.url

    def open_site(self, ctx: Context) -> tuple[str, list[Query]]:
        data, root = records.data_of(ctx.http.get(self.address).expect_ok())
        # A forum can show a category as its home page, so the address has to name it too.
        if "tid" in data and "/topic/" in self.address:
            return root, [Query("posts", [str(data["tid"])], int(data["postcount"]))]
        if "cid" in data and "/category/" in self.address:
            return root, [Query("topics", [str(data["cid"])])]
        return root, [Query("categories")]

    def notes(self) -> Iterator[Note]:
        yield Note("federated", "Topics from other servers are read only if a category lists them.")

    def fetch(self, ctx: Context, query: Query, position: int) -> ListPage:
        if query.name == "posts":
            return self._posts(ctx, query.ids[0], position)
        if query.name == "topics":
            return self._topics(ctx, query, position)
        if query.name == "categories":
            data, response = self._call(ctx, "categories", page=position + 1)
            categories, following = data["categories"], _following(data, position)
        else:  # A category's page shows only its first sub-categories.
            path = f"v3/categories/{query.ids[0]}/children"
            data, response = self._call(ctx, path, start=position)
            categories = data["response"]["categories"]
            following = position + len(categories) if categories else None
        ids = [str(category["cid"]) for category in categories]
        return ListPage(response.url, ids, list(self._category_tasks(ctx, categories)), following)

    def standing_posts(self, posts: PostAddresses, ctx: Context) -> set[str]:
        root = f"{self.api_root(ctx)}/api/post/"
        return {each for each in posts if is_standing(ctx.http, root + quote(each, safe=""))}

    def _call(self, ctx: Context, path: str, **params: Any) -> ApiResult:
        return SiteApi(ctx.http, f"{self.api_root(ctx)}/api").call(path, **params)

    def _category_tasks(self, ctx: Context, categories: list[Fields]) -> Iterator[Output]:
        for category in filter(None, categories):
            category_id = str(category["cid"])
            if is_set(category, "disabled") or category_id == _FEDERATED:
                continue
            if category.get("link"):  # Its page only redirects.
                if category.get("children"):
                    yield self.task(ctx, Query("sub-categories", [category_id]))
                continue
            # Both take in the sub-categories.
            count, newest = category.get("totalPostCount"), category.get("teaser") or {}
            version = None if count is None else f"{count} {newest.get('pid')}"
            yield self.task(ctx, Query("topics", [category_id], version=version))

    def _category(self, ctx: Context, category_id: str, position: int) -> ApiResult:
        is_started = self.selection.mode == Select.STARTED
        order = "recently_created" if is_started else "recently_replied"
        return self._call(ctx, f"category/{category_id}", sort=order, page=position + 1)

    def _topics(self, ctx: Context, query: Query, position: int) -> ListPage:
        """List a category, back to the window or to the time that follows its id in `query.ids`."""
        category_id, *since = query.ids
        data, response = self._category(ctx, category_id, position)
        ids = [str(topic["tid"]) for topic in data["topics"]]
        page = ListPage(response.url, ids, [], _following(data, position))
        page.total = int(data["topic_count"])
        page.is_partial = True  # The count takes in topics that guests are not shown.
        page.outputs += self._topic_tasks(ctx, data["topics"])
        if position == 0:
            page.outputs.append(records.forum(self.api_root(ctx), data))
            page.outputs += self._category_tasks(ctx, data.get("children") or [])
            if data.get("hasMoreSubCategories"):
                page.outputs.append(self.task(ctx, Query("sub-categories", [category_id])))
        times, window = _ordered_times(data), self.selection.window
        if not times or page.following is None:
            return page
        if times[-1] < (from_epoch(since[0]) if since else window.start):
            page.following = None
        elif position == 0 and data["sortOptionLabel"] != _BY_START:
            # A reply lifts a topic from the unread pages to the top, so read that again.
            again = Query("topics", [category_id, str(int(times[0].timestamp()))])
            page.outputs.append(self.task(ctx, again, phase=1))
        elif position == 0 and times[-1] >= window.end:
            page.following = self._seek(ctx, category_id, data["pagination"]["pageCount"])
        return page

    def _seek(self, ctx: Context, category_id: str, page_count: int) -> int:
        """Return the position of the last page that begins after the window, by bisection."""
        low, high = 1, page_count - 1
        while low < high:
            middle = (low + high + 1) // 2
            times = _ordered_times(self._category(ctx, category_id, middle).data)
            if times and times[0] >= self.selection.window.end:
                low = middle
            else:
                high = middle - 1
        return low

    def _topic_tasks(self, ctx: Context, topics: list[Fields]) -> Iterator[Output]:
        for topic in topics:
            began, last_post = time_of(topic), time_of(topic, "lastposttime")
            is_merged = last_post < began  # Its date is then that of the merge, not of its start.
            is_wanted = self.selection.may_want(None if is_merged else began, max(began, last_post))
            if is_wanted and not is_set(topic, "deleted"):
                query = Query("posts", [str(topic["tid"])], int(topic["postcount"]), _state(topic))
                yield self.task(ctx, query)

    def _posts(self, ctx: Context, topic_id: str, position: int) -> ListPage:
        path, root = f"topic/{topic_id}", self.api_root(ctx)
        topic, response = self._call(ctx, path, sort="oldest_to_newest", page=position + 1)
        posts = [post for post in topic["posts"] if post]
        page = ListPage(
            response.url,
            [str(post["pid"]) for post in posts],
            list(records.post_records(root, topic)),
            _following(topic, position),
            total=int(topic["postcount"]),
            version=_state(topic),
        )
        if position == 0:
            page.outputs.insert(0, records.thread(root, topic))
        times = [time_of(post) for post in posts]
        is_past = bool(times) and times == sorted(times) and times[-1] >= self.selection.horizon
        if page.following is not None and is_past:
            page.following, page.is_partial = None, True
        return page


def _following(data: Fields, position: int) -> int | None:
    page_count = (data.get("pagination") or {}).get("pageCount", 1)
    return position + 1 if position + 1 < page_count else None


def _state(topic: Fields) -> str:
    return f"{topic['postcount']} {topic.get('lastposttime')}"


def _ordered_times(category: Fields) -> list[datetime]:
    """Return the times by which a page is sorted, or none if its order is not one of time."""
    order = category.get("sortOptionLabel")
    if order != _BY_START and order not in _BY_LAST_POST:
        return []
    field = "timestamp" if order == _BY_START else "lastposttime"
    times = [time_of(topic, field) for topic in category["topics"] if not is_set(topic, "pinned")]
    return times if times == sorted(times, reverse=True) else []
