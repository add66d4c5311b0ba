"""Turns a thread's JSON into records. No media is fetched: a file is a URL in `meta`."""

import html
import re
from collections.abc import Iterator
from typing import Any

from slicecore.body import Attachment, Body, body_of_html, urls_in
from slicecore.body.quotes import greentext_spans
from slicecore.records import Post, Thread
from slicecore.window import from_epoch

_QUOTE_LINK = re.compile(r"&gt;&gt;(\d+)")
_QUOTE_ANCHOR = re.compile(r'<a [^>]*class="quotelink"[^>]*>')
_NOT_META = ("no", "resto", "time", "now", "name", "com")
_TITLE_LENGTH = 80


def thread_url(board: str, number: int | str) -> str:
    return f"https://boards.4chan.org/{board}/thread/{number}"


def thread_records(board: str, posts: list[dict[str, Any]]) -> Iterator[Thread | Post]:
    thread_id = str(posts[0]["no"])
    earlier: set[str] = set()
    for fields in posts:
        post = _post(board, thread_id, fields, earlier)
        earlier.add(post.id)
        if post.opening:
            subject = html.unescape(fields.get("sub", ""))
            title = subject or " ".join(post.text.split())[:_TITLE_LENGTH]
            yield Thread(post.id, post.created_at, title, board, thread_url(board, thread_id))
        yield post


def _post(board: str, thread_id: str, fields: dict[str, Any], earlier: set[str]) -> Post:
    """Return a post. Its parent is the first of the `earlier` posts that it links to."""
    number = str(fields["no"])
    body = _body(board, fields)
    quoted_ids = list(dict.fromkeys(_QUOTE_LINK.findall(fields.get("com", ""))))
    meta = {name: value for name, value in fields.items() if name not in _NOT_META}
    if quoted_ids:
        meta["quotes"] = quoted_ids
    if "tim" in fields:
        meta["attachments"] = [body.attachments[-1].url]
    return Post(
        id=number,
        thread_id=thread_id,
        created_at=from_epoch(fields["time"]),
        body=body,
        author=html.unescape(fields.get("name", "")) or None,
        author_id=fields.get("trip"),
        parent_id=next((quoted for quoted in quoted_ids if quoted in earlier), None),
        opening=number == thread_id,
        url=f"{thread_url(board, thread_id)}#p{number}",
        meta=meta,
    )


def _body(board: str, fields: dict[str, Any]) -> Body:
    comment = fields.get("com", "")
    body = body_of_html(_QUOTE_ANCHOR.sub("<a>", comment))
    body.html = comment
    body.links = list(dict.fromkeys([*body.links, *urls_in(body.text)]))
    body.find_quotes = greentext_spans
    if "tim" in fields:
        extension = fields.get("ext", "")
        url = f"https://i.4cdn.org/{board}/{fields['tim']}{extension}"
        name = html.unescape(f"{fields.get('filename', fields['tim'])}{extension}")
        body.attachments.append(Attachment(url, name))
    return body
