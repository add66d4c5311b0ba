import gzip
import json
import random
import shutil
import sqlite3
import subprocess
import tracemalloc
from contextlib import closing
from datetime import UTC, datetime
from email.message import EmailMessage
from hashlib import sha256

import pytest

import threadslice
from indexwalk.reader import BoardReader
from storage.database import Database
from storage.read.files import file_chunks
from tests.support import exported, write_config
from tests.support.blogs import WordPress
from tests.support.browser import running_browser
from tests.support.fleet import wait_until, workers
from tests.support.killing import KILLED, run_forked
from tests.support.list_servers import Pipermail, scrubbed
from tests.support.media_board import MediaBoard, file, png
from tests.support.newer_boards import Flarum, NodeBB
from tests.support.old_news_server import old_news_server
from tests.support.plain_threads import START, numbered, thread_at
from tests.support.pywb import replaying
from tests.support.server import Answer, serve
from tests.support.small_apis import Discourse
from tests.support.wayback import Shot, SimArchive

pytestmark = pytest.mark.slow
THREAD = "viewtopic.php?f=2&t=1"
PLAN = b"%PDF-1.4 the plan of the plot"


def attached(number, name="plan.pdf"):
    return f'<a href="./download/file.php?id={number}">{name}</a>'


def harvest(server, db, media="attachments", **flags):
    url = server.url + THREAD
    return threadslice.harvest(url, db=db, delay=0, all_dates=True, media=media, **flags)


def rows(db, query):
    with closing(sqlite3.connect(db)) as connection:
        return connection.execute(query).fetchall()


def held(db):
    """Return each post's files: the content, or why it is missing."""
    query = "SELECT post_id, digest, missing FROM files WHERE post_id != '' ORDER BY 1, position"
    with Database(db) as database:
        return [
            (post, missing or b"".join(file_chunks(database, digest)))
            for post, digest, missing in rows(db, query)
        ]


def warc_bytes(db):
    return b"".join(
        gzip.decompress(each.read_bytes()) for each in db.parent.glob(f"{db.stem}.warcs/*.gz")
    )


@pytest.fixture
def board():
    bodies = [attached(1), attached(2) + '<img src="/pictures/bed.png">', attached(3, "own.txt")]
    files = {
        "/download/file.php?id=1": file(PLAN, name="../plot plan.pdf"),
        "/download/file.php?id=2": file(PLAN),
        "/download/file.php?id=3": file(b"only the third has this", "text/plain"),
        "/pictures/bed.png": file(png(1)),
    }
    with serve(MediaBoard(bodies, files)) as server:
        yield server


def test_attachments_are_added_to_a_finished_snapshot_and_stored_once(board, db):
    harvest(board, db, media=None)
    assert held(db) == []
    board.asked.clear()
    assert harvest(board, db).complete
    assert held(db) == [("1", PLAN), ("2", PLAN), ("3", b"only the third has this")]
    assert warc_bytes(db).count(PLAN) == 1
    assert rows(db, "SELECT name, media_type, size FROM files WHERE post_id = '1'") == [
        ("../plot plan.pdf", "application/pdf", len(PLAN))
    ]
    assert len([asked for asked in board.asked if asked.path != "/robots.txt"]) == 3
    board.asked.clear()
    harvest(board, db)
    assert board.asked == []


def test_what_is_not_the_file_is_missing_with_a_reason_and_no_gap(db):
    files = {
        "/robots.txt": "User-agent: *\nDisallow: /download/file.php?id=1",
        "/download/file.php?id=2": '<html><form><input type="password"></form></html>',
        "/download/file.php?id=4": file(b"x" * 3000),
        "/download/file.php?id=5": Answer("", 503),
        "/a.png": Answer("", 302, {"Location": "/removed.png"}),
        "/removed.png": file(png(0)),
    }
    bodies = [*map(attached, range(1, 6)), '<img src="/a.png">']
    with serve(MediaBoard(bodies, files)) as server:
        assert harvest(server, db, "images", max_file_mb=0.002).complete
        assert [reason for _, reason in held(db)] == [
            "robots ban",
            "login wall",
            "not found",
            "over a limit",
            "unavailable",
            "removed picture",
        ]
        files["/download/file.php?id=5"] = file(PLAN)
        harvest(server, db, max_file_mb=0.002)
    assert held(db)[4] == ("5", PLAN)
    assert b"password" not in warc_bytes(db)


