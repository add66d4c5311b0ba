import gzip
import itertools
import random
import resource
import socket
import threading
import time
from datetime import UTC, datetime

import pytest

import threadslice
from slicecore.adapter import LOCAL, Adapter, Task
from slicecore.records import Post, Thread
from slicecore.settings import SourceSettings
from slicecore.window import Selection
from tests.support import cli, exported, write_config
from tests.support.board import WINDOW, SimBoard, generate
from tests.support.fault_proxy import FAULTS, TIMEOUT, fault_proxy, harvest_with_kills
from tests.support.fleet import checked_warcs
from tests.support.server import Answer, serve
from threadslice.runner import run_sources

pytestmark = pytest.mark.slow

DATES = ["--from", WINDOW["start"], "--to", WINDOW["end"]]


def limited(kind, size):
    return lambda: resource.setrlimit(kind, (size, size))


def test_faults_and_kills_change_nothing(tmp_path, db):
    with serve(SimBoard(generate(350))) as server, fault_proxy(server.url, seed=1) as proxy:
        source = {"name": "b", "url": server.url}
        threadslice.harvest(config=write_config(tmp_path, source, db="clean.db"), **WINDOW)
        config = write_config(tmp_path, source, proxy=proxy.url, timeout=TIMEOUT)
        assert harvest_with_kills(["--config", config, *DATES], proxy, kills=4, seed=1) == 4
    assert set(proxy.counts) == {"pass", *FAULTS}
    assert exported(db) == exported(tmp_path / "clean.db")
    checked_warcs(db)


@pytest.mark.parametrize(("room", "padding"), [(20_000, 0), (700_000, 0), (3_000_000, 400_000)])
def test_a_full_disk_stops_the_run_and_it_resumes(db, room, padding):
    """The first runs out while making the snapshot, the second in it, the third in the WARC."""
    board, noise = SimBoard(generate(200)), random.Random(0).randbytes(padding).hex()

    def respond(asked):
        answer = board(asked)
        answer.body = answer.body.replace("<body", f"<!-- {noise} --><body")
        return answer

    with serve(respond) as server:
        command = ["harvest", server.url, "--db", db, "--delay", 0, *DATES]
        full = cli(*command, preexec_fn=limited(resource.RLIMIT_FSIZE, room))
        assert (full.returncode, "Traceback" in full.stderr) == (1, False)
        assert "disk" in full.stderr and (".warcs" in full.stderr) == bool(padding)
        assert cli(*command).returncode == 0
    assert {post["id"] for post in exported(db)} == board.wanted()
    checked_warcs(db)


def bomb():
    member = gzip.compress(bytes(50 << 20))
    return Answer(member * 40, headers={"Content-Encoding": "gzip"})


def test_monstrous_pages_are_gaps_under_a_memory_cap(db):
    board = SimBoard(generate(100))
    monsters = [
        lambda page: Answer(itertools.repeat(b"<p>more</p>" * 5000)),
        lambda page: bomb(),
        lambda page: Answer(page.replace("<body>", "<body>" + "<div>" * 100_000)),
    ]

    def respond(asked):
        answer = board(asked)
        return monsters.pop()(answer.body) if monsters and "showthread" in asked.path else answer

    with serve(respond) as server:
        command = ["harvest", server.url, "--db", db, "--delay", 0, *DATES]
        run = cli(*command, preexec_fn=limited(resource.RLIMIT_DATA, 400 << 20))
    assert run.returncode == 3, run.stderr
    assert threadslice.status(db).sources[0].gaps_by_reason == {"over a limit": 3}


class Chain(Adapter):
    def first_tasks(self):
        yield Task("all", LOCAL)

    def run(self, task, ctx):
        day = datetime(2012, 3, 1, tzinfo=UTC)
        yield Thread("t", day)
        for at in reversed(range(10_000)):
            yield Post(str(at), "t", day, parent_id=str(at - 1) if at else None, opening=not at)


def test_a_reply_chain_ten_thousand_deep(any_db):
    run_sources(any_db, [Chain(SourceSettings(name="s", type="test"), None)], Selection())
    assert [(p["id"], p["depth"]) for p in exported(any_db)] == [(str(n), n) for n in range(10_000)]


def test_a_host_that_is_down_from_the_start_is_given_up_early(db, monkeypatch):
    monkeypatch.setattr("threadslice.runner.attempt._SILENT_HOST_SECONDS", 0.1)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}/"
        [source] = threadslice.harvest(url, db=db, delay=0, **WINDOW).sources
    assert (source.requests, source.gap_list[0]["detail"]) == (3, "Connection refused")


def test_a_failing_host_is_set_aside_and_tried_later_while_others_go_on(tmp_path, db):
    board, outage = SimBoard(generate(400, forums=(2,)), rows_per_page=200), iter(range(27))

    def flaky(asked):
        is_down = "showthread" in asked.path and next(outage, None) is not None
        return Answer("", 500) if is_down else board(asked)

    with serve(flaky) as bad, serve(SimBoard(generate(30))) as good:
        sources = [{"name": "bad", "url": bad.url}, {"name": "good", "url": good.url}]
        status = threadslice.harvest(config=write_config(tmp_path, *sources, retries=0), **WINDOW)
    assert status.complete
    assert max(two.at - one.at for one, two in itertools.pairwise(bad.asked)) >= 1
    assert {post["id"] for post in exported(db) if post["source"] == "bad"} == board.wanted()


def test_a_wait_of_hours_ends_the_run_and_binds_the_next(any_db):
    board = SimBoard(generate(100))
    with serve(
        lambda a: Answer("", 429, {"Retry-After": 7200}) if "showthread" in a.path else board(a)
    ) as server:
        [source] = threadslice.harvest(server.url, db=any_db, delay=0, **WINDOW).sources
        assert (source.state, source.gaps_by_reason) == ("unfinished", {"host paused": 1})
        asked = len(server.asked)
        assert not threadslice.harvest(server.url, db=any_db, delay=0, **WINDOW).complete
    assert len(server.asked) == asked


def test_a_harvest_sits_through_a_restart_of_postgresql(postgres, postgres_url):
    board, numbers = SimBoard(generate(150)), itertools.count()

    def restart_soon():
        time.sleep(0.7)
        postgres.start()

    def respond(asked):
        if next(numbers) in (4, 12):
            postgres.stop("immediate")
            threading.Thread(target=restart_soon).start()
        return board(asked)

    with serve(respond) as server:
        assert threadslice.harvest(server.url, db=postgres_url, delay=0, **WINDOW).complete
    assert {post["id"] for post in exported(postgres_url)} == board.wanted()
    thread_pages = [asked.path for asked in server.asked if "showthread" in asked.path]
    assert len(set(thread_pages)) == len(thread_pages) > 0
    checked_warcs(postgres_url)
