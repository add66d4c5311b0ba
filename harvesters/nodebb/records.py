"""Turns NodeBB's JSON into records, from the API or from inside a page."""

import html
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any
from urllib.parse import urljoin

from harvesters.kit.probes import SavedThread
from harvesters.kit.sites import embedded_json, picked
from slicecore.body import body_of_html
from slicecore.http.messages import Response
from slicecore.records import Author, Forum, Post, Thread
from slicecore.window import from_epoch

Fields = dict[str, Any]
_DELETED = re.compile(r"\[\[topic:post[-_]is[-_]deleted\]\]")
# Such as [[global:guest]], which the browser translates.
_TRANSLATION_KEY = re.compile(r"\[\[[\w-]+:[\w-]+\]\]")


def time_of(item: Fields, name: str = "timestamp") -> datetime:
    return from_epoch(int(item.get(name) or item["timestamp"]) // 1000)


def forum(root: str, category: Fields) -> Forum:
    parent_id = str(category.get("parentCid") or 0)
    return Forum(
        str(category["cid"]),
        html.unescape(category["name"]),
        None if parent_id == "0" else parent_id,
        f"{root}/category/{category['cid']}",
    )


def thread(root: str, topic: Fields) -> Thread:
    """A topic that a merge made is dated at the merge, so its first post gives its start."""
    first = (post for post in topic["posts"] if post and str(post["pid"]) == str(topic["mainPid"]))
    tags = [html.unescape(tag["value"]) for tag in topic.get("tags") or []]
    return Thread(
        str(topic["tid"]),
        time_of(next(first, topic)),
        topic.get("titleRaw") or html.unescape(topic["title"]),
        str(topic["cid"]),
        f"{root}/topic/{topic['tid']}",
        meta=picked(topic, "pinned", "locked") | {"tags": tags},
    )


def post_records(root: str, topic: Fields) -> Iterator[Post | Author]:
    for post in filter(None, topic["posts"]):
        user = post.get("user") or {}
        name = html.unescape(user.get("username") or "")
        author = name if name and not _TRANSLATION_KEY.fullmatch(name) else None
        author_id = str(post.get("uid") or 0)
        is_member = author_id != "0" and author is not None
        if is_member:
            yield Author(author_id, author, f"{root}/user/{user.get('userslug')}")
        content = post.get("content") or ""
        is_blanked = bool(_DELETED.fullmatch(content))
        is_local = str(post["pid"]).isdecimal()  # A federated post's id is its address.
        yield Post(
            str(post["pid"]),
            str(topic["tid"]),
            time_of(post),
            body=body_of_html("" if is_blanked else content, f"{root}/"),
            author=author,
            author_id=author_id if is_member else None,
            parent_id=str(post["toPid"]) if post.get("toPid") else None,
            opening=str(post["pid"]) == str(topic["mainPid"]),
            url=f"{root}/post/{post['pid']}" if is_local else post["pid"],
            edited_at=time_of(post, "edited") if int(post.get("edited") or 0) else None,
            deleted=is_blanked or is_set(post, "deleted"),
            meta=picked(post, "upvotes", "downvotes"),
        )


def is_set(item: Fields, flag: str) -> bool:
    """Old versions give their flags as the strings "0" and "1"."""
    return item.get(flag) not in (None, 0, "0", "")


def data_of(page: Response) -> tuple[Fields, str]:
    """Return the API's reply that a page carries, and the forum's address."""
    data = embedded_json(page, "ajaxify-data")
    return data, urljoin(page.url, data.get("relative_path") or "/").rstrip("/")


def read_page(page: Response) -> SavedThread | None:
    topic, root = data_of(page)
    if "tid" not in topic or "posts" not in topic:
        return None
    records = [forum(root, topic["category"]), *post_records(root, topic)]
    return SavedThread(thread(root, topic), records, int(topic["postcount"]))
