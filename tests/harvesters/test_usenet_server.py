import gzip
import random

import pytest

import threadslice
from harvesters.usenet import server as route
from tests.support import cli, exported
from tests.support.inn import PASSWORD, USER, inn  # noqa: F401
from tests.support.old_news_server import old_news_server
from tests.support.one_source import config_of, estimated, harvested, said, texts
from tests.support.plain_threads import DAY, END, START, generate, wanted_texts
from tests.support.usenet import article, articles, write_articles

pytestmark = pytest.mark.slow

THREADS = generate(crowd=130)
MESSAGES = list(articles(THREADS))


@pytest.fixture(scope="module")
def news(inn):  # noqa: F811
    inn.load("test.gardens", random.Random(1).sample(MESSAGES, len(MESSAGES)))
    return inn


def at(news, port=None, groups="test.gardens", **keys):
    server = f"127.0.0.1:{port or news.port}"
    return {
        "type": "usenet",
        "server": server,
        "groups": groups,
        "ca_file": news.certificate,
    } | keys


def all_written(folder):
    files = [path for path in folder.rglob("*") if "snapshot" in str(path) and path.is_file()]
    return b"".join(
        (gzip.decompress if p.suffix == ".gz" else bytes)(p.read_bytes()) for p in files
    )


@pytest.mark.parametrize("select", ["started", "active", "posts"])
def test_a_server_gives_the_same_records_as_files(tmp_path, news, select, monkeypatch):
    monkeypatch.setattr(route, "ROWS_PER_REQUEST", 70)
    status, posts = harvested(tmp_path, at(news), select=select)
    assert (status.state, texts(posts)) == ("complete", wanted_texts(THREADS, select))
    files = {"type": "usenet", "files": [write_articles(tmp_path, MESSAGES)]}
    assert posts == harvested(tmp_path, files, select=select)[1]
    assert status.requests < 12


@pytest.mark.parametrize("tls", ["required", "auto"])
def test_login_over_tls(tmp_path, news, tls):
    port = news.tls_port if tls == "required" else news.starttls_port
    status, posts = harvested(tmp_path, at(news, port, tls=tls, username=USER, password=PASSWORD))
    assert (status.state, texts(posts)) == ("complete", wanted_texts(THREADS))
    assert PASSWORD.encode() not in all_written(tmp_path)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"ca_file": None}, "is not trusted"),
        ({"password": "wrong"}, "check the settings `username` and `password`"),
        ({"username": None, "password": None}, "wants a login"),
        ({"groups": "test.absent"}, "has no group test.absent"),
        ({"groups": "absent.*"}, "has no group absent.*"),
    ],
)
def test_refusals_say_what_to_do(tmp_path, news, keys, words):
    source = at(news, news.tls_port, tls=True, username=USER, password=PASSWORD) | keys
    status, posts = harvested(tmp_path, source)
    assert words in status.error
    assert not posts


def test_a_certificate_for_another_name_is_refused(tmp_path, news):
    source = at(news, tls=True, server=f"localhost:{news.tls_port}")
    assert "mismatch" in harvested(tmp_path, source)[0].error


def test_crossposts_opt_outs_and_retention(tmp_path, news):
    late, both = START + 20 * DAY, "cross.a,cross.b"
    long_references = [f"<{'x' * 60}{n}@x>\n" for n in range(60)] + ["<c1@x>"]
    news.load("cross.b", [])
    messages = [
        article("<c1@x>", late, ".dot\n..dots", groups=both, NNTP_Posting_Host="192.0.2.9"),
        article("<c2@x>", late, "secret", groups=both, Subject="secret", X_No_Archive="yes"),
        article("<c3@x>", late + 1, "long", long_references, "cross.b"),
        article("<c4@x>", late, "cancelled", groups="cross.a"),
    ]
    news.load("cross.a", messages)
    news.control("cancel", "<c4@x>")
    status, posts = harvested(tmp_path, at(news, groups="cross.*"))
    assert [post["text"] for post in posts] == [".dot\n..dots", "long"]
    assert "the server holds nothing before 2012-02-21" in said(status)
    written = all_written(tmp_path)
    assert written.count(b"Message-ID: <c1@x>") == 1
    assert b"secret" not in written
    assert b"192.0.2.9" not in written


def test_plan_counts_the_window(tmp_path, news):
    estimate = estimated(tmp_path, at(news))
    assert estimate.posts == sum(START <= p.at < END for t in THREADS for p in t.posts)
    assert estimate.requests == harvested(tmp_path, at(news))[0].requests


def test_a_short_target_on_a_server_that_knows_only_xover(tmp_path, db):
    with old_news_server(dict(enumerate(MESSAGES, 1))) as server:
        target = f"news://{server.source['server']}/test.gardens"
        flags = ["--from", "2012-02", "--to", "2012-02", "--delay", 0.05, "--db", db]
        assert cli("harvest", target, *flags).returncode == 0
        asked = len(server.asked)
        assert cli("harvest", target, *flags).returncode == 0
    assert texts(exported(db)) == wanted_texts(THREADS)
    assert len(server.asked) == asked
    assert server.asked.count("MODE READER") == 1


def test_a_password_is_never_sent_in_the_clear(tmp_path):
    with old_news_server({1: MESSAGES[0]}) as server:
        status, _ = harvested(tmp_path, server.source | {"username": USER, "password": PASSWORD})
    assert "offers no TLS" in status.error
    assert not any("AUTHINFO" in command for command in server.asked)


def test_sparse_numbers_odd_dates_and_a_vanished_article(tmp_path, monkeypatch):
    monkeypatch.setattr(route, "ROWS_PER_REQUEST", 50)
    held = {
        1: article("<a@x>", "never", "stamped", NNTP_Posting_Date="1 Feb 2012 00:00:00 GMT"),
        2: article("<b@x>", START, "vanishes"),
    } | dict(enumerate(MESSAGES, 10**6))
    with old_news_server(held, lambda command: command == "ARTICLE 2" and b"423 gone\n") as server:
        status, posts = harvested(tmp_path, server.source)
    assert texts(posts) == sorted([*wanted_texts(THREADS), "stamped"])
    assert [(gap["reason"], gap["url"]) for gap in status.gap_list] == [("not found", "news:b@x")]


@pytest.mark.parametrize("verb", ["XOVER", "ARTICLE"])
def test_after_a_server_hangs_up_the_next_run_finishes(tmp_path, db, verb):
    with old_news_server(dict(enumerate(MESSAGES, 1)), lambda c: verb in c and "hang up") as server:
        config = config_of(tmp_path, server.source, retries=0)
        assert not threadslice.harvest(config=config).complete
        server.fault = lambda _: None
        assert threadslice.harvest(config=config).complete
    assert texts(exported(db)) == wanted_texts(THREADS)
