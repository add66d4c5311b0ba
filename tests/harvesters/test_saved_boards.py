"""Boards as people keep them: renamed, rewritten, compressed, and given as a target."""

import gzip
import html
import json
import re
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

import threadslice
from slicecore.archives.folders import saved_page, with_original_links
from tests.support import exported
from tests.support.board import START, SimBoard, SimThread
from tests.support.unknown_board import URLS, UnknownBoard
from tests.support.unknown_markup import MARKUP
from tests.support.wayback import LATER, SITE, crawl, warc
from threadslice.config.job import source_of

pytestmark = pytest.mark.slow
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def board():
    threads = [
        SimThread(n, 2, [START + timedelta(days=15 + n, hours=hour) for hour in range(2 * n)])
        for n in (1, 2, 3)
    ]
    return SimBoard(threads, rows_per_page=2, posts_per_page=4)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def harvest(target, **flags):
    status = threadslice.harvest(str(target), db=target.parent / "s.db", all_dates=True, **flags)
    return status.sources[0], exported(status.db)


def naming_itself(path, body):
    """Add the form field by which a real vBulletin page names its thread."""
    thread = re.search(r"\bt=(\d+)", path)
    field = f'<input name="searchthreadid" value="{thread[1]}">' if thread else ""
    return body.replace("</body>", field + "</body>")


def declaring(path, body):
    return body.replace("<head>", f'<head><link href="{html.escape(SITE + path)}" rel="canonical">')


def replayed(path, body):
    body = re.sub(r'href="(\w+\.php)', rf'href="/web/20150301093000/{SITE}\1', body)
    script = f'<script>__wm.wombat("{SITE}{path}","20150301093000","//web.archive.org/")</script>'
    return body.replace("<head>", "<head>" + script)


@pytest.mark.parametrize("change", [declaring, replayed])
def test_numbered_files_that_tell_their_address(tmp_path, board, change):
    for number, (path, shot) in enumerate(crawl(board).items()):
        write(tmp_path / "m" / f"{number}.html", gzip.compress(change(path, shot.body).encode()))
    source, posts = harvest(tmp_path / "m")
    assert (source.state, len(posts)) == ("complete", 12)
    assert any(check["expected"] == check["found"] == 12 for check in source.checks)


def test_numbered_files_without_addresses_or_listings(tmp_path, board):
    for number, (path, shot) in enumerate(crawl(board).items()):
        if "showthread" in path:
            write(tmp_path / "m" / f"{99 - number}", naming_itself(path, shot.body))
    with pytest.raises(threadslice.UsageError, match="give --url"):
        harvest(tmp_path / "m")
    source, posts = harvest(tmp_path / "m", url=SITE)
    assert sorted(post["thread_id"] for post in posts) == list("112222333333")
    assert [gap["url"] for gap in source.gap_list] == [SITE]


def test_files_numbered_after_their_script_get_their_addresses_from_links(tmp_path, board):
    shots = crawl(board)
    names = {path: f"{path.partition('?')[0]}-{n}.html" for n, path in enumerate(shots) if path}

    def relinked(found):
        path = re.sub(r"s=\w{32}&", "", html.unescape(found[1]))
        return f'href="{names[path]}?{path.partition("?")[2]}"' if path in names else found[0]

    for path, shot in shots.items():
        body = re.sub(r'href="([^"]+)"', relinked, shot.body)
        write(tmp_path / "m" / names.get(path, "index.html"), body)
    source, posts = harvest(tmp_path / "m", url=SITE)
    assert sorted(post["thread_id"] for post in posts) == list("112222333333")
    assert not [gap for gap in source.gap_list if "showthread" in gap["url"]]


def test_a_post_that_only_an_earlier_capture_holds_is_kept(tmp_path, board):
    shots = crawl(board)
    earlier = shots["showthread.php?t=1"]
    deleted = earlier.body.replace("1001", "1009")
    earlier = replace(earlier, time=LATER - timedelta(days=9), body=deleted)
    write(tmp_path / "a.warc.gz", warc([earlier, *shots.values()]))
    _, posts = harvest(tmp_path / "a.warc.gz")
    assert {post["id"] for post in posts if post["thread_id"] == "1"} == {"1000", "1001", "1009"}


def test_reused_ids_and_an_outdated_charset(tmp_path, board):
    for path, shot in crawl(board).items():
        body = shot.body.replace("<head>", '<head><meta charset="iso-8859-1">')
        if path == "showthread.php?t=1":
            body = re.sub(r"(member.php[^>]*>)", r"\1Zoë", body.replace("1001", "2001"))
        write(tmp_path / "m" / (path or "index.html"), body)
    _, posts = harvest(tmp_path / "m", url=SITE)
    assert len(posts) == 12
    assert sum("Zoë" in (post["author"] or "") for post in posts) == 2


