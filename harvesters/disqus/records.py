"""Turns Disqus's objects into records. An export is first put into the API's shape."""

from datetime import datetime
from typing import Any

from slicecore.body import body_of_html
from slicecore.http.messages import Response
from slicecore.records import Author, Forum, Post, Record, Thread
from slicecore.urls import absolute
from slicecore.window import as_utc

Fields = dict[str, Any]
# Avatars are Gravatar addresses, which hold a hash of the mail address.
_PERSONAL = frozenset(["email", "emailHash", "ipAddress", "avatar"])
_OF_POST = frozenset(
    "id thread parent forum author message raw_message createdAt isDeleted".split()
)
_OF_THREAD = frozenset("id forum title link createdAt raw_message highlightedPost".split())


def scrubbed(value: Any) -> Any:
    """Return a JSON value without mail and IP addresses, and their hashes."""
    if isinstance(value, list):
        return [scrubbed(each) for each in value]
    if not isinstance(value, dict):
        return value
    kept = {key: scrubbed(each) for key, each in value.items() if key not in _PERSONAL}
    if "/guest/" in str(kept.get("profileUrl")):
        del kept["profileUrl"]
    return kept


def id_of(related: Any) -> str | None:
    """Return the id of a related object, which the API gives either whole or as an id."""
    found = related.get("id") if isinstance(related, dict) else related
    return str(found) if found else None


def created_at(fields: Fields) -> datetime | None:
    """Return an object's date. The API's times are in UTC, without saying so."""
    try:
        return as_utc(datetime.fromisoformat(str(fields.get("createdAt")).strip()))
    except (ValueError, OverflowError):
        return None


def is_taken_down(fields: Fields) -> bool:
    """Whether the site hides this comment or thread: it is deleted, spam, or not approved."""
    return bool(
        fields.get("isDeleted") or fields.get("isSpam") or fields.get("isApproved") is False
    )


def forum_record(name: str) -> Forum:
    return Forum(name, name, url=f"https://{name}.disqus.com/")


def thread_record(fields: Fields) -> Thread:
    link, title = absolute("", fields.get("link")), (fields.get("title") or "").strip()
    return Thread(
        str(fields["id"]),
        created_at(fields),
        title or None,
        id_of(fields.get("forum")),
        link,
        [link] if link else [],
        _other_fields(fields, _OF_THREAD),
    )


def post_records(fields: Fields, response: Response | None = None) -> list[Record]:
    """Return a comment, and its author unless that is a guest. Raises TooLarge."""
    body = body_of_html(fields.get("message") or "")
    body.html = body.html or None
    author = fields.get("author") or {}
    username = author.get("username") or None
    post = Post(
        id=str(fields["id"]),
        thread_id=str(id_of(fields["thread"])),
        created_at=created_at(fields),
        body=body,
        author=author.get("name") or username,
        author_id=username,
        parent_id=id_of(fields.get("parent")),
        deleted=is_taken_down(fields),
        date_text=fields.get("createdAt"),
        meta=_other_fields(fields, _OF_POST),
    )
    if response:
        post.cite(response)
    if not post.author_id:
        return [post]
    rest = _other_fields(author, frozenset(["name", "username", "profileUrl"]))
    return [post, Author(post.author_id, post.author, author.get("profileUrl") or None, rest)]


def _other_fields(fields: Fields, taken: frozenset[str]) -> Fields:
    return {key: v for key, v in fields.items() if key not in taken and v not in (None, "", [])}
