import gzip
import json
import logging
import random
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

import threadslice
from harvesters.reddit.id_search import id_range
from harvesters.reddit.things import base36, flattened
from tests.support import cli, reddit
from tests.support.arctic_shift import ArcticShift
from tests.support.one_source import estimated, harvested, said, texts
from tests.support.plain_threads import (
    DAY,
    END,
    START,
    generate,
    numbered,
    thread_at,
    wanted_texts,
)
from tests.support.reddit_api import KEYS, TOKEN, RedditApi
from tests.support.server import Answer, serve
from threadslice.config.job import load_job

pytestmark = pytest.mark.slow


def source(server, **keys):
    return {"type": "reddit", "subreddits": "gardens", "base_url": server.url} | keys


def big_thread():
    thread, chance = thread_at(START + DAY), random.Random(2)
    for n in range(35):
        thread.reply(START + DAY + n + 1, thread.posts[-1])
    for n in range(500):
        thread.reply(START + 2 * DAY + n, chance.choice([None, chance.choice(thread.posts)]))
    return numbered([thread_at(START - DAY), thread])


@pytest.mark.parametrize("select", ["started", "active", "posts"])
def test_the_three_routes_give_the_same_records(tmp_path, select):
    threads = generate(count=20)
    files = {"type": "reddit", "files": reddit.write_dumps(tmp_path, threads)}
    _, from_files = harvested(tmp_path, files, select=select)
    assert texts(from_files) == wanted_texts(threads, select)
    for api, keys in ((ArcticShift(threads), {}), (RedditApi(threads), KEYS)):
        with serve(api) as server:
            status, posts = harvested(tmp_path, source(server, **keys), select=select)
        assert status.state == "complete"
        assert posts == from_files


@pytest.mark.parametrize("inclusive", [False, True])
@pytest.mark.parametrize(("crowd", "auto"), [(250, 1000), (150, 100), (450, 100)])
def test_arctic_shift_with_a_crowded_second(tmp_path, inclusive, crowd, auto):
    threads = generate(crowd=crowd)
    with serve(ArcticShift(threads, inclusive, auto)) as server:
        status, posts = harvested(tmp_path, source(server), replies_until="2012-03-01")
    assert texts(posts) == wanted_texts(threads, replies_until=END + DAY)
    assert status.state == "complete"
    assert status.requests < 15


def test_arctic_shift_reports_a_second_that_it_cannot_list(tmp_path):
    threads = generate(count=0, crowd=300)
    for thread in threads:
        thread.opening.id *= 1000
    with serve(ArcticShift(threads, auto=100)) as server:
        status, _ = harvested(tmp_path, source(server), select="posts")
    assert status.gaps_by_reason == {"listing cap": 1}


@pytest.mark.parametrize("promised", [0, 535])
def test_arctic_shift_reads_a_large_thread_whatever_its_count_says(tmp_path, promised):
    api = ArcticShift(big_thread())
    api.things["posts"][1]["num_comments"] = promised
    with serve(api) as server:
        status, posts = harvested(tmp_path, source(server))
    assert texts(posts) == wanted_texts(big_thread())
    assert status.requests == (3 if promised else 8)


@pytest.mark.parametrize("status", [400, 422])
def test_arctic_shift_asks_for_less_when_a_query_times_out(tmp_path, status):
    api, timeout = ArcticShift(big_thread()), Answer('{"error": "Query timed out"}', status)
    with serve(
        lambda asked: timeout if int(asked.query.get("limit", 0)) > 25 else api(asked)
    ) as server:
        found, posts = harvested(tmp_path, source(server))
    assert (found.state, texts(posts)) == ("complete", wanted_texts(big_thread()))


def test_a_reset_given_as_a_time_is_not_taken_for_seconds(tmp_path):
    api = ArcticShift(generate(count=1))
    api.faults = [Answer("{}", 429, {"X-RateLimit-Reset": int(time.time())})]
    with serve(api) as server:
        assert harvested(tmp_path, source(server))[0].state == "complete"


def test_an_empty_listing_is_told(tmp_path):
    api, empty = RedditApi(generate()), json.dumps({"data": {"children": [], "after": None}})
    with serve(lambda asked: empty if "/new" in asked.path else api(asked)) as server:
        assert "lists only 0 posts" in said(harvested(tmp_path, source(server, **KEYS))[0])


def test_arctic_shift_waits_out_its_errors(tmp_path, shared):
    samples = shared / "samples/reddit-archives"
    api = ArcticShift([])
    api.things["posts"] = json.loads(
        (samples / "pushshift_api_submission_search_2021.json").read_bytes()
    )["data"][::-1]
    api.faults = [
        Answer((samples / "arctic_shift_error_422.json").read_bytes(), 422),
        Answer("{}", 429, {"X-RateLimit-Reset": 1}),
    ]
    with serve(api) as server:
        entry, window = source(server, subreddits="science"), {"from": "2020-11", "to": "2020-11"}
        status, _ = harvested(tmp_path, entry, window=window, select="posts")
    assert (status.state, status.threads) == ("complete", 99)  # One is of another subreddit.
    assert server.asked[2].at - server.asked[1].at >= 1


@pytest.mark.parametrize(("api", "keys"), [(ArcticShift, {}), (RedditApi, KEYS)])
def test_unknown_subreddit_is_named(tmp_path, api, keys):
    with serve(api(generate())) as server:
        status, _ = harvested(tmp_path, source(server, subreddits="gradens", **keys))
    assert "r/gradens" in status.error


