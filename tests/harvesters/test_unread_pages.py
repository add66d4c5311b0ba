"""A saved page that holds posts is read or named in a gap, and no other page is."""

import base64
import gzip
import tarfile
import zipfile
from dataclasses import replace
from datetime import timedelta

import pytest

import threadslice
from tests.harvesters.test_saved_boards import discourse_page, harvest, naming_itself, write
from tests.support import exported
from tests.support.board import START, WINDOW, SimBoard, SimThread
from tests.support.wayback import LATER, SITE, Shot, crawl, warc

pytestmark = pytest.mark.slow

FORUM_LINKS = "".join(
    f'<li><a href="forumdisplay.php?f={n}">{name}</a></li>'
    for n, name in enumerate(["General", "Projects", "Restorations", "Empty"], 2)
)
SIMILAR = "".join(
    f'<tr><td><a href="showthread.php?t={n}">Another thread, number {n}</a></td>'
    f"<td>Jan {n}, 2011 10:00</td></tr>"
    for n in (1, 2, 3)
)
WORDS = "Does anybody sell seals for this pump?"
LAYOUTS = {
    "plain": f"<b>ann</b><br>3 March 2012, 10:15<p>{WORDS}</p>",
    "many forums": f"<ul>{FORUM_LINKS}</ul><div>ann, 2012-03-03 10:15</div><div>{WORDS}</div>",
    "date below": f"<div>{WORDS}</div><small>ann - 03.03.2012 10:15</small>",
    "day only": f"<hr>Posted by Ann on March 3, 2012:<p>{WORDS}<hr>",
    "hidden date": f'<p>ann <time datetime="2012-03-03T10:15:00Z"></time></p><p>{WORDS}</p>',
    "age": f"<p>ann, 3 years ago</p><p>{WORDS}</p>",
    "similar threads": f"<p>ann, 2012-03-03 10:15</p><p>{WORDS}</p><table>{SIMILAR}</table>",
    "dates as links": "".join(
        f'<p><a href="/discussion/comment/{n}">3 March 2012, 10:1{n}</a></p><p>{WORDS}</p>'
        for n in range(3)
    ),
    "another calendar": f"<p>ann 1390/12/13, 10:15</p><p>{WORDS}</p>",
    "Chinese": "<p>小明 2012年3月3日 10:15</p><p>请问哪里可以买到这种水泵的密封圈呢</p>",
    "preformatted": f"<pre>From: ann\nDate: 3 Mar 2012 10:15\n\n{WORDS}</pre>",
}
OTHER_PAGES = {
    "member.php?u=1": "<p>ann</p><p>3 March 2012, 10:15</p><p>A visitor left these words.</p>",
    "search.php?do=getnew": LAYOUTS["plain"],
    "faq.php": "<p>It is currently 3 March 2012, 10:15</p><p>How do I change my avatar?</p>",
    "rules.html": "<p>1 March 2012</p><p>Be kind to other members at all times.</p>",
    "7.html": "<dl><dt>Joined:<dd>3 March 2012, 10:15<dt>Interests:<dd>Pumps and engines</dl>",
    "8.html": f"<h1>The threads that were most read</h1><table>{SIMILAR}</table>",
}


def page(body):
    return f"<html><head><title>Pump seals</title></head><body>{body}</body></html>"


def print_view(thread, hours_east=0):
    posts = (
        f"<div><div>member{at} {time + timedelta(hours=hours_east):%d %B %Y %H:%M}</div>"
        f"<div>Words of post {thread.post_id(at)}. A link</div></div>"
        for at, time in enumerate(thread.times)
    )
    return page(f"<p>Gedruckt 1 March 2015 09:30</p>{''.join(posts)}<p>To the full version</p>")


@pytest.fixture
def board():
    threads = [
        SimThread(n, 2, [START + timedelta(days=15 + n, hours=1 + hour) for hour in range(n)])
        for n in (1, 2, 3)
    ]
    return SimBoard(threads)


@pytest.fixture
def mirror(tmp_path, board):
    for path, shot in crawl(board).items():
        write(tmp_path / "m" / (path or "index.html"), shot.body)
    return tmp_path / "m"


def named(target, **flags):
    source, _ = harvest(target, url=SITE, **flags)
    return sorted(gap["url"].removeprefix(SITE) for gap in source.gap_list)


