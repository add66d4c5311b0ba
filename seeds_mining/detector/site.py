"""Visits a site: its home page, then the most promising links, one request a task."""

import math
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
from seeds_mining.miner import Miner, MinerSettings, is_html
from slicecore.adapter import Context, Output, Task, TaskArgs
from slicecore.errors import Missed
from slicecore.http.client import Client
from slicecore.http.live import OWN_FAULT, PRIVATE, SILENCES
from slicecore.http.messages import Request, Response
from slicecore.limits import TooLarge
from slicecore.records import Gap, Reason, Seed
from slicecore.urls import absolute, host_of, url_key

DETECT = "detect"
MOST_REQUESTS = 5
_SECONDS_BEFORE_SECOND_TRY = 1.0
_REFUSING_STATUSES = {401, 403, 408, 429, 451, 503}


class SiteVerdict(StrEnum):
    FORUM = "forum"
    NO_FORUM = "no-forum"
    DEAD = "dead"
    PARKED = "parked"
    CLOSED = "closed"  # There is a site, and it keeps robots out.
    PRIVATE = "private"


class DetectSettings(MinerSettings):
    threshold: float = Field(default=THRESHOLD, gt=0, le=1)


@dataclass
class SiteVisit(TaskArgs):
    """What is known of a site so far, as the arguments of the task that fetches `url`.

    `round` tells this visit's tasks from those of an earlier one. `leads` has the links that may
    lead to a forum, best first. `best` is the judgement of the most forum-like page so far.
    """

    kind = "detect"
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
        """Advance the visit by one step, and return the task that fetches `url`."""
        self.url, self.step = url, self.step + 1
        key = f"{board_key(self.site)} {self.round} {self.step}"
        # Visits under way go first, so that a stopped run has whole verdicts.
        return Task.of(self, key, host_of(url), priority=-self.step, not_before=not_before)

    def add_leads(self, found: dict[str, int]) -> None:
        fresh = {url: promise for url, promise in found.items() if not self.has_tried(url)}
        ranked = sorted((fresh | self.leads).items(), key=lambda lead: (-lead[1], len(lead[0])))
        self.leads = dict(ranked[: 2 * MOST_REQUESTS])

    def take_lead(self, least_promise: int) -> str | None:
        for url, promise in self.leads.items():
            if promise >= least_promise and not self.has_tried(url):
                return url
        return None

    @property
    def has_forum(self) -> bool:
        return self.best is not None and bool(self.best["rank"][0])

    def has_tried(self, url: str) -> bool:
        return _spelling(url) in map(_spelling, self.tried)


