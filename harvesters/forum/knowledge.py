"""What a board has taught us. It is kept in `Context.knowledge`, so a refresh does not reset it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from indexwalk.dates.stamp import Span
from indexwalk.page import Row
from indexwalk.reader import BoardReader
from indexwalk.records import last_post_of
from slicecore import codec
from slicecore.state import State

_READER = "reader"
_PROMISE = "promise:"


class ReaderCache:
    """Keeps a board's reader between tasks, and decodes it only when the stored one differs."""

    def __init__(self, new_reader: Callable[[], BoardReader]) -> None:
        self._new_reader = new_reader
        self._reader: BoardReader | None = None
        self._stored: Any = None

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


def promise_of(knowledge: State, thread_id: str) -> Promise | None:
    """Return what the most recent listing of this thread said of it."""
    return knowledge.load(_PROMISE + thread_id, Promise)


def record_promises(
    knowledge: State, forum_id: str, rows: list[Row], seen_at: float | None
) -> dict[str, int | None]:
    """Store what each row says of its thread, unless a later listing has been read already.

    Return the replies that were promised before, by thread.
    """
    by_key = {_PROMISE + row.id: row for row in rows if not row.moved}
    before = knowledge.get_many(by_key)
    for key, row in by_key.items():
        if key not in before or (before[key]["seen_at"] or 0) <= (seen_at or 0):
            knowledge.save(key, Promise(forum_id, row.replies, last_post_of(row), seen_at))
    return {key.removeprefix(_PROMISE): stored["replies"] for key, stored in before.items()}
