"""Servers, simulated boards and helpers that tests and benchmarks share."""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import sqlalchemy as sa

import threadslice
from storage.database import Database
from storage.read.query import PostQuery
from storage.schema import posts

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
COMMAND = [sys.executable, "-m", "threadslice"]


def cli(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)


def assert_index_holds_the_slice(db):
    """Trends and lists count the index's rows, so no write may leave them out of date."""
    columns = ("source", "id", "thread_id", "author", "author_id", "created_at", "deleted")
    with Database(db) as database:
        counted = database.rows(sa.select(*PostQuery().found(database).c[columns]))
        assert Counter(counted) == Counter(database.rows(sa.select(*posts.c[columns])))


def exported(db):
    assert_index_holds_the_slice(db)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "posts.jsonl")
        threadslice.export(db, format="jsonl", out=out, keep_deleted=True)
        return [json.loads(line) for line in out.read_bytes().splitlines()]


def gaps_in(db):
    return [gap for source in threadslice.status(db).sources for gap in source.gap_list]


def write_config(folder, *sources, **top):
    path = Path(folder, "config.yaml")
    config = {"delay": 0, **top, "sources": list(sources)}
    path.write_text(json.dumps(config, default=str), encoding="utf-8")
    return path
