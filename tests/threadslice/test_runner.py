import json
import random
import shutil
import signal
import subprocess
import threading
from itertools import pairwise

import pytest
from warcio.archiveiterator import ArchiveIterator

import threadslice
from slicecore.adapter import LOCAL, Adapter, Checkpoint, Task
from slicecore.errors import Later, SourceError
from slicecore.records import Note
from slicecore.settings import SourceSettings
from tests.support import COMMAND, ROOT, cli, exported, write_config
from tests.support.board import WINDOW, SimBoard, generate
from tests.support.fleet import Overlaps
from tests.support.server import Answer, serve
from threadslice.runner import run_sources

pytestmark = pytest.mark.slow

DATES = ["--from", WINDOW["start"], "--to", WINDOW["end"]]


class Scripted(Adapter):
    def __init__(self, name, script, *tasks):
        super().__init__(SourceSettings(name=name, type="test"), None)
        self.script, self.tasks = script, tasks

    def first_tasks(self):
        return self.tasks

    def run(self, task, ctx):
        return self.script(task, ctx)


def test_phases_checkpoints_and_state(db):
    seen = []

    def script(task, ctx):
        seen.append((task.key, ctx.checkpoint, ctx.state.get("n")))
        if task.key == "long" and ctx.checkpoint is None:
            ctx.state.set("n", 1)
            yield Checkpoint(7)
            ctx.state.set("n", 2)
            raise Later(0.1)

    run_sources(
        db, [Scripted("s", script, Task("late", LOCAL, phase=1), Task("long", LOCAL))], None
    )
    assert seen == [("long", None, None), ("long", 7, 1), ("late", None, 1)]


def test_a_failing_task_or_source_holds_up_no_other(db):
    def script(task, ctx):
        if task.key == "refused":
            raise SourceError("the key was refused")
        yield Note(task.key, f"ran {1 // len(task.args)}")

    mixed = Scripted("a", script, Task("bug", LOCAL), Task("fine", LOCAL, {"x": 1}))
    run_sources(db, [mixed, Scripted("b", script, Task("refused", LOCAL))], None)
    a, b = threadslice.status(db).sources
    assert (a.gaps_by_reason, a.notes) == ({"internal error": 1}, ["ran 1"])
    assert (b.state, b.error) == ("unfinished", "the key was refused")


def test_hosts_run_side_by_side_and_each_is_spaced(db):
    meeting, board = threading.Barrier(2, timeout=20), SimBoard([])

    def respond(asked):
        meeting.wait()
        return board(asked)

    with serve(respond) as one, serve(respond) as two:
        assert threadslice.harvest(one.url, two.url, db=db, delay=0.2, **WINDOW).complete
    assert one.asked[-1].at - one.asked[0].at > 0.15 * (len(one.asked) - 1)


def test_a_redirect_waits_for_the_request_under_way_at_its_target(db):
    watch = Overlaps(SimBoard(generate(40)), 0.02)
    with (
        serve(watch) as new,
        serve(lambda asked: Answer("", 301, {"Location": new.url + asked.path[1:]})) as old,
    ):
        assert threadslice.harvest(new.url, old.url, db=db, delay=0, **WINDOW).complete
    assert watch.count == 0


def test_concurrent_requests_give_the_same_slice(db):
    board = SimBoard(generate(150), version=3)
    with serve(board) as server:
        assert threadslice.harvest(server.url, db=db, delay=0, concurrency=4, **WINDOW).complete
    assert {post["id"] for post in exported(db)} == board.wanted()


def test_passing_faults_are_retried_after_a_wait(db):
    board, faults = SimBoard(generate(30)), [Answer("", 503), Answer("", 429, {"Retry-After": 1})]
    with serve(lambda asked: faults.pop() if faults else board(asked)) as server:
        assert threadslice.harvest(server.url, db=db, delay=0, **WINDOW).complete
    assert [asked.path for asked in server.asked[:3]] == ["/robots.txt"] * 3
    assert next(two.at - one.at for one, two in pairwise(server.asked)) >= 1


def test_a_host_that_refuses_everything_is_paused(tmp_path, db):
    board, banned = SimBoard(generate(600, forums=(2,)), rows_per_page=200), ["showthread"]
    with serve(
        lambda a: Answer("", 403) if any(b in a.path for b in banned) else board(a)
    ) as server:
        config = write_config(tmp_path, {"name": "b", "url": server.url})
        run = cli("harvest", "--config", config, *DATES)
        [source] = json.loads(cli("status", "--db", db, "--json").stdout)["sources"]
        assert (run.returncode, source["state"]) == (3, "unfinished")
        assert source["gaps_by_reason"]["host paused"] == 1
        banned.clear()
        assert threadslice.harvest(config=config, **WINDOW).complete


def harvest_until(server, db, requests, then):
    """Start a harvest, and signal it when the server has had so many more requests."""
    reached, goal, respond = threading.Event(), len(server.asked) + requests, server.respond

    def watch(asked):
        if len(server.asked) >= goal:
            reached.set()
        return respond(asked)

    server.respond = watch
    command = [*COMMAND, "harvest", server.url, "--db", db, "--delay", "0", *DATES]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert reached.wait(60)
        then(process)
        message = process.communicate(timeout=30)[1]
    server.respond = respond
    return process.returncode, message


def test_killed_at_any_moment_it_resumes(tmp_path, db):
    board, rng, kills = SimBoard(generate(600)), random.Random(1), 6
    with serve(board) as server:
        clean = threadslice.harvest(server.url, db=tmp_path / "clean.db", delay=0, **WINDOW)
        server.asked.clear()
        for _ in range(kills):
            pause = rng.random() / 50
            harvest_until(
                server, db, rng.randint(2, 9), lambda p, s=pause: threading.Timer(s, p.kill).start()
            )
        assert threadslice.harvest(server.url, db=db, delay=0, **WINDOW).complete
    assert exported(db) == exported(clean.db)
    assert len(server.asked) <= clean.sources[0].requests + 3 * kills
    for warc in db.with_suffix(".warcs").iterdir():
        with warc.open("rb") as file:
            assert all(
                r.content_stream().read() is not None
                for r in ArchiveIterator(file, check_digests="raise")
            )


def test_ctrl_c_during_a_stalled_reply_says_how_to_resume(db):
    released = threading.Event()
    with serve(lambda _: released.wait(60) and "") as server:
        code, message = harvest_until(server, db, 1, lambda p: p.send_signal(signal.SIGINT))
        released.set()
    assert code == 130
    assert "run the same command to resume" in message


def test_the_shipped_config_harvests_offline(tmp_path):
    shutil.copy(ROOT / "config.yaml", tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    assert cli("harvest", cwd=tmp_path).returncode == 0
    assert any(post["source"] == "board" for post in exported(tmp_path / "snapshot.db"))
