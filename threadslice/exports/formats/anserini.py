"""JSON Lines as Anserini's `JsonCollection` reads them."""

from typing import IO

from threadslice.exports.corpus import Corpus
from threadslice.exports.documents import documents
from threadslice.exports.rows import json_text


def write(corpus: Corpus, file: IO[bytes]) -> None:
    for document in documents(corpus):
        contents = "\n".join(filter(None, [document.title, document.text]))
        file.write(json_text({"id": document.id, "contents": contents}).encode() + b"\n")