def test_an_id_that_one_member_got_twice_keeps_both_posts(tmp_path, board):
    board.threads[0].times[1] += timedelta(minutes=7)
    for path, shot in crawl(board).items():
        body = re.sub(r"(member.php[^>]*>(?:<\w+>)*)[^<]*", r"\1Ann", shot.body)
        write(tmp_path / "m" / (path or "index.html"), body.replace("1001", "2001"))
    _, posts = harvest(tmp_path / "m", url=SITE)
    assert [post["author"] for post in posts] == ["Ann"] * 12


def test_an_id_that_two_pages_of_a_thread_show_keeps_both_posts(tmp_path, board):
    board.threads[2].times[5] += timedelta(minutes=7)
    for path, shot in crawl(board).items():
        write(tmp_path / "m" / (path or "index.html"), shot.body.replace("3005", "3001"))
    _, posts = harvest(tmp_path / "m", url=SITE)
    assert len({post["created_at"] for post in posts}) == 12


def saved_with_words(tmp_path, board, head, *words):
    """Harvest a thread whose first post begins with these bytes, and return its text and gaps."""
    body = crawl(board)["showthread.php?t=1"].body.replace("<head>", f"<head>{head}").encode()
    start = re.search(rb"post_message_[^>]*>\s*<[^>]*>", body).end()
    write(tmp_path / "m/showthread.php?t=1", body[:start] + b" ".join(words) + b" " + body[start:])
    source, posts = harvest(tmp_path / "m", url=SITE)
    return posts[0]["text"], [gap["reason"] for gap in source.gap_list]


@pytest.mark.parametrize(
    ("named", "older", "old", "new"),
    [
        ("", "cp1252", "“café” größer", "año"),
        ("utf-8", "cp1252", "frío", "año"),
        ("iso-8859-1", "cp1252", "frío", "año"),
        ("windows-1251", "cp1251", "старый", "новенький"),
    ],
)
def test_a_page_that_mixes_encodings_is_a_gap(tmp_path, board, named, older, old, new):
    head = f'<meta charset="{named}">' if named else ""
    _, reasons = saved_with_words(tmp_path, board, head, old.encode(older), new.encode())
    assert "unknown encoding" in reasons


@pytest.mark.parametrize(("words", "encoding"), [("старый", "cp1251"), ("była", "cp1250")])
def test_text_in_another_encoding_than_its_page_names_is_a_gap(tmp_path, board, words, encoding):
    _, reasons = saved_with_words(
        tmp_path, board, '<meta charset="latin1">', words.encode(encoding)
    )
    assert "unknown encoding" in reasons


def test_a_revisit_of_another_sites_capture(tmp_path, board):
    shots = crawl(board)
    repeat = shots.pop("showthread.php?t=1")
    original = replace(repeat, url="http://old.example/showthread.php?t=1")
    refers = f"WARC-Refers-To-Target-URI: {original.url}\r\nWARC-Date".encode()
    revisit = gzip.compress(repeat.record("revisit").replace(b"WARC-Date", refers))
    write(tmp_path / "a.warc.gz", warc([original, *shots.values()]) + revisit)
    source, posts = harvest(tmp_path / "a.warc.gz")
    assert (source.state, len(posts)) == ("complete", 12)


def test_a_run_of_unsaved_listing_pages_is_one_gap(tmp_path, board):
    shots = crawl(replace(board, rows_per_page=1))
    kept = [shot for path, shot in shots.items() if not re.search("forumdisplay.*page=", path)]
    write(tmp_path / "a.warc.gz", warc(kept))
    source, posts = harvest(tmp_path / "a.warc.gz")
    assert len(posts) == 12
    assert sum("page=" in gap["url"] for gap in source.gap_list) == 1


def test_a_board_without_threads_is_not_complete(tmp_path):
    write(tmp_path / "a.warc.gz", warc(crawl(SimBoard([])).values()))
    source, _ = harvest(tmp_path / "a.warc.gz", url=SITE)
    assert source.state != "complete"


@pytest.mark.parametrize(
    "name", ["t.php?t=1.html", "t.php@t=1", "t.php%3Ft%3D1", "t.php_t=1.html", "t.php?t=1#p2.html"]
)
def test_a_files_name_gives_its_address(tmp_path, name):
    write(tmp_path / name, f'<html><link rel="canonical" href="{SITE}">')
    assert saved_page(tmp_path / name, tmp_path, SITE).url == SITE + "t.php?t=1"


