"""The addresses of pages and media, once each and sorted: seeds for a preservation crawler."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any
from urllib.parse import quote

import sqlalchemy as sa

from slicecore.limits import TooLarge
from slicecore.markup import parse_html
from slicecore.urls import absolute, without_session
from storage.read.stored import StoredPost
from storage.schema import captures, sources
from storage.scratch import SortedFile
from threadslice.exports.corpus import Corpus
from threadslice.exports.rows import global_id

_MEDIA_TAGS = ("img", "video", "audio", "source", "embed", "iframe", "object")
_HAS_MEDIA = re.compile(f"<(?:{'|'.join(_MEDIA_TAGS)})", re.IGNORECASE)
_MEDIA_KEY = re.compile("attach|image|media|thumb|video|file|photo", re.IGNORECASE)
_UNSAFE = re.compile(r"[\s\x00-\x1f\x7f-\x9f]")


def write(corpus: Corpus, file: IO[bytes]) -> None:
    with SortedFile() as urls:
        for found in _addresses(corpus):
            if url := absolute("", found):
                bare = without_session(url.partition("#")[0])
                urls.add(_UNSAFE.sub(lambda unsafe: quote(unsafe[0]), bare))
        for url, _ in urls:
            file.write(f"{url}\n".encode())


def _addresses(corpus: Corpus) -> Iterator[str | None]:
    """Yield every address. A board's captures give its later pages; other sources' are APIs."""
    is_board = sa.select(sources.c.name).where(sources.c.type == "forum")
    pages = sa.select(captures.c.source, captures.c.id, captures.c.url)
    with SortedFile() as page_urls:
        for source, key, url in corpus.database.stream(
            pages.where(captures.c.source.in_(is_board))
        ):
            page_urls.add(global_id(source, key), url)
        for thread in corpus.threads():
            yield from (thread.url, *(link.url for link in thread.links), *_named(thread.meta))
            for post in thread.posts:
                page = post.capture_id and page_urls.get(global_id(post.source, post.capture_id))
                yield page or (None if thread.url else post.url)
                yield from (link.url for link in post.links)
                yield from _named(post.meta)
                yield from _embedded(post, page or post.url or thread.url or "")


def _embedded(post: StoredPost, base: str) -> Iterator[str | None]:
    if post.html and _HAS_MEDIA.search(post.html):
        with suppress(TooLarge):
            for element in parse_html(post.html).iter(*_MEDIA_TAGS):
                for name in ("src", "data-src", "data-url", "poster", "data"):
                    yield absolute(base, element.get(name))


def _named(value: Any, is_media: bool = False) -> Iterator[str]:
    """Yield what `meta` holds under keys such as `attachments`."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _named(inner, is_media or bool(_MEDIA_KEY.search(key)))
    elif isinstance(value, list):
        for inner in value:
            yield from _named(inner, is_media)
    elif is_media and isinstance(value, str):
        yield value
