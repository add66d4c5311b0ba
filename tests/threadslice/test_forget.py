"""`forget` removes what was asked, all of it, and nothing else."""

import gzip
import json
import shutil
import signal
from datetime import timedelta
from pathlib import Path

import pytest
import sqlalchemy as sa

import threadslice
from slicecore.http.messages import Response
from slicecore.records import Post, Thread
from storage import schema
from storage.database import Database
from storage.forget.forgotten import Forgotten
from storage.forget.marks import mark
from storage.queue import fleet
from tests.support import cli, exported, write_config
from tests.support.board import START, WINDOW, SimBoard, SimThread
from tests.support.fleet import checked_warcs, wait_until, workers
from tests.support.killing import run_forked
from tests.support.server import serve
from tests.support.snapshots import add_source, day

pytestmark = pytest.mark.slow

DAYS = [START + timedelta(days=13 + n) for n in range(30)]


def two_threads():
    """member2 has the posts 1002 and 1009, and none in thread 2."""
    return SimBoard([SimThread(1, 2, DAYS[:13]), SimThread(2, 2, DAYS[:2])])


def reworded(board, changes):
    def respond(asked):
        body = board(asked).body
        for old, new in changes.items():
            body = body.replace(old, new)
        return body

    return respond


def harvest(server, db, **flags):
    config = write_config(db.parent, {"name": "b", "url": server.url}, retries=0)
    return threadslice.harvest(config=config, db=db, **WINDOW | flags)


@pytest.fixture
def harvested(db):
    with serve(two_threads()) as server:
        harvest(server, db)
    return db


def captured(folder):
    return b"".join(gzip.decompress(warc.read_bytes()) for warc in folder.glob("*.warc.gz"))


def warcs(db):
    return db.with_suffix(".warcs")


def pages(db):
    with Database(db) as database:
        urls = [row.url for row in database.rows(sa.select(schema.captures))]
    return sorted(url.rpartition("/")[2] for url in urls)


def test_a_name_counts_as_a_byline_and_never_as_a_word(db):
    changes = {
        "member2": "Kiln",
        "Words of post 2000": "Fired by Kiln, my <b>Kiln</b> is a kiln",
        "Thread 2": "Kiln",
        "Projects": "Kiln",
        "<dd>someone</dd>": "<dd>Kiln</dd>",
    }
    with serve(reworded(two_threads(), changes)) as server:
        harvest(server, db)
        before = pages(db)
        removal = threadslice.forget(db, author="Kiln")
        lost = set(before) - set(pages(db))
        assert lost == {page for page in before if "f=2" in page or page.endswith("t=1")}
        assert "posts by others that quote or name it (1): b 2000" in removal.out_of_reach
        harvest(server, db, refresh=True)
    assert set(before) - set(pages(db)) == lost
    assert len(exported(db)) == 13


def test_words_that_others_wrote_too_cost_no_capture(db):
    same = "Thanks a lot, that did the trick for me.<br>"
    with serve(reworded(two_threads(), {"Words of post": same})) as server:
        harvest(server, db)
    assert threadslice.forget(db, post="2001").captures == 1


def test_earlier_captures_go_though_the_post_was_edited_and_has_moved(db):
    board, changes = two_threads(), {"Words of post 1011": "Ring 5550142"}
    with serve(reworded(board, changes)) as server:
        harvest(server, db)
        changes.clear()
        board.posts_per_page = 20
        harvest(server, db, refresh=True)
    assert threadslice.forget(db, post="1011").captures == 2
    assert b"5550142" not in captured(warcs(db))


def test_a_capture_made_after_the_deletion_stays(db):
    board = two_threads()
    with serve(board) as server:
        harvest(server, db)
        board.threads[1].times = DAYS[:1]
        harvest(server, db, refresh=True)
    removal = threadslice.forget(db, deleted=True)
    assert (removal.posts, removal.captures) == (1, 1)
    assert b"post 2000" in captured(warcs(db))
    assert b"post 2001" not in captured(warcs(db))


