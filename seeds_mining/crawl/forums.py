"""`--goal forums`: from forums to the pages that link to them, and from those to more forums."""

import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import parse_qsl, urljoin, urlsplit

from indexwalk.engine import Document
from indexwalk.urls.boards import board_key, board_url, forum_folder, locate
from seeds_mining.crawl.backlinks import Backlink, Backlinks, indexed
from seeds_mining.crawl.frontier import CrawlLink, Frontier, digest
from seeds_mining.crawl.goal import Goal, IndexTask, Visit, fetch_page, links_in, page_address
from seeds_mining.crawl.settings import CRAWL, CrawlSettings
from seeds_mining.crawl.words import spelled_out
from seeds_mining.detector import site
from seeds_mining.detector.features import FORUM_WORD
from seeds_mining.detector.page import GENERIC, judge
from slicecore.adapter import LOCAL, Context, Output, Task
from slicecore.errors import Missed, UsageError
from slicecore.files import READ_ERRORS, files_digest
from slicecore.http.live import PRIVATE
from slicecore.records import Note, Record, Seed
from slicecore.state import State
from slicecore.urls import site_of, url_key

HUBS, SITES = "hubs", "sites"
_AWAITING = "awaits graph:"
_FORUM_TALK = re.compile(rf"{FORUM_WORD}|forum|board|communit|discuss")
# The scripts by which link directories count clicks.
_EXIT = re.compile(
    r"/(?:out|go|goto|jump|visit|click|away|redir|redirect)(?:\.\w{2,4}\?|/?\?|/[^/]+/?$)", re.I
)
_FOLDER = re.compile(r"https?://[^/]+/[^/?]+/(?:index\.\w+)?")


class ForumsGoal(Goal):
    """Alternates between hubs, which are pages that link to forums, and the sites they link to.

    A start page that is no forum, or has no backlinks, is read as a hub.
    """

    turns = (SITES, SITES, HUBS)
    requests_per_link = site.MOST_REQUESTS + 1

    def __init__(self, settings: CrawlSettings, backlinks: Backlinks) -> None:
        super().__init__(settings)
        self._backlinks = backlinks
        self._graph_digest = files_digest(backlinks.vertices + backlinks.edges)
        self._detector = site.Detector(site.DetectSettings(name=settings.name), ())

    def pattern(self, url: str) -> str:
        return site_of(url)

    def first_links(self) -> list[CrawlLink]:
        return [
            CrawlLink(url, _site_key(url), lane=SITES, is_urgent=True) for url in self.settings.urls
        ]

    def first_tasks(self) -> Iterator[Task]:
        for name in self._backlinks.readers:
            yield Task.of(IndexTask(name), f"index {name}", LOCAL)

    def prepare(self, args: IndexTask, ctx: Context) -> Iterator[Output]:
        yield from self._backlinks.index(args.name, ctx.state, ctx.checkpoint or 0)
        # The forums of an earlier run may have backlinks in a file that is new.
        for _, url in list(ctx.state.scan("forum:")):
            Frontier(ctx.state).add(_hubs(indexed(ctx.state, url)))

    def visit(self, link: CrawlLink, ctx: Context) -> Visit:
        return self._hub(link, ctx) if link.lane == HUBS else self._site(link, ctx)

    def more_links(self, state: State) -> list[CrawlLink]:
        """Return hubs from the host graph. Reading it is slow, so this waits for many forums."""
        frontier = Frontier(state)
        if not self._backlinks.edges or frontier.first(HUBS):
            return []
        if state.get("graph") != self._graph_digest:  # It is new, or has been mended.
            state.set("graph", self._graph_digest)
            for _, url in list(state.scan("forum:")):
                _await_graph(url, state)
        hosts, done = dict(state.scan(_AWAITING)), state.get("looked up", 0)
        if not hosts or (len(hosts) < done / 2 and frontier.first(SITES)):
            return []
        for key in hosts:
            state.set(key, None)
        state.set("looked up", done + len(hosts))
        try:
            return _hubs(list(self._backlinks.in_graph(list(hosts.values()), state)))
        except READ_ERRORS as error:
            raise UsageError(
                f"The host graph cannot be read: {error}. If it is damaged, get it again."
            ) from None

    def unfinished(self, state: State) -> Iterator[Record]:
        yield from self._backlinks.gaps(state)
        if not state.get("has backlinks") and not self._backlinks.edges:
            text = "No backlinks were known, so only the start pages' links were tested."
            yield Note("backlinks", f"{text} Give some with --backlinks.")
        else:
            yield Note("backlinks", "Only the forums that share a backlink with another are found.")

    def _hub(self, link: CrawlLink, ctx: Context) -> Visit:
        """Read a hub, and return its links to the sites that are to be tested."""
        response = fetch_page(link, ctx)
        outward = []
        for written, _ in links_in(Document(response.text(), response.url)):
            target = _exit_target(written)
            if _may_be_another_site(target.url, response.url):
                key, promise = _test_key(target), _promise(target)
                outward.append(replace(target, key=key, lane=SITES, promise=promise))
        keys = (_forum_key(_board_of(each.url) or each.url) for each in outward)
        known_forums = ctx.state.get_many(keys)
        return Visit(outward, leads_on=len(known_forums) > 1)

    def _site(self, link: CrawlLink, ctx: Context) -> Visit:
        """Test a site for a forum. A new forum's backlinks become hubs."""
        verdict, state = self._detect(link, ctx), ctx.state
        outcome, entry = verdict.meta["state"], verdict.meta.get("entry")
        if outcome not in (site.SiteVerdict.FORUM, site.SiteVerdict.NO_FORUM):
            reason = PRIVATE if outcome == site.SiteVerdict.PRIVATE else outcome
            raise Missed(reason, link.url, verdict.meta["detail"])
        visit = Visit()
        if entry and _is_new_forum(state, entry):
            visit = _found(link, entry, verdict.engine)
            visit.records.append(replace(verdict, url=entry))
            visit.links = self._backlinks_of(entry, state)
        is_start = link.depth == 0
        if is_start:
            visit.links += _hubs(indexed(state, link.url) + indexed(state, ""))
        if visit.links:
            state.set("has backlinks", True)
        leads_to_hubs = entry and (visit.links or self._backlinks.edges)
        if is_start and not leads_to_hubs:
            visit.links += _hubs([Backlink(link.url, "", "")])
        return visit

    def _backlinks_of(self, entry: str, state: State) -> list[CrawlLink]:
        """Return a forum's indexed backlinks, and queue its host for the host graph."""
        if self._backlinks.edges:
            _await_graph(entry, state)
        return _hubs(indexed(state, entry))

    def _detect(self, link: CrawlLink, ctx: Context) -> Seed:
        is_start = link.depth == 0
        url = link.url if is_start else _board_of(link.url) or link.url
        step: Output = site.SiteVisit(url, named=is_start, had_second_try=not is_start).task(url)
        while isinstance(step, Task):
            (step,) = self._detector.run(step, ctx)
        assert isinstance(step, Seed)
        return step


