"""From the Archive and Community APIs' objects to records. A wrong shape raises."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from slicecore.body import body_of_html
from slicecore.records import Author, Forum, Post, Record, Thread
from slicecore.urls import site_of
from slicecore.window import from_epoch

Fields = dict[str, Any]
_EMPTY: tuple[object, ...] = (None, "", [], "NULL", "<br/>")
_OF_ARTICLE = ("web_url", "pub_date", "multimedia", "abstract")
_OF_COMMENT = ("commentID", "parentID", "commentBody", "createDate", "replies", "userDisplayName")


def thread_id_of(url: str) -> str:
    """Comments name their article only by its address, in any spelling."""
    return site_of(url) + urlsplit(url).path.rstrip("/")


class Article:
    """It opens its thread, as a link does on Reddit."""

    def __init__(self, fields: Fields) -> None:
        self.fields = fields
        self.url: str = fields["web_url"]
        self.thread_id = thread_id_of(self.url) or str(fields["_id"])
        published = datetime.fromisoformat(fields["pub_date"])
        self.moment = published.replace(tzinfo=published.tzinfo or UTC).astimezone(UTC)

    def records(self) -> Iterator[Record]:
        fields, links = self.fields, [self.url] if self.url else []
        title, author = _part(fields, "headline", "main"), _part(fields, "byline", "original")
        if section := fields.get("section_name") or None:
            yield Forum(section, section)
        yield Thread(self.thread_id, self.moment, title, section, self.url)
        yield Post(
            f"article:{self.thread_id}",
            self.thread_id,
            self.moment,
            fields.get("abstract") or fields.get("snippet") or fields.get("lead_paragraph") or "",
            author=author and author.removeprefix("By "),
            opening=True,
            url=self.url,
            date_text=fields["pub_date"],
            links=links,
            meta=_rest(fields, _OF_ARTICLE),
        )


@dataclass(slots=True)
class Comment:
    id: str
    thread_id: str
    url: str | None
    parent_id: str | None
    moment: datetime | None
    fields: Fields

    def records(self) -> Iterator[Record]:
        """Raises TooLarge."""
        fields = self.fields
        body = body_of_html(str(fields.get("commentBody") or ""))
        name, user = _given(fields, "userDisplayName"), _given(fields, "userID")
        yield Post(
            self.id,
            self.thread_id,
            self.moment,
            body.text,
            body.html,
            name,
            user,
            self.parent_id,
            deleted=(_given(fields, "status") or "approved").lower() != "approved",
            date_text=_given(fields, "createDate"),
            links=body.links,
            meta=_rest(fields, _OF_COMMENT),
        )
        if user:
            yield Author(user, name)


def comments_in(results: Fields, url: str | None, unnamed: str = "") -> Iterator[Comment]:
    """With the replies that they embed. `unnamed` is the thread of those that name no article."""
    waiting: list[Any] = [(fields, url, None) for fields in reversed(results["comments"])]
    while waiting:
        fields, address, above = waiting.pop()
        address, own = address or _given(fields, "assetURL"), str(fields["commentID"])
        stamp = _given(fields, "createDate") or ""
        moment = from_epoch(stamp) if re.fullmatch(r"[0-9]{9,10}", stamp) else None
        thread_id = thread_id_of(address) if address else unnamed
        yield Comment(own, thread_id, address, _given(fields, "parentID") or above, moment, fields)
        waiting += [(reply, address, own) for reply in reversed(fields.get("replies") or [])]


def _given(fields: Fields, key: str) -> str | None:
    value = fields.get(key)
    return None if value in (*_EMPTY, 0, "0") else str(value)


def _part(fields: Fields, key: str, inner: str) -> str | None:
    """An empty object can come as an empty list."""
    value = fields.get(key)
    return _given(value, inner) if isinstance(value, dict) else _given(fields, key)


def _rest(fields: Fields, taken: tuple[str, ...]) -> Fields:
    return {key: value for key, value in fields.items() if key not in taken and value not in _EMPTY}
