"""The tasks that learn whether missing posts were deleted or only moved to another thread."""

from dataclasses import dataclass

from slicecore.adapter import LOCAL, PostAddresses, Task, TaskArgs

# By then, a post that moved within the selection has been stored again. Media comes later still.
_AFTER_ALL_THREADS = 900


@dataclass
class ListMissingPosts(TaskArgs):
    """List the posts that a refresh did not see again, or those of a `thread` that is gone."""

    kind = "missing posts: list"
    thread: str | None = None

    def task(self) -> Task:
        return Task.of(self, f"{self.kind} {self.thread or ''}", LOCAL, phase=_AFTER_ALL_THREADS)


@dataclass
class LookUpPosts(TaskArgs):
    """Ask the site for missing posts by their ids."""

    kind = "missing posts: look up"
    posts: PostAddresses


DELETION_KINDS = (ListMissingPosts.kind, LookUpPosts.kind)
