import json

import pytest

from harvesters.discourse import records
from harvesters.discourse.site import DiscourseSite
from slicecore.records import Post
from tests.support.one_source import estimated, harvested, said, texts
from tests.support.plain_threads import DAY, END, START, generate, numbered, thread_at, wanted_texts
from tests.support.server import Answer, serve
from tests.support.small_apis import Discourse, as_json


@pytest.mark.parametrize("select", ["started", "active", "posts"])
def test_it_is_recognised_from_a_plain_url(tmp_path, select):
    threads = generate(count=70, crowd=35)
    with serve(Discourse(threads, folder="/community")) as server:
        status, posts = harvested(tmp_path, {"url": server.url + "community/"}, select=select)
    assert (status.state, posts[0]["forum"]) == ("complete", "gardens")
    assert texts(posts) == wanted_texts(threads, select)


def test_the_window_is_sought_and_planned(tmp_path):
    threads = numbered([thread_at(START + DAY * day) for day in range(-9000, 3000)])
    with serve(Discourse(threads)) as server:
        status, _ = harvested(tmp_path, {"url": server.url})
        assert sum("latest" in asked.path for asked in server.asked) <= 14
        assert (
            estimated(tmp_path, {"url": server.url}).threads
            == status.threads
            == (END - START) // DAY
        )


@pytest.mark.parametrize("recent", [0, 60])
def test_a_forum_that_has_gone_quiet_is_not_read_from_its_guessed_end(tmp_path, recent):
    busy = [START - 3000 * DAY + hour * 3600 for hour in range(6000)]
    threads = numbered([thread_at(at) for at in [*busy, *range(END - recent * DAY, END, DAY)]])
    with serve(Discourse(threads)) as server:
        status, posts = harvested(tmp_path, {"url": server.url})
    assert (status.state, texts(posts)) == ("complete", wanted_texts(threads))
    assert sum("latest" in asked.path for asked in server.asked) <= 20


@pytest.mark.parametrize("select", ["started", "active"])
@pytest.mark.parametrize(
    ("last_page", "gaps"), [(20, {}), (5, {}), (4, {}), (2, {"listing cap": 1})]
)
def test_past_the_last_page_that_it_gives_the_list_is_read_backwards(
    tmp_path, select, last_page, gaps
):
    threads = numbered([thread_at(START + DAY * day) for day in range(-160, 130)])
    with serve(Discourse(threads, last_page=last_page)) as server:
        status, posts = harvested(tmp_path, {"url": server.url}, select=select)
    assert status.gaps_by_reason == gaps
    assert texts(posts) == ([] if gaps else wanted_texts(threads, select))


def test_posts_merged_in_after_later_ones_are_fetched(tmp_path):
    thread = thread_at(START)
    for second in range(70):
        thread.reply(END + second)
    thread.reply(START + 1, author="merged in")
    with serve(Discourse(numbered([thread]))) as server:
        _, posts = harvested(tmp_path, {"url": server.url}, select="posts")
    assert texts(posts) == wanted_texts([thread], "posts")
    assert sum("post_ids" in asked.path for asked in server.asked) == 1


@pytest.mark.parametrize(
    ("cookie", "is_read"), [("content-localization-show-original", True), ("unknown", False)]
)
def test_a_translation_is_never_stored(tmp_path, cookie, is_read):
    site = Discourse(threads := numbered([thread_at(START)]))
    site.cookie_for_originals = cookie
    with serve(site) as server:
        status, posts = harvested(tmp_path, {"url": server.url})
    assert texts(posts) == (wanted_texts(threads) if is_read else [])
    assert ("it comes translated" in said(status)) != is_read


def test_an_unknown_category_is_named(tmp_path):
    with serve(Discourse(generate())) as server:
        status, _ = harvested(tmp_path, {"type": "discourse", "url": f"{server.url}c/leeks/6"})
    assert "category 6 lists nothing" in said(status)


@pytest.mark.parametrize("has_stream", [True, False])
def test_a_long_topic_comes_whole_with_its_parents(tmp_path, has_stream):
    thread = thread_at(START)
    for second in range(1, 65):
        thread.reply(START + second, thread.posts[-1])
    with serve(Discourse(numbered([thread]), has_stream=has_stream)) as server:
        url = f"{server.url}t/a-topic/{thread.opening.id}/7"
        status, posts = harvested(tmp_path, {"type": "discourse", "url": url})
    assert (status.state, [post["depth"] for post in posts]) == ("complete", list(range(65)))


def test_a_private_topic_and_a_missing_post_are_gaps(tmp_path):
    private, long = thread_at(START), thread_at(START + 1)
    for second in range(2, 25):
        long.reply(START + second)
    site = Discourse(numbered([private, long]))

    def respond(asked):
        if "post_ids" in asked.path:
            return as_json({"post_stream": {"posts": []}})
        return Answer("", 403) if str(private.opening.id) in asked.path else site(asked)

    with serve(respond) as server:
        status, _ = harvested(tmp_path, {"url": server.url})
    assert status.gaps_by_reason == {"fewer posts than promised": 1, "login wall": 1}


@pytest.mark.parametrize(("name", "count"), [("topic_57_sandbox", 4), ("t_2144_posts_2026", 20)])
def test_recorded_replies(shared, name, count):
    data = json.loads((shared / f"samples/discourse/{name}.json").read_bytes())
    made = (
        records.post_records("https://a.example", "1", post, None)
        for post in data["post_stream"]["posts"]
    )
    posts = [record for each in made for record in each if isinstance(record, Post)]
    assert (len(posts), posts[0].opening, all(post.html for post in posts)) == (count, True, True)


def test_addresses():
    assert DiscourseSite.at("https://a.example/f/c/parent/child/12/l/top") == DiscourseSite(
        "https://a.example/f", None, "12"
    )
    assert DiscourseSite.at("https://a.example/t/2012-plans/57/3?u=x") == DiscourseSite(
        "https://a.example", "57"
    )
    assert DiscourseSite.at("https://a.example/forum") == DiscourseSite.at(
        "https://a.example/forum/latest"
    )
