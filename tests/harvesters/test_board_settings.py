"""Boards whose settings change what a guest is shown."""

import re
from datetime import UTC, datetime
from email.utils import format_datetime
from zoneinfo import ZoneInfo

import pytest

import threadslice
from tests.support import exported
from tests.support.server import Answer, Asked, serve

BEGUN = {1: datetime(2012, 2, 10, 9, 30, tzinfo=UTC), 2: datetime(2012, 7, 10, 9, 30, tzinfo=UTC)}
RIGHT_TIMES = ["2012-02-10T09:30:00Z", "2012-07-10T09:30:00Z"]
ENTRY = '<p>Powered by SMF <a name="b1" href="/index.php?board=1.0">Cars</a></p>' + "".join(
    f'<a href="/index.php?action=profile;u={member}">M</a>' for member in (1, 2, 3)
)


class Smf:
    """Two threads of one post. Without `clock` it is like 2.0, which shows guests none."""

    def __init__(self, zone, clock=False, has_feeds=True):
        self.zone, self.clock, self.has_feeds = ZoneInfo(zone), clock, has_feeds

    def __call__(self, asked):
        if "action=.xml" in asked.path:
            return self.feed("rss2" in asked.path) if self.has_feeds else Answer(status=501)
        if "action=profile" in asked.path:
            zone = UTC if asked.path.endswith("u=1") else self.zone
            return f"<dd>{self.shown(1)}</dd><dd>{datetime.now(zone):%d/%m/%Y, %H:%M}</dd>"
        if topic := re.search(r"topic=(\d)", asked.path):
            return self.framed(self.thread(int(topic[1])))
        if "board=1" in asked.path:
            return self.framed(f'<table id="messageindex">{self.row(1)}{self.row(2)}</table>')
        return self.framed(f'{ENTRY}<p class="lastpost"><a href="#">A</a> {self.shown(2)}</p>')

    def shown(self, n):
        return f"{BEGUN[n].astimezone(self.zone):%B %d, %Y, %I:%M %p}"

    def framed(self, body):
        now = f"{datetime.now(self.zone):%B %d, %Y, %I:%M %p}" if self.clock else ""
        return f'<html><body class="smf_scripturl"><p id="time">{now}</p>{body}</body></html>'

    def row(self, n):
        return f"""<tr><td><span id="msg_{n}"><a href="/index.php?topic={n}.0">T</a></span></td>
            <td class="stats">0 Replies</td><td class="lastpost">{self.shown(n)}</td></tr>"""

    def thread(self, n):
        return f"""<div class="post_wrapper"><div class="poster"><h4>Member {n}</h4></div>
            <div class="keyinfo"><h5 id="subject_{n}">T</h5>
            <p class="smalltext">{self.shown(n)}</p></div><div class="post">Words</div></div>"""

    def feed(self, is_rss):
        rss = "<item><link>{url}</link><pubDate>{utc}</pubDate></item>"
        own = "<article><time>{shown}</time><link>{url}</link></article>"
        return "".join(
            (rss if is_rss else own).format(
                url=f"/index.php?topic={n}.0", utc=format_datetime(at), shown=self.shown(n)
            )
            for n, at in BEGUN.items()
        )


def harvested(db, board, path=""):
    with serve(board) as server:
        window = {"start": "2012-01-01", "end": "2012-12-31"}
        source = threadslice.harvest(server.url + path, db=db, delay=0, **window).sources[0]
    assert source.state == "complete"
    return exported(db), " ".join(source.notes), [asked.path for asked in server.asked]


@pytest.mark.parametrize("path", ["", "index.php?board=1.0"])
@pytest.mark.parametrize("zone", ["Europe/London", "Australia/Brisbane", "America/Santiago"])
def test_the_feeds_give_the_zone_of_a_board_without_a_clock(db, zone, path):
    posts, notes, _ = harvested(db, Smf(zone), path)
    assert sorted(post["created_at"] for post in posts) == RIGHT_TIMES
    assert "from the board's feed" in notes


