"""What every route of every adapter must do. Add a new one to tests/support/routes.py."""

import itertools
import re
import sqlite3
from collections import defaultdict
from contextlib import closing, suppress
from datetime import datetime
from email import message_from_bytes

import pytest

import threadslice
from harvesters.kit import lines as dump_lines
from harvesters.kit import two_pass as two_passes
from storage.database import Database
from storage.schema import all_posts, captures
from storage.warc.reader import captured_response
from storage.write.unit_of_work import UnitOfWork
from tests.support import exported
from tests.support.one_source import config_of, said
from tests.support.plain_threads import DAY, END, START, generate
from tests.support.routes import ROUTES
from threadslice.config.adapters import source_types
from threadslice.web.pages.threads import original_address

pytestmark = pytest.mark.slow

THREADS = generate(count=16)  # With a start, and a reply, on each side of both edges.
NO_OPENING_POST = ("disqus", "amazon")
INTERRUPTIONS = 3
# How each site spells a post's own address. ID and THREAD are the ids, without their prefixes.
ADDRESSES = {
    "forum": r"/showthread\.php\?p=ID#postID",
    "reddit": r"https://www\.reddit\.com/comments/THREAD/_/ID/",
    "stackexchange api": r"https://gardens\.stackexchange\.com/(a|posts/comments)/ID",
    "disqus": r"https://blog\.example/THREAD#comment-ID",
    "usenet": r"news:ID@news\.example",
    "hyperkitty": r"/archives/list/kilns@lists\.example/message/[A-Z2-7]{32}/",
    "public-inbox": r"/kilns/ID@news\.example/",
    "yahoogroups": r"https://groups\.yahoo\.com/neo/groups/gardens/conversations/messages/ID",
    "nyt": r"https://www\.nytimes\.com/2012/\d+\.html#permid=ID",
    "4chan": r"https://boards\.4chan\.org/po/thread/THREAD#pID",
    "discourse": r"/t/[^/]+/THREAD/\d+",
    "flarum": r"/d/THREAD/\d+",
    "nodebb": r"/post/ID",
    "wordpress export": r"https://blog\.test/\?p=THREAD#comment-ID",
    "hackernews": r"https://news\.ycombinator\.com/item\?id=ID",
    # These two APIs state each comment's address, and the simulated ones give their post's.
    "wordpress api": r"/\?p=THREAD",
    "blogger": r"https://blog\.test/THREAD\.html",
    **dict.fromkeys(["stackexchange dump", "pipermail", "ponymail", "amazon"], "None"),
}


class Killed(BaseException):
    pass


class Commits:
    """Counts the commits. Once `allowed` are made, the run dies before its next one."""

    def __init__(self, monkeypatch):
        self.made, self.allowed, commit = 0, None, UnitOfWork.commit

        def counted(*arguments):
            if self.allowed is not None and self.made >= self.allowed:
                raise Killed
            self.made += 1
            return commit(*arguments)

        monkeypatch.setattr(UnitOfWork, "commit", counted)


@pytest.fixture(scope="module", params=ROUTES)
def route(request, tmp_path_factory):
    with ROUTES[request.param](tmp_path_factory.mktemp("route"), THREADS) as opened:
        opened.source = {"type": request.param.split()[0]} | opened.source
        opened.name = request.param
        yield opened


@pytest.fixture
def commits(monkeypatch):
    """With small batches, so that a file is interrupted in its middle."""
    monkeypatch.setattr(dump_lines, "_BLOCK", 1500)
    monkeypatch.setattr(dump_lines, "_BATCH_LINES", 10)
    monkeypatch.setattr(two_passes.batches, "__defaults__", (lambda _: 0, 10))
    return Commits(monkeypatch)


def wanted_times(source_type, select, until=float("inf")):
    for thread in THREADS:
        opening, *replies = sorted(post.at for post in thread.posts)
        times = [opening, *(at for at in replies if at < until)]
        inside = [at for at in times if START <= at < END]
        if select == "posts" and inside:
            yield [opening] * (opening < START and source_type not in NO_OPENING_POST) + inside
        elif inside and (select == "active" or opening >= START):
            yield times


