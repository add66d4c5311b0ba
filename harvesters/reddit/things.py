"""Turns Reddit's "things", its submissions and comments, into records."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from slicecore.body import Body, body_of_markdown
from slicecore.http.messages import Response
from slicecore.records import Author, Forum, Post, Record, Thread
from slicecore.urls import absolute
from slicecore.window import Selection, from_epoch

Thing = dict[str, Any]
SITE = "https://www.reddit.com"
COMMENT_COUNTS = "comments in thread"
_GONE = ("[deleted]", "[removed]", "[ Removed by Reddit ]")
_NOT_META = frozenset(
    # Stored in columns of their own.
    "id name link_id parent_id author title body body_html selftext selftext_html permalink "
    "created created_utc edited subreddit replies depth "
    # About whoever asked, not about the post.
    "saved clicked hidden visited likes can_gild can_mod_post author_is_blocked".split()
)
_THREAD_META = ("score", "num_comments", "upvote_ratio", "link_flair_text", "over_18", "domain")
_LATEST_TIME = 2**33
_EARLIEST_MILLISECONDS = 10**12


def checked(thing: Thing) -> Thing:
    """Return a thing with a numeric time. Raise ValueError, KeyError or TypeError if malformed."""
    thing["created_utc"] = float(thing["created_utc"])
    if thing["created_utc"] > _EARLIEST_MILLISECONDS:  # As pandas writes times.
        thing["created_utc"] /= 1000
    if not 0 < thing["created_utc"] < _LATEST_TIME:
        raise ValueError("created_utc is no time in Unix seconds")
    thing["id"] = str(thing["id"])
    if not is_comment(thing) and "title" not in thing:
        raise ValueError("neither a submission nor a comment")
    thread_number(thing)
    for key in ("author", "title", "body", "selftext", "subreddit", "permalink", "url"):
        if not isinstance(thing.get(key) or "", str):
            raise ValueError(f"{key} is not text")
    return thing


def is_comment(thing: Thing) -> bool:
    return "link_id" in thing


def thread_id(thing: Thing) -> str:
    return str(thing.get("link_id", thing["id"])).removeprefix("t3_")


def thread_number(thing: Thing) -> int:
    return int(thread_id(thing), 36)


def base36(number: int) -> str:
    high, low = divmod(number, 36)
    return (base36(high) if high else "") + "0123456789abcdefghijklmnopqrstuvwxyz"[low]


def created(thing: Thing) -> datetime:
    return from_epoch(thing["created_utc"])


def subreddit_of(thing: Thing) -> str:
    """Return a thing's subreddit, which some rows of 2014 to 2017 name only in their address."""
    name: str = thing.get("subreddit") or ""
    return name or (thing.get("permalink") or "").partition("/r/")[2].partition("/")[0]


def counted_comments(submission: Thing) -> int | None:
    count = submission.get("num_comments")
    return int(count) if isinstance(count, int | float) else None


def count_slack(counted: int) -> float:
    """Return how many comments a whole thread may lack. Reddit's count includes unseen spam."""
    return max(3, counted / 10)


def flattened(nodes: Iterable[Thing]) -> tuple[list[Thing], list[Thing]]:
    """Return the comments and the "more" stubs in a tree of `kind` and `data` nodes."""
    comments: list[Thing] = []
    stubs: list[Thing] = []
    stack = list(nodes)
    while stack:
        node = stack.pop()
        (stubs if node["kind"] == "more" else comments).append(node["data"])
        if replies := node["data"].get("replies"):
            stack += replies["data"]["children"]
    return comments, stubs


def records_of(
    things: Iterable[Thing],
    selection: Selection,
    response: Response | None = None,
    *,
    escaped: bool = True,
) -> Iterator[Record]:
    """Yield the records of things, whose posts cite `response`.

    `escaped` text may have `&amp;` for `&`. All is, unless the API was asked for `raw_json`.
    """
    forums, authors = set(), set()
    for thing in things:
        if is_comment(thing) and not selection.wants_reply(created(thing)):
            continue
        post = _post(thing, escaped)
        if response:
            post.cite(response)
        # An archive says when it got the thing from Reddit.
        post.captured_at = _retrieved(thing) or post.captured_at
        if post.opening:
            forums.add(subreddit_of(thing))
            yield _thread(thing, post, escaped)
        authors.add(post.author)
        yield post
    for name in filter(None, forums):
        yield Forum(name.lower(), name, url=f"{SITE}/r/{name}/")
    for name in filter(None, authors):
        yield Author(name, name, f"{SITE}/user/{name}/")


