"""Plain threads as Disqus's API and XML export. Use as `serve(Disqus(threads))`.

A Disqus thread has no opening post, so the plain one becomes its first comment, of the same date.
"""

import json
import time
from datetime import UTC, datetime
from html import escape
from urllib.parse import parse_qs, urlsplit

from tests.support.server import Answer

KEY, FORUM = "a-public-key-0123456789", "gardens"
SECRET = "a-secret-key-9876543210"
MAIL, MAIL_HASH, IP = "someone@people.example", "5f" * 16, "192.0.2.77"
_HEAD = (
    '<?xml version="1.0" encoding="utf-8"?>\n'
    '<disqus xmlns="http://disqus.com" xmlns:dsq="http://disqus.com/disqus-internals">\n'
)


def _stamp(at):
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%S}"


def thread_fields(thread):
    key = str(thread.opening.id + 10**9)
    return {
        "id": key,
        "forum": FORUM,
        "link": f"https://blog.example/{key}",
        "title": f"Page {key}",
        "createdAt": _stamp(thread.opening.at),
        "posts": len(thread.posts),
    }


def post_fields(post, thread):
    avatar = {"permalink": f"http://www.gravatar.com/avatar.php?gravatar_id={MAIL_HASH}"}
    author = {"name": post.author.title(), "username": post.author, "reputation": 1.5}
    return {
        "id": str(post.id),
        "thread": thread_fields(thread)["id"],
        "parent": post.parent and post.parent.id,
        "createdAt": _stamp(post.at),
        "message": f"<p>{escape(post.text)}</p>",
        "author": author | {"email": MAIL, "emailHash": MAIL_HASH, "avatar": avatar},
        "ipAddress": IP,
        "likes": post.id % 7,
        "isDeleted": False,
    }


def export_lines(threads):
    yield _HEAD
    for each in map(thread_fields, threads):
        yield (
            f'<thread dsq:id="{each["id"]}"><id/><forum>{FORUM}</forum><link>{each["link"]}</link>'
            f"<title>{each['title']}</title><createdAt>{each['createdAt']}Z</createdAt></thread>\n"
        )
    for each in (post_fields(post, thread) for thread in threads for post in thread.posts):
        parent = f'<parent dsq:id="{each["parent"]}"/>' if each["parent"] else ""
        yield (
            f'<post dsq:id="{each["id"]}"><message><![CDATA[{each["message"]}]]></message>'
            f"<createdAt>{each['createdAt']}Z</createdAt><isDeleted>false</isDeleted>"
            f"<author><email>{MAIL}</email><name>{each['author']['name']}</name>"
            f"<username>{each['author']['username']}</username></author>"
            f'<ipAddress>{IP}</ipAddress><thread dsq:id="{each["thread"]}"/>{parent}</post>\n'
        )
    yield "</disqus>\n"


def write_export(folder, threads):
    with (path := folder / "export.xml").open("w", encoding="utf-8") as file:
        file.writelines(export_lines(threads))
    return path


def error(code, words, status=400, **headers):
    return Answer(json.dumps({"code": code, "response": words}), status, headers)


def quota_spent(seconds):
    reset = {"X-Ratelimit-Remaining": 0, "X-Ratelimit-Reset": int(time.time() + seconds)}
    return error(13, "You have exceeded your hourly limit of requests", **reset)


class Disqus:
    """The options are what the docs leave open. `faults` are answers by request number."""

    def __init__(self, threads, inclusive=True, relates=True, several=True, faults=None):
        self.inclusive, self.relates, self.several = inclusive, relates, several
        self.faults, self.calls = faults or {}, 0
        self.threads = [thread_fields(thread) for thread in threads]
        self.posts = [post_fields(post, thread) for thread in threads for post in thread.posts]

    def __call__(self, asked):
        self.calls += 1
        query = asked.query
        if fault := self.faults.get(self.calls):
            return fault
        if query.get("api_key") != KEY and query.get("api_secret") != SECRET:
            return error(5, "Invalid API key")
        if query.get("forum", FORUM) != FORUM:
            return error(2, f"Invalid argument, 'forum': Unable to find forum '{query['forum']}'")
        if int(query.get("limit", 25)) > 100:
            return error(2, "Invalid argument, 'limit': Maximum value of 100")
        if "post" in query:
            found = [post for post in self.posts if post["id"] == query["post"]]
            if not found:
                return error(2, "Invalid argument, 'post': Unable to find post")
            return Answer(json.dumps({"code": 0, "response": found[0]}))
        return self._page(self._items(asked), query)

    def _items(self, asked):
        address, query = urlsplit(asked.path), asked.query
        of_posts = address.path.endswith(("posts/list.json", "listPosts.json"))
        items, key = (self.posts, "thread") if of_posts else (self.threads, "id")
        if ids := parse_qs(address.query).get("thread"):
            items = [item for item in items if item[key] in (ids if self.several else ids[-1:])]
        slack = 0 if self.inclusive else 1
        low = _stamp(int(query.get("since") or query.get("start") or 0) + slack)
        high = _stamp(int(query.get("end", 2**33)) - slack)
        items = [item for item in items if low <= item["createdAt"] <= high]
        if self.relates and query.get("related") == "thread":
            threads = {thread["id"]: thread for thread in self.threads}
            items = [item | {"thread": threads[item["thread"]]} for item in items]
        return sorted(items, key=lambda i: i["createdAt"], reverse=query.get("order") != "asc")

    def _page(self, items, query):
        first = int(query.get("cursor", "0:0:0").partition(":")[0])
        end = first + int(query.get("limit", 25))
        cursor = {"hasNext": end < len(items), "next": f"{end}:0:0"}
        body = json.dumps({"code": 0, "cursor": cursor, "response": items[first:end]})
        return Answer(body, headers={"Content-Type": "application/json"})
