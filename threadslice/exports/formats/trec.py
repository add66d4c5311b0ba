"""TREC text. Readers go by lines, so a tag with text has a line to itself."""

from typing import IO

from slicecore.window import iso
from threadslice.exports.corpus import Corpus
from threadslice.exports.documents import RetrievalDocument, documents
from threadslice.exports.rows import global_id, one_line, xml_text


def write(corpus: Corpus, file: IO[bytes]) -> None:
    for document in documents(corpus):
        file.write(_tagged(document).encode())


def _tagged(document: RetrievalDocument) -> str:
    facts = {
        "DOCNO": document.id,
        "THREAD": global_id(document.thread.source, document.thread.id),
        "CREATED": document.created_at and iso(document.created_at),
        "AUTHOR": document.author,
        "URL": document.url,
    }
    indexed = {"TITLE": document.title, "TEXT": document.text}
    lines = [f"<{tag}>{xml_text(one_line(v))}</{tag}>\n" for tag, v in facts.items() if v]
    blocks = [f"<{tag}>\n{xml_text(text)}\n</{tag}>\n" for tag, text in indexed.items()]
    return f"<DOC>\n{''.join(lines + blocks)}</DOC>\n"
