import gzip
from datetime import UTC, datetime

import pytest

import threadslice
from slicecore.errors import Missed
from slicecore.sitemaps import read_sitemap
from tests.support import exported
from tests.support.board import START, WINDOW, SimBoard, generate
from tests.support.server import Answer, serve
from threadslice import seeds

URL = "http://a.test/sitemap.xml"


def urlset(*entries):
    urls = "".join(f"<url><loc>{url}</loc>{rest}</url>" for url, rest in entries)
    return f'<?xml version="1.0"?><urlset xmlns="x">{urls}</urlset>'


def index(*urls):
    files = "".join(f"<sitemap><loc>{url}</loc></sitemap>" for url in urls)
    return f"<sitemapindex>{files}</sitemapindex>"


def test_sitemaps_as_they_are_really_written():
    text = urlset(
        ("http://a.test/?a=1&section=2&amp;c=3", "<image:loc>http://a.test/i</image:loc>"),
        ("\n <![CDATA[http://a.test/b?x&y]]>", "<lastmod>2012-02-01T10:00:00+02:00</lastmod>"),
        ("/c", "<lastmod>2012-02-01</lastmod><!-- <loc>http://no.test/</loc> -->"),
        ("ftp://a.test/", "<lastmod>never</lastmod>"),
    )
    for body in (text.encode(), text.encode("utf-16"), gzip.compress(text.encode("utf-8-sig"))):
        assert [entry[:2] for entry in read_sitemap(body, URL).pages] == [
            ("http://a.test/?a=1&section=2&c=3", None),
            ("http://a.test/b?x&y", datetime(2012, 2, 1, 8, tzinfo=UTC)),
            ("http://a.test/c", datetime(2012, 2, 2, 14, tzinfo=UTC)),
        ]
    assert read_sitemap(text[:-30].encode(), URL).gaps[0].detail == "the sitemap is cut off"


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: gzip.compress(b" " * (1 << 20)) * 5000, "more than 50 MB"),
        (lambda: b"http://a.test/\n" * 50_001, "more than 50,000"),
        (lambda: gzip.compress(b"http://a.test/\n" * 99)[:-9], "cut off"),
        (lambda: b"<html><p>\nhttp://a.test/", "not a sitemap"),
    ],
)
def test_bad_sitemaps_are_refused(make, words):
    with pytest.raises(Missed, match=words):
        read_sitemap(make(), URL)


def test_boards_are_found_by_shape_and_by_change_frequency(db):
    often, rarely = "<changefreq>hourly</changefreq>", "<changefreq>yearly</changefreq>"
    files = {
        "/robots.txt": "User-agent: *\nSITEMAP: /all.xml",
        "/all.xml": index("/a.xml.gz", "/b.txt", "/a.xml.gz"),
        "/a.xml.gz": gzip.compress(
            urlset(
                ("http://a.test/x/viewforum.php?f=1", ""),
                ("http://a.test/x/viewtopic.php?t=1", ""),
                ("http://a.test/community/cats/", often),
                ("http://a.test/community/rules/", rarely),
                ("http://a.test/news/", often),
            ).encode()
        ),
        "/b.txt": "http://a.test/x/viewtopic.php?t=2\r\nhttp://a.test/y/threads/a.1/\r\n",
    }
    with serve(lambda asked: files[asked.path]) as server:
        mined = seeds.sitemap(server.url, db=db, delay=0)
    assert [(s.url, s.engine, s.threads, s.index_pages, s.named) for s in mined.sites] == [
        ("http://a.test/x/", "phpbb", 2, ["http://a.test/x/viewforum.php?f=1"], False),
        ("http://a.test/y/", "xenforo", 1, [], False),
        ("http://a.test/community/", None, 0, ["http://a.test/community/cats/"], False),
    ]
    assert (mined.status.complete, len(server.asked)) == (True, 4)


@pytest.mark.parametrize(
    ("respond", "words"),
    [
        (lambda asked: index("/sitemap.xml", "/other.xml"), "loop"),
        (lambda asked: index(*(f"{asked.path}{n}" for n in range(200))), "levels"),
        (lambda asked: Answer("", 404), "names no sitemap"),
    ],
)
def test_sitemaps_that_loop_never_end_or_are_absent(respond, words, db):
    with serve(lambda asked: "" if asked.path == "/robots.txt" else respond(asked)) as server:
        mined = seeds.sitemap(server.url, db=db, delay=0)
    assert words in mined.status.sources[0].gap_list[0]["detail"]
    assert len(server.asked) <= 5


def with_sitemap(board):
    entries = [
        (f"/showthread.php?t={t.id}", f"<lastmod>{t.times[-1].isoformat()}</lastmod>")
        for t in board.threads
    ]
    text = urlset(*entries, ("/other/showthread.php?t=99999", ""))
    return lambda asked: text if asked.path == "/sitemap.xml" else board(asked)


@pytest.mark.parametrize("select", ["started", "active"])
def test_a_harvest_with_closed_listings_takes_the_sitemap(select, db):
    board = SimBoard(generate(120), robots="User-agent: *\nDisallow: /forumdisplay.php")
    with serve(with_sitemap(board)) as server:
        status = threadslice.harvest(server.url, db=db, delay=0, select=select, **WINDOW)
    assert {post["id"] for post in exported(db)} == board.wanted(select)
    opened = {int(asked.query["t"]) for asked in server.asked if "t" in asked.query}
    assert opened.isdisjoint(t.id for t in board.threads if (START - t.times[-1]).days > 1)
    assert set(status.sources[0].gaps_by_reason) == {"robots ban"}
    assert any("sitemap" in note for note in status.sources[0].notes)


def test_one_closed_forum_does_not_open_the_sitemap(db):
    board = SimBoard(generate(20), robots="User-agent: *\nDisallow: /forumdisplay.php?f=2")
    with serve(with_sitemap(board)) as server:
        threadslice.harvest(server.url, db=db, delay=0, **WINDOW)
    assert "/sitemap.xml" not in [asked.path for asked in server.asked]
