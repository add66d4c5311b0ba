import gzip
import json
from io import BytesIO
from urllib.parse import urlencode

import pytest
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from tests.support.nyt import KEY, Times, comments_reply, url_of, write_replies
from tests.support.one_source import estimated, harvested, said, texts
from tests.support.plain_threads import START, generate, numbered, thread_at, wanted_texts
from tests.support.server import Answer, serve

pytestmark = pytest.mark.slow

busy = thread_at(START + 5)
top = busy.reply(START + 6)
for _ in range(60):
    busy.reply(START + 7)
    busy.reply(START + 8, top)
THREADS = numbered([*generate(), busy])


def api(server, **keys):
    return {"type": "nyt", "api_key": KEY, "base_url": server.url} | keys


@pytest.mark.parametrize("select", ["started", "active", "posts"])
def test_a_server_and_saved_replies_give_the_same_slice(tmp_path, select):
    with serve(Times(THREADS)) as server:
        status, posts = harvested(tmp_path, api(server), select=select)
    assert (status.state, texts(posts)) == ("complete", wanted_texts(THREADS, select))
    files = {"type": "nyt", "files": [write_replies(tmp_path, THREADS)]}
    status, saved = harvested(tmp_path, files, select=select)
    assert (status.state, saved) == ("complete", posts)
    assert not any(KEY.encode() in gzip.decompress(p.read_bytes()) for p in tmp_path.rglob("*.gz"))


def test_without_comments_articles_are_kept_and_few_calls_are_wasted(tmp_path):
    with serve(Times(THREADS, has_comments=False)) as server:
        status, posts = harvested(tmp_path, api(server))
    assert len(posts) == status.threads > 10
    assert "no supported API for comments" in said(status)
    assert status.requests == 12


def test_articles_from_the_api_and_comments_from_a_warc(tmp_path):
    query = urlencode(
        {"api-key": "their-key", "url": url_of(busy).replace("https", "http") + "?hp"}
    )
    url = f"https://api.nytimes.com/svc/community/v3/user-content/url.json?{query}"
    body = f"NYTD.comments({json.dumps(comments_reply(busy))});".encode()
    with (path := tmp_path / "saved.warc.gz").open("wb") as file:
        writer, head = WARCWriter(file), StatusAndHeaders("200 OK", [], protocol="HTTP/1.1")
        record = writer.create_warc_record(
            url, "response", BytesIO(body), len(body), http_headers=head
        )
        writer.write_record(record)
    with serve(Times(THREADS)) as server:
        status, posts = harvested(tmp_path, api(server, files=[path]))
    assert sum(post["thread_url"] == url_of(busy) for post in posts) == 1 + 25 + 3
    assert "it counts 121, and 28 were found" in said(status)
    assert status.requests == 2
    assert b"their-key" not in next(tmp_path.rglob("snapshot.db")).read_bytes()


def test_a_spent_quota_waits_and_keeps_its_place(tmp_path):
    with serve(Times(THREADS, faults={4: Answer("", 429, {"Retry-After": 1})})) as server:
        status, posts = harvested(tmp_path, api(server))
    assert (status.state, texts(posts)) == ("complete", wanted_texts(THREADS))
    assert server.asked[4].at - server.asked[3].at >= 1


def test_a_month_that_lists_fewer_articles_than_it_counts(tmp_path):
    short = json.dumps({"response": {"meta": {"hits": 9}, "docs": []}})
    with serve(Times([], faults={1: short})) as server:
        assert "counts 9 articles, and lists 0" in said(harvested(tmp_path, api(server))[0])


def test_a_short_page_does_not_shift_the_offsets(tmp_path):
    thread = thread_at(START + 86400)
    for second in range(1, 41):
        thread.reply(thread.opening.at + second)
    page = comments_reply(*numbered([thread]))
    del page["results"]["comments"][0]
    with serve(Times([thread], faults={3: json.dumps(page)})) as server:
        status, _ = harvested(tmp_path, api(server))
    assert (status.posts, list(status.gaps_by_reason)) == (41, [])


def test_a_refused_key_says_where_to_get_one(tmp_path):
    with serve(Times(THREADS)) as server:
        status, _ = harvested(tmp_path, api(server, api_key="wrong"))
    assert "`api_key`" in status.error
    assert "developer.nytimes.com" in status.error


def test_plan_keeps_to_five_calls_a_minute(tmp_path):
    estimate = estimated(tmp_path, {"type": "nyt", "api_key": KEY})
    assert (estimate.requests, estimate.seconds, estimate.posts) == (2, 24, None)


def test_the_samples(tmp_path, shared):
    source = {"type": "nyt", "files": [shared / "samples/nyt"]}
    status, posts = harvested(tmp_path, source, all_dates=True)
    assert sorted(post["created_at"][:4] for post in posts) == ["2008", "2012", "2016"]
    assert "it counts 138, and 1" in said(status)
    assert "it counts 4,121, and 1" in said(status)


def test_a_reply_that_went_through_a_table(tmp_path):
    top = {"commentID": 7.0, "parentID": float("nan"), "createDate": float(START)}
    reply = {"commentID": 8, "parentID": 7.0, "createDate": START + 1}
    saved = json.dumps({"results": {"comments": [top, reply]}})
    (path := tmp_path / "article.json").write_text(saved, encoding="utf-8")
    _, posts = harvested(tmp_path, {"type": "nyt", "files": [path]})
    assert [(post["id"], post["parent_id"]) for post in posts] == [("7", None), ("8", "7")]


def test_an_unknown_layout_names_the_file_and_the_known_ones(tmp_path):
    (path := tmp_path / "other.json").write_text('{"articles": []}', encoding="utf-8")
    status, _ = harvested(tmp_path, {"type": "nyt", "files": [path]})
    assert "other.json line 1: unknown layout" in said(status)
    assert "response.docs" in said(status)
