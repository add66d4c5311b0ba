import gzip
import io
import lzma
import re
import sqlite3
import zipfile
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from urllib.parse import quote

import pytest

import threadslice
from harvesters.forum.archived import sweep
from indexwalk.extract.engine import ProfileEngine
from indexwalk.extract.profile import load_profile
from indexwalk.urls.pages import page_key, post_id_of
from slicecore.archives import remote
from slicecore.files import zstd
from tests.support import exported, write_config
from tests.support.board import END, START, WINDOW, SimBoard, SimThread, generate
from tests.support.server import Answer, serve
from tests.support.unknown_board import URLS, UnknownBoard
from tests.support.unknown_markup import MARKUP
from tests.support.wayback import LATER, SITE, Shot, SimArchive, as_of, crawl, shot, warc

pytestmark = pytest.mark.slow

PARKING = "<html><head><title>This domain is for sale</title></head><body>{}</body></html>"


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    for name in ("INDEX_SECONDS", "REPLAY_SECONDS", "SECONDS_AFTER_429"):
        monkeypatch.setattr(remote, name, 0)


@pytest.fixture
def board():
    return SimBoard(generate(60, years=1), rows_per_page=5, posts_per_page=5)


@pytest.fixture
def long_thread():
    times = [START + timedelta(days=10 + day) for day in range(13)]
    return SimBoard([SimThread(1, 2, times)], posts_per_page=5)


def config_for(folder, server, url=SITE, **keys):
    source = {"name": "b", "url": url, "via": "wayback"} | keys
    return write_config(folder, source, endpoints={"wayback": server.url}, retries=0)


def via_wayback(folder, archive, url=SITE, keys=None, **flags):
    with serve(archive) as server:
        return run(config_for(folder, server, url, **keys or {}), **flags)


def from_files(folder, *files, url=SITE, **flags):
    return run(write_config(folder, {"name": "b", "url": url, "files": files}), **flags)


def run(config, **flags):
    status = threadslice.harvest(config=config, **WINDOW | flags)
    return status.sources[0], {post["id"] for post in exported(status.db)}


def gaps(source):
    return sorted((gap["reason"], gap["url"].removeprefix(SITE)) for gap in source.gap_list)


def without(shots, words):
    return [each for path, each in shots.items() if not re.search(words, path)]


def rows(folder, query):
    with closing(sqlite3.connect(folder / "snapshot.db")) as connection:
        return connection.execute(query).fetchall()


@pytest.mark.parametrize("select", ["started", "active", "posts"])
def test_a_whole_board_gives_the_exact_slice_without_reading_it_all(tmp_path, board, select):
    archive = SimArchive(list(crawl(board).values()), rows_a_page=30)
    source, ids = via_wayback(tmp_path, archive, select=select)
    assert (gaps(source), ids) == ([], board.wanted(select))
    assert len(archive.replayed) == len({each.url for each in archive.replayed})
    assert len(archive.replayed) < len(archive.shots) * 0.8
    assert rows(tmp_path, "SELECT DISTINCT captured_at FROM posts") == [("2015-03-01T09:30:00Z",)]


def test_any_spelling_of_an_address_will_do(tmp_path, board):
    def spelled(each):
        url = each.url.replace("//forum.example/", "//www.forum.example:80/")
        odd = re.sub(r"\?(t=\d+)(&page=\d+)?", rf"?s={'a' * 32}\2&highlight=x&\1", url)
        return replace(each, url=odd)

    source, ids = via_wayback(tmp_path, SimArchive(list(map(spelled, crawl(board).values()))))
    assert (gaps(source), ids) == ([], board.wanted())


@pytest.mark.parametrize("lost", ["forumdisplay", "forumdisplay|^$", "page=2.*f=|f=.*page=2", "^$"])
def test_threads_that_no_listing_names_are_found(tmp_path, board, lost):
    source, ids = via_wayback(tmp_path, SimArchive(without(crawl(board), lost)))
    assert ids == board.wanted()
    assert {reason for reason, _ in gaps(source)} == {"not in the archive"}


def test_a_thread_captured_before_the_window_is_not_fetched(tmp_path, board):
    early = without(crawl(board, START - timedelta(days=1)), "forumdisplay|^$")
    archive = SimArchive(early + without(crawl(board), "forumdisplay"))
    assert via_wayback(tmp_path, archive)[1] == board.wanted()
    assert not {each.url for each in early} & {each.url for each in archive.replayed}


