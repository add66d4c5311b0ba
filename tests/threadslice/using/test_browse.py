import csv
import os
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from html import unescape
from urllib.parse import urlencode, urljoin

import pytest
import requests

import threadslice
from slicecore.records import Post, Thread
from storage import schema
from storage.database import Database
from tests.support import COMMAND
from tests.support.one_source import config_of
from tests.support.plain_threads import generate
from tests.support.reading import BOARD, HITS
from tests.support.routes import ROUTES
from tests.support.snapshots import MARKUP, add_source, day
from threadslice.web.browse.excerpts import excerpt
from threadslice.web.browse.views import application

pytestmark = pytest.mark.slow
DESKTOP, PHONE = 1280, 390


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


@pytest.fixture(scope="module")
def kilns(hard_snapshot, tmp_path_factory):
    with browsing(hard_snapshot, tmp_path_factory.mktemp("scratch")) as address:
        yield address


@contextmanager
def pages_of(db, keep_deleted=False):
    """Gives a function that returns a page's text, without the cost of a process."""
    with Database(db) as database:
        client = application(database, keep_deleted).test_client()
        yield lambda path: client.get(f"/{path}", follow_redirects=True).text


def heading(url):
    return re.search("<h1.*?>(.*)</h1>", get(url).text)[1]


def test_a_search_leads_to_its_thread_in_order(site, browser):
    browser.open(site)
    assert browser.texts(".forum a") == [
        *("All threads", "All threads", MARKUP, "Garden", "Garden › Vegetables")
    ]
    browser.type("[name=q]", "SECO*")
    browser.follow("button")
    assert browser.texts("h1, mark") == ["1 post", "Second"]
    browser.follow(".hit a")
    assert browser.texts(".body") == ["First", "Under the first", "Second"]
    assert browser.texts(":target .body") == ["Second"]
    assert "archived as doc-3" in browser.texts("body")[0]
    original = browser.value("document.querySelector(':target .outside').href")
    assert original == "http://blog.example/comments#comment-11"


@pytest.mark.parametrize(
    "path", ["", "posts?q=script", "threads", "authors", "thread?source=board&id=2", "missing"]
)
def test_markup_stays_text(site, browser, path):
    browser.open(site + path)
    assert "<script>window.ran = 1</script>" in browser.texts("main")[0]
    assert browser.texts("img, script, a[href^=javascript]") == []


def test_a_posts_html_is_sanitised(kilns, browser):
    browser.open(f"{kilns}thread?source=kilns&id=4")
    assert browser.texts(".body b, .body pre") == ["the", "if (hot) {\n  wait();\n}"]
    assert "[my kiln]" in browser.texts(".body a")
    unsafe = "script, img, iframe, svg, form, [style], [onclick], [href^=javascript]"
    assert browser.texts(f".body :is({unsafe})") == []


@pytest.mark.parametrize(
    ("search", "count"),
    [
        ("vaccin*", "1,017 posts"),
        ("北京", "1 post"),
        ("tin AND lead", "1 post"),
        ("tin -lead", "1 post"),
        ("“tin and lead”", "1 post"),
        ("كتب", "1 post"),
        ("cone", "0 posts"),
    ],
)
def test_searches(kilns, search, count):
    assert heading(f"{kilns}posts?{urlencode({'q': search})}") == count


@pytest.mark.parametrize(
    ("text", "search", "marked"),
    [
        ("我明天去北京。", "北京", "我明天去<mark>北京</mark>。"),
        ("It’s <b> a a", "it's OR a", "<mark>It’s</mark> &lt;b&gt; <mark>a</mark> <mark>a</mark>"),
        ("x " * 200 + "Vaccinés", "vaccin*", "…" + "x " * 40 + "<mark>Vaccinés</mark>"),
    ],
)
def test_an_excerpt_marks_what_was_found(text, search, marked):
    assert excerpt(text, [search]) == marked


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("posts?q=%22tin", 400, "quotation mark that is not closed"),
        ("trend?q=tin+AND", 400, "lacks a word"),
        ("threads?from=soon", 400, "From: "),
        ("posts?author=%00", 400, "Author: "),
        ("posts?source=chains&forum=kilns:1", 400, "another source"),
        ("download?view=posts&format=csv&q=(", 400, "lacks a word"),
        ("posts?page=9999", 404, "no such page"),
        ("thread?source=kilns&id=99", 404, "no such page"),
    ],
)
def test_a_malformed_address_gets_a_plain_message(kilns, path, status, message):
    reply = get(kilns + path)
    assert reply.status_code == status
    assert message in re.search('role="alert">(.*)</p>', reply.text)[1]


