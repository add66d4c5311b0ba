"""Who replied to whom: a row per reply, for Gephi, igraph and NetworkX."""

from collections.abc import Iterator
from typing import IO, Any

from threadslice.exports.corpus import Corpus
from threadslice.exports.rows import write_table

COLUMNS = (
    "Source Target from_author to_author basis site thread_id post_id parent_id created_at"
).split()


def write(corpus: Corpus, file: IO[bytes]) -> None:
    write_table(file, COLUMNS, rows(corpus))


def rows(corpus: Corpus) -> Iterator[tuple[Any, ...]]:
    for thread, edges in corpus.conversations():
        for post, target, basis, parent_id in edges:
            people = (post.node, target.node, post.name, target.name)
            yield *people, basis, thread.source, thread.id, post.id, parent_id, post.created_at
