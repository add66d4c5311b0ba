import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import threadslice
from slicecore.errors import ThreadsliceError
from slicecore.records import Post, Thread
from slicecore.window import Selection
from storage import migrations, schema
from storage.database import Database
from storage.write.records import RecordWriter
from storage.write.reply_tree import arrange_threads
from storage.write.selection import store_selection
from tests.support import exported

DAY = datetime(2012, 3, 1, tzinfo=UTC)


def store(db, *batches, arrange=True):
    with Database(db, write=True) as database:
        writer = RecordWriter(database, Selection())
        with database.transaction() as connection:
            store_selection(connection, Selection())
            for records in [[Thread("t", DAY)], *batches]:
                writer.write(connection, "s", "task", records)
        if arrange:
            arrange_threads(database, "s")
    return exported(db)


def test_migrations_build_the_tables_that_the_code_uses(any_db):
    with Database(any_db, write=True) as database, database.engine.connect() as connection:
        differences = compare_metadata(MigrationContext.configure(connection), schema.metadata)
    assert [each for each in differences if "post_words" not in str(each)] == []


def structure(path):
    """Each table's columns, in any order, and the SQL of everything else."""
    with closing(sqlite3.connect(path)) as db:
        found = {"revision": db.execute("SELECT * FROM alembic_version").fetchall()}
        for kind, name, sql in db.execute("SELECT type, name, sql FROM sqlite_master").fetchall():
            found[name] = (sql or "").replace('"', "").split()
            if kind == "table" and "VIRTUAL" not in sql:
                columns = {column[1:] for column in db.execute(f"PRAGMA table_info({name})")}
                found[name] = columns, "WITHOUT ROWID" in sql, "AUTOINCREMENT" in sql
    return found


def test_a_new_file_equals_a_migrated_one(tmp_path):
    Database(tmp_path / "new.db", write=True).close()
    engine = sa.create_engine(f"sqlite:///{tmp_path / 'migrated.db'}")
    with engine.begin() as connection:
        migrations.migrate(connection)
    engine.dispose()
    assert structure(tmp_path / "new.db") == structure(tmp_path / "migrated.db")


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_later_capture_wins_but_a_deletion_keeps_the_words(any_db, order):
    def version(day, text, **more):
        return [Post("p", "t", DAY, text, captured_at=DAY + timedelta(day), **more)]

    versions = [
        version(1, "old", links=["http://old.example/", "http://older.example/"]),
        version(2, "new", links=["http://new.example/"]),
        version(3, "[deleted]", deleted=True),
    ]
    [post] = store(any_db, *(versions[at] for at in order))
    assert (post["text"], post["deleted"]) == ("new", True)
    assert [link["url"] for link in post["links"]] == ["http://new.example/"]


def shown(day, text, at, precision):
    captured = DAY + timedelta(day)
    fields = {"date_text": text, "date_precision": precision, "captured_at": captured}
    return Post("p", "t", at, f"words of day {day}", capture_id=str(day), **fields)


EXACT = shown(1, "Yesterday, 10:32", DAY + timedelta(hours=10, minutes=32), "minute")
AGEING = [EXACT, shown(4, "3 days ago", DAY + timedelta(1), "day"), shown(900, "2 y", None, "year")]


@pytest.mark.parametrize("order", [AGEING, AGEING[::-1], [*AGEING[1:], EXACT]])
@pytest.mark.parametrize("way", ["one by one", "together", "merged"])
def test_a_date_shown_ever_more_vaguely_stays_exact(any_db, tmp_path, order, way):
    if way == "merged":
        parts = [tmp_path / f"{number}.db" for number in range(3)]
        for part, version in zip(parts, order, strict=True):
            store(part, [version])
        threadslice.merge(*parts, db=any_db)
        [post] = exported(any_db)
    else:
        [post] = store(any_db, *([order] if way == "together" else ([each] for each in order)))
    assert (post["created_at"], post["date_precision"]) == ("2012-03-01T10:32:00Z", "minute")
    assert post["text"] == "words of day 900"


@pytest.mark.parametrize(
    "corrected",
    [
        shown(2, "5 May 2011", DAY - timedelta(301), "day"),
        shown(2, EXACT.date_text, None, "day"),
        shown(2, None, None, "day"),
        shown(1, "2 years ago", None, "year"),
    ],
)
def test_a_corrected_reading_replaces_a_more_exact_date(any_db, corrected):
    [post] = store(any_db, [EXACT], [corrected])
    assert post["created_at"] == (corrected.created_at and "2011-05-05T00:00:00Z")


@pytest.mark.parametrize("arrange", [True, False])
def test_replies_follow_their_parents(any_db, arrange):
    parents = {"1": None, "2": "1", "3": "1", "4": "2", "5": "gone", "6": "7", "7": "6"}
    posts = [Post(key, "t", DAY, parent_id=parent) for key, parent in parents.items()]
    placed = [(p["id"], p["position"], p["depth"]) for p in store(any_db, posts, arrange=arrange)]
    assert placed == [
        ("1", 0, 0),
        ("2", 1, 1),
        ("4", 2, 2),
        ("3", 3, 1),
        ("5", 4, 1),
        ("6", 5, 1),
        ("7", 6, 2),
    ]


def test_nul_and_lone_surrogates_are_replaced(any_db):
    [post] = store(
        any_db, [Post("p", "t", DAY, "a\0b\ud800", meta={"x": "\0\udc00", "y": r"\u0000"})]
    )
    assert (post["text"], post["meta"]) == ("a\ufffdb\ufffd", {"x": "\ufffd\ufffd", "y": r"\u0000"})


def test_a_second_writer_is_refused(db):
    with Database(db, write=True), pytest.raises(ThreadsliceError, match="in use"):
        Database(db, write=True)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("UPDATE alembic_version SET version_num = '9999'", "newer threadslice"),
        ("DROP TABLE alembic_version", "not a threadslice snapshot"),
    ],
)
def test_what_is_not_ours_is_refused_unchanged(db, change, words):
    store(db)
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute(change)
    before = db.read_bytes()
    with pytest.raises(ThreadsliceError, match=words):
        Database(db, write=True)
    assert db.read_bytes() == before


def test_ctrl_c_is_not_retried_as_the_fault_that_it_leaves_behind(postgres_url):
    with Database(postgres_url, write=True) as database:
        dialect = database.engine.dialect

        def ping(connection):
            try:
                raise KeyboardInterrupt
            finally:
                del dialect.do_ping
                raise dialect.dbapi.OperationalError("another command is already in progress")

        dialect.do_ping = ping
        with pytest.raises(KeyboardInterrupt):
            database.rows(sa.select(1))
