"""Lists a forum host's boards, from its directory pages or from the Wayback Machine's index."""

import re
from collections.abc import Iterator
from typing import Literal
from urllib.parse import parse_qsl, urlsplit

from pydantic import Field

from indexwalk.engine import Document
from indexwalk.urls.boards import Place, locate, web_address
from indexwalk.urls.hosts import HOSTS
from seeds_mining.found import Found
from seeds_mining.miner import Miner, MinerSettings
from slicecore.adapter import Context, Output, Task
from slicecore.archives.remote import WAYBACK, Wayback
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
    """Without `url`, the boards come from the archive."""

    host: Choice[Literal["yuku", "zetaboards", "invisionfree", "proboards", "nabble", "tapatalk"]]
    url: WebAddress | None = None
    max_pages: int = Field(default=20_000, ge=1)


class DirectoryMiner(Miner[DirectorySettings]):
    def first_tasks(self) -> Iterator[Task]:
        if url := self.settings.url:
            yield _page_task(url, 0)
            yield Task("end", host_of(url), phase=1)
        else:
            yield from (self._index_task(each, None) for each in HOSTS[self.settings.host].domains)

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        if task.key.startswith("page:"):
            yield from self._page(task, ctx)
        elif task.key.startswith("index:"):
            yield from self._index(task, ctx)
        elif not ctx.state.get(_HAS_BOARDS):
            detail = "no board is listed there: name the directory with --url, or use --via wayback"
            yield Gap(Reason.NOT_UNDERSTOOD, self.settings.url or "", detail)

    def _page(self, task: Task, ctx: Context) -> Iterator[Output]:
        reply = ctx.http.get(task.args["url"]).expect_ok()
        document, found = Document(reply.text(), reply.url), Found()
        try:
            anchors = list(document.root.iter("a"))
        except TooLarge as error:
            raise Missed(Reason.TOO_LARGE, reply.url, str(error)) from None
        links = [
            (a, url) for a in anchors if (url := web_address(document.link(a.get("href")) or ""))
        ]
        onward = []
        for anchor, url in links:
            if place := self._board_in(url):
                found.add(place)
            elif self._is_directory_page(anchor, url, reply.url):
                onward.append(url)
        # Categories may nest a few levels before any board shows. Anything deeper is a wander.
        barren = 0 if found.boards else task.args["barren"] + 1
        if found.boards:
            ctx.state.set(_HAS_BOARDS, True)
        yield from found.take_seeds(
            DIRECTORY, self.settings.url or "", {"host": self.settings.host}
        )
        if barren <= _MOST_PAGES_WITHOUT_BOARDS:
            yield from self._queue([_page_task(url, barren) for url in onward], ctx)

    def _queue(self, tasks: list[Task], ctx: Context) -> Iterator[Task | Gap]:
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
            yield Gap(Reason.TOO_LARGE, fresh[room].args["url"], detail, retry=False)

    def _board_in(self, url: str) -> Place | None:
        """Directories often count clicks, and then the board's address is a parameter."""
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

    def _index(self, task: Task, ctx: Context) -> Iterator[Output]:
        domain, found = task.args["domain"], Found()
        page = Wayback(ctx.http).index(
            domain,
            "prefix" if "/" in domain else "domain",
            task.args["following"],
            collapse="urlkey",
        )
        for capture in page.captures:
            # Mistyped names were captured too, as errors.
            if (capture.status or 200) < 400 and (place := self._board_in(capture.url)):
                found.add(place)
        yield from found.take_seeds(DIRECTORY, "wayback", {"host": self.settings.host})
        if page.following:
            yield self._index_task(domain, page.following)

    def _index_task(self, domain: str, following: str | None) -> Task:
        host = host_of(self.settings.endpoints.get("wayback", WAYBACK))
        return Task(f"index:{domain}:{following}", host, {"domain": domain, "following": following})


def _page_task(url: str, barren: int) -> Task:
    first_page = re.sub(r"[?&]page=1$|/page[/-]1/?$", "", url)
    return Task(f"page:{url_key(first_page)}", host_of(url), {"url": url, "barren": barren})