def test_the_guard_keeps_a_posts_picture_from_a_private_host(db):
    with serve(lambda _: file(png(1))) as other:
        address = other.url.replace("127.0.0.1", "localhost")
        with serve(MediaBoard([f'<img src="{address}a.png">'])) as server:
            harvest(server, db, "images")
    assert held(db) == [("1", "private address")]
    assert other.asked == []


def test_the_budget_holds_and_can_be_raised(board, db):
    harvest(board, db, max_media_gb=(len(PLAN) + 1) / 2**30)
    assert held(db)[2] == ("3", "over the budget")
    harvest(board, db)
    assert held(db)[2] == ("3", b"only the third has this")


def test_a_large_file_stays_out_of_memory(db, tmp_path):
    block = random.Random(1).randbytes(1 << 20)
    files = {"/download/file.php?id=1": lambda: file(iter([block] * 24))}
    with serve(MediaBoard([attached(1), "more"], files)) as server:
        harvest(server, db, media=None)
        tracemalloc.start()
        harvest(server, db)
        threadslice.forget(db, post="2")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 16 << 20
    assert held(db) == [("1", block * 24)]


def test_forget_removes_a_posts_files_and_spares_shared_ones(board, db):
    board.respond.files["/download/file.php?avatar=3.png"] = file(png(33))
    harvest(board, db, "images")
    assert png(33) in warc_bytes(db)
    threadslice.forget(db, post=["1", "3"])
    harvest(board, db, "images")
    assert held(db) == [("2", PLAN), ("2", png(1))]
    assert b"only the third" not in warc_bytes(db)
    assert png(33) not in warc_bytes(db)
    assert b"file.php?id=3" not in db.read_bytes()


def test_one_picture_under_many_names_is_a_placeholder_and_the_archive_is_asked(db, tmp_path):
    with serve(lambda asked: file(png(9))) as host:
        urls = [f"{host.url}{name}.png" for name in "abcde"]
        board = MediaBoard([f'<img src="{url}">' for url in urls] + ['<img src="/gone.gif">'])
        with serve(board) as server:
            shots = [
                Shot(url, datetime(year, 1, 1, tzinfo=UTC), f"GIF89a of {year}")
                for url in (urls[0], server.url + "gone.gif")
                for year in (2009, 2012, 2020)
            ]
            with serve(SimArchive(shots)) as archive:
                source = {"name": "b", "url": server.url + THREAD, "via": "auto"}
                endpoints = {"wayback": archive.url}
                config = write_config(tmp_path, source, media="images", endpoints=endpoints)
                threadslice.harvest(config=config, db=db, all_dates=True)
    from_then = b"GIF89a of 2012"
    assert [content for _, content in held(db)] == [from_then, *["removed picture"] * 4, from_then]


@pytest.mark.skipif(not shutil.which("wget"), reason="wget is absent")
@pytest.mark.parametrize(
    ("given", "names"), [("mirror", "unix"), ("mirror", "windows"), ("saved.warc.gz", "unix")]
)
def test_files_are_taken_from_what_wget_saved(board, db, tmp_path, given, names):
    options = f"-q -r -p -k -E -P mirror --no-proxy --warc-file=saved --restrict-file-names={names}"
    subprocess.run(["wget", *options.split(), board.url + THREAD], cwd=tmp_path, check=False)
    board.asked.clear()
    saved = str(tmp_path / given)
    threadslice.harvest(saved, db=db, all_dates=True, media="images")
    assert [content for _, content in held(db)] == [PLAN, PLAN, png(1), b"only the third has this"]
    flags = {"url": board.url + THREAD, "all_dates": True, "media": "attachments"}
    assert "up to 3 saved files" in threadslice.plan(saved, **flags).sources[0].notes[-1]
    assert board.asked == []


@pytest.mark.parametrize("name", ["file4133.png", "file4133.php.html", "bed4133.png"])
def test_a_file_that_httrack_renamed_is_found_beside_the_post(db, tmp_path, name):
    box = f'</div><div class="attachbox"><img src="download/{name}?id=1" alt="My bed.png">'
    mark = f"<!-- Mirrored from plots.example/{THREAD} by HTTrack Website Copier/3.x -->"
    (tmp_path / "mirror/download").mkdir(parents=True)
    (tmp_path / "mirror/viewtopic00b6.html").write_text(mark + MediaBoard([box]).page())
    (tmp_path / "mirror/download" / name).write_bytes(png(1))
    threadslice.harvest(str(tmp_path / "mirror"), db=db, all_dates=True, media="attachments")
    assert held(db) == [("1", png(1))]
    assert rows(db, "SELECT name FROM files") == [("My bed.png",)]


