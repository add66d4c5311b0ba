"""What a board has taught us. It is kept in `Context.knowledge`, so a refresh does not reset it."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Any

from indexwalk.dates.stamp import SECONDS, Span
from indexwalk.page import Page, Row
from indexwalk.reader import BoardReader
from indexwalk.records import last_post_of
from slicecore import codec
from slicecore.state import State
from slicecore.window import ZONE_MARGIN

_READER = "reader"
_PROMISE = "promise:"


class ReaderCache:
    """Keeps a board's reader between tasks, and decodes it only when the stored one differs.

    `first_threads` are the run's first pages of threads, on which a built-in profile is verified.
    """

    def __init__(self, new_reader: Callable[[], BoardReader]) -> None:
        self._new_reader = new_reader
        self._reader: BoardReader | None = None
        self._stored: Any = None
        self.first_threads: list[Page] = []

    def load(self, knowledge: State) -> BoardReader:
        stored = knowledge.get(_READER)
        if self._reader is None or stored != self._stored:
            self._reader = codec.decode(stored, BoardReader) if stored else self._new_reader()
            self._stored = stored
        return self._reader

    def save(self, knowledge: State) -> bool:
        """Store the reader that was last loaded. Return whether it had changed."""
        encoded = codec.encode(self._reader)
        if encoded == self._stored:
            return False
        knowledge.set(_READER, encoded)
        self._stored = encoded
        return True

    def discard(self) -> None:
        """Drop the reader's unsaved changes."""
        self._reader = None


@dataclass
class Promise:
    """What a listing said of a thread. `seen_at` is when the listing was served, if known."""

    forum: str
    replies: int | None
    last_post: Span | None
    seen_at: float | None

    def matches(self, row: Row) -> bool:
        """Return whether the row shows that its thread has not changed."""
        if self.replies is None and self._may_hide_a_reply(last_post_of(row)):
            return False
        return shows_no_change(row, self.replies, self.last_post and self.last_post.latest)

    def _may_hide_a_reply(self, shown: Span | None) -> bool:
        """A rough date, such as a day, can stay the same when a reply is added."""
        if shown is None or self.last_post is None:
            return True
        if shown == self.last_post and shown.latest - shown.earliest < SECONDS["minute"]:
            return False
        return shown.latest + ZONE_MARGIN.total_seconds() >= (self.seen_at or inf)


def shows_no_change(row: Row, replies: int | None, last_post: float | None) -> bool:
    """Return whether a row has these replies, and no post after `last_post`."""
    shown = last_post_of(row)
    has_later_post = shown is not None and last_post is not None and shown.earliest > last_post
    return row.replies == replies and not has_later_post


def record_promises(
    knowledge: State, forum_id: str, rows: list[Row], seen_at: float | None
) -> dict[str, Promise]:
    """Store what each row says of its thread, unless a later listing has been read already.

    Return what was promised before, by thread.
    """
    listed = [row for row in rows if not row.moved]
    stored = knowledge.get_many(_PROMISE + row.id for row in listed)
    before = {k.removeprefix(_PROMISE): codec.decode(value, Promise) for k, value in stored.items()}
    for row in listed:
        if row.id not in before or (before[row.id].seen_at or 0) <= (seen_at or 0):
            promise = Promise(forum_id, row.replies, last_post_of(row), seen_at)
            knowledge.save(_PROMISE + row.id, promise)
    return before
