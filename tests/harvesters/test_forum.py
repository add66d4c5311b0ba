"""Whole harvests of a simulated board, over HTTP and into a snapshot."""

import gzip
import lzma
import re
from datetime import timedelta

import pytest
from warcio.archiveiterator import ArchiveIterator

import threadslice
from storage import schema
from storage.database import Database
from tests.support import board_markup, exported, write_config
from tests.support.board import END, START, WINDOW, SimBoard, SimThread, generate
from tests.support.server import Answer, serve

pytestmark = pytest.mark.slow


def harvest(url, db, **flags):
    return threadslice.harvest(url, db=db, delay=0, **WINDOW | flags).sources[0]


def ids(db):
    return {post["id"] for post in exported(db)}


@pytest.mark.parametrize("version", [3, 4])
@pytest.mark.parametrize("select", ["started", "active", "posts"])
def test_the_slice_is_exact_and_a_second_run_asks_nothing(db, version, select):
    board = SimBoard(generate(300), version=version, rows_per_page=10)
    with serve(board) as server:
        source = harvest(server.url, db, select=select, thorough=True)
        asked = len(server.asked)
        harvest(server.url, db, select=select, thorough=True)
    assert (source.state, source.requests, len(server.asked)) == ("complete", asked, asked)
    assert ids(db) == board.wanted(select)


@pytest.mark.parametrize("version", [3, 4])
@pytest.mark.parametrize("footer", [True, False])
def test_a_german_board_ten_hours_east_under_a_path(db, version, footer):
    edges = [START - timedelta(minutes=1), START, END - timedelta(minutes=1), END]
    threads = [
        SimThread(n, 4, [time, time + timedelta(days=17)]) for n, time in enumerate(edges, 1)
    ]
    style = {"date_format": "%d-%m-%Y, %H:%M", "language": "de", "hours_east": 10}
    with serve(SimBoard(threads, version, footer=footer, path="/forum3/", **style)) as server:
        harvest(server.url + "forum3/", db)
    posts = exported(db)
    assert [post["id"] for post in posts] == ["2000", "2001", "3000", "3001"]
    assert posts[0]["created_at"] == "2012-02-01T00:00:00Z"
    assert posts[0]["text"] == "> Quoted words\nWords of post 2000. A link"
    assert posts[0]["links"] == [{"url": "http://linked.example/2000", "archived": []}]
    assert posts[0]["meta"] == {"post_count": 1204, "rank": "Member"}
    assert (posts[0]["forum"], posts[0]["author"], posts[3]["in_window"]) == (
        "Restorations",
        "member0",
        False,
    )
    with Database(db) as database:
        tree = {row.id: row.parent_id for row in database.rows(schema.forums.select())}
        assert len(database.rows(schema.authors.select())) == 2
    assert tree == {"2": None, "3": None, "4": "3", "5": None}


def test_a_forum_or_a_thread_can_be_the_target(tmp_path):
    board = SimBoard(generate(200), posts_per_page=3)
    long = next(t for t in board.threads if len(t.times) > 6 and START <= t.times[0] < END)
    with serve(board) as server:
        harvest(server.url + "forumdisplay.php?f=3", tmp_path / "forum.db")
        harvest(server.url + f"showthread.php?t={long.id}&page=2", tmp_path / "thread.db")
    assert (
        ids(tmp_path / "forum.db") == SimBoard([t for t in board.threads if t.forum > 2]).wanted()
    )
    assert ids(tmp_path / "thread.db") == SimBoard([long]).wanted()


def test_replies_until_leaves_out_later_replies_and_their_pages(db):
    thread = SimThread(1, 2, [START + timedelta(days=13 + day) for day in range(50)])
    with serve(SimBoard([thread])) as server:
        source = harvest(server.url, db, replies_until="2012-02-28")
    assert (source.state, source.posts, source.replies_reach) == (
        "complete",
        15,
        "2012-02-28T00:00:00Z",
    )
    assert sum("showthread" in asked.path for asked in server.asked) == 2


def test_all_dates_and_a_wider_window(db):
    board = SimBoard(generate(60))
    with serve(board) as server:
        harvest(server.url, db)
        with pytest.raises(threadslice.UsageError, match="can only be widened"):
            harvest(server.url, db, start="2013", end="2013")
        source = threadslice.harvest(server.url, db=db, delay=0, all_dates=True).sources[0]
    assert source.posts == sum(len(thread.times) for thread in board.threads)


def test_robots_that_forbid_sorting_cost_requests_but_no_posts(db):
    board = SimBoard(generate(200), robots="User-agent: *\nDisallow: /*sort=")
    with serve(board) as server:
        assert harvest(server.url, db).state == "complete"
    assert ids(db) == board.wanted()
    assert not any("sort=" in asked.path for asked in server.asked)