@pytest.mark.parametrize(
    ("body", "is_shown"),
    [
        ('<a href="/members/kiln.7/"><b>Kiln</b></a>', True),
        ("<span onclick=\"open('member.php?u=7')\">kiln</span>", True),
        ("<div>Last edited by Kiln; yesterday</div>", True),
        ("<td>Started by <b>Kiln</b></td>", True),
        ('<li data-author="Kiln"></li>', True),
        ("<item><dc:creator><![CDATA[Kiln]]></dc:creator></item>", True),
        (json.dumps({"posts": [{"author": {"name": "Kiln"}}]}), True),
        ("From: K <K@pots.example>\n\nHello", True),
        ("<div>" * 5000 + '<a class="username">Kiln</a>', True),
        ('<a href="http://users.example/tags/kiln">Kiln</a>', False),
        ('<div class="message-userContent"><b>Kiln</b></div>', False),
        ('<a class="username">Kiln Goddess</a>', False),
        (json.dumps({"forum": {"name": "Kiln"}, "body": "kiln"}), False),
        ("From: <mark@pots.example>\n\nMy kiln", False),
        ("", False),
    ],
    ids=lambda value: str(value)[:30],
)
def test_where_a_name_counts(db, body, is_shown):
    with Database(db, write=True) as database, database.transaction() as connection:
        forgotten = Forgotten(database, "s", connection)
        forgotten.add([mark("alias", "Kiln"), mark("author_id", "k@pots.example")])
        assert bool(forgotten.marks_in_response(Response("", 200, [], body.encode()))) == is_shown


def namesakes(db, *people):
    posts = [
        Post(str(n), "t", day(n), "Hello", author=name, author_id=key)
        for n, (name, key) in enumerate(people)
    ]
    return add_source(db, "s", [Thread("t", day(0)), *posts])


def test_a_shared_name_is_refused_with_the_ids(db):
    namesakes(db, ("Sam", "7"), ("sam", "8"), ("8", "9"))
    for wanted, ids in (("Sam", "id:7, id:8"), ("8", "id:8, id:9")):
        run = cli("forget", "--db", db, "--author", wanted)
        assert (run.returncode, ids in run.stderr, len(exported(db))) == (2, True, 3)
    assert threadslice.forget(db, author="id:8").posts == 1
    assert [post["id"] for post in exported(db)] == ["0", "2"]


def test_a_guest_with_a_members_name_is_somebody_else(db):
    namesakes(db, ("Sam", "7"), ("Sam", None))
    with pytest.raises(threadslice.ThreadsliceError, match=r"id:7\. Some posts"):
        threadslice.forget(db, author="Sam")
    removal = threadslice.forget(db, author="id:7")
    assert [post["id"] for post in exported(db)] == ["1"]
    assert "'Sam' without an account" in removal.out_of_reach[-1]
    assert threadslice.forget(db, author="Sam").posts == 1


def test_a_namesake_who_comes_later_is_kept(db, tmp_path):
    threadslice.forget(namesakes(db, ("Sam", "7")), author="Sam")
    threadslice.merge(namesakes(tmp_path / "later.db", ("Sam", "7"), ("Sam", "8")), db=db)
    assert [post["id"] for post in exported(db)] == ["1"]


def test_a_second_run_reaches_a_file_that_was_away(db, tmp_path):
    with serve(reworded(two_threads(), {"Words of post 2001": "5550142"})) as server:
        harvest(server, db)
    warcs(db).rename(tmp_path / "away")
    run = cli("forget", "--db", db, "--post", "2001")
    assert (run.returncode, "is not on this machine" in run.stderr) == (3, True)
    (tmp_path / "away").rename(warcs(db))
    assert cli("forget", "--db", db, "--post", "2001").returncode == 0
    assert b"5550142" not in captured(warcs(db))
    assert b"post 1001" in captured(warcs(db))


def test_a_second_run_finishes_on_postgresql(postgres_url):
    with serve(reworded(two_threads(), {"Words of post 2001": "5550142"})) as server:
        threadslice.harvest(server.url, db=postgres_url, delay=0, **WINDOW)
    folder = Path("snapshot.warcs")
    [old] = folder.iterdir()
    old.chmod(0o640)
    away = folder.rename("away")
    assert not threadslice.forget(postgres_url, post="2001").finished
    away.rename(folder)
    assert threadslice.forget(postgres_url, post="2001").finished
    assert b"5550142" not in captured(folder)
    assert [file.stat().st_mode & 0o777 for file in checked_warcs(postgres_url)] == [0o640]


def test_a_file_that_is_on_no_record_is_named_and_kept(harvested):
    [file] = warcs(harvested).iterdir()
    stray = Path(shutil.copy(file, file.with_name("merged-20260101000000-abcdef.warc.gz")))
    assert stray.name in threadslice.forget(harvested, post="1001").out_of_reach[0]
    assert stray.exists()


