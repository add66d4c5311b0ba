"""What keeps processes that share a snapshot out of each other's way."""

from contextlib import closing

import pytest

from slicecore.errors import ThreadsliceError
from slicecore.http.messages import Response
from storage import schema
from storage.database import Database
from storage.faults import PassingFault
from storage.queue.claims import claimed
from storage.queue.state import OptimisticState, StoredState, WriteConflict
from storage.warc import files as warc_files
from storage.warc import writer as warc
from tests.support.fleet import checked_warcs
from tests.support.postgres import PASSWORD


def page():
    return Response("http://board.example/", 200, [], b"hello")


def commit(database, writer, reply, fail=None):
    captures = writer.pack([reply])
    with writer.appending(captures):
        with database.transaction() as connection:
            writer.write(connection, "s", captures)
            if fail == "before":
                raise PassingFault("here", EOFError())
        if fail == "after":
            raise PassingFault("here", EOFError())


@pytest.mark.parametrize("fail", ["before", "after"])
def test_a_reply_is_written_once_whenever_its_commit_fails(any_db, tmp_path, fail):
    reply = page()
    with (
        Database(any_db, write=True) as database,
        closing(warc.CaptureWriter(database, tmp_path / "warcs")) as writer,
    ):
        with pytest.raises(PassingFault):
            commit(database, writer, reply, fail)
        commit(database, writer, reply)
        commit(database, writer, page())
    assert len(checked_warcs(any_db)) == 1


def test_recovery_spares_a_file_that_is_being_written(postgres_url, tmp_path):
    with Database(postgres_url, write=True) as database:
        writer = warc.CaptureWriter(database, tmp_path / "warcs", "my/worker")
        commit(database, writer, page())
        [path] = (tmp_path / "warcs").glob("my_worker-*.warc.gz")
        committed = path.read_bytes()
        path.write_bytes(committed + b"half a record")
        warc_files.recover(database)
        assert path.read_bytes() != committed
        writer.close()
        warc_files.recover(database)
        assert path.read_bytes() == committed


def test_a_source_is_harvested_by_one_process_at_a_time(postgres_url):
    with (
        Database(postgres_url, write=True) as database,
        claimed(database, ["a"]),
        claimed(database, ["b"]),
        pytest.raises(ThreadsliceError, match=r"'a'.*in use"),
        claimed(database, ["a"]),
    ):
        pass


def test_state_that_changed_since_it_was_read_is_not_overwritten(db):
    with Database(db, write=True) as database:
        mine = OptimisticState(database, schema.state, "s")
        theirs = StoredState(database, schema.state, "s")
        mine.get_many(["count", "other"])
        database.write(lambda connection: theirs.write(connection, {"count": 1}))
        database.write(lambda connection: mine.write(connection, {"other": 2}))
        with pytest.raises(WriteConflict):
            database.write(lambda connection: mine.write(connection, {"count": 2}))
        assert theirs.get_many(["count", "other"]) == {"count": 1, "other": 2}


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://nobody:{password}@{server}/postgres",
        "postgresql://tester:{password}@{server}/absent",
        "postgresql://{server}/absent?user=tester&password={password}",
        "postgresql://tester:x@{password}@{server}/absent",
        "postgresql:/tester:{password}@{server}/absent",
        "mysql://tester:{password}@{server}/absent",
        "host=127.0.0.1 password={password}",
    ],
)
def test_a_password_never_shows(postgres, url):
    with pytest.raises(ThreadsliceError) as error:
        Database(url.format(password=PASSWORD, server=f"127.0.0.1:{postgres.port}"), write=True)
    assert PASSWORD not in str(error.value)


def test_a_database_that_cannot_hold_every_letter_is_refused(postgres):
    with pytest.raises(ThreadsliceError, match="--encoding UTF8"):
        Database(postgres.new_database("ENCODING 'LATIN1' TEMPLATE template0"), write=True)
