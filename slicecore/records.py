"""What adapters yield. Ids are the site's own, and times are timezone-aware."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from slicecore.body import Body
    from slicecore.http.messages import Response

Meta = dict[str, Any]


class Reason(StrEnum):
    """The usual reasons for a gap. An adapter may use words of its own."""

    ROBOTS = "robots ban"
    LOGIN = "login wall"
    CHALLENGE = "bot challenge"
    REFUSED = "refused"
    NOT_FOUND = "not found"
    NOT_SAVED = "not in the archive"
    UNAVAILABLE = "unavailable"
    ERROR_PAGE = "error page"
    NOT_UNDERSTOOD = "page not understood"
    UNREADABLE_DATE = "unreadable date"
    UNKNOWN_ENCODING = "unknown encoding"
    FEWER_POSTS = "fewer posts than promised"
    LISTING_CAP = "listing cap"
    NOT_COVERED = "window not covered"
    BAD_INPUT = "bad input"
    TOO_LARGE = "over a limit"
    HOST_PAUSED = "host paused"
    CHECK_FAILED = "check failed"
    NOTHING_FOUND = "nothing found"
    INTERNAL = "internal error"


@dataclass(slots=True)
class Forum:
    """A forum, subreddit, site or group."""

    id: str
    name: str | None = None
    parent_id: str | None = None
    url: str | None = None
    meta: Meta = field(default_factory=dict)


@dataclass(slots=True)
class Thread:
    """A discussion. Without `started_at` it is undecided, and stays out of the selection.

    `links` are the pages that the thread as a whole is about.
    """

    id: str
    started_at: datetime | None = None
    title: str | None = None
    forum_id: str | None = None
    url: str | None = None
    links: list[str] = field(default_factory=list)
    meta: Meta = field(default_factory=dict)


@dataclass(slots=True)
class Post:
    """An opening post, reply, comment or review.

    Give either a `body`, or `text`, `html` and `links`, which a body fills in.
    Leave `position` out, and the thread is put in reply-tree order with depths worked out.
    `captured_at` decides between two versions of a post. `cite` sets it.
    `zone_error_hours` is 0 where the zone is known, 1 where only summer time is in doubt, and 14
    where the zone is unknown.
    """

    id: str
    thread_id: str
    created_at: datetime | None
    text: str = ""
    html: str | None = None
    author: str | None = None
    author_id: str | None = None
    parent_id: str | None = None
    opening: bool = False
    position: int | None = None
    url: str | None = None
    edited_at: datetime | None = None
    deleted: bool = False
    date_text: str | None = None
    date_precision: str = "second"
    links: list[str] = field(default_factory=list)
    meta: Meta = field(default_factory=dict)
    captured_at: datetime | None = None
    capture_id: str | None = None
    body: "Body | None" = None
    zone_error_hours: int = 0

    def __post_init__(self) -> None:
        if self.body is not None:
            self.text = self.body.text
            self.html = self.body.html
            self.links = self.body.links

    def cite(self, response: "Response") -> Self:
        """Name the response that the post was read from. The default is the task's latest."""
        self.capture_id = response.id
        self.captured_at = response.captured_at
        return self


@dataclass(slots=True)
class MissingPost:
    """A stored post that its thread no longer has. Unless it `is_deleted`, it stands elsewhere."""

    id: str
    is_deleted: bool


@dataclass(slots=True)
class Author:
    id: str
    name: str | None = None
    url: str | None = None
    meta: Meta = field(default_factory=dict)


@dataclass(slots=True)
class Gap:
    """Something wanted and not obtained. With `retry`, the next run tries its task again."""

    reason: str
    url: str
    detail: str = ""
    retry: bool = True


@dataclass(slots=True)
class FreshStart:
    """The run begins again by another route, so its gaps and failed checks no longer hold."""


@dataclass(slots=True)
class Note:
    """An assumption or a limit, shown by `status`. A later note with the same key replaces it."""

    key: str
    text: str


@dataclass(slots=True)
class Check:
    """A comparison of what was read with what the source itself says.

    `passed` is None if the source gave nothing to compare with, and `detail` then says why.
    `subject` is the id of the forum, thread or file that was checked. A later check with the same
    name and subject replaces this one, and `status` adds up each name's subjects.
    """

    name: str
    passed: bool | None
    expected: int | None = None
    found: int | None = None
    detail: str = ""
    subject: str = ""


@dataclass(slots=True)
class Seed:
    """A site or board that may be worth harvesting, and how it was found."""

    url: str
    found_by: str
    found_on: str = ""
    engine: str | None = None
    meta: Meta = field(default_factory=dict)
    threads: list[str] = field(default_factory=list)  # The ids seen of its threads.


Record = Forum | Thread | Post | MissingPost | Author | Seed | Gap | FreshStart | Note | Check
