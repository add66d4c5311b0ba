"""What the listings that were read say of threads and forums, and when they said it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from indexwalk.page import ForumLink, Page, Row
from indexwalk.records import last_post_of, thread_meta
from indexwalk.walk.listing import start_of
from slicecore import codec
from slicecore.archives.holdings import SavedCapture
from slicecore.state import State
from slicecore.window import Select, Selection

_ROW = "row:"
_FORUM = "listed forum:"
_READ = "listing read:"
_HOLES = "holes"
_NEVER = 1e12


@dataclass
class ThreadEvidence:
    """A thread began between `earliest` and `latest`. The rest is as it stood at `seen_at`."""

    url: str
    title: str = ""
    forum: str | None = None
    meta: dict[str, Any] = field(default_factory=dict)
    started_at: datetime | None = None
    earliest: float | None = None
    latest: float = _NEVER
    replies: int | None = None
    last_post: tuple[float, float] | None = None
    seen_at: float | None = None
    is_walked: bool = False
    is_stub: bool = False


@dataclass
class ForumEvidence:
    """`times` are those of the first page and of the oldest and newest page that the walk read."""

    lineage: list[ForumLink]
    first_page_at: float | None = None
    times: list[float] = field(default_factory=list)
    newest_post: float = 0


class Evidence:
    """The listed threads and forums of a saved board, kept in the source's state."""

    def __init__(self, state: State) -> None:
        self._state = state

    def note_listing(self, page: Page, forum_id: str, time: float | None, is_walked: bool) -> None:
        rows = [row for row in page.rows if not row.moved]
        stored = self._state.get_many(_ROW + row.id for row in rows)
        known = {key: codec.decode(value, ThreadEvidence) for key, value in stored.items()}
        for row in rows:
            listed = known.setdefault(_ROW + row.id, ThreadEvidence(row.url))
            listed.is_walked |= is_walked
            self._state.save(_ROW + row.id, _with_row(listed, row, forum_id, time))
        if not self.forum(forum_id):
            lineage = [*page.trail, ForumLink(forum_id, page.title or "", page.url)]
            self._state.save(_FORUM + forum_id, ForumEvidence(lineage))

    def note_stubs(self, page: Page) -> None:
        """Record the "moved" notices of an engine that gives them thread ids of their own."""
        for row in page.rows:
            if row.moved:
                self._state.save(_ROW + row.id, ThreadEvidence(row.url, is_stub=True))

    def note_walked(self, page: Page, forum_id: str, time: float, can_shift: bool) -> None:
        forum = self.forum(forum_id)
        assert forum, "the listing was noted"
        if page.pager.number == 1:
            forum.first_page_at = time
        if can_shift:
            forum.times = [min([*forum.times, time]), max([*forum.times, time])]
        spans = [row.last_post.span for row in page.rows if row.last_post and row.last_post.span]
        forum.newest_post = max([forum.newest_post, *(span.earliest for span in spans)])
        self._state.save(_FORUM + forum_id, forum)

    def thread(self, thread_id: str) -> ThreadEvidence | None:
        return self._state.load(_ROW + thread_id, ThreadEvidence)

    def threads(self) -> Iterator[tuple[str, ThreadEvidence]]:
        for key, stored in self._state.scan(_ROW):
            yield key.removeprefix(_ROW), codec.decode(stored, ThreadEvidence)

    def forum(self, forum_id: str) -> ForumEvidence | None:
        return self._state.load(_FORUM + forum_id, ForumEvidence)

    def forums(self) -> list[ForumEvidence]:
        ids = [key.removeprefix(_FORUM) for key, _ in self._state.scan(_FORUM)]
        return list(filter(None, map(self.forum, ids)))

    def note_read(self, page_key: str) -> None:
        self._state.set(_READ + page_key, True)

    def was_read(self, page_key: str) -> bool:
        return bool(self._state.get(_READ + page_key))

    def note_holes(self) -> None:
        """Record that something wanted is missing, which makes other captures worth reading."""
        self._state.set(_HOLES, True)

    @property
    def has_holes(self) -> bool:
        return bool(self._state.get(_HOLES))


def is_wanted(selection: Selection, listed: ThreadEvidence, margin: float) -> bool | None:
    """Return whether a listed thread is wanted, or None where the listings cannot tell."""
    window = selection.window
    start, end = window.start.timestamp() - margin, window.end.timestamp() + margin
    if listed.is_stub or (listed.earliest is not None and listed.earliest >= end):
        return False
    if selection.mode == Select.STARTED:
        if listed.latest < start:
            return False
        return True if listed.earliest is not None else None
    if listed.last_post and listed.last_post[1] < start:
        # An early listing cannot know of a later reply.
        return False if (listed.seen_at or 0) >= end else None
    has_post_inside = listed.last_post and listed.last_post[0] < end
    return True if has_post_inside or start <= (listed.earliest or -_NEVER) else None


def is_too_early(selection: Selection, captures: list[SavedCapture]) -> bool:
    """Return whether the captures' times alone put a thread before the window.

    A thread is older than its first capture, and no capture holds a post made after it.
    """
    times = [held.time for held in captures if held.status == 200]
    decisive = min if selection.mode == Select.STARTED else max
    return bool(times) and decisive(times) < selection.window.start.timestamp()


def _with_row(
    listed: ThreadEvidence, row: Row, forum_id: str, time: float | None
) -> ThreadEvidence:
    """Narrow the thread's start by this row, and take the rest from it if it is the newest."""
    began, last = start_of(row), last_post_of(row)
    listed.earliest = began.earliest if began else listed.earliest
    listed.latest = min([listed.latest, *(span.latest for span in (began, last) if span)])
    if row.started and row.started.precision in ("second", "minute"):
        listed.started_at = row.started.utc or listed.started_at
    if (time or 0) >= (listed.seen_at or 0):
        listed.title, listed.forum, listed.replies = row.title, forum_id, row.replies
        listed.meta = thread_meta(row)
        listed.last_post, listed.seen_at = last, time
    return listed
