"""Sources that fall short of their own counts, and topping up."""

import gzip
import json
import random
import time

import pytest

import threadslice
from harvesters.stackexchange import api as stackexchange_api
from harvesters.stackexchange import api_client
from tests.support import amazon, disqus, exported, reddit, reddit_api, stackexchange, usenet
from tests.support.arctic_shift import ArcticShift
from tests.support.nyt import KEY as TIMES_KEY
from tests.support.nyt import Times
from tests.support.old_news_server import old_news_server
from tests.support.one_source import config_of, harvested, said, texts
from tests.support.plain_threads import DAY, END, START, numbered, thread_at, wanted_texts
from tests.support.server import Answer, serve
from tests.support.small_apis import Discourse, Fourchan

pytestmark = pytest.mark.slow

GARDENS = {"type": "reddit", "subreddits": "gardens"}
LIVE = {
    "arctic": (ArcticShift, GARDENS),
    "reddit": (reddit_api.RedditApi, GARDENS | reddit_api.KEYS),
    "stackexchange": (stackexchange.StackExchange, {"type": "stackexchange", "site": "gardens"}),
    "disqus": (disqus.Disqus, {"type": "disqus", "forum": "gardens", "api_secret": disqus.SECRET}),
    "nyt": (Times, {"type": "nyt", "api_key": TIMES_KEY}),
    "discourse": (Discourse, {"type": "discourse"}),
    "4chan": (
        lambda threads: Fourchan(threads, time.time(), lifetime=10**9),
        {"type": "4chan", "board": "po"},
    ),
}


def few_threads(replies=1):
    threads = [thread_at(at) for at in (START - 9 * DAY, START + DAY, START + 2 * DAY)]
    for thread in threads:
        for second in range(replies):
            thread.reply(thread.opening.at + 1 + second)
    return numbered(threads)


def live(name, server):
    return LIVE[name][1] | {"url" if name == "discourse" else "base_url": server.url}


def check_update(config, db, threads, show):
    """An update changes nothing, until `show` puts a new reply on the server."""
    assert threadslice.harvest(config=config).complete
    before = exported(db)
    assert threadslice.harvest(config=config, update=True).complete
    assert exported(db) == before
    threads[1].reply(int(time.time()) - 5)
    show(numbered(threads))
    [status] = threadslice.harvest(config=config, update=True).sources
    assert (status.state, len(exported(db))) == ("complete", len(before) + 1), said(status)


@pytest.mark.parametrize("name", LIVE)
def test_an_update_adds_a_late_reply_and_nothing_else(tmp_path, db, name):
    threads, site_of = few_threads(), LIVE[name][0]
    sites = [site_of(threads)]
    with serve(lambda asked: sites[-1](asked)) as server:
        config = config_of(tmp_path, live(name, server))
        check_update(config, db, threads, lambda changed: sites.append(site_of(changed)))


def test_an_update_from_a_news_server(tmp_path, db):
    threads, articles = few_threads(), {}

    def show(shown):
        new = [each for each in usenet.articles(shown, "test.one") if each not in articles.values()]
        articles.update(enumerate(new, len(articles) + 1))

    show(threads)
    with old_news_server(articles) as server:
        check_update(config_of(tmp_path, server.source), db, threads, show)
    assert sum(command.startswith("ARTICLE") for command in server.asked) == 5


def test_one_failed_article_costs_no_other_and_a_group_has_any_case(tmp_path):
    articles = dict(enumerate(usenet.articles(few_threads(), "test.one"), 1))
    replies = {
        "ARTICLE 4": b"403 no such file\n",
        "GROUP test.one": b"411 no such group\n",
        "LIST ACTIVE *": b"215 groups\nTest.One 6 1 y\n.\n",
    }
    with old_news_server(articles, replies.get) as server:
        status, posts = harvested(tmp_path, server.source)
    assert (len(posts), status.gaps_by_reason) == (3, {"refused": 1}), said(status)


def test_comments_that_an_archive_lacks_are_a_gap(tmp_path):
    api = ArcticShift(few_threads())
    api.things["posts"][1]["num_comments"] = 30
    with serve(api) as server:
        status, _ = harvested(tmp_path, live("arctic", server))
    assert "it counts 30, and 1 were found" in said(status)


def test_reddit_is_told_who_asks_and_a_refused_token_is_explained(tmp_path):
    api = reddit_api.RedditApi(few_threads())
    with serve(lambda asked: api(asked) if "token" in asked.path else Answer("{}", 401)) as server:
        status, _ = harvested(tmp_path, live("reddit", server), contact="/u/ada")
    assert "refused client_id" in status.error
    agent = server.asked[0].headers["User-Agent"]
    assert agent.startswith("python:threadslice:v")
    assert "(by /u/ada)" in agent