def test_many_undated_threads_are_bracketed_by_id(tmp_path, board, monkeypatch):
    monkeypatch.setattr(sweep, "_MOST_UNDATED", 10)
    archive = SimArchive(without(crawl(board), "forumdisplay"))
    assert via_wayback(tmp_path, archive)[1] == board.wanted()
    assert len(archive.replayed) < len(archive.shots) * 0.7
    assert rows(tmp_path, "SELECT 1 FROM notes WHERE text LIKE '%assumed to rise%'")


@pytest.mark.parametrize("padding", [0, 50_000])
def test_the_fullest_capture_wins_over_the_oldest_and_a_parking_page(tmp_path, board, padding):
    shots = [*crawl(board, START + timedelta(days=40)).values(), *crawl(board).values()]
    dead = datetime(2020, 1, 1, tzinfo=UTC)
    parked = [Shot(each.url, dead, PARKING.format(" " * padding)) for each in crawl(board).values()]
    archive = SimArchive(shots + parked)
    source, ids = via_wayback(tmp_path, archive)
    assert (gaps(source), ids) == ([], board.wanted())
    assert sum(each.time == dead for each in archive.replayed) <= 4


def test_an_earlier_capture_wins_when_posts_were_pruned(tmp_path, long_thread):
    pruned = crawl(as_of(long_thread, START + timedelta(days=20)), LATER + timedelta(days=99))
    shots = [*crawl(long_thread).values(), pruned["showthread.php?t=1&page=3"]]
    assert via_wayback(tmp_path, SimArchive(shots))[1] == long_thread.wanted()


@pytest.mark.parametrize(
    ("lost", "posts"), [("t=1$", 8), ("t=1&page=2", 8), ("t=1&page=3", 10), ("t=1", 0)]
)
def test_a_page_that_was_never_captured_is_a_gap(tmp_path, long_thread, lost, posts):
    source, ids = via_wayback(tmp_path, SimArchive(without(crawl(long_thread), lost)))
    assert len(ids) == posts
    assert gaps(source) == [("not in the archive", "showthread.php?" + lost.strip("$"))]
    assert all(
        start == ("2012-02-11T00:00:00Z",)
        for start in rows(tmp_path, "SELECT started_at FROM threads")
    )


def test_a_later_page_is_never_taken_for_the_start(tmp_path):
    times = [START + timedelta(days=day - 5) for day in range(9)]
    board = SimBoard([SimThread(1, 2, times)], posts_per_page=5)
    source, ids = via_wayback(tmp_path, SimArchive(without(crawl(board), "t=1$|forumdisplay")))
    assert not ids
    assert ("not in the archive", "showthread.php?t=1&page=2") in gaps(source)


def test_a_page_captured_before_it_was_full(tmp_path, long_thread):
    path = "showthread.php?t=1"
    shots = crawl(long_thread) | {path: crawl(long_thread, START + timedelta(days=12))[path]}
    source, ids = via_wayback(tmp_path, SimArchive(list(shots.values())))
    assert (len(ids), gaps(source)) == (11, [("fewer posts than promised", path)])


def test_a_page_past_the_end_adds_nothing(tmp_path, long_thread):
    longer = replace(long_thread, threads=[SimThread(1, 2, [START] * 16)])
    path = "showthread.php?t=1&page=4"
    shots = [*crawl(long_thread).values(), crawl(longer)[path]]
    assert via_wayback(tmp_path, SimArchive(shots))[1] == long_thread.wanted()


def test_a_link_to_a_post_fills_a_hole(tmp_path, long_thread):
    then, path = as_of(long_thread, LATER), "showthread.php?t=1&page=2"
    links = [shot(then, path, f"showthread.php?p={1005 + n}") for n in range(5)]
    archive = SimArchive(without(crawl(long_thread), "t=1&page=2") + links)
    source, ids = via_wayback(tmp_path, archive)
    assert (gaps(source), ids) == ([], long_thread.wanted())
    assert sum("?p=" in each.url for each in archive.replayed) == 1


def test_listings_of_different_times_lose_no_thread_and_are_reported(tmp_path, board):
    old = crawl(board, START + timedelta(days=30))
    shots = crawl(board) | {p: each for p, each in old.items() if re.search("f=2.*page", p)}
    source, ids = via_wayback(tmp_path, SimArchive(list(shots.values())))
    assert ids == board.wanted()
    assert "listing cap" in dict(gaps(source))


