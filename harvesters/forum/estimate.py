"""Estimates a board's harvest from a few listing pages.

In last-post order, the rows between the window's two edges are the threads that ended in it.
About as many began in it, and the search for the edges costs a few pages per forum.
"""

import random
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import ceil, inf, log2, sqrt
from statistics import fmean, pstdev

from harvesters.forum.board import FetchedPage, LiveBoard
from harvesters.kit.estimates import STORED_BYTES_PER_POST
from indexwalk.page import ForumLink, Kind, Page, Row
from indexwalk.records import last_post_of
from slicecore.adapter import Estimate
from slicecore.errors import Missed
from slicecore.urls import host_of, with_params
from slicecore.window import Select

_FEWEST_REQUESTS = 36
_SHARE_OF_HARVEST = 0.12
_PROBES_PER_EDGE = 5
_ORDER_BIAS = 0.15  # Threads that end in a window only stand in for those that begin in it.
_ACTIVE_PER_STARTED = 1.15
_USUAL_POSTS_PER_PAGE = 15


@dataclass
class _SampledListing:
    """The pages of one forum that were sampled, as the last-post times of their rows."""

    first: Page
    times: dict[int, list[float]] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)

    def add(self, number: int, page: Page) -> None:
        rows = [row for row in page.rows if last_post_of(row) and not row.sticky]
        self.rows += rows
        self.times[number] = sorted((_last_post(row) for row in rows), reverse=True)

    @property
    def page_size(self) -> int:
        return max(1, *map(len, self.times.values()))

    def newer_than(self, moment: float) -> tuple[float, int | None]:
        """Return about how many rows are newer, and which page, if any, would tell better."""
        newer_count, newer_time = 0.0, inf
        older: tuple[float, float] | None = None
        for rank, time in self._ranked_times():
            if time >= moment:
                newer_count, newer_time = rank + 1.0, time
            elif older is None:
                older = (rank, time)
        if older is None:
            last_page = self.first.pager.last
            return newer_count, None if last_page in self.times else last_page
        older_rank, older_time = older
        unseen = older_rank - newer_count
        if unseen < 1 or newer_time == inf:
            return older_rank, None
        count = newer_count + unseen * (newer_time - moment) / (newer_time - older_time)
        number = int(count // self.page_size) + 1
        is_close = unseen <= self.page_size or number in self.times
        return count, None if is_close else number

    def _ranked_times(self) -> Iterator[tuple[int, float]]:
        for number, times in sorted(self.times.items()):
            yield from enumerate(times, (number - 1) * self.page_size)


class _Survey:
    """Samples a board's listings, and adds up what they hold of the window."""

    def __init__(self, board: LiveBoard, entry: FetchedPage) -> None:
        self.board = board
        self.fetched = 1
        self.forums_read = 0
        self.threads = 0.0
        self.listing_pages = 0.0
        self.sample: list[Row] = []
        self.notes: list[str] = []
        self._page_bytes = [len(zlib.compress(entry.response.body))]

    def fetch(self, url: str) -> Page:
        self.fetched += 1
        page, response, *_ = self.board.fetch(url)
        self._page_bytes.append(len(zlib.compress(response.body)))
        self.board.http.replies.clear()  # An estimate captures nothing.
        return page

    def fetch_listing(self, url: str) -> Page:
        asked = with_params(url, self.board.options.any_age, self.board.options.separator)
        return self.fetch(asked if self.board.can_get(asked) else url)

    @property
    def page_bytes(self) -> float:
        return fmean(self._page_bytes)

    def read_forums(self, forums: list[ForumLink]) -> int:
        """Read forums in random order while the budget lasts. Return how many are left."""
        known, rng = {forum.id for forum in forums}, random.Random(0)
        while forums and self.fetched + 2 * _PROBES_PER_EDGE < self._budget(len(forums)):
            forum = forums.pop(rng.randrange(len(forums)))
            for found in self._read_forum(forum):
                if found.id not in known:
                    known.add(found.id)
                    forums.append(found)
        return len(forums)

    def _budget(self, forums_left: int) -> float:
        scale = 1 + forums_left / max(self.forums_read, 1)
        harvest_requests = scale * (self.threads + self.listing_pages)
        return max(_FEWEST_REQUESTS, _SHARE_OF_HARVEST * harvest_requests)

    def _read_forum(self, forum: ForumLink) -> Iterator[ForumLink]:
        if self.board.settings.excludes(forum):
            return
        try:
            page = self.fetch_listing(forum.url)
            yield from page.forums
            self.forums_read += 1
            self.listing_pages += 1
            if self.board.settings.includes([*page.trail, forum]):
                self._measure(page)
        except Missed as missed:
            self.notes.append(f"Not counted: {missed}")

    def _measure(self, first: Page) -> None:
        window, listing = self.board.selection.window, _SampledListing(first)
        listing.add(1, first)
        start, end = window.start.timestamp(), window.end.timestamp()
        since_start, since_end = self._rank(listing, start), self._rank(listing, end)
        inside = max(since_start - since_end, 0)
        stickies = sum(row.sticky and start <= _began(row) < end for row in first.rows)
        self.threads += inside + stickies
        self.sample += listing.rows
        if self.board.options.by_start and self.board.selection.mode == Select.STARTED:
            seek_pages = log2(first.pager.last) / 2
            self.listing_pages += inside / listing.page_size + seek_pages
        else:
            self.listing_pages += since_start / listing.page_size

    def _rank(self, listing: _SampledListing, moment: float) -> float:
        template = listing.first.pager.template
        for _ in range(_PROBES_PER_EDGE):
            number = listing.newer_than(moment)[1]
            if number is None or template is None:
                break
            listing.add(number, self.fetch_listing(template.url(number)))
        return listing.newer_than(moment)[0]


def estimate(board: LiveBoard, entry: FetchedPage) -> Estimate:
    survey, page = _Survey(board, entry), entry.page
    host = host_of(page.url)
    if page.kind == Kind.THREAD:
        posts, pages = len(page.posts) * page.pager.last, page.pager.last
        return Estimate(1, posts, pages + 1, bytes=_disk(survey, pages, posts), host=host)
    own = [ForumLink(page.id or "", page.title or "", page.url)]
    left = survey.read_forums(own if page.kind == Kind.INDEX else list(page.forums))
    if not survey.forums_read or (survey.notes and not survey.sample):
        return Estimate(host=host, notes=survey.notes)
    if left:
        survey.notes.append(f"{survey.forums_read} forums were sampled, and stand for {left} more.")
    return _extrapolate(survey, host, left)


def _extrapolate(survey: _Survey, host: str, forums_left: int) -> Estimate:
    scale = 1 + forums_left / survey.forums_read
    is_started = survey.board.selection.mode == Select.STARTED
    threads = survey.threads * scale * (1 if is_started else _ACTIVE_PER_STARTED)
    sizes = [row.replies + 1 for row in survey.sample if row.replies is not None] or [1]
    per_page = _posts_per_page(survey)
    posts = threads * fmean(sizes)
    if survey.board.selection.mode == Select.POSTS:
        posts /= _ACTIVE_PER_STARTED
    thread_pages = threads * fmean(ceil(size / per_page) for size in sizes)
    requests = thread_pages + survey.listing_pages * scale + 2
    # Forums differ widely in size, so those left out weigh heavily on the range.
    doubt = _ORDER_BIAS + 1 / sqrt(threads + 1) + 2 * (1 - 1 / scale) / sqrt(survey.forums_read)
    size_doubt = 2 * pstdev(sizes) / fmean(sizes) / sqrt(min(len(sizes), threads + 1))
    ranges = {
        "threads": _around(threads, doubt),
        "posts": _around(posts, doubt + size_doubt),
        "requests": _around(requests, doubt + (0 if is_started else 0.3)),
    }
    disk = _disk(survey, requests, posts)
    return Estimate(
        round(threads), round(posts), round(requests), None, disk, host, ranges, survey.notes
    )


def _posts_per_page(survey: _Survey) -> int:
    """Count the posts on the first page of the longest thread seen."""
    longest = max(survey.sample, key=lambda row: row.replies or 0, default=None)
    try:
        return max(len(survey.fetch(longest.url).posts), 1) if longest else _USUAL_POSTS_PER_PAGE
    except Missed as missed:
        survey.notes.append(f"A thread could not be read: {missed}")
        return _USUAL_POSTS_PER_PAGE


def _disk(survey: _Survey, pages: float, posts: float) -> int:
    return round(pages * survey.page_bytes + posts * STORED_BYTES_PER_POST)


def _around(value: float, doubt: float) -> tuple[int, int]:
    return round(value / (1 + doubt)), round(value * (1 + doubt))


def _last_post(row: Row) -> float:
    return row.last_post.span.earliest if row.last_post and row.last_post.span else 0


def _began(row: Row) -> float:
    return row.started.span.earliest if row.started and row.started.span else _last_post(row)