def stored_times(db):
    threads = defaultdict(list)
    for post in exported(db):
        at = datetime.fromisoformat(post["created_at"]).timestamp()
        assert post["in_window"] == (START <= at < END)
        threads[post["thread_id"]].append(at)
    return sorted(map(sorted, threads.values()))


def everything(db):
    tables = "all_threads all_posts forums authors links captures gaps notes sources tasks".split()
    with closing(sqlite3.connect(db)) as connection:
        rows = {name: connection.execute(f"SELECT * FROM {name}").fetchall() for name in tables}
    return rows, {path: path.stat().st_size for path in db.parent.glob("*.warcs/*")}


def assert_replies_link_to_their_originals(db, route):
    source_type = route.source["type"]
    form = ADDRESSES.get(route.name) or ADDRESSES[source_type]
    with threadslice.open_snapshot(db) as snapshot:
        replies = [(thread, post) for thread in snapshot for post in thread.posts[1:]]
    assert replies
    for thread, post in replies:
        own_id = re.sub(r"^(t1_|comment-|c(?=\d)|<|gardens/)|@.*", "", post.id)
        expected = form.replace("ID", own_id).replace("THREAD", thread.id)
        address = str(original_address(source_type, thread, post))
        assert re.fullmatch(expected, re.sub(r"^http://127\.0\.0\.1:\d+", "", address))


def assert_posts_are_in_their_captures(db):
    with Database(db) as database:
        responses = {
            row.id: captured_response(database, row) for row in database.rows(captures.select())
        }
        for post in database.rows(all_posts.select()):
            body = responses[post.capture_id].body
            if b"base64" in body:
                body = message_from_bytes(body).get_payload(0).get_payload(decode=True)
            assert re.search(r"\d+", post.text)[0].encode() in body


def test_every_type_of_source_is_here():
    assert {name.split()[0] for name in ROUTES} == set(source_types())


@pytest.mark.parametrize("select", ["started", "active", "posts"])
def test_the_slice_is_exact_survives_kills_and_is_cut_once(tmp_path, db, route, commits, select):
    config = config_of(tmp_path, route.source, select=select)
    [status] = threadslice.harvest(config=config).sources
    assert status.state == "complete", said(status)
    assert stored_times(db) == sorted(wanted_times(route.source["type"], select))

    stored, asked, steps = everything(db), len(route.asked), commits.made
    assert threadslice.harvest(config=config).complete
    assert (everything(db), len(route.asked), commits.made) == (stored, asked, steps)

    resumed = tmp_path / "resumed.db"
    for kills in itertools.count():
        assert kills <= 2 * steps, "resuming makes no progress"
        commits.allowed = commits.made + steps // (INTERRUPTIONS + 1) + kills % 3
        with suppress(Killed):
            [after] = threadslice.harvest(config=config, db=resumed).sources
            break
    assert kills > 0 or steps == 1
    assert (after.state, sorted(after.notes)) == ("complete", sorted(status.notes))
    assert exported(resumed) == exported(db)


def test_later_replies_are_left_out_and_a_wider_window_extends(tmp_path, db, route):
    config = config_of(tmp_path, route.source, select="started", replies_until="2012-03-03")
    threadslice.harvest(config=config, start="2012-02-10", end="2012-02-20")
    [status] = threadslice.harvest(config=config).sources
    assert status.state == "complete", said(status)
    assert stored_times(db) == sorted(wanted_times(route.source["type"], "started", END + 3 * DAY))
    assert_replies_link_to_their_originals(db, route)
    assert status.checks or status.unchecked
    if "files" not in route.source:
        assert_posts_are_in_their_captures(db)


def test_a_plan_gives_a_figure_or_says_why_not(tmp_path, route):
    [plan] = threadslice.plan(config=config_of(tmp_path, route.source)).sources
    assert plan.error is None
    assert plan.threads or plan.posts or plan.requests or plan.notes