def test_captures_that_end_inside_the_window_do_not_cover_it(tmp_path, board):
    middle = END - timedelta(days=50)
    source, ids = via_wayback(tmp_path, SimArchive(list(crawl(board, middle).values())))
    assert ids == as_of(board, middle).wanted()
    assert set(dict(gaps(source))) == {"window not covered"}


def test_yesterday_is_the_day_before_the_real_capture(tmp_path):
    posted = START + timedelta(days=9, hours=5)
    board = SimBoard([SimThread(1, 2, [posted])])
    page = shot(as_of(board, posted + timedelta(days=1)), "showthread.php?t=1")
    page.body = page.body.replace("02-10-2012", "Yesterday")
    listed = f"key 20140101000000 {page.url} text/html 200 D 9\n"
    archive = SimArchive([page], fault=lambda asked: asked.path.startswith("/cdx") and listed)
    via_wayback(tmp_path, archive, page.url)
    found = rows(tmp_path, "SELECT created_at, substr(captured_at, 1, 10) FROM posts")
    assert found == [("2012-02-10T05:00:00Z", "2012-02-11")]


@pytest.mark.parametrize("down", ["/cdx", "resumeKey", "forumdisplay", "t=1&page=2"])
@pytest.mark.parametrize(
    "answer", [Answer("", 503), Answer("<html>Offline</html>"), Answer("", 404)]
)
def test_an_outage_is_never_recorded_as_not_archived(tmp_path, long_thread, down, answer):
    archive = SimArchive(list(crawl(long_thread).values()), rows_a_page=4)
    archive.fault = lambda asked: down in asked.path and answer
    with serve(archive) as server:
        config = config_for(tmp_path, server)
        assert set(dict(gaps(run(config)[0]))) == {"unavailable"}
        archive.fault = None
        source, ids = run(config)
    assert (gaps(source), ids) == ([], long_thread.wanted())


def test_the_archives_rates_hold_whatever_the_delay(tmp_path, long_thread, monkeypatch):
    monkeypatch.setattr(remote, "INDEX_SECONDS", 0.2)
    monkeypatch.setattr(remote, "REPLAY_SECONDS", 0.05)
    with serve(SimArchive(list(crawl(long_thread).values()), rows_a_page=4)) as server:
        run(config_for(tmp_path, server))
    for one, two in pairwise(server.asked):
        assert two.at - one.at >= (0.2 if "/cdx" in one.path else 0.05)


@pytest.mark.parametrize("shots", [[], [Shot(SITE, LATER, PARKING.format("Buy this domain"))]])
def test_nothing_is_invented_where_no_board_was_captured(tmp_path, shots):
    source, ids = via_wayback(tmp_path, SimArchive(shots))
    assert not ids
    assert gaps(source) == [("parked domain" if shots else "not in the archive", "")]


@pytest.mark.parametrize(
    ("url", "keys"), [("forumdisplay.php?f=3", {}), ("", {"include_forums": ["Projects"]})]
)
def test_unlisted_threads_of_other_forums_stay_out(tmp_path, board, url, keys):
    archive = SimArchive(without(crawl(board), "f=[24]"))
    _, ids = via_wayback(tmp_path, archive, SITE + url, keys)
    assert ids == replace(board, threads=[t for t in board.threads if t.forum in (3, 4)]).wanted()


@pytest.mark.parametrize("live", ["board", "banned", Answer("", 404), Answer(PARKING.format(""))])
def test_auto_turns_to_the_archive_only_for_a_board_that_is_gone(tmp_path, long_thread, live):
    is_gone = isinstance(live, Answer)
    long_thread.robots = "User-agent: *\nDisallow: /" if live == "banned" else None
    with serve(lambda asked: live if is_gone else long_thread(asked)) as site:
        shots = [replace(s, url=s.url.replace(SITE, site.url)) for s in crawl(long_thread).values()]
        archive = SimArchive(shots)
        _, ids = via_wayback(tmp_path, archive, site.url, {"via": "auto"})
    assert ids == (set() if live == "banned" else long_thread.wanted())
    said = rows(tmp_path, "SELECT 1 FROM notes WHERE text LIKE '%Wayback Machine%'")
    assert bool(said) == bool(archive.replayed) == is_gone


