"""WordPress and Blogger on loopback, and WordPress's export, each holding plain threads."""

import gzip
import html
import re
from datetime import UTC, datetime, timedelta, timezone
from math import ceil
from urllib.parse import urlsplit

from slicecore.window import from_epoch
from tests.support.server import Answer
from tests.support.small_apis import as_json

MAIL, IP, PENDING = "commenter@mail.test", "192.0.2.77", "awaiting moderation"
LOCAL_OFFSET = -8 * 3600
# Plug-ins add "recipes", which take comments, "banners", which do not, and the private "orders".
ROUTES = ("posts", "pages", "media", "recipes", "banners", "orders")


def stored_bytes(folder):
    """All that the snapshots and captures under a folder hold."""
    captures = [gzip.decompress(path.read_bytes()) for path in folder.rglob("*.warc.gz")]
    return b"".join([*captures, *(path.read_bytes() for path in folder.rglob("*.db*"))])


def _naive(seconds):
    return f"{from_epoch(seconds):%Y-%m-%dT%H:%M:%S}"


class WordPress:
    """Follows the REST controllers of version 6.1. A thread's `forum` may be one of `ROUTES`.

    A thread tagged "protected" has a password. With `leaks`, a plug-in shows private fields.
    """

    def __init__(self, threads, leaks=False, per_page=100):
        self.threads = {thread.opening.id: thread for thread in threads}
        self.leaks, self.per_page = leaks, per_page

    def __call__(self, asked):
        root, query = f"http://{asked.headers['Host']}/", asked.query
        if asked.path == "/robots.txt":
            return Answer("", 404)
        if "rest_route" not in query:
            link = f'<link rel="https://api.w.org/" href="{root}index.php?rest_route=/" />'
            return f'<html><head>{link}</head><body class="home blog"></body></html>'
        route = query["rest_route"].removeprefix("/wp/v2/")
        if route == "types":
            used = {"posts", "pages", "media", *map(_route, self.threads.values())}
            return as_json({_type(each): {"rest_base": each} for each in used})
        if route == "orders":
            return Answer('{"code": "rest_forbidden"}', 401)
        named = query.get("post" if route == "comments" else "include")
        ids = map(int, named.split(",")) if named else self.threads
        threads = [self.threads[each] for each in ids if each in self.threads]
        if route != "comments":
            found = [(thread, thread.opening) for thread in threads if _route(thread) == route]
        elif named and any("protected" in thread.tags for thread in threads):
            return Answer('{"code": "rest_cannot_read_post"}', 401)
        else:
            found = [(thread, post) for thread in threads for post in thread.posts[1:]]
        after, before = (
            datetime.fromisoformat(query.get(name, default)).replace(tzinfo=UTC).timestamp()
            for name, default in (("after", "1900-01-01"), ("before", "9000-01-01"))
        )
        found = [pair for pair in found if after < pair[1].at + LOCAL_OFFSET < before]
        found.sort(key=lambda pair: pair[1].id, reverse=query.get("order") != "asc")
        size = min(int(query["per_page"]), self.per_page)
        page = found[int(query.get("offset", 0)) :][:size]
        if route == "comments":
            shown = [pair for pair in page if "protected" not in pair[0].tags]
            items = [self._comment(root, *pair) for pair in shown]
        else:
            items = [self._post(root, thread) for thread, _ in page]
        return as_json(
            items, **{"X-WP-Total": len(found), "X-WP-TotalPages": ceil(len(found) / size)}
        )

    def _common(self, root, thread, post):
        return {
            "id": post.id,
            "date": _naive(post.at + LOCAL_OFFSET),
            "date_gmt": _naive(post.at),
            "link": f"{root}?p={thread.opening.id}",
            "content": {"rendered": f"<p>{html.escape(post.text)}</p>"},
        }

    def _post(self, root, thread):
        post = self._common(root, thread, thread.opening)
        if "protected" in thread.tags:
            post["content"] = {"rendered": "", "protected": True}
        author = {"author": 1, "_embedded": {"author": [{"name": thread.opening.author}]}}
        if _route(thread) == "media":
            post["description"] = post.pop("content")
        if _route(thread) != "banners":
            post["comment_status"] = "open"
        kind = _type(_route(thread))
        return post | author | {"type": kind, "title": {"rendered": "Peas &#038; beans"}}

    def _comment(self, root, thread, post):
        up = f"{root}index.php?rest_route=/wp/v2/{_route(thread)}/{thread.opening.id}"
        comment = self._common(root, thread, post) | {
            "post": thread.opening.id,
            "parent": 0 if post.parent is thread.opening else post.parent.id,
            "author": 0,
            "author_name": post.author,
            "status": "hold" if post.author == PENDING else "approved",
            "_links": {"up": [{"href": up}]},
        }
        return comment | ({"author_email": MAIL, "author_ip": IP} if self.leaks else {})


def _route(thread):
    return thread.forum if thread.forum in ROUTES else "posts"


def _type(route):
    return "attachment" if route == "media" else route.removesuffix("s")


def _elements(prefix, **texts):
    return "".join(
        f"<wp:{prefix}{name}><![CDATA[{text}]]></wp:{prefix}{name}>\n"
        for name, text in texts.items()
    )


def _dates(post):
    times = {"date": post.at + LOCAL_OFFSET, "date_gmt": post.at}
    return {name: _naive(at).replace("T", " ") for name, at in times.items()}