@pytest.mark.parametrize(
    "name", ["t.php_f=2_topic_id=1", "t.php@f=2@topic_id=1", "t.php%3ff%3d2%26topic_id%3d1"]
)
def test_a_name_or_link_without_ampersands_gives_its_parameters(tmp_path, name):
    write(tmp_path / f"{name}.html", "<html>")
    assert saved_page(tmp_path / f"{name}.html", tmp_path, SITE).url.endswith("?f=2&topic_id=1")
    link = with_original_links(f'<a href="{name}">'.encode(), tmp_path / "a", lambda _: [None])
    assert link == b'<a href="t.php?f=2&amp;topic_id=1">'


def test_a_link_to_a_file_that_is_lost_becomes_an_address_too():
    page = b'<a href="../t.php%3Ft=1&amp;start=15.html#top">'
    restored = with_original_links(page, Path("m/a"), lambda files: [None] * len(files))
    assert restored == b'<a href="../t.php?t=1&amp;start=15#top">'


def discourse_page(topic, numbers, is_preloaded):
    posts = [
        {"id": 100 * topic + n, "post_number": n, "created_at": f"2020-01-0{n}T00:00:00Z"}
        | {"cooked": f"Words {n}", "username": "ann"}
        for n in numbers
    ]
    data = {"id": topic, "created_at": "2020-01-01T00:00:00Z"}
    data["post_stream"] = {"posts": posts, "stream": [1, 2, 3]}
    preloaded = html.escape(json.dumps({f"topic_{topic}": json.dumps(data)}))
    shown = "".join(
        f"<div class='crawler-post'><span class='creator'><a>ann</a></span><time datetime="
        f"'{post['created_at']}'></time><span itemprop='position'>#{post['post_number']}</span>"
        f"<div class='post'>{post['cooked']}</div></div>"
        for post in posts
    )
    return (
        f"<html><head><meta name='generator' content='Discourse 3'><link rel='canonical' "
        f"href='{SITE}t/leeks/{topic}'></head><body>{shown}"
        + f'<div id="data-preloaded" data-preloaded="{preloaded}"></div>'
        * is_preloaded
    )


def test_discourse_pages_give_each_post_once_and_name_what_is_missing(tmp_path):
    write(tmp_path / "m/t/leeks/5.html", discourse_page(5, [1, 2], True))
    write(tmp_path / "m/t/leeks/5/3.html", discourse_page(5, [2, 3], False))
    write(tmp_path / "m/t/leeks/6.html", discourse_page(6, [1], True))
    source, posts = harvest(tmp_path / "m")
    texts = sorted((post["thread_id"], post["text"][-1], post["author"]) for post in posts)
    assert texts == [("5", "1", "ann"), ("5", "2", "ann"), ("5", "3", "ann"), ("6", "1", "ann")]
    assert [gap["url"] for gap in source.gap_list] == [f"{SITE}t/leeks/6.html"]
    assert threadslice.plan(str(tmp_path / "m"), all_dates=True).sources[0].threads == 2


def test_an_older_discourse_view_for_crawlers_is_read_without_its_notices(tmp_path):
    page = discourse_page(5, [1, 2, 3], False).replace("class='crawler-post'", "itemscope")
    page = page.replace("Words 2", " ").replace("Words 3", "<img src='/leek.png'>")
    write(tmp_path / "m/t/leeks/5.html", page)
    source, posts = harvest(tmp_path / "m")
    assert [(post["id"], post["author"]) for post in posts] == [("5-1", "ann"), ("5-3", "ann")]
    assert not source.gap_list


@pytest.mark.parametrize("name", ["5.html", "index.html"])
def test_a_discourse_page_whose_canonical_link_lost_its_topic_is_read(tmp_path, name):
    page = discourse_page(5, [1], False).replace(f"{SITE}t/leeks/5", "index.html")
    own = f"<meta property='og:url' content='{SITE}t/leeks/5'>" * (name == "index.html")
    write(tmp_path / "m/t/leeks" / name, page.replace("</head>", f"{own}</head>"))
    source, posts = harvest(tmp_path / "m", url=SITE)
    assert ([post["id"] for post in posts], source.gap_list) == (["5-1"], [])


def test_a_later_discourse_page_under_a_hashed_name_belongs_to_its_topic(tmp_path):
    second = "54658.html?page=2"
    first = discourse_page(5, [1], False) + f"<a rel='next' href='{second}'>More</a>"
    write(tmp_path / "m/t/leeks/5.html", first)
    last = discourse_page(5, [2], False).replace(f"{SITE}t/leeks/5", second)
    write(tmp_path / "m/t/leeks/54658.html", last)
    source, posts = harvest(tmp_path / "m", url=SITE)
    assert [post["id"] for post in posts] == ["5-1", "5-2"]
    assert not source.gap_list


