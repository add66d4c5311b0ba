import gzip
import json
import sqlite3
import zipfile
from contextlib import closing
from dataclasses import replace

import pyarrow.parquet
import pytest

import threadslice
from slicecore.records import Post, Thread
from storage.database import Database
from storage.read.stored import POSTS_AT_ONCE
from storage.schema import all_posts
from tests.support import ROOT, cli, exported
from tests.support.board import WINDOW, SimBoard, generate
from tests.support.one_source import harvested
from tests.support.server import serve
from tests.support.snapshots import add_source, day
from threadslice.exports.formats import FORMATS

pytestmark = pytest.mark.slow

LINK = "http://clinic.example/"


def with_deletions(db):
    """All that was taken down says "clinic": a reply in thread 1, and the opening post of 2."""
    gone = Post("b", "1", day(1), "clinic", '<img src="http://x.example/clinic">', "clinic")
    gone = replace(gone, author_id="clinic", deleted=True, links=[LINK], meta={"image": LINK})
    address, title = "http://board.example/clinic-days", "Clinic days"
    records = [
        Thread("1", day(0), "Glazes", url="http://board.example/glazes"),
        Post("a", "1", day(0), "Celadon", author="Ann", opening=True),
        gone,
        Post("c", "1", day(2), "Get well", author="Cy", parent_id="b"),
        Thread("2", day(3), title, url=address, links=[LINK], meta={"domain": "clinic"}),
        replace(gone, id="d", thread_id="2", created_at=day(3), opening=True, url=address),
        Post(
            "e", "2", day(4), "Sorry", author="Di", url=f"{address}/2", meta={"in": title, "n": 1}
        ),
    ]
    found = [
        ("1", "b", LINK, "clinic-1"),
        ("2", "", LINK, "clinic-2"),
        ("2", "", address, "clinic"),
    ]
    return add_source(db, "s", records, archived=found)


def written(db, out, **choices):
    threadslice.export(db, out=f"{out}/", **choices)
    if choices["format"] == "parquet":
        return str(pyarrow.parquet.read_table(out / "posts.parquet").to_pylist()).lower()
    if choices["format"] == "warc":
        return gzip.decompress((out / "documents.warc.gz").read_bytes()).decode().lower()
    files = (path for path in out.rglob("*") if path.is_file())
    return "".join(path.name + path.read_text("utf-8") for path in files).lower()


def rows(db, **choices):
    with threadslice.open_snapshot(db) as snapshot:
        return list(snapshot.posts(keep_deleted=False, **choices))


@pytest.mark.parametrize("format", sorted(FORMATS.keys() - {"wacz"}))
def test_no_format_holds_what_was_taken_down_unless_asked(db, tmp_path, format):
    with_deletions(db)
    for choices in ({}, {"drop_deleted": True}, {"start": "2012-03-05"}):
        assert "clinic" not in written(db, tmp_path / "out", format=format, **choices)
    assert "clinic" in written(db, tmp_path / "out", format=format, keep_deleted=True)


def test_threads_stay_whole(any_db):
    posts = rows(with_deletions(any_db))
    assert [post.text for post in posts] == ["Celadon", "", "Get well", "", "Sorry"]
    assert (posts[1].deleted, posts[1].created_at, posts[2].parent_id) == (True, day(1), "b")
    assert posts[4].meta == {"n": 1}
    assert "clinic" not in repr(posts)


def test_a_long_thread_is_withheld_too(db):
    posts = [
        Post(str(n), "t", day(0), "words", position=n, deleted=n == POSTS_AT_ONCE)
        for n in range(POSTS_AT_ONCE + 1)
    ]
    add_source(db, "s", [Thread("t", day(0)), *posts])
    assert [post.text for post in rows(db)[-2:]] == ["words", ""]


def test_match_does_not_reveal_withheld_words(db):
    command = ["export", "--db", with_deletions(db), "--match", "clinic"]
    assert cli(*command).stdout == ""
    assert len(cli(*command, "--keep-deleted").stdout.splitlines()) == 5


