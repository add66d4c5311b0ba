"""Finds the boards and index pages that a site's sitemaps list."""

import re
from collections import defaultdict
from collections.abc import Iterator

from indexwalk.page import Kind
from indexwalk.urls.boards import BoardAddress, forum_folder, locate, web_address
from seeds_mining.found import BoardCollector
from seeds_mining.miner import MinedSiteSettings, Miner
from slicecore import sitemap_walk
from slicecore.adapter import Context, Output, Task
from slicecore.sitemaps import Entry
from slicecore.urls import host_of

SITEMAP = "sitemap"
MOST_INDEX_PAGES = 1000
_OFTEN = ("always", "hourly", "daily")
_NUMBERED = re.compile(r"\d{3,}[^/]*/?$")


class SitemapMiner(Miner[MinedSiteSettings]):
    def first_tasks(self) -> Iterator[Task]:
        yield sitemap_walk.first_task(self.settings.url)

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        for output in sitemap_walk.step(task, ctx):
            if isinstance(output, list):
                yield from self._seeds(output, task.args_as(sitemap_walk.SitemapTask).url)
            else:
                yield output

    def _seeds(self, entries: list[Entry], sitemap: str) -> Iterator[Output]:
        found, index_pages = BoardCollector(), defaultdict[str, list[str]](list)
        for url, place in _places(entries):
            found.add(place)
            if place.kind == Kind.INDEX and len(index_pages[place.board]) < MOST_INDEX_PAGES:
                index_pages[place.board].append(url)
        for seed in found.take_seeds(SITEMAP, sitemap):
            seed.meta = {
                "site": self.settings.url,
                "index_pages": index_pages[seed.url],
                "named": host_of(seed.url) == host_of(self.settings.url),
            }
            yield seed


def _places(entries: list[Entry]) -> Iterator[tuple[str, BoardAddress]]:
    """Yield the entries that belong to a board, each with its place there.

    An address of no known shape is a listing if it changes often and lies in a forum's folder.
    """
    boards, busy = set(), []
    for entry in entries:
        if place := locate(entry.url):
            boards.add(place.board)
            yield entry.url, place
        elif entry.frequency in _OFTEN and not _NUMBERED.search(entry.url):
            busy.append(web_address(entry.url))
    for url in filter(None, busy):
        if folder := forum_folder(url):
            above = (url[: slash.end()] for slash in re.finditer("/", f"{url}/"))
            board = max(boards.intersection(above), key=len, default=folder)
            is_entry = url.rstrip("/") == board.rstrip("/")
            yield url, BoardAddress(board, None, Kind.ENTRY if is_entry else Kind.INDEX)
