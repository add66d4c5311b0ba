import gzip
import json

import pytest

import threadslice
from tests.support import cli, exported
from tests.support.disqus import (
    FORUM,
    IP,
    KEY,
    MAIL,
    MAIL_HASH,
    Disqus,
    error,
    export_lines,
    quota_spent,
    write_export,
)
from tests.support.one_source import config_of, estimated, harvested, said, texts
from tests.support.plain_threads import START, generate, numbered, thread_at, wanted_texts
from tests.support.server import Answer, serve

busy = thread_at(START + 5)
for _ in range(230):
    busy.reply(START + 6)
THREADS = numbered([*generate(crowd=130), busy])
XML = "".join(export_lines(THREADS))


def api(server, **keys):
    return {"type": "disqus", "forum": FORUM, "api_key": KEY, "base_url": server.url} | keys


def of(path, **keys):
    return {"type": "disqus", "files": [path]} | keys


def wanted(select):
    """No comment opens a thread, so `posts` adds none from before the window."""
    early = {p.text for thread in THREADS for p in thread.posts if p.at < START}
    return [
        text for text in wanted_texts(THREADS, select) if select != "posts" or text not in early
    ]


def without_meta(posts):
    """The export has no votes and no counts."""
    return [post | {"meta": None, "thread_meta": None} for post in posts]


@pytest.mark.parametrize("select", ["started", "active", "posts"])
def test_the_api_and_the_export_give_the_same_slice(tmp_path, select):
    with serve(Disqus(THREADS, inclusive=select == "active")) as server:
        status, posts = harvested(tmp_path, api(server), select=select)
    assert (status.state, texts(posts)) == ("complete", wanted(select))
    assert status.requests < 30
    assert all(post["thread_url"].startswith("https://blog.example/") for post in posts)
    status, saved = harvested(tmp_path, of(write_export(tmp_path, THREADS)), select=select)
    assert (status.state, without_meta(saved)) == ("complete", without_meta(posts))
    for path in [*tmp_path.rglob("snapshot.db*"), *tmp_path.rglob("*.warc.gz")]:
        content = (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes())
        assert not [each for each in (KEY, MAIL, MAIL_HASH, IP) if each.encode() in content]


@pytest.mark.parametrize(("select", "lacks"), [("started", "several"), ("active", "relates")])
def test_what_the_docs_leave_open_loses_nothing(tmp_path, select, lacks):
    with serve(Disqus(THREADS, **{lacks: False})) as server:
        status, posts = harvested(tmp_path, api(server), select=select)
    assert (status.state, texts(posts)) == ("complete", wanted(select))


def test_a_spent_quota_waits_and_keeps_its_place(tmp_path):
    faults = {2: quota_spent(0), 4: error(15, "Internal error", 500)}
    with serve(Disqus(THREADS, faults=faults)) as server:
        status, posts = harvested(tmp_path, api(server))
    assert (status.state, texts(posts)) == ("complete", wanted("started"))
    assert server.asked[2].at - server.asked[1].at >= 1


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"api_key": None}, "Set `api_secret`"),
        ({"api_key": "wrong"}, "https://disqus.com/api/applications/"),
        ({"forum": "absent"}, "no forum 'absent'"),
    ],
)
def test_refusals_say_what_to_do(tmp_path, keys, words):
    with serve(Disqus(THREADS)) as server:
        assert words in harvested(tmp_path, api(server, **keys))[0].error


def test_a_short_target_names_its_variable(db, monkeypatch):
    monkeypatch.delenv("DISQUS_KEY", raising=False)
    run = cli("harvest", "disqus:MyBlog", "--all-dates", "--db", db)
    assert run.returncode == 1
    assert "DISQUS_KEY" in run.stdout + run.stderr


def test_a_stuck_cursor_and_a_short_thread_are_gaps(tmp_path):
    disqus = Disqus([busy])
    disqus.threads[0]["posts"] += 1
    with serve(disqus) as server:
        assert "counts 232, and 231" in said(harvested(tmp_path, api(server))[0])
    stuck = json.dumps({"code": 0, "cursor": {"hasNext": True, "next": "1:0:0"}, "response": []})
    with serve(lambda _: stuck) as server:
        assert "gives no next page" in said(harvested(tmp_path, api(server))[0])


