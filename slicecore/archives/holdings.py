"""Which captures of a site an archive holds, by address. They are kept in the source's state."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from slicecore.archives.capture import Capture
from slicecore.state import State
from slicecore.urls import url_key

_PREFIX = "saved:"
_LONGEST_ADDRESS = 600
_MOST_IN_FILES = 200
_NO_PAGES = ("image/", "video/", "audio/", "font/", "text/css", "javascript", "pdf", "zip", "json")


class SavedCapture(NamedTuple):
    """One capture. `where` is its place in the user's files. A revisit has `size` 0."""

    url: str
    time: float
    status: int
    size: int = 0
    digest: str | None = None
    where: list[Any] | None = None

    @property
    def is_own_file(self) -> bool:
        return len(self.where or ()) == 2


def saved_capture_of(capture: Capture, where: list[Any] | None = None) -> SavedCapture | None:
    """Return a capture as it is kept in the state, or None if it cannot be a page."""
    if any(word in (capture.mime or "") for word in _NO_PAGES):
        return None
    size = (capture.length or 0) if capture.status else 0
    moment = capture.time.timestamp() if capture.time else 0
    return SavedCapture(capture.url, moment, capture.status or 200, size, capture.digest, where)


class Holdings:
    def __init__(self, state: State) -> None:
        self._state = state

    def add(self, captures: Iterable[SavedCapture]) -> None:
        by_key = defaultdict(list)
        for held in captures:
            with suppress(ValueError):  # No page links to an address that is malformed.
                if len(key := url_key(held.url)) <= _LONGEST_ADDRESS:
                    by_key[_PREFIX + key].append(held)
        known = self._state.get_many(by_key)
        for key, new in by_key.items():
            kept = worth_keeping([*unpack(known.get(key, [])), *new])
            self._state.set(key, [list(held) for held in kept])

    def of(self, url: str) -> list[SavedCapture]:
        """Return an address's captures. Some tools add `.html` to the name of every page."""
        key = _PREFIX + url_key(url)
        if stored := self._state.get(key):
            return unpack(stored)
        renamed = unpack(self._state.get(key.removesuffix("/") + ".html/", []))
        return [capture for capture in renamed if capture.is_own_file]

    def under(self, folder_url: str) -> Iterator[tuple[str, list[SavedCapture]]]:
        """Yield the key of each address under a folder, with its captures."""
        return self._starting_with(url_key(folder_url))

    def every(self) -> Iterator[tuple[str, list[SavedCapture]]]:
        return self._starting_with("")

    def _starting_with(self, start: str) -> Iterator[tuple[str, list[SavedCapture]]]:
        for key, captures in self._state.scan(_PREFIX + start):
            yield key.removeprefix(_PREFIX), unpack(captures)


def unpack(stored: list[list[Any]]) -> list[SavedCapture]:
    return [SavedCapture(*values) for values in stored]


def worth_keeping(captures: list[SavedCapture]) -> list[SavedCapture]:
    """Thin out an address's captures to the first, the largest, the last and one a year."""
    if len(captures) == 1:
        return captures
    if captures[0].where and len(captures) <= _MOST_IN_FILES:  # These cost no request to read.
        return list({str(held.where): held for held in captures}.values())
    in_order = sorted(captures, key=lambda held: held.time)
    sizes = {held.digest: held.size for held in in_order if held.digest and held.size}
    in_order = [
        held._replace(size=held.size or sizes.get(held.digest or "", 0)) for held in in_order
    ]
    pages = [held for held in in_order if held.status == 200]
    yearly = {time.gmtime(max(held.time, 0)).tm_year: held for held in pages}
    largest = sorted(pages, key=lambda held: held.size)[-2:]
    others = [held for held in in_order if held.status != 200]
    kept = [*pages[:1], *pages[-3:], *largest, *yearly.values(), *others[:1], *others[-1:]]
    return list({(held.time, held.url, held.size): held for held in kept}.values())
