import json
import sqlite3
import subprocess
import sys
from urllib.request import urlopen

import pytest

from tests.support import cli, exported
from tests.support.board import WINDOW, SimBoard, generate
from tests.support.server import Answer, serve
from threadslice import seeds

pytestmark = pytest.mark.slow

SITES = {n: f"http://site{n}.test/" for n in range(1, 26, 3)}


def club(sites, in_list, broken=()):
    """A board of no known engine, with 25 members on three pages."""

    def row(n):
        website = f"<a href='{sites[n]}'>www</a>" if in_list and n in sites else ""
        return (
            f"<tr><td><a href='/user/{n}'>name{n}x</a><td>{website}<td><a href='mailto:a@b'>@</a>"
        )

    def respond(asked):
        footer = "<div id=footer>Our site: <a href='http://vendor.test/'>Vendor</a></div>"
        if asked.path in broken or asked.path == "/robots.txt":
            return Answer("", 404)
        if asked.path == "/":
            return "<a href='/members'>Members</a>"
        if asked.path.startswith("/user/"):
            url = sites.get(int(asked.path[6:]))
            shown = f"<dt>Website:</dt><dd><a href='{url}'>{url}</a></dd>" if url else ""
            return f"<dl>{shown}<dt>Likes</dt><dd><a href='http://like.test/'>this</a></dl>{footer}"
        page = int(asked.query.get("page", 1))
        pager = "".join(f"<a href='/members?page={n}'>{n}</a> " for n in (1, 2, 3) if n != page)
        rows = "".join(map(row, range(page * 10 - 9, min(page * 10, 25) + 1)))
        return f"<title>Members</title><p>{pager}</p><table>{rows}</table>{footer}"

    return respond


def test_a_known_engine_with_a_pager_of_its_themes_own(db):
    def respond(asked):
        n = 2 if "start=1" in asked.path else 1
        return f"""<body class="smf_scripturl">Powered by SMF <table id="mlist"><tr>
            <td><a href="?action=profile;u={n}">m{n}</a></td>
            <td class="website_url"><a href="http://site{n}.test/">www</a></td></tr></table>
            <p><a href="?action=mlist;start={2 - n}">{3 - n}</a></p></body>"""

    with serve(respond) as server:
        mined = seeds.memberlist(server.url + "index.php?action=mlist", db=db, delay=0)
    assert {site.url for site in mined.sites} == {"http://site1.test/", "http://site2.test/"}


@pytest.mark.parametrize("name", ["phpbb", "mybb", "smf"])
def test_recorded_boards(shared, name, db):
    board = shared / "boards" / name
    members = map(json.loads, (board / "members.jsonl").read_bytes().splitlines())
    command = [sys.executable, "-B", shared / "boards/serve.py", board]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            mined = seeds.memberlist(url, db=db, delay=0)
            with urlopen("/".join(url.split("/")[:3]) + "/__stats") as reply:
                stats = json.load(reply)
        finally:
            server.terminate()
    assert {site.url for site in mined.sites} == {member["website"] for member in members} - {None}
    assert mined.status.complete
    assert (stats["repeats"], stats["misses"]) == (0, 0)
    assert stats["requests"] < (330 if name == "mybb" else 20)


@pytest.mark.parametrize(
    ("in_list", "start", "requests"), [(True, "", 5), (True, "members?page=2", 4), (False, "", 30)]
)
def test_an_unknown_engine(in_list, start, requests, db):
    with serve(club(SITES, in_list)) as server:
        mined = seeds.memberlist(server.url + start, db=db, delay=0)
        seeds.memberlist(server.url + start, db=db, delay=0)
    assert {site.url for site in mined.sites} == set(SITES.values())
    assert (mined.status.complete, len(server.asked)) == (True, requests)
    assert "name1x" not in "".join(sqlite3.connect(db).iterdump())
    assert not list(db.parent.rglob("*.warc*"))


def test_a_missing_page_is_a_gap_that_the_next_run_fills(db):
    broken = ["/members?page=2"]
    with serve(club(SITES, True, broken)) as server:
        first = seeds.memberlist(server.url, db=db, delay=0)
        broken.clear()
        second = seeds.memberlist(server.url, db=db, delay=0)
    assert (len(first.sites), first.status.sources[0].gaps) == (6, 1)
    assert (len(second.sites), second.status.complete) == (9, True)


@pytest.mark.parametrize("answer", [Answer("", 403), "<form><input type=password></form>"])
def test_a_list_behind_a_login_is_a_gap(answer, db):
    with serve(lambda asked: answer if "members" in asked.path else "") as server:
        run = cli("seeds", "memberlist", server.url + "members", "--db", db, "--delay", 0)
    assert (run.returncode, run.stdout) == (3, "")
    assert "login wall" in run.stderr


def test_from_a_member_list_to_a_harvest(tmp_path):
    board = SimBoard(generate(20), path="/x/")
    allowed = ["--allow-private", "127.0.0.1"]

    def run(*arguments):
        no_delay = [] if arguments[:2] == ("seeds", "list") else ["--delay", 0]
        return cli(*arguments, *no_delay, cwd=tmp_path)

    with (
        serve(
            lambda asked: "<a href='/x/'>Forum</a>" if asked.path == "/" else board(asked)
        ) as owner,
        serve(lambda asked: "<p>My holiday.") as blog,
        serve(club({1: owner.url, 2: blog.url, 14: owner.url + "x/index.php"}, True)) as vendor,
    ):
        assert run("seeds", "memberlist", vendor.url).returncode == 0
        assert not owner.asked
        checked = run("seeds", "detect", "--json", *allowed).stdout.splitlines()
        states = {
            row["url"].removesuffix("index.php"): row["state"] for row in map(json.loads, checked)
        }
        assert states == {owner.url + "x/": "forum", blog.url: "no-forum"}
        write = [
            "seeds",
            "list",
            "--out",
            "config.yaml",
            "--from",
            WINDOW["start"],
            "--to",
            WINDOW["end"],
        ]
        run(*write)
        owner.asked.clear()
        refused = run("harvest")
        assert (refused.returncode, "private address" in refused.stderr, owner.asked) == (
            3,
            True,
            [],
        )
        run(*write, *allowed)
        assert len(json.loads(run("plan", "--json").stdout)["sources"]) == 1
        assert run("harvest").returncode == 0
    assert {post["id"] for post in exported(tmp_path / "snapshot.db")} == board.wanted() != set()