def test_the_generic_engine_reads_an_archived_board(tmp_path, board):
    archive = SimArchive(without(crawl(board), "f=2.*page=2"))
    _, ids = via_wayback(tmp_path, archive, engine="generic")
    assert ids == board.wanted()


def test_a_plan_counts_what_is_held(tmp_path, board):
    threads = sum(START <= thread.times[0] < END for thread in board.threads)
    (tmp_path / "a.warc.gz").write_bytes(warc(crawl(board).values()))
    with serve(SimArchive(list(crawl(board).values()))) as server:
        files = {"name": "f", "url": SITE, "files": "a.warc.gz"}
        archived = {"name": "w", "url": SITE, "via": "wayback"}
        config = write_config(tmp_path, files, archived, endpoints={"wayback": server.url})
        saved, remote_plan = threadslice.plan(config=config, **WINDOW).sources
    assert (saved.threads, saved.requests) == (threads, 0)
    assert remote_plan.threads == pytest.approx(threads, rel=0.25)
    assert remote_plan.requests > threads


def as_zstd(shots):
    records = [each.record() for each in shots]
    dictionary = zstd.train_dict(records, 4000)
    packed = zstd.compress(dictionary.dict_content)
    frames = (zstd.compress(record, zstd_dict=dictionary) for record in records)
    return b"\x5d\x2a\x4d\x18" + len(packed).to_bytes(4, "little") + packed + b"".join(frames)


