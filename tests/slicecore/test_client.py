import gzip
import itertools
import time

import pytest

from slicecore.errors import Missed
from slicecore.http.client import Client
from slicecore.settings import SourceSettings
from tests.support.server import Answer, serve


def client(**settings):
    return Client(
        SourceSettings(
            name="s",
            type="forum",
            **{"delay": 0, "retries": 0, "allow_private": "127.0.0.1"} | settings,
        )
    )


def site(robots="", page="hello"):
    return lambda asked: robots if asked.path == "/robots.txt" else page


def test_robots_wildcards_and_crawl_delay():
    with serve(site("User-agent: *\nDisallow: /*?sortby=\nCrawl-delay: 0.3")) as server:
        http = client(contact="me@example.org")
        with pytest.raises(Missed, match="robots ban"):
            http.get(server.url + "forum?sortby=x")
        http.get(server.url + "a")
        http.get(server.url + "b")
    assert [asked.path for asked in server.asked] == ["/robots.txt", "/a", "/b"]
    assert server.asked[2].at - server.asked[1].at > 0.2
    assert "threadslice" in server.asked[1].headers["User-Agent"]
    assert "me@example.org" in server.asked[1].headers["User-Agent"]


def test_robots_can_be_ignored_only_with_a_reason():
    with pytest.raises(ValueError, match="robots_reason"):
        client(robots="ignore")
    with serve(site("User-agent: *\nDisallow: /")) as server:
        assert client(robots="ignore", robots_reason="agreed").get(server.url).status == 200


def test_robots_out_of_reach_keeps_the_site_closed():
    with serve(site(Answer("", 503))) as server, pytest.raises(Missed, match="503"):
        client(retries=1).get(server.url)
    assert {asked.path for asked in server.asked} == {"/robots.txt"}


def test_retry_after_is_waited_for():
    answers = iter([Answer("", 429, {"Retry-After": 1}), Answer("fine")])
    with serve(lambda _: next(answers)) as server:
        assert client(retries=1).api(server.url).body == b"fine"
    assert server.asked[1].at - server.asked[0].at >= 1


def drip():
    for _ in range(200):
        time.sleep(0.05)
        yield b"x"


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda: Answer(drip()), "no whole reply"),
        (lambda: Answer(itertools.repeat(b"x" * 65536, 2000)), "max_reply_mb"),
        (
            lambda: Answer(gzip.compress(bytes(9 << 20)), 200, {"Content-Encoding": "gzip"}),
            "max_reply_mb",
        ),
        (lambda: Answer([b"half"], 200, {"Content-Length": 99}), "cut off"),
        (lambda: Answer("", 302, {"Location": "/"}), "redirects"),
    ],
)
def test_replies_that_never_end_well(answer, words):
    with serve(lambda _: answer()) as server, pytest.raises(Missed, match=words):
        client(timeout=1, max_reply_mb=1).api(server.url)


def test_cookies_and_keys_go_on_the_wire_and_nowhere_else():
    session = "0a1b2c3d4e5f6a7b8c9d0a1b2c3d4e5f"
    answer = Answer(f"<a href='?sid={session}'>", headers={"Set-Cookie": f"sid={session}"})
    with serve(lambda _: answer) as server:
        http = client()
        http.api(server.url)
        http.api(server.url, {"page": 2}, secret_params={"key": "hush-hush"})
    assert server.asked[1].headers["Cookie"] == f"sid={session}"
    assert server.asked[1].query == {"page": "2", "key": "hush-hush"}
    assert session not in repr(http.replies)
    assert "hush" not in repr(http.replies)


def test_a_replaced_session_is_overwritten_and_a_members_name_is_not():
    old, new, name = "kqzwmbtrxyplnvhs", "wpfjdnqzxkvbhtrm", "gardener_1975"
    cookies = iter([f"username={name}", f"sid={old}", f"sid={new}"])
    with serve(lambda _: Answer(f"{old} {new} {name}", 200, {"Set-Cookie": next(cookies)})) as site:
        http = client()
        last = [http.api(site.url) for _ in range(3)][-1]
    assert last.body.decode().split() == ["0" * 16, "0" * 16, name]
