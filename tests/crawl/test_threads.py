import subprocess
import threading

import pytest

import threadslice
from indexwalk.engine import Document
from seeds_mining.crawl.thread_pages import is_thread_page
from tests.support import COMMAND, cli, exported
from tests.support.board import WINDOW, SimBoard, generate
from tests.support.server import Answer, serve
from tests.support.unknown_board import URLS, UnknownBoard
from tests.support.unknown_markup import MARKUP

pytestmark = pytest.mark.slow


def crawl(url, db, **flags):
    return threadslice.crawl(url, db=db, **{"goal": "threads", "budget": 500, "delay": 0} | flags)


def all_posts(threads):
    return {str(thread.post_id(at)) for thread in threads for at in range(len(thread.times))}


def with_links(board, links, respond):
    """The board, with more links on its entry page, which `respond` answers."""

    def answer(asked):
        if asked.path.startswith("/x/"):
            return respond(asked)
        reply = board(asked)
        if asked.path == "/":
            anchors = "".join(f'<a href="{link}">more</a>' for link in links)
            reply.body = reply.body.replace("</body>", f"{anchors}</body>")
        return reply

    return answer


@pytest.mark.parametrize("strategy", ["depth", "learned", "patterns"])
def test_every_post_is_stored_and_no_page_is_fetched_twice(db, strategy):
    board = SimBoard(generate(30), rows_per_page=8)
    with serve(board) as server:
        crawled = crawl(server.url, db, strategy=strategy, engine="generic")
    assert {post["id"] for post in exported(db)} == all_posts(board.threads)
    pages = sum(-(-len(thread.times) // 10) for thread in board.threads)
    assert sum("showthread" in asked.path for asked in server.asked) == pages == crawled.found
    assert not any("sort=" in asked.path for asked in server.asked)
    # The generic engine cannot tell the empty forum from a page that it does not understand.
    assert not [gap for gap in crawled.status.sources[0].gap_list if "f=5" not in gap["url"]]
    assert crawled.requests == len(server.asked)


@pytest.mark.parametrize(("urls", "markup"), list(zip(URLS, list(MARKUP) * 9, strict=False)))
def test_boards_without_a_profile(db, urls, markup):
    threads = generate(12, seed=1)
    with serve(UnknownBoard(threads, MARKUP[markup], URLS[urls])) as server:
        crawl(server.url + URLS[urls].entry[1:], db)
    posts = exported(db)
    assert len(posts) == len(all_posts(threads))
    assert len({post["thread_id"] for post in posts}) == len(threads)


def test_a_window_selects_threads_and_spares_requests(any_db):
    board = SimBoard(generate(60, years=1))
    with serve(board) as server:
        crawl(server.url, any_db, **WINDOW)
    assert {post["id"] for post in exported(any_db)} == board.wanted()
    assert sum("showthread" in asked.path for asked in server.asked) < 35


def test_a_start_in_the_middle_of_a_thread_gets_all_of_it(db):
    board = SimBoard(generate(1, replies=[25]))
    with serve(board) as server:
        crawl(f"{server.url}showthread.php?t={board.threads[0].id}&page=2", db)
    assert [post["position"] for post in exported(db)] == list(range(26))


def test_the_budget_holds_across_runs_and_a_cut_is_a_gap(db):
    board = SimBoard(generate(6, replies=[35]))
    with serve(board) as server:
        for _ in range(2):
            source = crawl(server.url, db, budget=8).status.sources[0]
            assert len(server.asked) == source.requests == 8
        assert set(source.gaps_by_reason) == {"budget spent", "fewer posts than promised"}
        assert crawl(server.url, db, budget=200).status.complete
    assert {post["id"] for post in exported(db)} == all_posts(board.threads)


def test_a_killed_crawl_resumes_within_its_budget(db):
    board, reached, killed = SimBoard(generate(60)), threading.Event(), threading.Event()

    def respond(asked):
        if len(server.asked) == 12:
            reached.set()
            killed.wait(60)
        return board(asked)

    with serve(respond) as server:
        flags = ["crawl", server.url, "--goal=threads", "--delay=0", f"--db={db}"]
        with subprocess.Popen([*COMMAND, *flags, "--budget=30"]) as process:
            assert reached.wait(60)
            process.kill()
        killed.set()
        assert cli(*flags, "--budget=30").returncode == 3
        assert 26 <= len(server.asked) <= 30
        assert crawl(server.url, db).status.complete
    assert {post["id"] for post in exported(db)} == all_posts(board.threads)


def test_traps_and_files_leave_the_budget_alone(db):
    def respond(asked):
        if "get" in asked.path:
            return Answer(b"%PDF", headers={"Content-Type": "application/pdf"})
        if "loop" in asked.path:
            return Answer("", 302, {"Location": asked.path})
        day = int(asked.query.get("day", 0))
        return f'<a href="?day={day + 1}">next</a> <a href="deeper/">in</a>'

    links = ["/x/days?day=1", "/x/a.zip", *(f"/x/get/{'a' * n}/it" for n in range(1, 99))]
    links += [f"/x/loop?n={n}" for n in range(99)]
    board = SimBoard(generate(10))
    with serve(with_links(board, links, respond)) as server:
        crawled = crawl(server.url, db, strategy="breadth", budget=2000)
    assert crawled.requests < 200
    assert not any(".zip" in asked.path for asked in server.asked)
    assert {post["id"] for post in exported(db)} == all_posts(board.threads)
    assert any("were not followed" in note for note in crawled.status.sources[0].notes)


def test_robots_txt_holds_and_a_banned_thread_is_a_gap(db):
    with serve(SimBoard(generate(5), robots="User-agent: *\nDisallow: /showthread")) as server:
        crawled = crawl(server.url, db)
    assert not any("showthread" in asked.path for asked in server.asked)
    assert crawled.status.sources[0].gaps_by_reason == {"robots ban": 5}


def test_a_page_that_fails_is_a_gap_until_a_later_run_gets_it(db):
    board, is_down = SimBoard(generate(3, replies=[25])), True

    def respond(asked):
        return Answer("", 500) if is_down and "page=2" in asked.path else board(asked)

    with serve(respond) as server:
        assert crawl(server.url, db).status.sources[0].gaps_by_reason == {"unavailable": 3}
        is_down = False
        assert crawl(server.url, db).status.complete
    assert {post["id"] for post in exported(db)} == all_posts(board.threads)


def test_a_site_that_was_down_is_complete_once_it_is_back(db):
    board, is_down = SimBoard(generate(3)), True
    with serve(lambda asked: Answer("", 500) if is_down else board(asked)) as server:
        assert not crawl(server.url, db).status.complete
        is_down = False
        assert crawl(server.url, db).status.complete
    assert {post["id"] for post in exported(db)} == all_posts(board.threads)


def test_the_detector_tells_a_thread_from_a_listing():
    board = UnknownBoard(generate(12, replies=[3]), MARKUP["fluxbb"], URLS["fluxbb"])
    for path in board.pages:
        page = Document(board.html(path), f"http://board.test{path}")
        assert is_thread_page(page) == ("viewtopic" in path)


def test_a_depth_limit_and_a_site_without_threads_are_gaps(tmp_path):
    with serve(SimBoard(generate(5))) as server:
        assert not crawl(server.url, tmp_path / "a.db", max_depth=1).status.complete
    with serve(lambda _: "<p>Our shop</p>") as server:
        assert not crawl(server.url, tmp_path / "b.db").status.complete


def test_the_command_and_the_report_show_the_harvest_rate(db, tmp_path):
    with serve(SimBoard(generate(30))) as server:
        run = cli("crawl", server.url, "--goal=threads", "--budget=20", "--delay=0", "--db", db)
    assert (run.returncode, run.stdout) == (3, "")
    assert "in 20 requests: a harvest rate of" in run.stderr
    threadslice.report(db, out=tmp_path / "report.html")
    assert "Harvest rate so far" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"budget": 0}, "--budget"),
        ({"goal": "cats"}, "--goal"),
        ({"strategy": "forward"}, "goes with --goal forums"),
        ({"engine": "nope"}, "--engine"),
        ({"start": "2012-02-01"}, "both --from and --to"),
        ({"examples": "a.txt"}, "goes with --goal topic"),
        ({"goal": "forums", "same_site": True}, "goes with --goal topic"),
        ({"goal": "topic"}, "needs --examples"),
    ],
)
def test_wrong_flags_write_nothing(db, flags, message):
    with serve(lambda _: "") as server, pytest.raises(threadslice.UsageError, match=message):
        crawl(server.url, db, **flags)
    assert not db.exists()
