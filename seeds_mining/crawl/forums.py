"""`--goal forums`: from forums to the pages that link to them, and from those to more forums."""

import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import parse_qsl, urljoin, urlsplit

from indexwalk.engine import Document
from indexwalk.urls.boards import board_key, board_url, forum_folder, locate
from seeds_mining.crawl.backlinks import Backlink, Backlinks, indexed
from seeds_mining.crawl.frontier import Frontier, Link, digest
from seeds_mining.crawl.goal import Goal, Visit, fetch_page, links_in, page_address
from seeds_mining.crawl.settings import CRAWL, CrawlSettings
from seeds_mining.crawl.words import spelled_out
from seeds_mining.detector import site
from seeds_mining.detector.features import FORUM_WORD
from seeds_mining.detector.page import GENERIC, judge
from slicecore.adapter import LOCAL, Context, Output, Task
from slicecore.errors import Missed, UsageError
from slicecore.files import READ_ERRORS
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
    """A start page that is no forum, or has no backlinks, is read as a hub."""

    turns = (SITES, SITES, HUBS)
    requests_per_link = site.MOST_REQUESTS + 1

    def __init__(self, settings: CrawlSettings, backlinks: Backlinks) -> None:
        super().__init__(settings)
        self._backlinks = backlinks
        self._detector = site.Detector(site.DetectSettings(name=settings.name), ())

    def pattern(self, url: str) -> str:
        return site_of(url)

    def first_links(self) -> list[Link]:
        return [Link(url, _site_key(url), lane=SITES, is_urgent=True) for url in self.settings.urls]

    def first_tasks(self) -> Iterator[Task]:
        return (Task(f"index {name}", LOCAL, {"name": name}) for name in self._backlinks.readers)

    def prepare(self, task: Task, ctx: Context) -> Iterator[Output]:
        yield from self._backlinks.index(task.args["name"], ctx.state, ctx.checkpoint or 0)
        # The forums of an earlier run may have backlinks in a file that is new.
        for _, url in list(ctx.state.scan("forum:")):
            Frontier(ctx.state).add(_hubs(indexed(ctx.state, url)))

    def visit(self, link: Link, ctx: Context) -> Visit:
        return self._hub(link, ctx) if link.lane == HUBS else self._site(link, ctx)

    def more_links(self, state: State) -> list[Link]:
        """A pass over a host graph is slow, so it waits until there are many forums to look up."""
        frontier = Frontier(state)
        if not self._backlinks.edges or frontier.first(HUBS):
            return []
        hosts, done = dict(state.scan(_AWAITING)), state.get("looked up", 0)
        if not hosts or (len(hosts) < done / 2 and frontier.first(SITES)):
            return []
        for key in hosts:
            state.set(key, None)
        state.set("looked up", done + len(hosts))
        try:
            return _hubs(list(self._backlinks.in_graph(list(hosts.values()))))
        except READ_ERRORS as error:
            raise UsageError(f"The host graph cannot be read: {error}. Get it again.") from None

    def unfinished(self, state: State) -> Iterator[Record]:
        if not state.get("has backlinks") and not self._backlinks.edges:
            text = "No backlinks were known, so only the start pages' links were tested."
            yield Note("backlinks", f"{text} Give some with --backlinks.")
        else:
            yield Note("backlinks", "Only the forums that share a backlink with another are found.")

    def _hub(self, link: Link, ctx: Context) -> Visit:
        reply = fetch_page(link, ctx)
        links = [_unwrapped(each) for each, _ in links_in(Document(reply.text(), reply.url))]
        outward = [
            replace(each, key=_test_key(each), lane=SITES, promise=_promise(each))
            for each in links
            if site_of(each.url) != site_of(reply.url)
            or _board_of(each.url)
            or _EXIT.search(each.url)
        ]
        known = ctx.state.get_many(_forum_key(_board_of(each.url) or each.url) for each in outward)
        return Visit(outward, leads_on=len(known) > 1)

    def _site(self, link: Link, ctx: Context) -> Visit:
        verdict = self._detect(link, ctx)
        is_start, state = link.depth == 0, ctx.state
        if verdict.meta["state"] == site.Verdict.PRIVATE:
            raise Missed(PRIVATE, link.url, verdict.meta["detail"])
        if verdict.meta["state"] not in (site.Verdict.FORUM, site.Verdict.NO_FORUM):
            raise Missed(verdict.meta["state"], link.url, verdict.meta.get("detail", ""))
        visit, entry = Visit(), verdict.meta.get("entry")
        if entry and _is_new_forum(state, entry):
            visit = _found(link, entry, verdict.engine)
            visit.records.append(replace(verdict, url=entry))
            visit.links = _hubs(indexed(state, entry))
            if self._backlinks.edges:
                host = site_of(entry).partition(":")[0]
                state.set(f"{_AWAITING}{host}", host)
        if is_start:
            visit.links += _hubs(indexed(state, link.url) + indexed(state, ""))
        if visit.links:
            state.set("has backlinks", True)
        if is_start and not (entry and (visit.links or self._backlinks.edges)):
            visit.links += _hubs([Backlink(link.url, "", "")])
        return visit

    def _detect(self, link: Link, ctx: Context) -> Seed:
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

    def visit(self, link: Link, ctx: Context) -> Visit:
        reply = fetch_page(link, ctx)
        html, visit = reply.text(), Visit()
        links = [each for each, _ in links_in(Document(html, reply.url))]
        seen = judge(html, reply.url)
        if seen.is_forum():
            entry = _board_of(reply.url) or urljoin(reply.url, "/")
            if _is_new_forum(ctx.state, entry):
                visit = _found(link, entry, seen.engine)
            links = [each for each in links if site_of(each.url) != site_of(reply.url)]
        visit.links = links
        return visit