@pytest.mark.parametrize(
    ("path", "count", "filters"),
    [
        ("posts?q=vaccin*", "1,017 posts", {"match": "vaccin*", "unit": "post"}),
        ("threads?q=tin", "1 thread", {"match": "tin", "unit": "thread"}),
        ("posts?member=kilns:13", "77 posts", {"author": "Ann" + " B" * 13, "unit": "post"}),
        (
            "posts?forum=kilns:1&from=2012-03-02&to=2012-03-03",
            "30 posts",
            {"forum": "1", "start": "2012-03-02", "end": "2012-03-03", "unit": "post"},
        ),
        (
            "threads?source=kilns&from=2012-03-05",
            "2 threads",
            {"source": "kilns", "start": "2012-03-05", "unit": "thread"},
        ),
        ("thread?source=kilns&id=1", "<bdi>Topic 1</bdi>", {"forum": "1"}),
    ],
)
def test_a_download_is_what_export_writes(kilns, hard_snapshot, tmp_path, path, count, filters):
    assert heading(kilns + path) == count
    for format in ("csv", "jsonl"):
        link = re.search(f'class="{format}" href="(.*?)"', get(kilns + path).text)[1]
        written = threadslice.export(hard_snapshot, out=tmp_path / f"a.{format}", **filters)
        assert get(kilns + unescape(link)).content == (tmp_path / f"a.{format}").read_bytes()
        if count.endswith(("posts", "thread", "threads")):
            number = written.posts if path.startswith("posts") else written.threads
            assert count.startswith(f"{number:,} ")


def test_a_spreadsheet_program_reads_every_row_as_text(kilns, tmp_path):
    if not shutil.which("ssconvert"):
        pytest.skip("ssconvert is absent: see .ci/services/gnumeric")
    download, sheet = tmp_path / "posts.csv", tmp_path / "sheet.csv"
    download.write_bytes(get(f"{kilns}download?view=posts&format=csv&q=vaccin*").content)
    environment = os.environ | {"LC_ALL": "C.UTF-8"}
    subprocess.run(["ssconvert", "--recalc", download, sheet], check=True, env=environment)
    with sheet.open(encoding="utf-8", newline="") as file:
        texts = [row["text"].removeprefix("'") for row in csv.DictReader(file)]
    assert texts == [f"=1+{n} vaccinés" for n in range(HITS)]


def test_a_forum_and_an_author_narrow_the_view(kilns, browser):
    browser.open(kilns)
    browser.follow(".forum a[href$='kilns:1']")
    assert browser.texts("h1") == ["1 thread"]
    assert len(browser.texts("[name=forum] optgroup option")) == 37
    browser.follow(".thread a")
    browser.follow("#p10013 .author")
    assert set(browser.texts(".author")) == {"Ann" + " B" * 13}
    browser.type("[name=to]", "1 March 2012")
    browser.follow("button")
    assert browser.texts("h1") == ["2 posts"]


def test_a_trend_leads_to_the_posts_of_a_period(kilns, browser):
    browser.open(f"{kilns}posts?q=vaccin*&source=kilns")
    browser.follow(".tabs a[href^=trend]")
    assert browser.texts("td:nth-child(3)") == ["0", "620", "397", "0"]
    assert len(browser.texts("svg .bar")) == 2
    download = get(browser.value("document.querySelector('.csv').href"))
    assert [row[3] for row in csv.reader(download.text.splitlines())][1:] == [
        "0",
        "620",
        "397",
        "0",
    ]
    browser.follow("tr:nth-child(3) a")
    assert browser.texts("h1") == ["397 posts"]


def test_a_deep_reply_is_wide_and_names_its_parent_on_another_page(kilns, browser):
    with browser.window(PHONE):
        browser.open(f"{kilns}post?source=chains&id=c50")
        assert browser.texts(":target .parent, :target strong") == [
            "in reply to deep49 (#50)",
            "50",
        ]
        assert browser.value("document.querySelector(':target .body').offsetWidth") > 280
        browser.follow(":target .parent")
        assert browser.texts(":target .author") == ["deep49"]


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_no_page_is_wider_than_the_screen(kilns, browser, width):
    with browser.window(width):
        for path in ("", "posts", "trend?by=week", "missing", "thread?source=kilns&id=4"):
            browser.open(kilns + path)
            assert browser.value("document.documentElement.scrollWidth") == width, path


def test_paragraphs_keep_their_direction_and_quotations_are_blocks(kilns, browser):
    browser.open(f"{kilns}thread?source=kilns&id=3")
    lefts = browser.value(
        """[[0, 0], [2, 0], [2, 7], [2, 16]].map(([child, at]) => {
            const letter = new Range(), text = document.querySelector('#p30004 .body p');
            letter.setStart(text.childNodes[child], at);
            letter.setEnd(text.childNodes[child], at + 1);
            return letter.getBoundingClientRect().left;
        })"""
    )
    english, arabic_start, hello, arabic_end = lefts
    assert english < arabic_end < hello < arabic_start
    assert browser.texts("#p30005 blockquote blockquote") == ["Cone six?"]
    assert ">" not in browser.texts("#p30005 .body")[0]


