"""What a board has taught us outlasts a refresh, and not a change of settings."""

import pytest
import sqlalchemy as sa

import threadslice
from harvesters.forum.knowledge import Promise, ReaderCache, record_promises
from indexwalk.page import Row
from indexwalk.reader import BoardReader
from slicecore.state import State
from storage import schema
from tests.support import exported, write_config
from tests.support.board import START, WINDOW, SimBoard, SimThread, generate
from tests.support.server import serve
from tests.support.unknown_board import URLS, UnknownBoard
from tests.support.unknown_markup import MARKUP


def promise_of(knowledge, thread_id):
    return knowledge.load(f"promise:{thread_id}", Promise)


def harvest(folder, url, keys=None, **flags):
    config = write_config(folder, {"name": "b", "url": url} | (keys or {}))
    return threadslice.harvest(config=config, **WINDOW | flags).sources[0]


def knowledge_in(folder):
    engine = sa.create_engine(f"sqlite:///{folder / 'snapshot.db'}", poolclass=sa.NullPool)
    knowledge = State()
    with engine.connect() as connection:
        for row in connection.execute(sa.select(schema.knowledge)):
            knowledge.set(row.key, row.value)
    return knowledge


@pytest.mark.parametrize("change", ["refresh", "settings"])
def test_a_refresh_keeps_knowledge_and_changed_settings_drop_it(tmp_path, change):
    threads = [SimThread(1, 2, [START] * 3), SimThread(2, 2, [START])]
    boards = [SimBoard(threads, hours_east=10)]
    with serve(lambda asked: boards[-1](asked)) as server:
        before = harvest(tmp_path, server.url)
        promise = promise_of(knowledge_in(tmp_path), "1")
        assert (promise.forum, promise.replies) == ("2", 2)
        assert promise.last_post.earliest <= START.timestamp() <= promise.last_post.latest
        assert promise.seen_at > promise.last_post.latest
        boards.append(SimBoard(threads[1:], hours_east=10))
        if change == "refresh":
            after = harvest(tmp_path, server.url, refresh=True)
        else:
            after = harvest(tmp_path, server.url, {"timezone": "Australia/Brisbane"})
    knowledge = knowledge_in(tmp_path)
    dates = knowledge.load("reader", BoardReader).dates
    if change == "refresh":
        assert promise_of(knowledge, "1") == promise
        assert dates.zone == "+10:00"
        assert any("time zone" in note for note in after.notes)
        assert after.notes == before.notes
    else:
        assert promise_of(knowledge, "1") is None
        assert dates.zone == "Australia/Brisbane"


def test_a_refresh_reads_a_board_without_a_profile_by_its_learnt_layout(tmp_path):
    threads = generate(12, years=1)
    with serve(UnknownBoard(threads, MARKUP["fluxbb"], URLS["fluxbb"])) as server:
        harvest(tmp_path, server.url)
        source = harvest(tmp_path, server.url, refresh=True)
    standing = {post["id"] for post in exported(tmp_path / "snapshot.db") if not post["deleted"]}
    assert (source.state, standing) == ("complete", SimBoard(threads).wanted())


def test_an_older_listing_does_not_replace_a_newer_promise():
    knowledge = State()
    for replies, seen_at in [(1, 100), (5, 300), (3, 200)]:
        record_promises(knowledge, "2", [Row("1", "", replies=replies)], seen_at)
    assert promise_of(knowledge, "1") == Promise("2", 5, None, 300)


def test_the_reader_is_decoded_again_only_if_the_stored_one_differs():
    cache, knowledge = ReaderCache(BoardReader), State()
    reader = cache.load(knowledge)
    reader.engine_name = "smf"
    assert cache.save(knowledge)
    assert not cache.save(knowledge)
    assert cache.load(knowledge) is reader
    rolled_back = State()
    assert cache.load(rolled_back).engine_name is None
