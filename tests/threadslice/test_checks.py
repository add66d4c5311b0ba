"""Checks, updates, deletions and zone errors, with an adapter that each test scripts."""

from datetime import UTC, datetime, timedelta

import pytest
import requests

import threadslice
from slicecore.adapter import LOCAL, Adapter, Task
from slicecore.records import Check, Gap, Post, Thread
from tests.support import exported, write_config
from tests.support.board import WINDOW, SimBoard, SimThread
from tests.support.fleet import has_ended, wait_until, workers
from tests.support.server import serve
from threadslice.cli.summary import exit_status, summary
from threadslice.config import adapters

pytestmark = pytest.mark.slow
FEBRUARY = {"start": "2012-02", "end": "2012-02"}
START, END = datetime(2012, 2, 1, tzinfo=UTC), datetime(2012, 3, 1, tzinfo=UTC)
HOUR = timedelta(hours=1)


class Scripted(Adapter):
    script = None

    def first_tasks(self):
        return [Task("first", LOCAL)]

    def run(self, task, ctx):
        return iter(Scripted.script(task, ctx))


@pytest.fixture(params=["sqlite", "postgresql"])
def any_db(request, db):
    return db if request.param == "sqlite" else request.getfixturevalue("postgres_url")


@pytest.fixture
def harvest(tmp_path, monkeypatch):
    monkeypatch.setitem(adapters._OURS, "scripted", f"{__name__}:Scripted")
    config = write_config(tmp_path, {"name": "s", "type": "scripted"})

    def run(db, script, **flags):
        Scripted.script = script if callable(script) else lambda *_: script
        return threadslice.harvest(config=config, db=db, **FEBRUARY | flags)

    return run


def thread(key, at=START + 99 * HOUR, *, replies=(), forum=None, **fields):
    posts = [Post(f"{key}.{n}", key, when, **fields) for n, when in enumerate([at, *replies])]
    posts[0].opening = True
    return [Thread(key, at, forum_id=forum), *posts]


def words(status):
    return "\n".join(summary(status, None))


def test_checks_are_added_up_and_one_failure_is_enough(harvest, any_db, tmp_path):
    checks = [
        Check("replies", False, 3, 1, subject="a"),
        Check("replies", True, 3, 3, subject="a"),
        Check("replies", False, 5, 4, "one is missing", subject="b"),
        Check("order", True),
        Check("totals", None, detail="the site shows none"),
    ]
    status = harvest(any_db, [*thread("a"), *checks])
    expected = [
        {"name": "order", "passed": True, "expected": None, "found": None},
        {"name": "replies", "passed": False, "expected": 8, "found": 7},
    ]
    assert (status.to_dict()["sources"][0]["checks"], exit_status(status)) == (expected, 3)
    assert "check FAILED, replies: expected 8, found 7" in words(status)
    assert "not checked: totals: the site shows none" in words(status)
    threadslice.report(any_db, out=tmp_path / "report.html")
    assert "totals: the site shows none" in (tmp_path / "report.html").read_text()
    threadslice.merge(any_db, db=tmp_path / "merged.db")
    merged = threadslice.status(tmp_path / "merged.db")
    assert (merged.sources[0].checks, merged.complete) == (expected, False)


@pytest.mark.parametrize(
    ("records", "is_complete", "said"),
    [
        ([], False, "nothing found"),
        ([Check("threads", True, 0, 0)], True, "check passed, threads: expected 0, found 0"),
        (thread("a"), True, "nothing to check the harvest against"),
    ],
)
def test_finding_nothing_needs_evidence(harvest, db, records, is_complete, said):
    status = harvest(db, records)
    assert (status.complete, said in words(status)) == (is_complete, True)


def test_an_update_retries_old_gaps_as_their_own_run_would(harvest, any_db):
    seen, is_down = [], True

    def script(task, ctx):
        seen.append((task.key, ctx.is_update, ctx.state.get("mark")))
        if task.key == "first":
            ctx.state.set("mark", "update" if ctx.is_update else "full")
            yield from [*thread("a"), Task("page", LOCAL)]
        elif is_down:
            yield Gap("unavailable", "page")

    harvest(any_db, script)
    for _ in range(2):
        seen.clear()
        assert harvest(any_db, script, update=True).sources[0].gaps == 1
        assert sorted(seen) == [
            ("first", True, None),
            ("page", False, "full"),
            ("page", True, "update"),
        ]
    is_down = False
    seen.clear()
    assert harvest(any_db, script).complete
    assert seen == [("page", False, "full")]


