"""A study of many boards: its yield, and its status as a summary."""

import gzip
import json

import lxml.html
import pytest

import threadslice
from slicecore.records import Gap, Post, Thread
from tests.support import cli, exported, write_config
from tests.support.board import WINDOW, SimBoard, generate
from tests.support.server import Answer, serve
from tests.support.snapshots import add_source, day

pytestmark = pytest.mark.slow


def test_each_board_is_counted_under_its_engine_and_outcome(db):
    def archive_of_nothing(asked):
        return Answer("")

    with (
        serve(SimBoard(generate(20))) as good,
        serve(lambda asked: Answer("Gone", status=404)) as dead,
        serve(lambda asked: Answer("<html><body><p>My cat</p></body></html>")) as odd,
        serve(lambda asked: Answer("User-agent: *\nDisallow: /")) as closed,
        serve(archive_of_nothing) as archive,
    ):
        urls = {"good": good.url, "dead": dead.url, "odd": odd.url, "closed": closed.url}
        boards = [
            {"name": f"{name} {via}", "url": url, "via": via, "endpoints": {"wayback": archive.url}}
            for name, url in urls.items()
            for via in ("live", "auto")
        ]
        config = write_config(db.parent, *boards, retries=0)
        status = threadslice.harvest(config=config, db=db, **WINDOW)
    outcomes = {(each["name"].split()[0], each["outcome"]) for each in status.to_dict()["sources"]}
    assert outcomes == {
        ("good", "complete"),
        ("dead", "dead"),
        ("odd", "not understood"),
        ("closed", "with gaps"),
    }
    *by_engine, total = status.yields
    assert total[:8] == ("all", None, 8, 2, 2, 2, 2, 0)
    assert (by_engine[-1].engine, by_engine[-1].posts) == ("vbulletin4", total.posts)
    assert total.requests == sum(source.requests for source in status.sources)
    threadslice.report(db, out=db.with_suffix(".html"))
    [cells] = lxml.html.parse(db.with_suffix(".html")).xpath("//tr[td[1]='all']")
    assert [cell.text for cell in cells[2:8]] == ["8", "2", "2", "2", "2", "0"]


def test_many_sources_are_summarised_and_one_flag_lists_those_in_trouble(db):
    records = [Thread("1", day(0)), Post("1", "1", day(0), "Words")]
    for number in range(21):
        add_source(db, f"fine-{number}", records)
    add_source(db, "walled", [*records, Gap("login wall", "http://board.example/t/9")])

    def shown(*flags):
        return cli("status", "--db", db, *flags).stdout

    overview, listed = shown(), shown("--attention")
    assert "1 of 22" in overview
    assert "fine-" not in overview + listed
    assert "walled with gaps - 1 login wall (1)" in " ".join(listed.split())
    assert "http://board.example/t/9" in shown("--source", "walled")
    assert [s["name"] for s in json.loads(shown("--attention", "--json"))["sources"]] == ["walled"]


def test_a_forgotten_source_leaves_no_trace_and_does_not_come_back(db, tmp_path):
    threads = generate(12, years=1)
    with serve(SimBoard(threads)) as stays, serve(SimBoard(threads, path="/asked/")) as goes:
        boards = {"name": "stays", "url": stays.url}, {"name": "goes", "url": f"{goes.url}asked/"}
        config = write_config(db.parent, *boards, retries=0)
        before = threadslice.harvest(config=config, db=db, **WINDOW)
        copy = tmp_path / "copy" / "copy.db"
        copy.parent.mkdir()
        threadslice.merge(db, db=copy)
        with pytest.raises(threadslice.UsageError, match="Say what"):
            threadslice.forget(db, author=[], source="goes")
        removal = threadslice.forget(db, source="goes")
        assert removal.finished
        assert removal.posts >= before.sources[0].posts > 0
        asked = len(goes.asked)
        threadslice.harvest(config=config, db=db, **WINDOW)
        assert len(goes.asked) == asked
    assert threadslice.merge(copy, db=db).sources == before.sources[1:]
    assert {post["source"] for post in exported(db)} == {"stays"}
    captured = b"".join(gzip.decompress(p.read_bytes()) for p in db.with_suffix(".warcs").iterdir())
    assert stays.url.encode() in captured
    assert goes.url.encode() not in captured + db.read_bytes()
