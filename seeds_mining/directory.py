"""Lists a forum host's boards, from its directory pages or from the Wayback Machine's index."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal
from urllib.parse import parse_qsl, urlsplit

from pydantic import Field

from indexwalk.engine import Document
from indexwalk.urls.boards import BoardAddress, locate, web_address
from indexwalk.urls.hosts import HOSTS
from seeds_mining.found import BoardCollector
from seeds_mining.miner import Miner, MinerSettings
from slicecore.adapter import Context, Output, Task, TaskArgs
from slicecore.archives.remote import WAYBACK, Match, Wayback
from slicecore.errors import Missed
from slicecore.limits import TooLarge
from slicecore.markup import Element, words_of
from slicecore.records import Gap, Reason
from slicecore.settings import Choice, WebAddress
from slicecore.urls import host_of, site_of, url_key

DIRECTORY = "directory"
_QUEUED, _HAS_BOARDS = "pages queued", "has boards"
_MOST_PAGES_WITHOUT_BOARDS = 3
_LISTING = re.compile(r"director|categor|browse", re.IGNORECASE)
_DETOUR = re.compile(r"sort|order|login|log-in|register|sign-?(?:in|up)|search|\.(?:png|jpg|gif)")


class DirectorySettings(MinerSettings):
    """`url` is the host's directory. Without it, the boards come from the Wayback Machine."""

    host: Choice[Literal["yuku", "zetaboards", "invisionfree", "proboards", "nabble", "tapatalk"]]
    url: WebAddress | None = None
    max_pages: int = Field(default=20_000, ge=1)


@dataclass
class DirectoryPageTask(TaskArgs):
    """Read a directory page. `barren` counts the pages without boards that led to it."""

    kind = "page"
    url: str
    barren: int


@dataclass
class WaybackIndexTask(TaskArgs):
    """Read a page of the archive's index of a domain. `following` is the key to resume at."""

    kind = "index"
    domain: str
    following: str | None


@dataclass
class DirectoryEndTask(TaskArgs):
    """Report a directory in which no board was found."""

    kind = "end"


class DirectoryMiner(Miner[DirectorySettings]):
    def first_tasks(self) -> Iterator[Task]:
        if url := self.settings.url:
            yield _page_task(url, 0)
            yield Task.of(DirectoryEndTask(), "end", host_of(url), phase=1)
        else:
            yield from (self._index_task(each, None) for each in HOSTS[self.settings.host].domains)

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        match task.args_as(DirectoryPageTask, WaybackIndexTask, DirectoryEndTask):
            case DirectoryPageTask() as page:
                yield from self._page(page, ctx)
            case WaybackIndexTask() as index:
                yield from self._index(index, ctx)
            case DirectoryEndTask() if not ctx.state.get(_HAS_BOARDS):
                advice = "name the directory with --url, or use --via wayback"
                detail = f"no board is listed there: {advice}"
                yield Gap(Reason.NOT_UNDERSTOOD, self.settings.url or "", detail)

    def _page(self, args: DirectoryPageTask, ctx: Context) -> Iterator[Output]:
        response = ctx.http.get(args.url).expect_ok()
        found, onward = BoardCollector(), []
        for anchor, url in _links(Document(response.text(), response.url)):
            if place := self._board_in(url):
                found.add(place)
            elif self._is_directory_page(anchor, url, response.url):
                onward.append(url)
        barren = args.barren + 1
        if found.boards:
            barren = 0
            ctx.state.set(_HAS_BOARDS, True)
        meta = {"host": self.settings.host}
        yield from found.take_seeds(DIRECTORY, self.settings.url or "", meta)
        # Categories may nest a few levels before any board shows. Deeper pages are no directory.
        if barren <= _MOST_PAGES_WITHOUT_BOARDS:
            yield from self._queue([_page_task(url, barren) for url in onward], ctx)

    def _queue(self, tasks: list[Task], ctx: Context) -> Iterator[Task | Gap]:
        """Yield the tasks that are new, as far as `max_pages` allows."""
        known = ctx.state.get_many(task.key for task in tasks)
        fresh = list({task.key: task for task in tasks if task.key not in known}.values())
        queued = ctx.state.get(_QUEUED, 1)
        room = self.settings.max_pages - queued
        for task in fresh[:room]:
            ctx.state.set(task.key, True)
            yield task
        ctx.state.set(_QUEUED, queued + len(fresh[:room]))
        if len(fresh) > room:
            detail = f"past --max-pages, {self.settings.max_pages:,}"
            first_left_out = fresh[room].args_as(DirectoryPageTask)
            yield Gap(Reason.TOO_LARGE, first_left_out.url, detail, retry=False)

    def _board_in(self, url: str) -> BoardAddress | None:
        """Return the board that a link names, directly or as a click counter's parameter."""
        for each in (url, *(value for _, value in parse_qsl(urlsplit(url).query))):
            if (place := locate(each)) and place.engine == self.settings.host:
                return place
        return None

    def _is_directory_page(self, anchor: Element, url: str, page_url: str) -> bool:
        path = urlsplit(url).path
        if site_of(url) != site_of(page_url) or _DETOUR.search(url.split("/", 3)[-1].lower()):
            return False
        start = re.sub(r"[^/]*\.\w+$", "", urlsplit(self.settings.url or "").path).rstrip("/")
        is_paging = anchor.get("rel") == "next" or words_of(anchor).isdecimal()
        return f"{path}/".startswith(f"{start}/") or is_paging or bool(_LISTING.search(path))

    def _index(self, args: WaybackIndexTask, ctx: Context) -> Iterator[Output]:
        domain, found = args.domain, BoardCollector()
        # Collapsing would keep only an address's first capture, which may be an error.
        match: Match = "prefix" if "/" in domain else "domain"
        page = Wayback(ctx.http).index(domain, match, args.following)
        for capture in page.captures:
            # Mistyped names were captured too, as errors. A revisit may repeat one.
            if capture.status and capture.status < 400 and (place := self._board_in(capture.url)):
                found.add(place)
        yield from found.take_seeds(DIRECTORY, "wayback", {"host": self.settings.host})
        if page.following:
            yield self._index_task(domain, page.following)

    def _index_task(self, domain: str, following: str | None) -> Task:
        host = host_of(self.settings.endpoints.get("wayback", WAYBACK))
        return Task.of(WaybackIndexTask(domain, following), f"index:{domain}:{following}", host)


def _page_task(url: str, barren: int) -> Task:
    first_page = re.sub(r"[?&]page=1$|/page[/-]1/?$", "", url)
    return Task.of(DirectoryPageTask(url, barren), f"page:{url_key(first_page)}", host_of(url))


def _links(document: Document) -> Iterator[tuple[Element, str]]:
    try:
        anchors = document.root.iter("a")
    except TooLarge as error:
        raise Missed(Reason.TOO_LARGE, document.url, str(error)) from None
    for anchor in anchors:
        if url := web_address(document.link(anchor.get("href")) or ""):
            yield anchor, url