LOGIN = '<div class="standard_error"><input name="vb_login_password"></div></body></html>'
FAULTS = {
    "login wall": lambda page: page.partition("<body>")[0] + LOGIN,
    "error page": lambda page: "<title>Database Error</title>",
    "page not understood": lambda page: "<h1>Our opening hours</h1>",
    "parked domain": lambda page: "<h1>Buy this domain</h1>",
    "bot challenge": lambda page: "<title>Just a moment...</title>",
    "unreadable date": lambda page: re.sub(r'"date">[^<]+', '"date">a while back', page, count=1),
    "fewer posts than promised": lambda page: re.sub("<ol>.*?</ol>", "", page, count=1, flags=re.S),
}


@pytest.mark.parametrize("reason", FAULTS)
def test_a_bad_page_is_a_gap_with_its_url_until_it_passes(tmp_path, db, reason):
    times = [START + timedelta(days=13 + day) for day in range(25)]
    board, broken = SimBoard([SimThread(1, 2, times), SimThread(2, 2, times)]), ["t=1&page=2"]

    def respond(asked):
        answer = board(asked)
        return FAULTS[reason](answer.body) if any(part in asked.path for part in broken) else answer

    with serve(respond) as server:
        config = write_config(tmp_path, {"name": "b", "url": server.url}, retries=1)
        source = threadslice.harvest(config=config, **WINDOW).sources[0]
        assert (source.state, source.gaps_by_reason) == ("gaps", {reason: 1})
        assert "showthread.php?t=1" in source.gap_list[0]["url"]
        assert source.posts >= 40
        broken.clear()
        assert threadslice.harvest(config=config, **WINDOW).complete
    assert ids(db) == board.wanted()


def test_odd_bytes_in_one_post_stop_nothing(db):
    board = SimBoard([SimThread(1, 2, [START + timedelta(days=20)] * 2)])

    def respond(asked):
        body = board(asked).body.encode().replace(b"post 1000", b'\0 \xff <a href="http://[">x</a>')
        return Answer(body, headers={"Content-Type": "text/html; charset=nonsense"})

    with serve(respond) as server:
        assert harvest(server.url, db).state == "complete"
    assert [post["text"][-21:] for post in exported(db)] == [
        "ords of \ufffd \xff x. A link",
        " of post 1001. A link",
    ]


def test_a_listing_that_ignores_its_page_number_ends_with_a_gap(db):
    board = SimBoard(generate(200, forums=(2,)))

    def respond(asked):
        asked.path = re.sub(r"&page=\d+", "", asked.path) if "f=2" in asked.path else asked.path
        return board(asked)

    with serve(respond) as server:
        assert "listing cap" in harvest(server.url, db).gaps_by_reason


@pytest.mark.parametrize("looping", ["f=2", "t=1"])
def test_paging_that_goes_round_in_a_circle_ends_with_a_gap(db, looping):
    times = [START + timedelta(days=13 + day) for day in range(9)]
    threads = [SimThread(1, 2, times), *(SimThread(n, 2, [times[n]]) for n in range(2, 9))]
    board = SimBoard(threads, sorting="no", rows_per_page=2, posts_per_page=2)

    def respond(asked):
        if looping not in asked.path or "page" not in asked.query:
            return board(asked)
        number, first = int(asked.query["page"]), re.sub(r"&page=\d+", "", asked.path)
        asked.path = f"{first}&page={(number - 1) % 3 + 1}"
        pager = board_markup.pager(
            board, [(n, f"{first}&page={n}") for n in (number, number + 1)], number
        )
        return re.sub('<form class="pagination">.*?</form>', pager, board(asked).body)

    with serve(respond) as server:
        assert harvest(server.url, db).state == "gaps"
    assert len(server.asked) < 80


def test_a_page_that_comes_back_empty_is_a_gap_until_it_fills(db):
    board = SimBoard(generate(200, forums=(2,)), sorting="no")
    broken = ["page=2"]

    def respond(asked):
        is_broken = "f=2" in asked.path and any(part in asked.path for part in broken)
        return (SimBoard([]) if is_broken else board)(asked)

    with serve(respond) as server:
        for _ in range(2):
            assert harvest(server.url, db).gaps_by_reason == {"listing cap": 1}
        broken.clear()
        assert harvest(server.url, db).state == "complete"
    assert ids(db) == board.wanted()


@pytest.mark.parametrize("sorting", ["yes", "no"])
def test_a_listing_that_is_cut_off_before_the_window_is_a_gap(db, sorting):
    board = SimBoard(generate(300, forums=(2,)), sorting=sorting, most_rows=60, shows_counts=True)
    with serve(board) as server:
        assert harvest(server.url, db).gaps_by_reason == {"listing cap": 1}


