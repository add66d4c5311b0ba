"""The four list archives, each given only by its address."""

import gzip
import random
import re
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime
from functools import partial

import pytest

import threadslice
from harvesters.mail.pipermail_files import period_of
from tests.support import exported, list_servers
from tests.support.one_source import config_of, estimated, harvested, said, texts
from tests.support.plain_threads import DAY, END, START, generate, numbered, thread_at, wanted_texts
from tests.support.server import Answer, serve

pytestmark = pytest.mark.slow
THREADS = generate(count=6)
INDEX_PAGES = {
    list_servers.Pipermail: "mailman/listinfo",
    list_servers.HyperKitty: "archives/",
    list_servers.PublicInbox: "",
    list_servers.PonyMail: "",
}
SIMULATORS = [*INDEX_PAGES, list_servers.HyperKittyApi]
CHALLENGE = Answer("<title>Making sure you're not a bot!</title>")


def harvest(url, db, **more):
    job = {"start": "2012-02", "end": "2012-02", "delay": 0, "db": db} | more
    return threadslice.harvest(url, **job).sources[0]


def source_at(url, **keys):
    return {"type": "forum", "url": url, "retries": 0} | keys


@pytest.mark.parametrize("simulator", INDEX_PAGES)
def test_an_index_page_offers_its_lists_as_forums(tmp_path, simulator):
    site = simulator(THREADS)
    site.lists["glazes"] = list_servers.mails(numbered([thread_at(START)], 30_000_000))
    with serve(site) as server:
        source = source_at(server.url + INDEX_PAGES[simulator])
        status, posts = harvested(tmp_path, source)
        assert status.state == "complete", said(status)
        assert texts(posts) == [*wanted_texts(THREADS), "post 30000000 & more"]
        [name] = {post["forum"] for post in posts if post["id"] == "<30000000@news.example>"}
        assert name.startswith("glazes")
        assert len(harvested(tmp_path, source | {"include_forums": [name]})[1]) == 1
        in_window = sum(START <= post.at < END for thread in THREADS for post in thread.posts)
        assert estimated(tmp_path, source).posts == in_window + 1


@pytest.mark.parametrize("simulator", SIMULATORS)
def test_an_update_finds_a_new_reply_without_reading_old_volumes(db, simulator):
    threads = numbered([thread_at(START + day * DAY) for day in (-40, 3, 70)])
    site = simulator(threads)
    with serve(site) as server:
        harvest(server.url + site.path, db)
        threads[1].reply(int(time.time()) - 60)
        site.lists["kilns"] = list_servers.mails(numbered(threads))
        server.asked.clear()
        status = harvest(server.url + site.path, db, update=True)
    assert status.state == "complete", said(status)
    assert texts(exported(db)) == wanted_texts(threads)
    assert not [each.path for each in server.asked if re.search("2012-?(02|Feb)", each.path)]


@pytest.mark.parametrize("simulator", INDEX_PAGES)
def test_an_update_after_the_window_finds_replies_to_its_first_threads(db, simulator):
    threads = numbered([thread_at(START + day * DAY) for day in (-20, 20)])
    site = simulator(threads)
    with serve(site) as server:
        again = partial(harvest, server.url + site.path, db, start="2012-01")
        again()
        with closing(sqlite3.connect(db)) as snapshot, snapshot:
            snapshot.execute("UPDATE sources SET began_at = ?", [END + 3600])  # Just after it.
        threads[0].reply(END + 20 * DAY)
        site.lists["kilns"] = list_servers.mails(numbered(threads))
        assert again(update=True).state == "complete"
    assert len(exported(db)) == 3


@pytest.mark.parametrize("select", ["started", "posts"])
@pytest.mark.parametrize("year", [1970, 1980, 2090])
@pytest.mark.parametrize("simulator", [list_servers.PublicInbox, list_servers.PonyMail])
def test_mail_filed_under_an_absurd_date_is_found_and_dated(tmp_path, simulator, year, select):
    site = simulator(numbered([thread_at(START + DAY), thread_at(START + 9 * DAY)]))
    mails = site.lists["kilns"]
    mails[1] = mails[1].misdated(datetime(year, 1, 5, tzinfo=UTC))
    with serve(site) as server:
        status, posts = harvested(tmp_path, source_at(server.url + site.path), select=select)
    dates = sorted(post["created_at"][:10] for post in posts)
    assert (status.state, dates) == ("complete", ["2012-02-02", "2012-02-10"]), said(status)


@pytest.mark.parametrize("lacks", ["searches_receipt", "has_thread_ids"])
def test_an_old_public_inbox_gives_the_slice(tmp_path, lacks):
    site = list_servers.PublicInbox(THREADS)
    setattr(site, lacks, False)
    with serve(site) as server:
        status, posts = harvested(tmp_path, source_at(server.url + site.path))
    assert (status.state, texts(posts)) == ("complete", wanted_texts(THREADS)), said(status)


