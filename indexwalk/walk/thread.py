"""Choose the pages of one thread to read, and work out when the thread began."""

from dataclasses import dataclass, field
from itertools import pairwise

from indexwalk import post_order
from indexwalk.dates.stamp import ORDER_TOLERANCE
from indexwalk.page import Page, PagePost
from indexwalk.walk.paging import EndlessPagingDetector, PagingLoopDetector, Template
from indexwalk.walk.seek import PageTimes, Seek
from slicecore.window import Select, Selection, from_epoch

PlacedPost = tuple[int | None, PagePost]


@dataclass
class ThreadWalk:
    """How far the reading of a thread has come. It is stored between the thread's pages."""

    template: Template | None = None
    seek: Seek = field(default_factory=Seek)
    started: float | None = None
    head_id: str | None = None
    page_size: int = 0
    counts: dict[str, int] = field(default_factory=dict)
    previous_page: int = 0
    previous_end: str | None = None
    cycle: PagingLoopDetector = field(default_factory=PagingLoopDetector)
    runaway: EndlessPagingDetector = field(default_factory=EndlessPagingDetector)
    next_position: int = 0
    is_ordered: bool = True
    is_newest_first: bool = False
    runs_backwards: bool = False  # Also where the opening post stays above such replies.
    is_active: bool = False
    latest: float | None = None
    round: int = 0
    missed: list[int] = field(default_factory=list)

    @property
    def posts(self) -> int:
        return sum(self.counts.values())

    @property
    def is_whole(self) -> bool:
        return self.seek.first_unread() is None and not self.missed

    def skip(self, number: int) -> None:
        """Go on past a page that could not be fetched."""
        self.seek.note(number)
        self.missed = sorted({*self.missed, number})

    def is_asked_page(self, number: int, page: Page) -> bool:
        """Return whether the board sent page `number`. If not, end the thread before that page.

        Asked for a page past the end, boards send the last page again, or the first, or invented
        posts.
        """
        is_repeat = page.posts[-1].id == self.previous_end and number != self.previous_page
        is_repeat |= self.cycle.count_repeats(number, [page.posts[-1].id]) > 0
        is_sound = not is_repeat and not self.runaway.is_endless
        if number == 1 or (page.pager.number == number and is_sound):
            return True
        self.seek.note(number)
        self.seek.last_page = number - 1
        return False

    def observe(self, number: int, page: Page, selection: Selection) -> list[PlacedPost]:
        """Record a page, and return its new posts with their positions in the thread."""
        if number == 1:
            self._record_first_page(page)
        # Some boards repeat the opening post on every page.
        posts = [post for post in page.posts if number == 1 or post.id != self.head_id]
        self.template = page.pager.template or self.template
        self.seek.last_page = page.pager.last
        self._record_times(number, posts, selection)
        follows = number == self.previous_page + 1
        first = self.next_position if follows else (number - 1) * self.page_size
        self.previous_page, self.next_position = number, first + len(posts)
        self.previous_end = page.posts[-1].id
        self.counts[str(number)] = len(posts)
        self.missed = [page for page in self.missed if page != number]
        is_top_pinned = number == 1 and post_order.earliest(posts) is not posts[0]
        if is_top_pinned and not self.runs_backwards:
            posts = post_order.with_pinned_in_place(posts)
        return self.place(posts, first)

    def place(self, posts: list[PagePost], first: int) -> list[PlacedPost]:
        """Number the posts from `first`. If they run backwards, storage numbers them by date."""
        return [(None if self.runs_backwards else at, post) for at, post in enumerate(posts, first)]

    def opening_post(self, number: int, page: Page) -> PagePost | None:
        """Return the opening post and record its time, if it is on this page."""
        if number != (self.seek.last_page if self.is_newest_first else 1):
            return None
        first = post_order.earliest(page.posts[::-1] if self.is_newest_first else page.posts)
        self.started = post_order.time_of(first)
        return first

    def is_wanted(self, selection: Selection) -> bool:
        """Return whether the thread may be wanted, judging by its start alone."""
        return self.started is not None and selection.may_want(from_epoch(self.started))

    def next_page(self, selection: Selection) -> int | None:
        """Return the page to read next, or None when no unread page is needed."""
        window, horizon = selection.window, selection.horizon.timestamp()
        start, end = window.start.timestamp(), min(window.end.timestamp(), horizon)
        if self.started is None and self.is_newest_first:
            return self.seek.first_unread()
        if not self.is_wanted(selection):
            return None
        if not self.is_ordered:
            return self.seek.first_unread()
        seeks_activity = selection.mode == Select.ACTIVE and not self.is_active
        if selection.mode == Select.POSTS or seeks_activity:
            return self.seek.next_page(start, end)
        page = self.seek.first_unread()
        _, last_needed = self.seek.bounds(-float("inf"), horizon)
        return page if page and page <= last_needed else None

    def _record_first_page(self, page: Page) -> None:
        self.head_id, self.page_size = page.posts[0].id, len(page.posts)
        shown = post_order.shows_newest_first(page.posts)
        self.is_newest_first = bool(page.board_is_newest_first) if shown is None else shown
        self.runs_backwards = self.is_newest_first or post_order.runs_backwards(page.posts[1:])
        self.is_ordered &= not self.runs_backwards

    def _record_times(self, number: int, posts: list[PagePost], selection: Selection) -> None:
        moments = [post.created.utc for post in posts if post.created and post.created.utc]
        self.is_active |= any(m in selection.window and m < selection.horizon for m in moments)
        ends = [post.created.span.latest for post in posts if post.created and post.created.span]
        self.latest = max([*ends, self.latest or 0]) or None
        # The post at the very top may be pinned there, so it says nothing of the order.
        times = [moment.timestamp() for moment in moments[number == 1 :]]
        self.runaway.note(self.seek.last_page, times, [])
        falls = sum(two + ORDER_TOLERANCE < one for one, two in pairwise(times))
        self.seek.note(
            number, PageTimes(number, min(times), max(times), max(times)) if times else None
        )
        self.is_ordered &= not falls and self.seek.is_ordered(ORDER_TOLERANCE)
