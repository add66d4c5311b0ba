import os
import re
import socket
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from urllib.parse import urljoin

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

import threadslice
from slicecore.records import Post, Thread
from tests.support import COMMAND
from tests.support.snapshots import MARKUP, add_source, day
from threadslice.web.browse.pages import search_terms


@contextmanager
def browsing(db, scratch, *flags):
    command = [*COMMAND, "browse", "--db", str(db), "--port", "0", *flags]
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()
    assert (process.returncode, list(scratch.iterdir())) == (0, [])


@pytest.fixture(scope="module")
def site(snapshot, tmp_path_factory):
    before = snapshot.read_bytes()
    with browsing(snapshot, tmp_path_factory.mktemp("scratch")) as address:
        yield address
    assert snapshot.read_bytes() == before


def get(url, **options):
    with requests.Session() as http:
        http.trust_env = False
        return http.get(url, timeout=60, **options)


def test_a_search_leads_to_its_thread_in_order(site, browser):
    browser.open(site)
    assert browser.texts(".thread a") == ["Frost and leeks", MARKUP, "A story"]
    browser.type("[name=q]", "SECO*")
    browser.follow("[type=submit]")
    assert browser.texts("mark") == ["Second"]
    browser.follow(".hit a")
    assert browser.texts(".passage") == ["First", "Under the first", "Second"]
    assert browser.texts(":target .passage") == ["Second"]
    assert "archived as doc-3" in browser.texts("body")[0]


@pytest.mark.parametrize("path", ["", "?q=script", "thread/3", "snapshot/posts", "snapshot/gaps"])
def test_markup_stays_text(site, browser, path):
    browser.open(site + path)
    assert "<script>window.ran = 1</script>" in browser.texts("section.content")[0]
    assert browser.texts("img, a[href^=javascript]") == []
    assert browser.value("window.ran") is None


def test_tables_can_be_searched_and_not_changed(site):
    found = get(f"{site}snapshot/posts.json?_search=early&_shape=array").json()
    assert [post["text"] for post in found] == ["Is it too early?"]
    assert get(f"{site}snapshot.json", params={"sql": "DELETE FROM posts"}).status_code == 400
    assert get(f"{site}thread/99").status_code == 404


def test_it_answers_only_to_loopback_names(site):
    assert site.startswith("http://127.0.0.1:")
    assert get(site, headers={"Host": "elsewhere.example"}).status_code == 403


@pytest.mark.parametrize(
    "path", ["", "thread/1", "snapshot/posts.json", "snapshot.db", "-/settings", "-/static/app.css"]
)
def test_nothing_is_served_without_the_token(site, path):
    for root in (urljoin(site, "/"), site[:-2] + "/"):
        assert get(root + path).status_code == 403


@pytest.mark.parametrize("path", ["", "thread/2", "snapshot", "snapshot/posts?_size=2"])
def test_every_link_keeps_the_token(site, path):
    links = re.findall(r'(?:href|src|action)="(/[^"]*|http://127[^"]*)"', get(site + path).text)
    assert links
    for link in set(links):
        assert get(urljoin(site, link.replace("&amp;", "&"))).status_code == 200, link


def test_deleted_posts_are_withheld_unless_asked_for(site, snapshot, tmp_path):
    assert "Vaccinated" not in get(f"{site}snapshot/posts.json").text
    with browsing(snapshot, tmp_path, "--keep-deleted") as address:
        assert "Vaccinated" in get(f"{address}snapshot/posts.json").text
        assert [copy.stat().st_mode & 0o077 for copy in tmp_path.glob("*/snapshot.db")] == [0]


def test_a_long_thread_on_postgresql_has_pages(postgres_url, browser, tmp_path):
    posts = [Post(str(n), "t", day(0), f"word{n}", position=n) for n in range(230)]
    add_source(postgres_url, "s", [Thread("t", day(0)), *posts])
    with browsing(postgres_url, tmp_path) as address:
        browser.open(f"{address}?q=word200")
        browser.follow(".hit a")
        assert browser.texts(".passage") == [f"word{n}" for n in range(200, 230)]
        browser.follow(".pager a")
        assert browser.texts(".passage")[-1] == "word199"


def test_a_taken_port_is_explained(snapshot):
    taken = socket.create_server(("127.0.0.1", 0))
    with taken, pytest.raises(threadslice.UsageError, match="Choose another"):
        threadslice.browse(snapshot, port=taken.getsockname()[1])


@given(st.lists(st.sampled_from([*"\"*()^:-+ \0é'", "OR", "NOT", "NEAR", "a", " "])).map("".join))
def test_nothing_typed_is_a_syntax_error(typed):
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE words USING FTS5 (text)")
        assert not index.execute("SELECT * FROM words(?)", [search_terms(typed)]).fetchall()
