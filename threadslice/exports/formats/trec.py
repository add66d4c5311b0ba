"""TREC text: a document per post. Readers go by lines, so a tag with text has a line to itself."""

import re
from html import escape
from typing import IO

from slicecore.window import iso
from storage.read.stored import StoredPost, StoredThread
from threadslice.exports.corpus import Corpus
from threadslice.exports.rows import global_id, one_line

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_CONTROL = re.compile(r"[\r\x7f-\x9f]")


def write(corpus: Corpus, file: IO[bytes]) -> None:
    for thread, post in corpus.posts():
        file.write(_document(thread, post).encode())


def _xml(text: str) -> str:
    """Escape text for XML. Characters that XML forbids are spelled out, as in `\\u001b`."""
    spelled = _NOT_XML.sub(lambda found: f"\\u{ord(found[0]):04x}", escape(text, False))
    return _CONTROL.sub(lambda found: f"&#{ord(found[0])};", spelled)


def _document(thread: StoredThread, post: StoredPost) -> str:
    facts = {
        "DOCNO": global_id(post.source, post.id),
        "THREAD": global_id(thread.source, thread.id),
        "CREATED": post.created_at and iso(post.created_at),
        "AUTHOR": post.author,
        "URL": post.url or thread.url,
    }
    indexed = {"TITLE": one_line(thread.title), "TEXT": post.text}
    lines = [f"<{tag}>{_xml(one_line(v))}</{tag}>\n" for tag, v in facts.items() if v]
    blocks = [f"<{tag}>\n{_xml(text)}\n</{tag}>\n" for tag, text in indexed.items()]
    return f"<DOC>\n{''.join(lines + blocks)}</DOC>\n"
