"""Samples a board's pages, has its profile learnt from them, and verifies that on further ones."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Protocol

from indexwalk.learn.board import Learnt
from indexwalk.learn.sample import SamplePage
from indexwalk.learn.sampler import sample_pages
from indexwalk.page import Page
from indexwalk.reader import BoardReader, is_whole
from slicecore.urls import url_key

_REQUESTS = 14
_FURTHER_REQUESTS = 3
MOST_REQUESTS = _REQUESTS + _FURTHER_REQUESTS
_FILES = 20
_SEEDS_FROM_FILES = 12
_FURTHER_FILES = 50
_MOST_ODD_PAGES = 8


class PageSource(Protocol):
    """`is_on_disk` says that pages cost no requests."""

    is_live: bool
    is_on_disk: bool

    def sample_page(self, url: str) -> SamplePage | None:
        """Return a page unread, or None if it cannot be had."""

    def can_get(self, url: str) -> bool: ...

    def sample_addresses(self) -> list[str]:
        """Return addresses of the board that are known without a link, the most varied first."""


def learn(source: PageSource, reader: BoardReader, first: SamplePage) -> Learnt:
    """`first` is the page at which the board's profile was found wanting, or the first read."""
    known = (url for url in source.sample_addresses() if url_key(url) not in first.keys)
    others = islice(_fetched(source, known), _SEEDS_FROM_FILES if source.is_on_disk else 3)
    most = _FILES if source.is_on_disk else _REQUESTS
    pages = sample_pages(chain([first], others), source.sample_page, source.can_get, most)
    learner = reader.learner(pages, numbers_rows=source.is_live)
    learnt = learner.learn()

    seen = {key for page in pages for key in page.keys}
    listed = learner.listed_threads(learnt)
    urls = dict.fromkeys([*listed[:_FURTHER_FILES], *known] if source.is_on_disk else listed)
    unseen = (url for url in urls if url_key(url) not in seen and source.can_get(url))
    further: list[SamplePage] = []
    odd: list[SamplePage] = []
    most = _FURTHER_FILES if source.is_on_disk else _FURTHER_REQUESTS
    for page in _fetched(source, islice(unseen, most)):
        content = learner.read(learnt, page)
        is_odd = not is_whole(content) or bool(content.unread and not page.is_cut)
        is_odd |= source.is_on_disk and _has_guests(content)
        if is_odd and learner.is_thread(learnt, content):
            odd += [page][: _MOST_ODD_PAGES - len(odd)]
        elif len(further) < _FURTHER_REQUESTS:
            further.append(page)
    checked = learner.verified(learnt, [*pages, *further, *odd])
    if not odd and (checked.verdict.passed or not learnt.verdict.passed):
        return checked
    again = reader.learner([*pages, *further, *odd], numbers_rows=source.is_live).learn()
    again.verdict.tried += learnt.verdict.tried
    return max(again, checked, key=lambda each: each.verdict.rank)


def _has_guests(page: Page) -> bool:
    """Rules that were learnt from members' posts alone can misname a guest."""
    return len({post.author_url is None for post in page.posts}) > 1


def _fetched(source: PageSource, urls: Iterator[str]) -> Iterator[SamplePage]:
    return filter(None, map(source.sample_page, urls))