def test_stack_exchange_makes_one_filter_and_waits_before_it_repeats(tmp_path, monkeypatch):
    for module in (api_client, stackexchange_api):
        monkeypatch.setattr(module, "REPEAT_AFTER", 0.3)
    threads = few_threads()
    api = stackexchange.StackExchange(threads, sites=["a", "b", "c"])
    api.names_its_packing = False
    api.unlisted = {api.items["questions"][1]["body"]}
    with serve(api) as server:
        config = config_of(tmp_path, live("stackexchange", server) | {"site": "all"})
        status = threadslice.harvest(config=config)
    assert all("it counts 2, and 1 were found" in said(source) for source in status.sources)
    assert sum("filters" in asked.path for asked in server.asked) == 1
    first, second = (asked.at for asked in server.asked if asked.query.get("site") == "a")
    assert second - first >= 0.29


def test_disqus_maintenance_is_waited_out(tmp_path):
    with serve(disqus.Disqus(few_threads(), faults={1: disqus.error(20, "Later", 503)})) as server:
        assert harvested(tmp_path, live("disqus", server))[0].state == "complete"


def test_discourse_topics_that_its_list_leaves_out_and_hidden_posts(tmp_path):
    about, muted, plain = numbered([thread_at(START + n) for n in range(3)])
    plain.reply(START + 9, author="flagged")
    numbered([about, muted, plain])
    with serve(Discourse([plain], muted=[muted], about=about)) as server:
        status, posts = harvested(tmp_path, live("discourse", server))
    assert (status.state, status.threads) == ("complete", 3)
    assert set(texts(posts)) - {""} == {each.opening.text for each in (about, muted, plain)}


def hourly(*periods):
    return numbered([thread_at(at) for start, end in periods for at in range(start, end, 4 * 3600)])


def test_an_empty_month_in_an_undated_dump_is_a_gap(tmp_path):
    threads = hourly((START - 9 * DAY, START), (END, END + 20 * DAY))
    status, _ = harvested(
        tmp_path, {"type": "reddit", "files": reddit.write_dumps(tmp_path, threads)}
    )
    assert "no submissions between 2012-01-31" in said(status)


def test_mail_that_ends_with_the_window_lacks_its_replies(tmp_path):
    path = usenet.write_articles(tmp_path, usenet.articles(hourly((START, END))))
    source = {"type": "usenet", "files": path}
    assert "Replies are missing" in said(harvested(tmp_path, source)[0])
    assert harvested(tmp_path, source, replies_until="2012-02-29")[0].state == "complete"


def test_a_corrupt_dump_gives_no_false_rows(tmp_path):
    rows = reddit.lines(reddit.rows(hourly((START, END)))[0])
    noise = json.dumps(
        {"id": "z", "title": random.Random(1).randbytes(300_000).hex(), "created_utc": END}
    )
    packed = gzip.compress(rows + noise.encode(), 0).replace(b"Thread", b"Thraed", 1)
    (path := tmp_path / "mine.gz").write_bytes(packed)
    status, posts = harvested(tmp_path, {"type": "reddit", "files": [path]})
    assert (posts, "mine.gz it is corrupt" in said(status)) == ([], True)


def test_saved_replies_of_an_archive_are_read(tmp_path):
    threads = few_threads()
    pages = [json.dumps({"data": rows}, indent=1) for rows in reddit.rows(threads)]
    (path := tmp_path / "mine.json").write_text("\n".join(pages), encoding="utf-16")
    _, posts = harvested(tmp_path, {"type": "reddit", "files": [path]})
    assert texts(posts) == wanted_texts(threads)


def test_reviews_that_the_default_selection_drops_are_a_gap(tmp_path):
    threads = few_threads()
    threads[0].reply(START + DAY)
    threads[1].reply(END + DAY)
    source = {"type": "amazon", "files": amazon.write_data_set(tmp_path, numbered(threads))}
    assert "1 reviews of the window are left out" in said(harvested(tmp_path, source)[0])


@pytest.mark.parametrize("name", ["arctic", "stackexchange", "disqus"])
def test_an_update_that_lists_only_new_replies(tmp_path, db, monkeypatch, name):
    monkeypatch.setattr(
        stackexchange_api.StackExchangeWalk, "_has_few_new_replies", lambda *_: True
    )
    threads, site_of = few_threads(), LIVE[name][0]
    sites = [site_of(threads)]
    with serve(lambda asked: sites[-1](asked)) as server:
        config = config_of(tmp_path, live(name, server), select="active")
        check_update(config, db, threads, lambda changed: sites.append(site_of(changed)))


def test_a_4chan_thread_that_counts_more_replies_is_a_gap(tmp_path):
    board = LIVE["4chan"][0](few_threads())

    def respond(asked):
        answer = board(asked)
        answer.body = answer.body.replace('"posts": [{', '"posts": [{"replies": 5, ')
        return answer

    with serve(respond) as server:
        assert "it counts 5, and 1 were" in said(harvested(tmp_path, live("4chan", server))[0])
