"""The parts of HTTP, JSON, robots.txt and WARC that libraries leave to us."""

import socketserver
import threading

import pytest

from slicecore.archives import remote
from slicecore.errors import Missed
from slicecore.http.client import Client
from slicecore.http.messages import Response
from slicecore.settings import SourceSettings
from tests.support import write_config
from tests.support.one_source import harvested, said
from tests.support.plain_threads import START, numbered, thread_at
from tests.support.routes import board_of
from tests.support.server import Answer, serve
from tests.support.wayback import LATER, SITE, Shot, SimArchive, crawl
from threadslice import seeds


def client(**settings):
    usual = {"delay": 0, "retries": 0, "allow_private": "127.0.0.1"}
    return Client(SourceSettings(name="s", type="forum", **usual | settings))


def test_half_a_surrogate_pair_is_still_json():
    assert Response("", 200, [], rb'{"title": "cut \ud83d"}').json() == {"title": "cut \ud83d"}


def test_interim_replies_are_passed_over():
    class Hinting(socketserver.StreamRequestHandler):
        def handle(self):
            while self.rfile.readline().strip():
                pass
            self.wfile.write(b"HTTP/1.1 102 Processing\r\n\r\n")
            self.wfile.write(b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n")
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello")

    with socketserver.TCPServer(("127.0.0.1", 0), Hinting) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        response = client().api(f"http://127.0.0.1:{server.server_address[1]}/")
    assert (response.status, response.body, response.header("Link")) == (200, b"hello", None)


def test_a_cookie_of_our_own_joins_the_sites():
    with serve(lambda asked: Answer("", headers={"Set-Cookie": "session=abc"})) as server:
        http = client()
        for _ in range(2):
            http.api(server.url, headers={"Cookie": "ours=1"})
    assert [asked.headers["Cookie"] for asked in server.asked] == ["ours=1", "session=abc; ours=1"]


@pytest.mark.parametrize(
    ("rules", "allowed"),
    [
        ("User-agent: Threads\nAllow: /\nUser-agent: *\nDisallow: /", []),
        ("User-agent: t*\rDisallow: /", ["", "index.html"]),
        ("User-agent: ThreadSlice/1.0\nDisallow: /\nUser-agent: *\nAllow: /", []),
        ("User-agent: *\nDisallow: /\nAllow: /index.html # the front page", ["index.html"]),
    ],
)
def test_robots_groups_and_paths_match_whole(rules, allowed):
    with serve(lambda asked: rules) as server:
        assert [
            path for path in ("", "index.html") if client().allows(server.url + path)
        ] == allowed


def warc_record(shot, content, *fields, kind="response"):
    head = ["WARC/1.1", f"WARC-Type: {kind}", f"WARC-Target-URI: {shot.url}", *fields]
    head += [f"WARC-Date: {shot.time:%Y-%m-%dT%H:%M:%SZ}", f"Content-Length: {len(content)}"]
    return "\r\n".join([*head, "", content, "", ""]).encode()


@pytest.mark.parametrize("form", ["truncated", "first segment", "both segments"])
def test_a_page_saved_in_part_is_joined_or_told(tmp_path, form):
    thread = thread_at(START + 86400 * 19)
    for hour in (1, 2, 3):
        thread.reply(thread.opening.at + 3600 * hour)
    shots = crawl(board_of(numbered([thread])))
    page = shots.pop("showthread.php?t=1")
    whole = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n{page.body}"
    start, rest = whole[: len(whole) // 2], whole[len(whole) // 2 :]
    first = warc_record(page, start, "WARC-Record-ID: <urn:a>", "WARC-Segment-Number: 1")
    last = ["WARC-Segment-Origin-ID: <urn:a>", "WARC-Segment-Number: 2"]
    last.append(f"WARC-Segment-Total-Length: {len(whole)}")
    records = {
        "truncated": warc_record(page, start, "WARC-Truncated: length"),
        "first segment": first,
        "both segments": first + warc_record(page, rest, *last, kind="continuation"),
    }
    path = tmp_path / "board.warc"
    path.write_bytes(records[form] + b"".join(shot.record() for shot in shots.values()))
    status, posts = harvested(tmp_path, {"url": SITE, "files": [path]})
    if form == "both segments":
        assert (status.state, len(posts)) == ("complete", 4), said(status)
    else:
        assert ("only its start" if form == "truncated" else "later segments") in said(status)


def test_an_exclusion_notice_with_status_200_is_no_outage(monkeypatch):
    monkeypatch.setattr(remote, "REPLAY_SECONDS", 0)
    with serve(lambda asked: "<p>This URL has been excluded from the Wayback Machine.") as server:
        wayback = remote.Wayback(client(endpoints={"wayback": server.url}))
        with pytest.raises(Missed, match=remote.EXCLUDED):
            wayback.replay(SITE, LATER)


def test_a_board_first_captured_as_an_error_is_still_found(db, tmp_path, monkeypatch):
    monkeypatch.setattr(remote, "INDEX_SECONDS", 0)
    board = "http://s1.zetaboards.com/cats/index/"
    archive = SimArchive([Shot(board, LATER.replace(2010), status=503), Shot(board, LATER)])
    archive._matching = lambda query: archive.shots
    with serve(archive) as server:
        config = write_config(tmp_path, endpoints={"wayback": server.url})
        assert len(seeds.directory("zetaboards", db=db, config=config).sites) == 1
