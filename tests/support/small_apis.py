"""Discourse, 4chan and Hacker News on loopback, each serving plain generated threads."""

import html
import json
import re
from email.utils import formatdate, parsedate_to_datetime
from urllib.parse import parse_qs, urlsplit

from slicecore.window import from_epoch, iso
from tests.support.server import Answer


def as_json(data, **headers):
    return Answer(json.dumps(data), headers={"Content-Type": "application/json"} | headers)


def by_time(thread):
    return sorted(thread.posts, key=lambda post: post.id)


def post_by_id(threads, post_id):
    is_there = any(str(post.id) == post_id for thread in threads for post in thread.posts)
    return as_json({"id": post_id}) if is_there else Answer("{}", 404)


class Discourse:
    """Its category 5 has the `threads`, described by `about`. Category 6 has the `muted` ones."""

    cookie_for_originals = "automatically_translate=false"

    def __init__(self, threads, folder="", has_stream=True, last_page=2000, muted=(), about=None):
        self.muted, self.about = list(muted), about
        self.last_page = last_page
        self.threads, self.folder, self.has_stream = threads, folder, has_stream
        self._by_id = {each.opening.id: each for each in filter(None, [*threads, *muted, about])}

    def __call__(self, asked):
        path = urlsplit(asked.path).path.removeprefix(self.folder)
        if path == "/site.json":
            return as_json({"categories": self._categories()})
        if path == "/latest.json":
            return self._latest(int(asked.query["page"]), asked.query)
        if found := re.fullmatch(r"/t/(\d+)(/posts)?\.json", path):
            return self._topic(self._by_id[int(found[1])], asked)
        if found := re.fullmatch(r"/posts/(\d+)\.json", path):
            return post_by_id(self.threads, found[1])
        if path == "/robots.txt":
            return Answer("", 404)
        return '<html><head><meta name="generator" content="Discourse 3.4"></head></html>'

    def _categories(self):
        gardens = {"id": 5, "name": "gardens", "topic_count": len(self.threads)}
        gardens["topic_url"] = self.about and f"/t/about-gardens/{self.about.opening.id}"
        quiet = {"id": 6, "name": "quiet", "topic_count": len(self.muted), "notification_level": 0}
        return [gardens, quiet] if self.muted else [gardens]

    def _latest(self, page, query):
        if page > self.last_page:
            return Answer("{}", 400)
        gardens = [self.about, *self.threads] if self.about else self.threads
        listed = {None: self.threads, "5": gardens, "6": self.muted}.get(query.get("category"), [])
        listed = listed[:: 1 if query["ascending"] == "true" else -1][page * 30 :][:30]
        more = {"more_topics_url": "/latest"} if len(listed) == 30 else {}
        return as_json({"topic_list": {"topics": list(map(self._head, listed))} | more})

    def _head(self, thread):
        return {
            "id": thread.opening.id,
            "title": "A topic",
            "category_id": 6 if thread in self.muted else 5,
            "posts_count": len(thread.posts),
            "created_at": iso(from_epoch(thread.opening.at)),
            "last_posted_at": iso(from_epoch(by_time(thread)[-1].at)),
        }

    def _topic(self, thread, asked):
        shown = sorted(by_time(thread), key=lambda post: post.author == "merged in")
        numbers = {post.id: number for number, post in enumerate(shown, 1)}
        ids = parse_qs(urlsplit(asked.path).query).get("post_ids[]")
        first = (int(asked.query.get("page", 1)) - 1) * 20
        chosen = [post for post in shown if not ids or str(post.id) in ids][first:][:20]
        posts = [
            {
                "id": post.id,
                "post_number": numbers[post.id],
                "reply_to_post_number": post.parent and numbers[post.parent.id],
                "created_at": iso(from_epoch(post.at)),
                "username": post.author,
                "cooked": f"<p>{html.escape(post.text)}</p>",
            }
            for post in chosen
        ]
        for post in posts:
            if self.cookie_for_originals not in asked.headers.get("Cookie", ""):
                post |= {"cooked": "<p>A translation</p>", "is_localized": True}
            if post["username"] == "flagged":
                post |= {"cooked": "<p>It was flagged.</p>", "hidden": True, "cooked_hidden": True}
        stream = {"stream": list(numbers)} if self.has_stream else {}
        return as_json(self._head(thread) | {"post_stream": {"posts": posts} | stream})


