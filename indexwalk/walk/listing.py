"""Choose the pages of one forum's listing to read. An order is trusted only once it is seen."""

import zlib
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Annotated, NamedTuple

from pydantic import AliasChoices, Field

from indexwalk.dates.stamp import ORDER_TOLERANCE, Span
from indexwalk.page import Page, Row
from indexwalk.walk.paging import EndlessPagingDetector, PagingLoopDetector, Template
from indexwalk.walk.seek import PageTimes, Seek

# Snapshots of format 0005 have the probes under another name.
_STORED_AS_WITNESSES = Field(validation_alias=AliasChoices("probes", "witnesses"))
_ROWS_TO_TRUST_RECENT_FIRST = 8
_ROWS_TO_TRUST_START_ORDER = 60
_MOST_UNCHECKED_SHARE = 1 / 4
_MOST_UNCHECKED_PAGES = 12
_PAGES_OF_STICKIES = 2
_BUMPS_TO_TRUST = 2  # One may be a split thread, or a sticky that nothing marks.
_MOST_REPEATS = 10  # A page can repeat because threads arrive as fast as we read.


class DatedRow(NamedTuple):
    """The id and dates of an ordinary row. `start` is None where the listing hides it."""

    id: str
    start: Span | None
    last_post: Span


def start_of(row: Row) -> Span | None:
    """Return when a row's thread began. A thread without replies began with its last post."""
    if row.started and row.started.span:
        return row.started.span
    return row.last_post.span if row.last_post and row.replies == 0 and not row.moved else None


def _ordinary_rows(page: Page) -> list[Row]:
    return [row for row in page.rows if not row.sticky and not row.moved]


def _dated_rows(page: Page) -> list[DatedRow]:
    return [
        DatedRow(row.id, start_of(row), row.last_post.span)
        for row in _ordinary_rows(page)
        if row.last_post and row.last_post.span
    ]


def _is_before(one: Span, two: Span) -> bool:
    return one.latest + ORDER_TOLERANCE < two.earliest


def _is_rough(span: Span | None) -> bool:
    """Return whether a date, such as "3 years ago", is too wide to show the order of rows."""
    return span is None or span.latest - span.earliest > ORDER_TOLERANCE


def _id_falls(one: str, two: str) -> bool:
    return (len(two), two) < (len(one), one)


def _began_earlier(one: DatedRow, two: DatedRow) -> bool:
    """Return whether two rows show that the first thread is the older. Slugs show nothing."""
    if one.start and two.start and not (_is_rough(one.start) or _is_rough(two.start)):
        return one.start.latest < two.start.earliest
    return (one.id + two.id).isdecimal() and _id_falls(two.id, one.id)