def as_wacz(shots, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        archive.writestr("archive/one.warc.gz", warc(shots[::2]))
        archive.writestr("archive/two.warc", gzip.decompress(warc(shots[1::2])))
        archive.writestr("datapackage.json", "{}")
    return content.getvalue()


def as_revisits(shots):
    originals = [replace(each, url=f"{SITE}copy/{at}") for at, each in enumerate(shots)]
    return b"".join(gzip.compress(each.record("revisit")) for each in shots) + warc(originals)


def as_one_stream(shots):
    filler = Shot("http://other.example/", LATER, "x" * 2**21)
    return lzma.compress(gzip.decompress(warc([filler, *shots])), preset=0)


@pytest.mark.parametrize(
    "pack",
    [as_zstd, as_wacz, lambda s: as_wacz(s, zipfile.ZIP_DEFLATED), as_revisits, as_one_stream],
)
def test_files_of_every_kind(tmp_path, board, pack):
    (tmp_path / "saved.bin").write_bytes(pack(list(crawl(board).values())))
    source, ids = from_files(tmp_path, "saved.bin")
    assert (gaps(source), ids) == ([], board.wanted())


def test_a_whole_listing_in_another_order_will_do(tmp_path, board):
    with serve(board) as server:
        threadslice.harvest(server.url, db=tmp_path / "live.db", delay=0, all_dates=True)
    source, ids = from_files(tmp_path, "live.warcs", url=server.url, select="active")
    assert (gaps(source), ids) == ([], board.wanted("active"))


def test_a_damaged_record_costs_only_its_page(tmp_path, long_thread):
    shots = list(crawl(long_thread).values())
    (tmp_path / "a.warc.gz").write_bytes(
        warc(shots[:-2]) + warc(shots[-2:-1])[:-200] + warc(shots[-1:])
    )
    (tmp_path / "notes.txt").write_text("Not an archive")
    source, ids = from_files(tmp_path, "a.warc.gz", "notes.txt")
    assert len(ids) == 8
    assert [reason for reason, _ in gaps(source)] == [
        "bad input",
        "bad input",
        "not in the archive",
    ]


@pytest.mark.parametrize("tool", ["wget", "wget -k -E", "wget on Windows", "wget -nH", "httrack"])
def test_saved_folders(tmp_path, board, tool):
    def name(path):
        if tool == "httrack":
            return re.sub(r"\.php\?(.*)", lambda m: m[1].encode().hex() + ".html", path)
        path = path.replace("?", "@") if "Windows" in tool else path
        return path + ".html" if path and "-E" in tool else path

    def converted(link):
        path = re.sub(r"s=\w+&amp;", "", link[1]).replace("&amp;", "&")
        query = f"?{link[1].partition('?')[2]}" * (tool == "httrack")
        return (
            f'href="{quote(name(path), "=&")}{query}"'
            if path in shots
            else f'href="{SITE}{link[1]}"'
        )

    folder = tmp_path / "mirror" / ("" if "-nH" in tool else "forum.example")
    folder.mkdir(parents=True)
    shots = crawl(board)
    for path, each in shots.items():
        body = each.body
        if tool in ("httrack", "wget -k -E"):
            body = re.sub(r'href="(\w+\.php[^"]*)"', converted, body)
        if tool == "httrack":
            mark = "by HTTrack Website Copier/3.x [XR&CO'2014], Sun, 01 Mar 2015 09:30:00 GMT"
            body = f"<!-- Mirrored from forum.example/{path} {mark} -->\n{body}"
        (folder / (name(path) or "index.html")).write_text(body, encoding="utf-8")
    (folder / "logo.gif").write_bytes(b"GIF89a")
    source, ids = from_files(tmp_path, "mirror")
    assert (gaps(source), ids) == ([], board.wanted())
    assert all(
        re.fullmatch(r".*/showthread.php\?t=\d+", url)
        for (url,) in rows(tmp_path, "SELECT url FROM threads")
    )


@pytest.mark.parametrize(
    ("profile", "pages"),
    [
        (
            "phpbb3",
            [
                "viewtopic.php?t=5 viewtopic.php?f=5&t=5&start=0&hilit=x",
                "viewtopic.php?t=5&start=10 viewtopic.php?st=0&sk=t&sd=a&start=10&t=5",
            ],
        ),
        (
            "smf",
            [
                "index.php?topic=5.0 index.php/topic,5.0.html index.php?topic=5",
                "index.php?topic=5.15 index.php/topic,5.15.html",
            ],
        ),
        (
            "xenforo2",
            [
                "threads/a-b.5/ threads/5/ threads/a.5/page-1",
                "threads/a.5/page-2 index.php?threads/b.5/page-2",
            ],
        ),
        (
            "vbulletin4",
            [
                "showthread.php?t=5&page=1 showthread.php?5-Title",
                "showthread.php?t=5&page=2 showthread.php?5-Title/page2",
            ],
        ),
    ],
)
def test_spellings_are_grouped_by_page(profile, pages):
    engine = ProfileEngine(load_profile(profile))
    [first], [second] = ({page_key(engine, SITE + url) for url in urls.split()} for urls in pages)
    assert (first.id, first.view, first.is_later_page) == ("5", "", False)
    assert (second.id, second.view, second.paging > first.paging) == ("5", "", True)


def test_addresses_that_lead_elsewhere_are_not_a_threads_own():
    engine = ProfileEngine(load_profile("vbulletin3"))
    assert page_key(engine, SITE + "showthread.php?t=5&goto=nextoldest") is None
    assert page_key(engine, SITE + "showthread.php?t=5&goto=newpost").view
    assert post_id_of(SITE + "viewtopic.php?f=2&p=77") == "77"


def test_another_thread_under_the_same_id_is_a_gap_and_is_not_mixed_in(tmp_path):
    days = [START + timedelta(days=15 + n, hours=14) for n in range(12)]
    threads = [SimThread(n, 2, days[n : n + 3]) for n in range(1, 7)]
    board = UnknownBoard(threads, MARKUP["fluxbb"], URLS["fluxbb"])

    def saved(path):
        without_post_ids = re.sub(r' id="p\d+"| href="[^"]*pid=[^"]*"|#\d+', "", board.html(path))
        return Shot(SITE + path.lstrip("/"), LATER, without_post_ids)

    first, second = saved("/viewtopic.php?id=1"), saved("/viewtopic.php?id=2")
    clashing = replace(first, time=LATER - timedelta(days=9), body=second.body)
    shots = [saved(path) for path in board.pages if path != "/viewtopic.php?id=2"]
    (tmp_path / "a.warc.gz").write_bytes(warc([clashing, *shots]))
    status = threadslice.harvest(str(tmp_path / "a.warc.gz"), db=tmp_path / "s.db", all_dates=True)
    gaps = {gap["url"]: gap["detail"] for gap in status.sources[0].gap_list}
    assert "another thread" in gaps[first.url]
    texts = [post["text"] for post in exported(status.db) if post["thread_id"] == "1"]
    assert re.findall(r"pk\d+", " ".join(texts)) == ["pk1000", "pk1001", "pk1002"]