def test_a_discourse_page_that_links_to_its_own_file_is_read(tmp_path):
    page = discourse_page(5, [1, 2], False).replace(f"{SITE}t/leeks/5", "5.html")
    write(tmp_path / "m/t/leeks/5.html", page)
    write(tmp_path / "m/leeks.html", page.replace("5.html", "leeks.html"))
    source, posts = harvest(tmp_path / "m", url=SITE)
    assert [post["id"] for post in posts] == ["5-1", "5-2"]
    assert [gap["url"] for gap in source.gap_list] == [f"{SITE}leeks.html"]


@pytest.mark.parametrize(
    ("folder", "address"),
    [
        ("old", "https://tin.example/old/t.php?t=1"),
        ("talk.tin.example/old", "https://talk.tin.example/bb/t.php?t=1"),
    ],
)
def test_a_copy_that_was_published_on_the_main_site_belongs_to_it(tmp_path, folder, address):
    path = tmp_path / folder / "t93f0.html"
    write(path, "<html><!-- Mirrored from talk.tin.example/bb/t.php?t=1 by HTTrack -->")
    assert saved_page(path, tmp_path, "https://tin.example/old/").url == address


def test_a_mirror_of_the_boards_copy_on_another_host_is_the_boards(tmp_path):
    path = tmp_path / "forum/7.html"
    write(path, "<html><!-- Mirrored from tin.local/forum/7 by HTTrack -->")
    assert saved_page(path, tmp_path, "https://tin.example/").url == "https://tin.example/forum/7"


@pytest.mark.parametrize("engine", [None, "generic"])
def test_a_saved_page_with_posts_in_another_layout_is_named(tmp_path, board, engine):
    for path, shot in crawl(board).items():
        write(tmp_path / "m" / (path or "index.html"), shot.body)
    earlier = UnknownBoard(board.threads, MARKUP["fluxbb"], URLS["fluxbb"])
    trail = '<a href="forumdisplay.php?f=2">General</a></body>'
    write(
        tmp_path / "m/topic-2.html", earlier.html("/viewtopic.php?id=2").replace("</body>", trail)
    )
    source, posts = harvest(tmp_path / "m", url=SITE, engine=engine)
    assert len(posts) == 12
    named = [gap["url"] for gap in source.gap_list if "forumdisplay" not in gap["url"]]
    assert named == [SITE + "topic-2.html"]


def test_a_thread_that_names_itself_nowhere_is_read(tmp_path, board):
    for path, shot in crawl(board).items():
        if path == "showthread.php?t=1":
            write(tmp_path / "m/A thread.html", re.sub(r"\bt=1\b", "", shot.body))
        else:
            write(tmp_path / "m" / (path or "index.html"), shot.body)
    _, posts = harvest(tmp_path / "m", url=SITE)
    assert len(posts) == 12


def test_an_entry_page_is_found_under_an_added_ending(tmp_path, board):
    for path, shot in crawl(board).items():
        write(tmp_path / "m" / (path or "start.html"), shot.body)
    source, posts = harvest(tmp_path / "m", url=SITE + "start")
    assert (source.state, len(posts)) == ("complete", 12)


def test_a_thread_that_was_saved_from_another_host_is_named(tmp_path, board):
    shots = crawl(board)
    moved = shots.pop("showthread.php?t=1").body
    for path, shot in shots.items():
        write(tmp_path / "m" / (path or "index.html"), shot.body)
    address = "http://old.example/showthread.php?t=1"
    write(tmp_path / "m/1.html", f"<!-- saved from url=(0037){address} -->{moved}")
    source, _ = harvest(tmp_path / "m", url=SITE)
    assert address in [gap["url"] for gap in source.gap_list]


def test_each_page_of_a_board_that_cannot_be_read_is_named(tmp_path):
    for number in (1, 2):
        page = f"<html><hr>Posted by Ann on July {number}, 2003:<p>Words {number}<hr></html>"
        write(tmp_path / f"m/messages/{number}.html", page)
    source, _ = harvest(tmp_path / "m", url=SITE)
    assert {f"{SITE}messages/1.html", f"{SITE}messages/2.html"} < {
        gap["url"] for gap in source.gap_list
    }


@pytest.mark.parametrize(
    ("name", "source_type"),
    [
        ("allotments.mbox", "usenet"),
        ("blog-comments.xml", "disqus"),
        ("board.warc", "forum"),
        ("reddit", "reddit"),
        ("stackexchange", "stackexchange"),
    ],
)
def test_a_path_is_a_target(name, source_type):
    assert source_of(str(EXAMPLES / name))["type"] == source_type


def test_a_folder_named_like_a_host_is_the_site_unless_written_as_a_path(tmp_path):
    write(tmp_path / "b.example/forum/viewtopic.php?t=1", "<html>")
    assert "files" not in source_of("b.example", folder=tmp_path)
    assert source_of("./b.example", folder=tmp_path)["url"] == "http://b.example/forum/"
    with pytest.raises(threadslice.UsageError, match="no file or folder"):
        source_of("./c.example", folder=tmp_path)