@dataclass
class OrderEvidence:
    """Counts of how dates and ids rise and fall from each row to the next."""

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
    bumps: int = 0  # How often an older thread stood above a newer one.
    has_slight_rise: bool = False

    def count(self, dated: list[DatedRow]) -> None:
        for one, two in pairwise(dated):
            self.latest_seen = max(self.latest_seen, one.last_post.earliest)
            self.has_fallen |= two.last_post.latest + ORDER_TOLERANCE < self.latest_seen
            self.bumps += _began_earlier(one, two)
            self.has_slight_rise |= one.last_post.latest < two.last_post.earliest
            self.last_post_rises += _is_before(one.last_post, two.last_post)
            self.last_post_falls += _is_before(two.last_post, one.last_post)
            if not self.shows_starts or _is_rough(one.start):
                self.id_falls += _id_falls(one.id, two.id)
            if self.shows_starts and one.start and two.start:
                self.start_falls += _is_before(two.start, one.start)
                self.start_rises += _is_before(one.start, two.start)

    @property
    def is_recent_first(self) -> bool:
        enough = self.rows >= _ROWS_TO_TRUST_RECENT_FIRST and self.has_fallen
        return enough and not self.last_post_rises and not self.ignores_replies

    @property
    def may_hide_replies(self) -> bool:
        """Whether the order may be by newest start, in which a reply does not move its thread."""
        return self.bumps < _BUMPS_TO_TRUST

    @property
    def ignores_replies(self) -> bool:
        """Whether the newest threads stay on top, even above those with a later reply."""
        return self.may_hide_replies and self.has_slight_rise

    @property
    def is_newest_start_first(self) -> bool:
        """Whether starts fall from row to row, while last posts sometimes rise."""
        is_proven = self.shows_starts and self.start_falls and self.last_post_rises
        return bool(is_proven) and not self.start_rises and self.rows >= _ROWS_TO_TRUST_START_ORDER

    @property
    def refutes_start_order(self) -> bool:
        if self.shows_starts and self.start_falls:
            return True
        return self.id_falls > min(self.rows // 10, self.last_post_falls // 2)

    @property
    def is_by_start(self) -> bool:
        """Whether the rows are in order of start, oldest first.

        A board may ignore the sort key and obey only its direction. That looks much alike, but its
        last posts never fall.
        """
        if self.refutes_start_order or self.rows < _ROWS_TO_TRUST_RECENT_FIRST:
            return False
        is_proven = self.last_post_falls and self.last_post_rises
        return bool(is_proven or self.rows >= _ROWS_TO_TRUST_START_ORDER)


@dataclass
class ListingWalk:
    """How far the reading of a listing has come. It is stored between the listing's pages.

    `params` are added to every page's address. `asks_by_start` says that they ask for the threads
    in order of their start.
    """

    url: str
    params: dict[str, str] = field(default_factory=dict)
    asks_by_start: bool = False
    template: Template | None = None
    seek: Seek = field(default_factory=Seek)
    evidence: OrderEvidence = field(default_factory=OrderEvidence)
    # The last page read, and how far back a walk in last-post order has come.
    previous_page: int = 0
    previous_ids: list[str] = field(default_factory=list)
    tail: DatedRow | None = None
    repeats: int = 0
    cycle: PagingLoopDetector = field(default_factory=PagingLoopDetector)
    runaway: EndlessPagingDetector = field(default_factory=EndlessPagingDetector)
    passes: int = 0
    shifted: bool = False
    # By page, a thread whose start would prove that the page lies past the window.
    probes: Annotated[dict[str, list[str]], _STORED_AS_WITNESSES] = field(default_factory=dict)
    active: bool = True
    # How many threads the forum's row promised, a full page holds, and the walk has seen.
    promised: int | None = None
    page_size: int = 0
    listed: int = 0
    notices: int = 0
    marks_stickies: bool = False
    # A sum over the ids listed, to tell whether two walks saw the same threads.
    digest: int = 0
    # The last page by the latest sound pager, and the oldest last post at the foot of a page.
    promised_pages: int = 1
    oldest: float | None = None

    @property
    def seeks(self) -> bool:
        """Whether the listing is proven to be in order of start, so that it can be searched."""
        ordered = not self.evidence.shows_starts or self.seek.is_ordered(ORDER_TOLERANCE)
        return self.asks_by_start and self.evidence.is_by_start and ordered

    @property
    def is_missorted(self) -> bool:
        """Whether the rows are neither in the order asked for nor in the default order."""
        is_refuted = self.evidence.refutes_start_order or (self.shifted and not self.seeks)
        is_odd = is_refuted and self.evidence.last_post_rises
        return bool(self.asks_by_start and is_odd and self.seek.last_page > 1)

    @property
    def pages_read(self) -> int:
        return sum(last - first + 1 for first, last in self.seek.ranges)

    def in_default_order(self, params: dict[str, str]) -> "ListingWalk":
        """Return a new walk of this listing in its default order, which is safer to follow."""
        return ListingWalk(self.url, params, passes=self.passes + 1, promised=self.promised)

    def skip(self, number: int) -> None:
        """Go on past a page that could not be had."""
        self.seek.note(number)

    def observe(self, number: int, page: Page) -> bool:
        """Record page `number`. Return False if the listing ends sooner than its pager said."""
        ids = [row.id for row in page.rows if not row.sticky]
        self.repeats = self.repeats + 1 if ids and ids == self.previous_ids else 0
        is_stuck = max(self.repeats, self.cycle.count_repeats(number, ids)) > _MOST_REPEATS
        if number > 1 and (page.pager.number != number or not page.rows or is_stuck):
            self.seek.note(number)
            self.seek.last_page = number - 1
            is_gone = number > page.pager.last or (number == page.pager.last and not page.rows)
            return is_gone and number >= self.promised_pages  # Only the last can just vanish.
        self.template = page.pager.template or self.template
        self.evidence.shows_starts &= all(row.started for row in _ordinary_rows(page))
        dated = _dated_rows(page)
        self._record_extent(number, page, dated)
        self._record_order(number, page, dated)
        self.seek.note(number, self._mark_of(number, dated, page))
        self.previous_page, self.previous_ids = number, ids
        self.runaway.note(page.pager.last, [row.last_post.latest for row in dated], ids)
        if self.promised and self.listed < self.promised:
            self.runaway.stalls = 0  # Its forum has that many threads, in whatever order.
        return not self.runaway.is_endless

    def next_page(self, start: float, end: float, only_begun: bool = False) -> int | None:
        """Return the next page to read for threads of [start, end), or None when done."""
        if self.runaway.is_endless or (only_begun and self._has_passed_starts(start)):
            return None
        if self.seeks:
            return self.seek.next_page(start, end) or self._spot_check()
        return None if self._has_passed(start) else self.seek.first_unread()

    def next_page_for_replies(self, start: float, end: float) -> int | None:
        """Like `next_page`, but go on while the rows may be by start, which hides late replies."""
        if self.evidence.may_hide_replies and not self.runaway.is_endless:
            return self.seek.first_unread()
        return self.next_page(start, end)

    def has_reached(self, start: float) -> bool:
        """Return whether the listing went back past `start`, and so hides no later thread."""
        return self.oldest is not None and self.oldest < start

    def may_end_before(self, end: float) -> bool:
        """Return whether a listing with its oldest threads first was not seen to reach `end`."""
        has_passed = any(mark.is_past(end) for mark in self.seek.marks)
        return self.asks_by_start and not self.evidence.is_recent_first and not has_passed

    def holds_all_promised(self) -> bool:
        return self.promised is not None and self.promised <= self.listed

    def misplaced_ids(self, page: Page) -> set[str]:
        """Return the ids that are out of order in a listing by start, as after a thread's split."""
        if not self.asks_by_start or self.evidence.refutes_start_order:
            return set()
        ids = [row.id for row in _ordinary_rows(page)]
        return {each for pair in pairwise(ids) if _id_falls(*pair) for each in pair}

    def falls_short(self) -> bool:
        """Return whether the pages cannot hold the threads promised, allowing for counter drift."""
        room = self.seek.last_page * self.page_size
        return self.promised is not None and self.promised > 1.25 * room + 10

    def thread_to_probe(self, start: float, end: float) -> list[str] | None:
        """Return the id and URL of a thread to probe for its start, if the search needs one."""
        high = self.seek.bounds(start, end)[1]
        mark = next((mark for mark in self.seek.marks if mark.page == high), None)
        is_guess = mark and (mark.proven_last or 0) < end and high < self.seek.last_page
        return self.probes.get(str(high)) if self.seeks and is_guess else None

    def record_probe(self, thread_id: str, start: Span | None) -> None:
        """Record a probed thread's start. If it has none, stop using its page as a bound."""
        pages = [int(page) for page, (probed, _) in self.probes.items() if probed == thread_id]
        for page in pages:
            del self.probes[str(page)]
            self.seek.marks = [mark for mark in self.seek.marks if mark.page != page]
            if start:
                self.seek.note(page, PageTimes(page, start.latest, start.latest, start.earliest))

    def _spot_check(self) -> int | None:
        """Return a page outside the window that would show if the order is not what it seems."""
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

    def _record_order(self, number: int, page: Page, dated: list[DatedRow]) -> None:
        """Count how the page's rows are ordered, among themselves and after the page before."""
        follows = number == self.previous_page + 1
        seen = set(self.previous_ids) if follows else set()
        self.shifted |= any(row.id in seen for row in page.rows)
        fresh = [row for row in dated if row.id not in seen]
        if number == 1 and not self.asks_by_start:
            fresh = _below_unmarked_stickies(fresh)
        if not follows:
            self.tail = None
        if not fresh:
            return
        if self.tail:
            rises = self.evidence.last_post_rises
            self.evidence.count([self.tail, fresh[0]])
            self.shifted |= self.evidence.last_post_rises > rises
        self.evidence.rows += len(fresh)
        self.evidence.count(fresh)
        self.tail = fresh[-1]

    def _record_extent(self, number: int, page: Page, dated: list[DatedRow]) -> None:
        """Record how many threads the listing holds, and how far back it goes."""
        self.seek.last_page = self.promised_pages = page.pager.last
        self.page_size = max(self.page_size, len(page.rows))
        # Stickies can be repeated on every page.
        rows = [row for row in page.rows if number == 1 or not row.sticky]
        self.listed += sum(not row.moved for row in rows)
        self.marks_stickies |= any(row.sticky for row in rows)
        self.notices += sum(row.moved for row in rows)
        self.digest += sum(zlib.crc32(row.id.encode()) for row in rows)
        if dated:  # The upper half of a page may be unmarked stickies, which prove nothing.
            foot = min(row.last_post.latest for row in dated[len(dated) // 2 :])
            self.oldest = min(foot, self.oldest or foot)

    def _mark_of(self, number: int, dated: list[DatedRow], page: Page) -> PageTimes | None:
        """Return the times that a page shows. If they are unproven, note a thread to probe."""
        if not dated or not self.asks_by_start:
            return None
        latest = [(row.start or row.last_post).latest for row in dated]
        proven = max((row.start.earliest for row in dated if row.start), default=None)
        if (proven or 0) < min(latest):
            url = next(row.url for row in page.rows if row.id == dated[-1].id)
            kept = {str(mark.page) for mark in self.seek.marks}
            self.probes = {key: value for key, value in self.probes.items() if key in kept}
            self.probes[str(number)] = [dated[-1].id, url]
        return PageTimes(number, min(latest), max(min(latest[-3:]), proven or 0), proven)

    def _has_passed(self, start: float) -> bool:
        if self.tail is None:
            return False
        if self.previous_page == 1:  # It may be all unmarked stickies.
            return False
        if self.asks_by_start and not self.evidence.refutes_start_order:
            return False  # With rough dates, the oldest threads can seem to be the most recent.
        return (
            self.evidence.is_recent_first and self.tail.last_post.latest + ORDER_TOLERANCE < start
        )

    def _has_passed_starts(self, start: float) -> bool:
        began = self.tail and self.tail.start
        is_ordered = self.evidence.is_newest_start_first and not self.asks_by_start
        return bool(began and is_ordered and began.latest + ORDER_TOLERANCE < start)


def _below_unmarked_stickies(dated: list[DatedRow]) -> list[DatedRow]:
    """Drop the rows above page 1's newest last post. Some themes mark stickies by place alone."""
    newest = max(range(len(dated)), key=lambda at: dated[at].last_post.earliest, default=0)
    rest = dated[newest:]
    return rest if len(rest) >= max(_ROWS_TO_TRUST_RECENT_FIRST, len(dated) / 2) else dated
