"""Turns the APIs' articles and comments into records. An object of the wrong shape raises."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from slicecore.body import Body, body_of_html
from slicecore.records import Author, Forum, Post, Record, Thread
from slicecore.urls import site_of
from slicecore.window import as_utc, from_epoch

Fields = dict[str, Any]
_EMPTY: tuple[object, ...] = (None, "", [], "NULL", "<br/>")
_OF_ARTICLE = ("web_url", "pub_date", "multimedia", "abstract")
_OF_COMMENT = ("commentID", "parentID", "commentBody", "createDate", "replies", "userDisplayName")


def thread_id_of(url: str) -> str:
    """Return the same id for every spelling of an article's address, by which comments name it."""
    return site_of(url) + urlsplit(url).path.rstrip("/")


class Article:
    """An article, which is the opening post of its thread."""

    def __init__(self, fields: Fields) -> None:
        self.fields = fields
        self.url: str = fields["web_url"]
        self.thread_id = thread_id_of(self.url) or str(fields["_id"])
        self.moment = as_utc(datetime.fromisoformat(fields["pub_date"]))

    def records(self) -> Iterator[Record]:
        fields = self.fields
        title = _part(fields, "headline", "main")
        author = _part(fields, "byline", "original")
        summary = fields.get("abstract") or fields.get("snippet") or fields.get("lead_paragraph")
        if section := fields.get("section_name") or None:
            yield Forum(section, section)
        yield Thread(self.thread_id, self.moment, title, section, self.url)
        yield Post(
            f"article:{self.thread_id}",
            self.thread_id,
            self.moment,
            body=Body(summary or "", links=[self.url] if self.url else []),
            author=author and author.removeprefix("By "),
            opening=True,
            url=self.url,
            date_text=fields["pub_date"],
            meta=_other_fields(fields, _OF_ARTICLE),
        )


@dataclass(slots=True)
class Comment:
    id: str
    thread_id: str
    url: str | None
    parent_id: str | None
    moment: datetime | None
    fields: Fields

    @property
    def has_more_replies(self) -> bool:
        """Whether it has replies besides the first three, which come with it."""
        return int(self.fields.get("replyCount") or 0) > len(self.fields.get("replies") or [])

    @property
    def sequence(self) -> str:
        return str(self.fields.get("commentSequence") or self.id)

    def records(self) -> Iterator[Record]:
        """Yield the comment and its author. Raises TooLarge."""
        fields = self.fields
        body = body_of_html(str(fields.get("commentBody") or ""))
        name, user = _given(fields, "userDisplayName"), _given(fields, "userID")
        yield Post(
            self.id,
            self.thread_id,
            self.moment,
            body=body,
            author=name,
            author_id=user,
            parent_id=self.parent_id,
            deleted=(_given(fields, "status") or "approved").lower() != "approved",
            date_text=_given(fields, "createDate"),
            meta=_other_fields(fields, _OF_COMMENT),
        )
        if user:
            yield Author(user, name)


def comments_in(results: Fields, url: str | None, unnamed: str = "") -> Iterator[Comment]:
    """Yield comments and their embedded replies. Those of no known article go to `unnamed`."""
    waiting: list[Any] = [(fields, url, None) for fields in reversed(results["comments"])]
    while waiting:
        fields, address, above = waiting.pop()
        address = address or _given(fields, "assetURL")
        comment_id = str(fields["commentID"])
        stamp = _given(fields, "createDate") or ""
        moment = from_epoch(stamp) if re.fullmatch(r"[0-9]{9,10}", stamp) else None
        thread_id = thread_id_of(address) if address else unnamed
        parent_id = _given(fields, "parentID") or above
        yield Comment(comment_id, thread_id, address, parent_id, moment, fields)
        waiting += [(reply, address, comment_id) for reply in reversed(fields.get("replies") or [])]


def _given(fields: Fields, key: str) -> str | None:
    value = fields.get(key)
    return None if value in (*_EMPTY, 0, "0") else str(value)


def _part(fields: Fields, key: str, inner: str) -> str | None:
    """Return a field of a nested object. The API can give an empty object as an empty list."""
    value = fields.get(key)
    return _given(value, inner) if isinstance(value, dict) else _given(fields, key)


def _other_fields(fields: Fields, taken: tuple[str, ...]) -> Fields:
    return {key: value for key, value in fields.items() if key not in taken and value not in _EMPTY}
