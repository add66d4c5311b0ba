"""Flarum and NodeBB on loopback, written from their source, each serving plain threads."""

import html
import json
import re
from datetime import datetime
from math import ceil
from urllib.parse import urlsplit

from slicecore.window import from_epoch, iso
from tests.support.server import Answer
from tests.support.small_apis import as_json, by_time, post_by_id

NOT_FOUND = Answer("{}", 404)


def _page(script_id, data):
    script = f'<script id="{script_id}" type="application/json">{json.dumps(data)}</script>'
    return f"<html><body>{script}</body></html>"


def _newer_page(data):
    """As NodeBB writes it since August 2026."""
    return f'<html><script id="ajaxify-data">window._ajaxifyData={json.dumps(data)}</script></html>'


def _last_post(thread):
    return max(post.at for post in thread.posts)


def _made_at(thread):
    return getattr(thread, "merged_at", thread.opening.at)


class Flarum:
    """Version 1.8, in the folder `folder`."""

    def __init__(self, threads, per_page=50, folder=""):
        self.threads = {thread.opening.id: thread for thread in threads}
        self.per_page, self.folder = per_page, folder

    def __call__(self, asked):
        path, query = urlsplit(asked.path).path.removeprefix(self.folder), asked.query
        if path == "/api/discussions":
            first, last = (
                datetime.fromisoformat(f"{day}T00:00Z").timestamp()
                for day in query["filter[created]"].split("..")
            )
            threads = [each for each in self.threads.values() if first <= each.opening.at <= last]
            if query["sort"] == "-lastPostedAt":
                threads.sort(key=_last_post, reverse=True)
            return self._list(threads, self._discussion, query)
        if path == "/api/posts":
            thread = self.threads.get(int(query["filter[discussion]"]))
            return self._list(list(enumerate(by_time(thread), 1)), self._post, query)
        if found := re.fullmatch(r"/api/posts/(\d+)", path):
            return post_by_id(self.threads.values(), found[1])
        if found := re.fullmatch(r"/api/discussions/(\d+)", path):
            return as_json({"data": self._discussion(self.threads[int(found[1])])})
        root = f"http://{asked.headers['Host']}{self.folder}"
        forum = {"type": "forums", "attributes": {"baseUrl": root, "apiUrl": f"{root}/api"}}
        found = re.fullmatch(r"/d/(\d+)", path)
        document = found and self._shown(self.threads[int(found[1])], int(query.get("page", 1)))
        return _page("flarum-json-payload", {"resources": [forum], "apiDocument": document})

    def _shown(self, thread, page):
        numbered = list(enumerate(by_time(thread), 1))[(page - 1) * self.per_page :]
        posts = [{"type": "posts"} | self._post(each) for each in numbered[: self.per_page]]
        discussion = {"type": "discussions"} | self._discussion(thread)
        for post in posts:
            post["relationships"]["discussion"] = {"data": discussion}
        return {"data": discussion, "included": posts}

    def _list(self, items, resource_of, query):
        offset = int(query["page[offset]"])
        end = offset + min(int(query["page[limit]"]), self.per_page)
        included = [
            {"type": "users", "id": "1", "attributes": {"username": "ada"}},
            {"type": "tags", "id": "5", "attributes": {"name": "Gardens", "slug": "gardens"}},
        ]
        links = {"next": "more"} if end < len(items) else {}
        data = [resource_of(item) for item in items[offset:end]]
        return as_json({"data": data, "included": included, "links": links})

    def _discussion(self, thread):
        attributes = {
            "title": "Peas",
            "commentCount": len(thread.posts),
            "createdAt": iso(from_epoch(thread.opening.at)),
            "lastPostedAt": iso(from_epoch(_last_post(thread))),
        }
        tags = {"tags": {"data": [{"type": "tags", "id": "5"}]}}
        return {"id": str(thread.opening.id), "attributes": attributes, "relationships": tags}

    def _post(self, numbered):
        number, post = numbered
        attributes = {
            "number": number,
            "createdAt": iso(from_epoch(post.at)),
            "contentType": "comment",
            "contentHtml": f"<p>{html.escape(post.text)}</p>",
        }
        user = {"user": {"data": {"type": "users", "id": "1"}}}
        return {"id": str(post.id), "attributes": attributes, "relationships": user}


