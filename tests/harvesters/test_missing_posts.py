"""A refresh tells a deleted post from one that was moved to a thread outside the slice."""

from datetime import timedelta

import pytest

import threadslice
from tests.harvesters.test_checks_and_updates import LIVE, live
from tests.support import board, exported
from tests.support.histories import ChangingThread
from tests.support.newer_boards import Flarum, NodeBB
from tests.support.one_source import config_of
from tests.support.plain_threads import DAY, START, numbered, thread_at
from tests.support.server import Answer, serve

pytestmark = pytest.mark.slow
SITES = {name: LIVE[name][0] for name in ("discourse", "stackexchange", "disqus")}
SITES |= {"flarum": Flarum, "nodebb": NodeBB}


def marked(db):
    return {post["id"] for post in exported(db) if post["deleted"]}


@pytest.mark.parametrize("name", SITES)
def test_an_api_is_asked_for_its_missing_posts(tmp_path, db, name):
    older, wanted = thread_at(START - 30 * DAY), thread_at(START + DAY)
    older.reply(START - 29 * DAY)
    _, moved, deleted = (wanted.reply(START + days * DAY) for days in (2, 3, 4))
    threads = numbered([older, wanted])
    with serve(SITES[name](threads)) as server:
        source = live(name, server) if name in LIVE else {"type": "forum", "url": server.url}
        config = config_of(tmp_path, source)
        threadslice.harvest(config=config)
        del wanted.posts[-2:]
        older.reply(moved.at).id = moved.id
        server.respond = SITES[name](threads)
        assert threadslice.harvest(config=config, refresh=True).complete
    assert [key.removeprefix("c") for key in marked(db)] == [str(deleted.id)]


def moderated(tmp_path, refusal=None, robots=None, **top):
    """Refresh a board after posts 22 and 40 were deleted, and three moved to an old thread."""

    def thread(number, day, posts):
        times = [board.START + timedelta(days=day + n) for n in range(posts)]
        return ChangingThread(number, 2, times, ids=[10 * number + n for n in range(posts)])

    older, split, merged, gone = (
        thread(1, -50, 1),
        thread(2, 13, 3),
        thread(3, 14, 2),
        thread(4, 15, 1),
    )
    site = board.SimBoard([older, split, merged, gone], robots=robots)
    with serve(lambda asked: ("p" in asked.query and refusal) or site(asked)) as server:
        config = config_of(tmp_path, {"url": server.url}, retries=0, **top)
        threadslice.harvest(config=config)
        older.hold([*older.posts, split.posts[1], *merged.posts])
        split.hold(split.posts[:1])
        site.threads = [older, split]
        site.changed()
        return threadslice.harvest(config=config, refresh=True)


@pytest.mark.parametrize(
    ("refusal", "expected", "is_complete"),
    [
        (None, {"22", "40"}, True),
        (Answer("", 403), set(), True),
        (Answer("", 503), set(), False),
    ],
)
def test_a_board_is_asked_for_its_missing_posts(tmp_path, db, refusal, expected, is_complete):
    assert moderated(tmp_path, refusal).complete == is_complete
    assert marked(db) == expected
    assert len(exported(db)) == 6


@pytest.mark.parametrize(
    ("selection", "expected"),
    [({}, set()), ({"select": "posts"}, {"22", "40"}), ({"all_dates": True}, {"22", "40"})],
)
def test_a_board_that_cannot_be_asked_has_no_moved_post_marked(tmp_path, db, selection, expected):
    status = moderated(tmp_path, robots="User-agent: *\nDisallow: /showthread.php?p=", **selection)
    assert marked(db) == expected
    assert ("did not see 5 of" in " ".join(status.sources[0].notes)) == (not expected)
