"""`inspect`, and the rules of one site that it tries out."""

import json
import re

import pytest
from click.testing import CliRunner

import threadslice
from indexwalk.extract.profile import checked_overrides
from slicecore.errors import UsageError
from tests.indexwalk.engine_markup import Invision4
from tests.support import exported, write_config
from tests.support.server import Answer, serve
from threadslice.cli.commands.inspect import command

THEMED = """<html><body id="phpbb"><a href="ucp.php">Login</a><div id="p7" class="post">
<p class="author">by <strong>ann\x1b[2J</strong> » 03/04/2012 10:00</p><i>2012|03|05</i>
<div class="content">Words</div></div></body></html>"""


def run(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "saved.html"
    path.write_text(THEMED, encoding="utf-8")
    return path


def test_the_table_names_the_rule_that_matched_and_the_setting_that_is_needed(saved):
    shown = run(saved)
    assert re.search(r'thread\.body +1 +\.//div\[@class="content"\]', shown)
    assert re.search(r"thread\.edited +0 +-", shown)
    assert "set date_order" in shown
    assert "\x1b" not in shown


def test_a_sources_rules_and_date_format_are_tried(saved, tmp_path):
    board = {"url": "https://b.example/", "rules": {"thread": {"date": "i"}}}
    config = write_config(
        tmp_path, {"name": "a", "date_format": "%Y|%m|%d"} | board, {"name": "b"} | board
    )
    assert "thread.date (yours)" in run(saved, "--config", config, "--source", "a")
    page = json.loads(run(saved, "--config", config, "--source", "a", "--json"))
    assert page["posts"][0]["created_at"] == "2012-03-05"
    with pytest.raises(UsageError, match="choose one with --source"):
        run(saved, "--config", config)


def test_a_login_wall_is_shown_though_its_status_is_403():
    wall = '<html id="XF" data-template="login"><body class="p-body">XenForo</body></html>'
    with serve(lambda asked: Answer(wall, 404 if "robots" in asked.path else 403)) as server:
        assert "asks for a login" in run(server.url + "threads/a.1/")


def test_a_harvest_uses_a_sites_own_rules(db, tmp_path):
    board = Invision4()
    board.post = board.post.replace("{words}", '{words}<p class="advert">Buy</p>')
    rules = {"thread": {"furniture": ".advert, span"}, "options": {"margin": "60"}}
    with serve(board) as server:
        config = write_config(tmp_path, {"name": "a", "url": server.url + "b/", "rules": rules})
        threadslice.harvest(config=config, db=db, start="2012-03-04", end="2012-03-04")
    assert [post["text"] for post in exported(db)] == [f"> Quoted\nWords 4.{n}" for n in range(3)]


def test_options_arrive_as_text():
    options = checked_overrides({"options": {"hides_old_threads": "no", "margin": "3600"}})
    assert (
        options
        == checked_overrides(options)
        == {"options": {"hides_old_threads": False, "margin": 3600}}
    )


@pytest.mark.parametrize(
    ("rules", "advice"),
    [
        ({"threads": {}}, "did you mean thread?"),
        ({"date": "b"}, "put it under thread"),
        ({"thread": "b"}, "indented under it"),
        ({"thread": {"dat": "b"}}, "did you mean date?"),
        ({"thread": {"date": {"a": "b"}}}, "give a rule"),
        ({"thread": {"date": "b[["}}, "no CSS selector"),
        ({"thread": {"date": ".//b["}}, "no XPath"),
        ({"thread": {"date": './/b[@id and matches(., "x")]'}}, "no XPath"),
        ({"thread": {"date": ".//b[i[contains(.)]]"}}, "no XPath"),
        ({"thread": {"date": ".//b[$name]"}}, "no XPath"),
        ({"thread": {"date": "(1 + 1)"}}, "must select"),
        ({"thread": {"date": "b ~ ("}}, "no regular expression"),
        ({"urls": {"thread": r"t=\d+"}}, "needs a group"),
        ({"options": {"margin": "-1"}}, "give seconds"),
        ({"post_url": "{post}"}, "only {id} and {page}"),
    ],
)
def test_a_rule_that_cannot_work_is_refused_with_its_cause(rules, advice):
    with pytest.raises(ValueError, match=re.escape(advice)):
        checked_overrides(rules)
