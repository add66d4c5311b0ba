"""The tasks of a harvest from Arctic Shift."""

from dataclasses import dataclass

from slicecore.adapter import TaskArgs


@dataclass
class SearchThings(TaskArgs):
    """Read a page of `things`, "posts" or "comments", from the Unix time `start` on.

    Earlier pages had `found` things, and a thread's submission has `counted` comments. A search
    `is_repeat` if its first reading fell short.
    """

    kind = "search"
    things: str
    query: dict[str, str]
    start: int
    first: bool = False
    found: int | None = None
    counted: int | None = None
    is_repeat: bool = False


@dataclass
class CheckTotal(TaskArgs):
    """Compare what a subreddit's `search` found with the archive's own count."""

    kind = "total"
    search: SearchThings


@dataclass
class ListNewComments(TaskArgs):
    """In an update, read a page of a subreddit's comments from the Unix time `start` on."""

    kind = "new"
    subreddit: str
    start: int


@dataclass
class ReadArchivedTree(TaskArgs):
    kind = "tree"
    link_id: str
    counted: int = 0


@dataclass
class FindOlderSubmissions(TaskArgs):
    """Look up the threads that began before the window, and have a comment in it."""

    kind = "older"