class Detector(Miner[DetectSettings]):
    """Decides whether sites have a forum.

    Run it with `retries: 0`. It makes its own second try, which counts towards `MOST_REQUESTS`.
    """

    def __init__(self, settings: DetectSettings, visits: Iterable[SiteVisit]) -> None:
        super().__init__(settings)
        self._visits = visits
        self._last_answer = -math.inf

    def first_tasks(self) -> Iterator[Task]:
        return (visit.task(visit.site) for visit in self._visits)

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        visit = task.args_as(SiteVisit)
        try:
            response = _fetch(ctx.http, visit)
            self._last_answer = time.monotonic()
            following = self._read(visit, response)
        except Missed as missed:
            self._rule_out_own_fault(visit, missed.gap)
            following = self._failed(visit, missed)
        if following and visit.requests < MOST_REQUESTS and visit.step < 2 * MOST_REQUESTS:
            yield following
        else:
            yield self._verdict(visit)

    def _rule_out_own_fault(self, visit: SiteVisit, gap: Gap) -> None:
        """Raise `Missed`, so that the site keeps its state, unless the failure is the site's."""
        if OWN_FAULT in gap.detail or gap.detail == "HTTP 407":
            raise Missed(gap.reason, gap.url, gap.detail)
        is_silent = any(words in gap.detail for words in SILENCES)
        if not is_silent or visit.best or visit.had_second_try:
            return
        if time.monotonic() - self._last_answer > self.settings.timeout:
            detail = f"{gap.detail}, and no other site has answered lately: is this machine online?"
            raise Missed(gap.reason, gap.url, detail)

    def _read(self, visit: SiteVisit, response: Response) -> Task | None:
        """Judge a response. Return the next task, or None if the verdict is due."""
        if 300 <= response.status < 400:
            return self._redirected(visit, response)
        html = response.text() if is_html(response) else ""
        judgement = judge(html, response.url)
        if judgement.is_parked and not visit.best:
            visit.failure = SiteVerdict.PARKED, "the page offers the domain for sale"
            return None
        is_members_only = response.status == 403 and judgement.by == "fingerprint"
        if response.status >= 400 and not is_members_only:
            reason = Reason.UNAVAILABLE if response.status >= 500 else Reason.NOT_FOUND
            raise Missed(reason, response.url, f"HTTP {response.status}")
        self._keep_if_best(visit, judgement, response.url)
        if judgement.kind == Kind.ENTRY:
            return None
        found = _leads(html, response.url)
        if judgement.is_forum(self.settings.threshold):
            return self._towards_entry(visit, judgement, found)
        visit.add_leads(found if visit.leads else _guesses(response.url) | found)
        return self._next_lead(visit)

    def _keep_if_best(self, visit: SiteVisit, judgement: Judgement, url: str) -> None:
        """Keep the best page: a forum's entry page, then its other pages, then any page."""
        place = locate(url)
        is_forum = judgement.is_forum(self.settings.threshold)
        is_inner = place is not None and place.kind != Kind.OTHER
        rank = [is_forum, judgement.kind == Kind.ENTRY, judgement.by == "fingerprint", not is_inner]
        rank_and_odds = [*(rank if is_forum else [False]), judgement.probability]
        if not visit.best or rank_and_odds > visit.best["rank"]:
            visit.best = asdict(judgement) | {"url": board_url(url), "rank": rank_and_odds}

    def _towards_entry(
        self, visit: SiteVisit, judgement: Judgement, found: dict[str, int]
    ) -> Task | None:
        """Return a task for the forum's entry page. A portal looks like the forum it links to."""
        place = locate(visit.url)
        if place and not visit.has_tried(place.board):
            return visit.task(place.board)
        if not place and judgement.kind == Kind.OTHER and not visit.leads:
            visit.add_leads(found)
            url = visit.take_lead(SURE)
            return visit.task(url) if url else None
        return None

    def _redirected(self, visit: SiteVisit, response: Response) -> Task | None:
        written = (absolute(response.url, response.header("Location")) or "").partition("#")[0]
        target = web_address(written) and written
        if target and is_parking_host(target) and not visit.best:
            visit.failure = SiteVerdict.PARKED, f"it redirects to {host_of(target)}"
            return None
        # Some sites set a cookie by redirecting the first page to itself once.
        if not target or visit.tried.count(target) > (0 if visit.best else 1):
            raise Missed(Reason.NOT_FOUND, response.url, "its redirects lead to no page")
        return visit.task(target)

    def _failed(self, visit: SiteVisit, missed: Missed) -> Task | None:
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

    def _next_lead(self, visit: SiteVisit) -> Task | None:
        url = None if visit.has_forum else visit.take_lead(POSSIBLE)
        return visit.task(url) if url else None

    def _verdict(self, visit: SiteVisit) -> Seed:
        meta: dict[str, Any] = {
            "checked_at": datetime.now(UTC).isoformat(),
            "requests": visit.requests,
            "threshold": self.settings.threshold,
            "named": visit.named,
        }
        if not (best := visit.best):
            state, detail = visit.failure or (SiteVerdict.CLOSED, "it only redirects")
            return Seed(visit.site, DETECT, meta=meta | {"state": str(state), "detail": detail})
        meta |= {"probability": best["probability"], "by": best["by"]}
        if not visit.has_forum:
            return Seed(visit.site, DETECT, meta=meta | {"state": SiteVerdict.NO_FORUM.value})
        meta |= {"state": SiteVerdict.FORUM.value, "entry": web_address(best["url"]) or visit.site}
        return Seed(visit.site, DETECT, engine=best["engine"] or GENERIC, meta=meta)


def _fetch(http: Client, visit: SiteVisit) -> Response:
    """Send one request without following redirects, so that each counts against the limit."""
    visit.tried.append(visit.url)
    if not http.allows(visit.url):
        raise Missed(Reason.ROBOTS, visit.url, "robots.txt forbids it")
    visit.requests += 1
    return http.send(Request(visit.url), raw=True)


def _verdict_of(reason: str, detail: str) -> SiteVerdict:
    if reason == PRIVATE:
        return SiteVerdict.PRIVATE
    is_busy = detail in {f"HTTP {status}" for status in _REFUSING_STATUSES}
    is_gone = reason in (Reason.UNAVAILABLE, Reason.NOT_FOUND, Reason.BAD_INPUT)
    return SiteVerdict.DEAD if is_gone and not is_busy else SiteVerdict.CLOSED


def _leads(html: str, url: str) -> dict[str, int]:
    try:
        return leads(Document(html, url))
    except TooLarge:
        return {}


def _guesses(url: str) -> dict[str, int]:
    """Return the commonest address of a forum, since a menu built by a script shows no links."""
    return {urljoin(url, "forum/"): LIKELY - 1}


def _other_scheme(url: str) -> str:
    parts = urlsplit(url)
    other = "https" if parts.scheme == "http" else "http"
    return url if parts.port else parts._replace(scheme=other).geturl()


def _spelling(url: str) -> str:
    """Return a key for a page. Unlike `board_key`, it tells a home page from its forum.php."""
    return url_key(re.sub(r"/index\.\w+$", "/", url))
