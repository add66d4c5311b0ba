"""Calls to Arctic Shift, whose searches have no cursor and are paged by time."""

import re
from dataclasses import dataclass
from typing import Any

from harvesters.kit.api import ApiClient, ApiResult
from harvesters.kit.two_pass import batches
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
    """The search took the API too long. Its advice is to ask for less."""


@dataclass
class SearchPage:
    """`following` is the second at which the next page starts. Pages may repeat some things."""

    results: list[ApiResult]
    following: int | None = None
    gap: Gap | None = None

    def count(self, start: float, end: float) -> int:
        """Count the things between two Unix times, less those that the next page repeats."""
        end = min(end, self.following or end)
        things = (thing for result in self.results for thing in result.data)
        return len({thing["id"] for thing in things if start <= thing["created_utc"] < end})


class ArcticClient(ApiClient):
    error_statuses = (400, 422)

    def __init__(self, http: Client, base_url: str) -> None:
        super().__init__(http, base_url.rstrip("/").removesuffix("/api") + "/api")

    def check(self, result: ApiResult) -> None:
        wrapper = result.data if isinstance(result.data, dict) else {}
        error = str(wrapper.get("error") or "")
        url, status = result.response.url, result.response.status
        if status == 422 or _TIMED_OUT.search(error):
            raise TimedOut(url, f"Arctic Shift: {error}", wait=1)
        if status == 400:
            raise Missed(Reason.REFUSED, url, f"Arctic Shift: {error}")
        if not isinstance(wrapper.get("data"), list):
            raise Unavailable(url, f"Arctic Shift: {error or 'a reply without data'}")

    def things(self, path: str, **params: Any) -> ApiResult:
        """Call the API for a list of things."""
        wrapper, response = self.call(path, **params)
        return ApiResult([checked(thing) for thing in wrapper["data"]], response)

    def by_ids(self, kind: str, ids: list[str]) -> list[ApiResult]:
        calls = batches(ids, most=IDS_PER_CALL)
        return [self.things(f"{kind}/ids", ids=",".join(some)) for some in calls]

    def page(self, kind: str, query: Thing, start: int, end: int | None) -> SearchPage:
        """Return the first things from second `start` on. Some may lie just outside the range."""
        try:
            return self._page(kind, query, start, end, PAGE)
        except TimedOut:
            return self._page(kind, query, start, end, _SMALL_PAGE)

    def _page(self, kind: str, query: Thing, start: int, end: int | None, limit: int) -> SearchPage:
        search = query | {"sort": "asc", "limit": limit, "before": end and end + 1}
        found = self.things(f"{kind}/search", **search, after=start - 1 if start > 1 else None)
        if len(found.data) >= limit and _last_second(found) < start:  # `after` proved inclusive.
            found = self.things(f"{kind}/search", **search, after=start)
        last = _last_second(found)
        if len(found.data) < limit or (end and last >= end):
            return SearchPage([found])
        if last > start:
            return SearchPage([found], last)
        return self._crowded_second(kind, query, start, found)

    def _crowded_second(self, kind: str, query: Thing, second: int, found: ApiResult) -> SearchPage:
        """Read a second that fills a page: from both its ends, and then by the ids in between."""
        path, search = f"{kind}/search", query | {"limit": "auto"}
        rising = self.things(path, **search, sort="asc", after=second - 1)
        page = SearchPage([_of_second(found, second), _of_second(rising, second)], second + 1)
        if _last_second(rising) > second:
            return page
        head = _numbers(page.results)
        falling = self.things(path, **search, sort="desc", before=second + 1)
        page.results.append(_of_second(falling, second))
        tail = _numbers(page.results[-1:])
        if _ends_meet(head, tail):
            return page
        if head and tail and 0 < min(tail) - max(head) <= _MOST_IDS_IN_A_SECOND:
            between = [base36(number) for number in range(max(head) + 1, min(tail))]
            page.results += [_matching(result, query) for result in self.by_ids(kind, between)]
        else:
            count = len({*head, *tail})
            detail = f"more than {count} {kind} may share second {second}: use the dumps"
            page.gap = Gap(Reason.LISTING_CAP, falling.response.url, detail, retry=False)
        return page


def _last_second(result: ApiResult) -> int:
    return int(max((thing["created_utc"] for thing in result.data), default=0))


def _of_second(result: ApiResult, second: int) -> ApiResult:
    things = [thing for thing in result.data if int(thing["created_utc"]) == second]
    return ApiResult(things, result.response)


def _matching(result: ApiResult, query: Thing) -> ApiResult:
    def matches(thing: Thing) -> bool:
        return all(str(thing.get(key)).lower() == value for key, value in query.items())

    return ApiResult(list(filter(matches, result.data)), result.response)


def _numbers(results: list[ApiResult]) -> list[int]:
    return [int(thing["id"], 36) for result in results for thing in result.data]


def _ends_meet(head: list[int], tail: list[int]) -> bool:
    """An overlap proves nothing if ties come in the same order from both ends."""
    return bool(set(head) & set(tail)) and head[0] != tail[0]
