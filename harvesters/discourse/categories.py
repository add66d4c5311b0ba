"""What a forum's categories say of the topics that its list should hold."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

from harvesters.discourse.listing import Topic
from harvesters.kit.id_set import IdSet
from slicecore.state import State

_MUTED = 0


@dataclass
class Category:
    """`topics` is the forum's own count. It leaves out `about`, the topic that describes it.

    The list of topics leaves out that topic too, and the whole category if it `is_muted`.
    """

    id: str
    topics: int | None
    about: str | None
    is_muted: bool

    @classmethod
    def of(cls, fields: dict[str, Any]) -> Self:
        address = re.search(r"/(\d+)$", fields.get("topic_url") or "")
        about = address[1] if address else None
        is_muted = fields.get("notification_level") == _MUTED
        return cls(str(fields["id"]), fields.get("topic_count"), about, is_muted)


def categories_under(top: str | None, categories: list[dict[str, Any]]) -> list[Category]:
    """Return a category and those in it, or all if `top` is None."""
    return [
        Category.of(fields)
        for fields in categories
        if top in (None, str(fields["id"]), str(fields.get("parent_category_id")))
    ]


class ListedTopics:
    """Counts each category's topics, once each however often they are listed."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._ids = IdSet(state, "listed")

    def add(self, topics: list[Topic]) -> None:
        categories = {int(topic["id"]): topic.get("category_id") for topic in topics}
        known = self._ids.among(categories)
        self._ids.add(categories)
        new = Counter(category for topic, category in categories.items() if topic not in known)
        for category, count in new.items():
            key = f"topics in:{category}"
            self._state.set(key, self._state.get(key, 0) + count)

    def count(self, category: Category) -> int:
        has_about = bool(category.about and self._ids.among([int(category.about)]))
        return int(self._state.get(f"topics in:{category.id}", 0)) - has_about
