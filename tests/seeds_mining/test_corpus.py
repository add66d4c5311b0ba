import bz2
import gzip
import io
import sqlite3
import subprocess
import time
from contextlib import closing, suppress

import pytest
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

import threadslice
from seeds_mining.corpus import kba
from slicecore.files import unpacked
from storage import schema
from storage.database import Database
from tests.support import COMMAND, ROOT, cli, exported
from tests.support.board import WINDOW, SimBoard, generate
from tests.support.server import serve
from threadslice import seeds

pytestmark = pytest.mark.slow

URLS = [
    "http://a.test/x/viewtopic.php?t=1",
    "https://www.a.test/x/viewtopic.php?f=2&t=1&start=10",
    "http://a.test/x/viewtopic.php?t=2",
    "http://a.test/y/index.php?topic=5.0",
    "http://b.test/news/1",
]
BOARDS = [("a.test/x/", "phpbb", 2), ("a.test/y/", "smf", 1)]


def boards(mined):
    return [
        (s.url.partition("://")[2].removeprefix("www."), s.engine, s.threads) for s in mined.sites
    ]


def lines(form):
    return "".join(form.format(url) + "\n" for url in URLS).encode()


def warc(pages):
    out = io.BytesIO()
    writer = WARCWriter(out, gzip=True)
    for url, html in pages.items():
        headers = StatusAndHeaders("200 OK", [("Content-Type", "text/html")], protocol="HTTP/1.1")
        body = io.BytesIO(html.encode())
        writer.write_record(writer.create_warc_record(url, "response", body, http_headers=headers))
    return out.getvalue()


def kba_item(url, of_2012):
    def string(number, text):
        return b"\x0b" + number.to_bytes(2) + len(text).to_bytes(4) + text.encode()

    start = b"\x08\0\x01\0\0\0\x01" * (not of_2012) + string(2 - of_2012, "0" * 32)
    return start + string(3 - of_2012, url) + b"\x0c\0\x07" + string(1, "<p>Hi") + b"\0\0"


FORMATS = {
    "list": lines("{}"),
    "list without schemes": lines("{}\r").replace(b"http://", b""),
    "id map": bz2.compress(lines("clueweb12-0000wb-00-00000, {}")),
    "cdx": gzip.compress(lines("key 20120201000000 {} text/html 200 AAAA 10")),
    "cdxj": lines('key 20120201000000 {{"url": "{}"}}'),
    "warc": warc(dict.fromkeys(URLS, "<p>Hi")),
    "kba": b"".join(kba_item(url, False) for url in URLS),
    "kba of 2012": b"".join(kba_item(url, True) for url in URLS),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_boards(name, db, tmp_path):
    (tmp_path / "file").write_bytes(FORMATS[name])
    mined = seeds.corpus(tmp_path / "file", db=db)
    assert (boards(mined), mined.status.complete) == (BOARDS, True)


def test_a_thread_in_two_files_counts_once(any_db, tmp_path):
    for name in ("list", "cdx"):
        (tmp_path / f"in-{name}").write_bytes(FORMATS[name])
    mined = seeds.corpus(tmp_path / "in-*", db=any_db)
    assert (boards(mined), mined.sites[0].places) == (BOARDS, 2)


def test_a_snapshots_links(any_db):
    with Database(any_db, write=True) as database, database.transaction() as connection:
        row = {"source": "s", "thread_id": "1", "post_id": "1"}
        rows = [row | {"position": at, "url": url} for at, url in enumerate(URLS)]
        connection.execute(schema.links.insert(), rows)
    assert boards(seeds.corpus(any_db, db=any_db)) == BOARDS


def test_real_samples(shared, db):
    chunk = shared / "samples/kba/WEBLOG-3-v0_3_0.sc.xz"
    with unpacked(chunk) as (plain, _):
        assert [(url[:4], bool(body)) for url, body in kba.items(plain)] == [("http", True)] * 3
    folders = [shared / "samples" / name for name in ("kba", "clueweb", "docid-map")]
    assert seeds.corpus(*folders, db=db).status.complete


def test_pages_give_disqus_names_and_with_links_other_boards(db, tmp_path):
    pages = {
        "http://a.test/1": "<script>var disqus_shortname = 'Cats';</script>",
        "http://b.test/1": f"<script src=//cats.disqus.com/embed.js></script><a href='{URLS[0]}'>",
        "http://c.test/1": "<script>var disqus_shortname = 'example';</script>",
    }
    (tmp_path / "a.warc.gz").write_bytes(warc(pages))
    [site] = seeds.corpus(tmp_path / "a.warc.gz", db=db).sites
    assert (site.url, site.engine, site.places) == ("https://cats.disqus.com/", "disqus", 2)
    assert boards(seeds.corpus(tmp_path / "a.warc.gz", db=db, links=True))[0] == (*BOARDS[0][:2], 1)


def test_a_board_found_in_warc_files_is_harvested_from_them(db, tmp_path):
    board = SimBoard(generate(20), path="/x/")
    with serve(board) as server:
        crawl = {"db": tmp_path / "crawl.db", "warc_dir": tmp_path / "warcs"}
        threadslice.harvest(server.url + "x/", delay=0, **crawl, **WINDOW)
    [site] = seeds.corpus(tmp_path / "warcs", db=db).sites
    assert (site.url, site.engine) == (server.url + "x/", "vbulletin")
    seeds.write_config([site], tmp_path / "boards.yaml", **WINDOW)
    threadslice.harvest(config=tmp_path / "boards.yaml")
    assert {post["id"] for post in exported(db)} == board.wanted() != set()


def test_bad_files(db, tmp_path):
    (tmp_path / "noise").write_bytes(bytes(range(256)))
    run = cli("seeds", "corpus", tmp_path / "noise", "--db", db)
    assert (run.returncode, "no WARC" in run.stderr, db.exists()) == (2, True, False)
    (tmp_path / "cut").write_bytes(FORMATS["kba"][:-5])
    mined = seeds.corpus(tmp_path / "cut", db=db)
    assert (boards(mined), mined.status.sources[0].gaps) == (BOARDS, 1)


def test_it_resumes_after_a_kill(db, tmp_path):
    def stored():
        with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{db}?mode=ro", uri=True)) as c:
            return c.execute("SELECT count(*) FROM seed_threads").fetchone()[0]
        return 0

    urls = (f"http://a.test/{'x' if n % 20 else 'viewtopic.php'}?t={n}\n" for n in range(1_200_000))
    (tmp_path / "urls").write_text("".join(urls))
    arguments = ["seeds", "corpus", tmp_path / "urls", "--db", db]
    with subprocess.Popen([*COMMAND, *arguments], cwd=ROOT) as process:
        while not stored() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert 0 < stored() < 60_000
    run = cli(*arguments)
    assert (
        run.stdout.split()
        == "engine boards threads phpbb 1 60,000 host boards threads a.test 1 60,000".split()
    )
