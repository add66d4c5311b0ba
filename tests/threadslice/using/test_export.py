import json
import resource
import sqlite3
from contextlib import closing
from hashlib import sha256

import pytest

import threadslice
from benchmarks import big_snapshot
from slicecore.records import Post, Thread
from storage.read.stored import POSTS_AT_ONCE
from tests.support import cli, exported
from tests.support.snapshots import WINDOW, add_source, day, mixed

pytestmark = pytest.mark.slow


def ids(db, **filters):
    with threadslice.open_snapshot(db) as snapshot:
        return " ".join(f"{post.source}:{post.id}" for post in snapshot.posts(**filters))


@pytest.mark.parametrize(
    ("filters", "wanted"),
    [
        ({"source": " Blog"}, "blog:10 blog:12 blog:11"),
        ({"forum": "garden"}, "board:10 board:11 board:12"),
        ({"forum": ["3"]}, "board:20"),
        ({"start": "2012-03-02", "end": "11 March 2012"}, "board:11 board:20"),
        ({"start": "2012-06"}, "board:12"),
        ({"match": ["VACCIN*", "absent"]}, "board:10 board:11 board:12"),
        ({"match": "vaccin"}, ""),
        ({"match": "under the"}, "blog:10 blog:12 blog:11"),
        ({"forum": "2", "drop_deleted": True}, "board:10 board:11"),
        ({"match": "early", "sample": 1}, "board:10 board:11 board:12"),
    ],
)
def test_filters(snapshot, filters, wanted):
    assert ids(snapshot, **filters) == wanted


def test_samples_are_seeded_whole_and_nested(db):
    def drawn(**filters):
        return {thread.id: len(thread.posts) for thread in snapshot.threads(**filters)}

    with threadslice.open_snapshot(big_snapshot.make(db, 3000)) as snapshot:
        few, more, everything = drawn(sample=20), drawn(sample="50"), drawn()
        assert (len(few), len(more)) == (20, 50)
        assert few.items() < more.items() < everything.items()
        assert drawn(sample=20) == few != drawn(sample=20, seed=1)
        assert 0.4 < len(drawn(sample="50%")) / len(everything) < 0.6
        assert drawn(sample="1,000") == everything


def test_a_snapshot_iterates_by_typed_threads(snapshot):
    with threadslice.open_snapshot(snapshot) as opened:
        story, leeks, _ = opened
        assert opened.selection.window == WINDOW
    assert (leeks.title, leeks.forum, leeks.started_at) == ("Frost and leeks", "Vegetables", day(0))
    assert [post.depth for post in story.posts] == [0, 1, 0]
    assert story.links[0].archived[0].id == "doc-3"


def test_a_long_thread_is_read_in_parts(any_db):
    count = POSTS_AT_ONCE + 50
    posts = [
        Post(str(n), "long", day(0), position=n, deleted=n == 7, links=[f"http://x.example/{n}"])
        for n in range(count)
    ]
    add_source(any_db, "s", [Thread("long", day(0), links=["http://about.example/"]), *posts])
    with threadslice.open_snapshot(any_db) as snapshot:
        [thread] = snapshot.threads(drop_deleted=True)
        assert [post.position for post in thread.posts] == [n for n in range(count) if n != 7]
        assert thread.posts[-1].links[0].url == f"http://x.example/{count - 1}"
        assert [post.id for post in thread.posts[6:8]] == ["6", "8"]
        assert [link.url for link in thread.links] == ["http://about.example/"]


@pytest.mark.parametrize("format", ["text", "convokit", "csv"])
def test_a_folder_has_a_manifest(snapshot, tmp_path, format):
    threadslice.export(snapshot, format=format, out=f"{tmp_path}/out/", match=["first", "early"])
    folder = tmp_path / "out"
    manifest = json.loads((folder / "manifest.json").read_bytes())
    assert manifest["window"] == {"from": "2012-02-01T00:00:00Z", "to": "2012-06-01T00:00:00Z"}
    assert manifest["counts"] == {"threads": 2, "posts": 6}
    assert manifest["filters"] == {"match": ["early", "first"]}
    blog, board = manifest["sources"]
    assert (blog["licences"], board["gaps"]) == (["CC BY 4.0"], {"login wall": 1})
    assert {each["path"]: each["sha256"] for each in manifest["files"]} == {
        path.relative_to(folder).as_posix(): sha256(path.read_bytes()).hexdigest()
        for path in folder.rglob("*.*")
        if path.name != "manifest.json"
    }


