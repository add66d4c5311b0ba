"""A study of many boards: its yield, and its status as a summary."""

import json

import pytest

import threadslice
from slicecore.records import Gap, Post, Thread
from tests.support import cli, write_config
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
