"""Visits a site: its home page, then the most promising links, one request a task."""

import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any
from urllib.parse import urljoin, urlsplit

from pydantic import Field

from indexwalk.engine import Document
from indexwalk.page import Kind
from indexwalk.urls.boards import board_key, board_url, locate, web_address
from seeds_mining.detector.classifier import THRESHOLD
from seeds_mining.detector.fingerprints import is_parking_host
from seeds_mining.detector.leads import LIKELY, POSSIBLE, SURE, leads
from seeds_mining.detector.page import GENERIC, Judgement, judge
from seeds_mining.miner import Miner, MinerSettings
from slicecore.adapter import Context, Output, Task
from slicecore.errors import Missed
from slicecore.http.client import Client
from slicecore.http.live import PRIVATE
from slicecore.http.messages import Request, Response
from slicecore.limits import TooLarge
from slicecore.records import Reason, Seed
from slicecore.urls import absolute, host_of, url_key

DETECT = "detect"
MOST_REQUESTS = 5
_SECONDS_BEFORE_SECOND_TRY = 1.0
_NOT_NOW = {401, 403, 407, 408, 429, 451, 503}


class Verdict(StrEnum):
    FORUM = "forum"
    NO_FORUM = "no-forum"
    DEAD = "dead"
    PARKED = "parked"
    CLOSED = "closed"  # There is a site, and it keeps robots out.
    PRIVATE = "private"


class DetectSettings(MinerSettings):
    threshold: float = Field(default=THRESHOLD, gt=0, le=1)


@dataclass
class Visit:
    """All that is known of a site so far. It travels in the arguments of its next task.

    `round` tells this visit's tasks from those of an earlier one.
    """

    site: str
    round: str = ""
    named: bool = False
    url: str = ""
    step: int = 0
    requests: int = 0
    tried: list[str] = field(default_factory=list)
    leads: dict[str, int] = field(default_factory=dict)
    best: dict[str, Any] | None = None
    failure: tuple[str, str] | None = None
    had_second_try: bool = False

    def task(self, url: str, not_before: float = 0) -> Task:
        self.url, self.step = url, self.step + 1
        key = f"{board_key(self.site)} {self.round} {self.step}"
        # Visits under way go first, so that a stopped run has whole verdicts.
        return Task(key, host_of(url), asdict(self), -self.step, not_before=not_before)

    def add_leads(self, found: dict[str, int]) -> None:
        fresh = {url: promise for url, promise in found.items() if not self.has_tried(url)}
        ranked = sorted((fresh | self.leads).items(), key=lambda lead: (-lead[1], len(lead[0])))
        self.leads = dict(ranked[: 2 * MOST_REQUESTS])

    def take_lead(self, least: int) -> str | None:
        for url, promise in self.leads.items():
            if promise >= least and not self.has_tried(url):
                return url
        return None

    def has_tried(self, url: str) -> bool:
        return _spelling(url) in map(_spelling, self.tried)


