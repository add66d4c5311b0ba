"""The links that wait to be fetched, in order, in the source's state on disk."""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from hashlib import blake2b
from math import inf
from typing import Any, Self

from slicecore.state import State

PAGES = "pages"
_DONE = ""


def digest(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


@dataclass(frozen=True)
class BoardArgs:
    """What is known of a board's page before it is fetched."""

    forum: str | None = None  # The id of the forum that it lists.
    thread: str | None = None  # The id of the thread that it is part of.
    page: int | None = None  # Its number, once the thread is being read in order.
    first_url: str | None = None
    title: str | None = None
    replies: int | None = None  # As the listing promised.
    listed_in: str | None = None
    is_again: bool = False  # It was put off once, because its dates were ambiguous.
    starts_sample: bool = False  # The board's profile is to be learnt from here.


_NO_ARGS = BoardArgs()


@dataclass(slots=True)
class CrawlLink:
    """A link that waits to be fetched. Its fields are stored by position, so keep their order.

    `key` is the same for all links to one page, and `lane` names its queue. `promise` is the
    goal's guess at its worth, from 0 to 1. `parent` numbers the visit that found it, on the page
    `via`. An urgent link goes first. One that is vouched for is known to lead to something wanted.
    A recommended one is fetched even if many like it were fruitless. `serial` is 0 until it waits.

    In a topic crawl, `context` sums the evidence of the link's `sightings`, and `misses` counts
    the irrelevant pages in a row that led to it.
    """

    url: str
    key: str
    anchor: str = ""
    around: str = ""
    promise: float = 0.0
    lane: str = PAGES
    depth: int = 0
    parent: int | None = None
    via: str = ""
    is_urgent: bool = False
    is_vouched_for: bool = False
    is_recommended: bool = False
    tries: int = 0
    score: float = 0.0
    serial: int = 0
    args: BoardArgs = _NO_ARGS
    sightings: int = 0
    context: float = 0.0
    misses: int = 0

    def packed(self) -> list[Any]:
        args = {} if self.args == _NO_ARGS else asdict(self.args)
        return [args if name == "args" else getattr(self, name) for name in self.__slots__]

    @classmethod
    def unpacked(cls, packed: list[Any]) -> Self:
        fields = dict(zip(cls.__slots__, packed, strict=False))
        fields["args"] = BoardArgs(**fields["args"])
        return cls(**fields)


class Frontier:
    """Priority queues of links, under keys that sort by lane, by falling score and by age."""

    def __init__(self, state: State) -> None:
        self._state = state

    def add(self, links: Iterable[CrawlLink]) -> None:
        """Queue new links, and store revised ones. A waiting page moves up for a better link."""
        by_status_key = {_status_key(link.key): link for link in links}
        known, serial = self._state.get_many(by_status_key), self._state.get("serial", 0)
        for status_key, link in by_status_key.items():
            old = known.get(status_key)
            is_revised = bool(old and link.serial)
            if not is_revised:
                link.serial = serial = serial + 1
            if old is None or is_revised or _queue_key(link) < old:
                if old:
                    self._state.set(old, None)
                self.put(link)
        self._state.set("serial", serial)

    def put(self, link: CrawlLink) -> None:
        self._state.set(_queue_key(link), link.packed())
        self._state.set(_status_key(link.key), _queue_key(link))

    def take(self, link: CrawlLink) -> None:
        self._state.set(_queue_key(link), None)
        self._state.set(_status_key(link.key), _DONE)

    def rescore(self, link: CrawlLink, score: float) -> None:
        if score != link.score:
            self.take(link)
            link.score = score
            self.put(link)

    def close(self, key: str) -> bool:
        """Never fetch a link with this key from now on. Return False if it was closed already."""
        queue_key = self._state.get(_status_key(key))
        if queue_key:
            self._state.set(queue_key, None)
        self._state.set(_status_key(key), _DONE)
        return bool(queue_key != _DONE)

    def known(self, keys: Iterable[str]) -> set[str]:
        """Return those of the keys that are waiting or closed."""
        by_status_key = {_status_key(key): key for key in keys}
        return {by_status_key[status_key] for status_key in self._state.get_many(by_status_key)}

    def waiting_among(self, keys: Iterable[str]) -> dict[str, CrawlLink]:
        """Return the waiting links that have these keys."""
        queue_keys = self._state.get_many(map(_status_key, keys)).values()
        stored = self._state.get_many(key for key in queue_keys if key != _DONE)
        links = (CrawlLink.unpacked(packed) for packed in stored.values())
        return {link.key: link for link in links}

    def waiting(self, lane: str) -> Iterator[CrawlLink]:
        return (CrawlLink.unpacked(packed) for _, packed in self._state.scan(f"link:{lane}:"))

    def first(self, lane: str) -> CrawlLink | None:
        return next(self.waiting(lane), None)


def _status_key(key: str) -> str:
    return f"seen:{digest(key)}"


def _queue_key(link: CrawlLink) -> str:
    # The bits of a float that is not negative rise with its value.
    (bits,) = struct.unpack(">Q", struct.pack(">d", inf if link.is_urgent else link.score))
    return f"link:{link.lane}:{2**63 - 1 - bits:016x}{link.serial:09x}"
