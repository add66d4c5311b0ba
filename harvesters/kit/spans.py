"""When each thread began and whether it was active in the window, kept in the state."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from slicecore.records import Thread
from slicecore.state import State
from slicecore.window import Select, Selection, from_epoch

_PREFIX = "span:"


@dataclass(slots=True)
class ThreadSpan:
    """`opened` is the thread's own date. Without it, the earliest post stands in."""

    opened: float | None = None
    earliest: float | None = None
    is_active: bool = False
    posts: int = 0

    @property
    def start(self) -> datetime | None:
        seconds = self.earliest if self.opened is None else self.opened
        return None if seconds is None else from_epoch(seconds)


class Spans:
    """Decides which threads are wanted, from the dates of their posts."""

    def __init__(self, state: State, selection: Selection) -> None:
        self._state = state
        self._selection = selection

    def of(self, thread_ids: Iterable[str]) -> dict[str, ThreadSpan]:
        ids = set(thread_ids)
        saved = self._state.get_many(_PREFIX + each for each in ids)
        return {each: ThreadSpan(*saved.get(_PREFIX + each, ())) for each in ids}

    def note(self, openings: dict[str, datetime], posts: list[tuple[str, datetime | None]]) -> None:
        """Record dates by thread id. An opening post belongs in both arguments."""
        spans = self.of([*openings, *(thread_id for thread_id, _ in posts)])
        for thread_id, opened in openings.items():
            spans[thread_id].opened = opened.timestamp()
        for thread_id, moment in posts:
            span = spans[thread_id]
            span.posts += 1
            if moment:
                seconds = moment.timestamp()
                span.earliest = seconds if span.earliest is None else min(span.earliest, seconds)
                span.is_active |= self._is_activity(moment)
        for thread_id, span in spans.items():
            value = [span.opened, span.earliest, span.is_active, span.posts]
            self._state.set(_PREFIX + thread_id, value)

    def wants(self, span: ThreadSpan) -> bool:
        if self._selection.mode == Select.STARTED:
            return span.posts > 0 and span.start in self._selection.window
        return span.is_active

    def wants_post(self, span: ThreadSpan, moment: datetime | None, opens: bool = False) -> bool:
        return self.wants(span) and (opens or not moment or self._selection.wants_reply(moment))

    def redated(self, thread_id: str, span: ThreadSpan, moment: datetime | None) -> list[Thread]:
        """Return the thread of an unwanted post with its true start, if it may be stored already.

        A thread can seem to begin in the window until the user adds a file with older posts.
        """
        return [Thread(thread_id, span.start)] if moment in self._selection.window else []

    def _is_activity(self, moment: datetime) -> bool:
        return moment in self._selection.window and moment < self._selection.horizon
