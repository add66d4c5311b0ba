"""The Hacker News adapter: searches the window for stories, and reads each one's tree."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from harvesters.kit.api import ApiClient, ApiResult
from harvesters.kit.paged import ListPage, PagedAdapter, Query
from harvesters.kit.sites import LiveSettings, picked
from harvesters.kit.two_pass import batches
from slicecore.adapter import Context, Estimate, Output
from slicecore.body import body_of_html
from slicecore.errors import Missed
from slicecore.records import Forum, Gap, Post, Reason, Thread
from slicecore.settings import WebAddress
from slicecore.urls import host_of
from slicecore.window import Select, from_epoch

Item = dict[str, Any]
_HITS_PER_QUERY = 1000  # A query yields no more, whatever the paging.
_STORIES_PER_LOOKUP = 50
_SITE = "https://news.ycombinator.com/"
_FORUM = "hackernews"
_STORY_TAGS = "(story,poll)"


class HackerNewsSettings(LiveSettings):
    base_url: WebAddress = "https://hn.algolia.com/api/v1"
    """A mirror of the API."""

    @classmethod
    def from_target(cls, target: str) -> dict[str, Any]:
        if target.partition(":")[2]:
            raise ValueError(f"write hackernews: with nothing after the colon, not {target!r}")
        return {"name": "hackernews"}


class HackerNewsAdapter(PagedAdapter[HackerNewsSettings]):
    Settings = HackerNewsSettings
    reply_lists = {"replies": _HITS_PER_QUERY}

    @property
    def address(self) -> str:
        return self.settings.base_url

    def open_site(self, ctx: Context) -> tuple[str, list[Query]]:
        if self.selection.mode == Select.STARTED:
            return self.address, [Query("stories")]
        return self.address, [Query("stories"), Query("comments")]

    def fetch(self, ctx: Context, query: Query, position: int) -> ListPage:
        if query.name == "replies":
            return self._tree(ctx, query.ids[0])
        if query.name == "older stories":
            return self._older_stories(ctx, query.ids)
        return self._search_window(ctx, query.name, position)

    def recount(self, ctx: Context, query: Query) -> int | None:
        hits = self._look_up(ctx, query.ids).data["hits"]
        return hits[0].get("num_comments") if hits else query.size

    def estimate(self, ctx: Context) -> Estimate:
        """The search counts a window of any length in two requests."""
        stories, comments = (self._search(ctx, tags).data for tags in (_STORY_TAGS, "comment"))
        threads, sample = stories["nbHits"], stories["hits"]
        discussed = sum(hit.get("num_comments") != 0 for hit in sample) / max(len(sample), 1)
        requests = round(threads * discussed) + threads // _HITS_PER_QUERY + 1
        notes = ["Only the stories and comments that are dated in the window were counted."]
        posts = threads + comments["nbHits"]
        return Estimate(threads, posts, requests, host=host_of(self.address), notes=notes)

    def _call(self, ctx: Context, path: str, **params: Any) -> ApiResult:
        return ApiClient(ctx.http, self.address).call(path, **params)

    def _search(self, ctx: Context, tags: str, until: int = 0) -> ApiResult:
        window = self.selection.window
        since, until = max(int(window.start.timestamp()), 0), until or int(window.end.timestamp())
        dates = f"created_at_i>={since},created_at_i<={until}"
        return self._call(
            ctx, "search_by_date", tags=tags, numericFilters=dates, hitsPerPage=_HITS_PER_QUERY
        )

    def _look_up(self, ctx: Context, ids: list[str]) -> ApiResult:
        tags = f"{_STORY_TAGS},({','.join(f'story_{each}' for each in ids)})"
        return self._call(ctx, "search_by_date", tags=tags, hitsPerPage=_HITS_PER_QUERY)

    def _search_window(self, ctx: Context, name: str, until: int) -> ListPage:
        """Hits come newest first. A page's position is the last second that it may hold."""
        found, response = self._search(ctx, _STORY_TAGS if name == "stories" else "comment", until)
        hits = found["hits"]
        page = ListPage(response.url, [hit["objectID"] for hit in hits], [])
        if name == "stories":
            page.outputs += (output for hit in hits for output in self._story(ctx, hit))
        else:
            page.outputs += self._lookups(ctx, hits)
        if not until and found.get("exhaustiveNbHits", True):
            page.total = found["nbHits"]
        if hits and (len(hits) >= _HITS_PER_QUERY or found["nbHits"] > len(hits)):
            oldest = min(hit["created_at_i"] for hit in hits)
            page.following = oldest
            if oldest == max(hit["created_at_i"] for hit in hits):
                page.following = oldest - 1
                detail = "more items share one second than the API can list, so some are missing"
                page.outputs.append(Gap(Reason.LISTING_CAP, response.url, detail, retry=False))
        return page

    def _lookups(self, ctx: Context, comments: list[Item]) -> Iterator[Output]:
        """Ask for the stories of these comments, unless they have been seen."""
        for hit in comments:
            if not hit.get("story_id"):
                detail = "the index does not say which story this comment is under"
                yield Gap(Reason.NOT_FOUND, _url(hit["objectID"]), detail)
        ids = sorted({str(hit["story_id"]) for hit in comments if hit.get("story_id")})
        seen = ctx.state.get_many(f"story:{each}" for each in ids)
        ids = [each for each in ids if f"story:{each}" not in seen]
        for each in ids:
            ctx.state.set(f"story:{each}", True)
        for some in batches(ids, most=_STORIES_PER_LOOKUP):
            yield self.task(ctx, Query("older stories", some))

    def _older_stories(self, ctx: Context, ids: list[str]) -> ListPage:
        found, response = self._look_up(ctx, ids)
        hits = {hit["objectID"]: hit for hit in found["hits"]}
        # A story that the index lacks may still have its tree.
        queries = (_replies(each, hits.get(each, {})) for each in ids)
        return ListPage(response.url, ids, [self.task(ctx, query) for query in queries])

    def _story(self, ctx: Context, hit: Item) -> list[Output]:
        """A story without comments is whole in the search's reply, and costs no request."""
        story_id = hit["objectID"]
        if hit.get("num_comments") != 0:
            ctx.state.set(f"story:{story_id}", True)
            return [self.task(ctx, _replies(story_id, hit))]
        story = hit | {"id": story_id, "text": hit.get("story_text")}
        return [*_thread(story), _post(story, story_id, None)]

    def _tree(self, ctx: Context, story_id: str) -> ListPage:
        story, response = self._call(ctx, f"items/{story_id}")
        if story["id"] and not _time(story):
            detail = "the story is dead or deleted"
            raise Missed(Reason.NOT_FOUND, _url(story_id), detail, retry=False)
        page = ListPage(response.url, [], list(_thread(story)))
        waiting: list[tuple[Item, str | None]] = [(story, None)]
        while waiting:  # Without recursion, since a tree can be deep.
            item, parent_id = waiting.pop()
            if _time(item):  # Of a dead or deleted comment, only the id and the replies are left.
                page.outputs.append(_post(item, story_id, parent_id))
                if parent_id:
                    page.ids.append(str(item["id"]))
            waiting += [(child, str(item["id"])) for child in item.get("children") or []]
        return page


def _replies(story_id: str, hit: Item) -> Query:
    count = hit.get("num_comments")
    return Query("replies", [story_id], count, None if count is None else str(count))


def _thread(story: Item) -> Iterator[Forum | Thread]:
    story_id = str(story["id"])
    links = [story["url"]] if story.get("url") else []
    yield Forum(_FORUM, "Hacker News", url=_SITE)
    yield Thread(story_id, _time(story), story.get("title"), _FORUM, _url(story_id), links)


def _post(item: Item, thread_id: str, parent_id: str | None) -> Post:
    url = _url(item["id"])
    return Post(
        str(item["id"]),
        thread_id,
        _time(item),
        body=body_of_html(item.get("text") or "", url),
        author=item.get("author"),
        author_id=item.get("author"),
        parent_id=parent_id,
        opening=parent_id is None,
        url=url,
        deleted=item.get("author") is None,
        meta=picked(item, "points"),
    )


def _url(item_id: str) -> str:
    return f"{_SITE}item?id={item_id}"


def _time(item: Item) -> datetime | None:
    if item.get("created_at_i"):
        return from_epoch(item["created_at_i"])
    return datetime.fromisoformat(item["created_at"]) if item.get("created_at") else None