def write_wxr(folder, threads, blog="https://blog.test"):
    """A thread tagged "draft" or "private" has that status. Media may have a `parent` thread."""
    path = folder / f"{urlsplit(blog).hostname}.xml"
    with path.open("w", encoding="utf-8") as file:
        file.write(
            '<?xml version="1.0" encoding="UTF-8" ?>\n<rss version="2.0" '
            'xmlns:content="http://purl.org/rss/1.0/modules/content/" '
            'xmlns:excerpt="http://wordpress.org/export/1.2/excerpt/" '
            'xmlns:dc="http://purl.org/dc/elements/1.1/" '
            f'xmlns:wp="http://wordpress.org/export/1.2/">\n<channel>'
            f"{_elements('', base_blog_url=blog)}"
            f"<wp:author>{_elements('author_', id=1, login='ada', email=MAIL, display_name='Ada')}"
            "</wp:author>\n"
        )
        file.writelines(_item(thread, blog) for thread in threads)
        file.write("</channel>\n</rss>\n")
    return path


def _item(thread, blog):
    opening = thread.opening
    status = next((tag for tag in thread.tags if tag in ("draft", "private")), "publish")
    status, kind = "inherit" if thread.forum == "media" else status, _type(_route(thread))
    parent = thread.parent.opening.id if hasattr(thread, "parent") else 0
    password = "secret" if "protected" in thread.tags else ""
    comments = (
        _elements(
            "comment_",
            id=post.id,
            author=post.author,
            author_email=MAIL,
            author_IP=IP,
            **_dates(post),
            content=html.escape(post.text),
            approved=int(post.author != PENDING),
            type="pingback" if post.author == "pingback" else "comment",
            parent=0 if post.parent is opening else post.parent.id,
        )
        for post in thread.posts[1:]
    )
    return (
        f"<item>\n<title>Peas &amp; beans</title><link>{blog}/?p={opening.id}</link>"
        f"<dc:creator>ada</dc:creator><content:encoded><![CDATA[{html.escape(opening.text)}]]>"
        "</content:encoded><excerpt:encoded>An excerpt</excerpt:encoded>\n"
        + _elements("post_", id=opening.id, **_dates(opening), type=kind, password=password)
        + _elements("", status=status, post_parent=parent)
        + "".join(f"<wp:comment>\n{comment}</wp:comment>\n" for comment in comments)
        + "</item>\n"
    )


class Blogger:
    """Follows the published feed protocol. Pages are cut short at `per_page`, whatever is asked."""

    def __init__(self, threads, per_page=150, text_field="content"):
        self.threads = {thread.opening.id: thread for thread in threads}
        self.per_page, self.text_field = per_page, text_field

    def __call__(self, asked):
        path, query = urlsplit(asked.path).path, asked.query
        if path == "/":
            return "<html><head><meta content='blogger' name='generator'/></head></html>"
        if found := re.fullmatch(r"/feeds/(posts|pages)/default/(\d+)", path):
            thread = self.threads[int(found[2])]
            entry = self._entry(thread, thread.opening)
            return as_json({"entry": entry}) if _route(thread) == found[1] else Answer("", 404)
        found = re.fullmatch(r"/feeds/(?:(\d+)/)?(posts|pages|comments)/default", path)
        if not found:
            return Answer("", 404)
        threads = [self.threads[int(found[1])]] if found[1] else self.threads.values()
        threads = [each for each in threads if found[2] in ("comments", _route(each))]
        part = slice(1, None) if found[2] == "comments" else slice(1)
        since, until = (
            datetime.fromisoformat(query.get(f"published-{name}", default)).timestamp()
            for name, default in (("min", "1900-01-01T00:00Z"), ("max", "9000-01-01T00:00Z"))
        )
        pairs = [(t, post) for t in threads for post in t.posts[part] if since <= post.at < until]
        pairs.sort(key=lambda pair: -pair[1].id)
        size = min(int(query["max-results"]), self.per_page)
        page = pairs[int(query.get("start-index", 1)) - 1 :][:size]
        entries = {"entry": [self._entry(*pair) for pair in page]} if page else {}
        return as_json({"feed": {"openSearch$totalResults": {"$t": str(len(pairs))}} | entries})

    def _entry(self, thread, post):
        local = from_epoch(post.at).astimezone(timezone(timedelta(seconds=LOCAL_OFFSET)))
        moment = {"$t": local.isoformat(timespec="milliseconds")}
        entry = {
            "id": {"$t": f"tag:blogger.com,1999:blog-7.post-{post.id}"},
            "published": moment,
            "updated": moment,
            "title": {"$t": "Peas"},
            self.text_field: {"$t": html.escape(post.text)},
            "author": [{"name": {"$t": post.author}}],
            "link": [{"rel": "alternate", "href": f"https://blog.test/{thread.opening.id}.html"}],
        }
        if post is thread.opening:
            return entry | {"thr$total": {"$t": str(len(thread.posts) - 1)}}
        if post.parent is not thread.opening:
            parent = f"https://blog.test/feeds/7/1/comments/default/{post.parent.id}"
            entry["link"].append({"rel": "related", "href": parent})
        if post.author == "removed":
            entry["gd$extendedProperty"] = [{"name": "blogger.contentRemoved", "value": "true"}]
        answered = f"tag:blogger.com,1999:blog-7.post-{thread.opening.id}"
        return entry | {"thr$in-reply-to": {"ref": answered}}
