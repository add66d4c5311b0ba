"""Gathers forum URLs into one seed a board."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from indexwalk.urls.boards import MOST_URL_LENGTH, BoardAddress, locate, thread_shape
from slicecore.records import Meta, Seed


@dataclass(slots=True)
class _Board:
    engine: str | None
    threads: set[str] = field(default_factory=set)


class BoardCollector:
    """Collects the boards and threads that are seen between two commits."""

    def __init__(self) -> None:
        self.boards: dict[str, _Board] = {}
        self._last_shape: dict[str, tuple[str, re.Pattern[str], set[str]]] = {}

    def add_urls(self, urls: Iterable[str]) -> None:
        """Add the forum URLs among these.

        The shape of the host's last thread is tried first, which is several times quicker.
        """
        for url in urls:
            origin = url[: url.find("/", len("https://"))]
            if last := self._last_shape.get(origin):
                root, shape, threads = last
                if url.startswith(root) and (found := shape.match(url, len(root))):
                    threads.add(found[1][:MOST_URL_LENGTH])
                    continue
            if place := locate(url):
                self.add(place)
                if known := thread_shape(url, place):
                    self._last_shape[origin] = place.board, known, self.boards[place.board].threads

    def add(self, place: BoardAddress) -> None:
        url, engine, _, thread = place
        board = self.boards.get(url) or self.boards.setdefault(url, _Board(engine))
        board.engine = board.engine or engine
        if thread:
            board.threads.add(thread)

    def take_seeds(self, found_by: str, found_on: str, meta: Meta | None = None) -> Iterator[Seed]:
        """Yield a seed for each board, and empty the collector."""
        boards, self.boards, self._last_shape = self.boards, {}, {}
        for url, board in sorted(boards.items()):
            yield Seed(url, found_by, found_on, board.engine, meta or {}, sorted(board.threads))