@pytest.mark.parametrize(("hidden", "gaps"), [(0, {}), (1, {"listing cap": 1})])
def test_a_ban_on_the_age_filter_is_a_gap_unless_every_thread_is_listed(db, hidden, gaps):
    board = SimBoard([], robots="User-agent: *\nDisallow: /*daysprune", shows_counts=True)
    board.threads = [SimThread(n, 2, [START, board.now]) for n in range(1, 4)]
    board.threads += [SimThread(9, 2, [START])] * hidden
    with serve(board) as server:
        config = write_config(db.parent, {"name": "b", "url": server.url, "exclude_forums": "3"})
        assert threadslice.harvest(config=config, **WINDOW).sources[0].gaps_by_reason == gaps


def test_page_links_that_spell_out_the_default_order_survive_a_ban_on_sorting(db):
    robots = "User-agent: *\nDisallow: /*order="
    board = SimBoard(generate(100, forums=(2,)), robots=robots, spells_out_order=True)
    with serve(board) as server:
        assert harvest(server.url, db).state == "complete"
    assert ids(db) == board.wanted()


@pytest.mark.parametrize("pinned", [2, 12])
def test_a_pinned_reply_neither_dates_nor_heads_its_thread(db, pinned):
    times = [END + timedelta(days=day - 1) for day in range(15)]
    with serve(SimBoard([SimThread(1, 2, times, pinned=pinned)], date_format="%d %b %Y")) as server:
        assert harvest(server.url, db).state == "complete"
    posts = exported(db)
    assert [post["id"] for post in posts[:4]] == ["1000", "1001", "1002", "1003"]
    assert [post["position"] for post in posts] == list(range(15))


def test_a_thread_whose_last_page_fails_keeps_the_rest_and_is_finished_later(tmp_path, db):
    board = SimBoard([SimThread(1, 2, [START + timedelta(days=13 + day) for day in range(25)])])
    broken = ["page=3"]

    def respond(asked):
        return Answer("", 500) if any(part in asked.path for part in broken) else board(asked)

    with serve(respond) as server:
        config = write_config(tmp_path, {"name": "b", "url": server.url}, retries=1)
        source = threadslice.harvest(config=config, **WINDOW).sources[0]
        assert (source.state, source.posts) == ("gaps", 20)
        broken.clear()
        server.asked.clear()
        assert threadslice.harvest(config=config, **WINDOW).complete
    assert sum("showthread" in asked.path for asked in server.asked) == 1
    assert [post["position"] for post in exported(db)] == list(range(25))


@pytest.mark.parametrize("pack", [None, bytes, gzip.compress, lzma.compress])
def test_a_harvests_own_captures_give_the_same_slice(tmp_path, db, pack):
    board = SimBoard(generate(100))
    with serve(board) as server:
        harvest(server.url, db)
    [warc] = db.with_suffix(".warcs").iterdir()
    with warc.open("rb") as file:
        records = [r.content_stream().read() for r in ArchiveIterator(file, check_digests="raise")]
    assert len(records) == len(server.asked) + 1
    if pack:
        warc.write_bytes(pack(gzip.decompress(warc.read_bytes())))
    config = write_config(
        tmp_path, {"name": "b", "url": server.url, "files": "*.warcs/*"}, db="b.db"
    )
    status = threadslice.harvest(config=config, **WINDOW)
    assert status.complete
    assert ids(status.db) == board.wanted()


@pytest.mark.parametrize("rough", ["%d %b %Y", "%B %Y", "{years} years ago"])
def test_rough_dates_in_a_listing_do_not_end_its_walk_early(db, monkeypatch, rough):
    """The window ends within a day, a month and a year, and each of those fills many pages."""
    end = START + timedelta(days=14, hours=18)
    threads = [SimThread(n, 2, [end + timedelta(minutes=n - 76)]) for n in range(1, 81)]
    later = [SimThread(n, 2, [START.replace(2015)]) for n in range(81, 200)]
    board, exact_listing = SimBoard(threads + later, rows_per_page=10), board_markup.listing

    def rough_listing(board, rows):
        with monkeypatch.context() as patch:
            patch.setattr(board, "shown", roughly)
            return exact_listing(board, rows)

    def roughly(at):
        return at.strftime(rough).format(years=(board.now - at).days // 365)

    monkeypatch.setattr(board_markup, "listing", rough_listing)
    with serve(board) as server:
        source = harvest(server.url, db, end=end.isoformat())
    wanted = {str(thread.id) for thread in threads if thread.times[0] < end}
    assert (source.state, {post["thread_id"] for post in exported(db)}) == ("complete", wanted)
