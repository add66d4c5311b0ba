import os
import shutil
import signal
from contextlib import closing

import pytest

import threadslice
from seeds_mining.crawl import browser as browsers
from seeds_mining.crawl.blocks import density_blocks
from seeds_mining.crawl.browser import Browser, BrowserFailed
from seeds_mining.crawl.visual_blocks import visual_blocks
from slicecore.markup import parse_html
from tests.support.server import Answer, serve

pytestmark = pytest.mark.slow

BREAD = "Knead the dough with flour, yeast and water, and bake the loaf in a hot oven until brown."
MOTOR = "Change the oil and the filter, then check the engine, the brakes and the tyres of the car."


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("chromium is absent: see .ci/services/chromium")
    with closing(Browser()) as own:
        yield own


def placed(text, left, top):
    return f'<p style="position: absolute; width: 400px; left: {left}px; top: {top}px">{text}</p>'


def crawl(db, site):
    examples = db.with_name("examples.txt")
    examples.write_text(f"relevant: {BREAD}\nirrelevant: {MOTOR}")
    with serve(lambda asked: site.get(asked.path) or Answer("", 404)) as server:
        flags = {"goal": "topic", "budget": 20, "delay": 0, "blocks": "visual"}
        crawled = threadslice.crawl(server.url, db=db, examples=examples, **flags)
    return crawled, [asked.path for asked in server.asked[1:]]


def test_a_menu_is_a_block_of_its_own():
    menu = "".join(f'<li><a href="/{n}">Item {n}</a></li>' for n in range(5))
    blocks = density_blocks(parse_html(f"<ul>{menu}</ul><p>{BREAD * 3}</p><p>{MOTOR * 3}</p>"))
    assert [(block.is_menu, len(block.anchors)) for block in blocks] == [(True, 5), (False, 0)]


def test_blocks_follow_the_layout_and_not_the_source(browser):
    html = placed("rye", 0, 0) + placed("oil", 700, 0) + placed("wheat", 0, 25)
    assert [block.text for block in visual_blocks(html, browser)] == ["rye wheat", "oil"]


@pytest.mark.parametrize("html", ["", "<p hidden>a", "<p>a\x01\ue0007\ue001\uffff", "<frameset>"])
def test_odd_pages_keep_their_words(browser, html):
    blocks = visual_blocks(html, browser)
    assert [block.words for block in blocks] == ([1] if "<p" in html else [])


def test_the_browser_makes_no_request_and_runs_no_script(browser):
    with serve(lambda _: "") as server:
        url = server.url
        html = (
            f'<link rel="stylesheet" href="{url}a"><link rel="prefetch" href="{url}b">'
            f'<style>@import "{url}c"; p {{background: url({url}d)}}</style><p>rye</p>'
            f'<img src="{url}e" onerror="document.title = 1"><iframe src="{url}f"></iframe>'
            f'<video src="{url}g"></video><script>document.title = 2; fetch("{url}h")</script>'
        )
        assert browser.evaluate(html, "document.title") == ""
        request = f"const r = new XMLHttpRequest(); r.open('GET', '{url}i', false); r.send();"
        attempt = f"(() => {{ try {{ {request} }} catch (error) {{ return error.name }} }})()"
        assert browser.evaluate("", attempt) == "NetworkError"
        assert visual_blocks(f'<meta http-equiv="refresh" content="0;url={url}">{html}', browser)
    assert not server.asked


def test_the_browser_starts_again_after_a_hang_and_a_crash(browser, monkeypatch):
    assert browser.evaluate("", "1") == 1
    with monkeypatch.context() as patch, pytest.raises(BrowserFailed):
        patch.setattr(browsers, "SECONDS_A_PAGE", 0.2)
        browser.evaluate("", "while (true);")
    assert browser.evaluate("", "2") == 2
    os.killpg(browser._process.pid, signal.SIGKILL)
    with pytest.raises(BrowserFailed):
        browser.evaluate("", "3")


def test_a_crawl_judges_a_link_by_what_is_beside_it_on_the_screen(browser, db):
    links = [f'Here is one more page: <a href="/{name}">go</a>' for name in ("one", "two")]
    html = placed(links[0], 700, 0) + placed(links[1], 0, 0)
    html += placed(MOTOR, 700, 25) + placed(BREAD, 0, 25)
    crawled, asked = crawl(db, {"/": html})
    assert asked == ["/", "/two", "/one"]
    assert not any("browser" in note for note in crawled.status.sources[0].notes)


@pytest.mark.parametrize("script", ["exit 1", "/bin/sleep 600"])
def test_a_failing_browser_falls_back_to_density(db, tmp_path, monkeypatch, script):
    (tmp_path / "chromium").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "chromium").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(browsers, "SECONDS_TO_START", 0.1)
    crawled, _ = crawl(db, {"/": f'<p>{BREAD} <a href="/two">on</a>', "/two": f"<p>Rye. {BREAD}"})
    assert crawled.found == 2
    assert any("cut by density: 2" in note for note in crawled.status.sources[0].notes)


def test_without_a_browser_the_message_says_what_to_install(db, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(threadslice.UsageError, match="apt-get install chromium"):
        crawl(db, {})
    assert not db.exists()