@pytest.mark.parametrize("address", ["attachment.php?aid=7", "my%20bed430c.png?aid=7"])
def test_mybb_shows_a_small_picture_without_a_link(address):
    page = (
        '<div class="post" id="post_1"><span class="post_date">03-20-2012, 09:20 AM</span>'
        f'<div id="pid_1">Leeks</div><fieldset><img src="{address}" class="attachment"></fieldset>'
    )
    [post] = BoardReader(only="mybb").read(page, "http://b.test/showthread.php?tid=1", None).posts
    assert post.meta["attachments"] == [f"http://b.test/{address}"]


def mail_with_files():
    message = EmailMessage()
    for name, value in {
        "From": "Ann <ann@example.org>",
        "Newsgroups": "test.one",
        "Subject": "Plan",
        "Date": "Thu, 1 Mar 2012 10:00:00 +0000",
        "Message-ID": "<1@example.org>",
    }.items():
        message[name] = value
    message.set_content("Here it is.")
    message.add_attachment(PLAN, "application", "pdf", filename="plan.pdf")
    message.add_attachment(png(2), "image", "png", filename="bed.png")
    return message.as_bytes()


def add_media_later(tmp_path, source):
    for media in ("none", "attachments"):
        config = write_config(tmp_path, {"name": "it"} | source, media=media, all_dates=True)
        assert threadslice.harvest(config=config).complete
    return [content for _, content in held(tmp_path / "snapshot.db")]


def test_mail_attachments_are_planned_and_added_from_the_mailbox(db, tmp_path):
    mbox = tmp_path / "plots.mbox"
    mbox.write_bytes(b"From ann Thu Mar  1 10:00:00 2012\n" + mail_with_files())
    assert add_media_later(tmp_path, {"type": "usenet", "files": [mbox]}) == [PLAN, png(2)]
    assert rows(db, "SELECT name FROM files ORDER BY position") == [("plan.pdf",), ("bed.png",)]
    [words] = threadslice.plan(str(mbox), all_dates=True).sources
    [whole] = threadslice.plan(str(mbox), all_dates=True, media="attachments").sources
    assert whole.bytes - words.bytes == len(PLAN + png(2))


def test_a_news_server_is_not_asked_again_for_attachments(tmp_path):
    with old_news_server({1: mail_with_files()}) as server:
        assert add_media_later(tmp_path, server.source) == [PLAN, png(2)]
    assert sum(command.startswith("ARTICLE") for command in server.asked) == 1


def test_pipermail_keeps_attachments_at_addresses_of_their_own(tmp_path):
    site, path = Pipermail(numbered([thread_at(START)])), "attachments/20120201/0a1b/attachment.pdf"
    with serve(lambda asked: file(PLAN) if path in asked.path else site(asked)) as server:
        [mail], url = site.lists["kilns"], server.url + site.path
        site.lists["kilns"] = [mail._replace(raw=mail.raw + scrubbed(url + path))]
        assert add_media_later(tmp_path, {"url": url}) == [PLAN]


@pytest.mark.parametrize(
    ("simulator", "path"),
    [
        (Discourse, "uploads/default/original/1X/ab12.pdf"),
        (Flarum, "assets/files/2012-02-01/plan.pdf"),
        (NodeBB, "assets/uploads/files/1-plan.pdf"),
        (WordPress, "wp-content/uploads/2012/02/plan.pdf"),
    ],
)
def test_an_apis_uploads_are_taken_from_its_site(tmp_path, simulator, path):
    site = simulator(numbered([thread_at(START)]))

    def respond(asked):
        answer = file(PLAN) if path in asked.path else site(asked)
        if isinstance(getattr(answer, "body", None), str):
            answer.body = answer.body.replace("&amp; more", f"<a href='/{path}'>plan.pdf</a>")
        return answer

    with serve(respond) as server:
        assert add_media_later(tmp_path, {"url": server.url}) == [PLAN]


