"""Pieces of one source, split by forum or by window, make one snapshot."""

import json
import shutil

import pytest

import threadslice
from storage import schema
from storage.database import Database
from tests.support import exported, write_config
from tests.support.board import WINDOW, SimBoard, generate
from tests.support.server import serve

pytestmark = pytest.mark.slow
BOARD = SimBoard(generate(24, years=1))
PIECES = {
    "february": ({}, {"end": "2012-02"}),
    "march": ({}, {"start": "2012-03", "end": "2012-03"}),
    "later": ({}, {"start": "2012-04"}),
    "two": ({"include_forums": ["2"]}, {}),
    "three": ({"include_forums": ["3"]}, {}),
    "four": ({"include_forums": ["4"]}, {}),
    "not two": ({"exclude_forums": ["2"]}, {}),
}


def harvest(db, source, **dates):
    config = write_config(db.parent, {"name": "b", **source}, retries=0)
    return threadslice.harvest(config=config, db=db, **WINDOW | dates)


@pytest.fixture(scope="module")
def server():
    with serve(BOARD) as server:
        yield server


@pytest.fixture(scope="module")
def pieces(server, tmp_path_factory):
    paths = {name: tmp_path_factory.mktemp("piece") / "piece.db" for name in PIECES}
    for name, (settings, dates) in PIECES.items():
        assert harvest(paths[name], {"url": server.url, **settings}, **dates).complete
    return paths


def post_ids(db):
    return {post["id"] for post in exported(db)}


@pytest.mark.parametrize(
    ("first", "last"), [(["later", "february"], "march"), (["two", "four"], "three")]
)
def test_a_source_is_complete_once_its_last_piece_is_merged(pieces, db, tmp_path, first, last):
    [partial] = threadslice.merge(*map(pieces.get, first), db=db).sources
    assert partial.gaps_by_reason == {"window not covered": 1}
    whole = threadslice.merge(pieces[last], db=db)
    assert whole.complete
    assert post_ids(db) == BOARD.wanted()
    paths = [pieces[name] for name in (last, *first)]
    spent = sum(threadslice.status(path).sources[0].requests for path in paths)
    assert whole.sources[0].requests == spent
    assert threadslice.merge(*paths, db=db).sources == whole.sources
    assert threadslice.merge(*paths, db=tmp_path / "at once.db").sources == whole.sources


def test_a_forum_and_all_the_others_are_the_whole_and_are_not_read_again(pieces, server, db):
    assert threadslice.merge(pieces["two"], pieces["not two"], db=db).complete
    asked = len(server.asked)
    assert harvest(db, {"url": server.url}).complete
    assert len(server.asked) == asked


def test_a_harvest_fills_what_the_pieces_left_out(pieces, server, db):
    threadslice.merge(pieces["february"], pieces["later"], db=db)
    assert harvest(db, {"url": server.url}).complete
    assert post_ids(db) == BOARD.wanted()


def test_an_unfinished_piece_is_a_gap_until_it_is_merged_finished(pieces, db, tmp_path):
    unfinished = shutil.copytree(pieces["not two"].parent, tmp_path / "copy") / "piece.db"
    with Database(unfinished, write=True) as database, database.transaction() as connection:
        connection.execute(schema.tasks.update().values(state="pending"))
    assert not threadslice.merge(pieces["two"], unfinished, db=db).complete
    assert threadslice.merge(pieces["not two"], db=db).complete


def test_dumps_must_cover_each_subreddit_in_each_window_with_its_replies(tmp_path):
    for month, at in (("02", 1328140800), ("03", 1330646400)):
        opening = {"created_utc": at, "title": "A title", "selftext": "Words", "author": "op"}
        lines = [
            json.dumps(opening | {"id": sub + month, "subreddit": sub}) for sub in ("aa", "bb")
        ]
        (tmp_path / f"RS_2012-{month}.ndjson").write_text("\n".join(lines) + "\n")

    def piece(subreddit, month, *read):
        files = [str(tmp_path / f"RS_2012-{each}.ndjson") for each in read]
        path = tmp_path / f"{subreddit}-{month}-{len(read)}.db"
        source = {"type": "reddit", "subreddits": [subreddit], "files": files}
        harvest(path, source, start=f"2012-{month}", end=f"2012-{month}")
        return path

    def uncovered(name, *paths):
        [source] = threadslice.merge(*paths, db=tmp_path / name).sources
        return [gap["url"][:14] for gap in source.gap_list if gap["url"][:3] in ("aa,", "bb,")]

    february, march = piece("aa", "02", "02", "03"), piece("aa", "03", "03")
    assert uncovered("x.db", february, march, piece("bb", "03", "03")) == ["bb, 2012-02-01"]
    assert uncovered("y.db", piece("aa", "02", "02"), march, piece("bb", "02", "02")) == [
        "aa, between wi",
        "bb, 2012-03-01",
    ]
