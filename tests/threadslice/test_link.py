import bz2
import gzip
import json
from datetime import UTC, datetime

import pytest

import threadslice
from slicecore.archives import remote
from slicecore.records import Post, Thread
from slicecore.window import Selection
from storage.database import Database
from storage.links.archive_links import archive_links
from storage.write.records import RecordWriter
from storage.write.selection import store_selection
from tests.support import cli, exported, write_config
from tests.support.server import Answer, serve
from tests.support.snapshots import add_source
from tests.support.wayback import Shot, SimArchive, warc

pytestmark = pytest.mark.slow

PAGE, OTHER = "http://a.example/Page", "http://b.example/?y=2&x=1"
WRAPPED = "http://board.example/redirect.php?url=http%3A%2F%2Fa.example%2FPage"


def year(number):
    return datetime(number, 3, 1, tzinfo=UTC)


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in ("INDEX_SECONDS", "COMMON_CRAWL_SECONDS"):
        monkeypatch.setattr(remote, name, 0)


def snapshot(db, *more_links):
    records = [
        Thread("1", year(2012), url="http://board.example/t/1", links=["http://about.example/"]),
        Post("early", "1", year(2012), links=[PAGE, OTHER, "http://bad.example:x/", *more_links]),
        Post("late", "1", year(2016), links=[WRAPPED, "news:1@a.example"]),
    ]
    with Database(db, write=True) as database, database.transaction() as connection:
        store_selection(connection, Selection())
        RecordWriter(database, Selection()).write(connection, "s", "", records)
    return db


def stored(db):
    with Database(db) as database:
        rows = database.rows(archive_links.select())
    return {row.url: (row.captured_at and row.captured_at.year, row.match) for row in rows}


SHOTS = [
    *(Shot(PAGE, year(number)) for number in (2009, 2011, 2017)),
    Shot(PAGE, year(2012), status=404),
    Shot("http://a.example/page", year(2016)),
    Shot("https://www.b.example/?y=2&x=1", year(2012)),
    Shot("http://about.example/", year(2012)),
    Shot("http://board.example/t/1/", year(2013)),
]
EXPECTED = {
    PAGE: (2011, "exact"),
    WRAPPED: (2017, "exact"),
    OTHER: (2012, "normalised"),
    "http://about.example/": (2012, "exact"),
    "http://board.example/t/1": (2013, "normalised"),
}
CDX = "".join(f"k {s.stamp} {s.url} text/html {s.status} D - - 9 0 a.warc\n" for s in SHOTS)
CDXJ = "".join(
    f"k {s.stamp} {json.dumps({'url': s.url, 'status': str(s.status)})}\n" for s in SHOTS
)


@pytest.mark.parametrize(
    "content",
    [warc(SHOTS), CDX.encode(), gzip.compress(CDXJ.encode())],
    ids=["warc", "cdx", "cdxj"],
)
def test_the_capture_nearest_the_post_is_linked(any_db, tmp_path, content):
    (tmp_path / "archive").write_bytes(content)
    snapshot(any_db)
    for _ in range(2):
        linked = threadslice.link("archive", db=any_db)
        assert stored(any_db) == EXPECTED
    assert (linked.links, linked.thread_urls, linked.unparsable) == (4, 1, 1)
    assert (linked.archives[0].links_found, linked.archives[0].thread_urls_found) == (4, 1)


@pytest.mark.parametrize(
    ("head", "line", "pack"),
    [
        ("", "{} {}\n", bytes),
        ("", "{} {}\r", bytes),
        ("\ufeff", "{}, {}\r\n", bz2.compress),
        ("id\turl\n\n", "{}\t{}\n", bytes),
        ("", '"{}";"{}"\n', bytes),
    ],
)
def test_an_id_map_reaches_the_export(db, tmp_path, head, line, pack):
    urls = [PAGE, PAGE + "/", "http://c.example/", "http://bad:x/"]
    text = "".join(line.format(f"clueweb12-0000wb-00-0000{n}", url) for n, url in enumerate(urls))
    (tmp_path / "map").write_bytes(pack(f"{head}{text}nonsense".encode()))
    [archive] = threadslice.link("map", db=snapshot(db)).archives
    assert (archive.records, archive.unparsable, archive.damaged) == (4, 1, 1 + ("url" in head))
    match = {
        "archive": "map",
        "id": "clueweb12-0000wb-00-00000",
        "captured_at": None,
        "match": "exact",
    }
    assert exported(db)[0]["links"][0] == {"url": PAGE, "archived": [match]}


def test_a_packed_file_that_is_cut_short_is_named(db, tmp_path):
    lines = "".join(f"clueweb12-0000wb-00-{n:05} {PAGE}{n}\n" for n in range(5000))
    (tmp_path / "map.gz").write_bytes(gzip.compress(lines.encode())[:9000])
    assert "map.gz is cut short" in cli("link", "map.gz", "--db", snapshot(db)).stderr


