"""A blog's JSON Feed (jsonfeed.org) as a source, written with threadslice's public API alone."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import threadslice as ts


class JsonFeedSettings(ts.SourceSettings):
    url: str

    @classmethod
    def from_target(cls, target: str) -> dict[str, Any]:
        return {"url": target.removeprefix("jsonfeed:")}


class JsonFeed(ts.Adapter):
    Settings = JsonFeedSettings

    def first_tasks(self) -> Iterator[ts.Task]:
        yield _page_task(self.settings.url)

    def run(self, task: ts.Task, ctx: ts.Context) -> Iterator[Any]:
        url = task.args["url"]
        feed = ctx.http.get(url).expect_ok().json()
        for item in feed["items"]:
            item_id = str(item["id"])
            if "date_published" not in item:
                yield ts.Gap(ts.Reason.UNREADABLE_DATE, url, f"item {item_id} has no date")
                continue
            published = datetime.fromisoformat(item["date_published"])
            html = item.get("content_html")
            body = ts.body_of_html(html, url) if html else None
            text = item.get("content_text", "")
            yield ts.Thread(item_id, published, item.get("title"), url=item.get("url"))
            yield ts.Post(item_id, item_id, published, text, opening=True, body=body)
        if "next_url" in feed:
            yield _page_task(feed["next_url"])


def _page_task(url: str) -> ts.Task:
    return ts.Task(url, ts.host_of(url), {"url": url})