def test_pony_mail_has_a_last_month_that_its_own_zone_has_not_reached(tmp_path):
    site = list_servers.PonyMail(numbered([thread_at(START - 9 * DAY), thread_at(START + 60)]))
    with serve(site) as server:
        status, posts = harvested(tmp_path, source_at(server.url + site.path))
    assert (status.state, len(posts)) == ("complete", 1)


def test_senders_that_a_list_rewrote_stay_apart_in_hyperkittys_api(tmp_path):
    class Rewriting(list_servers.HyperKittyApi):
        def row(self, mail):
            sender = {"address": "kilns (a) lists.example"}
            return super().row(mail) | {"sender": sender, "sender_name": f"{mail.author} via Pots"}

    thread = thread_at(START)
    thread.reply(START + 9)
    with serve(site := Rewriting(numbered([thread]))) as server:
        _, posts = harvested(tmp_path, source_at(server.url + site.path))
    assert [post["author"] for post in posts] == ["ada", "ben"]
    assert len({post["author_id"] for post in posts}) == 2


def four_years(attributions):
    """A monthly list, and in the window a reply to each of its first threads, with these words."""
    threads = [thread_at(START + month * 30 * DAY) for month in range(-24, 24)]
    replies = [thread.reply(START + DAY) for thread in threads[: len(attributions)]]
    site = list_servers.Pipermail(threads := numbered(threads))
    pairs = zip(replies, attributions, strict=True)
    quotes = {f"<{reply.id}@news.example>": words for reply, words in pairs}
    site.lists["kilns"] = [
        mail._replace(raw=mail.raw + f"\n{quotes.get(mail.id, '')}\n".encode())
        for mail in site.lists["kilns"]
    ]
    return site, [thread.opening.text for thread in threads[: len(attributions)]]


def openings(db):
    return {post["text"] for post in exported(db) if post["opening"]}


def test_four_months_of_posts_take_at_most_twenty_requests(db):
    site, old = four_years(
        [
            "On Thu, Feb 11, 2010 at 9:39 AM, Ada <ada at people.example>\nwrote:\n> Leeks",
            "Ada wrote on 03/13/10 15:30:\n\n> Leeks",
            "-----Original Message-----\nSent: Monday, April 12, 2010 9:00 AM",
        ]
    )
    with serve(site) as server:
        again = partial(harvest, server.url + site.path, db, end="2012-05", select="posts")
        [gap] = again().gap_list
        assert gap["reason"] == "start not found"
        assert len(server.asked) <= 20
        assert openings(db) & set(old) == set(old[1:])
        server.asked.clear()
        assert again(thorough=True).state == "complete"
        assert len(server.asked) <= 3
    assert openings(db) >= set(old)


def test_a_start_that_an_unread_volume_may_hold_is_a_gap_that_thorough_closes(db):
    site, [old] = four_years(["Ada wrote:\n> Leeks"])
    with serve(site) as server:
        again = partial(harvest, server.url + site.path, db, end="2012-05", select="posts")
        status = again()
        assert (status.state, old in openings(db)) == ("gaps", False)
        assert again(thorough=True).state == "complete"
    assert old in openings(db)


def test_a_mirrored_folder_is_a_target_and_holds_its_attachments(tmp_path, db):
    site, folder = list_servers.Pipermail(THREADS), tmp_path / "pipermail/kilns"
    kept_apart = "attachments/20120201/0a1b2c3d/attachment.pdf"
    first = next(m for m in site.lists["kilns"] if m.at.timestamp() == START and not m.parent)
    notice = list_servers.scrubbed(f"http://lists.example/pipermail/kilns/{kept_apart}")
    site.lists["kilns"][site.lists["kilns"].index(first)] = first._replace(raw=first.raw + notice)
    saved = {"index.html": b"<html>Kilns</html>", kept_apart: b"%PDF-1.4"}
    for name, mails in site.volumes("kilns").items():
        saved[f"{name}.txt"] = list_servers.mbox_of(mails)
        saved[f"{name}.txt.gz"] = list_servers.packed(mails).body
        saved[f"{name}/date.html"] = saved[f"{name}/000001.html"] = b"<html>Leeks</html>"
    for name, content in saved.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    status = harvest(str(folder.parent), db, media="attachments")
    assert (status.state, status.files, status.missing_files) == ("complete", 1, {}), said(status)
    assert texts(exported(db)) == wanted_texts(THREADS)
    assert {post["forum"] for post in exported(db)} == {"kilns"}


def test_a_reply_to_a_thread_of_years_ago_does_not_begin_one(db):
    threads = [thread_at(START + month * 30 * DAY) for month in range(-14, 1)]
    threads[0].reply(START + DAY)
    site = list_servers.PublicInbox(numbered(threads))
    site.has_thread_ids = False
    with serve(site) as server:
        assert harvest(server.url + site.path, db).state == "complete"
    assert texts(exported(db)) == wanted_texts(threads)


