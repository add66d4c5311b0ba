"""Gives up on addresses of one pattern once too many in a row have brought nothing."""

import re
from collections.abc import Callable, Iterator

from indexwalk.urls.shapes import family_of
from seeds_mining.crawl.frontier import CrawlLink, digest
from slicecore.records import Note
from slicecore.state import State
from slicecore.urls import site_of

MOST_BARREN_REQUESTS = 25
MOST_FILES = 8
_MOST_NAMED = 3


class Traps:
    """Counts fruitless requests by URL pattern, and files by a wider one, as their names vary."""

    def __init__(self, state: State, pattern: Callable[[str], str]) -> None:
        self._state = state
        self._pattern = pattern

    def holds(self, link: CrawlLink) -> bool:
        """Return whether the link looks like part of a trap, and should be skipped."""
        if link.is_urgent or link.is_vouched_for:
            return False
        barren, files = self._keys(link.url)
        counts = self._state.get_many([barren, files])
        is_barren = counts.get(barren, 0) >= MOST_BARREN_REQUESTS and not link.is_recommended
        return bool(is_barren or counts.get(files, 0) >= MOST_FILES)

    def count(self, link: CrawlLink, requests: int, is_fruitful: bool, is_file: bool) -> None:
        barren, files = self._keys(link.url)
        self._state.set(barren, None if is_fruitful else self._state.get(barren, 0) + requests)
        self._state.set(files, self._state.get(files, 0) + 1 if is_file else None)

    def skip(self, link: CrawlLink) -> None:
        skipped, named = self._state.get("trapped", (0, {}))
        if len(named) < _MOST_NAMED:
            named = {self._pattern(link.url): link.url} | named
        self._state.set("trapped", [skipped + 1, named])

    def notes(self) -> Iterator[Note]:
        if trapped := self._state.get("trapped"):
            yield Note(
                "traps",
                f"{trapped[0]:,} links were not followed, because others like them had brought "
                f"nothing: {', '.join(trapped[1].values())}",
            )

    def _keys(self, url: str) -> tuple[str, str]:
        ending = re.findall(r"(?<=[^/])/[^?]*(\.\w{1,5})(?:\?|$)", url.partition("//")[2])
        wide = f"{site_of(url)} {family_of(url)} {ending}"
        return f"barren:{digest(self._pattern(url))}", f"files:{digest(wide)}"