def test_the_report_names_no_domain_that_only_deleted_posts_link(any_db, tmp_path):
    with_deletions(any_db)
    for keep in (False, True):
        threadslice.report(any_db, out=tmp_path / "r.html", keep_deleted=keep)
        assert ("clinic" in (tmp_path / "r.html").read_text("utf-8")) == keep


def test_wacz_leaves_out_pages_that_show_a_deleted_post(db, tmp_path):
    def pages(**choices):
        notes = threadslice.export(db, out=tmp_path / "p.wacz", **choices).notes
        with zipfile.ZipFile(tmp_path / "p.wacz") as package:
            return gzip.decompress(package.read("archive/data.warc.gz")).decode(), notes

    with serve(SimBoard(generate(40))) as server:
        threadslice.harvest(server.url, db=db, delay=0, **WINDOW)
    gone, *_, standing = exported(db)
    with Database(db, write=True) as database, database.transaction() as connection:
        connection.execute(
            all_posts.update().where(all_posts.c.id == gone["id"]), {"deleted": True}
        )
    shown, [note] = pages()
    assert f"Words of post {standing['id']}." in shown
    assert (words := f"Words of post {gone['id']}.") not in shown
    assert gone["thread_title"] + "<" not in shown
    assert "--keep-deleted" in note
    assert words in pages(keep_deleted=True)[0]


@pytest.mark.parametrize(
    ("of_thread", "of_post", "is_deleted"),
    [
        ("", "<isSpam>false</isSpam>", False),
        ("", "<isSpam>true</isSpam>", True),
        ("", "<isApproved>false</isApproved>", True),
        ("<isDeleted>true</isDeleted>", "", True),
    ],
)
def test_comments_that_disqus_hides_are_deleted(tmp_path, of_thread, of_post, is_deleted):
    date = "<createdAt>2012-02-10T00:00:00Z</createdAt>"
    (tmp_path / "e.xml").write_text(
        '<disqus xmlns="http://disqus.com" xmlns:dsq="http://disqus.com/disqus-internals">'
        f'<thread dsq:id="1">{date}{of_thread}</thread><post dsq:id="2">{date}{of_post}'
        '<message>Watches</message><thread dsq:id="1"/></post></disqus>'
    )
    _, [post] = harvested(tmp_path, {"type": "disqus", "files": [tmp_path / "e.xml"]})
    assert post["deleted"] == is_deleted


@pytest.mark.parametrize("mark", ["spam", "removed"])
def test_what_reddit_moderators_removed_is_deleted(tmp_path, mark):
    row = {"id": "a", "subreddit": "s", "created_utc": 1329000000, "title": "T", mark: True}
    (tmp_path / "RS.ndjson").write_text(json.dumps(row))
    _, [post] = harvested(tmp_path, {"type": "reddit", "files": [tmp_path / "RS.ndjson"]})
    assert post["deleted"]


@pytest.mark.parametrize(
    ("source_type", "metas"),
    [
        ("disqus", ['{"isSpam":true}', '{"isApproved":false}', '{"about":{"isSpam":true}}']),
        ("nyt", ['{"status":"rejected"}', '{"status":"Pending"}', '{"status":"Approved"}']),
    ],
)
def test_spam_that_format_0005_stored_as_standing_is_withheld(db, source_type, metas):
    dump = ROOT / "tests/storage/formats/0005.sql.gz"
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.executescript(gzip.decompress(dump.read_bytes()).decode())
        connection.execute("UPDATE sources SET type = ?", [source_type])
        chosen = connection.execute("SELECT source, id FROM posts WHERE NOT deleted").fetchmany(3)
        for meta, key in zip(metas, chosen, strict=True):
            connection.execute(
                "UPDATE all_posts SET meta = ? WHERE source = ? AND id = ?", [meta, *key]
            )
    deleted = {(post["source"], post["id"]): post["deleted"] for post in exported(db)}
    assert [deleted[key] for key in chosen] == [True, True, False]
