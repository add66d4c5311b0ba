"""The Hacker News example, installed as a package of its own."""

import os
import subprocess
import sys

import pytest

from tests.support import ROOT, cli, exported
from tests.support.one_source import config_of, texts
from tests.support.plain_threads import START, generate, numbered, thread_at, wanted_texts
from tests.support.server import serve
from tests.support.small_apis import HackerNews


@pytest.fixture(scope="module", params=["examples", "tests/threadslice/released"])
def with_plugin(request, tmp_path_factory):
    """Today's example, and the example as the first release shipped it."""
    folder = tmp_path_factory.mktemp("plugin")
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    command = [sys.executable, "-m", "pip", "install", *offline, "--target", folder]
    subprocess.run([*command, ROOT / request.param / "hackernews"], check=True, capture_output=True)
    return os.environ | {"PYTHONPATH": str(folder)}


@pytest.mark.parametrize("select", ["started", "active", "posts"])
def test_it_is_found_by_its_entry_point_and_cuts_the_slice(tmp_path, db, with_plugin, select):
    threads = generate()
    with serve(HackerNews(threads, cap=7)) as server:
        source = {"type": "hackernews", "base_url": server.url.rstrip("/")}
        command = ["harvest", "--config", config_of(tmp_path, source, select=select)]
        run = cli(*command, env=with_plugin)
        asked = len(server.asked)
        assert cli(*command, env=with_plugin).returncode == run.returncode == 0, run.stderr
    assert (texts(exported(db)), len(server.asked)) == (wanted_texts(threads, select), asked)


def test_polls_and_the_replies_to_a_dead_comment_are_kept(tmp_path, db, with_plugin):
    poll = thread_at(START, tags=["poll"])
    answer = poll.reply(START + 2, poll.reply(START + 1, author="dead"))
    with serve(HackerNews(numbered([poll]))) as server:
        source = {"type": "hackernews", "base_url": server.url.rstrip("/")}
        run = cli("harvest", "--config", config_of(tmp_path, source), env=with_plugin)
    assert (run.returncode, texts(exported(db))) == (0, [poll.opening.text, answer.text])
