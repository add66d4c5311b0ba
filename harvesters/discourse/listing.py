"""Seeks the window in the list of topics, in order of creation."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from harvesters.discourse.site import ORIGINALS, DiscourseSite, json_of
from indexwalk.walk.seek import PageTimes, Seek
from slicecore.errors import Missed
from slicecore.http.client import Client
from slicecore.records import Reason
from slicecore.window import Select, Selection

Topic = dict[str, Any]
_REACH = 16  # The list does not say how long it is, so it is taken to be this much longer.


class TopicPage(NamedTuple):
    """A page of the list. It `is_refused` past the last that the forum gives, 2,001 by default."""

    url: str
    topics: list[Topic]
    has_more: bool = False
    is_refused: bool = False


def topics_on(
    http: Client,
    site: DiscourseSite,
    page: int,
    category: str | None = None,
    *,
    oldest_first: bool = True,
) -> TopicPage:
    """Fetch a page of the list of topics, or of another `category`. Pages count from 1."""
    order = {"order": "created", "ascending": str(oldest_first).lower()}
    params = order | {"category": category or site.category, "page": page - 1}
    response = http.get(f"{site.root}/latest.json", params, headers=ORIGINALS)
    if page > 1 and response.status == 400:
        return TopicPage(response.url, [], is_refused=True)
    found = json_of(response, "topic_list")["topic_list"]
    topics = found.get("topics") or []
    # A real category lists at least its description.
    if site.category and not category and page == 1 and not topics:
        detail = f"category {site.category} lists nothing: check its number"
        raise Missed(Reason.NOT_FOUND, response.url, detail)
    return TopicPage(response.url, topics, bool(topics and found.get("more_topics_url")))


def times_of(topics: list[Topic]) -> list[float]:
    unpinned = (topic for topic in topics if not topic.get("pinned"))
    return [datetime.fromisoformat(topic["created_at"]).timestamp() for topic in unpinned]


def may_want(selection: Selection, topic: Topic) -> bool:
    last = topic.get("last_posted_at")
    began = datetime.fromisoformat(topic["created_at"])
    return selection.may_want(began, max(datetime.fromisoformat(last), began) if last else None)


def version_of(topic: Topic) -> list[Any]:
    """Return what changes when a topic gets a post, loses one or is moved."""
    return [topic.get(key) for key in ("posts_count", "last_posted_at", "category_id")]


@dataclass
class TopicWalk:
    """Chooses the pages of the list. Once it has `overshot` the end, it finds that by halving."""

    seek: Seek = field(default_factory=Seek)
    knows_end: bool = False
    overshot: bool = False
    is_capped: bool = False
    is_ordered: bool = True
    first_id: int | None = None

    def observe(self, page: int, listed: TopicPage) -> bool:
        """Record a page. Return False if the forum answers every page with its first."""
        topics, times = listed.topics, times_of(listed.topics)
        self.seek.note(page, PageTimes(page, min(times), max(times), max(times)) if times else None)
        self.is_ordered &= times == sorted(times) and self.seek.is_ordered(0)
        is_repeat = page > 1 and bool(topics) and topics[-1]["id"] == self.first_id
        if page == 1 and topics:
            self.first_id = topics[-1]["id"]
        if is_repeat or not listed.has_more:
            self.seek.last_page = page - 1 if is_repeat or not topics else page
            self.knows_end = True
            self.overshot = not topics
            self.is_capped = listed.is_refused
        elif not self.knows_end:
            self.seek.last_page = max(self.seek.last_page, page * _REACH)
        return not is_repeat

    def next_page(self, selection: Selection) -> int | None:
        if not self.is_ordered:
            return self.seek.first_unread()
        end = selection.window.end.timestamp()
        if selection.mode == Select.STARTED:
            return self.page_towards(selection.window.start.timestamp(), end)
        page = self.seek.first_unread()  # A topic of any age can have a post in the window.
        return page if page and page <= self.seek.bounds(-float("inf"), end)[1] else None

    def page_towards(self, start: float, end: float) -> int | None:
        low, high = self.seek.bounds(start, end)
        unread = self.seek.unread_from(low)
        if self.overshot and self.reached() < start and unread <= high:
            return self.seek.unread_down_from((unread + high + 1) // 2)
        return self.seek.next_page(start, end)

    @property
    def has_seen_all(self) -> bool:
        return self.knows_end and not self.is_capped and self.seek.first_unread() is None

    def reached(self) -> float:
        """Return the latest start seen."""
        return max((mark.last for mark in self.seek.marks), default=0)

    def falls_short(self, selection: Selection) -> bool:
        """Return whether wanted topics may lie beyond the last page that the forum gives."""
        has_passed = self.is_ordered and self.reached() >= selection.window.end.timestamp()
        return self.is_capped and not has_passed