def _thread(thing: Thing, opening: Post, escaped: bool) -> Thread:
    return Thread(
        opening.thread_id,
        opening.created_at,
        title=_text(thing, "title", escaped),
        forum_id=subreddit_of(thing).lower() or None,
        url=opening.url,
        meta={key: opening.meta[key] for key in _THREAD_META if key in opening.meta},
    )


def _post(thing: Thing, escaped: bool) -> Post:
    opening = not is_comment(thing)
    field = "selftext" if opening else "body"
    text = _text(thing, field, escaped)
    is_blank = text in _GONE
    if is_blank:
        body = Body("")
    else:
        body = body_of_markdown(text, SITE, _text(thing, f"{field}_html", escaped) or None)
    body.links = list(dict.fromkeys(_submitted_link(thing, escaped) + body.links))
    author = None if thing.get("author") in ("", *_GONE) else thing.get("author")
    return Post(
        # Submissions and comments are numbered apart, so their ids keep Reddit's prefixes.
        id=f"t3_{thread_id(thing)}" if opening else f"t1_{thing['id'].removeprefix('t1_')}",
        thread_id=thread_id(thing),
        created_at=created(thing),
        body=body,
        author=author,
        author_id=author,
        parent_id=None if opening else _parent(thing),
        opening=opening,
        url=_url(thing),
        edited_at=_time(thing.get("edited")),
        deleted=is_blank or _was_removed(thing),
        meta=_meta(thing) | ({"deleted_as": text} if is_blank else {}),
    )


def _retrieved(thing: Thing) -> datetime | None:
    return _time(thing.get("retrieved_on") or thing.get("retrieved_utc"))


def _text(thing: Thing, key: str, escaped: bool) -> str:
    text = str(thing.get(key) or "")
    if not escaped or "&" not in text or "<" in text or ">" in text:
        return text
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _parent(comment: Thing) -> str:
    parent = comment.get("parent_id") or f"t3_{thread_id(comment)}"
    if isinstance(parent, int) and parent > 0:  # Some editions give the id as a number.
        parent = base36(parent)
    if str(parent).startswith(("t1_", "t3_")):
        return str(parent)
    return f"t3_{parent}" if parent == thread_id(comment) else f"t1_{parent}"


def _url(thing: Thing) -> str:
    thread = f"{SITE}/comments/{thread_id(thing)}/"
    if is_comment(thing):
        return f"{thread}_/{thing['id']}/"
    permalink = thing.get("permalink") or ""
    return SITE + permalink if permalink.startswith("/") else thread


def _time(value: Any) -> datetime | None:
    """Read a Unix time. Return None for anything else: older rows have `edited: true`."""
    if isinstance(value, str) and value.replace(".", "", 1).isdecimal():
        value = float(value)
    is_time = isinstance(value, int | float) and 1 < value < _LATEST_TIME
    return from_epoch(value) if is_time else None


def _was_removed(thing: Thing) -> bool:
    # Arctic Shift fetches each thing again later, and notes in `_meta` what has changed.
    changes = thing["_meta"] if isinstance(thing.get("_meta"), dict) else {}
    if changes.get("was_initially_deleted"):
        return False
    if thing.get("spam") is True or thing.get("removed") is True:  # As moderators see it.
        return True
    return bool(thing.get("removed_by_category") or changes.get("was_deleted_later"))


def _submitted_link(thing: Thing, escaped: bool) -> list[str]:
    if is_comment(thing) or thing.get("is_self"):
        return []
    url = absolute(SITE, _text(thing, "url", escaped))
    return [url] if url and f"/comments/{thing['id']}/" not in url else []


def _meta(thing: Thing) -> Thing:
    meta = {k: v for k, v in thing.items() if (v or v == 0) and k not in _NOT_META}
    return meta | {"edited": True} if thing.get("edited") is True else meta
