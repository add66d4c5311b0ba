"""Who replied to whom: a row per reply, for Gephi, igraph and NetworkX."""

from collections.abc import Iterator
from typing import IO, Any

from storage.read.stored import StoredThread
from threadslice.exports.corpus import Corpus
from threadslice.exports.rows import author_node, write_table

_HEADER = "Source Target from_author to_author basis site thread_id post_id parent_id created_at"


def write(corpus: Corpus, file: IO[bytes]) -> None:
    write_table(file, _HEADER.split(), (row for each in corpus.threads() for row in _edges(each)))


def _edges(thread: StoredThread) -> Iterator[tuple[Any, ...]]:
    """Yield a row per reply. A post that names no parent replies to the opening post."""
    authors = {post.id: (author_node(post), post.author) for post in thread.posts}
    opening = next((post.id for post in thread.posts if post.opening), "")
    for post in thread.posts:
        parent, basis = (post.parent_id, "parent") if post.parent_id else (opening, "opening")
        from_node, from_name = authors[post.id]
        to_node, to_name = authors.get(parent, (None, None))
        if from_node and to_node and parent != post.id:
            where = (post.source, thread.id, post.id, parent, post.created_at)
            yield from_node, to_node, from_name, to_name, basis, *where
