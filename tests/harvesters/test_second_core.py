"""Reading files in other processes changes nothing but the time that it takes."""

import gzip
import os

import pytest

from harvesters.forum.archived import prefetch
from harvesters.reddit import dumps
from slicecore.files import unpacked
from slicecore.processes import ProcessPool, pool
from tests.support import reddit
from tests.support.one_source import harvested, said
from tests.support.plain_threads import generate
from tests.support.routes import saved_board

pytestmark = pytest.mark.slow


@pytest.fixture
def use_processes(monkeypatch):
    """A function that makes any input count as large, and returns the calls that are made."""
    futures, submit = [], pool.submit

    def recorded(*call):
        futures.append(submit(*call))
        return futures[-1]

    def use():
        monkeypatch.setattr(pool, "submit", recorded)
        monkeypatch.setattr(prefetch, "_FEWEST_PAGES", 0)
        monkeypatch.setattr(dumps, "_LARGE_FILE", 0)
        for module in (prefetch, dumps):
            monkeypatch.setattr(module, "has_spare_core", lambda: True)
        return futures

    return use


def outcome(folder, source):
    status, posts = harvested(folder, source, all_dates=True)
    assert posts
    return status.state, said(status), posts


def answered(futures):
    return sum(not each.cancelled() and each.result() is not None for each in futures)


def test_a_saved_board_gives_the_same_posts(tmp_path, use_processes):
    with saved_board(tmp_path, generate(count=6)) as opened:
        alone = outcome(tmp_path, opened.source)
        futures = use_processes()
        assert outcome(tmp_path, opened.source) == alone
    assert answered(futures) >= 10


@pytest.mark.parametrize("is_corrupt", [False, True])
def test_dumps_give_the_same_posts_and_gaps(tmp_path, use_processes, is_corrupt):
    files = []
    for path in reddit.write_dumps(tmp_path, generate(count=6)):
        files.append(path.with_name(path.name + ".gz"))
        with unpacked(path) as (lines, _):
            files[-1].write_bytes(gzip.compress(lines.read() + b'{"id": "cut\n'))
    if is_corrupt:
        packed = files[-1].read_bytes()
        files[-1].write_bytes(packed[:-8] + bytes(4) + packed[-4:])
    alone = outcome(tmp_path, {"type": "reddit", "files": files})
    assert ("corrupt" in alone[1]) == is_corrupt
    futures = use_processes()
    assert outcome(tmp_path, {"type": "reddit", "files": files}) == alone
    assert answered(futures) == len(files)


def test_a_call_that_fails_or_a_process_that_dies_leaves_the_work_to_the_caller():
    own = ProcessPool()
    assert own.submit(int, "seven").result() is None
    assert own.submit(int, "7").result() == 7
    assert own.submit(os._exit, 1).result() is None
    own.close()
    assert own.submit(int, "7").result() == 7
    own.close()
