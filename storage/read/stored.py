"""Threads and posts as they are read back from a snapshot."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, overload

from storage.read.files import StoredFile
from storage.statements import chunks

POSTS_AT_ONCE = 2000


@dataclass(slots=True)
class Archived:
    """A capture of a URL in another archive. `match` is exact or normalised."""

    archive: str
    id: str
    captured_at: datetime | None
    match: str


@dataclass(slots=True)
class Link:
    url: str
    archived: list[Archived]


@dataclass(slots=True)
class Quotation:
    """A passage that a post quotes. `post_id` is the quoted post, or None where that is unsure."""

    post_id: str | None
    author: str | None
    text: str


@dataclass(slots=True)
class StoredPost:
    """`position` and `depth` are its place in the whole thread, whatever was filtered out."""

    source: str
    thread_id: str
    id: str
    parent_id: str | None
    position: int
    depth: int
    opening: bool
    url: str | None
    author: str | None
    author_id: str | None
    created_at: datetime | None
    edited_at: datetime | None
    date_precision: str | None
    in_window: bool
    deleted: bool
    text: str
    html: str | None
    capture_id: str | None
    meta: dict[str, Any]
    links: list[Link]
    zone_error_hours: int = 0
    own_text: str = ""
    quotes: list[Quotation] = field(default_factory=list)
    files: list[StoredFile] = field(default_factory=list)


@dataclass(slots=True)
class StoredThread:
    """`links` are the pages that it is about, and `archived` the captures of its own `url`."""

    source: str
    id: str
    forum_id: str | None
    forum: str | None
    title: str | None
    url: str | None
    started_at: datetime | None
    meta: dict[str, Any]
    links: list[Link]
    archived: list[Archived]
    posts: Sequence[StoredPost]


class TreePosition(NamedTuple):
    """Where a post stands in its thread, and how many characters it has."""

    id: str
    position: int
    depth: int
    length: int


class LazyPosts(Sequence[StoredPost]):
    """The posts of a long thread. Only their places are held, and `load` reads them on demand."""

    def __init__(
        self, places: list[TreePosition], load: Callable[[list[TreePosition]], list[StoredPost]]
    ) -> None:
        self.places = places
        self.load = load

    def __len__(self) -> int:
        return len(self.places)

    def __iter__(self) -> Iterator[StoredPost]:
        for places in chunks(self.places, POSTS_AT_ONCE, lambda place: place.length):
            yield from self.load(places)

    @overload
    def __getitem__(self, at: int) -> StoredPost: ...

    @overload
    def __getitem__(self, at: slice) -> Sequence[StoredPost]: ...

    def __getitem__(self, at: int | slice) -> StoredPost | Sequence[StoredPost]:
        if isinstance(at, slice):
            return LazyPosts(self.places[at], self.load)
        return self.load([self.places[at]])[0]


def changed(
    posts: Sequence[StoredPost], change: Callable[[StoredPost], StoredPost]
) -> Sequence[StoredPost]:
    """Like `map`, but the result can be read again, and a long thread stays on disk."""
    if isinstance(posts, LazyPosts):
        return LazyPosts(posts.places, lambda places: list(map(change, posts.load(places))))
    return list(map(change, posts))