@pytest.mark.parametrize("engine", [None, "generic"])
def test_a_lone_post_in_any_layout_is_named(mirror, engine):
    for number, body in enumerate(LAYOUTS.values()):
        write(mirror / f"saved{number}.html", page(body))
    found = [url for url in named(mirror, engine=engine) if "forumdisplay" not in url]
    assert found == sorted(f"saved{number}.html" for number in range(len(LAYOUTS)))


def test_a_whole_mirror_with_other_pages_and_views_is_complete(mirror, board):
    for name, body in OTHER_PAGES.items():
        write(mirror / name, page(body))
    for thread in board.threads:
        write(mirror / f"printthread.php?t={thread.id}", print_view(thread))
        write(mirror / f"mobile{thread.id}.html", print_view(thread, hours_east=5))
    source, posts = harvest(mirror, url=SITE)
    assert (source.gap_list, source.state, len(posts)) == ([], "complete", 6)


@pytest.mark.parametrize("thread_id", [1, 3, 9])
def test_a_print_view_with_a_further_post_is_named(mirror, board, thread_id):
    times = next((thread.times for thread in board.threads if thread.id == thread_id), [])
    longer = SimThread(thread_id, 2, [*times, START + timedelta(days=40, hours=3)])
    write(mirror / f"printthread.php?t={thread_id}", print_view(longer))
    assert named(mirror) == [f"printthread.php?t={thread_id}"]


def test_a_front_page_that_is_read_as_a_thread_does_not_hide_the_others(mirror, board):
    thread = next(shot for path, shot in crawl(board).items() if "showthread" in path)
    write(mirror / "index.html", thread.body)
    _, posts = harvest(mirror, url=SITE)
    assert len(posts) == 6


def test_unread_posts_from_before_the_window_are_no_gap(mirror):
    write(mirror / "old.html", page(LAYOUTS["plain"].replace("2012", "2009")))
    write(mirror / "new.html", page(LAYOUTS["plain"]))
    status = threadslice.harvest(str(mirror), db=mirror.parent / "s.db", url=SITE, **WINDOW)
    assert [gap["url"] for gap in status.sources[0].gap_list] == [SITE + "new.html"]


def test_the_boards_pages_under_other_hosts_are_named_and_other_boards_are_not(tmp_path, board):
    shots = crawl(board)
    unlisted = SimBoard([SimThread(9, 2, [START + timedelta(days=50)])])
    ours = crawl(unlisted)["showthread.php?t=9"]
    foreign = ours.body.replace("General", "Tractors")
    others = [
        replace(ours, url="http://old.example/bb/showthread.php?t=9"),
        Shot("http://m.forum.example/topic/9", LATER, page(LAYOUTS["plain"])),
        replace(shots["showthread.php?t=1"], url="http://old.example/bb/showthread.php?t=1"),
        Shot("http://tractors.example/showthread.php?t=9", LATER, foreign),
        Shot("http://blog.forum.example/pumps", LATER, page(LAYOUTS["day only"])),
    ]
    write(tmp_path / "a.warc.gz", warc([*shots.values(), *others]))
    assert named(tmp_path / "a.warc.gz") == sorted(each.url for each in others[:2])


def test_posts_that_came_with_an_error_status_are_named(tmp_path, board):
    unlisted = crawl(SimBoard([SimThread(9, 2, [START])]))["showthread.php?t=9"]
    error = Shot(SITE + "gone", LATER, page(LAYOUTS["plain"]), 404)
    shots = [*crawl(board).values(), replace(unlisted, status=404), error]
    write(tmp_path / "a.warc.gz", warc(shots))
    assert named(tmp_path / "a.warc.gz") == ["showthread.php?t=9"]


def test_an_earlier_engines_page_among_discourse_pages_is_named(tmp_path):
    write(tmp_path / "m/t/leeks/5.html", discourse_page(5, [1, 2, 3], True))
    write(tmp_path / "m/old.html", page(LAYOUTS["plain"]))
    assert named(tmp_path / "m") == ["old.html"]