class Fourchan:
    """Its clock goes `step` seconds on at each poll. A thread is archived `lifetime` after its
    last post, for `kept` seconds, and those in `removed` go without a trace instead."""

    def __init__(self, threads, now, step=0, lifetime=86400, removed=(), kept=float("inf")):
        self.kept = kept
        self.threads = {thread.opening.id: thread for thread in threads}
        self.now, self.step, self.lifetime, self.removed = now, step, lifetime, removed

    def __call__(self, asked):
        self.now += self.step * asked.path.endswith("threads.json")
        begun = {no: thread for no, thread in self.threads.items() if thread.opening.at <= self.now}
        live = [no for no, thread in begun.items() if self._end(thread) > self.now]
        archived = [no for no in begun if no not in live and no not in self.removed]
        ends = {no: self._end(begun[no]) for no in archived}
        archived = [no for no in archived if ends[no] + self.kept > self.now]
        date = {"Date": formatdate(self.now, usegmt=True)}
        if asked.path == "/po/threads.json":
            rows = sorted(map(self._row, live), key=lambda row: -row["last_modified"])
            return as_json([{"page": 1, "threads": rows}], **date)
        if asked.path == "/po/archive.json":
            moves = [at for end in ends.values() for at in (end, end + self.kept) if at <= self.now]
            changed = formatdate(max(moves, default=0), usegmt=True)
            if asked.headers.get("If-Modified-Since") == changed:
                return Answer("", 304, date)
            return as_json(archived, **date, **{"Last-Modified": changed})
        found = re.fullmatch(r"/po/thread/(\d+)\.json", asked.path)
        if not found or int(found[1]) not in live + archived:
            return Answer("", 404, date)
        return self._thread(int(found[1]), asked.headers.get("If-Modified-Since"), date)

    def _end(self, thread):
        return by_time(thread)[-1].at + self.lifetime

    def _shown(self, no):
        return [post for post in by_time(self.threads[no]) if post.at <= self.now]

    def _row(self, no):
        posts = self._shown(no)
        return {"no": no, "last_modified": posts[-1].at, "replies": len(posts) - 1}

    def _thread(self, no, since, date):
        shown = self._shown(no)
        if since and parsedate_to_datetime(since).timestamp() >= shown[-1].at:
            return Answer("", 304, date)
        posts = [{"no": p.id, "time": p.at, "com": html.escape(p.text)} for p in shown]
        if (end := self._end(self.threads[no])) <= self.now:
            posts[0] |= {"archived": 1, "archived_on": end}
        return as_json(
            {"posts": posts}, **date, **{"Last-Modified": formatdate(shown[-1].at, usegmt=True)}
        )


class HackerNews:
    def __init__(self, threads, cap=1000):
        self.threads, self.cap = {thread.opening.id: thread for thread in threads}, cap

    def __call__(self, asked):
        if found := re.fullmatch(r"/items/(\d+)", asked.path):
            thread = self.threads[int(found[1])]
            return as_json(self._item(thread, thread.opening))
        dates = asked.query.get("numericFilters", f"0 {2**40}")
        since, until = map(int, re.findall(r"\d+", dates))
        stories = map(int, re.findall(r"story_(\d+)", asked.query["tags"]) or self.threads)
        hits = [
            self._hit(thread, post)
            for thread in map(self.threads.get, stories)
            for post in thread.posts
            if since <= post.at <= until and _kind(thread, post) in asked.query["tags"]
        ]
        hits.sort(key=lambda hit: -hit["created_at_i"])
        return as_json({"hits": hits[: self.cap], "nbHits": len(hits)})

    def _hit(self, thread, post):
        hit = {"objectID": str(post.id), "story_id": thread.opening.id, "created_at_i": post.at}
        if post.parent:
            return hit
        story = {"author": post.author, "story_text": html.escape(post.text)}
        living = [each for each in thread.posts[1:] if each.author != "dead"]
        return hit | story | {"num_comments": len(living)}

    def _item(self, thread, post):
        children = [self._item(thread, each) for each in thread.posts if each.parent is post]
        if post.author == "dead":
            return {"id": post.id, "children": children}
        item = {"id": post.id, "created_at_i": post.at, "author": post.author}
        return item | {"text": html.escape(post.text), "children": children}


def _kind(thread, post):
    return "comment" if post.parent else "poll" if "poll" in thread.tags else "story"
