"""Fetches the best capture of a page, from saved files or the Wayback Machine."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from harvesters.forum.archived.catalogue import Catalogue
from indexwalk.generic.surroundings import PARKED
from indexwalk.page import Kind, Page
from slicecore.adapter import LOCAL, Context
from slicecore.archives.holdings import Held
from slicecore.archives.remote import Wayback
from slicecore.errors import Missed, Unavailable
from slicecore.http.messages import Response
from slicecore.http.saved import UNDATED, SavedFiles
from slicecore.records import Reason
from slicecore.urls import absolute
from slicecore.window import Window, from_epoch

Read = Callable[[Response, datetime | None], Page]

_MOST_TRIES = 8
_MOST_REDIRECTS = 4
_DEAD = "dead years"
_DUDS_TO_CALL_DEAD = 3
_LARGER = 1.02


class Found(NamedTuple):
    """`time` is when the page was served, and None if that is unknown."""

    page: Page
    reply: Response
    time: float | None

    @property
    def is_full(self) -> bool:
        """No other capture can hold more of a thread's page that others follow."""
        is_last = self.page.kind == Kind.THREAD and self.page.pager.last <= self.page.pager.number
        return not is_last and not self.page.unread

    @property
    def merit(self) -> tuple[int, int, datetime]:
        return len(self.page.posts), -self.page.unread, self.reply.captured_at