def test_an_interrupted_update_resumes_and_keeps_earlier_checks(harvest, db):
    seen = []

    def script(task, ctx):
        seen.append((task.key, ctx.since))
        if len(seen) == 2:
            raise KeyboardInterrupt
        yield Task("second", LOCAL)

    harvest(db, [Check("threads", True, 0, 0)])
    with pytest.raises(KeyboardInterrupt):
        harvest(db, script, update=True)
    assert harvest(db, script, update=True).complete
    since = seen[0][1]
    assert since and seen == [("first", since), ("second", since), ("second", since)]


@pytest.mark.parametrize(("end", "ids"), [("2012-02", ["a.0"]), ("2999-01", ["a.0", "b.0"])])
def test_only_a_window_that_has_not_ended_is_read_on(harvest, db, end, ids):
    for key in "ab":
        harvest(db, thread(key), end=end)
    assert [post["id"] for post in exported(db)] == ids


def test_a_page_added_to_a_saved_board_is_read(tmp_path, db):
    board = SimBoard([SimThread(n, 2, [START + 999 * HOUR]) for n in (1, 2)])
    (tmp_path / "saved").mkdir()
    config = write_config(tmp_path, {"name": "b", "url": "http://b.test/", "files": ["saved"]})
    with serve(board) as server:
        for n in (1, 2):
            name = f"showthread.php?t={n}"
            (tmp_path / "saved" / name).write_text(requests.get(server.url + name, timeout=30).text)
            threadslice.harvest(config=config, db=db, update=True, **WINDOW)
    assert {post["id"] for post in exported(db)} == board.wanted()


def test_a_refresh_needs_evidence_of_deletion_and_no_true_clock(harvest, any_db):
    now, later = datetime.now(UTC), [START + 100 * HOUR]
    fast = {"captured_at": now + 24 * HOUR, "replies": later}
    harvest(any_db, [*thread("a", **fast), *thread("b", **fast), *thread("hidden", forum="2")])
    promoted = Post("b.1", "b", later[0], opening=True, captured_at=now)
    second = [*thread("a", text="Edited", captured_at=now), Thread("b", later[0]), promoted]
    harvest(any_db, second, refresh=True)
    posts = {post["id"]: post for post in exported(any_db)}
    assert [key for key, post in posts.items() if post["deleted"]] == ["a.1", "b.0"]
    assert [key for key, post in posts.items() if post["opening"]] == ["a.0", "b.0", "hidden.0"]
    assert posts["a.0"]["text"] == "Edited"
    assert posts["b.1"]["thread_started_at"] == posts["b.0"]["created_at"]


@pytest.mark.parametrize("select", ["started", "posts"])
def test_what_a_zone_error_could_put_in_the_window_is_kept(harvest, any_db, select):
    records, kept = [], {}
    for error in (0, 1, 14):
        for hours in (0.5, 13, 15):
            for side, at in (("before", START - hours * HOUR), ("after", END + hours * HOUR)):
                key = f"{side}-{hours}-{error}"
                records += thread(key, at, replies=[at], zone_error_hours=error)
                kept |= {f"{key}.{n}": error for n in (0, 1) if hours < error}
    harvest(any_db, records, select=select)
    assert {post["id"]: post["zone_error_hours"] for post in exported(any_db)} == kept


def test_workers_check_and_update_as_harvest_does(postgres_url, db):
    board = SimBoard([SimThread(1, 2, [START + 999 * HOUR])])
    with serve(board) as server, workers(postgres_url) as start:
        start("one")
        for update in (False, True):
            alone = threadslice.harvest(server.url, db=db, delay=0, update=update, **WINDOW)
            threadslice.submit(server.url, db=postgres_url, delay=0, update=update, **WINDOW)
            wait_until(lambda: has_ended(postgres_url))
            assert threadslice.status(postgres_url).sources[0].checks == alone.sources[0].checks
            assert {post["id"] for post in exported(postgres_url)} == board.wanted()
            board.threads.append(SimThread(len(board.threads) + 1, 2, [START + 1999 * HOUR]))
            board.changed()
