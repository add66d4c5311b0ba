import json
import socket
import subprocess
import sys

import pytest

from benchmarks.detector import figures
from seeds_mining.detector import site, training
from seeds_mining.detector.classifier import shipped_model
from tests.support import ROOT, cli
from tests.support.board import SimBoard, generate
from tests.support.resolver import stub_resolver
from tests.support.server import Answer, serve
from threadslice import seeds

pytestmark = pytest.mark.slow

OWN_ENGINE = (
    "<title>Cat forum</title><table><tr><th>Forum<th>Topics<th>Posts<th>Last post"
    + "".join(
        f"<tr class=forum><td><a href='b.cgi?forum={n}'>Cats {n}</a><td>{n}1<td>{n}07<td>"
        f"3 May 2012 10:1{n} by <a href='b.cgi?user={n}'>ann</a>"
        for n in range(8)
    )
)


def pages(by_path):
    return lambda asked: by_path.get(asked.path, Answer("", 404))


def detected(respond, db, **options):
    with serve(respond) as server:
        [found] = seeds.detect(server.url, db=db, delay=0, **options).sites
    asked = [each.path for each in server.asked if each.path != "/robots.txt"]
    assert len(asked) <= 5
    return found, found.url.removeprefix(server.url), asked


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(site, "_SECONDS_BEFORE_SECOND_TRY", 0)


@pytest.mark.parametrize(
    "home",
    [
        "<a href='/shop'>Shop</a><a href='/help'>Help</a><a href='/x/'>Форум</a>",
        "<p>We run vBulletin. Latest: <a href='/x/showthread.php?t=1'>Hello</a>",
        "<meta http-equiv=refresh content='0; URL=/x/'>",
        "<frameset><frame src='/x/'></frameset>",
        Answer("", 302, {"Location": "/x/"}),
    ],
)
def test_the_board_is_found_from_the_home_page(home, db):
    board = SimBoard(generate(5), path="/x/")
    found, entry, asked = detected(lambda a: home if a.path == "/" else board(a), db)
    assert (found.state, found.engine, entry, asked) == ("forum", "vbulletin", "x/", ["/", "/x/"])


def test_an_unknown_engine_is_left_to_the_classifier_and_its_threshold(db):
    respond = pages(
        {
            "/": "<a href='/c'>Community</a>",
            "/c": "<a href='/b.cgi'>Forum</a>",
            "/b.cgi": OWN_ENGINE,
        }
    )
    found, entry, _ = detected(respond, db)
    assert (found.state, found.engine, entry) == ("forum", "generic", "b.cgi")
    assert 0.5 < found.probability < 1
    assert detected(respond, db, threshold=1)[0].state == "no-forum"


def test_a_forum_script_beside_the_home_page(db):
    respond = pages({"/": "<a href='forum.php'>Talk</a>", "/forum.php": OWN_ENGINE})
    assert detected(respond, db)[1] == "forum.php"


def test_five_requests_at_most_with_redirects(db):
    links = "".join(f"<a href='/c{n}'>Community</a>" for n in range(20))
    moved = lambda a: Answer("", 302, {"Location": a.path + "/"})  # noqa: E731
    found, _, asked = detected(lambda a: links if a.path in ("/", "/robots.txt") else moved(a), db)
    assert (found.state, len(asked)) == ("no-forum", 5)


@pytest.mark.parametrize(
    ("answers", "state"),
    [
        ({}, "dead"),
        ({"/": Answer("", 500)}, "dead"),
        ({"/": Answer("", 302, {"Location": "ftp://a.test/"})}, "dead"),
        ({"/": "<h1>cats.test</h1>This domain is for sale!"}, "parked"),
        ({"/": Answer("", 302, {"Location": "https://www.hugedomains.com/a"})}, "parked"),
        ({"/": Answer("", 403)}, "closed"),
        ({"/": Answer("", 429)}, "closed"),
        ({"/robots.txt": "User-agent: *\nDisallow: /"}, "closed"),
        ({"/": "<p>I saw that this domain is for sale. " + "word " * 500}, "no-forum"),
        ({"/": "<div>" * 5000}, "no-forum"),
        ({"/": Answer(b"\0\xff", headers={"Content-Type": "image/png"})}, "no-forum"),
    ],
)
def test_sites_without_a_forum(answers, state, db, monkeypatch):
    stub_resolver(monkeypatch, {})
    assert detected(pages(answers), db)[0].state == state


@pytest.mark.parametrize("fault", ["proxy", "name server"])
def test_our_own_outage_gives_no_verdict(fault, db, tmp_path, monkeypatch):
    def no_name_server(*_, **__):
        raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")

    with serve(SimBoard(generate(5))) as server, socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        config = tmp_path / "net.yaml"
        config.write_text(f"proxy: http://127.0.0.1:{unlistening.getsockname()[1]}")
        (tmp_path / "list.txt").write_text(f"http://board.test:{server.server_port}/")
        seeds.import_list(tmp_path / "list.txt", db=db)

        def states(**options):
            found = seeds.detect(db=db, delay=0, allow_private="127.0.0.1", **options)
            return [each.state for each in found.sites]

        stub_resolver(monkeypatch, {"board.test": "127.0.0.1"})
        with monkeypatch.context() as outage:
            if fault == "name server":
                outage.setattr(socket, "getaddrinfo", no_name_server)
            assert states(**{"config": config} if fault == "proxy" else {}) == ["unchecked"]
        assert states() == ["forum"]


def test_mined_sites_are_guarded_checked_once_and_recorded_dead(db, tmp_path, monkeypatch):
    stub_resolver(monkeypatch, {"inside.test": "127.0.0.1"})
    with serve(SimBoard(generate(5))) as server, socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        urls = [
            f"http://127.0.0.1:{unlistening.getsockname()[1]}/",
            "http://gone.test/",
            f"http://inside.test:{server.server_port}/",
        ]
        (tmp_path / "list.txt").write_text("\n".join(urls))
        seeds.import_list(tmp_path / "list.txt", db=db)

        def states(**options):
            return [each.state for each in seeds.detect(db=db, delay=0, **options).sites]

        assert (states(), server.asked) == (["private", "dead", "private"], [])
        for _ in range(2):
            assert states(allow_private="127.0.0.1") == ["dead", "dead", "forum"]
        assert len(server.asked) == 2
        states(allow_private="127.0.0.1", again=True)
        assert len(server.asked) == 4


def test_the_classifier_needs_no_scikit_learn():
    code = (
        "import sys; from threadslice import seeds; from seeds_mining.detector.page import judge;"
        "assert not judge('<p>Hi', 'http://a.test/').is_forum();"
        "assert not {'sklearn', 'numpy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


def test_the_shipped_weights_fit_todays_features(shared):
    examples = [training.example(*page) for page in training.labelled_pages(shared / "pages")]
    model = shipped_model()
    assert set(training.train(examples).weights) <= set(model.weights)
    scored = [(page, model.probability(page.features)) for page in examples]
    assert figures(scored, 0.5)["f1"] >= 0.97


def test_the_command(db):
    with serve(SimBoard(generate(5))) as server:
        run = cli("seeds", "detect", server.url, "--db", db, "--delay", 0, "--json")
    assert json.loads(run.stdout).items() >= {"url": server.url, "found_by": "detect"}.items()
    wrong = cli("seeds", "detect", "--db", db, "--threshold", 90)
    assert (wrong.returncode, "--threshold" in wrong.stderr) == (2, True)
