import csv
import email
import email.policy
import json
import mailbox
from contextlib import closing

import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

import threadslice
from slicecore.records import Post, Thread
from tests.support import exported
from tests.support.snapshots import AWKWARD, MARKUP, add_source, day, mixed
from threadslice.exports.formats import FORMATS

pytestmark = pytest.mark.slow


def export(db, format, folder):
    threadslice.export(db, format=format, out=folder / format)
    return folder / format


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def messages(path):
    def parse(file):
        return email.message_from_binary_file(file, policy=email.policy.default)

    with closing(mailbox.mbox(path, parse)) as box:
        return list(box)


def contents(path):
    return {p.relative_to(path): p.read_bytes() for p in [path, *path.rglob("*")] if p.is_file()}


def test_json_lines_hold_links_and_their_captures(snapshot):
    posts = exported(snapshot)
    order = [(post["source"], post["id"]) for post in posts]
    assert order[:4] == [("blog", "10"), ("blog", "12"), ("blog", "11"), ("board", "10")]
    found = {"archive": "crawl", "captured_at": "2012-03-06T09:30:00Z", "match": "exact"}
    comment, opening = posts[0], posts[3]
    assert opening["links"] == [
        {"url": "http://seeds.example/a", "archived": [found | {"id": "doc-1"}]}
    ]
    assert opening["thread_archived"] == [found | {"id": "doc-2"}]
    assert comment["links"] == []
    assert comment["thread_links"] == [
        {"url": "http://blog.example/story", "archived": [found | {"id": "doc-3"}]}
    ]


def test_the_same_snapshot_gives_the_same_bytes_on_any_database(snapshot, any_db, tmp_path):
    mixed(any_db)
    folders = tmp_path / "one", tmp_path / "other"
    for db, folder in zip((snapshot, any_db), folders, strict=True):
        folder.mkdir()
        for format in FORMATS.keys() - {"wacz"}:
            export(db, format, folder)
        threadslice.export(
            db, out=folder / "p.jsonl.gz", pseudonymise=True, key_file=tmp_path / "k"
        )
        threadslice.export(db, out=folder / "sample.csv", sample=2, forum="garden")
        threadslice.report(db, out=folder / "report.html")
    assert len(contents(folders[0])) > 20
    assert contents(folders[0]) == contents(folders[1])


def test_csv_keeps_text_and_disarms_formulas(snapshot, tmp_path):
    path = export(snapshot, "csv", tmp_path)
    rows = table(path)
    assert path.read_bytes().startswith(b"\xef\xbb\xbfsource,")
    assert (rows[4]["text"], rows[4]["author"], rows[4]["deleted"]) == (AWKWARD, "Zoë", "FALSE")
    assert rows[6]["text"] == f"'=1+1 {MARKUP}"
    assert (rows[3]["archived"], rows[0]["thread_links_archived"]) == ("doc-1", "doc-3")


def test_csv_holds_a_long_post_whole(db, tmp_path):
    texts = ["😀" * 20_000, "a" * 32_000, "-1", "@x", " +1", "\t=1"]
    posts = [Post(str(at), "t", day(0), text) for at, text in enumerate(texts)]
    add_source(db, "s", [Thread("t", day(0)), *posts])
    [note] = threadslice.export(db, out=tmp_path / "p.csv").notes
    rows = table(tmp_path / "p.csv")
    assert [row["text"] for row in rows] == [*texts[:2], *(f"'{t}" for t in texts[2:])]
    assert [row["truncated"] for row in rows[:2]] == ["FALSE", "FALSE"]
    assert "characters: 1." in note


def test_pyarrow_reads_parquet(snapshot, tmp_path):
    path = export(snapshot, "parquet", tmp_path)
    rows, lines = pyarrow.parquet.read_table(path).to_pylist(), exported(snapshot)
    lines = [line | {"text": ""} if line["deleted"] else line for line in lines]
    assert [row["text"] for row in rows] == [line["text"] for line in lines]
    assert rows[0].keys() == lines[0].keys()
    assert (rows[4]["created_at"], json.loads(rows[4]["meta"])) == (day(1), {"score": 3})
    assert rows[3]["links"][0]["archived"][0]["captured_at"] == day(5)
    described = json.loads(pyarrow.parquet.read_metadata(path).metadata[b"threadslice"])
    assert described["counts"] == {"threads": 3, "posts": 7}