def test_a_page_with_comments_counts_as_a_link_and_as_a_thread(any_db, tmp_path):
    records = [Thread("1", year(2012), url=PAGE, links=[PAGE]), Post("1", "1", year(2012))]
    (tmp_path / "index").write_text(CDX)
    [archive] = threadslice.link("index", db=add_source(any_db, "s", records)).archives
    assert (archive.links_found, archive.thread_urls_found) == (1, 1)


@pytest.mark.parametrize("years", [(2011, 2017), (2017, 2011)])
def test_indexes_of_one_name_keep_the_nearest_capture(any_db, tmp_path, years):
    snapshot(any_db)
    for number in years:
        index = tmp_path / str(number) / "index.cdx"
        index.parent.mkdir()
        index.write_text(f"example,a)/page {number}0301000000 {PAGE} text/html 200 AAAA 900\n")
        threadslice.link(index, db=any_db)
    assert stored(any_db) == {PAGE: (2011, "exact"), WRAPPED: (2017, "exact")}


def test_a_folder_is_one_archive(db, tmp_path):
    (tmp_path / "crawl").mkdir()
    (tmp_path / "crawl/README").write_text("Notes")
    for n, each in enumerate(SHOTS):
        (tmp_path / f"crawl/{n}.warc.gz").write_bytes(warc([each]))
    run = cli("link", "crawl", "--db", snapshot(db))
    assert (run.returncode, stored(db)) == (0, EXPECTED)
    assert "4 of 4 (100.0%)" in run.stdout


@pytest.mark.parametrize(
    "content", [b"", b"Just words", b"PK\x03\x04cut", gzip.compress(b"<html>")[:-9]], ids=range(4)
)
def test_an_unknown_format_is_named_before_anything_is_written(db, tmp_path, content):
    (tmp_path / "good").write_text(CDX)
    (tmp_path / "odd.dat").write_bytes(content)
    with pytest.raises(threadslice.UsageError, match=r"odd\.dat.*WARC, ARC, WACZ, CDX"):
        threadslice.link("good", "odd.dat", db=snapshot(db))
    assert not stored(db)


def test_a_snapshot_that_is_absent_is_not_made(db):
    with pytest.raises(threadslice.UsageError, match="no snapshot"):
        threadslice.link("wayback", db=db)
    assert not db.exists()


def ask(server, name, db):
    endpoints = {"wayback": server.url, "commoncrawl": server.url}
    write_config(".", endpoints=endpoints, retries=1)
    return threadslice.link(name, db=db).archives[0]


def test_wayback_is_asked_once_a_page(any_db):
    with serve(SimArchive(SHOTS)) as server:
        assert ask(server, "wayback", snapshot(any_db)).requests == 4
        assert ask(server, "wayback", any_db).requests == 0
    assert stored(any_db) == EXPECTED


def test_common_crawl_is_asked_from_the_nearest_crawl_outward(db):
    with serve(SimArchive([each for each in SHOTS if each.status == 200])) as server:
        ask(server, "commoncrawl", snapshot(db))
        assert stored(db) == EXPECTED
        with pytest.raises(threadslice.UsageError, match="no crawl"):
            ask(server, "commoncrawl:CC-1999", db)


@pytest.mark.parametrize(("rows_a_page", "most_requests"), [(100, 5), (1, 4 + 40 + 6)])
def test_a_small_site_is_listed_in_one_go(db, rows_a_page, most_requests):
    urls = [f"http://many.example/news/{n:02}" for n in range(40)]
    archive = SimArchive([Shot(url, year(2012)) for url in urls[:30]], rows_a_page)
    with serve(archive) as server:
        found = ask(server, "wayback", snapshot(db, *urls))
    assert found.links_found == 30
    assert found.requests <= most_requests


@pytest.mark.parametrize("answer", [Answer("", 503), Answer("<html>Offline</html>")])
def test_an_outage_is_not_cached(db, answer):
    archive = SimArchive(SHOTS, fault=lambda asked: "b.example" in asked.path and answer)
    with serve(archive) as server:
        assert ask(server, "wayback", snapshot(db)).unanswered == 1
        archive.fault = None
        again = ask(server, "wayback", db)
    assert (again.requests, again.unanswered, stored(db)) == (1, 0, EXPECTED)


@pytest.mark.parametrize("pages", [1, 20])
def test_a_revisit_counts_as_the_capture_that_it_repeats(db, pages):
    urls = [f"http://many.example/{n:02}" for n in range(pages)]
    shots = [Shot(PAGE, year(2005)), Shot(PAGE, year(2012), is_revisit=True)]
    for url in urls:
        shots += [
            Shot(url, year(2011), "gone", 404),
            Shot(url, year(2012), "gone", is_revisit=True),
        ]
    with serve(SimArchive(shots)) as server:
        ask(server, "wayback", snapshot(db, *urls))
    assert stored(db) == {PAGE: (2012, "exact"), WRAPPED: (2012, "exact")}


def test_a_list_that_the_archive_cuts_short_is_read_on(db):
    times = [datetime.fromtimestamp(year(2011).timestamp() + n * 43200, UTC) for n in range(700)]
    with serve(SimArchive([Shot(PAGE, time) for time in times], rows_scanned=220)) as server:
        ask(server, "wayback", snapshot(db))
    assert stored(db)[PAGE] == (2012, "exact")