@pytest.mark.parametrize(("api", "keys"), [(ArcticShift, {}), (RedditApi, KEYS)])
def test_estimates(tmp_path, api, keys):
    with serve(api(generate())) as server:
        estimate = estimated(tmp_path, source(server, **keys))
        assert len(server.asked) == 2
        status, _ = harvested(tmp_path, source(server, **keys))
    assert (estimate.threads, estimate.requests) == (status.threads, status.requests)


def test_every_stub_is_resolved_and_no_key_is_stored(tmp_path):
    with serve(RedditApi(big_thread(), comments_per_tree=30)) as server:
        status, posts = harvested(tmp_path, source(server, **KEYS))
    assert texts(posts) == wanted_texts(big_thread())
    assert max(post["depth"] for post in posts) >= 35
    assert status.state == "complete"
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("snapshot.db"))
    stored += b"".join(gzip.decompress(path.read_bytes()) for path in tmp_path.rglob("*.warc.gz"))
    assert b"morechildren" in stored
    assert not any(secret.encode() in stored for secret in (TOKEN, *KEYS.values()))


class Recorded(RedditApi):
    """Answers a call for more children with every recorded reply that has one of them."""

    def __init__(self, folder):
        super().__init__([])
        self.replies = {path.stem: json.loads(path.read_bytes()) for path in folder.iterdir()}
        self.submissions = [self.replies["00_comments"][0]["data"]["children"][0]["data"]]

    def answer(self, path, query):
        if path[0] == "comments":
            end = f"continue_{path[3]}" if path[2:] else "00_comments"
            return json.dumps(next(r for name, r in self.replies.items() if name.endswith(end)))
        if path[-1] != "morechildren":
            return super().answer(path, query)
        ids, things = set(query["children"].split(",")), []
        for reply in (reply for name, reply in self.replies.items() if "more" in name):
            recorded = reply["json"]["data"]["things"]
            things += recorded if ids & {c["id"] for c in flattened(recorded)[0]} else []
        return json.dumps({"json": {"errors": [], "data": {"things": things}}})


@pytest.mark.parametrize(
    ("folder", "comments"), [("complete_2016", 541), ("limit10_nested_stubs_2017", 536)]
)
def test_recorded_trees(tmp_path, shared, folder, comments):
    with serve(Recorded(shared / f"samples/reddit/thread_3hahrw_{folder}")) as server:
        entry = source(server, subreddits="funny", **KEYS)
        status, posts = harvested(tmp_path, entry, window={"from": "2015-08", "to": "2015-08"})
    assert (status.state, len(posts)) == ("complete", 1 + comments)
    assert {post["parent_id"] for post in posts[1:]} <= {post["id"] for post in posts}
    assert any(post["deleted"] for post in posts)


def past_the_cap():
    later = [thread_at(END + 50 * DAY + n) for n in range(400)]
    others = [thread_at(START - 60 * DAY + n * 2500, forum="other") for n in range(5000)]
    return numbered(generate(count=20) + later + others)


def test_search_by_id_shows_its_cost_first(tmp_path, caplog):
    threads, api = past_the_cap(), RedditApi(past_the_cap(), cap=300)
    api.faults = [Answer("", 429, {"x-ratelimit-reset": 1}), Answer("", 503)]
    with serve(api) as server, caplog.at_level(logging.INFO, "threadslice"):
        status, posts = harvested(tmp_path, source(server, **KEYS))
        assert "search through" in estimated(tmp_path, source(server, **KEYS)).notes[0]
    assert texts(posts) == wanted_texts([t for t in threads if t.forum == "gardens"])
    assert status.state == "complete"
    assert "search through" in said(status)
    assert sum("/info" in asked.path for asked in server.asked) < 45


def test_a_search_that_costs_too_much_is_a_gap(tmp_path):
    with serve(RedditApi(past_the_cap(), cap=300)) as server:
        status, _ = harvested(tmp_path, source(server, max_id_requests=2, **KEYS))
    assert status.gaps_by_reason == {"listing cap": 1}
    assert "max_id_requests" in said(status)


@given(st.integers(10**4, 10**9), st.integers(1, 10**6), st.integers(1, 10**9))
def test_the_id_range_holds_the_window_despite_holes_and_late_dates(start, length, later):
    def probe(numbers):
        calls.append(numbers)
        found = [n for n in numbers if hash((n, 1)) % 10]
        return [{"id": base36(n), "created_utc": n + (n % 97 == 0) * 10**6} for n in found]

    calls = []
    ids = id_range(probe, start, start + length, start + length + later)
    assert ids.start <= start
    assert start + length <= ids.stop <= start + length + 1000
    assert len(calls) <= 16


def test_keys_that_are_missing_or_refused(tmp_path):
    with serve(RedditApi(generate())) as server:
        status, _ = harvested(tmp_path, source(server, **KEYS | {"client_secret": "wrong"}))
        with pytest.raises(threadslice.UsageError, match=r"needs client_secret.*prefs/apps"):
            harvested(tmp_path, source(server, client_id="x"))
    assert "client_secret" in status.error
    assert "prefs/apps" in status.error


def test_short_targets(tmp_path):
    [settings] = load_job(["reddit:r/Science+AskHistorians"], all_dates=True).sources
    assert (settings.route, settings.subreddits) == ("arctic-shift", ["askhistorians", "science"])
    run = cli("harvest", "reddit:", "--all-dates", cwd=tmp_path)
    assert (run.returncode, "no subreddit" in run.stderr) == (2, True)
