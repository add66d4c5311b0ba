"""What has been read of one archived thread."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from harvesters.forum.board import Board
from indexwalk.walk.thread import ThreadWalk
from slicecore.window import Select, Selection, from_epoch

STRAY = "stray:"
PAGE_SIZE = "posts a page"
_NOTES = "held thread:"


class Seen(NamedTuple):
    """A page: its number of posts, their first and last time, and when it was captured."""

    posts: int
    first: float | None
    last: float | None
    was_last: bool
    captured: float | None


@dataclass
class Notes:
    """`args` are those of the thread's task. `problem` is why a held page could not be read."""

    args: dict[str, Any]
    walk: ThreadWalk = field(default_factory=ThreadWalk)
    pages: dict[int, Seen] = field(default_factory=dict)
    last_page: int = 1
    problem: tuple[str, str] | None = None
    is_elsewhere: bool = False

    def may_be_wanted(self, selection: Selection) -> bool:
        if self.is_elsewhere:
            return False
        if self.walk.started is not None:
            return selection.may_want(from_epoch(self.walk.started))
        earliest = min((page.first for page in self.pages.values() if page.first), default=None)
        is_older = earliest is not None and earliest < selection.window.start.timestamp()
        return not (is_older and selection.mode == Select.STARTED)


def notes_of(board: Board, thread_id: str) -> Notes | None:
    return board.state.load(_NOTES + thread_id, Notes)


def keep(board: Board, notes: Notes) -> None:
    board.state.save(_NOTES + notes.args["thread"], notes)
