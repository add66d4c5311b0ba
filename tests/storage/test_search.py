"""A search means the same with the index, without it, and in a harvest."""

import pytest
import sqlalchemy as sa

from slicecore.errors import UsageError
from slicecore.records import Post, Thread
from slicecore.search import parse_search
from slicecore.window import Selection
from storage.database import Database
from storage.read.query import checked_query
from storage.schema import posts, threads
from storage.write.records import RecordWriter
from storage.write.word_index import index_threads
from tests.support.snapshots import WINDOW, add_source, day

pytestmark = pytest.mark.slow
TEXTS = {
    "title": "bowls",
    "hens": "Vaccinated hens don\u2019t lay.",
    "both": "A kiln, and an ash glaze",
    "kiln": "KILN firing in C++",
    "quoter": "Ann wrote:\n> ash glaze\n\nNo cafe\u0301 here, in C",
    "city": "我住在北京市。买了iPhone手机",
    "north": "东北。京都",
    "thai": "ปีนี้มะเขือเทศโตดีมาก",
    "arabic": "الْكِتَابُ جديد",
    "hindi": "किताब नई है",
    "long": "x" * 3000 + " zebra",
}
ANSWERS = {
    "vaccin*": "hens",
    "vaccin": "",
    "v*ted": "hens",
    "*ring": "kiln",
    "vaccin* hens": "hens",
    "don't": "hens",
    "caf\u00e9": "quoter",
    "celadon": "title",
    "celadon bowls": "",
    "celadon AND bowls": "title",
    "kiln AND glaze": "both",
    "kiln -glaze": "kiln",
    "kiln NOT (glaze OR firing)": "",
    "kiln -glaze firing": "kiln",
    "hens OR glaze": "both hens",
    "“ash glaze”": "both",
    "glaze ash": "",
    "c++": "kiln",
    "c": "quoter",
    "北京": "city",
    "iphone": "city",
    "มะเขือเทศ": "thai",
    "الكتاب": "arabic",
    "किताब": "hindi",
    "ताब": "",
    "zebra": "long",
    "NOT (kiln OR c OR 京 OR zebra OR hens OR bowls)": "arabic hindi thai",
}


def found(database, query):
    condition = checked_query(database, match=query).condition(database)
    return " ".join(sorted(row.id for row in database.rows(sa.select(posts.c.id).where(condition))))


def write(database, selection, *records):
    with database.transaction() as connection:
        RecordWriter(database, selection).write(connection, "s", "", records)


def test_the_index_changes_no_answer(any_db):
    records = [Post(key, "1", day(0), text, opening=key == "title") for key, text in TEXTS.items()]
    add_source(any_db, "s", [Thread("1", day(0), "Celadon"), *records])
    with Database(any_db, write=True) as database:
        assert {query: found(database, query) for query in ANSWERS} == ANSWERS
        index_threads(database)
        assert {query: found(database, query) for query in ANSWERS} == ANSWERS
        write(database, Selection(WINDOW), Post("hens", "1", day(0), "Ducks"))
        for _ in ("before", "after"):
            assert [found(database, q) for q in ("hens", "ducks", "zebra")] == ["", "hens", "long"]
            index_threads(database)


def test_a_harvest_matches_a_title_that_comes_after_its_post(db):
    selection = Selection(WINDOW, match=("celadon AND bowls",))
    with Database(add_source(db, "s", []), write=True) as database:
        write(database, selection, Post("1", "1", day(0), "bowls", opening=True))
        write(database, selection, Post("2", "2", day(0), "> celadon\n\nbowls", opening=True))
        write(database, selection, Thread("1", day(0), "Celadon"), Thread("2", day(0)))
        assert [row.id for row in database.rows(sa.select(threads))] == ["1"]


@pytest.mark.parametrize(
    ("query", "fault"),
    [
        ('"ash glaze', "quotation mark"),
        ("(kiln", "not closed"),
        ("kiln)", "without a"),
        ("kiln AND", "at its end"),
        ("OR kiln", "before OR"),
        ("?!", "no letter"),
        ("*", "empty"),
        ("(" * 500, "too deeply"),
    ],
)
def test_a_malformed_search_says_what_is_wrong(query, fault):
    with pytest.raises(UsageError, match=fault):
        parse_search(query)
