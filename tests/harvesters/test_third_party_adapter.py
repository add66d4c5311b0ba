"""Adapters that are installed as packages of their own."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support import ROOT, cli, exported
from tests.support.one_source import config_of, texts
from tests.support.plain_threads import generate, wanted_texts
from tests.support.server import serve
from tests.support.small_apis import HackerNews, as_json

pytestmark = pytest.mark.slow


def environment_with(package, folder):
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    command = [sys.executable, "-m", "pip", "install", *offline, "--target", folder]
    subprocess.run([*command, ROOT / package], check=True, capture_output=True)
    return os.environ | {"PYTHONPATH": str(folder)}


def test_the_example_is_found_by_its_entry_point_and_cuts_the_slice(tmp_path, db):
    def feed(asked):
        if asked.path == "/older":
            item = {"id": 1, "date_published": "2012-02-03T10:00:00Z", "content_html": "<p>peas"}
            return as_json({"items": [item]})
        item = {"id": 2, "date_published": "2012-03-03T10:00:00Z", "content_text": "beans"}
        return as_json({"items": [item], "next_url": f"{server.url}older"})

    environment = environment_with("examples/jsonfeed", tmp_path / "plugin")
    with serve(feed) as server:
        options = ["--from", "2012-02", "--to", "2012-02", "--delay", 0, "--db", db]
        run = cli("harvest", f"jsonfeed:{server.url}", *options, env=environment)
    assert (run.returncode, texts(exported(db))) == (0, ["peas"]), run.stderr


def test_the_first_releases_example_runs_in_place_of_the_built_in_source(tmp_path, db):
    environment = environment_with("tests/threadslice/released/hackernews", tmp_path / "plugin")
    threads = generate()
    with serve(HackerNews(threads, cap=7)) as server:
        source = {"type": "hackernews", "base_url": server.url.rstrip("/")}
        config = config_of(tmp_path, source, select="active")
        run = cli("harvest", "--config", config, env=environment)
    assert run.returncode == 0, run.stderr
    assert texts(exported(db)) == wanted_texts(threads, "active")
    with closing(sqlite3.connect(db)) as connection:
        assert connection.execute("SELECT key FROM tasks WHERE key LIKE 'item:%'").fetchall()
