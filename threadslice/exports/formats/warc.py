"""WARC as ClueWeb has it: a response record for each document, with its `WARC-TREC-ID`.

The pages are made from the stored text. ClueWeb's readers index only `response` records.
"""

from io import BytesIO
from string import punctuation
from typing import IO
from urllib.parse import quote
from uuid import NAMESPACE_URL, uuid5

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from slicecore.window import from_epoch, iso
from threadslice.exports.corpus import Corpus
from threadslice.exports.documents import RetrievalDocument, documents
from threadslice.exports.pseudonyms.read_back import NO_ADDRESS
from threadslice.exports.rows import xml_text

_UNDATED = from_epoch(0)


def write(corpus: Corpus, file: IO[bytes]) -> None:
    writer = WARCWriter(file, gzip=corpus.packs_records)
    for document in documents(corpus):
        page = _page(document)
        fields = [("Content-Type", "text/html; charset=utf-8"), ("Content-Length", str(len(page)))]
        record_id = uuid5(NAMESPACE_URL, f"{document.id}\n{page.decode()}")
        record = writer.create_warc_record(
            _address(document),
            "response",
            payload=BytesIO(page),
            length=len(page),
            http_headers=StatusAndHeaders("200 OK", fields, protocol="HTTP/1.1"),
            warc_headers_dict={
                "WARC-Type": "response",
                "WARC-Date": iso(document.created_at or _UNDATED),
                "WARC-TREC-ID": document.id,
                "WARC-Record-ID": f"<{record_id.urn}>",
            },
        )
        writer.write_record(record)


def _address(document: RetrievalDocument) -> str:
    """Readers expect HTTP headers only at a web address, so a document without one is given one."""
    if document.url and document.url.startswith(("http://", "https://")):
        return quote(document.url, safe=punctuation)
    return NO_ADDRESS + document.id


def _page(document: RetrievalDocument) -> bytes:
    head = f'<head><meta charset="utf-8"><title>{xml_text(document.title)}</title></head>'
    body = f"<body><pre>\n{xml_text(document.text)}\n</pre></body>"
    return f"<!DOCTYPE html>\n<html>{head}\n{body}</html>\n".encode()
