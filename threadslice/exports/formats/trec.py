"""TREC text: a document per post. Readers go by lines, so a tag with text has a line to itself."""

from typing import IO

from slicecore.window import iso
from storage.read.stored import StoredPost, StoredThread
from threadslice.exports.corpus import Corpus
from threadslice.exports.rows import global_id, one_line, xml_text


def write(corpus: Corpus, file: IO[bytes]) -> None:
    for thread, post in corpus.posts():
        file.write(_document(thread, post).encode())


def _document(thread: StoredThread, post: StoredPost) -> str:
    facts = {
        "DOCNO": global_id(post.source, post.id),
        "THREAD": global_id(thread.source, thread.id),
        "CREATED": post.created_at and iso(post.created_at),
        "AUTHOR": post.author,
        "URL": post.url or thread.url,
    }
    indexed = {"TITLE": one_line(thread.title), "TEXT": post.text}
    lines = [f"<{tag}>{xml_text(one_line(v))}</{tag}>\n" for tag, v in facts.items() if v]
    blocks = [f"<{tag}>\n{xml_text(text)}\n</{tag}>\n" for tag, text in indexed.items()]
    return f"<DOC>\n{''.join(lines + blocks)}</DOC>\n"
