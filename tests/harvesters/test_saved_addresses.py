"""Saved pages whose files' names do not say, or misstate, which thread they show."""

import html
import re
from datetime import timedelta
from hashlib import md5

import pytest

import threadslice
from tests.support import exported
from tests.support.board import START, SimBoard, SimThread
from tests.support.wayback import SITE, crawl

pytestmark = pytest.mark.slow


@pytest.fixture
def board():
    threads = [
        SimThread(n, 2, [START + timedelta(days=15 + n, hours=hour) for hour in range(2 * n)])
        for n in (1, 2, 3)
    ]
    return SimBoard(threads, posts_per_page=4)


def assert_is_read_whole(board, pages, folder, db):
    folder.mkdir()
    for name, body in pages.items():
        (folder / (name or "index.html")).write_text(body)
    [source] = threadslice.harvest(str(folder), url=SITE, db=db, all_dates=True).sources
    assert {post["id"]: post["thread_id"] for post in exported(db)} == {
        str(thread.post_id(at)): str(thread.id)
        for thread in board.threads
        for at in range(len(thread.times))
    }
    assert not [gap for gap in source.gap_list if "thread.php" in gap["url"]]


def test_a_link_to_the_next_thread_does_not_name_the_thread_that_it_shows(board, tmp_path, db):
    pages = {path: shot.body for path, shot in crawl(board).items()}
    pages["showthread.php?t=1&goto=nextnewest"] = pages["showthread.php?t=2"]
    assert_is_read_whole(board, pages, tmp_path / "saved", db)


def test_an_httrack_mirror_without_comments_is_known_by_its_links(board, tmp_path, db):
    def hashed(address):
        script, _, query = html.unescape(address).partition(".php?")
        return f"{script}{md5(query.encode()).hexdigest()[:4]}.html" if query else address

    def relinked(body):
        body = re.sub(r"s=\w{32}&amp;", "", body)
        return re.sub(r'\w+\.php(\?[^"#]+)', lambda link: hashed(link[0]) + link[1], body)

    pages = {hashed(path): relinked(shot.body) for path, shot in crawl(board).items()}
    assert_is_read_whole(board, pages, tmp_path / "saved", db)
    assert {post["thread_url"] for post in exported(db)} == {
        f"{SITE}showthread.php?t={n}" for n in (1, 2, 3)
    }


def test_a_print_view_with_times_repeats_posts_that_show_only_days(board, tmp_path, db):
    board.date_format = "%m-%d-%Y"
    pages = {path: shot.body for path, shot in crawl(board).items()}
    assert_is_read_whole(board, pages, tmp_path / "first", db)
    printed = "".join(
        f"<p>{post['author']}, {post['created_at'][:10]} 14:25</p><p>{post['own_text']} :)</p>"
        for post in exported(db)
    )
    pages["printthread.php?t=2"] = f"<html><body>{printed}</body></html>"
    assert_is_read_whole(board, pages, tmp_path / "second", tmp_path / "second.db")
