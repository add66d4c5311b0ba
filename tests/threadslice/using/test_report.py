from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

import threadslice
from storage.database import Database
from tests.support import cli
from tests.support.snapshots import MARKUP, WINDOW
from threadslice.web.charts import Timeline
from threadslice.web.rendering import templates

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
