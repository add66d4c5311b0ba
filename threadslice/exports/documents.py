"""Posts or threads as the documents of a retrieval collection."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from storage.read.stored import StoredPost, StoredThread
from threadslice.exports.corpus import Corpus
from threadslice.exports.rows import global_id, one_line


class RetrievalDocument(NamedTuple):
    id: str
    thread: StoredThread
    title: str
    text: str
    created_at: datetime | None
    author: str | None
    url: str | None


def document_id(thread: StoredThread, post_id: str | None = None) -> str:
    """Return the id of a post or, without one, of the thread. The two can never be the same."""
    if post_id is None:
        return global_id(thread.source, "thread", thread.id)
    return global_id(thread.source, post_id)


def documents(corpus: Corpus) -> Iterator[RetrievalDocument]:
    if corpus.document == "thread":
        return map(_of_thread, corpus.threads())
    return (_of_post(thread, post) for thread, post in corpus.posts())


def _of_post(thread: StoredThread, post: StoredPost) -> RetrievalDocument:
    key, title, url = document_id(thread, post.id), one_line(thread.title), post.url or thread.url
    return RetrievalDocument(key, thread, title, post.text, post.created_at, post.author, url)


def _of_thread(thread: StoredThread) -> RetrievalDocument:
    text = "\n\n".join(post.text for post in thread.posts if post.text)
    starter = next((post.author for post in thread.posts[:1] if post.opening), None)
    title = one_line(thread.title)
    return RetrievalDocument(
        document_id(thread), thread, title, text, thread.started_at, starter, thread.url
    )
