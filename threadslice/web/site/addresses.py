"""Names the site's pages, and finds the page that a link between threads should lead to."""

import re
from collections import defaultdict
from contextlib import suppress
from hashlib import blake2b

from indexwalk.urls.engines import find_shape
from indexwalk.urls.pages import post_id_of
from indexwalk.urls.places import guess_thread_id
from slicecore.urls import site_of, url_key
from storage.read.files import StoredFile
from storage.read.stored import StoredThread
from storage.scratch import SortedFile
from threadslice.web.pages.threads import Addresses
from threadslice.web.site.files import FileCopies

ROOT = "../"  # Every page lies one folder deep, apart from the front page.
_POST_IN_FRAGMENT = re.compile(r"#(?:p|post|msg|entry|pid|comment)[-_]?(\d+)$")


def page_name(folder: str, *key: str | None, page: int = 1) -> str:
    """Return a page's path in the site. It holds nothing that a board has written."""
    digest = blake2b(repr(key).encode(), digest_size=8).hexdigest()
    return numbered(f"{folder}/{digest}.html", page)


def numbered(first_page: str, page: int) -> str:
    return first_page if page == 1 else f"{first_page.removesuffix('.html')}-{page}.html"


def forum_page(source: str, forum_id: str | None) -> str:
    return page_name("forums", source, forum_id)


def author_page(source: str, author_id: str | None, name: str | None) -> str:
    return page_name("authors", source, author_id, None if author_id else name)


class SiteAddresses(Addresses):
    """Addresses relative to a page from which `root` leads to the site's folder."""

    def __init__(self, copies: "LocalCopies", files: FileCopies, root: str) -> None:
        self._copies = copies
        self._files = files
        self._root = root

    def thread(self, source: str, thread_id: str, page: int = 1) -> str:
        return self._root + page_name("threads", source, thread_id, page=page)

    def forum(self, source: str, forum_id: str | None) -> str:
        return self._root + forum_page(source, forum_id)

    def author(self, source: str, author_id: str | None, name: str | None) -> str:
        return self._root + author_page(source, author_id, name)

    def file(self, file: StoredFile) -> str | None:
        path = self._files.path_of(file)
        return path and self._root + path

    def local_copy(self, url: str) -> str | None:
        return self._copies.find(url)


class LocalCopies:
    """The site's own address for each thread and post, by its id and by its address on the web."""

    def __init__(self, index: SortedFile) -> None:
        self._index = index
        # One host can have several boards, each in its folder, whose ids overlap.
        self._boards: dict[str, dict[str, str]] = defaultdict(dict)

    def add(self, thread: StoredThread, addresses: Addresses) -> None:
        source, first_page = thread.source, addresses.thread(thread.source, thread.id)
        self._index.add(f"thread {source} {thread.id}", first_page)
        if thread.url and (key := _key(thread.url)):
            self._index.add(key, first_page)
            if guess_thread_id(thread.url) == thread.id:
                self._boards[site_of(thread.url)].setdefault(_board_of(thread.url), source)
        for index, post in enumerate(thread.posts):
            address = addresses.post(source, thread.id, post.id, index)
            self._index.add(f"post {source} {post.id}", address)
            if post.url and (key := _key(post.url)):
                self._index.add(key, address)

    def find(self, url: str) -> str | None:
        key = _key(url)
        if key is None:
            return None
        if exact := self._index.get(key):
            return exact
        boards = self._boards.get(site_of(url), {})
        board = max(filter(key.startswith, boards), key=len, default=None)
        if board is None:
            return self._index.get(key.partition("#")[0])
        in_fragment = _POST_IN_FRAGMENT.search(url)
        post_id = in_fragment[1] if in_fragment else post_id_of(url)
        post = post_id and self._index.get(f"post {boards[board]} {post_id}")
        return post or self._index.get(f"thread {boards[board]} {guess_thread_id(url)}")


def _key(url: str) -> str | None:
    """Return the same text for all spellings of an address, with its fragment."""
    page, mark, fragment = url.partition("#")
    with suppress(ValueError):
        return url_key(page) + mark + fragment
    return None


def _board_of(thread_url: str) -> str:
    """Return the key of the folder that a thread's board lies in."""
    shape = find_shape(thread_url, thread_url.find("//") + 2)
    return url_key(thread_url[: shape[1].start()]) if shape else site_of(thread_url) + "/"