def cut_off(answer):
    """The connection closes before the promised bytes have come."""
    body = answer.body[: len(answer.body) // 2]
    return Answer(body, headers={"Content-Length": len(answer.body), "Connection": "close"})


FEBRUARY = re.compile(r"2012-February\.txt|start=2012-01-31|dt:20120131|d=2012-02|/thread/")
FAULTS = [
    (cut_off, "cut off"),
    (lambda _: CHALLENGE, "bot challenge"),
    (lambda _: Answer("", 403), "HTTP 403"),
]
SPOILT_MBOXES = [
    (lambda answer: Answer(answer.body[:-30]), "cut off"),
    (lambda answer: Answer(gzip.decompress(answer.body)[:-9]), "cut off"),
    (lambda _: "<html>Log in</html>", "web page"),
]


@pytest.mark.parametrize(
    ("simulator", "spoil", "cause"),
    [
        *((each, *fault) for each in SIMULATORS for fault in FAULTS),
        *((list_servers.HyperKitty, *fault) for fault in SPOILT_MBOXES),
    ],
)
def test_a_spoilt_volume_is_a_gap_that_the_next_run_repairs(tmp_path, db, simulator, spoil, cause):
    site, is_spoilt = simulator(THREADS), True

    def respond(asked):
        answer = site(asked)
        answer = Answer(answer) if isinstance(answer, bytes) else answer
        return spoil(answer) if is_spoilt and FEBRUARY.search(asked.path) else answer

    with serve(respond) as server:
        config = config_of(tmp_path, source_at(server.url + site.path), select="active")
        [status] = threadslice.harvest(config=config).sources
        assert (status.state, cause in said(status)) == ("gaps", True), said(status)
        assert all(text.endswith("& more") for text in texts(exported(db)))
        is_spoilt = False
        [status] = threadslice.harvest(config=config).sources
        _, clean = harvested(tmp_path, source_at(server.url + site.path), select="active")
    assert status.state == "complete", said(status)
    assert {p["id"]: p["thread_id"] for p in exported(db)} == {
        p["id"]: p["thread_id"] for p in clean
    }
    assert status.threads == len({post["thread_id"] for post in clean})


def test_a_packed_volume_that_lags_is_repaired_from_the_plain_one(db):
    threads = numbered([thread_at(START + day * DAY) for day in range(3)])
    site = list_servers.Pipermail(threads)
    site.lag = 1
    with serve(site) as server:
        assert harvest(server.url + site.path, db).state == "complete"
    assert texts(exported(db)) == wanted_texts(threads)


def test_lost_messages_and_a_closed_api_are_gaps(tmp_path):
    pony, kitty = list_servers.PonyMail(THREADS), list_servers.HyperKittyApi(THREADS)
    pony.lost, kitty.has_api = 1, False
    for site, cause in ((pony, "the archive counts"), (kitty, "export is off")):
        with serve(site) as server:
            status, _ = harvested(tmp_path, source_at(server.url + site.path))
        assert (status.state, cause in said(status)) == ("gaps", True)


@pytest.mark.parametrize("simulator", INDEX_PAGES)
def test_a_volume_may_be_larger_than_a_page(tmp_path, simulator):
    threads = numbered([thread_at(START + hour * 3600) for hour in range(28)])
    site = simulator(threads, padding=f"\n{random.Random(1).randbytes(20_000).hex()}")
    with serve(site) as server:
        status, posts = harvested(tmp_path, source_at(server.url + site.path, max_reply_mb=0.1))
    assert (status.state, len(posts)) == ("complete", 28), said(status)


def test_captures_hold_only_stored_messages_and_no_machine(tmp_path, db):
    site = list_servers.Pipermail(numbered([thread_at(START + day * DAY) for day in (1, 2, 30)]))
    for number, header in enumerate([b"Received: from [192.0.2.7]\n", b"X-No-Archive: yes\n"]):
        mail = site.lists["kilns"][number]
        site.lists["kilns"][number] = mail._replace(raw=header + mail.raw)
    with serve(site) as server:
        harvest(server.url + site.path, db)
    captured = b"".join(
        gzip.decompress(each.read_bytes()) for each in tmp_path.glob("*.warcs/*.gz")
    )
    assert re.findall(rb"post \d+|192\.0\.2|\.txt\.gz\r", captured) == [b"post 20000000"]


@pytest.mark.parametrize(
    ("name", "period"),
    [
        ("2012", "2012-01-01 2013-01-01"),
        ("2012q4", "2012-10-01 2013-01-01"),
        ("2012-February", "2012-02-01 2012-03-01"),
        ("Week-of-Mon-20120227", "2012-02-27 2012-03-05"),
        ("20120229", "2012-02-29 2012-03-01"),
    ],
)
def test_pipermail_names_its_periods(name, period):
    assert f"{period_of(name).start:%F} {period_of(name).end:%F}" == period