@pytest.mark.parametrize("harm", [lambda b: b[:-9], lambda b: b[:900] + b"x" * 40 + b[940:]])
def test_a_damaged_file_waits_until_it_is_restored(harvested, harm):
    [file] = warcs(harvested).iterdir()
    whole = file.read_bytes()
    file.write_bytes(harm(whole))
    removal = threadslice.forget(harvested, author="member2")
    assert (removal.finished, "is damaged" in removal.out_of_reach[0]) == (False, True)
    assert [each.read_bytes() for each in warcs(harvested).iterdir()] == [harm(whole)]
    file.write_bytes(whole)
    assert threadslice.forget(harvested, author="member2").finished
    assert b"member2" not in captured(warcs(harvested))
    assert checked_warcs(harvested)


def test_a_rewritten_file_keeps_its_permissions(harvested):
    [old] = warcs(harvested).iterdir()
    old.chmod(0o640)
    threadslice.forget(harvested, post="1001")
    [new] = warcs(harvested).iterdir()
    assert (new != old, new.stat().st_mode & 0o777) == (True, 0o640)


def test_the_target_of_a_linked_file_is_named(harvested, tmp_path):
    [link] = warcs(harvested).iterdir()
    target = link.rename(tmp_path / "elsewhere.warc.gz")
    link.symlink_to(target)
    assert str(target) in threadslice.forget(harvested, post="1001").out_of_reach[0]
    assert b"post 1001" not in captured(warcs(harvested))


def test_a_copy_of_the_database_leaves_the_originals_files_alone(harvested, tmp_path):
    before, copy = captured(warcs(harvested)), Path(shutil.copy(harvested, tmp_path / "copy.db"))
    assert "another copy" in threadslice.forget(copy, author="member2").out_of_reach[0]
    assert captured(warcs(harvested)) == before
    assert b"member2" not in captured(warcs(copy))
    assert b"post 2001" in captured(warcs(copy))


def test_a_killed_forget_is_finished_by_the_next(harvested, tmp_path):
    results = []
    for step in range(0, 100, 3):
        folder = tmp_path / str(step)
        shutil.copytree(warcs(harvested), folder / warcs(harvested).name)
        db = Path(shutil.copy(harvested, folder))
        killed = run_forked(
            ["forget", "--db", db, "--author", "member2"], folder / "log", step=step
        )
        assert threadslice.forget(db, author="member2").finished
        assert b"member2" not in db.read_bytes() + captured(warcs(db))
        assert len(list(warcs(db).glob("*.gz"))) == 1
        results.append((exported(db), pages(db)))
        if not killed.status:
            break
    assert (killed.status, len(results) > 4) == (0, True)
    assert all(result == results[-1] for result in results)


def test_a_worker_frozen_during_forget_brings_nothing_back(postgres_url, monkeypatch):
    db, frozen = postgres_url, []
    board = SimBoard([SimThread(n, 2, DAYS[:4]) for n in range(1, 7)])

    def respond(asked):
        if sum("showthread" in each.path for each in server.asked) == 4 and not frozen:
            worker.send_signal(signal.SIGSTOP)
            frozen.append(True)
        return board(asked)

    monkeypatch.setattr(fleet, "STALLED_SECONDS", 1)
    with serve(respond) as server, workers(db) as start:
        threadslice.submit(server.url, db=db, delay=0.2, **WINDOW)
        worker = start("w", "--until-idle")
        with Database(db) as database:
            wait_until(lambda: frozen and not fleet.has_live_workers(database))
        assert threadslice.forget(db, author="member2").posts
        assert b"member2" not in captured(Path("snapshot.warcs"))
        worker.send_signal(signal.SIGCONT)
        assert worker.wait(60) == 0
    assert {post["id"] for post in exported(db)} == {k for k in board.wanted() if k[-1] != "2"}
    assert b"member2" not in captured(Path("snapshot.warcs"))
    assert checked_warcs(db)


def test_a_worker_frozen_inside_a_commit_does_not_hold_forget_up(postgres_url, monkeypatch):
    db = postgres_url
    monkeypatch.setattr(fleet, "STALLED_SECONDS", 0)
    with serve(two_threads()) as server:
        threadslice.submit(server.url, db=db, delay=0, **WINDOW)
        threadslice.harvest(server.url, db=db, delay=0, **WINDOW)
    with Database(db, write=True, session="frozen") as frozen:
        with frozen.transaction() as connection:
            number = connection.scalar(sa.text("SELECT * FROM procrastinate_register_worker_v1()"))
            connection.execute(fleet.workers.insert().values(id=number, name="f", session="frozen"))
        with pytest.raises(threadslice.ThreadsliceError), frozen.transaction() as connection:
            connection.execute(sa.select(schema.purges))
            removal = threadslice.forget(db, author="member2")
    assert removal.posts == 2
