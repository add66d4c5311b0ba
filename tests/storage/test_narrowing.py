"""A source cannot be narrowed past what it has stored."""

import pytest

import threadslice
from slicecore.errors import UsageError
from tests.support import disqus, exported, reddit, stackexchange, usenet, write_config
from tests.support.board import WINDOW, SimBoard, generate
from tests.support.one_source import config_of
from tests.support.plain_threads import START, numbered, thread_at
from tests.support.server import serve

pytestmark = pytest.mark.slow


def two_threads():
    threads = [thread_at(START + 9, forum=name, tags=[name]) for name in ("kilns", "looms")]
    for thread in threads:
        thread.reply(START + 99)
    return numbered(threads)


def reddit_source(folder):
    return {"type": "reddit", "files": reddit.write_dumps(folder, two_threads(), "ndjson")}


def stackexchange_source(folder):
    stackexchange.write_dump(folder, two_threads())
    return {"type": "stackexchange", "files": [folder]}


def usenet_source(folder):
    for name in ("kilns", "looms"):
        article = usenet.article(f"<{name}@news.example>", START + 9, groups=f"rec.{name}")
        (folder / f"{name}.mbox").write_bytes(usenet.mbox([article]))
    return {"type": "usenet", "files": [folder]}


def yahoo_source(folder):
    usenet.write_yahoo(folder, usenet.yahoo_messages(two_threads()))
    return {"type": "yahoogroups", "files": [folder]}


def disqus_source(folder):
    disqus.write_export(folder, two_threads())
    return {"type": "disqus", "files": [folder]}


@pytest.fixture
def inputs(tmp_path):
    (tmp_path / "inputs").mkdir()
    return tmp_path / "inputs"


def harvest(folder, source, **flags):
    threadslice.harvest(config=config_of(folder, source), **flags)
    return exported(folder / "snapshot.db")


@pytest.mark.parametrize(
    ("make", "wide", "narrow"),
    [
        (reddit_source, {"subreddits": ["kilns", "looms"]}, {"subreddits": ["kilns"]}),
        (reddit_source, {}, {"subreddits": ["kilns"]}),
        (reddit_source, {"subreddits": ["looms"]}, {"subreddits": ["kilns"]}),
        (stackexchange_source, {}, {"tags": ["kilns"]}),
        (usenet_source, {"groups": ["rec.*"]}, {"groups": ["rec.*", "!*.looms"]}),
        (yahoo_source, {}, {"group": "another"}),
        (disqus_source, {}, {"forum": "another"}),
    ],
)
def test_narrowing_is_refused_and_changes_nothing(tmp_path, inputs, db, make, wide, narrow):
    source = make(inputs)
    before, standing = harvest(tmp_path, source | wide), threadslice.status(db)
    for refresh in (False, True):
        with pytest.raises(UsageError, match=f"cannot be narrowed.*{next(iter(narrow))}"):
            harvest(tmp_path, source | narrow, refresh=refresh)
    assert exported(db) == before
    assert threadslice.status(db) == standing


def test_a_name_that_gave_nothing_can_go_and_others_can_come(tmp_path, inputs):
    source = reddit_source(inputs)
    assert len(harvest(tmp_path, source | {"subreddits": ["kilns", "lomos"]})) == 2
    assert len(harvest(tmp_path, source | {"subreddits": ["kilns", "looms"]})) == 4
    assert len(harvest(tmp_path, source)) == 4


def test_files_can_move_but_not_go(tmp_path, inputs):
    source = usenet_source(inputs)
    harvest(tmp_path, source | {"files": ["inputs/*.mbox"]})
    with pytest.raises(UsageError, match=r"no longer has .*looms\.mbox"):
        harvest(tmp_path, source | {"files": ["inputs/kilns.mbox"]})
    moved = inputs.rename(tmp_path / "moved")
    assert len(harvest(tmp_path, source | {"files": [moved]})) == 2
    (moved / "looms.mbox").unlink()
    with pytest.raises(UsageError, match="number of its files is 1, and was 2"):
        harvest(tmp_path, source | {"files": [moved]})


@pytest.mark.parametrize("narrow", [{"exclude_forums": ["projects"]}, {"include_forums": ["2"]}])
def test_a_board_keeps_its_sub_forums(tmp_path, any_db, narrow):
    with serve(SimBoard(generate(12, forums=(2, 4), years=1))) as server:

        def run(command, **keys):
            config = write_config(tmp_path, {"name": "board", "url": server.url} | keys)
            command(config=config, db=any_db, **WINDOW)

        run(threadslice.harvest)
        is_server = isinstance(any_db, str)
        with pytest.raises(UsageError, match="in Restorations"):
            run(threadslice.submit if is_server else threadslice.harvest, **narrow)
        run(threadslice.harvest, exclude_forums=["Empty"])
