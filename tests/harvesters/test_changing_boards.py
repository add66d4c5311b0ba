"""Boards that change or fail while they are read, the checks that notice, and updates."""

import re
from dataclasses import replace
from datetime import timedelta

import pytest

import threadslice
from slicecore.archives import remote
from tests.support import exported, write_config
from tests.support.board import START, WINDOW, SimBoard, SimThread, generate
from tests.support.histories import History
from tests.support.history_runs import WalkOnlyRuns, WholeRuns
from tests.support.server import Answer, serve
from tests.support.wayback import SITE, SimArchive, crawl

pytestmark = pytest.mark.slow


def harvest(server, db, **flags):
    return threadslice.harvest(server.url, db=db, delay=0, **WINDOW | flags).sources[0]


def ids(db):
    return {post["id"] for post in exported(db) if not post["deleted"]}


def in_window(count, posts=1):
    days = range(1, count + 1)
    return [
        SimThread(n, 2, [START + timedelta(days=12 + n, hours=h) for h in range(posts)])
        for n in days
    ]


@pytest.mark.parametrize("seed", range(48))
def test_no_history_loses_a_post_in_silence(seed):
    history = History(seed)
    history.play(WalkOnlyRuns(history))


@pytest.mark.parametrize("seed", [1, 2])
def test_nor_does_it_over_http_and_into_a_snapshot(seed, tmp_path):
    history = History(seed)
    with serve(None) as server:
        history.play(WholeRuns(history, server, tmp_path))


@pytest.mark.parametrize("version", [3, 4])
def test_an_update_costs_little_and_finds_a_new_reply(db, version):
    board = SimBoard(generate(240, replies=(0, 1), years=1), version, shows_counts=True)
    with serve(board) as server:
        before = harvest(server, db)
        posts, first_cost = exported(db), len(server.asked)
        server.asked.clear()
        after = harvest(server, db, update=True)
        assert len(server.asked) <= 0.15 * first_cost
        assert (exported(db), after.gaps_by_reason) == (posts, before.gaps_by_reason)
        next(t for t in board.threads if str(t.post_id(0)) in ids(db)).times.append(board.now)
        board.changed()
        harvest(server, db, update=True)
    assert ids(db) == board.wanted()


def test_thorough_opens_a_thread_that_its_id_ruled_out(db):
    threads = generate(260, forums=(2,), replies=(1,), years=6)
    threads[-30].times[0] = START + timedelta(days=50)
    board = SimBoard(threads, version=3, sorting="id")
    with serve(board) as server:
        [gap] = harvest(server, db).gap_list
        assert gap["reason"] == "start not checked"
        assert re.search(r"--thorough .* \d+ more requests", gap["detail"])
        assert harvest(server, db, thorough=True).state == "complete"
    assert ids(db) == board.wanted()


def test_a_listing_with_fewer_threads_than_its_count_is_a_gap_until_they_show(db):
    board = SimBoard(in_window(6), shows_counts=True, most_rows=5)
    with serve(board) as server:
        assert harvest(server, db).gaps_by_reason == {"fewer threads than promised": 1}
        board.most_rows = None
        board.changed()
        assert harvest(server, db).state == "complete"
    assert ids(db) == board.wanted()


def test_a_refresh_marks_a_deleted_thread_and_spares_a_hidden_one(db):
    board = SimBoard(in_window(3))

    def respond(asked):
        return SimBoard(in_window(2))(asked) if "t" in asked.query else board(asked)

    with serve(board) as server:
        harvest(server, db)
        del board.threads[1:]
        board.changed()
        server.respond = respond
        assert harvest(server, db, refresh=True).state == "complete"
    assert ids(db) == {"1000", "2000"}


@pytest.mark.parametrize(
    ("link", "expires", "state"),
    [("login.php?do=logout", 1, "complete"), ("login.php", 0, "gaps"), ("faq.php", 1, "gaps")],
)
def test_cookies_that_do_not_log_in_are_a_gap(tmp_path, link, expires, state):
    (tmp_path / "cookies.txt").write_text(f"127.0.0.1\tFALSE\t/\tFALSE\t{expires}\tuser\t7\n")
    board = SimBoard(in_window(1))

    def respond(asked):
        answer = board(asked)
        answer.body = answer.body.replace("<body>", f'<body><a href="/{link}">Account</a>')
        return answer

    with serve(respond) as server:
        config = write_config(tmp_path, {"name": "b", "url": server.url, "cookies": "cookies.txt"})
        source = threadslice.harvest(config=config, **WINDOW).sources[0]
    assert (source.state, source.posts, source.gaps) == (state, 1, state == "gaps")


@pytest.mark.parametrize("archived", ["nothing", "a first page"])
def test_auto_returns_to_a_board_after_its_outage(tmp_path, db, monkeypatch, archived):
    for name in ("INDEX_SECONDS", "REPLAY_SECONDS"):
        monkeypatch.setattr(remote, name, 0)
    board = SimBoard(in_window(2, posts=3), posts_per_page=2)

    def down(asked):
        return Answer("", 404 if asked.path == "/robots.txt" else 502)

    with serve(down) as server:
        shots = [replace(s, url=s.url.replace(SITE, server.url)) for s in crawl(board).values()]
        held = [each for each in shots if archived != "nothing" and each.url.endswith("t=1")]
        with serve(SimArchive(held)) as archive:
            source = {"name": "b", "url": server.url, "via": "auto"}
            config = write_config(tmp_path, source, endpoints={"wayback": archive.url}, retries=0)
            first = threadslice.harvest(config=config, **WINDOW).sources[0]
            assert {"unavailable", "not in the archive"} <= set(first.gaps_by_reason)
            server.respond = board
            assert threadslice.harvest(config=config, **WINDOW).sources[0].gap_list == []
    assert ids(db) == board.wanted()


def test_a_date_of_unproved_order_is_one_gap_however_often_it_is_retried(db):
    times = [START + timedelta(days=days) for days in (1, 2)]
    board = SimBoard([SimThread(1, 2, times)], date_format="%y.%m.%d %H:%M", language="ko")
    with serve(board) as server:
        first = harvest(server, db).gap_list
        assert len(first) == 1
        assert harvest(server, db).gap_list == first
