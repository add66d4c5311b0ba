"""A study's files when it is copied, moved, made read-only, damaged, merged or private."""

import gzip
import os
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from datetime import timedelta
from itertools import permutations
from pathlib import Path

import pytest
import yaml

import threadslice
from storage import sqlite_file
from storage.database import Database
from storage.schema import warc_files
from storage.warc.files import owns, recover
from tests.support import ROOT, cli, exported, write_config
from tests.support.board import START, WINDOW, SimBoard, SimThread
from tests.support.postgres import programs
from tests.support.server import serve

pytestmark = pytest.mark.slow

DAYS = [START + timedelta(days=13 + n) for n in range(3)]
LATIN_1 = os.fsdecode(b"caf\xe9")


@pytest.fixture
def server():
    with serve(SimBoard([SimThread(n, 2, DAYS) for n in (1, 2)])) as served:
        yield served


@pytest.fixture
def study(tmp_path):
    (tmp_path / "study").mkdir()
    return tmp_path / "study"


def harvest(server, db, **flags):
    return threadslice.harvest(server.url, db=db, delay=0, **WINDOW | flags)


def sql(db, script):
    with closing(sqlite3.connect(db)) as connection:
        connection.executescript(script)


def warcs(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.warc.gz")}


def owns_its_files(db):
    with Database(db) as database:
        (answer,) = {owns(database, row.file) for row in database.rows(warc_files.select())}
    return answer


def archived_pages(db, out):
    assert threadslice.export(db, out=out).notes == []
    with zipfile.ZipFile(out) as package:
        return package.read("indexes/index.cdx").count(b"\n")


def copy_study(folder, target):
    """The examples, with the README's config."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    shutil.copy(ROOT / "config.yaml", folder)
    return threadslice.harvest(config=folder / "config.yaml", db=target)


@pytest.mark.parametrize("is_old", [False, True], ids=["today", "0005"])
@pytest.mark.parametrize(
    ("copy", "folder"),
    [("study/s.bak", None), ("study/share.db", "study/raw"), ("s.db", "outside")],
)
def test_a_copy_changes_none_of_the_originals_files(tmp_path, study, server, copy, folder, is_old):
    db, copy = study / "s.db", tmp_path / copy
    harvest(server, db, warc_dir=folder and tmp_path / folder)
    if is_old:
        sql(db, "UPDATE warc_files SET owner = NULL")
    shutil.copy(db, copy)
    harvest(server, db, refresh=True, warc_dir=folder and tmp_path / folder)
    sql(copy, "UPDATE warc_files SET length = length - 10")  # As if copied during a harvest.
    before = warcs(tmp_path)
    harvest(server, copy)
    threadslice.merge(db, db=copy)
    threadslice.forget(copy, post="1001")
    assert warcs(tmp_path).items() >= before.items()


@pytest.mark.parametrize("is_old", [False, True], ids=["today", "0005"])
@pytest.mark.parametrize(
    ("commands", "owners", "others"),
    [
        ("mv study moved", ["moved/s.db"], []),
        ("mv study/s.db study/t.db", ["study/t.db"], []),
        ("mv study/s.db t.db; mv study/s.warcs t.warcs", ["t.db"], []),
        ("cp -r study disk; rm -r study; mv disk/s.db disk/t.db", ["disk/t.db"], []),
        ("cp -r study twin", ["study/s.db", "twin/s.db"], []),
        ("cd study; cp s.db t.db; cp -r s.warcs t.warcs", ["study/s.db", "study/t.db"], []),
        ("cp study/s.db study/t.db; cp -r study twin", ["twin/s.db"], ["twin/t.db"]),
        ("cp study/s.db .; ln -s study/s.warcs .", ["study/s.db"], ["s.db"]),
        ("cd study; cp s.db t.db; mv s.db u.db", [], ["study/t.db"]),
    ],
)
def test_who_owns_the_files(tmp_path, study, server, commands, owners, others, is_old):
    harvest(server, study / "s.db")
    if is_old:
        sql(study / "s.db", "UPDATE warc_files SET owner = NULL")
    subprocess.run(["sh", "-ec", commands], cwd=tmp_path, check=True)
    assert [db for db in owners + others if owns_its_files(tmp_path / db)] == owners


def test_a_restored_dump_owns_nothing(tmp_path, server, postgres, postgres_url):
    harvest(server, postgres_url)
    restored = postgres.new_database()
    dump = subprocess.check_output([programs() / "pg_dump", postgres_url])
    subprocess.run([programs() / "psql", "-q", restored], input=dump, check=True)
    assert (owns_its_files(postgres_url), owns_its_files(restored)) == (True, False)
    before = warcs(tmp_path)
    assert threadslice.forget(restored, post="1001").captures
    assert warcs(tmp_path).items() >= before.items()


@pytest.mark.parametrize("then", ["merge", "recover"])
def test_what_a_killed_merge_wrote_is_cleared(tmp_path, study, server, then):
    db, out = tmp_path / "in.db", study / "out.db"
    harvest(server, db)
    dying = (
        "import os, sys, threadslice, storage.merge.snapshots;"
        "storage.merge.snapshots.disarrange_shared_places = lambda *_: os._exit(9);"
        "threadslice.merge(sys.argv[1], db=sys.argv[2])"
    )
    assert subprocess.run([sys.executable, "-c", dying, db, out], check=False).returncode == 9
    (left,) = warcs(study)
    if then == "merge":
        assert threadslice.merge(db, db=out).complete
    else:
        with Database(out, write=True) as database:
            recover(database)
    assert not left.exists()
    assert len(list(left.parent.iterdir())) == (then == "merge")


def test_merge_keeps_the_later_title_and_forum_in_any_order(tmp_path, server):
    harvest(server, tmp_path / "first.db")
    looks = {"2020": ("Zebra", "9"), "2021": ("Moose", "7"), "2022": ("Ant", "3")}
    for year, (title, forum) in looks.items():
        threadslice.merge(tmp_path / "first.db", db=tmp_path / f"{year}.db")
        sql(
            tmp_path / f"{year}.db",
            f"UPDATE all_threads SET title = '{title}', forum_id = '{forum}';"
            f"UPDATE authors SET name = '{title}';"
            f"UPDATE all_posts SET last_seen_at = '{year}-01-01T00:00:00Z'",
        )
    for order in permutations(looks):
        out = tmp_path / f"{''.join(order)}.db"
        threadslice.merge(*(tmp_path / f"{year}.db" for year in order), db=out)
        with closing(sqlite3.connect(out)) as connection:
            kept = connection.execute("SELECT DISTINCT title, forum_id, name FROM threads, authors")
            assert kept.fetchall() == [("Ant", "3", "Ant")]


def test_missing_captures_are_a_gap_until_they_are_merged(tmp_path, study, server):
    harvest(server, study / "s.db")
    (study / "s.warcs").rename(tmp_path / "away")
    run = cli("merge", "s.db", "--db", "out.db", cwd=study)
    assert (run.returncode, "is not there" in run.stderr) == (3, True)
    assert not threadslice.merge(study / "out.db", db=study / "next.db").complete
    (tmp_path / "away").rename(study / "s.warcs")
    assert threadslice.merge(study / "s.db", db=study / "out.db").complete
    assert archived_pages(study / "out.db", tmp_path / "out.wacz")


def test_an_absent_input_archive_is_a_gap_until_it_is_back(tmp_path, study, server):
    harvest(server, study / "crawl.db")
    source = {"name": "b", "url": server.url, "files": [study / "crawl.warcs"]}
    threadslice.harvest(config=write_config(study, source), db=study / "s.db", **WINDOW)
    shutil.make_archive(tmp_path / "away", "zip", study / "crawl.warcs")
    shutil.rmtree(study / "crawl.warcs")
    out = tmp_path / "out.db"
    run = cli("merge", study / "s.db", "--db", out)
    assert (run.returncode, "crawl.warcs" in run.stderr) == (3, True)
    assert "captures missing" in threadslice.status(out).sources[0].gaps_by_reason
    moved = study.rename(tmp_path / "moved")
    shutil.unpack_archive(tmp_path / "away.zip", moved / "crawl.warcs")
    [merged] = threadslice.merge(moved / "s.db", db=out).sources
    assert "captures missing" not in merged.gaps_by_reason
    assert archived_pages(out, tmp_path / "out.wacz")


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-60] + bytes(60)])
def test_a_damaged_file_is_named(tmp_path, db, server, damage, caplog):
    harvest(server, db, end="2012-03")
    ((path, data),) = warcs(tmp_path).items()
    path.write_bytes(damage(data))
    for command in (
        lambda: threadslice.export(db, out=tmp_path / "a.wacz"),
        lambda: threadslice.merge(db, db=tmp_path / "merged.db"),
    ):
        caplog.clear()
        command()
        assert f"{path} is damaged" in caplog.text
    path.write_bytes(bytes(len(data)))  # A wider harvest need not reuse the last capture.
    caplog.clear()
    harvest(server, db)
    assert f"{path} is damaged" in caplog.text
    assert threadslice.status(db).complete
    assert not threadslice.status(tmp_path / "merged.db").complete


def test_a_moved_study_keeps_its_captures(tmp_path, server):
    here, there = tmp_path / LATIN_1, tmp_path / f"{LATIN_1} moved"
    db = f"{LATIN_1}.db"
    assert copy_study(here, here / db).sources
    start, end = yaml.safe_load((ROOT / "config.yaml").read_text())["window"].values()
    threadslice.harvest(server.url, db=here / db, delay=0, start=start, end=end)
    posts, pages = exported(here / db), archived_pages(here / db, tmp_path / "before.wacz")
    here.rename(there)
    assert exported(there / db) == posts
    assert archived_pages(there / db, tmp_path / "after.wacz") == pages
    threadslice.merge(there / db, db=tmp_path / "merged.db")
    assert archived_pages(tmp_path / "merged.db", tmp_path / "merged.wacz") == pages


def test_every_kind_of_file_is_read_from_a_folder_that_is_not_utf8(tmp_path):
    plain = copy_study(tmp_path / "plain", tmp_path / "plain.db")
    odd = copy_study(tmp_path / LATIN_1, tmp_path / "odd.db")
    assert [(s.name, s.state, s.posts) for s in odd.sources] == [
        (s.name, s.state, s.posts) for s in plain.sources
    ]


def test_seeds_are_found_in_a_folder_that_is_not_utf8(tmp_path, db):
    folder = tmp_path / LATIN_1
    folder.mkdir()
    shutil.copy(ROOT / "examples/board.warc", folder)
    (folder / "list.txt").write_text("https://forum.example/\n", encoding="utf-8")
    assert threadslice.seeds.corpus(folder / "board.warc", db=db).sites
    assert threadslice.seeds.import_list(folder / "list.txt", db=db).sites


@pytest.mark.parametrize("kind", ["finished", "killed", "0005"])
def test_a_read_only_snapshot_is_read_and_left_alone(tmp_path, study, server, kind, monkeypatch):
    db = study / "s.db"
    if kind == "0005":
        sql(
            db,
            gzip.decompress((Path(__file__).parent / "formats/0005.sql.gz").read_bytes()).decode(),
        )
    elif kind == "finished":
        harvest(server, db)
    else:
        with Database(tmp_path / "s.db", write=True):
            pass
        with Database(tmp_path / "s.db"):  # An open reader keeps the commits in the log.
            harvest(server, tmp_path / "s.db")
            for name in ("s.db", "s.db-wal"):
                subprocess.run(["cp", tmp_path / name, study], check=True)
    before = {path: path.is_file() and path.read_bytes() for path in study.iterdir()}
    # Permissions do not bind root, as whom tests may run.
    monkeypatch.setattr(sqlite_file, "is_read_only", lambda path: path.parent == study)
    with threadslice.open_snapshot(db) as snapshot:
        assert list(snapshot.posts())
        assert {path: path.is_file() and path.read_bytes() for path in study.iterdir()} == before
    with pytest.raises(threadslice.ThreadsliceError, match="read-only"):
        threadslice.forget(db, post="1001")


@pytest.fixture
def members_config(tmp_path, server):
    old = os.umask(0o022)
    cookie = "127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\t5f0c2d9e71b84a36\n"
    (tmp_path / "cookies.txt").write_text("# Netscape HTTP Cookie File\n" + cookie, "utf-8")
    yield write_config(tmp_path, {"name": "m", "url": server.url, "cookies": "cookies.txt"})
    os.umask(old)


def open_to_others(folder):
    return [p.name for p in folder.rglob("*") if p.is_file() and p.stat().st_mode & 0o077]


@pytest.mark.parametrize("exists", [False, True])
def test_cookies_make_every_file_private(tmp_path, study, members_config, exists):
    seen = []

    def respond(asked):
        seen.append(open_to_others(study))
        return board(asked)

    board = SimBoard([SimThread(1, 2, DAYS)])
    with serve(respond) as server:
        if exists:
            harvest(server, study / "s.db")
            assert open_to_others(study)
        write_config(tmp_path, {"name": "m", "url": server.url, "cookies": "cookies.txt"})
        threadslice.harvest(config=members_config, db=study / "s.db", **WINDOW)
    assert seen[-1] == []
    threadslice.merge(study / "s.db", db=study / "merged.db")
    threadslice.forget(study / "merged.db", post="1001", source="m")
    assert open_to_others(study) == []


def test_workers_keep_a_members_captures_private(study, server, members_config, postgres_url):
    harvest(server, postgres_url, warc_dir=study)
    threadslice.submit(config=members_config, db=postgres_url, **WINDOW)
    assert threadslice.worker(postgres_url, until_idle=True, warc_dir=study).complete
    threadslice.merge(postgres_url, db=study / "merged.db")
    assert len(warcs(study)) == 3
    assert open_to_others(study) == []
