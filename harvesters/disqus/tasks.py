"""The tasks of a harvest through the Disqus API."""

from dataclasses import dataclass

from slicecore.adapter import TaskArgs


@dataclass(kw_only=True)
class Paged(TaskArgs):
    """A task that reads one page of a list. `empty` counts the empty pages just before it."""

    cursor: str | None = None
    empty: int = 0


@dataclass
class ListThreads(Paged):
    """List the forum's threads from a Unix time on."""

    kind = "threads"
    since: int | None


@dataclass
class ListComments(Paged):
    """List the forum's comments from a Unix time to the end of the window."""

    kind = "window"
    since: int | None


@dataclass
class DescribeThreads(TaskArgs):
    """Look up threads that comments have named only by id."""

    kind = "details"
    threads: list[str]


@dataclass
class ReadSmallThreads(TaskArgs):
    """Read several threads in one call. `threads` gives each one's count of comments."""

    kind = "several"
    threads: dict[str, int]


@dataclass
class ReadComments(Paged):
    """Read the one thread in `threads`, which gives its count of comments.

    It `is_repeat` if its first reading fell short of that count.
    """

    kind = "thread"
    threads: dict[str, int]
    is_repeat: bool = False
