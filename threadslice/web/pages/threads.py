"""Lays a thread out in pages: each post with its body, whom it answers, and what is missing."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import quote

import sqlalchemy as sa
from markupsafe import Markup

from storage.database import Database
from storage.read.files import StoredFile
from storage.read.stored import LazyPosts, StoredPost, StoredThread, TreePosition
from storage.schema import sources
from threadslice.exports.rows import global_id
from threadslice.web.pages.bodies import post_html
from threadslice.web.pages.files import PostFiles, ShownFile
from threadslice.web.pages.paging import PER_PAGE, PageLinks, page_of

_COMMENT_FRAGMENTS = {"disqus": "#comment-", "nyt": "#permid="}
_IN_MARKDOWN = ("reddit",)  # Its dumps have no HTML.


class Addresses(ABC):
    """Where pages are. `browse` and the exported site each have their own scheme."""

    @abstractmethod
    def thread(self, source: str, thread_id: str, page: int = 1) -> str: ...

    @abstractmethod
    def forum(self, source: str, forum_id: str | None) -> str: ...

    @abstractmethod
    def author(self, source: str, author_id: str | None, name: str | None) -> str: ...

    @abstractmethod
    def file(self, file: StoredFile) -> str | None: ...

    def capture(self, post: StoredPost) -> str | None:
        """Return the address of the page that a post was read from, as we captured it."""
        return None

    def local_copy(self, url: str) -> str | None:
        """Return our own address for a thread or post on the web."""
        return None

    def post(self, source: str, thread_id: str, post_id: str, index: int) -> str:
        """Return the address of the post at an index of its thread."""
        return f"{self.thread(source, thread_id, page_of(index))}#{anchor(post_id)}"


def anchor(post_id: str) -> str:
    return "p" + global_id(post_id).replace("%", "_")


@dataclass
class ShownPost:
    """`absent_before` holds the numbers, from 1, of the posts that are missing just above it."""

    post: StoredPost
    anchor: str
    address: str
    original: str | None
    body: Markup
    files: list[ShownFile]
    parent: StoredPost | None
    parent_address: str | None
    absent_before: range


class ThreadPages:
    def __init__(
        self,
        thread: StoredThread,
        addresses: Addresses,
        gaps: Sequence[str] = (),
        source_type: str = "",
    ) -> None:
        self._thread = thread
        self._addresses = addresses
        self._gaps = gaps
        self._source_type = source_type
        self._places = _places_of(thread)
        self._indexes = {place.id: index for index, place in enumerate(self._places)}

    def address_of(self, post_id: str | None) -> str | None:
        if post_id is None or post_id not in self._indexes:
            return None
        thread = self._thread
        return self._addresses.post(thread.source, thread.id, post_id, self._indexes[post_id])

    def page(self, number: int) -> dict[str, Any]:
        """Return what `thread.html` needs for a page."""
        thread = self._thread
        address = partial(self._addresses.thread, thread.source, thread.id)
        pager = PageLinks(number, len(self._places), address)
        posts = list(thread.posts[pager.offset : pager.offset + PER_PAGE])
        known = {post.id: post for post in posts}
        elsewhere = {post.parent_id for post in posts} - known.keys()
        known |= {post.id: post for post in self._posts(elsewhere)}
        shown = [self._shown(post, known.get(post.parent_id or "")) for post in posts]
        return {"thread": thread, "posts": shown, "pager": pager, "gaps": self._gaps}

    def _posts(self, ids: Iterable[str | None]) -> Iterator[StoredPost]:
        indexes = [self._indexes[key] for key in ids if key in self._indexes]
        posts = self._thread.posts
        if isinstance(posts, LazyPosts):
            return iter(LazyPosts([posts.places[index] for index in indexes], posts.load))
        return (posts[index] for index in indexes)

    def _shown(self, post: StoredPost, parent: StoredPost | None) -> ShownPost:
        index = self._indexes[post.id]
        expected = self._places[index - 1].position + 1 if index else 0
        files = PostFiles(post.files, self._addresses.file)

        def local_copy(url: str) -> str | None:
            return files.address(url) or self._addresses.local_copy(url)

        body = post_html(post, self._source_type in _IN_MARKDOWN, local_copy, files.picture)
        return ShownPost(
            post=post,
            anchor=anchor(post.id),
            address=self.address_of(post.id) or "",
            original=original_address(self._source_type, self._thread, post),
            body=body,
            files=files.listed(),
            parent=parent,
            parent_address=self.address_of(post.parent_id),
            absent_before=range(expected + 1, post.position + 1),
        )


def source_types(database: Database) -> dict[str, str]:
    return dict(database.rows(sa.select(sources.c.name, sources.c.type)))


def original_address(source_type: str, thread: StoredThread, post: StoredPost) -> str | None:
    """Return a post's own address on its site, or None if it has none."""
    if not post.url and thread.url and source_type in _COMMENT_FRAGMENTS:
        return thread.url.partition("#")[0] + _COMMENT_FRAGMENTS[source_type] + quote(post.id)
    # A list's message is stored under `news:` and its id if its page is unknown.
    is_only_an_id = source_type != "usenet" and (post.url or "").startswith("news:")
    return None if is_only_an_id else post.url


def _places_of(thread: StoredThread) -> Sequence[TreePosition | StoredPost]:
    """Return the id and position of each post, without reading those of a long thread."""
    return thread.posts.places if isinstance(thread.posts, LazyPosts) else thread.posts
