import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexwalk.urls.boards import board_key, locate, may_be_forum, web_address
from seeds_mining.site_rank import site_ranks

ROOT = "http://a.test/talk/"
THREADS = {
    "phpbb": "viewtopic.php?f=2&t=77&start=10 topic77.html",
    "vbulletin": "showthread.php?t=77 showthread.php?77-a-b/page2 threads/77-a "
    "archive/index.php/t-77.html showthread.php?s=0123456789abcdef0123456789abcdef&threadid=77",
    "mybb": "showthread.php?tid=77&page=2 thread-77-page-2.html",
    "xenforo": "threads/a-b.77/page-2 index.php?threads/a.77/ threads/2012-plans.77/",
    "smf": "index.php?topic=77.msg5 index.php/topic,77.0.html index.php?PHPSESSID=x&topic=77.15",
    "invision": "index.php?showtopic=77&st=20 topic/77-a/ index.php?/topic/77-a/page-2",
    "discourse": "t/a-b/77/3",
    "vanilla": "discussion/77/a",
    "fluxbb": "viewtopic.php?id=77",
    "discuz": "thread-77-1-1.html viewthread.php?tid=77",
    "woltlab": "index.php?page=Thread&threadID=77",
    "yabb": "YaBB.pl?num=77",
    "ubb": "ubbthreads.php/topics/77/a",
    "snitz": "topic.asp?TOPIC_ID=77",
    "webwiz": "forum_posts.asp?TID=77",
    "phorum": "read.php?3,77",
    None: "a-b-t77-s15.html",
}


@pytest.mark.parametrize("engine", THREADS)
def test_threads_reduce_to_their_board(engine):
    for path in THREADS[engine].split():
        assert locate(ROOT + path) == (ROOT, engine, "thread", "77"), path
        assert may_be_forum("http://a.test/" + path), path


@pytest.mark.parametrize(
    ("url", "board", "host"),
    [
        ("http://Cats.yuku.com/topic/77/a", "http://cats.yuku.com/", "yuku"),
        (
            "http://s6.zetaboards.com/Cats/topic/77/1/",
            "http://s6.zetaboards.com/Cats/",
            "zetaboards",
        ),
        (
            "http://z3.invisionfree.com/c/?showtopic=77",
            "http://z3.invisionfree.com/c/",
            "invisionfree",
        ),
        ("http://c.proboards.com/thread/77/a", "http://c.proboards.com/", "proboards"),
        ("http://c.12.n4.nabble.com/a-td77i20.html", "http://c.12.n4.nabble.com/", "nabble"),
        ("https://tapatalk.com/groups/c/a-t77.html", "https://tapatalk.com/groups/c/", "tapatalk"),
    ],
)
def test_hosted_boards(url, board, host):
    assert locate(url) == (board, host, "thread", "77")
    assert may_be_forum(board)


@pytest.mark.parametrize(
    "url",
    "http://a.test/ http://a.test/news/2012/forum-on-trade http://a.test/topic/sport "
    "http://a.test/forum/events/2012-davos http://www.yuku.com/ http://c.yuku.com.a.test/ "
    "http://a.test/out?to=http://b.test/viewtopic.php?t=1 ftp://a.test/viewtopic.php?t=1 "
    "http://me:pw@a.test/viewtopic.php?t=1 http://a.test:99999/viewtopic.php?t=1".split(),
)
def test_other_addresses_are_no_board(url):
    assert locate(url) is None


def test_spellings_of_one_board_share_a_key_and_two_boards_do_not():
    boards = [
        "http://a.test/x https://WWW.a.test:443/x/index.php?sid=" + "0" * 32 + " "
        "http://a.test./x/viewforum.php?f=2#a http://a.test/x/?utm_source=y",
        "http://a.test/y/",
        "http://a.test http://a.test/index.html",
        "http://z3.invisionfree.com/Cats/index.php http://s3.zifboards.com/cats",
        "http://z3.invisionfree.com/dogs/",
        "http://c.proboards12.com/index.cgi https://c.proboards.com/",
        "http://bücher.test/ http://xn--bcher-kva.test",
    ]
    keys = [set(map(board_key, spellings.split())) for spellings in boards]
    assert [len(each) for each in keys] == [1] * len(boards)
    assert len(set.union(*keys)) == len(boards)


@given(st.lists(st.sampled_from([*"/?#&:@[]%. \\ü\0", "a", "80", "viewtopic.php?t=1", "::1"])))
def test_any_text_is_refused_or_has_a_key(parts):
    if url := web_address("http://" + "".join(parts)):
        assert board_key(url) == board_key(url.replace("http", "https", 1)) or ":" in url[5:]


def test_site_rank_passes_weight_on():
    ranks = site_ranks({"a": ["hub"], "b": ["hub"], "hub": ["x"], "c": ["y"], "x": [], "y": []})
    assert sum(ranks.values()) == pytest.approx(1)
    assert ranks["x"] > ranks["y"] > ranks["a"]
