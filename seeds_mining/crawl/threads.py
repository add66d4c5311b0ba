"""`--goal threads`: the threads of one site, stored as posts."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace

from indexwalk import learning, records
from indexwalk.dates.reader import DateHabits
from indexwalk.page import Kind, Page
from indexwalk.reader import BoardReader
from indexwalk.urls.shapes import family_of
from seeds_mining.crawl.board_links import BoardLinks, board_of, has_known_shape
from seeds_mining.crawl.board_sample import learn_profile
from seeds_mining.crawl.board_visit import UNSETTLED, BoardVisit
from seeds_mining.crawl.frontier import PAGES, CrawlLink, Frontier
from seeds_mining.crawl.goal import Goal, Visit, fetch_page
from seeds_mining.crawl.settings import CrawlSettings
from slicecore.adapter import Context
from slicecore.http.messages import Response
from slicecore.records import Gap, Note, Reason, Record
from slicecore.state import State
from slicecore.urls import site_of
from slicecore.window import Selection

_MOST_SAMPLES = 2  # The first may be of a site's home page, and miss its board.
_NO_PROMISE = (
    "A crawl follows the links that it sees, so it cannot show that it found every thread. "
    "For all the threads of a window, use `threadslice harvest`."
)


class ThreadsGoal(Goal):
    """Reads each thread to its end before any other page, so a budget cuts at most one short."""

    wants_every_page = True

    def __init__(self, settings: CrawlSettings, selection: Selection) -> None:
        super().__init__(settings)
        self._selection = selection

    def pattern(self, url: str) -> str:
        return f"{site_of(url)} {family_of(url)}"

    def requests_for(self, link: CrawlLink) -> int:
        return self.requests_per_link + learning.MOST_REQUESTS * link.args.starts_sample

    def visit(self, link: CrawlLink, ctx: Context) -> Visit:
        response, state = fetch_page(link, ctx), ctx.state
        sites = self.own_sites(link, response, state)
        if site_of(response.url) not in sites:
            return Visit()
        html, reader = response.text(), self._reader(state, response.url)
        if self._needs_profile(reader, link, response, state):
            if not link.args.starts_sample:
                return _put_off_for_a_sample(link, response, ctx)
            if learn_profile(reader, response, ctx.http):
                state.set(_samples_key(response), state.get(_samples_key(response), 0) + 1)
        page = reader.read(html, response.url, response.written_at)
        state.save(f"reader:{site_of(response.url)}", reader)
        links = BoardLinks(reader.engine, _home(state, page), self._selection)
        visit = BoardVisit(link, page, response, links, state, self._selection).visit(html)
        visit.links = [each for each in visit.links if site_of(each.url) in sites]
        if not visit.records and not page.rows and page.kind != Kind.THREAD:
            ctx.http.replies.clear()  # It may be a member's profile, which `forget` would miss.
        if visit.find and (note := records.zone_note(reader.dates)):
            visit.records.append(Note("zone", note))
        return visit

    def _needs_profile(
        self, reader: BoardReader, link: CrawlLink, response: Response, state: State
    ) -> bool:
        """Return whether no profile reads a page that starts the crawl, or looks like a board's."""
        has_learnt = reader.verdict and reader.verdict.is_usable
        if has_learnt or state.get(_samples_key(response), 0) >= _MOST_SAMPLES:
            return False
        html, url = response.text(), response.url
        if not reader.is_defeated_by(html, url):
            return False
        return link.depth == 0 or deepcopy(reader).read(html, url).kind != Kind.OTHER

    def more_links(self, state: State) -> list[CrawlLink]:
        """Return the threads with ambiguous dates, once the order is known or no page is left."""
        again = []
        for key, packed in state.scan(UNSETTLED):
            link = CrawlLink.unpacked(packed)
            if not self._reader(state, link.url).dates.order and Frontier(state).first(PAGES):
                break
            link.key, link.args = f"again {link.key}", replace(link.args, is_again=True)
            again.append(link)
            state.set(key, None)
        return again

    def unfinished(self, state: State) -> Iterator[Record]:
        yield Note("crawl", _NO_PROMISE)
        for link in Frontier(state).waiting(PAGES):
            if not link.is_urgent:
                break
            if (link.args.page or 1) > 1:
                yield Gap(Reason.FEWER_POSTS, link.url, "the budget ended within this thread")
        for _, packed in state.scan(UNSETTLED):
            yield Gap(
                Reason.UNREADABLE_DATE,
                CrawlLink.unpacked(packed).url,
                "day and month may be either way round",
            )
        for url in self.settings.urls:
            reader = self._reader(state, url)
            if state.get("has threads") and (doubt := reader.doubt()):
                yield Gap(Reason.CHECK_FAILED, url, doubt)
        if not state.get("has threads") and not Frontier(state).first(PAGES):
            advice = "no thread was found: see what `threadslice inspect` makes of one"
            yield Gap(Reason.NOT_UNDERSTOOD, self.settings.urls[0], advice)

    def _reader(self, state: State, url: str) -> BoardReader:
        zone = self.settings.timezone
        dates = DateHabits(zone=zone, zone_from="config" if zone else None)
        known = state.load(f"reader:{site_of(url)}", BoardReader)
        return known or BoardReader(only=self.settings.engine, dates=dates)


def _samples_key(response: Response) -> str:
    return f"samples:{site_of(response.url)}"


def _put_off_for_a_sample(link: CrawlLink, response: Response, ctx: Context) -> Visit:
    """Queue the link again, so that the requests of a sample are reserved for it."""
    ctx.http.replies.remove(response)
    ctx.http.session.kept.add(ctx.http.settings.name, response)
    Frontier(ctx.state).put(replace(link, args=replace(link.args, starts_sample=True)))
    return Visit()


def _home(state: State, page: Page) -> str:
    """Return the first board that the crawl met, or its site until an address shows the board."""
    url = next((each.url for each in page.rows or page.forums), page.url)
    home = state.get("home")
    if page.kind != Kind.OTHER and home in (None, site_of(url)) and not state.get("is home sure"):
        state.set("home", home := board_of(url))
        state.set("is home sure", bool(page.rows or page.posts) or has_known_shape(url))
    return str(home or board_of(page.url))
