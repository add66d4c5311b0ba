"""Progress: its words, the lines in a log, the totals of each command, and the terminal."""

import io
import logging
import sys
from types import SimpleNamespace

import pytest

import threadslice
from slicecore import progress
from slicecore.adapter import Checkpoint
from slicecore.http.client import Session
from slicecore.progress import BYTES, Step
from storage.database import Database
from tests.support import ROOT
from tests.support.server import serve
from tests.support.wayback import SimArchive
from threadslice.cli.logs import progress_display
from threadslice.cli.terminal import show
from threadslice.runner.progress import Meter

BOARD = ROOT / "examples/board.warc"


@pytest.fixture
def clock(monkeypatch):
    now = [0]
    monkeypatch.setattr(progress, "monotonic", lambda: now[0])
    return now


def test_a_log_gets_a_plain_line_now_and_then(clock, caplog):
    caplog.set_level(logging.INFO, "threadslice")
    for _ in Step("Writing", 25, "threads").track(range(25)):
        clock[0] += 1
    assert caplog.messages == [
        f"Writing: {done} of 25 threads, about {25 - done} s left" for done in (3, 13, 23)
    ]


def test_the_time_left_does_not_grow_between_advances(clock):
    step = Step("Reading", 4, "files")
    clock[0] += 10
    step.advance(2)
    clock[0] += 5
    assert step.time_left() == "about 10 s left"


def test_without_a_total_no_time_is_promised(clock):
    step = Step("Writing", unit="threads")
    clock[0] = 60
    step.advance(1200)
    assert str(step) == "Writing: 1,200 threads"


def test_a_resumed_file_is_timed_from_where_it_resumed(clock, db):
    with Database(db, write=True) as database:
        meter = Meter(database, None, Session())
        queued = SimpleNamespace(source="dump")
        for clock[0], done in ((0, 500e6), (60, 600e6)):
            meter.checkpoint(queued, Checkpoint(None, done, 900e6))
            meter.update()
    assert str(meter) == "Reading the files of dump: 600.0 MB of 900.0 MB, about 3 min left"


@pytest.mark.slow
def test_each_long_command_counts_up_to_its_total(tmp_path, monkeypatch):
    steps, restart = [], Step.restart
    monkeypatch.setattr(Step, "restart", lambda s, *a: (steps.append(s), restart(s, *a)))

    monkeypatch.setattr("slicecore.archives.remote.INDEX_SECONDS", 0)

    def totals_reached():
        # A run's meter is read by the clock, so it stands wherever its last reading left it.
        counted = [step for step in steps if step.total and not isinstance(step, Meter)]
        steps.clear()
        assert [str(step) for step in counted if step.done != step.total] == []
        return {(step.what.split()[0], step.unit) for step in counted}

    first, db = tmp_path / "first.db", tmp_path / "merged.db"
    threadslice.harvest(BOARD, all_dates=True, db=first)
    assert ("Indexing", "threads") in totals_reached()
    threadslice.merge(first, db=db)
    assert ("Merging", "posts and captures") in totals_reached()
    threadslice.link(BOARD, db=db)
    assert totals_reached() == {("Reading", BYTES)}
    with serve(SimArchive([])) as index:
        threadslice.link("wayback", db=db, endpoints={"wayback": index.url}, delay=0)
    assert totals_reached() == {("Asking", "pages")}
    threadslice.export(db, out=tmp_path / "posts.csv")
    assert totals_reached() == {("Writing", "threads")}
    threadslice.release(db, out=tmp_path / "corpus")
    assert totals_reached() == {("Writing", "threads")}
    threadslice.verify(tmp_path / "corpus")
    assert totals_reached() == {("Reading", "posts")}
    threadslice.forget(db, author="plot7")
    assert {("Searching", "posts"), ("Searching", "captures")} <= totals_reached()


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_terminal_shows_the_step_while_data_goes_to_its_file(monkeypatch):
    terminal, file = Terminal(), io.StringIO()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(sys, "stdout", file)
    with progress_display():
        Step("Reading [red]\x07", 8, "posts").advance(2)
        show("a difference")
    assert "Reading [red]\ufffd: 2 of 8 posts" in terminal.getvalue()
    assert file.getvalue() == "a difference\n"
