"""The rows of a release's tables, and the types of their columns."""

import hmac
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from storage.read.stored import Link, StoredPost, StoredThread
from threadslice.exports.rows import json_text, post_row

Row = dict[str, Any]
# A release without text has only these columns of a post, so a new column is left out by default.
_WITHOUT_TEXT = (
    "source thread_id id parent_id url position depth opening created_at edited_at "
    "date_precision zone_error_hours in_window deleted"
).split()
_WORDS = "author author_id text own_text html quotes".split()
_TYPES = {
    "int64": "position depth zone_error_hours posts expected found",
    "bool": "opening in_window deleted passed",
    "timestamp[ms, tz=UTC]": "created_at edited_at started_at captured_at",
}
_TYPE_OF = {name: kind for kind, names in _TYPES.items() for name in names.split()}


@dataclass(frozen=True)
class Rows:
    """Makes rows. With a `key`, digests are keyed, so that nobody can look up a post by its own."""

    has_text: bool
    key: bytes | None = None

    def digest(self, text: str) -> str:
        if self.key and not self.has_text:
            return hmac.new(self.key, text.encode(), sha256).hexdigest()
        return sha256(text.encode()).hexdigest()

    def post(self, thread: StoredThread, post: StoredPost) -> Row:
        exported = post_row(thread, post)
        row = {name: exported[name] for name in _WITHOUT_TEXT}
        row["text_sha256"] = self.digest(post.text)
        row["title_sha256"] = self.digest(thread.title) if post.opening and thread.title else None
        if self.has_text:
            row |= {name: exported[name] for name in _WORDS}
            row |= {"links": [link.url for link in post.links], "meta": json_text(post.meta)}
        return row

    def thread(self, thread: StoredThread) -> Row:
        row: Row = {
            "source": thread.source,
            "id": thread.id,
            "forum_id": thread.forum_id,
            "url": thread.url,
            "started_at": thread.started_at,
            "posts": len(thread.posts),
        }
        if self.has_text:
            row |= {"forum": thread.forum, "title": thread.title}
            row |= {"links": [link.url for link in thread.links], "meta": json_text(thread.meta)}
        return row


def archive_links(thread: StoredThread, post: StoredPost | None = None) -> Iterator[Row]:
    """Yield the archived links of a post or, without one, those of the thread itself."""
    if post:
        links = [("link", link) for link in post.links]
    else:
        links = [("about", link) for link in thread.links]
        links.append(("address", Link(thread.url or "", thread.archived)))
    for kind, link in links:
        for capture in link.archived:
            yield {
                "source": thread.source,
                "thread_id": thread.id,
                "post_id": post and post.id,
                "kind": kind,
                "url": link.url,
                "archive": capture.archive,
                "archive_id": capture.id,
                "captured_at": capture.captured_at,
                "match": capture.match,
            }


def feature(column: str) -> dict[str, Any]:
    """Describe a column for a data set card. A loader would guess wrong where it begins empty."""
    if column == "links":
        return {"name": column, "list": "string"}
    if column == "quotes":
        return {"name": column, "list": [feature(part) for part in ("post_id", "author", "text")]}
    return {"name": column, "dtype": _TYPE_OF.get(column, "string")}
