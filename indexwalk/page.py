"""What was read from one forum page."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

from indexwalk.dates.stamp import Stamp
from indexwalk.walk.paging import Pager
from slicecore.body import Body


class Kind(StrEnum):
    ENTRY = "entry"
    INDEX = "index"
    THREAD = "thread"
    MEMBERLIST = "memberlist"
    PROFILE = "profile"
    REVIEWS = "reviews"
    OTHER = "other"


@dataclass(slots=True)
class ForumLink:
    """`threads` is the count shown beside the link. Boards add in those of its sub-forums."""

    id: str
    name: str
    url: str
    threads: int | None = None


@dataclass(slots=True)
class Row:
    """A thread as a listing shows it."""

    id: str
    url: str
    title: str = ""
    sticky: bool = False
    moved: bool = False
    replies: int | None = None
    started: Stamp | None = None
    last_post: Stamp | None = None
    meta: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class PagePost:
    id: str
    body: Body
    author: str | None = None
    author_id: str | None = None
    author_url: str | None = None
    url: str | None = None
    created: Stamp | None = None
    edited: Stamp | None = None
    meta: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class Member:
    """`url` is the member's profile. `website` is None where this page shows none."""

    id: str
    url: str
    name: str = ""
    website: str | None = None


@dataclass
class Page:
    """`id` is the page's own forum or thread, and `trail` the forums above it.

    `problem` is the reason, if the page is a login wall or an error. `unread` counts rows and
    posts that were seen but not understood. `clock`, `footer` and `other_dates` are evidence
    for the date reader. `board_is_newest_first` is how the board's threads have run so far.
    """

    url: str
    engine: str | None = None
    kind: Kind = Kind.OTHER
    id: str | None = None
    title: str | None = None
    pager: Pager = field(default_factory=Pager)
    trail: list[ForumLink] = field(default_factory=list)
    forums: list[ForumLink] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    posts: list[PagePost] = field(default_factory=list)
    members: list[Member] = field(default_factory=list)
    websites: list[str] = field(default_factory=list)
    member_list_url: str | None = None
    problem: str | None = None
    unread: int = 0
    is_misdecoded: bool = False
    board_is_newest_first: bool | None = None
    clock: str | None = None
    footer: str | None = None
    other_dates: list[Stamp] = field(default_factory=list)
    feeds: list[str] = field(default_factory=list)

    def own_dates(self) -> Iterator[Stamp]:
        for row in self.rows:
            yield from filter(None, (row.started, row.last_post))
        for post in self.posts:
            yield from filter(None, (post.created, post.edited))

    def to_dict(self) -> dict[str, Any]:
        return {
            "engine": self.engine,
            "kind": self.kind.value,
            "title": self.title,
            "page": self.pager.number,
            "last_page": self.pager.last,
            "next_url": self.pager.next_url(),
            "problem": self.problem and str(self.problem),
            "forums": [{"id": f.id, "name": f.name, "url": f.url} for f in self.forums],
            "threads": [_row_dict(row) for row in self.rows],
            "posts": [_post_dict(post) for post in self.posts],
            "members": [asdict(member) for member in self.members],
            "websites": self.websites,
        }


def _row_dict(row: Row) -> dict[str, Any]:
    return {
        "id": row.id,
        "url": row.url,
        "title": row.title,
        "sticky": row.sticky,
        "moved": row.moved,
        "replies": row.replies,
        "started_at": _displayed(row.started),
        "last_post_at": _displayed(row.last_post),
    }


def _post_dict(post: PagePost) -> dict[str, Any]:
    return {
        "id": post.id,
        "author": post.author,
        "created_at": _displayed(post.created),
        "edited_at": _displayed(post.edited),
        "text": post.body.text,
        "links": post.body.links,
        "meta": post.meta,
    }


def _displayed(stamp: Stamp | None) -> str | None:
    if stamp is None or stamp.at is None:
        return None
    return stamp.at.date().isoformat() if stamp.precision == "day" else stamp.at.isoformat()
