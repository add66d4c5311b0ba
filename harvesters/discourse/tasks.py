"""The tasks of a Discourse harvest."""

from dataclasses import dataclass

from harvesters.discourse.categories import Category
from slicecore.adapter import TaskArgs


@dataclass
class ReadCategories(TaskArgs):
    kind = "categories"


@dataclass
class ListOldest(TaskArgs):
    """Read a page of the list of topics, oldest first, or of a `category` that it leaves out."""

    kind = "list"
    page: int
    category: str | None = None


@dataclass
class ListNewest(TaskArgs):
    """Read a page of the list, newest first, back to the start that the other end `reached`."""

    kind = "newest"
    page: int
    reached: float
    category: str | None = None


@dataclass
class CheckCategories(TaskArgs):
    """Compare the categories' counts with the topics listed.

    Those that fall short are listed on their own, and checked again by a task that `is_repeat`.
    """

    kind = "check"
    categories: list[Category]
    is_repeat: bool = False


@dataclass
class ReadTopic(TaskArgs):
    kind = "topic"
    topic: str
    unchanged_since: float | None = None
