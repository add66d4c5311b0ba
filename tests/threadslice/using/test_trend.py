import csv
import json
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

import threadslice
from slicecore.records import Forum, Gap, Post, Thread
from slicecore.window import Selection, Window
from storage import schema
from storage.database import Database
from storage.write.selection import store_selection
from tests.support import cli, reddit, write_config
from tests.support.snapshots import MARKUP, WINDOW, add_source, day
from threadslice.trends.periods import periods_of

pytestmark = pytest.mark.slow


def garden(db, *more):
    """Posts on 1, 2 and 4 March, on 10 May, and after the window."""
    records = [
        Forum("1", "Beds"),
        Forum("2", "Sheds"),
        Thread("1", day(0), "Frost", "1"),
        Post("10", "1", day(0), "Is it too early?", author="Ann", opening=True),
        Post("11", "1", day(1), "Frost, frost and more frost", author="Bo"),
        Post("12", "1", day(3), "A late FROST and rain", author="Bo"),
        Post("13", "1", day(3), "frost", author="Cy", deleted=True),
        Post("14", "1", day(200), "frost", author="Ann"),
        Thread("2", day(70), "Roofs", "2"),
        Post("20", "2", day(70), "Rain gets in", author="Di", opening=True),
    ]
    return add_source(db, "board", [*records, *more])


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    return garden(tmp_path_factory.mktemp("trend") / "board.db")


def values(trend, *names):
    return [tuple(getattr(point, name) for name in names) for point in trend.points]


def gaps(db, **flags):
    return [point.gap for point in threadslice.trend(db, **flags).points]


def test_every_period_of_the_window_is_counted(any_db):
    garden(any_db)
    by_month = threadslice.trend(any_db, match="frost")
    assert values(by_month, "period", "posts", "hits", "share", "authors") == [
        ("2012-02", 0, 0, 0, 0),
        ("2012-03", 4, 3, 0.75, 2),
        ("2012-04", 0, 0, 0, 0),
        ("2012-05", 1, 0, 0, 0),
    ]
    weeks = values(threadslice.trend(any_db, by="week"), "period", "posts", "partial")
    assert weeks[0] == ("2012-W05", 0, True)
    assert weeks[4:6] == [("2012-W09", 4, False), ("2012-W10", 0, False)]  # 4 March is a Sunday.
    assert values(threadslice.trend(any_db, by="year"), "period", "posts") == [("2012", 5)]
    days = threadslice.trend(any_db, by="day", split="forum")
    assert (len(days.points), sum(point.posts for point in days.points)) == (2 * 121, 5)


def test_searches_are_compared_in_the_order_typed_and_split(board):
    trend = threadslice.trend(board, match=["rain", "frost"], by="year", split="forum")
    assert values(trend, "query", "forum", "posts", "hits") == [
        ("rain", "Beds", 4, 1),
        ("rain", "Sheds", 1, 1),
        ("frost", "Beds", 4, 3),
        ("frost", "Sheds", 1, 0),
    ]
    assert trend.dataframe().to_dict("records") == trend.rows()
    of_bo = threadslice.trend(board, match="rain", by="year", author="bo", split="source")
    assert values(of_bo, "source", "posts", "hits") == [("board", 2, 1)]


def test_replies_that_the_slice_leaves_out_are_not_counted(db):
    with Database(garden(db), write=True) as database, database.transaction() as connection:
        store_selection(connection, Selection(WINDOW, replies_until=day(2)))
    assert values(threadslice.trend(db, match="frost", by="year"), "posts", "hits") == [(3, 2)]


def test_the_command_prints_json_or_a_table_and_writes_files(board, tmp_path):
    out = tmp_path / "trend.csv"
    run = cli("trend", "--db", board, "--match", "frost", "--json", "--out", out)
    rows = list(map(json.loads, run.stdout.splitlines()))
    assert rows == threadslice.trend(board, match="frost").rows()
    written = csv.DictReader(out.read_text("utf-8-sig").splitlines())
    assert [int(row["hits"]) for row in written] == [0, 3, 0, 0]
    run = cli("trend", "--db", board, "--match", "frost", "--out", tmp_path / "trend.png")
    assert run.stdout.splitlines()[3].split() == ["2012-03", "4", "3", "75.0%", "2", "█" * 24]
    assert (tmp_path / "trend.png").read_bytes().startswith(b"\x89PNG")


