"""Turns one page of a crawled board into records, and into the links to follow."""

from collections.abc import Iterator
from dataclasses import replace

from indexwalk import records
from indexwalk.engine import Document
from indexwalk.extract.profile import GENERIC
from indexwalk.page import Kind, Page
from indexwalk.walk.thread import ThreadWalk
from seeds_mining.crawl.board_links import BoardLinks
from seeds_mining.crawl.frontier import BoardArgs, CrawlLink, Frontier, digest
from seeds_mining.crawl.goal import Visit
from seeds_mining.crawl.thread_pages import is_thread_page
from slicecore.http.messages import Response
from slicecore.records import Author, Forum, Gap, Post, Reason, Record, Thread
from slicecore.state import State
from slicecore.urls import url_key
from slicecore.window import Selection

_PERHAPS = "perhaps "
UNSETTLED = "unsettled:"


class BoardVisit:
    """Collects the records and links of one fetched page."""

    def __init__(
        self,
        link: CrawlLink,
        page: Page,
        response: Response,
        links: BoardLinks,
        state: State,
        selection: Selection,
    ) -> None:
        self._link = link
        self._page = page
        self._response = response
        self._links = links
        self._state = state
        self._selection = selection
        self._frontier = Frontier(state)
        self._visit = Visit()
        self._prefix = links.prefix(page.url)

    def visit(self, html: str) -> Visit:
        link, page, visit = self._link, self._page, self._visit
        self._close(url_key(page.url))
        own_id = self._own_id()
        if self._is_thread(html):
            self._state.set("has threads", True)
            self._thread(own_id or digest(url_key(page.pager.first_url or page.url)))
        elif page.kind in (Kind.INDEX, Kind.ENTRY):
            own_id = own_id or url_key(page.pager.first_url or page.url)
            self._listing(own_id)
        elif link.is_vouched_for or (link.args.thread and _looks_like_thread(html, page)):
            reason = page.problem or Reason.NOT_UNDERSTOOD
            visit.records.append(
                Gap(reason, link.url, "it was not recognised as a thread or a listing")
            )
        visit.links += self._new_links(self._links.of_page(html, page, own_id))
        return visit

    def _new_links(self, links: list[CrawlLink]) -> Iterator[CrawlLink]:
        """A link that only seems to lead to a page must not shut out one that is known to."""
        known = self._frontier.known(link.key for link in links)
        for link in links:
            if link.key in known:
                continue
            if link.is_vouched_for:
                self._frontier.close(_PERHAPS + link.key)
                yield link
            else:
                yield replace(link, key=_PERHAPS + link.key)

    def _close(self, key: str) -> None:
        self._frontier.close(key)
        self._frontier.close(_PERHAPS + key)

    def _own_id(self) -> str | None:
        args, page = self._link.args, self._page
        place = self._links.place(page.url)
        by_address = place[1] if place and place[0] == page.kind else None
        if page.kind != Kind.THREAD:
            return args.forum or by_address or page.id
        return args.thread if args.page else page.id or args.thread or by_address

    def _is_thread(self, html: str) -> bool:
        """Comments under an article read as posts too, so a page needs more than that."""
        page = self._page
        is_known = bool(self._link.args.thread) or page.engine != GENERIC
        has_posts = page.kind == Kind.THREAD and bool(page.posts)
        return has_posts and (is_known or _looks_like_thread(html, page))

    def _listing(self, forum_id: str) -> None:
        page, links = self._page, self._links
        own = links.key(page.url, Kind.INDEX, forum_id, page.pager.number)
        if page.kind == Kind.ENTRY or links.of_any_age(page.url) == page.url:
            self._close(own)
        else:
            url, args = links.of_any_age(page.url), BoardArgs(forum=forum_id)
            self._visit.links.append(
                CrawlLink(url, own, promise=0.6, is_vouched_for=True, args=args)
            )
        self._visit.records += records.unread_parts(page)
        for forum in page.forums:
            own_id = links.prefix(forum.url) + forum.id
            self._visit.records.append(Forum(own_id, forum.name, url=forum.url))
        # A listing that only repeats itself, page after page, is a trap.
        rows = f"rows:{digest(' '.join(row.url for row in page.rows))}"
        first_seen = self._state.get(rows, page.pager.number)
        self._state.set(rows, first_seen)
        if page.rows and first_seen < page.pager.number:
            page.pager.last = page.pager.number
        rows_by_key = {links.key(row.url, Kind.THREAD, row.id): row for row in page.rows}
        known = self._frontier.known(rows_by_key)
        for key, row in rows_by_key.items():
            if links.may_want(row):
                self._visit.leads_on |= key not in known
            else:
                self._close(key)
            self._state.set("has threads", True)

    def _thread(self, thread_id: str) -> None:
        link, page = self._link, self._page
        number = link.args.page or 1
        key = f"thread:{self._prefix}{thread_id}"
        walk = self._state.load(key, ThreadWalk)
        if number == 1 and walk:
            return
        if number == 1 and page.pager.number > 1 and not link.args.page:
            self._start_over(thread_id)
        elif number == 1 and records.awaits_other_pages(page) and not link.args.is_again:
            self._state.set(f"{UNSETTLED}{digest(key)}", link.packed())
        else:
            walk = walk or ThreadWalk()
            self._read(thread_id, number, walk)
            self._go_on(thread_id, walk)
            self._state.save(key, walk)
            # A thread is read once, so another try would only clear its gaps.
            for gap in (each for each in self._visit.records if isinstance(each, Gap)):
                gap.retry = False

    def _start_over(self, thread_id: str) -> None:
        if url := records.first_page_url(self._page):
            self._visit.links.append(self._page_link(thread_id, 1, url))
        else:
            detail = "its first page cannot be found"
            self._visit.records.append(Gap(Reason.NOT_UNDERSTOOD, self._page.url, detail))

    def _read(self, thread_id: str, number: int, walk: ThreadWalk) -> None:
        page, visit = self._page, self._visit
        self._close(self._links.key(page.url, Kind.THREAD, thread_id))
        is_new = self._frontier.close(_digest_of_posts(page))
        if not is_new and not self._link.is_vouched_for:
            return  # The same posts under another address.
        if not walk.is_asked_page(number, page):
            visit.records += records.wrong_page(page.url, walk, number, page)
            return
        thread = self._known_thread(thread_id)
        placed = walk.observe(number, page, self._selection)
        opening = walk.opening_post(number, page)
        visit.records += records.unread_parts(page)
        found = records.page_records(thread, page, self._response, placed, opening)
        visit.records += map(self._prefixed, found)
        if walk.is_wanted(self._selection):
            visit.find = {"url": page.url, "title": thread.title or page.title, "page": number}

    def _known_thread(self, thread_id: str) -> records.KnownThread:
        page, args = self._page, self._link.args
        # A crawl may have no record of the listing's forum, so it always takes one from the trail.
        forum_id = None if page.trail else args.listed_in
        url = args.first_url or page.url
        return records.KnownThread(thread_id, url, args.title or "", forum_id)

    def _go_on(self, thread_id: str, walk: ThreadWalk) -> None:
        """Link to the thread's next page, or check its length if there is none."""
        args, visit = self._link.args, self._visit
        number = walk.next_page(self._selection) if walk.counts else None
        first_url = args.first_url or self._page.url
        shortfall = records.shortfall(first_url, walk, args.replies)
        if number and walk.template:
            visit.links.append(self._page_link(thread_id, number, walk.template.url(number)))
        elif number:
            visit.records.append(records.unreachable_pages(self._page.url))
        elif shortfall and walk.is_wanted(self._selection):
            visit.records.append(shortfall)

    def _page_link(self, thread_id: str, number: int, url: str) -> CrawlLink:
        first_url = self._link.args.first_url or (url if number == 1 else self._page.url)
        args = replace(
            self._link.args, thread=thread_id, page=number, first_url=first_url, starts_sample=False
        )
        key = f"walk {self._links.key(url, Kind.THREAD, thread_id, number)}"
        return CrawlLink(
            url, key, str(number), promise=1, is_urgent=True, is_vouched_for=True, args=args
        )

    def _prefixed(self, record: Forum | Thread | Post | Author | Gap) -> Record:
        """Put the board's prefix before each id, since one site can hold several boards."""
        if isinstance(record, Thread):
            record.forum_id = record.forum_id and self._prefix + record.forum_id
        if isinstance(record, Post):
            record.thread_id = self._prefix + record.thread_id
            record.author_id = record.author_id and self._prefix + record.author_id
        if not isinstance(record, Gap):
            record.id = self._prefix + record.id
        return record


def _looks_like_thread(html: str, page: Page) -> bool:
    return is_thread_page(Document(html, page.url))


def _digest_of_posts(page: Page) -> str:
    posts = (f"{p.author} {p.created and p.created.at} {p.body.text}" for p in page.posts)
    return digest(" ".join(posts))
