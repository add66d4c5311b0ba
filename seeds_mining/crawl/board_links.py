"""Choose which of a board page's links are worth a request, with one link for each page."""

import re
from collections.abc import Iterator

from indexwalk.engine import Document, Engine, ListingOptions
from indexwalk.page import Kind, Page, Row
from indexwalk.urls.boards import board_key, locate
from indexwalk.urls.places import (
    guess_place,
    is_other_view,
    leads_to_a_post,
    role_by_words,
    url_profile,
    without_view_options,
)
from seeds_mining.crawl.frontier import BoardArgs, CrawlLink
from seeds_mining.crawl.goal import links_in
from slicecore.urls import site_of, url_key, with_params
from slicecore.window import ZONE_MARGIN, Selection, from_epoch

_PROMISES = {Kind.THREAD: 0.7, Kind.INDEX: 0.5, None: 0.2}


class BoardLinks:
    """Gives links their keys. Ids on boards other than the first, `home`, get a prefix."""

    def __init__(self, engine: Engine | None, home: str, selection: Selection) -> None:
        self._engine, self._home, self._selection = engine, home, selection

    def place(self, url: str) -> tuple[Kind, str] | None:
        return (self._engine and self._engine.locate(url)) or guess_place(url)

    def prefix(self, url: str) -> str:
        board = board_of(url)
        # An address of no known shape is taken for the first board's, if it is on that site.
        is_home = board == self._home or (
            board == self._home.partition("/")[0] and not has_known_shape(url)
        )
        return "" if is_home else f"{board}:"

    def key(self, url: str, kind: Kind, own_id: str, page: int = 1) -> str:
        return f"{self.prefix(url)}{kind}:{own_id}:{page}"

    def may_want(self, row: Row) -> bool:
        started, last = (each and each.span for each in (row.started, row.last_post))
        if row.moved:
            return True
        last_post = from_epoch(last.latest) + ZONE_MARGIN if last else None
        if not started:
            return self._selection.may_want(None, last_post)
        earliest = from_epoch(started.earliest) - ZONE_MARGIN
        likeliest = max(earliest, self._selection.window.start)
        is_possible = likeliest <= from_epoch(started.latest) + ZONE_MARGIN
        return self._selection.may_want(likeliest if is_possible else earliest, last_post)

    def of_page(self, html: str, page: Page, own_id: str | None) -> list[CrawlLink]:
        """Return one link for each page linked. A thread's further pages are left to its walk."""
        own = self.key(page.url, page.kind, own_id) if own_id else None
        chosen: dict[str, CrawlLink] = {}
        for link, _ in links_in(Document(html, page.url)):
            if not self._identify(link):
                continue
            if link.key == own and page.kind == Kind.INDEX and not page.pager.template:
                link.key = url_key(link.url)  # It may be a way on that the pager missed.
            # Of the links to a thread or a forum, the shortest is the one to its first page.
            if link.key not in chosen or len(link.url) < len(chosen[link.key].url):
                chosen[link.key] = link
        for link in self._known_links(page, own_id):
            seen = chosen.get(link.key, link)
            link.anchor, link.around = link.anchor or seen.anchor, seen.around
            chosen[link.key] = link
        for link in chosen.values():
            if link.key.startswith(f"{self.prefix(link.url)}{Kind.INDEX}:"):
                link.url = self.of_any_age(link.url)
        return list(chosen.values())

    def of_any_age(self, url: str) -> str:
        """Return a listing's address that asks for old threads too, which some boards hide."""
        options = self._engine.options if self._engine else ListingOptions()
        options = options if options.any_age else ListingOptions(**url_profile(url).options)
        is_asked = all(f"{name}={value}" in url for name, value in options.any_age.items())
        return url if is_asked else with_params(url, options.any_age, options.separator)

    def _identify(self, link: CrawlLink) -> bool:
        """Set the link's key and promise. Return False if it is not worth a request."""
        link.url = without_view_options(link.url)
        role = role_by_words(link.url)
        if role == Kind.OTHER or leads_to_a_post(link.url) or is_other_view(link.url):
            return False
        place = self.place(link.url)
        if not place and role == Kind.THREAD and re.search(r"[?&]p=\d", link.url):
            return False
        link.key = self.key(link.url, *place) if place else url_key(link.url)
        is_title = link.anchor.count(" ") > 1
        link.promise = _PROMISES.get(place[0] if place else role, 0.0) + 0.1 * is_title
        if place and place[0] == Kind.THREAD:
            link.args = BoardArgs(thread=place[1])
        return True

    def _known_links(self, page: Page, own_id: str | None) -> Iterator[CrawlLink]:
        for row in page.rows:
            key = self.key(row.url, Kind.THREAD, row.id)
            args = BoardArgs(
                thread=row.id,
                title=None if row.title.endswith(("...", "…")) else row.title,
                replies=None if row.moved else row.replies,
                listed_in=own_id if self.place(page.url) and not row.moved else None,
            )
            yield CrawlLink(
                row.url, key, row.title[:100], promise=1, is_vouched_for=True, args=args
            )
        for forum in page.forums:
            key = self.key(forum.url, Kind.INDEX, forum.id)
            yield CrawlLink(forum.url, key, forum.name[:100], promise=0.6, is_vouched_for=True)
        if page.kind == Kind.INDEX and own_id and (template := page.pager.template):
            for number in (page.pager.number + 1, page.pager.number - 1):
                if 1 <= number <= page.pager.last:
                    key = self.key(page.url, Kind.INDEX, own_id, number)
                    url, args = template.url(number), BoardArgs(forum=own_id)
                    is_sure = bool(page.rows)
                    yield CrawlLink(
                        url, key, str(number), promise=0.6, is_vouched_for=is_sure, args=args
                    )


def has_known_shape(url: str) -> bool:
    place = locate(url)
    return bool(place and place.engine)


def board_of(url: str) -> str:
    """Return the board's key if the address has a known engine's shape, and else the site."""
    return board_key(url).rstrip("/") if has_known_shape(url) else site_of(url)