def as_mhtml(shot):
    return (
        'MIME-Version: 1.0\r\nContent-Type: multipart/related; boundary="B"\r\n\r\n--B\r\n'
        "Content-Type: text/html\r\nContent-Transfer-Encoding: base64\r\n"
        f"Content-Location: {shot.url}\r\n\r\n"
        f"{base64.encodebytes(shot.body.encode()).decode()}\r\n--B--\r\n"
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("showthread.php?t=9", lambda shot: shot.body.encode("utf-16")),
        ("showthread.php?t=9", lambda shot: "<br><b>Warning</b>: no such key" * 400 + shot.body),
        ("showthread.php?t=9", lambda shot: "<!-- a --><!-- b -->" + shot.body.split("<body>")[1]),
        ("showthread.php?t=9.html", lambda shot: "Notice: " + shot.body.split("<body>")[1]),
        ("Thread nine.mhtml", as_mhtml),
        ("crawl-00000.gz", lambda shot: warc([shot])),
    ],
)
def test_a_thread_in_an_unusual_file_is_read(mirror, name, content):
    shot = crawl(SimBoard([SimThread(9, 2, [START])]))["showthread.php?t=9"]
    write(mirror / name, content(shot))
    status = threadslice.harvest(str(mirror), db=mirror.parent / "s.db", url=SITE, all_dates=True)
    assert ("9", "9000") in [(post["thread_id"], post["id"]) for post in exported(status.db)]


def test_threads_that_are_still_packed_are_named_and_attachments_are_not(mirror):
    with zipfile.ZipFile(mirror / "rest.zip", "w") as packed:
        packed.writestr("showthread.php?t=9", page(WORDS))
    with zipfile.ZipFile(mirror / "mod.zip", "w") as packed:
        packed.writestr("showthread.php", "<?php")
        packed.writestr("manual-2.html", page(WORDS))
    with tarfile.open(mirror / "rest.tar.gz", "w:gz") as tar:
        tar.addfile(tarfile.TarInfo("showthread.php?t=9"))
    assert named(mirror) == [str(mirror / "rest.tar.gz"), str(mirror / "rest.zip")]


def test_numbered_files_are_read_if_the_address_has_no_last_slash(tmp_path, board):
    for path, shot in crawl(board).items():
        if "showthread" in path:
            body = naming_itself(path, shot.body).replace('href="', 'href="/forum/')
            write(tmp_path / "m" / f"{path[-1]}.html", body)
    _, posts = harvest(tmp_path / "m", url=SITE + "forum")
    assert len(posts) == 6


def test_a_later_capture_in_another_theme_is_named_if_it_adds_a_post(tmp_path, board):
    shots = crawl(board)
    longer = SimThread(3, 2, [*board.threads[2].times, START + timedelta(days=40, hours=3)])
    later = [
        Shot(f"{SITE}showthread.php?t={thread.id}", LATER + timedelta(days=400), print_view(thread))
        for thread in (board.threads[1], longer)
    ]
    write(tmp_path / "a.warc.gz", warc([*shots.values(), *later]))
    assert named(tmp_path / "a.warc.gz") == ["showthread.php?t=3"]


def test_a_truncated_record_at_an_address_that_tells_nothing_is_named(tmp_path, board):
    record = Shot(SITE + "page7", LATER, page(LAYOUTS["plain"])).record()
    truncated = record.replace(b"WARC-Date", b"WARC-Truncated: length\r\nWARC-Date")
    write(tmp_path / "a.warc.gz", warc(crawl(board).values()) + gzip.compress(truncated))
    assert named(tmp_path / "a.warc.gz") == ["page7"]


def test_a_reused_id_does_not_join_two_threads_that_name_themselves_nowhere(tmp_path, board):
    shots = crawl(board)
    write(tmp_path / "m/showthread.php?t=2", shots["showthread.php?t=2"].body)
    write(tmp_path / "m/other.html", shots["showthread.php?t=3"].body.replace("3002", "2001"))
    _, posts = harvest(tmp_path / "m", url=SITE)
    assert sorted(post["thread_id"] for post in posts) == ["2"] * 2 + ["other.html"] * 3


def test_a_lone_post_with_a_reused_id_is_named(mirror, board):
    write(mirror / "other.html", crawl(board)["showthread.php?t=1"].body.replace("1000", "2001"))
    assert "other.html" in named(mirror)
