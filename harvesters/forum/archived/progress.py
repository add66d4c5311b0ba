"""What has been read of one archived thread."""

from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from harvesters.forum.board import Board
from harvesters.forum.tasks import ReadThread
from indexwalk.walk.thread import ThreadWalk
from slicecore.window import Select, Selection, from_epoch

# The prefix of state keys that mark unmapped captures which are still to be read.
UNREAD_CAPTURE = "stray:"
POST_READ = "post read:"
PAGE_SIZE = "posts a page"
_THREAD = "held thread:"


class PageSummary(NamedTuple):
    """A page: its number of posts, their first and last time, and when it was captured."""

    posts: int
    first: float | None
    last: float | None
    was_last: bool
    captured: float | None


@dataclass
class ThreadProgress:
    """The pages read so far, by number.

    `problem` is the reason and detail of a captured page that could not be read. `is_elsewhere`
    means that the thread was merged into another, or lies in a forum that was not asked for.
    """

    args: ReadThread
    walk: ThreadWalk = field(default_factory=ThreadWalk)
    pages: dict[int, PageSummary] = field(default_factory=dict)
    last_page: int = 1
    problem: tuple[str, str] | None = None
    is_elsewhere: bool = False
    distinct_posts: int = 0

    @property
    def posts(self) -> int:
        """How many posts are held. A page's other captures can add to those of its best."""
        return max(self.walk.posts, self.distinct_posts)

    def may_be_wanted(self, selection: Selection) -> bool:
        if self.is_elsewhere:
            return False
        if self.walk.started is not None:
            return selection.may_want(from_epoch(self.walk.started))
        earliest = min((page.first for page in self.pages.values() if page.first), default=None)
        is_older = earliest is not None and earliest < selection.window.start.timestamp()
        return not (is_older and selection.mode == Select.STARTED)

    def wanted_times(self, selection: Selection) -> tuple[float, float]:
        """Return between which times this thread's posts are needed."""
        horizon, window = selection.horizon.timestamp(), selection.window
        if self.seeks_window(selection):
            return window.start.timestamp(), min(window.end.timestamp(), horizon)
        return -inf, horizon

    def seeks_window(self, selection: Selection) -> bool:
        """Return whether only posts in the window matter, at least until one is found there."""
        is_searching = selection.mode == Select.ACTIVE and not self.walk.is_active
        return selection.mode == Select.POSTS or is_searching


def load_progress(board: Board, thread_id: str) -> ThreadProgress | None:
    return board.state.load(_THREAD + thread_id, ThreadProgress)


def count_read(board: Board) -> int:
    """Return how many threads have had a page read."""
    return sum(bool(stored["pages"]) for _, stored in board.state.scan(_THREAD))


def save_progress(board: Board, progress: ThreadProgress) -> None:
    board.state.save(_THREAD + progress.args.thread, progress)
