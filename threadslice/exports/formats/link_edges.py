"""Links into archives: a row per link and archive that holds it."""

from collections.abc import Iterator
from datetime import datetime
from typing import IO, Any

from storage.read.stored import Link, StoredThread
from threadslice.exports.corpus import Corpus
from threadslice.exports.documents import document_id
from threadslice.exports.rows import write_table

_HEADER = "Source Target archive match captured_at url kind site thread_id post_id created_at"


def write(corpus: Corpus, file: IO[bytes]) -> None:
    write_table(file, _HEADER.split(), _rows(corpus))


def _rows(corpus: Corpus) -> Iterator[tuple[Any, ...]]:
    is_empty = True
    for thread in corpus.threads():
        for link, kind, post_id, created_at in _links(thread):
            node = document_id(thread, post_id if corpus.document == "post" else None)
            for each in link.archived:
                is_empty = False
                capture = (each.id, each.archive, each.match, each.captured_at)
                yield node, *capture, link.url, kind, thread.source, thread.id, post_id, created_at
    if is_empty:
        corpus.notes.append("No link is matched with an archive: run `threadslice link` first.")


def _links(thread: StoredThread) -> Iterator[tuple[Link, str, str | None, datetime | None]]:
    yield Link(thread.url or "", thread.archived), "address", None, thread.started_at
    yield from ((link, "about", None, thread.started_at) for link in thread.links)
    for post in thread.posts:
        yield from ((link, "link", post.id, post.created_at) for link in post.links)