class ForwardGoal(Goal):
    """The baseline: every link is followed, and every page is judged by itself."""

    def pattern(self, url: str) -> str:
        return site_of(url)

    def visit(self, link: CrawlLink, ctx: Context) -> Visit:
        response = fetch_page(link, ctx)
        html, visit = response.text(), Visit()
        links = [each for each, _ in links_in(Document(html, response.url))]
        judgement = judge(html, response.url)
        if judgement.is_forum():
            entry = _board_of(response.url) or urljoin(response.url, "/")
            if _is_new_forum(ctx.state, entry):
                visit = _found(link, entry, judgement.engine)
            links = [each for each in links if site_of(each.url) != site_of(response.url)]
        visit.links = links
        return visit


def _found(link: CrawlLink, entry: str, engine: str | None) -> Visit:
    """Return the visit to a new forum. One that the crawl starts from is a seed, but no find."""
    engine = engine or GENERIC
    find = {"url": entry, "found_by": CRAWL, "found_on": link.via, "engine": engine}
    return Visit(records=[Seed(entry, CRAWL, link.via, engine)], find=find if link.depth else None)


def _is_new_forum(state: State, entry: str) -> bool:
    """Record a forum, close the links to it, and return whether it was unknown."""
    is_new = state.get(_forum_key(entry)) is None
    state.set(_forum_key(entry), entry)
    Frontier(state).close(_site_key(entry))
    Frontier(state).close(_page_key(entry))
    return is_new


def _forum_key(url: str) -> str:
    return f"forum:{digest(board_key(url))}"


def _board_of(url: str) -> str | None:
    return board_url(url) if locate(url) else forum_folder(url)


def _may_be_another_site(url: str, hub: str) -> bool:
    return site_of(url) != site_of(hub) or bool(_board_of(url) or _EXIT.search(url))


def _site_key(url: str) -> str:
    """Return a frontier key by which a site is tested once, or once for each of its boards."""
    return _page_key(_board_of(url) or urljoin(url, "/"))


def _page_key(url: str) -> str:
    return f"site {board_key(url)}"


def _test_key(link: CrawlLink) -> str:
    """Return a hub link's key. Click counters, and folders called forums, each get a test."""
    is_board = _FOLDER.fullmatch(link.url) and _FORUM_TALK.search(link.anchor.casefold())
    return _page_key(link.url) if is_board or _EXIT.search(link.url) else _site_key(link.url)


def _exit_target(link: CrawlLink) -> CrawlLink:
    """Return the link that a click counter spells out, or else the link itself."""
    values = parse_qsl(urlsplit(link.url).query) if _EXIT.search(link.url) else []
    target = next(filter(None, (page_address(value) for _, value in values)), link.url)
    return replace(link, url=target)


def _await_graph(forum: str, state: State) -> None:
    host = site_of(forum).partition(":")[0]
    state.set(f"{_AWAITING}{host}", host)


def _hubs(backlinks: list[Backlink]) -> list[CrawlLink]:
    titles = {url: each.title for each in backlinks if (url := page_address(each.url))}
    links = [
        CrawlLink(url, url_key(url), title, lane=HUBS, depth=1) for url, title in titles.items()
    ]
    return [replace(link, promise=_promise(link)) for link in links]


def _promise(link: CrawlLink) -> float:
    is_named = _FORUM_TALK.search(f"{spelled_out(link.url)} {link.anchor.casefold()}")
    is_near = _FORUM_TALK.search(link.around.casefold())
    return 1.0 if locate(link.url) else 0.1 + 0.5 * bool(is_named) + 0.2 * bool(is_near)