def test_a_missing_page_is_explained_where_it_belongs(kilns, browser):
    browser.open(f"{kilns}thread?source=kilns&id=1")
    [notice] = browser.texts("#p10019 + .absent:has(+ #p10030)")
    assert " ".join(notice.split()) == "Posts 21 to 30 are not here: not found (HTTP 404)."
    browser.open(f"{kilns}thread?source=kilns&id=11")
    assert "incomplete" not in browser.texts("main")[0]
    browser.follow(".notice a")
    assert browser.texts(".gap a") == [f"{BOARD}viewtopic.php?t=1&start=20"]


def test_an_interrupted_harvest_says_so(db):
    add_source(db, "s", [Thread("7", day(0)), Post("1", "7", day(0), "Hello")])
    with Database(db, write=True) as database, database.transaction() as connection:
        connection.execute(schema.tasks.update().values(state="pending", key="thread:7:2"))
    with pages_of(db) as page:
        assert "could not be collected" in page("")
        assert "did not finish" in page("missing")
        assert "stopped before it had read all of this thread" in page("thread?source=s&id=7")


def test_a_capture_is_shown_safely_until_its_thread_loses_a_post(db, tmp_path):
    with ROUTES["forum warc"](tmp_path, generate(count=6)) as route:
        threadslice.harvest(config=config_of(tmp_path, {"type": "forum"} | route.source), db=db)
    with threadslice.open_snapshot(db) as snapshot:
        first, *_, last = next(each for each in snapshot if len(each.posts) > 1).posts
    key = urlencode({"source": first.source, "id": first.id})
    with pages_of(db) as page:
        assert f"capture?{key}" in unescape(page(f"post?{key}"))
        shown = page(f"capture?{key}").partition("capture-page")[2]
        assert first.own_text[:10] in unescape(shown)
        assert not re.search("<(script|img|link|form|meta|style)", shown)
    with Database(db, write=True) as database, database.transaction() as connection:
        deletion = schema.all_posts.update().where(schema.all_posts.c.id == last.id)
        connection.execute(deletion.values(deleted=True))
    with pages_of(db) as page, pages_of(db, keep_deleted=True) as kept:
        assert "withheld" in page(f"capture?{key}")
        assert first.own_text[:10] in unescape(kept(f"capture?{key}"))


def test_it_answers_only_to_loopback_names(site):
    assert site.startswith("http://127.0.0.1:")
    assert get(site, headers={"Host": "elsewhere.example"}).status_code == 403


@pytest.mark.parametrize("path", ["", "posts", "download?view=posts&format=csv", "style.css"])
def test_nothing_is_served_without_the_token(site, path):
    for root in (urljoin(site, "/"), site[:-2] + "/"):
        assert get(root + path).status_code == 403


def test_every_link_keeps_the_token_and_works(site):
    paths = ["", "thread?source=board&id=1", "posts?q=first", "trend"]
    pages = "".join(get(site + path).text for path in paths)
    links = set(re.findall(r'(?:href|src|action)="((?!http|data:)[^"#]*)', pages))
    assert len(links) > 20
    for link in links:
        assert get(urljoin(site, unescape(link))).status_code == 200, link


def test_deleted_posts_are_withheld_unless_asked_for(db):
    opening = Post("1", "t", day(0), "Secret words", author="Secret name", opening=True)
    opening.deleted = True
    add_source(
        db, "s", [Thread("t", day(0), "Secret title"), opening, Post("2", "t", day(1), "Hi")]
    )
    paths = [
        "posts",
        "threads",
        "authors",
        "thread?source=s&id=t",
        "download?view=posts&format=csv",
    ]
    with pages_of(db) as page, pages_of(db, keep_deleted=True) as kept:
        for path in paths:
            assert ("Secret" in page(path), "Secret" in kept(path)) == (False, True), path
        assert "<h1>0 posts" in page("posts?q=secret")
        assert "<h1>1 post" in kept("posts?q=secret")


def test_a_long_thread_on_postgresql_has_pages(postgres_url):
    posts = [Post(str(n), "t", day(0), f"word{n}", position=n, author="Al") for n in range(2030)]
    add_source(postgres_url, "s", [Thread("t", day(0), forum_id="f"), *posts])
    with pages_of(postgres_url) as page:
        assert "<mark>word2000</mark>" in page("posts?q=word2000")
        shown = re.findall(r"word\d+", page("post?source=s&id=2000"))
        assert shown == [f"word{n}" for n in range(2000, 2030)]
        for view in ("threads", "posts", "authors", "trend"):
            assert "2,030 posts" in page(f"{view}?forum=s:f&author=al&from=2012-03"), view


def test_a_taken_port_is_explained(snapshot):
    taken = socket.create_server(("127.0.0.1", 0))
    with taken, pytest.raises(threadslice.UsageError, match="Choose another"):
        threadslice.browse(snapshot, port=taken.getsockname()[1])