class Detector(Miner[DetectSettings]):
    """Give it `retries: 0`: a retry is a request too, so it does its own."""

    def __init__(self, settings: DetectSettings, visits: Iterable[Visit]) -> None:
        super().__init__(settings)
        self._visits = visits

    def first_tasks(self) -> Iterator[Task]:
        return (visit.task(visit.site) for visit in self._visits)

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        visit = Visit(**task.args)
        try:
            following = self._read(visit, _fetch(ctx.http, visit))
        except Missed as missed:
            following = self._failed(visit, missed)
        if following and visit.requests < MOST_REQUESTS and visit.step < 2 * MOST_REQUESTS:
            yield following
        else:
            yield self._verdict(visit)

    def _read(self, visit: Visit, reply: Response) -> Task | None:
        if 300 <= reply.status < 400:
            return self._redirected(visit, reply)
        is_page = "html" in (reply.header("Content-Type") or "html").lower()
        html = reply.text() if is_page else ""
        seen = judge(html, reply.url)
        if seen.is_parked and not visit.best:
            visit.failure = Verdict.PARKED, "the page offers the domain for sale"
            return None
        is_members_only = reply.status == 403 and seen.by == "fingerprint"
        if reply.status >= 400 and not is_members_only:
            reason = Reason.UNAVAILABLE if reply.status >= 500 else Reason.NOT_FOUND
            raise Missed(reason, reply.url, f"HTTP {reply.status}")
        self._weigh(visit, seen, reply.url)
        if seen.kind == Kind.ENTRY:
            return None
        found = _leads(html, reply.url)
        if seen.is_forum(self.settings.threshold):
            return self._towards_entry(visit, seen, found)
        visit.add_leads(found if visit.leads else _guesses(reply.url) | found)
        return self._next_lead(visit)

    def _weigh(self, visit: Visit, seen: Judgement, url: str) -> None:
        """A forum's entry page is better than its other pages, and those than any other."""
        place = locate(url)
        is_forum = seen.is_forum(self.settings.threshold)
        is_inner = place is not None and place.kind != Kind.OTHER
        rank = [is_forum, seen.kind == Kind.ENTRY, seen.by == "fingerprint", not is_inner]
        rank_and_odds = [*(rank if is_forum else [False]), seen.probability]
        if not visit.best or rank_and_odds > visit.best["rank"]:
            visit.best = asdict(seen) | {"url": board_url(url), "rank": rank_and_odds}

    def _towards_entry(self, visit: Visit, seen: Judgement, found: dict[str, int]) -> Task | None:
        """A portal, or a box of recent posts, looks like the forum that it links to."""
        place = locate(visit.url)
        if place and not visit.has_tried(place.board):
            return visit.task(place.board)
        if not place and seen.kind == Kind.OTHER and not visit.leads:
            visit.add_leads(found)
            url = visit.take_lead(SURE)
            return visit.task(url) if url else None
        return None

    def _redirected(self, visit: Visit, reply: Response) -> Task | None:
        written = (absolute(reply.url, reply.header("Location")) or "").partition("#")[0]
        target = web_address(written) and written
        if target and is_parking_host(target) and not visit.best:
            visit.failure = Verdict.PARKED, f"it redirects to {host_of(target)}"
            return None
        # Once more is how some sites set a cookie.
        if not target or visit.tried.count(target) > (0 if visit.best else 1):
            raise Missed(Reason.NOT_FOUND, reply.url, "its redirects lead to no page")
        return visit.task(target)

    def _failed(self, visit: Visit, missed: Missed) -> Task | None:
        gap = missed.gap
        if visit.best:
            return self._next_lead(visit)
        verdict = _verdict_of(gap.reason, gap.detail)
        visit.failure = verdict, gap.detail
        if gap.reason == Reason.UNAVAILABLE and not visit.had_second_try:
            visit.had_second_try = True
            url = visit.url if gap.detail.startswith("HTTP") else _other_scheme(visit.url)
            return visit.task(url, time.time() + _SECONDS_BEFORE_SECOND_TRY)
        return None

    def _next_lead(self, visit: Visit) -> Task | None:
        has_forum = visit.best is not None and visit.best["rank"][0]
        url = None if has_forum else visit.take_lead(POSSIBLE)
        return visit.task(url) if url else None

    def _verdict(self, visit: Visit) -> Seed:
        meta: dict[str, Any] = {
            "checked_at": datetime.now(UTC).isoformat(),
            "requests": visit.requests,
            "threshold": self.settings.threshold,
            "named": visit.named,
        }
        if not (best := visit.best):
            state, detail = visit.failure or (Verdict.CLOSED, "it only redirects")
            return Seed(visit.site, DETECT, meta=meta | {"state": str(state), "detail": detail})
        meta |= {"probability": best["probability"], "by": best["by"]}
        if not best["rank"][0]:
            return Seed(visit.site, DETECT, meta=meta | {"state": Verdict.NO_FORUM.value})
        meta |= {"state": Verdict.FORUM.value, "entry": web_address(best["url"]) or visit.site}
        return Seed(visit.site, DETECT, engine=best["engine"] or GENERIC, meta=meta)


def _fetch(http: Client, visit: Visit) -> Response:
    """One request, so that redirects count against the limit."""
    visit.tried.append(visit.url)
    if not http.allows(visit.url):
        raise Missed(Reason.ROBOTS, visit.url, "robots.txt forbids it")
    visit.requests += 1
    return http.send(Request(visit.url), raw=True)


def _verdict_of(reason: str, detail: str) -> Verdict:
    if reason == PRIVATE:
        return Verdict.PRIVATE
    is_busy = detail in {f"HTTP {status}" for status in _NOT_NOW}
    is_gone = reason in (Reason.UNAVAILABLE, Reason.NOT_FOUND, Reason.BAD_INPUT)
    return Verdict.DEAD if is_gone and not is_busy else Verdict.CLOSED


def _leads(html: str, url: str) -> dict[str, int]:
    try:
        return leads(Document(html, url))
    except TooLarge:
        return {}


def _guesses(url: str) -> dict[str, int]:
    """A menu that a script builds has no links, and most forums are at this address."""
    return {urljoin(url, "forum/"): LIKELY - 1}


def _other_scheme(url: str) -> str:
    parts = urlsplit(url)
    other = "https" if parts.scheme == "http" else "http"
    return url if parts.port else parts._replace(scheme=other).geturl()


def _spelling(url: str) -> str:
    """Unlike a board's key, it tells a home page from the forum.php beside it."""
    return url_key(re.sub(r"/index\.\w+$", "/", url))
