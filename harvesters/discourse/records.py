"""Turns Discourse's JSON into records."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from harvesters.kit.sites import picked
from slicecore.body import body_of_html
from slicecore.records import Author, Forum, Post, Thread

_SMALL_ACTION = 3  # Such as "closed this topic": a notice, with no words of its own.
_LIKE = 2
_TOPIC_FIELDS = ("tags", "views", "like_count", "closed", "pinned", "archived")
_POST_FIELDS = (
    "post_number",
    "reads",
    "reply_count",
    "trust_level",
    "accepted_answer",
    "wiki",
    "hidden",
)


def forums(root: str, categories: list[dict[str, Any]]) -> Iterator[Forum]:
    for category in categories:
        parent = category.get("parent_category_id")
        url = f"{root}/c/{category['id']}"
        yield Forum(str(category["id"]), category.get("name"), parent and str(parent), url)


def thread(root: str, topic: dict[str, Any]) -> Thread:
    category = topic.get("category_id")
    return Thread(
        str(topic["id"]),
        datetime.fromisoformat(topic["created_at"]),
        topic.get("title"),
        category and str(category),
        f"{root}/t/{topic.get('slug') or '-'}/{topic['id']}",
        links=[topic["featured_link"]] if topic.get("featured_link") else [],
        meta=picked(topic, *_TOPIC_FIELDS),
    )


def post_records(
    root: str, topic_id: str, post: dict[str, Any], parent_id: str | None
) -> Iterator[Post | Author]:
    if post.get("post_type") == _SMALL_ACTION:
        return
    # In place of a hidden post's words, all but staff get a stock notice.
    html = "" if post.get("cooked_hidden") else post.get("cooked") or ""
    body = body_of_html(html, root + "/")
    author_id = str(post["user_id"]) if post.get("user_id") is not None else None
    if author_id:
        url = f"{root}/u/{post.get('username')}"
        yield Author(author_id, post.get("username"), url, picked(post, "trust_level"))
    actions = post.get("actions_summary") or []
    likes = sum(action.get("count", 0) for action in actions if action.get("id") == _LIKE)
    is_edited = (post.get("version") or 1) > 1 and post.get("updated_at")
    yield Post(
        str(post["id"]),
        topic_id,
        datetime.fromisoformat(post["created_at"]),
        body=body,
        author=post.get("username"),
        author_id=author_id,
        parent_id=parent_id,
        opening=post["post_number"] == 1,
        url=f"{root}/t/{post.get('topic_slug') or '-'}/{topic_id}/{post['post_number']}",
        edited_at=datetime.fromisoformat(post["updated_at"]) if is_edited else None,
        deleted=bool(post.get("user_deleted") or post.get("deleted_at") or post.get("hidden")),
        meta=picked(post, *_POST_FIELDS) | {"likes": likes},
    )