@pytest.mark.parametrize("zone", ["Etc/GMT+5", "Europe/Moscow"])
def test_the_feeds_overrule_what_the_clock_suggests(db, zone):
    posts, notes, _ = harvested(db, Smf(zone, clock=True))
    assert sorted(post["created_at"] for post in posts) == RIGHT_TIMES
    assert "guess" not in notes


def test_without_feeds_summer_time_is_guessed_and_status_says_so(db):
    posts, notes, _ = harvested(db, Smf("America/Chicago", clock=True, has_feeds=False))
    assert sorted(post["created_at"] for post in posts) == RIGHT_TIMES
    assert "summer time is a guess" in notes


def test_without_clock_and_feeds_the_local_time_of_most_members_is_the_boards(db):
    posts, notes, _ = harvested(db, Smf("Asia/Tokyo", has_feeds=False))
    assert sorted(post["created_at"] for post in posts) == RIGHT_TIMES
    assert "profile pages" in notes


def test_a_clock_that_leaves_no_doubt_costs_no_feed(db):
    posts, _, paths = harvested(db, Smf("Asia/Tokyo", clock=True))
    assert sorted(post["created_at"] for post in posts) == RIGHT_TIMES
    assert not any(".xml" in path for path in paths)


def test_a_board_whose_addresses_hold_no_ids_is_stored_under_its_own(db):
    board = Smf("Asia/Tokyo", clock=True)

    def respond(asked):
        path = asked.path.partition("?")[0]
        if named := re.fullmatch(r"/cars/thread-(\d)/", path):
            own_id = f'<input name="topic" value="{3 - int(named[1])}">'
            return board.framed(own_id + board.thread(int(named[1])))
        html = board(Asked("/?board=1" if path == "/cars/" else "/", {}))
        html = re.sub(r"/index.php\?topic=(\d)\.0", r"/cars/thread-\1/", html)
        return html.replace("/index.php?board=1.0", "/cars/")

    posts, _, paths = harvested(db, respond)
    assert sorted((post["id"], post["thread_id"]) for post in posts) == [("1", "2"), ("2", "1")]
    assert sum("thread-" in path for path in paths) == 2


def mybb_post(post_id):
    return f"""<div id="post_{post_id}"><span class="post_date">04-19-2012, 04:51 AM</span>
        <span class="largetext">Ann</span><div id="pid_{post_id}">Words</div></div>"""


def mybb(thread_page):
    """Two threads that each promise two posts."""
    row = """<tr><td><a id="tid_{0}" href="showthread.php?tid={0}">T</a></td>
        <td><a href="?action=whoposted">1</a></td><td class="lastpost">04-19-2012</td></tr>"""

    def respond(asked):
        listing = f"<table>{row.format(1)}{row.format(2)}</table>"
        body = thread_page(asked.query) if "tid" in asked.query else listing
        return f'<html><body class="trow1">MyBB {body}</body></html>'

    return respond


@pytest.mark.parametrize(
    ("path", "ids"),
    [("forumdisplay.php?fid=1", ["10", "11", "20", "21"]), ("showthread.php?tid=2", ["20", "21"])],
)
def test_a_board_that_shows_threads_as_trees_is_asked_for_pages(db, path, ids):
    def tree_or_page(query):
        places = "01" if query.get("mode") == "linear" else "0"
        return "".join(mybb_post(query["tid"] + place) for place in places)

    posts, _, paths = harvested(db, mybb(tree_or_page), path)
    assert sorted(post["id"] for post in posts) == ids
    assert sum("tid=" in path and "linear" not in path for path in paths) == 1


def test_another_threads_page_is_never_stored_as_this_ones(db):
    def paged(query):
        pager = f'<a href="showthread.php?tid={query["tid"]}&page=2">2</a>'
        return f'<div class="pagination">{pager}</div>{mybb_post(query["tid"])}'

    def respond(asked):
        if "tid=1&page=2" in asked.path:
            return Answer(status=302, headers={"Location": "/showthread.php?tid=9&page=2"})
        return mybb(paged)(asked)

    with serve(respond) as server:
        url = server.url + "showthread.php?tid=1"
        report = threadslice.harvest(url, db=db, delay=0, start="2012-01-01", end="2012-12-31")
    assert report.sources[0].state == "gaps"
    assert [post["id"] for post in exported(db)] == ["1"]
