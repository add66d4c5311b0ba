"""Chooses the pages of one forum's listing. It believes an order only as far as it has seen it."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from indexwalk.dates.stamp import Span
from indexwalk.page import Page, Row
from indexwalk.walk.paging import Cycle, Runaway, Template
from indexwalk.walk.seek import Mark, Seek

_TOLERANCE = 3660  # Summer time can put a later thread an hour earlier.
_ROWS_TO_TRUST_RECENT_FIRST = 8
_ROWS_TO_TRUST_START_ORDER = 60
_SECONDS_WITHOUT_REREAD = 60
_MOST_PASSES = 20
_MOST_UNCHECKED_SHARE = 1 / 4
_MOST_UNCHECKED_PAGES = 8
_PAGES_OF_STICKIES = 2
_MOST_REPEATS = 10  # A page can repeat because threads arrive as fast as we read.


class Entry(NamedTuple):
    """An ordinary row, as far as order goes. `start` is None where the listing hides it."""

    id: str
    start: Span | None
    last_post: Span


def start_of(row: Row) -> Span | None:
    """A thread without replies began with its last post."""
    if row.started and row.started.span:
        return row.started.span
    return row.last_post.span if row.last_post and row.replies == 0 and not row.moved else None


def _id_falls(one: str, two: str) -> bool:
    return (len(two), two) < (len(one), one)


@dataclass
class Evidence:
    """Counts over neighbouring rows."""

    rows: int = 0
    last_post_rises: int = 0
    last_post_falls: int = 0
    start_falls: int = 0
    start_rises: int = 0
    id_falls: int = 0
    shows_starts: bool = True
    # Vague dates overlap their neighbours', and show a fall only over many rows.
    latest_seen: float = 0
    has_fallen: bool = False

    def weigh(self, entries: list[Entry]) -> None:
        for one, two in pairwise(entries):
            self.latest_seen = max(self.latest_seen, one.last_post.earliest)
            self.has_fallen |= two.last_post.latest + _TOLERANCE < self.latest_seen
            self.last_post_rises += two.last_post.earliest > one.last_post.latest + _TOLERANCE
            self.last_post_falls += two.last_post.latest + _TOLERANCE < one.last_post.earliest
            self.id_falls += _id_falls(one.id, two.id)
            if self.shows_starts and one.start and two.start:
                self.start_falls += two.start.latest + _TOLERANCE < one.start.earliest
                self.start_rises += two.start.earliest > one.start.latest + _TOLERANCE

    @property
    def is_recent_first(self) -> bool:
        enough = self.rows >= _ROWS_TO_TRUST_RECENT_FIRST and self.has_fallen
        return enough and not self.last_post_rises

    @property
    def is_newest_start_first(self) -> bool:
        """Last posts that rise tell it from the order by last post."""
        is_proven = self.shows_starts and self.start_falls and self.last_post_rises
        return bool(is_proven) and not self.start_rises and self.rows >= _ROWS_TO_TRUST_START_ORDER

    @property
    def refutes_start_order(self) -> bool:
        if self.shows_starts:
            return self.start_falls > 0
        return self.id_falls > min(self.rows // 10, self.last_post_falls // 2)

    @property
    def is_by_start(self) -> bool:
        """A board may ignore the sort key and obey only its direction, which looks much alike."""
        if self.refutes_start_order or self.rows < _ROWS_TO_TRUST_RECENT_FIRST:
            return False
        is_proven = self.last_post_falls and self.last_post_rises
        return bool(is_proven or self.rows >= _ROWS_TO_TRUST_START_ORDER)


@dataclass
class ListingWalk:
    """`params` are added to every page's address, and `asks_by_start` says what they ask for."""

    url: str
    params: dict[str, str] = field(default_factory=dict)
    asks_by_start: bool = False
    began: float = 0
    template: Template | None = None
    seek: Seek = field(default_factory=Seek)
    evidence: Evidence = field(default_factory=Evidence)
    # The last page read, and how far back a walk in last-post order has come.
    previous_page: int = 0
    previous_ids: list[str] = field(default_factory=list)
    tail: Entry | None = None
    repeats: int = 0
    cycle: Cycle = field(default_factory=Cycle)
    runaway: Runaway = field(default_factory=Runaway)
    # A re-read from page 1 ends where the pass before it began.
    passes: int = 0
    newest: float | None = None
    reread_until: float | None = None
    shifted: bool = False
    # By page, a thread whose start would prove that the page lies past the window.
    witnesses: dict[str, list[str]] = field(default_factory=dict)
    active: bool = True
    # The number of threads that the forum's own row promised, a page lists, and were seen.
    promised: int | None = None
    page_size: int = 0
    listed: int = 0
    # The last page by the latest sound pager, and the oldest last post at the foot of a page.
    promised_pages: int = 1
    oldest: float | None = None

    @property
    def seeks(self) -> bool:
        ordered = not self.evidence.shows_starts or self.seek.is_ordered(_TOLERANCE)
        return self.asks_by_start and self.evidence.is_by_start and ordered

    @property
    def is_missorted(self) -> bool:
        """Neither in the order asked for nor in the default one, which is safer to walk."""
        is_refuted = self.evidence.refutes_start_order or (self.shifted and not self.seeks)
        is_odd = is_refuted and self.evidence.last_post_rises
        return bool(self.asks_by_start and is_odd and self.seek.last_page > 1)

    def in_default_order(self, params: dict[str, str], now: float) -> "ListingWalk":
        """A fresh start, for a listing that is missorted."""
        return ListingWalk(
            self.url, params, False, now, passes=self.passes + 1, promised=self.promised
        )

    def skip(self, number: int) -> None:
        """Go on past a page that could not be had."""
        self.seek.note(number)

    def observe(self, number: int, page: Page) -> bool:
        """Take in the reply to page `number`. False if the listing ends short of its pager."""
        ids = [row.id for row in page.rows if not row.sticky]
        self.repeats = self.repeats + 1 if ids and ids == self.previous_ids else 0
        is_stuck = max(self.repeats, self.cycle.returns(number, ids)) > _MOST_REPEATS
        if number > 1 and (page.pager.number != number or not page.rows or is_stuck):
            self.seek.note(number)
            self.seek.last_page = number - 1
            is_gone = number > page.pager.last or (number == page.pager.last and not page.rows)
            return is_gone and number >= self.promised_pages  # Only the last can just vanish.
        self.template = page.pager.template or self.template
        self.seek.last_page = self.promised_pages = page.pager.last
        self.page_size = max(self.page_size, len(page.rows))
        entries = self._weigh(number, page)
        self.seek.note(number, self._mark(number, entries, page))
        self.previous_page, self.previous_ids = number, ids
        self.runaway.note(page.pager.last, [entry.last_post.latest for entry in entries], ids)
        if self.promised and self.listed < self.promised:
            self.runaway.stalls = 0  # Its forum has that many threads, in whatever order.
        return not self.runaway.is_endless

    def next_page(
        self, start: float, end: float, now: float, only_begun: bool = False
    ) -> int | None:
        """The next page to read for threads of [start, end), or None when the walk is over."""
        if self.runaway.is_endless or (only_begun and self._has_passed_starts(start)):
            return None
        if self.seeks:
            return self.seek.next_page(start, end) or self._spot_check()
        if not self._has_passed(start) and (page := self.seek.first_unread()):
            return page
        is_stale = self.shifted or now - self.began > _SECONDS_WITHOUT_REREAD
        may_have_moved = self.previous_page > 1 and self.evidence.has_fallen
        if is_stale and may_have_moved and self.newest and self.passes < _MOST_PASSES:
            self._start_pass(now)
            return 1
        return None

    def has_reached(self, start: float) -> bool:
        """Whether it lists threads that were last active before this time, so hides none since."""
        return self.oldest is not None and self.oldest < start

    def may_end_before(self, end: float) -> bool:
        """Whether a listing with its oldest threads first was not seen to go on to this time."""
        has_passed = any(mark.is_past(end) for mark in self.seek.marks)
        return self.asks_by_start and not self.evidence.is_recent_first and not has_passed

    def holds_all_promised(self) -> bool:
        return self.promised is not None and self.promised <= self.listed

    def strays(self, page: Page) -> set[str]:
        """Threads whose ids belie their place in order of start, as after a split."""
        if not self.asks_by_start or self.evidence.refutes_start_order:
            return set()
        ids = [row.id for row in page.rows if not row.sticky and not row.moved]
        return {each for pair in pairwise(ids) if _id_falls(*pair) for each in pair}

    def falls_short(self) -> bool:
        """Whether its pages cannot hold the threads promised. Counters drift, hence the slack."""
        room = self.seek.last_page * self.page_size
        return self.promised is not None and self.promised > 1.25 * room + 10

    def wanted_witness(self, start: float, end: float) -> list[str] | None:
        """The id and URL of a thread to date, if the seek stopped on a guess."""
        high = self.seek.bounds(start, end)[1]
        mark = next((mark for mark in self.seek.marks if mark.page == high), None)
        is_guess = mark and (mark.proven_last or 0) < end and high < self.seek.last_page
        return self.witnesses.get(str(high)) if self.seeks and is_guess else None

    def hear_witness(self, thread_id: str, start: Span | None) -> None:
        """Without its date, the page bounds nothing."""
        for page, (witness, _) in list(self.witnesses.items()):
            if witness == thread_id:
                del self.witnesses[page]
                self.seek.marks = [m for m in self.seek.marks if m.page != int(page)]
                if start:
                    self.seek.note(
                        int(page), Mark(int(page), start.latest, start.latest, start.earliest)
                    )

    def _spot_check(self) -> int | None:
        """A page outside the window that would show if the order is not what it seems."""
        near_top = self.seek.first_unread()
        if near_top and near_top <= _PAGES_OF_STICKIES + 1 and len(self.seek.ranges) == 1:
            return near_top  # The pages so far may be all unmarked stickies.
        if self.evidence.shows_starts:
            return None
        # An order by id is one by start only until another board is merged in, mostly at the end.
        last = self.seek.last_page
        if self.seek.unread_from(last) == last:
            return last
        unread = self.seek.widest_unread()
        most = max(last * _MOST_UNCHECKED_SHARE, _MOST_UNCHECKED_PAGES)
        return unread[len(unread) // 2] if len(unread) > most else None

    def _weigh(self, number: int, page: Page) -> list[Entry]:
        rows = [row for row in page.rows if not row.sticky and not row.moved]
        self.evidence.shows_starts &= all(row.started for row in rows)
        entries = [
            Entry(row.id, start_of(row), row.last_post.span)
            for row in rows
            if row.last_post and row.last_post.span
        ]
        follows = number == self.previous_page + 1
        seen = set(self.previous_ids) if follows else set()
        self.shifted |= any(row.id in seen for row in page.rows)
        if not self.passes:
            self.listed += sum(
                not row.moved and (number == 1 or not row.sticky) for row in page.rows
            )
        if entries:
            # An unmarked sticky at the head of a listing proves nothing.
            foot = min(entry.last_post.latest for entry in entries[len(entries) // 2 :])
            self.oldest = min(foot, self.oldest or foot)
        fresh = [entry for entry in entries if entry.id not in seen]
        if number == 1 and not self.asks_by_start:
            fresh = _below_unmarked_stickies(fresh)
        if fresh and self.newest is None:
            self.newest = fresh[0].last_post.earliest
        rises = self.evidence.last_post_rises
        self.evidence.rows += len(fresh)
        self.evidence.weigh(([self.tail] if self.tail and follows else []) + fresh[:1])
        self.shifted |= self.evidence.last_post_rises > rises
        self.evidence.weigh(fresh)
        self.tail = fresh[-1] if fresh else self.tail if follows else None
        return entries

    def _mark(self, number: int, entries: list[Entry], page: Page) -> Mark | None:
        if not entries or not self.asks_by_start:
            return None
        latest = [(entry.start or entry.last_post).latest for entry in entries]
        proven = max((entry.start.earliest for entry in entries if entry.start), default=None)
        if (proven or 0) < min(latest):
            url = next(row.url for row in page.rows if row.id == entries[-1].id)
            kept = {str(mark.page) for mark in self.seek.marks}
            self.witnesses = {key: value for key, value in self.witnesses.items() if key in kept}
            self.witnesses[str(number)] = [entries[-1].id, url]
        return Mark(number, min(latest), max(min(latest[-3:]), proven or 0), proven)

    def _has_passed(self, start: float) -> bool:
        if self.tail is None:
            return False
        if self.reread_until is not None:
            return self.tail.last_post.latest < self.reread_until
        if self.previous_page == 1:  # It may be all unmarked stickies.
            return False
        return self.evidence.is_recent_first and self.tail.last_post.latest + _TOLERANCE < start

    def _has_passed_starts(self, start: float) -> bool:
        began = self.tail and self.tail.start
        is_ordered = self.evidence.is_newest_start_first and not self.asks_by_start
        return bool(began and is_ordered and began.latest + _TOLERANCE < start)

    def _start_pass(self, now: float) -> None:
        self.passes += 1
        self.reread_until, self.newest = self.newest, None
        self.seek, self.cycle, self.began, self.shifted = Seek(), Cycle(), now, False
        self.previous_page, self.previous_ids, self.tail = 0, [], None


def _below_unmarked_stickies(entries: list[Entry]) -> list[Entry]:
    """Some themes mark a sticky only by its place: above the newest last post on page 1."""
    newest = max(range(len(entries)), key=lambda at: entries[at].last_post.earliest, default=0)
    rest = entries[newest:]
    return rest if len(rest) >= max(_ROWS_TO_TRUST_RECENT_FIRST, len(entries) / 2) else entries
