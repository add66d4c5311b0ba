"""Fetches the best capture of a page, from saved files or the Wayback Machine."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from math import inf

from harvesters.forum.archived.catalogue import CaptureCatalogue, capture_time
from harvesters.forum.archived.prefetch import Prefetcher
from harvesters.forum.board import FetchedPage
from indexwalk.notices import PARKED
from indexwalk.page import Kind, Page
from slicecore.adapter import LOCAL, Context
from slicecore.archives.holdings import SavedCapture
from slicecore.archives.remote import Wayback
from slicecore.errors import Missed, Unavailable
from slicecore.http.messages import Response
from slicecore.http.saved import SavedFiles
from slicecore.records import Reason
from slicecore.urls import absolute
from slicecore.window import Window, from_epoch

Parse = Callable[[Response, datetime | None], Page]

_MOST_TRIES = 8
_MOST_REDIRECTS = 4
_DEAD_YEARS = "dead years"
_FAILURES_TO_CALL_DEAD = 3
_NOTABLY_LARGER = 1.02


@dataclass
class _DeadYears:
    """When captures stopped being pages of the board, as happens once its domain is parked.

    `alive` is the time of the latest capture that was one. `duds` counts those that were not.
    """

    alive: float = 0
    start: float | None = None
    end: float | None = None
    duds: int = 0

    def covers(self, time: float) -> bool:
        return self.duds >= _FAILURES_TO_CALL_DEAD and (self.start or 0) <= time <= (self.end or 0)


class Archive:
    def __init__(
        self, ctx: Context, source: SavedFiles | Wayback, window: Window, prefetcher: Prefetcher
    ) -> None:
        self.prefetcher = prefetcher
        self.source = source
        self.is_remote = isinstance(source, Wayback)
        self.host = source.host if isinstance(source, Wayback) else LOCAL
        self.catalogue = CaptureCatalogue(ctx.state)
        self.passed_over: list[FetchedPage] = []  # The other captures that `best` last read.
        self._ctx = ctx
        self._window = window

    def holds(self, url: str) -> bool:
        """Return whether the page is captured with the order and age filter that it asks for."""
        return any(capture.status == 200 for capture in self._of_same_age(url))

    def find(
        self, url: str, parse: Parse, near: float | None = None, redirects: int = 0
    ) -> FetchedPage:
        captures = self._of_same_age(url) or self.catalogue.captures_of(url)
        return self.best(url, captures, parse, near, redirects)

    def best(
        self,
        url: str,
        captures: list[SavedCapture],
        parse: Parse,
        near: float | None = None,
        redirects: int = 0,
    ) -> FetchedPage:
        """Return the capture that holds most, or the one that is `near` a time."""
        read: list[FetchedPage] = []
        faults: list[Missed | Unavailable] = []
        untried = self._in_order(captures, near)
        for _ in range(_MOST_TRIES if self.is_remote else len(untried)):
            if not untried:
                break
            capture = untried.pop(0)
            try:
                fetched = self._try(capture, parse, redirects)
            except (Missed, Unavailable) as fault:
                faults.append(fault)
                if isinstance(fault, Unavailable) and (fault.wait or len(faults) > 1):
                    raise
                continue
            read.append(fetched)
            reads_all = fetched.page.kind == Kind.THREAD and not self.is_remote
            if not reads_all and _is_full(max(read, key=_merit).page):
                return self._choose(read)
            untried = self._may_hold_more(untried, capture, fetched.page)
        for outage in faults:
            if outage.gap.reason == Reason.UNAVAILABLE:
                raise outage  # The capture that could not be had may be the best.
        if not read:
            raise _why_missing(url, captures, faults)
        return self._choose(read)

    def keep(self, response: Response) -> None:
        """Have the task capture a response, even if it came from a file."""
        responses = self._ctx.http.replies
        if all(kept.id != response.id for kept in responses):
            responses.append(response)

    def _choose(self, read: list[FetchedPage]) -> FetchedPage:
        best, *self.passed_over = sorted(read, key=_merit, reverse=True)
        self.keep(best.response)
        return best

    def _try(self, capture: SavedCapture, parse: Parse, redirects: int) -> FetchedPage:
        response = self.prefetcher.take(capture) or self.response(capture)
        target = absolute(response.url, response.location)
        if target and 300 <= response.status < 400:
            if redirects >= _MOST_REDIRECTS or self._is_same_page(target, response.url):
                detail = "only a redirect was captured"
                raise Missed(Reason.NOT_SAVED, capture.url, detail, retry=False)
            return self.find(target, parse, None, redirects + 1)
        now = capture_time(response)
        try:
            page = parse(response, now)
        except Missed:
            self._note_dead(capture.time)
            raise
        self._note_alive(capture.time)
        return FetchedPage(page, response, now.timestamp() if now else None, capture)

    def response(self, capture: SavedCapture) -> Response:
        """Return a capture as it is, unparsed."""
        if isinstance(self.source, SavedFiles):
            return self.source.read(capture)
        try:
            return self.source.replay(capture.url, from_epoch(capture.time))
        except Missed as missed:
            if missed.gap.reason != Reason.NOT_SAVED:
                raise
            detail = "the archive lists a capture, and does not serve it now"
            raise Missed(Reason.UNAVAILABLE, capture.url, detail) from None

    def _is_same_page(self, one: str, two: str) -> bool:
        return self.catalogue.captures_of(one) == self.catalogue.captures_of(two)

    def _of_same_age(self, url: str) -> list[SavedCapture]:
        captures, key = self.catalogue.captures_of(url), self.catalogue.key_of(url)
        if not key or not key.age:
            return captures
        return [c for c in captures if (self.catalogue.key_of(c.url) or key).age == key.age]

    def _in_order(self, captures: list[SavedCapture], near: float | None) -> list[SavedCapture]:
        """Return the distinct captures in the order to try. Redirects and dead years go last."""
        dead = self._dead_years()
        usable = sorted((c for c in captures if c.status < 400), key=lambda c: c.time)
        distinct = {capture.digest or at: capture for at, capture in enumerate(usable)}.values()
        doubtful = [c for c in distinct if c.status >= 300 or dead.covers(c.time)]
        likely = [c for c in distinct if c not in doubtful]
        doubtful.sort(key=lambda c: (c.status, c.time))
        if near is not None:
            return sorted(likely, key=lambda c: abs(c.time - near)) + doubtful
        return self._fullest_first(likely) + doubtful

    def _fullest_first(self, captures: list[SavedCapture]) -> list[SavedCapture]:
        """Return the latest, the largest, those after the window, and then those before it."""
        if not captures:
            return []
        end = self._window.end.timestamp()
        latest = max(captures, key=lambda c: c.time)
        largest = max(reversed(captures), key=lambda c: c.size)
        rest = sorted(captures, key=lambda c: (c.time < end, abs(c.time - end)))
        first = [latest] if latest is largest else [latest, largest]
        return first + [capture for capture in rest if capture not in first]

    def _may_hold_more(
        self, untried: list[SavedCapture], tried: SavedCapture, page: Page
    ) -> list[SavedCapture]:
        """Return the captures still worth trying: any in files, and two that cost a request.

        Posts get deleted and pages cut off, so an earlier, larger capture can be the better one.
        """
        captures = [c for c in untried if c.status == 200]
        if page.unread or not self.is_remote:
            return captures
        dead_from = self._dead_years().start or inf
        alive = [c for c in captures if c.time < dead_from]
        later = [c for c in alive if c.time > tried.time]
        larger = [c for c in reversed(alive) if c.size > tried.size * _NOTABLY_LARGER]
        latest = max(later, key=lambda c: c.time, default=None)
        largest = max(larger, key=lambda c: c.size, default=None)
        return list(dict.fromkeys(filter(None, [latest, largest])))

    def _dead_years(self) -> _DeadYears:
        return self._ctx.state.load(_DEAD_YEARS, _DeadYears) or _DeadYears()

    def _note_alive(self, time: float) -> None:
        dead = self._dead_years()
        if time <= dead.alive:
            return
        if time >= (dead.start or 0):
            dead = _DeadYears()
        dead.alive = time
        self._ctx.state.save(_DEAD_YEARS, dead)

    def _note_dead(self, time: float) -> None:
        dead = self._dead_years()
        if time <= dead.alive:
            return
        dead.start = min(time, dead.start or time)
        dead.end = max(time, dead.end or time)
        dead.duds += 1
        self._ctx.state.save(_DEAD_YEARS, dead)


def _is_full(page: Page) -> bool:
    """Return whether no other capture can hold more. Only a thread's last page still grows."""
    is_last = page.kind == Kind.THREAD and page.pager.last <= page.pager.number
    return not is_last and not page.unread


def _merit(fetched: FetchedPage) -> tuple[int, int, datetime]:
    return len(fetched.page.posts), -fetched.page.unread, fetched.response.captured_at


def _why_missing(
    url: str, captures: list[SavedCapture], faults: list[Missed | Unavailable]
) -> Missed:
    """Explain why no capture served. An archive does not change, so it is not tried again."""
    if not faults:
        statuses = ", ".join(sorted({str(capture.status) for capture in captures}))
        detail = f"it was captured only as HTTP {statuses}" if captures else "it was never captured"
        return Missed(Reason.NOT_SAVED, url, detail, retry=False)
    gap = next((f.gap for f in faults if f.gap.reason != Reason.NOT_SAVED), faults[0].gap)
    if gap.reason == Reason.NOT_SAVED and gap.url != url and not gap.detail.startswith("only"):
        return Missed(gap.reason, url, f"{gap.url}: {gap.detail}", retry=False)
    if gap.reason in (Reason.NOT_UNDERSTOOD, PARKED):
        detail = "no capture of it is a page of the board"
        return Missed(gap.reason, url, detail, retry=False)
    return Missed(gap.reason, gap.url, gap.detail, retry=False)