def test_a_forums_name_stays_text_in_an_svg(snapshot, tmp_path):
    threadslice.trend(snapshot, split="forum", out=tmp_path / "trend.svg")
    svg = etree.parse(tmp_path / "trend.svg")
    assert MARKUP[:40] in "".join(svg.getroot().itertext())
    assert svg.find(".//{*}script") is None
    assert svg.find(".//{*}rect[@class='possible-gap']") is not None


def test_a_missing_page_marks_the_dates_around_it_in_its_forum(db):
    thread = [
        Thread("3", day(-10), "Long", "2"),
        Post("30", "3", day(-10), "a", opening=True, position=0),
        Post("31", "3", day(5), "b", position=1),
        Post("32", "3", day(40), "c", position=12),
        Gap("unavailable", "http://board.example/viewtopic.php?t=3&start=10"),
    ]
    garden(db, *thread)
    assert gaps(db) == [None, "known", "known", None]
    assert gaps(db, split="forum") == [None] * 4 + [None, "known", "known", None]
    assert gaps(db, forum="Beds") == [None] * 4


def test_a_gap_without_dates_may_touch_whatever_is_not_ruled_out(db):
    garden(db, Gap("unavailable", "http://board.example/viewtopic.php?t=2&start=10"))
    add_source(db, "other", [Gap("login wall", "http://other.example/viewforum.php?f=2")])
    assert gaps(db, source="board") == [None, None, None, "possible"]
    assert gaps(db, source="other") == ["possible"] * 4


def test_dates_outside_the_window_are_a_gap(board):
    assert gaps(board, start="2012-05", end="2012-06") == [None, "known"]


def test_the_time_since_the_harvest_is_a_gap(db):
    with Database(garden(db), write=True) as database, database.transaction() as connection:
        connection.execute(schema.sources.update().values(began_at=day(70).timestamp()))
    assert gaps(db) == [None, None, None, "known"]


def test_without_a_window_the_posts_give_the_dates(db):
    Database(db, write=True).close()
    assert threadslice.trend(db, match="frost", out=db.with_suffix(".svg")).rows() == []
    with Database(garden(db), write=True) as database, database.transaction() as connection:
        store_selection(connection, Selection())
    assert values(threadslice.trend(db, match="frost"), "hits") == [(3,), *[(0,)] * 5, (1,)]


def test_a_month_that_a_dump_lacks_is_no_decline(tmp_path, db):
    starts = [datetime(2012, month, 1, tzinfo=UTC) for month in (2, 3, 5)]
    hours = [start + timedelta(hours=n) for start in starts for n in range(0, 744, 12)]
    posts = [
        {"id": f"a{n}", "created_utc": at.timestamp(), "title": "t", "subreddit": "g"}
        for n, at in enumerate(sorted(set(hours)))
    ]
    comments = [
        post | {"id": f"c{post['id']}", "body": "b", "link_id": f"t3_{post['id']}"}
        for post in posts
    ]
    for comment in comments:
        del comment["title"]
    files = [tmp_path / "g_submissions.ndjson", tmp_path / "g_comments.ndjson"]
    for path, things in zip(files, (posts, comments), strict=True):
        path.write_bytes(reddit.lines(things))
    config = write_config(tmp_path, {"name": "r", "type": "reddit", "files": files})
    threadslice.harvest(config=config, db=db, start="2012-02", end="2012-05", select="posts")
    february, _, april, _ = gaps(db)
    assert (february, april) == (None, "known")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"by": "fortnight"}, "--by"),
        ({"split": "author"}, "--split"),
        ({"match": "(frost"}, "not closed"),
        ({"out": "trend.pdf"}, ".csv, .svg or .png"),
        ({"start": "2020"}, "outside the snapshot's window"),
        ({"start": "1901", "end": "2100", "by": "day"}, "longer periods"),
    ],
)
def test_a_mistake_gets_a_plain_message(board, flags, message):
    with pytest.raises(threadslice.UsageError, match=message):
        threadslice.trend(board, **flags)


@given(
    st.datetimes(datetime(1980, 1, 1), datetime(2030, 1, 1), timezones=st.just(UTC)),
    st.timedeltas(timedelta(seconds=1), timedelta(400)),
    st.sampled_from(["day", "week", "month", "year"]),
)
def test_periods_tile_the_window(start, length, by):
    periods = periods_of(Window(start, start + length), by)
    assert (periods[0].span.start, periods[-1].span.end) == (start, start + length)
    assert all(a.span.end == b.span.start and a.name < b.name for a, b in pairwise(periods))
