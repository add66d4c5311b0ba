"""`export --format html`, opened from its folder."""

import shutil
from functools import cache
from urllib.parse import urlencode, urlsplit

import lxml.html
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import threadslice
from slicecore.records import Post, Thread
from storage.database import Database
from tests.support.media_board import MediaBoard, file, png
from tests.support.reading import BOARD
from tests.support.server import serve
from tests.support.snapshots import add_source, day
from threadslice.exports.pseudonyms import Pseudonymiser
from threadslice.web.browse.views import application
from threadslice.web.pages.bodies import safe_html

pytestmark = pytest.mark.slow


def exported_site(db, folder, **options):
    threadslice.export(db, format="html", out=folder / "site", **options)
    return folder / "site"


@pytest.fixture(scope="module")
def site(hard_snapshot, tmp_path_factory):
    return exported_site(hard_snapshot, tmp_path_factory.mktemp("site"))


def assert_self_contained(site):
    """Every local link has its file and its anchor, every page has a link, and none fetches."""
    parsed = cache(lambda path: lxml.html.parse(path).getroot())
    pages, reached = set(site.rglob("*.html")), set()
    for page in pages:
        for element, _, link, _ in parsed(page).iterlinks():
            parts = urlsplit(link)
            if parts.scheme or parts.netloc:
                assert element.tag == "a" or link == "data:,", (page, link)
                continue
            target = (page.parent / parts.path).resolve()
            assert target.is_file() and target.is_relative_to(site), (page, link)
            if parts.fragment:
                assert parsed(target).get_element_by_id(parts.fragment, None) is not None
            reached.add(target)
    assert pages <= reached


def all_text(site):
    return "".join(path.read_text() for path in site.rglob("*.*"))


def open_topic(browser, site, number):
    browser.open((site / "index.html").as_uri())
    forums = "[...document.querySelectorAll('.forum a')]"
    browser.open(browser.value(f"{forums}.find(a => a.text == 'Forum {number}').href"))
    browser.follow(".thread a")


def search(browser, site, words):
    browser.open(f"{(site / 'search/index.html').as_uri()}?{urlencode({'q': words})}")
    return browser.value(
        """new Promise(function wait(done) {
            const said = document.querySelector('#count').textContent;
            said.startsWith('Searching') ? setTimeout(wait, 20, done) : done(said);
        })"""
    )


def test_no_link_is_broken_and_nothing_is_fetched(site):
    assert_self_contained(site)


@pytest.mark.parametrize("filters", [{"forum": "4"}, {"end": "2012-03-01"}, {"match": "absent"}])
def test_a_filtered_site_is_whole_too(hard_snapshot, tmp_path, filters):
    site = exported_site(hard_snapshot, tmp_path, **filters)
    assert_self_contained(site)
    assert "Firing 85" not in all_text(site)


def test_links_between_threads_lead_to_the_local_copy(site, browser):
    open_topic(browser, site, 4)
    assert browser.value("window.ran") is None
    assert browser.value("getComputedStyle(document.body).margin") == "0px"
    links = browser.value("[...document.querySelectorAll('#p40001 .body a')].map(a => a.href)")
    assert links[2:] == [
        f"{BOARD}viewtopic.php?t=999",
        "http://kilns.example/other/viewtopic.php?t=1",
    ]
    browser.open(links[0])
    assert browser.texts("h1") == ["Topic 1"]
    assert "Posts 21 to 30 are not here" in browser.texts(".absent")[0]
    browser.open(links[1])
    assert browser.texts(":target .body") == ["Firing 85"]
    browser.follow(":target .author")
    assert browser.texts("h1, h1 + p") == ["Ann B", "81 posts"]


@pytest.mark.parametrize(
    "words",
    [
        "VACCIN*",
        "北京",
        "كتب",
        "tin and",
        "and tin",
        "tin -lead",
        "(tin OR glaze) NOT “alone”",
        "topic",
    ],
)
def test_the_search_finds_what_export_finds(site, hard_snapshot, browser, tmp_path, words):
    found = threadslice.export(hard_snapshot, out=tmp_path / "a.jsonl", match=words, unit="post")
    assert search(browser, site, words).startswith(f"{found.posts:,} post")


def test_a_hit_leads_to_its_post_on_a_phone(site, browser):
    with browser.window(390):
        assert "not closed" in search(browser, site, '"firing')
        assert search(browser, site, "firing 85") == "1 post"
        browser.follow(".hit a")
        assert browser.texts(":target .body") == ["Firing 85"]
        assert browser.value("document.documentElement.scrollWidth") == 390