def _found(link: Link, entry: str, engine: str | None) -> Visit:
    """The forums that the crawl starts from are seeds, but no finds."""
    engine = engine or GENERIC
    find = {"url": entry, "found_by": CRAWL, "found_on": link.via, "engine": engine}
    return Visit(records=[Seed(entry, CRAWL, link.via, engine)], find=find if link.depth else None)


def _is_new_forum(state: State, entry: str) -> bool:
    is_new = state.get(_forum_key(entry)) is None
    state.set(_forum_key(entry), entry)
    Frontier(state).close(_site_key(entry))
    Frontier(state).close(_page_key(entry))
    return is_new


def _forum_key(url: str) -> str:
    return f"forum:{digest(board_key(url))}"


def _board_of(url: str) -> str | None:
    return board_url(url) if locate(url) else forum_folder(url)


def _site_key(url: str) -> str:
    """A site is tested once, unless it has several boards."""
    return _page_key(_board_of(url) or urljoin(url, "/"))


def _page_key(url: str) -> str:
    return f"site {board_key(url)}"


def _test_key(link: Link) -> str:
    """A folder that a hub calls a forum may be one of several, and each exit leads elsewhere."""
    is_board = _FOLDER.fullmatch(link.url) and _FORUM_TALK.search(link.anchor.casefold())
    return _page_key(link.url) if is_board or _EXIT.search(link.url) else _site_key(link.url)


def _unwrapped(link: Link) -> Link:
    """An exit that spells out where it leads need not be asked."""
    values = parse_qsl(urlsplit(link.url).query) if _EXIT.search(link.url) else []
    target = next(filter(None, (page_address(value) for _, value in values)), link.url)
    return replace(link, url=target)


def _hubs(backlinks: list[Backlink]) -> list[Link]:
    titles = {url: each.title for each in backlinks if (url := page_address(each.url))}
    links = [Link(url, url_key(url), title, lane=HUBS, depth=1) for url, title in titles.items()]
    return [replace(link, promise=_promise(link)) for link in links]


def _promise(link: Link) -> float:
    is_named = _FORUM_TALK.search(f"{spelled_out(link.url)} {link.anchor.casefold()}")
    is_near = _FORUM_TALK.search(link.around.casefold())
    return 1.0 if locate(link.url) else 0.1 + 0.5 * bool(is_named) + 0.2 * bool(is_near)
