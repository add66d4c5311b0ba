"""Boards that put the newest thread or the newest post first, where few rows or posts show it."""

from dataclasses import replace
from datetime import timedelta
from unittest.mock import patch

import pytest

import threadslice
from indexwalk.page import Kind, Page, PagePost
from indexwalk.records import awaits_other_pages
from indexwalk.walk.paging import Pager
from indexwalk.walk.thread import ThreadWalk
from slicecore.window import Select, Selection, Window
from tests.indexwalk.test_walk_properties import walk
from tests.support import exported
from tests.support.board import END, START, WINDOW, SimBoard, SimThread
from tests.support.board_pages import BODY, ORIGIN, ReadyBoard, stamp
from tests.support.server import serve

pytestmark = pytest.mark.slow


def harvest(server, db, **flags):
    return threadslice.harvest(server.url, db=db, delay=0, **WINDOW | flags).sources[0]


class NewestThreadFirst(SimBoard):
    def _ordered(self, forum, *order):
        return [], [thread for thread in reversed(self.threads) if thread.forum == forum]


class NewestPostFirst(SimBoard):
    def places(self, query):
        thread, places, *pager = super().places(query)
        return thread, [len(thread.times) - 1 - place for place in places], *pager


def slow_forum():
    """Each thread ends before the next begins, so both orders give the same listing."""
    starts = [START + timedelta(days=3 * n) for n in range(60)]
    return [SimThread(n, 2, [at, at + timedelta(days=1)]) for n, at in enumerate(starts, 1)]


@pytest.mark.parametrize("version", [3, 4])
@pytest.mark.parametrize("select", ["started", "active"])
def test_an_update_finds_a_reply_that_did_not_move_its_thread(db, version, select):
    board = NewestThreadFirst(slow_forum(), version, rows_per_page=9, shows_counts=True)
    with serve(board) as server:
        harvest(server, db, select=select)
        board.threads[1].times.append(board.now)
        board.changed()
        assert harvest(server, db, select=select, update=True).state == "complete"
    assert {post["id"] for post in exported(db)} == board.wanted(select)


def test_slugs_do_not_pass_for_a_sign_of_order():
    board, numbered = NewestThreadFirst(slow_forum(), 3, rows_per_page=9), ReadyBoard._row
    late = START + timedelta(days=150)
    board.threads[0].times.append(late)

    def named(self, thread):
        return replace(numbered(self, thread), id=f"{'topic'[: thread.id % 5]}-{thread.id}")

    window = {"start": late, "end": late + timedelta(days=9)}
    with patch.object(ReadyBoard, "_row", named):
        assert board.wanted("active", **window) <= walk(board, "active", **window)[0]


@pytest.mark.parametrize("kind", [SimBoard, NewestPostFirst])
def test_the_board_shows_which_of_two_posts_of_one_day_is_first(db, kind):
    day = START + timedelta(days=20)
    threads = [SimThread(n, 2, [day + timedelta(days=n)] * 2) for n in (1, 3)]
    threads.insert(1, SimThread(2, 2, [day + timedelta(days=2 + n) for n in range(14)]))
    with serve(kind(threads, date_format="%m-%d-%Y")) as server:
        assert harvest(server, db).state == "complete"
    places = {post["id"]: (post["position"], post["opening"]) for post in exported(db)}
    assert places == {
        str(thread.post_id(at)): (at, at == 0)
        for thread in threads
        for at in range(len(thread.times))
    }


@pytest.mark.parametrize("days_of_top_post", [0, 5])
def test_a_first_page_that_shows_no_order_does_not_date_its_thread(days_of_top_post):
    times = [END + timedelta(days=9 + days_of_top_post), *[END + timedelta(days=9)] * 4]
    posts = [PagePost(f"x{n}", BODY, created=stamp(time)) for n, time in enumerate(times)]
    page = Page(ORIGIN, kind=Kind.THREAD, posts=posts, pager=Pager(1, 2))
    assert awaits_other_pages(page)
    page.board_is_newest_first = True
    thread, selection = ThreadWalk(), Selection(Window(START, END), Select.STARTED)
    thread.observe(1, page, selection)
    assert (thread.opening_post(1, page), thread.next_page(selection)) == (None, 2)
