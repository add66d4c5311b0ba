"""A club's site with a home-made board, whose listings have addresses of no known shape."""

import sqlite3
from contextlib import closing

import pytest

import threadslice
from seeds_mining.crawl.board_links import BoardLinks
from slicecore.window import Selection
from tests.support import exported
from tests.support.server import Answer, serve

pytestmark = pytest.mark.slow

NAMES = ["marta", "joe77", "Ulla", "skipper", "bob", "Ann"]
THREADS = range(14, 20)
POSTS = {thread: thread - 7 for thread in THREADS}


def person(number):
    name = NAMES[number % len(NAMES)]
    return f'<a href="/talk/user/{name}">{name}</a>'


def entry():
    rows = (
        f'<tr><td><a href="/talk/board/{number}-{name}">{name} talk</a><br>All about it'
        f"<td>6<td>72<td>14 Mar 2019 10:00 by {person(number)}</tr>"
        for number, name in enumerate(["Racing", "Cruising"], 1)
    )
    return f"<table><tr><th>Forum<th>Topics<th>Posts<th>Last post</tr>{''.join(rows)}</table>"


def listing(threads, lost):
    rows = (
        f'<tr><td><a href="/talk/topic/{thread}-sails">Which sails for boat {thread}</a> started '
        f"by {person(thread)}<td>{POSTS[thread] - 1 + (thread == lost)} replies"
        f"<td>{thread * 7} views"
        f"<td>{thread} Mar 2019 18:00 by {person(4)}</tr>"
        for thread in threads
    )
    return f"<table>{''.join(rows)}</table>"


def thread_page(path, thread, page):
    posts = (
        f'<div class="post" id="post{thread * 100 + at}"><div class="who">{person(thread + at)}'
        f'</div><div class="when">{thread} Mar 2019 {3 + at:02}:15</div><div class="body"><p>'
        f"Boat {thread} took in reef {at} off the harbour, and the crew was glad of it.</div></div>"
        for at in range(POSTS[thread])[10 * page - 10 : 10 * page]
    )
    pager = f'<div class="pager"><a href="{path}">1</a> <a href="{path}?page=2">2</a></div>'
    pager = pager if POSTS[thread] > 10 else ""
    return f"<h1>Which sails for boat {thread}</h1>{''.join(posts)}{pager}"


@pytest.fixture
def club():
    def respond(asked):
        path = asked.path.partition("?")[0]
        kind, _, name = path.removeprefix("/talk/").partition("/")
        if kind == "topic":
            return thread_page(path, int(name[:2]), int(asked.query.get("page", 1)))
        if kind == "board":
            return listing(THREADS[:3] if name[0] == "1" else THREADS[3:], server.lost)
        return {"": entry(), "user": f"<p>{name} sails"}.get(kind) or Answer("", 404)

    with serve(respond) as server:
        server.lost = None
        yield server


def crawl(club, db, budget=200):
    crawled = threadslice.crawl(f"{club.url}talk/", goal="threads", budget=budget, delay=0, db=db)
    return crawled.status.sources[0]


def test_posts_have_the_sites_own_ids_and_their_forum(club, db):
    assert crawl(club, db).state == "complete"
    posts = exported(db)
    assert len(posts) == sum(POSTS.values())
    assert {post["thread_id"] for post in posts} == set(map(str, THREADS))
    assert {post["forum"] for post in posts} == {"Racing talk", "Cruising talk"}
    paths = [asked.path for asked in club.asked]
    assert len(paths) == len(set(paths))


def test_a_crawl_learns_the_profile_that_a_harvest_learns(club, db, tmp_path):
    crawl(club, db)
    harvested = tmp_path / "harvest.db"
    threadslice.harvest(f"{club.url}talk/", all_dates=True, delay=0, db=harvested)

    def posts(snapshot):
        return {(p["id"], p["thread_id"], p["author"], p["text"]) for p in exported(snapshot)}

    assert posts(db) == posts(harvested)


def test_a_sample_that_the_budget_cuts_short_is_taken_again(club, db):
    assert crawl(club, db, budget=3).requests == len(club.asked) == 3
    assert crawl(club, db).state == "complete"
    assert len(exported(db)) == sum(POSTS.values())


def test_only_the_boards_pages_are_kept(club, db):
    crawl(club, db)
    with closing(sqlite3.connect(db)) as snapshot:
        kept = [url for (url,) in snapshot.execute("SELECT url FROM captures")]
    assert any("/user/" in asked.path for asked in club.asked)
    assert kept
    assert not any("/user/" in url for url in kept)


def test_fewer_posts_than_the_listing_promised_is_a_gap(club, db):
    club.lost = THREADS[-1]
    assert crawl(club, db).gaps_by_reason == {"fewer posts than promised": 1}


def test_forgetting_an_author_loses_no_thread_that_waits(club, db):
    crawl(club, db, budget=12)
    threadslice.forget(db, author="skipper")
    assert crawl(club, db).threads == len(THREADS)


def test_a_board_at_the_root_is_not_the_first_board_in_its_folder():
    links = BoardLinks(None, "club.test/old", Selection())
    assert links.prefix("http://club.test/old/viewtopic.php?t=1") == ""
    assert links.prefix("http://club.test/viewtopic.php?t=1") == "club.test:"