class NodeBB:
    """Category 1 holds 2 and 3, and shows only the first. Threads of the forum "sheds" are in 3.

    An `only_order` stands for a version that knows none of the orders that are asked for.
    A thread with `merged_at` was made at that time, from older posts.
    """

    ORDERS = {
        "recently_created": _made_at,
        "recently_replied": _last_post,
        "newest_to_oldest": _last_post,
        "most_posts": lambda thread: len(thread.posts),
    }

    def __init__(self, threads, per_page=20, only_order=None):
        self.threads = {thread.opening.id: thread for thread in threads}
        self.per_page, self.only_order = per_page, only_order

    def __call__(self, asked):
        path, query = urlsplit(asked.path).path, asked.query
        if path == "/api/categories":
            return as_json({"categories": [self._category(1), {"cid": 9, "link": "/elsewhere"}]})
        if path == "/api/v3/categories/1/children":
            children = [self._category(2), self._category(3)][int(query["start"]) :][:1]
            return as_json({"response": {"categories": children}})
        if found := re.fullmatch(r"/api/post/(\d+)", path):
            return post_by_id(self.threads.values(), found[1])
        if found := re.fullmatch(r"/api/category/(\d+)", path):
            return as_json(self._listing(int(found[1]), query))
        if found := re.fullmatch(r"(/api)?/topic/(\d+)", path):
            topic = self._topic(self.threads[int(found[2])], query)
            return as_json(topic) if found[1] else _page("ajaxify-data", topic)
        return _newer_page({"relative_path": ""}) if path == "/" else NOT_FOUND

    def _category(self, cid):
        posts = sum(len(each.posts) for each in self.threads.values() if cid in (1, _cid(each)))
        return {"cid": cid, "name": "Peas &amp; beans", "totalPostCount": posts}

    def _paged(self, items, query):
        first = (int(query.get("page", 1)) - 1) * self.per_page
        pages = {"pagination": {"pageCount": ceil(len(items) / self.per_page) or 1}}
        return items[first : first + self.per_page], pages

    def _listing(self, cid, query):
        order = self.only_order or query["sort"]
        threads = [each for each in self.threads.values() if _cid(each) == cid]
        threads.sort(key=lambda t: ("pinned" in t.tags, self.ORDERS[order](t)), reverse=True)
        shown, pages = self._paged(threads, query)
        return pages | {
            "cid": cid,
            "name": "Peas &amp; beans",
            "topics": [self._head(thread) for thread in shown],
            "topic_count": len(threads),
            "sortOptionLabel": f"[[topic:{order.replace('_', '-')}]]",
            "children": [self._category(2)] if cid == 1 else [],
            "hasMoreSubCategories": cid == 1,
        }

    def _head(self, thread):
        return {
            "tid": thread.opening.id,
            "cid": _cid(thread),
            "title": "Peas",
            "mainPid": thread.opening.id,
            "pinned": int("pinned" in thread.tags),
            "postcount": len(thread.posts),
            "timestamp": _made_at(thread) * 1000,
            "lastposttime": _last_post(thread) * 1000,
        }

    def _topic(self, thread, query):
        shown, pages = self._paged(by_time(thread), query)
        posts = [
            {
                "pid": post.id,
                "toPid": post.parent and str(post.parent.id),
                "uid": 1,
                "user": {"username": post.author, "userslug": post.author},
                "timestamp": post.at * 1000,
                "content": "[[topic:post-is-deleted]]"
                if post.author == "removed"
                else f"<p>{html.escape(post.text)}</p>",
            }
            for post in shown
        ]
        return self._head(thread) | pages | {"posts": posts, "category": self._category(2)}


def _cid(thread):
    return 3 if thread.forum == "sheds" else 2