def test_an_outage_is_made_good_by_the_next_run(tmp_path, db):
    with serve(Disqus(THREADS, faults={2: Answer("down", 503), 9: Answer("{", 200)})) as server:
        config = config_of(tmp_path, api(server), retries=0)
        assert not threadslice.harvest(config=config).complete
        threadslice.harvest(config=config)
        assert threadslice.harvest(config=config).complete
    assert texts(exported(db)) == wanted("started")


def test_plan(tmp_path):
    with serve(Disqus(THREADS)) as server:
        estimate = estimated(tmp_path, api(server))
    assert (estimate.posts, len(server.asked)) == (len(wanted("started")), 2)


@pytest.mark.parametrize(
    ("name", "count", "replies", "deleted"),
    [
        ("forums_listPosts_2011", 25, 4, 0),
        ("posts_list_2011", 7, 2, 0),
        ("threads_listPosts_2011", 2, 1, 0),
        ("posts_list_2016", 7, 0, 7),
    ],
)
def test_recorded_replies(tmp_path, shared, name, count, replies, deleted):
    def replay(asked):
        if "posts/list" in asked.path:
            return (shared / f"samples/disqus/{name}.json").read_bytes()
        lists = [json.loads(path.read_bytes()) for path in shared.glob("samples/disqus/*.json")]
        items = [item for each in lists if not each["code"] for item in each["response"]]
        # The recordings lack some of the comments' threads.
        filled = [item | {"id": item["thread"]} for item in items if "thread" in item]
        return json.dumps({"code": 0, "response": filled + [i for i in items if "title" in i]})

    with serve(replay) as server:
        _, posts = harvested(tmp_path, api(server), select="posts", all_dates=True)
    assert len(posts) == count
    assert sum(bool(post["parent_id"]) for post in posts) == replies
    assert sum(post["deleted"] for post in posts) == deleted


@pytest.mark.parametrize(("select", "counts"), [("started", (18, 90)), ("posts", (14, 56))])
def test_the_sample_export(tmp_path, shared, select, counts):
    source = of(shared / "samples/disqus/export_evanlin1007_2021.xml")
    year = {"from": "2016-01-01", "to": "2016-12-31"}
    status, posts = harvested(tmp_path, source, window=year, select=select)
    assert (status.state, status.threads, status.posts) == ("complete", *counts)
    if select == "started":
        facts = [(p["deleted"], p["meta"]["isSpam"], bool(p["parent_id"])) for p in posts]
        assert list(map(sum, zip(*facts, strict=True))) == [8, 5, 43]


_FIRST = f"post {busy.opening.id} &amp; more"


@pytest.mark.parametrize(
    ("content", "words", "lost"),
    [
        (XML.replace(_FIRST, _FIRST + "\x0b\x08"), "", 0),
        (XML.replace(_FIRST, "]]><oops"), "malformed XML", 1),
        (XML.replace(_FIRST, "]]>&secret;<![CDATA["), "secret", 1),
        (XML[:-30], "the file is cut off", 1),
        (
            XML.replace(f'<thread dsq:id="{busy.opening.id + 10**9}"/>', '<thread dsq:id="7"/>'),
            "231 places",
            231,
        ),
        (XML.replace("<disqus", '<!DOCTYPE d [<!ENTITY a "b">]><disqus'), "DOCTYPE", None),
        ("<rss><thread/></rss>", "no Disqus export", None),
        ('{"code": 0}', "no Disqus export", None),
    ],
    ids=["controls", "malformed", "entity", "cut", "orphans", "doctype", "other xml", "json"],
)
def test_bad_exports_are_named_and_the_rest_is_kept(tmp_path, content, words, lost):
    (path := tmp_path / "bad.xml.gz").write_bytes(gzip.compress(content.encode()))
    status, posts = harvested(tmp_path, of(path), all_dates=True)
    assert words in said(status)
    assert ("bad.xml.gz line" in said(status) or "places" in said(status)) == bool(words)
    assert len(posts) == (0 if lost is None else XML.count("<post ") - lost)


def test_an_export_of_another_forum_or_time(tmp_path):
    path = write_export(tmp_path, THREADS)
    assert "is of gardens, not other" in harvested(tmp_path, of(path, forum="other"))[0].error
    status, _ = harvested(tmp_path, of(path), window={"from": "2013-01", "to": "2013-02"})
    assert "window not covered" in said(status)