def test_markup_stays_text_and_deleted_posts_are_withheld(snapshot, tmp_path, browser):
    site = exported_site(snapshot, tmp_path)
    assert_self_contained(site)
    assert "Vaccinated" not in all_text(site)
    assert not [page for page in site.rglob("*.html") if "<script>" in page.read_text()]
    assert search(browser, site, "script") == "1 post"
    assert browser.texts(".hit :is(img, script)") == []


def test_a_pseudonymous_site_names_nobody_and_is_checked(db, tmp_path, monkeypatch):
    texts = {"Wendeline": "Hello", "Search": "> Wendeline wrote:\n> Hello\nThanks, Wendeline"}
    posts = [Post(name[0], "t", day(0), text, author=name) for name, text in texts.items()]
    add_source(db, "s", [Thread("t", day(0), "Ask Wendeline", url=BOARD), *posts])
    site = exported_site(db, tmp_path, pseudonymise=True)
    assert_self_contained(site)
    assert "Thanks, user_" in all_text(site)
    assert "Wendeline" not in all_text(site) and "kilns.example" not in all_text(site)
    monkeypatch.setattr(Pseudonymiser, "thread", lambda self, thread: thread)
    with pytest.raises(threadslice.ThreadsliceError, match="still readable"):
        exported_site(db, tmp_path, pseudonymise=True)


def test_files_are_shown_and_cannot_run_a_script(db, tmp_path, browser):
    script = b"<script>window.ran = 1</script>"
    drawing = b'<svg xmlns="http://www.w3.org/2000/svg">%s</svg>' % script
    files = {
        "/bed.png": file(png(1)),
        "/download/file.php?id=1": file(b"<html>" + script, "text/html", name="page.html"),
        "/download/file.php?id=2": file(drawing, "image/svg+xml", name="../plan.svg"),
    }
    links = [f'<a href="./download/file.php?id={n}">file</a>' for n in (1, 2, 3)]
    with serve(MediaBoard(['<img src="/bed.png">', *links], files)) as server:
        url = f"{server.url}viewtopic.php?f=2&t=1"
        threadslice.harvest(url, db=db, delay=0, all_dates=True, media="images")
    site = exported_site(db, tmp_path)
    assert_self_contained(site)
    assert sorted(path.suffix for path in site.glob("files/*")) == [".png", ".txt", ".txt"]
    browser.open(next(site.glob("threads/*")).as_uri())
    assert browser.value("document.images[0].decode().then(() => document.images.length)") == 1
    assert browser.texts(".files a") == ["page.html", "../plan.svg"]
    assert "is missing: not found" in browser.texts(".files .about")[0]
    for address in browser.value("[...document.querySelectorAll('.files a')].map(a => a.href)"):
        browser.open(address)
        assert browser.value("[document.contentType, window.ran]") == ["text/plain", None]

    with Database(db) as database:
        client = application(database, keep_deleted=False).test_client()
        for path in site.glob("files/*"):
            with client.get(f"/files/{path.name}") as reply:
                assert reply.data == path.read_bytes()
    assert not list(exported_site(db, tmp_path, pseudonymise=True).glob("files"))
    shutil.rmtree(db.with_suffix(".warcs"))
    assert "stored copy cannot be read" in all_text(exported_site(db, tmp_path))
    assert_self_contained(site)


_TAGS = (
    "img image a svg math xmp noscript textarea title table select style iframe template".split()
)
_PIECES = [
    *(f'<{tag} src="http://x.example/" href="/x" title="</{tag}>">' for tag in _TAGS),
    *(f"</{tag}>" for tag in _TAGS),
    *("<!--", "-->", "<![CDATA[", '"', "<", "&lt;img src=y&gt;"),
]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(_PIECES), max_size=8).map("".join))
def test_cleaned_html_has_no_picture_and_no_relative_link(html):
    cleaned = lxml.html.fragment_fromstring(str(safe_html(html, BOARD)), create_parent=True)
    for element, _, link, _ in cleaned.iterlinks():
        assert element.tag == "a" and link.startswith("http://")


@pytest.mark.parametrize(
    "markup",
    [
        '<div class="bbCodeBlock bbCodeBlock--quote">Nets?</div>',
        '<table><tr><td class="quote">Nets?</td></tr></table>',
        '<table><tr><td class="alt2">Nets?</td></tr></table>',
    ],
)
def test_a_quotation_in_an_engines_own_markup_is_a_block(markup):
    shown = safe_html(f"{markup}Yes", "http://b.test/")
    assert "<blockquote>Nets?</blockquote>" in shown
    assert shown.index("Nets?") < shown.index("Yes")
