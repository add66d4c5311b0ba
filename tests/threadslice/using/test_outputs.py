import signal
import stat
import subprocess
import sys

import pytest

import threadslice
from slicecore.records import Post, Thread
from storage.database import Database
from storage.privacy import make_private
from tests.support import COMMAND, ROOT
from tests.support.snapshots import add_source, day
from threadslice.output.key_guard import _is_marked

pytestmark = pytest.mark.slow

# Stops in the middle of an export, with its draft open.
PAUSED_EXPORT = """
import signal, sys, threadslice
from threadslice.exports.corpus import Corpus

def threads(corpus):
    print(flush=True)
    yield sys.stdin.read()

signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
Corpus.threads = threads
threadslice.export(sys.argv[1], out=sys.argv[2])
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def paused_export(db, out):
    command = [sys.executable, "-c", PAUSED_EXPORT, db, out]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=ROOT)
    process.stdout.readline()
    return process


@pytest.mark.parametrize("name", ["p.jsonl", "out/"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_export_leaves_nothing(snapshot, tmp_path, name, number):
    with paused_export(snapshot, f"{tmp_path}/{name}") as process:
        assert [mode(draft) for draft in tmp_path.iterdir()] == [0o700]
        process.send_signal(number)
        assert process.wait(60) == -number
    assert not any(tmp_path.iterdir())


def test_a_draft_is_cleared_once_its_export_is_dead(snapshot, tmp_path):
    with paused_export(snapshot, tmp_path / "p.jsonl") as process:
        threadslice.export(snapshot, out="p.jsonl")
        assert len(list(tmp_path.glob("*.part"))) == 1
        process.kill()
    threadslice.export(snapshot, out="p.jsonl")
    assert list(tmp_path.iterdir()) == [tmp_path / "p.jsonl"]


def test_report_replaces_only_its_own_unchanged_page_unasked(snapshot, tmp_path):
    threadslice.report(snapshot)
    threadslice.report(snapshot, title="Again")
    page = tmp_path / "report.html"
    for own in (page.read_bytes().replace(b"Again", b"Edited"), b"<p>Chapter 4"):
        page.write_bytes(own)
        with pytest.raises(threadslice.UsageError, match="Move it"):
            threadslice.report(snapshot)
        assert page.read_bytes() == own
    threadslice.report(snapshot, out="report.html")
    assert b"Data sheet" in page.read_bytes()


def test_a_manifest_does_not_replace_the_users_file(snapshot, tmp_path):
    (own := tmp_path / "p.csv.manifest.json").write_text("{}")
    with pytest.raises(threadslice.UsageError, match="did not write"):
        threadslice.export(snapshot, out="p.csv", source="blog")
    assert (list(tmp_path.iterdir()), own.read_text()) == ([own], "{}")


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("made.csv", None),
        ("secret", "correct horse battery staple\n"),
        ("study.key", "correct horse\nbattery staple\n"),
        ("notes.csv", "correct horse\nbattery staple\n"),
    ],
)
def test_nothing_replaces_a_key(snapshot, tmp_path, name, typed):
    key = tmp_path / name
    if typed:
        key.write_text(typed)
    if name.endswith(".csv"):
        threadslice.export(snapshot, out="p.jsonl", pseudonymise=True, key_file=key)
        if typed and not _is_marked(key):
            pytest.skip("this file system has no extended attributes")
    before = key.read_bytes()
    with pytest.raises(threadslice.UsageError, match="pseudonym key"):
        threadslice.export(snapshot, format="csv", out=name)
    with pytest.raises(threadslice.UsageError, match="pseudonym key"):
        threadslice.report(snapshot, out=name)
    assert key.read_bytes() == before


def test_a_replaced_export_keeps_its_permissions(snapshot, tmp_path):
    (out := tmp_path / "p.csv").touch(0o600)
    threadslice.export(snapshot, out=out)
    assert mode(out) == 0o600


def test_what_comes_from_a_private_snapshot_is_private(any_db, tmp_path):
    add_source(any_db, "s", [Thread("t", day(0)), Post("p", "t", day(0), "Members only")])
    with Database(any_db, write=True) as database:
        make_private(database)
    (out := tmp_path / "out").mkdir()
    (out / "p.csv").touch(0o644)
    threadslice.export(any_db, out=out / "p.csv", source="s")
    threadslice.export(any_db, out=out / "threads", format="text")
    threadslice.report(any_db, out=out / "report.html")
    with (out / "redirected").open("w") as file:
        subprocess.run([*COMMAND, "export", "--db", str(any_db)], stdout=file, check=True)
    assert {mode(path) for path in out.rglob("*")} == {0o600, 0o700}


def test_an_interruption_while_a_key_is_made_leaves_no_key(snapshot, tmp_path, monkeypatch):
    def interrupt(size):
        raise KeyboardInterrupt

    key = tmp_path / "study.key"
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr("secrets.token_hex", interrupt)
        threadslice.export(snapshot, out="posts.jsonl", pseudonymise=True, key_file=key)
    assert not key.exists()
    threadslice.export(snapshot, out="posts.jsonl", pseudonymise=True, key_file=key)
    assert (len(key.read_text()), stat.S_IMODE(key.stat().st_mode)) == (65, 0o600)


def test_a_name_too_long_for_its_manifest_is_refused_before_writing(snapshot, tmp_path):
    out = tmp_path / ("x" * 245 + ".jsonl")
    with pytest.raises(threadslice.UsageError, match=r"manifest .* too long"):
        threadslice.export(snapshot, out=out, source="board")
    assert not out.exists()
    assert threadslice.export(snapshot, out=out).posts == len(out.read_bytes().splitlines())
