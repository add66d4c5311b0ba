"""Reads an export's files back as pairs of a field's name and its text, undoing each encoding."""

import binascii
import csv
import html
import re
from collections.abc import Iterator
from contextlib import suppress
from email.header import decode_header, make_header
from pathlib import PurePath
from typing import IO, Any
from urllib.parse import unquote

import orjson
from lxml import etree

Fields = Iterator[tuple[str, str]]
NO_ADDRESS = "http://threadslice.invalid/"  # In a WARC record, for a document that has none.
_KEY_OF_OURS = re.compile(r"[a-z][a-zA-Z_-]*|sha256")
_HOLDS_SITE_DATA = ("meta", "thread_meta", "site")
_MAIL_HEADERS = {"From": "author", "Subject": "title", "X-Threadslice-Forum": "forum"}
_OWN_WORDS = re.compile(r"^(?:Re: )?\(no title\)$|^Re: |^unknown <|<?\w+@author\.invalid>")
_TEXT_LABEL = re.compile(
    r"^\ufeff?(?:Title|Source|Forum|Thread|Started|Address|About|Link): "
    r"|^#\d+ (?:\(unknown author\))?| \| (?:undated|[\d: -]{16} UTC) \| post .*"
    r"|[\d-]{10} \d\d:\d\d UTC$"
)


def fields_of_file(name: str, file: IO[bytes]) -> Fields:
    """Yield the fields of an exported file. The ending of `name` gives its format."""
    readers = {
        ".jsonl": _json_lines,
        ".json": _json_members,
        ".csv": _table,
        ".parquet": _parquet,
        ".mbox": _mailbox,
        ".trec": _trec,
        ".gz": _warc,
        ".graphml": _graphml,
        ".txt": _text,
        ".html": _page,
        ".js": _search_data,
        ".css": _style_sheet,
    }
    return readers[PurePath(name).suffix](file)


def fields_of(value: Any, field: str = "") -> Fields:
    if isinstance(value, str) and field in _HOLDS_SITE_DATA and value.startswith("{"):
        with suppress(orjson.JSONDecodeError):  # A table holds `meta` as JSON text.
            value = orjson.loads(value)
    if isinstance(value, str) and field == "quotes" and value.startswith("["):
        value = orjson.loads(value)
    if isinstance(value, str):
        yield field, value
    elif isinstance(value, list):
        for item in value:
            yield from fields_of(item, field)
    elif isinstance(value, dict):
        for key, item in value.items():
            if not _KEY_OF_OURS.fullmatch(key):
                yield "key", key
            if item:
                yield from fields_of(item, field if field in _HOLDS_SITE_DATA else key)


def _json_lines(file: IO[bytes]) -> Fields:
    for line in file:
        yield from fields_of(orjson.loads(line))


def _json_members(file: IO[bytes]) -> Fields:
    """Read a JSON object that is on one line, or has a line for each member."""
    for line in file:
        member = line.strip().removesuffix(b",")
        if member not in (b"", b"{", b"}"):
            whole = member if member.startswith(b"{") else b"{" + member + b"}"
            yield from fields_of(orjson.loads(whole))


def _table(file: IO[bytes]) -> Fields:
    limit = csv.field_size_limit(2**31 - 1)
    try:
        for row in csv.DictReader(line.decode("utf-8-sig") for line in file):
            for column, cell in row.items():
                yield from fields_of(cell, column)
    finally:
        csv.field_size_limit(limit)


def _parquet(file: IO[bytes]) -> Fields:
    from pyarrow.parquet import ParquetFile

    for batch in ParquetFile(file).iter_batches(200, use_threads=False):
        yield from fields_of(batch.to_pylist())


def _mailbox(file: IO[bytes]) -> Fields:
    for message in _passages(file, b"From "):
        head, _, body = message.partition(b"\n\n")
        for header in re.split(r"\n(?! )", head.decode())[1:]:
            name, _, value = header.partition(": ")
            if name in _MAIL_HEADERS or name.startswith("X-"):
                plain = str(make_header(decode_header(value))) if value[:2] == "=?" else value
                yield _MAIL_HEADERS.get(name, name), _OWN_WORDS.sub("\0", plain)
        yield "text", binascii.a2b_qp(body).decode()


def _trec(file: IO[bytes]) -> Fields:
    for document in _passages(file, b"<DOC>"):
        for tag, text in re.findall(r"<(\w+)>([^<]*)</\1>", document.decode()):
            yield tag.lower(), html.unescape(text)


def _graphml(file: IO[bytes]) -> Fields:
    for line in map(bytes.decode, file):
        for node in re.findall(r' (?:id|source|target)="([^"]*:[^"]*)"', line):
            yield "Source", node
        for key, text in re.findall(r'<data key="(\w+)">([^<]*)', line):
            yield "author" if key == "label" else key, html.unescape(text)


def _warc(file: IO[bytes]) -> Fields:
    from warcio.archiveiterator import ArchiveIterator

    for record in ArchiveIterator(file):
        yield "id", record.rec_headers["WARC-TREC-ID"]
        if not (address := record.rec_headers["WARC-Target-URI"]).startswith(NO_ADDRESS):
            yield "url", unquote(address)
        page = record.content_stream().read().decode()
        for _, text in re.findall(r"<(title|pre)>([^<]*)</\1>", page):
            yield "text", html.unescape(text)


def _text(file: IO[bytes]) -> Fields:
    for passage in _passages(file, b"-" * 72):
        yield "text", "\n".join(_TEXT_LABEL.sub("\0", x) for x in passage.decode().split("\n"))


def _page(file: IO[bytes]) -> Fields:
    """Read a page of the site. Its templates put harvested words in `bdi` or in a `body` class."""
    root = etree.parse(file, etree.HTMLParser(encoding="utf-8", huge_tree=True)).getroot()
    for element in root.iter("a", "bdi", "div", "p"):
        if "//" in (address := element.get("href") or ""):
            yield "url", address
        if element.tag == "bdi" or element.get("class") == "body":
            yield "text", " ".join(map(str, element.itertext()))
    yield "page", "\0".join(map(str, root.itertext()))


def _style_sheet(file: IO[bytes]) -> Fields:
    yield from ()  # It is the same in every export.


def _search_data(file: IO[bytes]) -> Fields:
    for line in file:
        if line.startswith(b"add({"):
            yield from fields_of(orjson.loads(line.strip()[4:-1]))


def _passages(file: IO[bytes], first_line: bytes) -> Iterator[bytes]:
    passage = bytearray()
    for line in file:
        if passage and line.startswith(first_line):
            yield bytes(passage)
            passage.clear()
        passage += line
    if passage:
        yield bytes(passage)
