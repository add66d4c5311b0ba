import io
import subprocess
import sys
from datetime import date, timedelta
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html
from pypdf import PdfReader

import threadslice
from slicecore.records import Gap, Post, Thread
from storage.database import Database
from tests.support import cli
from tests.support.snapshots import MARKUP, WINDOW, add_source, day
from threadslice.web.charts import Timeline
from threadslice.web.rendering import templates

pytestmark = pytest.mark.slow
MARKS = templates.get_template("macros.html").module.marks


@pytest.fixture(scope="module")
def report(snapshot, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    assert cli("report", "--db", snapshot, "--out", path, "--title", MARKUP).returncode == 0
    return path


def test_the_figures_are_those_of_the_slice(report, browser):
    browser.open(report.as_uri())
    assert browser.texts("dd") == ["3", "7", "6", "3", "66.7%", "1"]
    assert "1 February 2012 to 31 May 2012" in browser.texts(".lead")[0]
    assert browser.texts(".lead strong") == ["It is not complete: 1 source has gaps."]
    assert browser.texts("#activity .title") == ["board", "blog"]
    assert browser.texts("#activity .outside") == ["2012-06-09: 1"]
    assert len(browser.texts("#activity .window")) == 2
    assert browser.texts("#thread_sizes .bar") == ["1: 1", "3–4: 2"]
    assert browser.texts("#forums td")[:5] == ["Vegetables", "board", "1", "3", "42.9%"]
    assert "old.example" not in browser.texts("#linked_domains td")
    assert browser.texts("#archives td") == ["crawl", "2", "0", "2", "66.7%"]
    assert browser.texts("#gaps td")[:3] == ["login wall", "board", "1"]
    assert browser.texts("#terms td")[:2] == ["blog", "CC BY 4.0"]


def test_markup_stays_text_and_nothing_is_fetched(report, browser):
    browser.open(report.as_uri())
    assert browser.value("document.title") == MARKUP
    for selector in ("h1", "#forums", "#gaps", "#assumptions"):
        assert MARKUP in browser.texts(selector)[0]
    assert browser.texts("script, img") == []
    assert browser.value("[window.ran, performance.getEntriesByType('resource')]") == [None, []]
    assert browser.value("document.documentElement.scrollWidth <= innerWidth")


@pytest.fixture(scope="module")
def long_report(tmp_path_factory):
    """Nine sources with long names, threads of many sizes, and gaps with long addresses."""
    folder = tmp_path_factory.mktemp("long-report")
    for n in range(9):
        size = 2**n
        posts = [Post(str(at), "1", day(at % 80), "text", opening=not at) for at in range(size)]
        gap = Gap("unavailable", f"http://board.example/{'long' * 30}", "the server said 503")
        records = [Thread("1", day(0), forum_id="General discussion"), *posts, gap]
        add_source(folder / "s.db", f"community.gardening-{n}.example", records, requests=10**6)
    threadslice.report(folder / "s.db", out=folder / "report.html")
    return folder / "report.html"


_BOXES = """[...document.querySelectorAll('%s')].map(e => e.getBoundingClientRect())
    .filter(box => box.width).map(box => [box.left, box.top, box.right, box.bottom])"""


@pytest.mark.parametrize("width", [390, 1280])
def test_labels_are_legible_and_tables_whole(long_report, browser, width):
    with browser.window(width):
        browser.open(long_report.as_uri())
        labels, cells = browser.value(_BOXES % "svg text"), browser.value(_BOXES % "td")
        assert browser.value("document.documentElement.scrollWidth") == width
    assert all(left >= 0 and right <= width for left, _, right, _ in labels + cells)
    assert min(bottom - top for _, top, _, bottom in labels) >= 12
    for a, b in combinations(labels, 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]


def test_in_print_no_column_is_cut_and_no_heading_left_behind(long_report, browser):
    browser.open(long_report.as_uri())
    pages = [page.extract_text() for page in PdfReader(io.BytesIO(browser.pdf())).pages]
    assert len(pages) > 2
    assert "".join(pages).count("41.0 GB") == 9  # The last column of the widest table.
    endings = tuple("".join(text.split()) for text in browser.texts("h2, caption, thead, .title"))
    assert not any("".join(page.split()).endswith(endings) for page in pages)


def test_a_guest_is_not_the_member_whose_id_is_their_name(db, tmp_path):
    guest, member = Post("1", "1", day(0), author="7"), Post("2", "1", day(0), author_id="7")
    add_source(db, "board", [Thread("1", day(0)), guest, member])
    threadslice.report(db, out=tmp_path / "report.html")
    assert "<dt>authors</dt><dd>2</dd>" in (tmp_path / "report.html").read_text("utf-8")


def test_the_recorded_phpbb_boards_authors_and_links_are_its_true_ones(shared, db, tmp_path):
    serve = [sys.executable, "-B", shared / "boards/serve.py", shared / "boards/phpbb"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            threadslice.harvest(url, start="2012-02", end="2012-05", db=db, delay=0, warc=False)
        finally:
            server.terminate()
    threadslice.report(db, out=tmp_path / "report.html")
    figures = [each.text for each in html.parse(tmp_path / "report.html").iter("dd")]
    assert figures[:4] == ["216", "1,598", "272", "257"]


def test_an_empty_snapshot_has_a_report(any_db, tmp_path):
    Database(any_db, write=True).close()
    threadslice.report(any_db, out=tmp_path / "report.html")
    assert b"No posts have been harvested" in (tmp_path / "report.html").read_bytes()


@given(st.dates(date(1900, 1, 1), date(2030, 1, 1)), st.integers(0, 40_000), st.integers(1, 10**7))
def test_a_timeline_of_any_span_stays_in_its_frame(first, days, most):
    last = first + timedelta(days)
    layout = Timeline(first, last, WINDOW).chart("s", {first: 1, last: most}, 200)
    chart = html.fromstring(f"<svg>{MARKS(layout)}</svg>")
    assert 3 <= len(chart.findall("text")) <= 20
    for box in chart.findall("rect"):
        assert 0 <= float(box.get("x")[:-1]) + float(box.get("width")[:-1]) <= 100.2
        assert 0 <= float(box.get("y")) <= 200
