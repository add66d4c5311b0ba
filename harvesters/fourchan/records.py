"""From a thread's JSON to records. No media is fetched: a file is a URL in `meta`."""

import html
import re
from collections.abc import Iterator
from typing import Any

from harvesters.mail.message import links_in
from slicecore.body import body_of_html
from slicecore.records import Post, Thread
from slicecore.window import from_epoch

_QUOTE_LINK = re.compile(r"&gt;&gt;(\d+)")
_QUOTE_ANCHOR = re.compile(r'<a [^>]*class="quotelink"[^>]*>')
_NOT_META = ("no", "resto", "time", "now", "name", "com")
_TITLE_LENGTH = 80


def thread_url(board: str, number: int | str) -> str:
    return f"https://boards.4chan.org/{board}/thread/{number}"


def thread_records(board: str, posts: list[dict[str, Any]]) -> Iterator[Thread | Post]:
    head, earlier = posts[0], set[str]()
    url = thread_url(board, head["no"])
    for post in posts:
        record = _post(board, url, str(head["no"]), post, earlier)
        earlier.add(record.id)
        if record.opening:
            title = (
                html.unescape(head.get("sub", "")) or " ".join(record.text.split())[:_TITLE_LENGTH]
            )
            yield Thread(record.id, record.created_at, title, board, url)
        yield record


def _post(board: str, url: str, thread_id: str, post: dict[str, Any], earlier: set[str]) -> Post:
    comment, number = post.get("com", ""), str(post["no"])
    body = body_of_html(_QUOTE_ANCHOR.sub("<a>", comment))
    quotes = list(dict.fromkeys(_QUOTE_LINK.findall(comment)))
    meta = {name: value for name, value in post.items() if name not in _NOT_META}
    if quotes:
        meta["quotes"] = quotes
    if "tim" in post:
        meta["attachments"] = [f"https://i.4cdn.org/{board}/{post['tim']}{post.get('ext', '')}"]
    return Post(
        number,
        thread_id,
        from_epoch(post["time"]),
        body.text,
        comment,
        html.unescape(post.get("name", "")) or None,
        post.get("trip"),
        parent_id=next((quoted for quoted in quotes if quoted in earlier), None),
        opening=number == thread_id,
        url=f"{url}#p{number}",
        links=list(dict.fromkeys([*body.links, *links_in(body.text)])),
        meta=meta,
    )
