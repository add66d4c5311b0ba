"""Hacker News through Algolia's API, written with threadslice's public API alone."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import threadslice as ts

HITS_PER_QUERY = 1000  # A query yields no more, whatever the paging.
ITEM_URL = "https://news.ycombinator.com/item?id={}"


class HackerNewsSettings(ts.SourceSettings):
    base_url: str = "https://hn.algolia.com/api/v1"

    @classmethod
    def from_target(cls, target: str) -> dict[str, Any]:
        return {"name": "hackernews"}


class HackerNews(ts.Adapter):
    Settings = HackerNewsSettings

    def first_tasks(self) -> Iterator[ts.Task]:
        last_second = int(self.selection.window.end.timestamp())
        yield self._task("story", last_second)
        if self.selection.mode != ts.Select.STARTED:  # An older story can have a comment in it.
            yield self._task("comment", last_second)

    def run(self, task: ts.Task, ctx: ts.Context) -> Iterator[Any]:
        kind, number = task.args["kind"], task.args["number"]
        yield from self._item(ctx, number) if kind == "item" else self._search(ctx, kind, number)

    def estimate(self, ctx: ts.Context) -> ts.Estimate:
        stories = self._query(ctx, "story", int(self.selection.window.end.timestamp()))["nbHits"]
        return ts.Estimate(stories, requests=stories + 1, host=ts.host_of(self.settings.base_url))

    def _task(self, kind: str, number: int) -> ts.Task:
        host = ts.host_of(self.settings.base_url)
        return ts.Task(f"{kind}:{number}", host, {"kind": kind, "number": number})

    def _query(self, ctx: ts.Context, tag: str, until: int) -> Any:
        since = max(int(self.selection.window.start.timestamp()), 0)
        params = {
            "tags": "(story,poll)" if tag == "story" else tag,
            "numericFilters": f"created_at_i>={since},created_at_i<={until}",
            "hitsPerPage": HITS_PER_QUERY,
        }
        return ctx.http.api(f"{self.settings.base_url}/search_by_date", params).expect_ok().json()

    def _search(self, ctx: ts.Context, tag: str, until: int) -> Iterator[Any]:
        """Newest first. A story that two queries find is still read once: its task has one key."""
        found = self._query(ctx, tag, until)
        hits = found["hits"]
        for hit in hits:
            if story := hit.get("story_id") if tag == "comment" else hit["objectID"]:
                yield self._task("item", int(story))
        if hits and (len(hits) >= HITS_PER_QUERY or found["nbHits"] > len(hits)):
            oldest = min(hit["created_at_i"] for hit in hits)
            if oldest == until:
                yield ts.Gap(ts.Reason.LISTING_CAP, ctx.http.replies[-1].url, "one second fills it")
            yield self._task(tag, min(oldest, until - 1))

    def _item(self, ctx: ts.Context, number: int) -> Iterator[Any]:
        story = ctx.http.api(f"{self.settings.base_url}/items/{number}").expect_ok().json()
        began, url = _time(story), ITEM_URL.format(number)
        if not began:
            raise ts.Missed(ts.Reason.NOT_FOUND, url, "the story is dead or deleted", retry=False)
        yield ts.Thread(str(number), began, story.get("title"), "hackernews", url)
        waiting: list[tuple[Any, str | None]] = [(story, None)]
        while waiting:  # Without recursion, since a tree can be deep.
            item, parent_id = waiting.pop()
            if _time(item):  # Of a dead or deleted comment, only the id and the replies are left.
                yield _post(item, str(number), parent_id)
            waiting += [(child, str(item["id"])) for child in item.get("children") or []]


def _post(item: Any, thread_id: str, parent_id: str | None) -> ts.Post:
    url = ITEM_URL.format(item["id"])
    body = ts.body_of_html(item.get("text") or "", url)
    return ts.Post(
        id=str(item["id"]),
        thread_id=thread_id,
        created_at=_time(item),
        text=body.text,
        html=body.html,
        author=item.get("author"),
        author_id=item.get("author"),
        parent_id=parent_id,
        opening=parent_id is None,
        url=url,
        deleted=item.get("author") is None,
        links=([item["url"]] if item.get("url") else []) + body.links,
        meta={"points": item["points"]} if item.get("points") is not None else {},
    )


def _time(item: Any) -> datetime | None:
    if item.get("created_at_i"):
        return datetime.fromtimestamp(item["created_at_i"], UTC)
    return datetime.fromisoformat(item["created_at"]) if item.get("created_at") else None