class Archive:
    def __init__(self, ctx: Context, source: SavedFiles | Wayback, window: Window) -> None:
        self.source = source
        self.is_remote = isinstance(source, Wayback)
        self.host = source.host if isinstance(source, Wayback) else LOCAL
        self.catalogue = Catalogue(ctx.state)
        self._ctx = ctx
        self._window = window

    def holds(self, url: str) -> bool:
        """With the order and the age filter that it asks for."""
        return any(held.status == 200 for held in self._of_same_age(url))

    def find(self, url: str, read: Read, near: float | None = None, hops: int = 0) -> Found:
        captures = self._of_same_age(url) or self.catalogue.captures_of(url)
        return self.best(url, captures, read, near, hops)

    def best(
        self, url: str, captures: list[Held], read: Read, near: float | None = None, hops: int = 0
    ) -> Found:
        """The capture that holds most, or the one `near` a time. It is the task's last reply."""
        best, faults, untried = None, [], self._in_order(captures, near)
        for _ in range(_MOST_TRIES):
            if not untried:
                break
            held = untried.pop(0)
            try:
                found = self._try(held, read, hops)
            except (Missed, Unavailable) as fault:
                faults.append(fault)
                if isinstance(fault, Unavailable) and (fault.wait or len(faults) > 1):
                    raise
                continue
            best = found if best is None or found.merit > best.merit else best
            untried = [] if best.is_full else self._may_hold_more(untried, held, found)
        return self._chosen(url, captures, best, faults)

    def _chosen(
        self, url: str, captures: list[Held], best: Found | None, faults: list[Missed | Unavailable]
    ) -> Found:
        passing = [fault for fault in faults if fault.gap.reason == Reason.UNAVAILABLE]
        if passing and not (best and best.is_full):
            raise passing[0]  # The capture that could not be had may be the best.
        if best is None:
            raise _why_missing(url, captures, faults)
        replies = self._ctx.http.replies
        replies[:] = [*(kept for kept in replies if kept.id != best.reply.id), best.reply]
        return best

    def _try(self, held: Held, read: Read, hops: int) -> Found:
        reply = self._reply(held)
        target = absolute(reply.url, reply.header("Location"))
        if target and 300 <= reply.status < 400:
            if hops >= _MOST_REDIRECTS or self._is_same_page(target, reply.url):
                raise Missed(
                    Reason.NOT_SAVED, held.url, "only a redirect was captured", retry=False
                )
            return self.find(target, read, None, hops + 1)
        now = None if UNDATED in reply.headers else reply.header_time("Date") or reply.captured_at
        try:
            page = read(reply, now)
        except Missed:
            self._note_era(held.time, is_board=False)
            raise
        self._note_era(held.time, is_board=True)
        return Found(page, reply, now.timestamp() if now else None)

    def _reply(self, held: Held) -> Response:
        if isinstance(self.source, SavedFiles):
            return self.source.read(held)
        try:
            return self.source.replay(held.url, from_epoch(held.time))
        except Missed as missed:
            if missed.gap.reason != Reason.NOT_SAVED:
                raise
            detail = "the archive lists a capture, and does not serve it now"
            raise Missed(Reason.UNAVAILABLE, held.url, detail) from None

    def _is_same_page(self, one: str, two: str) -> bool:
        return self.catalogue.captures_of(one) == self.catalogue.captures_of(two)

    def _of_same_age(self, url: str) -> list[Held]:
        captures, spot = self.catalogue.captures_of(url), self.catalogue.spot(url)
        if not spot or not spot.age:
            return captures
        return [
            held for held in captures if (self.catalogue.spot(held.url) or spot).age == spot.age
        ]

    def _in_order(self, captures: list[Held], near: float | None) -> list[Held]:
        """The latest, the largest, then those nearest the window. Redirects and dead years last."""
        dead = self._ctx.state.get(_DEAD, {})
        is_known = dead.get("duds", 0) >= _DUDS_TO_CALL_DEAD
        usable = sorted((held for held in captures if held.status < 400), key=lambda h: h.time)
        distinct = list({held.digest or at: held for at, held in enumerate(usable)}.values())
        doubtful = [
            held
            for held in distinct
            if held.status >= 300 or (is_known and dead["from"] <= held.time <= dead["to"])
        ]
        likely = [held for held in distinct if held not in doubtful]
        aim = near or self._window.end.timestamp()
        first = []
        if likely and near is None:
            first = [max(likely, key=lambda h: h.time), max(likely[::-1], key=lambda h: h.size)]
        rest = sorted(
            likely, key=lambda held: (near is None and held.time < aim, abs(held.time - aim))
        )
        ordered = [*first, *rest, *sorted(doubtful, key=lambda held: (held.status, held.time))]
        return [held for at, held in enumerate(ordered) if held not in ordered[:at]]

    def _may_hold_more(self, untried: list[Held], held: Held, found: Found) -> list[Held]:
        """Posts get deleted and pages cut off, so an earlier, larger capture can be the better."""
        pages = [other for other in untried if other.status == 200]
        if found.page.unread or not self.is_remote:
            return pages
        dead_from = self._ctx.state.get(_DEAD, {}).get("from", float("inf"))
        alive = [other for other in pages if other.time < dead_from]
        later = [other for other in alive if other.time > held.time]
        larger = [other for other in alive if other.size > held.size * _LARGER]
        chosen = [max(later, key=lambda h: h.time)] if later else []
        return chosen + [h for h in sorted(larger, key=lambda h: h.size)[-1:] if h not in chosen]

    def _note_era(self, time: float, is_board: bool) -> None:
        """Once a board has died, its addresses are captured as parking pages for years."""
        dead = self._ctx.state.get(_DEAD, {})
        if time <= dead.get("alive", 0):
            return
        if is_board:
            dead = (dead if time < dead.get("from", 0) else {}) | {"alive": time}
        else:
            span = {
                "from": min(time, dead.get("from", time)),
                "to": max(time, dead.get("to", time)),
            }
            dead = dead | span | {"duds": dead.get("duds", 0) + 1}
        self._ctx.state.set(_DEAD, dead)


def _why_missing(url: str, captures: list[Held], faults: list[Missed | Unavailable]) -> Missed:
    """What an archive holds does not change, so none of these is tried again."""
    if not faults:
        statuses = ", ".join(sorted({str(held.status) for held in captures}))
        detail = f"it was captured only as HTTP {statuses}" if captures else "it was never captured"
        return Missed(Reason.NOT_SAVED, url, detail, retry=False)
    gap = next((f.gap for f in faults if f.gap.reason != Reason.NOT_SAVED), faults[0].gap)
    if gap.reason == Reason.NOT_SAVED and gap.url != url and not gap.detail.startswith("only"):
        return Missed(gap.reason, url, f"{gap.url}: {gap.detail}", retry=False)
    if gap.reason in (Reason.NOT_UNDERSTOOD, PARKED):
        detail = "no capture of it is a page of the board"
        return Missed(gap.reason, url, detail, retry=False)
    return Missed(gap.reason, gap.url, gap.detail, retry=False)
