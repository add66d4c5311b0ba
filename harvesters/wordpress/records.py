"""Turns WordPress's posts and comments, in the API's shape, into records."""

import html
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from slicecore.body import body_of_html
from slicecore.records import Author, Forum, Post, Thread
from slicecore.window import UNKNOWN_ZONE_HOURS, as_utc

Fields = dict[str, Any]


def time_of(item: Fields, name: str = "date") -> datetime | None:
    """Some importers leave the time in UTC as zeros. The blog's local time then stands in."""
    return _parsed(item.get(f"{name}_gmt")) or _parsed(item.get(name))


def thread_records(post: Fields, author: str | None) -> Iterator[Forum | Thread | Post | Author]:
    """Each type of post, such as `post` or `page`, is a forum."""
    thread_id = str(post["id"])
    title = html.unescape(re.sub(r"</?[a-z][^<>]*>", "", post["title"]["rendered"]))
    yield Forum(post["type"], post["type"])
    yield Thread(thread_id, time_of(post), title, post["type"], post["link"])
    yield from _post_records(post, f"post-{thread_id}", thread_id, author, None)


def comment_records(comment: Fields) -> Iterator[Post | Author]:
    """Posts and comments are numbered apart, so each id gets a prefix."""
    thread_id, parent = str(comment["post"]), int(comment["parent"])
    parent_id = f"comment-{parent}" if parent else f"post-{thread_id}"
    name = comment["author_name"]
    return _post_records(comment, f"comment-{comment['id']}", thread_id, name, parent_id)


def _post_records(
    item: Fields, post_id: str, thread_id: str, name: str | None, parent_id: str | None
) -> Iterator[Post | Author]:
    author = html.unescape(name) if name else None
    author_id = str(item["author"]) if item.get("author") else None
    if author_id:
        yield Author(author_id, author)
    created, modified = time_of(item), time_of(item, "modified")
    content = item.get("content") or item.get("description") or {}  # The second is an attachment's.
    yield Post(
        post_id,
        thread_id,
        created,
        body=body_of_html(content.get("rendered", ""), item["link"]),
        author=author,
        author_id=author_id,
        parent_id=parent_id,
        opening=parent_id is None,
        url=item["link"],
        edited_at=modified if created and modified and modified > created else None,
        zone_error_hours=0 if _parsed(item.get("date_gmt")) else UNKNOWN_ZONE_HOURS,
    )


def _parsed(text: str | None) -> datetime | None:
    with suppress(ValueError, OverflowError):
        return as_utc(datetime.fromisoformat(text or ""))
    return None