def test_media_goes_on_after_a_kill_at_any_step(board, tmp_path):
    def arguments(db):
        flags = "--all-dates --delay 0 --media images".split()
        return ["harvest", board.url + THREAD, "--db", db, *flags]

    def words_only(name):
        harvest(board, tmp_path / name, media=None)
        return tmp_path / name

    whole, log = words_only("whole.db"), tmp_path / "log"
    steps = run_forked(arguments(whole), log).steps
    for step in range(steps // 5, steps - 1, steps // 5):
        db = words_only(f"{step}.db")
        assert run_forked(arguments(db), log, step=step).status == KILLED
        assert harvest(board, db, "images").complete
        assert held(db) == held(whole)
        assert warc_bytes(db).count(PLAN) == 1


def test_media_needs_the_warc_files(board, db):
    with pytest.raises(threadslice.UsageError, match="--no-warc"):
        harvest(board, db, warc=False)


def test_status_and_exports_say_which_post_has_which_file(board, db, tmp_path, tmp_path_factory):
    del board.respond.files["/download/file.php?id=3"]
    [source] = harvest(board, db).sources
    assert (source.files, source.missing_files, source.gaps) == (2, {"not found": 1}, 0)
    first, _, third = (post["files"] for post in exported(db))
    assert [(each["size"], each["digest"]) for each in first] == [
        (len(PLAN), sha256(PLAN).hexdigest())
    ]
    assert [(each["name"], each["missing"]) for each in third] == [("own.txt", "not found")]
    out = tmp_path / "masked.jsonl"
    threadslice.export(
        db, out=out, pseudonymise=True, key_file=tmp_path_factory.mktemp("keys") / "key"
    )
    assert [json.loads(line)["files"] for line in out.read_text().splitlines()] == [[], [], []]


def test_workers_share_the_files(board, postgres_url, tmp_path):
    url, flags = board.url + THREAD, {"delay": 0, "all_dates": True, "warc_dir": tmp_path}
    threadslice.submit(url, db=postgres_url, media="images", **flags)
    with workers(postgres_url) as start:
        assert start("only", "--until-idle").wait(120) == 0
    [source] = threadslice.status(postgres_url).sources
    assert (source.state, source.files, source.missing_files) == ("complete", 4, {})
    threadslice.forget(postgres_url, post="3")
    assert threadslice.status(postgres_url).sources[0].files == 3


def test_a_page_replays_with_its_styles_and_pictures(db, tmp_path):
    files = {
        "/style.css": file(b'@import "more.css"; body {background: url(paper.png)}', "text/css"),
        "/more.css": file(b"h2 {color: rgb(1, 2, 3)}", "text/css"),
        "/paper.png": file(png(1)),
        "/download/file.php?avatar=1.png": file(png(2)),
        "/bed.png": Answer("", 302, {"Location": "/moved.png"}),
        "/moved.png": file(png(3)),
        "/same.png": file(png(3)),
    }
    head = '<link rel="stylesheet" href="style.css">'
    with serve(MediaBoard(['<img src="bed.png"><img src="same.png">'], files, head)) as server:
        harvest(server, db, "images")
    threadslice.export(db, out=tmp_path / "all.wacz")
    with replaying(tmp_path / "all.wacz", tmp_path) as collection, running_browser() as browser:
        browser.open(f"{collection}{server.url}{THREAD}")
        page = "frames[0].document"  # pywb shows the page in a frame.
        wait_until(
            lambda: browser.value(f"{page}.images.length && {page}.readyState") == "complete"
        )
        assert browser.value(f"[...{page}.images].map(each => each.naturalWidth)") == [1, 1, 1]
        heading = f"{page}.querySelector('h2')"
        assert browser.value(f"getComputedStyle({heading}).color") == "rgb(1, 2, 3)"
        entries = "frames[0].performance.getEntriesByType('resource')"
        asked = browser.value(f"{entries}.map(each => [each.name, each.responseStatus])")
    assert [status for url, status in asked if server.url in url] == [200] * 6


def test_plan_counts_the_files_requests_and_bytes(board):
    board.respond.files = {f"/download/file.php?id={n}": file(b"x" * 5000) for n in (1, 2, 3)}
    flags = {"delay": 0, "all_dates": True}
    [words] = threadslice.plan(board.url + THREAD, **flags).sources
    [whole] = threadslice.plan(board.url + THREAD, media="attachments", **flags).sources
    assert (whole.requests - words.requests, whole.bytes - words.bytes) == (3, 15000)


def test_a_merge_keeps_the_files_that_either_snapshot_has(board, db, tmp_path):
    third = board.respond.files.pop("/download/file.php?id=3")
    harvest(board, tmp_path / "one.db")
    board.respond.files = {"/download/file.php?id=3": third}
    harvest(board, tmp_path / "other.db")
    threadslice.merge(tmp_path / "one.db", tmp_path / "other.db", db=db)
    assert held(db) == [("1", PLAN), ("2", PLAN), ("3", b"only the third has this")]
