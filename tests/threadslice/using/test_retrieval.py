"""The formats for retrieval research agree on their documents."""

import csv
import json
import re

import lxml.html
import pytest
from warcio.archiveiterator import ArchiveIterator

import threadslice
from slicecore.records import Post, Thread
from tests.support.snapshots import AWKWARD, add_source, day, mixed


def warc_pages(path):
    with path.open("rb") as file:
        records = ArchiveIterator(file, check_digests="raise")
        return {r.rec_headers["WARC-TREC-ID"]: r.content_stream().read() for r in records}


@pytest.mark.parametrize(
    ("document", "count", "awkward", "linking"),
    [("post", 7, "board:11", "board:10"), ("thread", 3, "board:thread:1", "board:thread:1")],
)
def test_a_document_has_one_id_everywhere(db, tmp_path, document, count, awkward, linking):
    mixed(db)
    names = {"anserini": "a.jsonl", "trec": "a.trec", "warc": "a.warc.gz", "link-edges": "a.csv"}
    for format, name in names.items():
        threadslice.export(db, format=format, out=tmp_path / name, document=document)
    lines = map(json.loads, (tmp_path / "a.jsonl").read_bytes().splitlines())
    contents = {line["id"]: line["contents"] for line in lines}
    pages = warc_pages(tmp_path / "a.warc.gz")
    numbers = re.findall("<DOCNO>(.*)</DOCNO>", (tmp_path / "a.trec").read_text("utf-8"))
    assert list(contents) == list(pages) == numbers
    assert len(numbers) == count
    assert contents[awkward].startswith("Frost and leeks\n")
    assert AWKWARD in contents[awkward]
    assert AWKWARD in lxml.html.fromstring(pages[awkward]).text_content()
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        assert [row["Source"] for row in csv.DictReader(file) if row["kind"] == "link"] == [linking]


def test_an_address_cannot_add_a_warc_header(db, tmp_path):
    post = Post("1", "1", day(0), "Words", url="http://x.example/é\r\nWARC-TREC-ID: forged")
    add_source(db, "s", [Thread("1", day(0)), post])
    threadslice.export(db, out=tmp_path / "a.warc")
    assert list(warc_pages(tmp_path / "a.warc")) == ["s:1"]
    assert (tmp_path / "a.warc").read_bytes().count(b"\nWARC-TREC-ID") == 1


def test_thread_documents_are_refused_where_they_would_be_ignored(db):
    with pytest.raises(threadslice.UsageError, match="not for --format jsonl"):
        threadslice.export(mixed(db), document="thread")
