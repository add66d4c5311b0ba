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
    """A post that names no parent, as on most boards, counts as a reply to the opening post."""
    authors = {post.id: (author_node(post), post.author) for post in thread.posts}
    opening = next((post.id for post in thread.posts if post.opening), "")
    for post in thread.posts:
        parent = post.parent_id or opening
        (node, name), (to_node, to_name) = authors[post.id], authors.get(parent, (None, None))
        if node and to_node and parent != post.id:
            where = (post.source, thread.id, post.id, parent, post.created_at)
            yield node, to_node, name, to_name, "parent" if post.parent_id else "opening", *where