def test_the_terms_of_a_lone_file_are_recorded_and_never_stale(snapshot, tmp_path):
    for terms in (["vaccin*"], []):
        threadslice.export(snapshot, out=tmp_path / "p.jsonl", match=terms)
        manifest = json.loads((tmp_path / "p.jsonl.manifest.json").read_bytes())
        assert manifest["filters"].get("match", []) == terms


def test_only_an_unchanged_export_is_replaced(snapshot, tmp_path):
    for source in ("board", "blog"):
        threadslice.export(snapshot, format="text", out=tmp_path / "out", source=source)
    [thread] = tmp_path.rglob("*.txt")
    thread.write_text("my coding notes")
    with pytest.raises(threadslice.UsageError, match="Name a new folder"):
        threadslice.export(snapshot, format="text", out=tmp_path / "out")
    assert (thread.read_text(), len(list(tmp_path.iterdir()))) == ("my coding notes", 1)


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"format": "xlsx"}, "use one of jsonl, csv"),
        ({"out": "posts.xlsx"}, "Add --format"),
        ({"format": "text", "out": "-"}, "writes a folder"),
        ({"out": "absent/posts.csv"}, "no folder"),
        ({"out": "pages.wacz.gz"}, "compressed already"),
        ({"source": "bored"}, "The sources are blog, board"),
        ({"forum": "Vegtables"}, "The nearest: Vegetables"),
        ({"start": "01/02/2012"}, "--from: .* ambiguous"),
        ({"start": "2012-05", "end": "2012-03"}, "reversed"),
        ({"sample": "0.1"}, "such as 10%"),
        ({"match": "*"}, "empty"),
        ({"format": "wacz", "pseudonymise": True}, "cannot be pseudonymised"),
        ({"keep_deleted": True, "drop_deleted": True}, "contradict"),
        ({"key_file": "my.key"}, "add --pseudonymise"),
        ({"out": "out/", "pseudonymise": True, "key_file": "out/k"}, "must not be published"),
    ],
)
def test_wrong_usage_is_explained_and_writes_nothing(
    snapshot, tmp_path, monkeypatch, choices, message
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(threadslice.UsageError, match=message):
        threadslice.export(snapshot, **{"out": "out"} | choices)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("ending", ["", "-wal", ".key"])
def test_the_snapshot_and_its_key_are_never_overwritten(db, ending):
    before = exported(mixed(db))
    with pytest.raises(threadslice.UsageError, match="in use"):
        threadslice.export(db, format="csv", out=f"{db}{ending}")
    assert exported(db) == before


@pytest.mark.parametrize("format", ["jsonl", "parquet", "convokit"])
def test_a_full_disk_leaves_the_earlier_export(db, tmp_path, format):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    big_snapshot.make(db, 3000)
    (folder := tmp_path / "exports").mkdir()
    threadslice.export(db, format=format, out=folder / "out", sample=1)
    before = {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
    command = ["export", "--db", db, "--format", format, "--out", folder / "out"]
    run = cli(*command, preexec_fn=little_room)
    assert (run.returncode, "Error: Cannot write" in run.stderr) == (1, True)
    assert "Traceback" not in run.stderr
    assert {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")} == before


@pytest.mark.parametrize("use", ["export", "report", "browse", "open_snapshot"])
def test_a_newer_snapshot_is_refused_unchanged(db, use):
    with closing(sqlite3.connect(mixed(db))) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    before = db.read_bytes()
    with pytest.raises(threadslice.UsageError, match="newer threadslice"):
        getattr(threadslice, use)(db)
    assert db.read_bytes() == before


def test_the_command_keeps_data_apart_from_warnings(snapshot):
    run = cli(
        "export", "--db", snapshot, "--format", "CSV", "--source", "board", "--to", "2012-03-01"
    )
    assert (run.returncode, len(run.stdout.splitlines())) == (0, 2)
    assert "board has gaps" in run.stderr
