import json
import lzma
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from itertools import pairwise
from urllib.request import urlopen

import psycopg
import pytest
import sqlalchemy as sa
from procrastinate.exceptions import ConnectorException
from procrastinate.manager import JobManager

import threadslice
from slicecore.errors import ThreadsliceError, UsageError
from slicecore.records import Seed
from storage.database import Database
from storage.queue import fleet
from storage.write.seeds import write_seeds
from tests.support import ROOT, cli, exported, write_config
from tests.support.board import START, WINDOW, SimBoard, generate
from tests.support.fleet import Overlaps, checked_warcs, has_ended, wait_until, workers
from tests.support.postgres import PASSWORD
from tests.support.server import Answer, serve
from threadslice.fleet.engine import install
from threadslice.fleet.leases import Leases

pytestmark = pytest.mark.slow

STALLED = 4


def ids(db):
    return sorted(post["id"] for post in exported(db))


def holder(db):
    return next((w.name for w in threadslice.status(db).workers if w.state == "working"), None)


def rows(db, query):
    with Database(db) as database:
        return database.rows(sa.text(query))


@contextmanager
def recorded_board(shared):
    """Yields its address, a function that reads its counts, and the ids of February 2012."""
    board = shared / "boards/phpbb"
    with lzma.open(board / "truth.jsonl.xz") as lines:
        threads = [json.loads(line)["posts"] for line in lines]
    wanted = (posts for posts in threads if "2012-02" <= posts[0]["created_at"] < "2012-03")
    command = [sys.executable, "-B", board.parent / "serve.py", board, "--latency", "60"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        url = server.stdout.readline().strip()

        def stats():
            with urlopen("/".join(url.split("/")[:3]) + "/__stats") as reply:
                return json.load(reply)

        try:
            yield url, stats, sorted(str(post["id"]) for posts in wanted for post in posts)
        finally:
            server.terminate()


@pytest.mark.parametrize("restart", [False, True])
def test_three_workers_one_killed_and_one_frozen(shared, postgres, postgres_url, restart):
    db = postgres_url

    def after_more_requests(count):
        goal = stats()["requests"] + count
        wait_until(lambda: stats()["requests"] >= goal)

    with recorded_board(shared) as (url, stats, wanted), workers(db, STALLED) as start:
        threadslice.submit(url, db=db, delay=0.05, start="2012-02", end="2012-02")
        started = {name: start(name, "--until-idle") for name in "abc"}
        after_more_requests(8)
        started.pop(holder(db)).kill()
        after_more_requests(8)
        if restart:
            postgres.stop("immediate")
            postgres.start()
            after_more_requests(8)
        frozen = started[holder(db)]
        frozen.send_signal(signal.SIGSTOP)
        after_more_requests(8)
        assert stats()["peak_concurrency"] == 1
        frozen.send_signal(signal.SIGCONT)
        assert [process.wait(120) for process in started.values()] == [0, 0]
        counts = stats()
    assert ids(db) == wanted
    assert counts["peak_concurrency"] <= 2
    assert counts["repeats"] <= 3 + 16  # One for each fault, and the visit that checks listings.
    assert {path.name[0] for path in checked_warcs(db)} == set("abc")


def test_a_thawed_worker_writes_nothing_and_leaves_its_successor_the_lock(postgres_url):
    db, board, threads, go_on = postgres_url, SimBoard(generate(20)), [], threading.Event()

    def respond(asked):
        if "showthread" in asked.path:
            threads.append(asked)
            if len(threads) == 1:
                first.send_signal(signal.SIGSTOP)
                return Answer("", 404)
            go_on.wait()
        return board(asked)

    def standing():
        tables = ("tasks", "hosts", "procrastinate_jobs")
        return len(server.asked), [rows(db, f"SELECT * FROM {t} ORDER BY 1") for t in tables]

    with serve(respond) as server, workers(db, STALLED) as start:
        source = {"name": "board", "url": server.url, "timeout": 300}
        threadslice.submit(config=write_config(".", source, db=db), **WINDOW)
        first = start("first", stderr=subprocess.PIPE, text=True)
        wait_until(lambda: threads)
        second = start("second", "--until-idle")
        wait_until(lambda: len(threads) == 2)
        before = standing()
        first.send_signal(signal.SIGCONT)
        assert any("went to another worker" in line for line in first.stderr)
        first.terminate()
        assert "Traceback" not in first.stderr.read()
        assert standing() == before
        go_on.set()
        assert second.wait(90) == 0
    assert ids(db) == sorted(board.wanted())
    checked_warcs(db)


@pytest.mark.parametrize("call", ["fetch_job", "finish_job"])
def test_a_query_of_the_queue_that_an_outage_cuts_off_strands_no_job(
    postgres_url, monkeypatch, call
):
    board, real, lost = SimBoard(generate(5)), getattr(JobManager, call), []

    async def failing_once(manager, *arguments, **keywords):
        reply = await real(manager, *arguments, **keywords) if lost or call == "fetch_job" else True
        if reply and not lost:
            lost.append(reply)
            raise ConnectorException from psycopg.OperationalError("the server went away")
        return reply

    monkeypatch.setattr(JobManager, call, failing_once)
    monkeypatch.setattr(fleet, "STALLED_SECONDS", 1)
    monkeypatch.setattr("threadslice.fleet.engine.JOB_SECONDS", 0.3)  # So the host needs more jobs.
    with serve(board) as server:
        threadslice.submit(server.url, db=postgres_url, delay=0.1, **WINDOW)
        assert threadslice.worker(postgres_url, until_idle=True).complete
    assert lost


def test_a_worker_frozen_inside_a_commit_blocks_nobody(postgres_url, monkeypatch):
    monkeypatch.setattr(fleet, "STALLED_SECONDS", 1)
    db, board = postgres_url, SimBoard(generate(20))
    with serve(board) as server, Database(db, write=True, session="frozen") as frozen:
        threadslice.submit(server.url, db=db, delay=0, **WINDOW)
        with frozen.transaction() as connection:
            number = connection.scalar(sa.text("SELECT * FROM procrastinate_register_worker_v1()"))
            connection.execute(fleet.workers.insert().values(id=number, name="f", session="frozen"))
        with pytest.raises(ThreadsliceError), frozen.transaction() as connection:
            connection.execute(fleet.submissions.update().values(worker="f"))
            assert threadslice.worker(db, until_idle=True).complete
    assert ids(db) == sorted(board.wanted())


def test_a_worker_that_registers_again_is_not_taken_for_its_silent_self(postgres_url, monkeypatch):
    """An outage can stop Procrastinate's worker and leave its heartbeat behind."""
    monkeypatch.setattr(fleet, "STALLED_SECONDS", 3600)
    registering = sa.text("SELECT * FROM procrastinate_register_worker_v1()")
    with Database(postgres_url, write=True, session="one") as database:
        install(database)
        leases = Leases(database, "one", "one", {})
        for heartbeat in (START, sa.func.now()):
            with database.transaction() as connection:
                number = connection.scalar(registering)
                its_row = fleet.heartbeats.update().where(fleet.heartbeats.c.id == number)
                connection.execute(its_row.values(last_heartbeat=heartbeat))
            leases.register(number)
        with database.transaction() as connection:
            fleet.end_frozen_transactions(connection)
        assert [worker.state for worker in fleet.worker_statuses(database)] == ["idle"]


def test_the_delay_is_kept_from_job_to_job(postgres_url):
    """Either worker may win each job, and one may win them all."""
    db, board = postgres_url, SimBoard(generate(15))
    with serve(watch := Overlaps(board, 0.01)) as server, workers(db, job=0.5) as start:
        threadslice.submit(server.url, db=db, delay=1.5, **WINDOW)
        started = [start(name, "--until-idle") for name in "ab"]
        assert [process.wait(120) for process in started] == [0, 0]
    assert checked_warcs(db)
    assert min(two.at - one.at for one, two in pairwise(server.asked)) > 1
    assert (watch.count, ids(db)) == (0, sorted(board.wanted()))


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_the_delay_is_kept_by_the_successor_of_a_worker_that_asked_once(postgres_url, ending):
    def respond(asked):
        first.send_signal(ending)
        return Answer("", 404)

    with serve(respond) as server, workers(postgres_url, stalled=2) as start:
        threadslice.submit(server.url, db=postgres_url, delay=9, **WINDOW)
        first = start("first")
        first.wait(90)
        start("second")
        wait_until(lambda: len(server.asked) > 1)
    assert server.asked[1].at - server.asked[0].at > 8  # The first is under way for a moment.


def test_a_pinned_worker_is_not_held_up_by_another_source_of_its_host(postgres_url, tmp_path):
    board = SimBoard(generate(30))
    with serve(board) as server:
        sources = [{"name": name, "url": server.url} for name in ("first", "second")]
        threadslice.submit(config=write_config(tmp_path, *sources, db=postgres_url), **WINDOW)
        assert threadslice.worker(postgres_url, source="second", until_idle=True, name="w").complete
    first, second = json.loads(cli("status", "--db", postgres_url, "--json").stdout)["sources"]
    assert (first["state"], first["requests"], first["worker"]) == ("unfinished", 0, None)
    assert (second["state"], second["worker"]) == ("complete", "w")
    assert second["last_seen_at"] and second["tasks_done"] > 3
    shown = cli("status", "--db", postgres_url).stdout
    assert "No worker is running" in shown and PASSWORD not in shown
    with pytest.raises(UsageError, match="first, second"):
        threadslice.worker(postgres_url, source="third", until_idle=True)


def test_a_redirect_waits_for_a_host_that_another_worker_holds(postgres_url, monkeypatch):
    monkeypatch.setattr("threadslice.fleet.leases._WAIT_FOR_A_BUSY_HOST", 0.5)
    db, watch = postgres_url, Overlaps(SimBoard(generate(60)), 0.1)
    with (
        serve(watch) as new,
        serve(lambda asked: Answer("", 301, {"Location": new.url + asked.path[1:]})) as old,
        workers(db) as start,
    ):
        name = threadslice.submit(new.url, db=db, delay=0, **WINDOW).sources[0].name
        moved = threadslice.submit(old.url, db=db, delay=0, **WINDOW).sources[0].name
        start("holder", "--source", name)
        wait_until(lambda: new.asked)
        assert threadslice.worker(db, source=moved, until_idle=True).complete
    assert watch.count == 0


def test_a_file_goes_only_to_a_worker_that_has_it(postgres_url, tmp_path, monkeypatch):
    saved, content = tmp_path / "board.warc", (ROOT / "examples/board.warc").read_bytes()
    saved.write_bytes(content)
    url = content.partition(b"WARC-Target-URI: ")[2].split()[0].decode()
    config = write_config(tmp_path, {"name": "saved é" * 9, "url": url, "files": saved.name})
    threadslice.submit(config=config, db=postgres_url, **WINDOW)
    saved.write_bytes(content[:1000])
    monkeypatch.setattr("threadslice.fleet.dispatcher.STRANDED_SECONDS", 0.1)
    monkeypatch.chdir(tmp_path.parent)
    with pytest.raises(ThreadsliceError, match=r"board\.warc.*copy that"):
        threadslice.worker(postgres_url, until_idle=True)
    [untouched] = threadslice.status(postgres_url).sources
    assert (untouched.tasks_done, untouched.gaps, untouched.error) == (0, 0, None)
    saved.write_bytes(content)
    assert threadslice.worker(postgres_url, until_idle=True).sources[0].posts


def test_keys_come_from_the_workers_environment(postgres_url, tmp_path):
    board, secret = SimBoard(generate(10)), "open-sesame-123"

    def as_proxy(asked):
        asked.path = "/" + asked.path.split("/", 3)[3]
        return board(asked)

    with serve(as_proxy) as proxy:
        address = proxy.url.replace("://", "://me:{}@")
        source = {"name": "b", "url": proxy.url}
        literal = write_config(tmp_path, source, db=postgres_url, proxy=address.format(secret))
        with pytest.raises(UsageError, match="never go into the queue") as refusal:
            threadslice.submit(config=literal, **WINDOW)
        config = write_config(tmp_path, source, db=postgres_url, proxy=address.format("${PASS}"))
        threadslice.submit(config=config, **WINDOW)
        run = cli("worker", "--db", postgres_url, "--until-idle", env=os.environ | {"PASS": secret})
    assert run.returncode == 0, run.stderr
    assert proxy.asked[0].headers["Proxy-Authorization"] == "Basic bWU6b3Blbi1zZXNhbWUtMTIz"
    queue = [rows(postgres_url, f"SELECT * FROM {t}") for t in ("submissions", "sources", "tasks")]
    assert secret not in f"{queue} {run.stderr} {refusal.value}"


def test_seeds_are_submitted_and_not_trusted(postgres_url):
    board = SimBoard(generate(20))
    with serve(board) as server:
        found = [
            Seed(server.url, "detect", engine="vbulletin"),
            Seed(server.url + "blog/", "import"),
        ]
        with Database(postgres_url, write=True) as database, database.transaction() as connection:
            write_seeds(database, connection, found)
        flags = {"db": postgres_url, "seeds": True, "delay": 0, **WINDOW}
        threadslice.submit(**flags)
        [source] = threadslice.worker(postgres_url, until_idle=True).sources
        assert (source.gaps_by_reason, server.asked) == ({"private address": 1}, [])
        threadslice.submit(allow_private="127.0.0.1", **flags)
        assert threadslice.worker(postgres_url, until_idle=True, warc_mb=0.002).complete
    assert ids(postgres_url) == sorted(board.wanted())
    assert len(checked_warcs(postgres_url)) > 2


def test_a_running_fleet_takes_a_wider_window_and_a_refresh(postgres_url):
    db, board = postgres_url, SimBoard(generate(100))
    narrow = {"start": "2012-03", "end": "2012-04"}
    with serve(Overlaps(board, 0.02)) as server, workers(db) as start:
        process = start("early")
        threadslice.submit(server.url, db=db, delay=0, **narrow)
        wait_until(lambda: len(server.asked) > 4)
        threadslice.submit(server.url, db=db, delay=0, **WINDOW)
        with pytest.raises(ThreadsliceError, match="submitted to workers"):
            threadslice.harvest(server.url, db=db, delay=0, **WINDOW)
        wait_until(lambda: has_ended(db))
        assert ids(db) == sorted(board.wanted())
        gone = next(t for t in board.threads if str(t.post_id(0)) in board.wanted())
        board.threads.remove(gone)
        board.changed()
        time.sleep(1)  # Captures are dated to the second.
        threadslice.submit(server.url, db=db, delay=0, refresh=True, **WINDOW)
        wait_until(lambda: rows(db, "SELECT 1 FROM all_posts WHERE deleted") and has_ended(db))
        assert {post["thread_id"] for post in exported(db) if post["deleted"]} == {str(gone.id)}
        process.terminate()
        assert process.wait(30) == 130
    assert threadslice.status(db).workers == []


@pytest.mark.parametrize("command", [["submit", "http://127.0.0.1:9/", "--all-dates"], ["worker"]])
def test_a_fleet_needs_postgresql(db, command):
    run = cli(*command, "--db", db)
    assert (run.returncode, db.exists()) == (2, False)
    assert "postgresql://" in run.stderr
