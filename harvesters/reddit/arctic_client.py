"""Calls to Arctic Shift, whose searches have no cursor and are paged by time."""

import re
from dataclasses import dataclass
from typing import Any

from harvesters.kit.quota import mind_rate_limit
from harvesters.reddit.things import Thing, base36, checked
from slicecore.errors import Missed, Unavailable
from slicecore.http.client import Client
from slicecore.records import Gap, Reason

PAGE = 100
IDS_PER_CALL = 500
_SMALL_PAGE = 20
_TIMED_OUT = re.compile("timed? ?out", re.IGNORECASE)
_MOST_IDS_IN_A_SECOND = 10 * IDS_PER_CALL


class TimedOut(Unavailable):
    """The API's advice is to ask for less."""


@dataclass
class Page:
    """`following` is the second at which the next page starts. It may repeat some things."""

    things: list[Thing]
    following: int | None = None
    gap: Gap | None = None


class ArcticClient:
    def __init__(self, http: Client, base_url: str) -> None:
        self._http = http
        self._api = base_url.rstrip("/").removesuffix("/api") + "/api"

    def data(self, path: str, **params: Any) -> list[Any]:
        try:
            reply = self._http.api(f"{self._api}/{path}", params)
        except (Unavailable, Missed):
            if self._http.replies:
                mind_rate_limit(self._http, self._http.replies[-1])
            raise
        mind_rate_limit(self._http, reply)
        answer = (reply if reply.status in (400, 422) else reply.expect_ok()).json()
        said = str(answer.get("error") or "") if isinstance(answer, dict) else ""
        if reply.status == 422 or _TIMED_OUT.search(said):
            raise TimedOut(reply.url, f"Arctic Shift: {said}", wait=1)
        if reply.status == 400:
            raise Missed(Reason.REFUSED, reply.url, f"Arctic Shift: {said}")
        if not isinstance(answer, dict) or not isinstance(data := answer.get("data"), list):
            raise Unavailable(reply.url, f"Arctic Shift: {said or 'a reply without data'}")
        return data

    def things(self, path: str, **params: Any) -> list[Thing]:
        return [checked(thing) for thing in self.data(path, **params)]

    def by_ids(self, kind: str, ids: list[str]) -> list[Thing]:
        calls = (ids[at : at + IDS_PER_CALL] for at in range(0, len(ids), IDS_PER_CALL))
        return [thing for some in calls for thing in self.things(f"{kind}/ids", ids=",".join(some))]

    def page(self, kind: str, query: Thing, start: int, end: int | None) -> Page:
        """The first things from second `start` on. Either edge may be overstepped."""
        try:
            return self._page(kind, query, start, end, PAGE)
        except TimedOut:
            return self._page(kind, query, start, end, _SMALL_PAGE)

    def _page(self, kind: str, query: Thing, start: int, end: int | None, limit: int) -> Page:
        search = query | {"sort": "asc", "limit": limit, "before": end and end + 1}
        found = self.things(f"{kind}/search", **search, after=start - 1 if start > 1 else None)
        if len(found) >= limit and _last_second(found) < start:  # `after` proved inclusive.
            found = self.things(f"{kind}/search", **search, after=start)
        if len(found) < limit or (end and _last_second(found) >= end):
            return Page(found)
        if _last_second(found) > start:
            return Page(found, _last_second(found))
        return self._crowded_second(kind, query, start, found)

    def _crowded_second(self, kind: str, query: Thing, second: int, found: list[Thing]) -> Page:
        """Larger pages from both ends of the second, then the ids that lie between them."""
        path, search = f"{kind}/search", query | {"limit": "auto"}
        rising = self.things(path, **search, sort="asc", after=second - 1)
        head = _by_number(found + rising, second)
        if _last_second(rising) > second:
            return Page(list(head.values()), second + 1)
        tail = _by_number(self.things(path, **search, sort="desc", before=second + 1), second)
        page = Page(list((head | tail).values()), second + 1)
        if _ends_meet(list(head), list(tail)):
            return page
        if head and tail and 0 < min(tail) - max(head) <= _MOST_IDS_IN_A_SECOND:
            between = self.by_ids(kind, [base36(n) for n in range(max(head) + 1, min(tail))])
            page.things += [thing for thing in between if _fits(thing, query)]
        else:
            detail = f"more than {len(page.things)} {kind} may share second {second}: use the dumps"
            page.gap = Gap(Reason.LISTING_CAP, self._http.replies[-1].url, detail, retry=False)
        return page


def _last_second(things: list[Thing]) -> int:
    return int(max((thing["created_utc"] for thing in things), default=0))


def _by_number(things: list[Thing], second: int) -> dict[int, Thing]:
    return {int(thing["id"], 36): thing for thing in things if int(thing["created_utc"]) == second}


def _ends_meet(head: list[int], tail: list[int]) -> bool:
    """An overlap proves nothing if ties come in the same order from both ends."""
    return bool(set(head) & set(tail)) and head[0] != tail[0]


def _fits(thing: Thing, query: Thing) -> bool:
    return all(str(thing.get(key)).lower() == value for key, value in query.items())
