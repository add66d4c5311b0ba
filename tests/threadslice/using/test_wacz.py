import json
import subprocess
import sys
import zipfile
from hashlib import sha256
from pathlib import Path

import pytest
import requests

import threadslice
from tests.support import ROOT, exported
from tests.support.board import WINDOW, SimBoard, generate
from tests.support.pywb import replaying
from tests.support.server import serve
from threadslice.exports.formats.wacz import surt

pytestmark = pytest.mark.slow


@pytest.fixture
def harvested(db):
    """The board is gone by the time of the export."""
    with serve(SimBoard(generate(40))) as server:
        threadslice.harvest(server.url, db=db, delay=0, **WINDOW)
    return db


def lines(wacz, name):
    with zipfile.ZipFile(wacz) as package:
        return package.read(name).decode().splitlines()


def check_warc(wacz, folder):
    with zipfile.ZipFile(wacz) as package:
        warc = package.extract("archive/data.warc.gz", folder)
    command = [Path(sys.executable).with_name("warcio"), "check", "-v", warc]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert report.count("digest pass") == len(lines(wacz, "indexes/index.cdx")) > 0


def test_the_package_is_whole_and_the_same_each_time(harvested, tmp_path):
    one, other = tmp_path / "one.wacz", tmp_path / "other.wacz"
    for out in (one, other):
        assert threadslice.export(harvested, out=out).notes == []
    assert one.read_bytes() == other.read_bytes()
    check_warc(one, tmp_path)
    with zipfile.ZipFile(one) as package:
        description = json.loads(package.read("datapackage.json"))
        assert "created" not in description
        for resource in description["resources"]:
            content = package.read(resource["path"])
            assert resource["hash"] == f"sha256:{sha256(content).hexdigest()}"
            assert resource["bytes"] == len(content)


def test_pywb_replays_every_thread(harvested, tmp_path):
    threadslice.export(harvested, out=tmp_path / "all.wacz")
    pages = [json.loads(line) for line in lines(tmp_path / "all.wacz", "pages/pages.jsonl")[1:]]
    with replaying(tmp_path / "all.wacz", tmp_path) as collection, requests.Session() as http:
        http.trust_env = False
        replies = [http.get(f"{collection}id_/{page['url']}", timeout=60) for page in pages]
    assert {reply.status_code for reply in replies} == {200}
    shown = "".join(reply.text for reply in replies)
    assert all(post["html"] in shown for post in exported(harvested))


def test_a_sample_takes_only_its_threads_pages(harvested, tmp_path):
    threadslice.export(harvested, out=tmp_path / "one.wacz", sample=1)
    pages = lines(tmp_path / "one.wacz", "pages/pages.jsonl")[1:]
    assert len({json.loads(page)["title"] for page in pages}) == 1
    assert len(lines(tmp_path / "one.wacz", "indexes/index.cdx")) == len(pages)


def test_pages_from_saved_files_are_exported(db, tmp_path):
    threadslice.harvest(config=ROOT / "config.yaml", source="board", db=db)
    assert threadslice.export(db, out=tmp_path / "saved.wacz").notes == []
    check_warc(tmp_path / "saved.wacz", tmp_path)


def test_lost_captures_are_counted_and_none_at_all_is_an_error(harvested, tmp_path):
    [warc] = tmp_path.glob("snapshot.warcs/*")
    warc.write_bytes(warc.read_bytes()[:-10] + bytes(10))
    [note] = threadslice.export(harvested, out=tmp_path / "most.wacz").notes
    assert note.endswith("damaged: 1.")
    warc.unlink()
    with pytest.raises(threadslice.ThreadsliceError, match="no capture"):
        threadslice.export(harvested, out=tmp_path / "none.wacz")
    assert not list(tmp_path.glob("none*"))


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("http://www.Example.com:80/B/?b=2&a=1#f", "com,example)/b?a=1&b=2"),
        ("https://www2.example.com", "com,example)/"),
        ("http://bücher.example:81/é x", "example,xn--bcher-kva:81)/%c3%a9%20x"),
    ],
)
def test_index_keys(url, key):
    assert surt(url) == key
