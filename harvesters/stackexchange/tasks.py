"""The tasks of a harvest through the Stack Exchange API."""

from dataclasses import dataclass, field

from harvesters.stackexchange.items import Item
from slicecore.adapter import TaskArgs


@dataclass
class StartSite(TaskArgs):
    kind = "start"


@dataclass
class ListItems(TaskArgs):
    """Read a page of a list. For a list of replies, `threads` maps their parents to questions.

    The list began with `first_query`, and should have `total` items. Earlier pages had `found`, of
    which this one may repeat those in `overlap`. A list `is_repeat` if it fell short before.
    """

    kind = "list"
    path: str
    query: Item
    threads: dict[str, int] | None = None
    total: int | None = None
    found: int = 0
    overlap: list[int] = field(default_factory=list)
    first_query: Item = field(default_factory=dict)
    is_repeat: bool = False


@dataclass
class FindOlderQuestions(TaskArgs):
    """Look up the questions that were asked before the window, and have a reply in it."""

    kind = "older"
