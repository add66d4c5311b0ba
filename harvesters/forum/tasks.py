"""Every kind of task that a board has, and the phase in which it runs.

A half-finished snapshot stores the kinds, keys and fields, so changing one needs a migration.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Self

from indexwalk.page import Row
from indexwalk.records import KnownThread, last_post_of, thread_meta
from slicecore.adapter import LOCAL, Task, TaskArgs


class Phase(IntEnum):
    """A phase begins when the source has no task of an earlier phase left."""

    WALK = 0
    AFTER_WALK = 1
    AFTER_LISTINGS = 2
    DEFERRED = 3
    SWEEP = 4
    REPORT = 5
    REVIEW = 6


class BoardTask(TaskArgs, ABC):
    @property
    @abstractmethod
    def key(self) -> str: ...

    def task(self, host: str = LOCAL, phase: Phase | None = None) -> Task:
        """Return the task, in its kind's usual phase unless another is given."""
        return Task.of(self, self.key, host, phase=int(phase or PHASES[type(self)]))


@dataclass
class PageTask(BoardTask, ABC):
    """A task that goes to the host which serves `url`. See `Board.task`."""

    url: str


@dataclass
class Start(PageTask):
    """Read the source's own address. `prefix` is the part of the Wayback index just listed."""

    kind = "start"
    prefix: str | None = None
    visit: int = 0

    @property
    def key(self) -> str:
        return f"start:{self.prefix}" if self.prefix else _in_visit("start", self.visit)


@dataclass
class OpenForum(PageTask):
    """Read a forum's first page. `name` and `threads` are what the link to it showed."""

    kind = "forum"
    forum: str
    parent: str | None = None
    name: str | None = None
    threads: int | None = None
    visit: int = 0

    @property
    def key(self) -> str:
        return _in_visit(f"listing:{self.forum}:0:1", self.visit)


@dataclass
class ReadListing(PageTask):
    """Read a further page of a forum. `round` counts how often its walk has started again."""

    kind = "listing"
    forum: str
    page: int
    round: int = 0
    visit: int = 0

    @property
    def key(self) -> str:
        return _in_visit(f"listing:{self.forum}:{self.round}:{self.page}", self.visit)


@dataclass
class ReadThread(PageTask):
    """Read one page of a live thread, or all the pages of a saved one.

    The fields from `forum` to `dated` come from the thread's row; `dated` says that it showed the
    start. `listed_as` is the row's id, where the thread has another. `thread_url` is the first
    page's address, and is set only on the tasks that follow that page. `round` counts how often
    it was begun again, and `visit` is set when a later visit to its forum has it read again.
    `is_recheck` is set for a stored thread that no listing shows any more.
    """

    kind = "thread"
    thread: str
    page: int = 1
    forum: str | None = None
    title: str = ""
    replies: int | None = None
    meta: dict[str, Any] = field(default_factory=dict)
    unchanged_since: float | None = None
    last_post_after: float | None = None
    dated: bool = False
    listed_as: str | None = None
    thread_url: str | None = None
    round: int = 0
    is_deferred: bool = False
    is_recheck: bool = False
    visit: int = 0

    @classmethod
    def of_row(cls, row: Row, forum_id: str | None = None) -> Self:
        last_post = last_post_of(row)
        return cls(
            row.url,
            row.id,
            forum=forum_id,
            title=row.title,
            replies=row.replies,
            meta=thread_meta(row),
            unchanged_since=last_post.latest if last_post else None,
            last_post_after=last_post.earliest if last_post else None,
        )

    @property
    def key(self) -> str:
        key = f"thread:{self.thread}:{self.page}"
        if self.thread_url:
            key += f":{self.round}"
        if self.is_recheck:
            key += ":recheck"
        return _in_visit(f"{key}:deferred" if self.is_deferred else key, self.visit)

    @property
    def known_thread(self) -> KnownThread:
        url = self.thread_url or self.url
        return KnownThread(self.thread, url, self.title, self.forum, self.meta)


@dataclass
class FollowMoved(PageTask):
    """Queue the thread behind a "moved" notice, unless its own row has queued it."""

    kind = "moved"
    thread: str

    @property
    def key(self) -> str:
        return f"moved:{self.thread}"


@dataclass
class BracketIds(BoardTask):
    """Choose which threads to open next among those whose rows show no start date."""

    kind = "undated"
    round: int = 0

    @property
    def key(self) -> str:
        return f"undated:{self.round}"


@dataclass
class CheckForumNames(BoardTask):
    """Report the names in `include_forums` that no forum has."""

    kind = "forum names"

    @property
    def key(self) -> str:
        return "listing:names"


@dataclass
class ConsiderSitemap(BoardTask):
    """Decide whether the sitemap should stand in for closed listings."""

    kind = "consider sitemap"

    @property
    def key(self) -> str:
        return "sitemap:decide"


@dataclass
class Review(BoardTask):
    """Visit the board again, or report its checks."""

    kind = "review"
    number: int

    @property
    def key(self) -> str:
        return f"review:{self.number}"


@dataclass
class IndexFile(BoardTask):
    """List the captures in a file or folder. `version` changes when its content does."""

    kind = "file"
    path: str
    version: str = ""

    @property
    def key(self) -> str:
        return f"file:{self.version}"


@dataclass
class IndexWayback(PageTask):
    """Read a page of the Wayback index of the prefix `url`. `following` is its resume key."""

    kind = "index"
    following: str | None = None
    page: int = 1

    @property
    def key(self) -> str:
        return f"index:{self.url}:{self.page}"


@dataclass
class Sweep(BoardTask):
    """Run one step of the search for captures that the walk did not reach."""

    kind = "sweep"
    step: str

    @property
    def key(self) -> str:
        return f"sweep:{self.step}"


@dataclass
class ReadSavedListing(PageTask):
    """Read a listing that the walk did not reach. `listing` is its key in the catalogue."""

    kind = "saved listing"
    listing: str

    @property
    def key(self) -> str:
        return f"sweep:{self.listing}"


@dataclass
class ReadUnmapped(PageTask):
    """Read a capture whose address names no thread. `loose` is its key in the catalogue."""

    kind = "stray"
    loose: str
    post: str

    @property
    def key(self) -> str:
        return f"stray:{self.loose}"


@dataclass
class ReportMissing(BoardTask):
    """Report what a saved thread lacks."""

    kind = "missing"
    thread: str
    url: str

    @property
    def key(self) -> str:
        return f"missing:{self.thread}"


def _in_visit(key: str, visit: int) -> str:
    return f"{key}:v{visit}" if visit else key


PHASES: dict[type[BoardTask], Phase] = {
    Start: Phase.WALK,
    OpenForum: Phase.WALK,
    ReadListing: Phase.WALK,
    ReadThread: Phase.WALK,
    BracketIds: Phase.AFTER_WALK,
    # A thread's own row has its true count of replies, so it goes before any notice of its move.
    FollowMoved: Phase.AFTER_LISTINGS,
    CheckForumNames: Phase.AFTER_LISTINGS,
    # Live boards only.
    ConsiderSitemap: Phase.AFTER_LISTINGS,
    Review: Phase.REVIEW,
    # Saved boards only.
    IndexFile: Phase.WALK,
    IndexWayback: Phase.WALK,
    Sweep: Phase.SWEEP,
    ReadSavedListing: Phase.WALK,
    ReadUnmapped: Phase.WALK,
    ReportMissing: Phase.REPORT,
}
KINDS = {args.kind for args in PHASES}
