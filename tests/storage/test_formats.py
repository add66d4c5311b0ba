"""A snapshot of each released format opens whole. To store today's, run this file as a module."""

import gzip
import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

import threadslice
from storage.migrations import REVISIONS
from tests.support import ROOT, exported

FORMATS = Path(__file__).with_name("formats")


@pytest.mark.parametrize("stored", sorted(FORMATS.glob("*.sql.gz")), ids=lambda path: path.name)
def test_a_stored_snapshot_opens_whole(db, stored):
    with closing(sqlite3.connect(db)) as connection:
        connection.executescript(gzip.decompress(stored.read_bytes()).decode())
    then = json.loads(
        gzip.decompress(stored.with_name(stored.name.replace("sql", "json")).read_bytes())
    )
    now = exported(db)
    assert [{key: new[key] for key in old} for old, new in zip(then, now, strict=True)] == then
    assert threadslice.status(db).complete


@pytest.mark.parametrize("revision", REVISIONS[REVISIONS.index("0005") : -1])
def test_each_earlier_released_format_is_stored(revision):
    assert (FORMATS / f"{revision}.sql.gz").exists()


def _statements(db):
    """Python's dump of an FTS5 table cannot be loaded, so that is made anew over its own tables."""
    with closing(sqlite3.connect(db)) as connection:
        find = "SELECT sql FROM sqlite_master WHERE name = 'post_words'"
        [(create,)] = connection.execute(find)
        yield f"{create};"
        for statement in connection.iterdump():
            if statement.startswith('INSERT INTO "post_words_'):
                yield statement.replace("INSERT", "REPLACE", 1)
            elif "post_words" not in statement[:90]:
                yield statement


def store_todays_format(folder):
    shutil.copy(ROOT / "config.yaml", folder)
    shutil.copytree(ROOT / "examples", folder / "examples")
    db = threadslice.harvest(config=folder / "config.yaml").db
    threadslice.link(folder / "examples/board.warc", db=db)
    dump = "\n".join(_statements(db))
    for suffix, text in (("sql", dump), ("json", json.dumps(exported(db)))):
        content = text.replace(str(folder), "/study").encode()
        (FORMATS / f"{REVISIONS[-1]}.{suffix}.gz").write_bytes(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        store_todays_format(Path(scratch))