def test_mailbox_reads_mbox_as_threads(snapshot, tmp_path):
    first, under, second, opening, reply, _, marked = messages(export(snapshot, "mbox", tmp_path))
    assert under["In-Reply-To"] == first["Message-ID"]
    assert second["In-Reply-To"] == first["In-Reply-To"]
    assert (reply["In-Reply-To"], opening["In-Reply-To"]) == (opening["Message-ID"], None)
    assert (reply["Subject"], reply["Date"].datetime) == ("Re: Frost and leeks", day(1))
    assert reply["From"].addresses[0].display_name == "Zoë"
    assert (reply.get_content(), marked["Subject"]) == (AWKWARD + "\n", MARKUP)


_PIECES = ["From ", "\n", "\nBcc: x", "=?utf-8?q?x?=", "é", " ", '"', ",", "<", "\\", "x" * 75, "."]
_texts = st.lists(st.sampled_from(_PIECES), min_size=1, max_size=12).map("".join)


@settings(max_examples=5)
@given(st.lists(_texts, min_size=30, max_size=30))
def test_no_text_breaks_out_of_its_record(tmp_path_factory, texts):
    folder = tmp_path_factory.mktemp("any")
    threads = [Thread(f"{at:02}{text}", day(0), text) for at, text in enumerate(texts)]
    posts = [Post(t.id, t.id, day(0), t.title, author=t.title, opening=True) for t in threads]
    db = add_source(folder / "s.db", "../s", [*threads, *posts])
    mail = messages(export(db, "mbox", folder))
    assert [message.get_content() for message in mail] == [f"{text}\n" for text in texts]
    assert not any("Bcc" in message for message in mail)
    assert [row["text"].lstrip("'") for row in table(export(db, "csv", folder))] == texts
    documents = etree.fromstring(b"<all>%s</all>" % export(db, "trec", folder).read_bytes())
    assert [document.findtext("TEXT")[1:-1] for document in documents] == texts
    assert len(list(export(db, "text", folder).glob("*/*.txt"))) == len(texts)


def test_trec_has_a_document_per_post(snapshot, tmp_path):
    lines = export(snapshot, "trec", tmp_path).read_text(encoding="utf-8").splitlines()
    assert [lines.count(tag) for tag in ("<DOC>", "<TEXT>", "</TEXT>", "</DOC>")] == [7] * 4
    assert {"<DOCNO>blog:10</DOCNO>", "<DOCNO>board:10</DOCNO>"} < set(lines)


def test_text_has_a_file_per_thread(snapshot, tmp_path):
    [path] = export(snapshot, "text", tmp_path).glob("blog-*/2012-03-21-a-story-*.txt")
    text = path.read_text(encoding="utf-8-sig")
    assert text.startswith("Title: A story\n")
    assert "About: http://blog.example/story" in text
    assert "#2 Ed | 2012-03-23 09:30 UTC | post 12 | reply to #1\n\nUnder the first\n" in text


def test_each_convokit_conversation_is_one_tree(snapshot, tmp_path):
    files = {
        str(k): v.decode("ascii")
        for k, v in contents(export(snapshot, "convokit", tmp_path)).items()
        if k.stem != "manifest"
    }
    lines = [json.loads(line) for line in files["utterances.jsonl"].splitlines()]
    parents = {line["id"]: line["reply-to"] for line in lines}
    roots = [key for key, parent in parents.items() if parent is None]
    assert roots == ["blog:thread:1", "board:10", "board:20"]
    assert roots == list(json.loads(files["conversations.json"]))
    assert (parents["blog:12"], parents["blog:11"]) == ("blog:10", "blog:thread:1")
    assert {line["speaker"] for line in lines} == json.loads(files["speakers.json"]).keys()
    assert json.loads(files["index.json"])["utterances-index"].keys() == lines[1]["meta"].keys()


def test_urls_list_pages_and_media(snapshot, tmp_path):
    assert export(snapshot, "urls", tmp_path).read_text(encoding="utf-8").split() == [
        "http://blog.example/comments",
        "http://blog.example/story",
        "http://board.example/i/leek.png",
        "http://board.example/t/1",
        "http://board.example/t/2",
        "http://seeds.example/a",
    ]


@pytest.mark.parametrize(
    ("format", "columns", "edges"),
    [
        (
            "reply-edges",
            ["from_author", "to_author", "basis"],
            [["Ed", "Cy", "parent"], ["Zoë", "Ann", "opening"]],
        ),
        (
            "link-edges",
            ["Source", "Target", "kind"],
            [
                ["blog:thread:1", "doc-3", "about"],
                ["board:thread:1", "doc-2", "address"],
                ["board:10", "doc-1", "link"],
            ],
        ),
    ],
)
def test_edge_lists(snapshot, tmp_path, format, columns, edges):
    rows = table(export(snapshot, format, tmp_path))
    assert [[row[name] for name in columns] for row in rows] == edges
