"""What the command line shows: help, and the last lines of a harvest."""

import pkgutil
import re
import shlex
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import threadslice
from storage.read.summary import SourceStatus
from tests.support import ROOT
from threadslice.cli import COMMANDS_BY_JOB, commands, main
from threadslice.cli.outcome import closing_lines
from threadslice.cli.summary import summary


def commands_under(group, words=()):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield (*words, name), command
        if isinstance(command, click.Group):
            yield from commands_under(command, (*words, name))


COMMANDS = dict(commands_under(main))


def parse(line):
    """Raise if the line is not a right use of a command."""
    words = shlex.split(line)[1:]
    name = max((name for name in COMMANDS if name == tuple(words[: len(name)])), key=len)
    COMMANDS[name].make_context("threadslice", words[len(name) :])


def test_help_lists_every_command_under_its_job():
    modules = {module.name for module in pkgutil.iter_modules(commands.__path__)}
    assert modules == {name[0] for name in COMMANDS}
    shown = CliRunner().invoke(main, ["--help"]).stdout
    for job, names in COMMANDS_BY_JOB.items():
        section = shown.partition(f"\n{job}:\n")[2].partition("\n\n")[0]
        assert re.findall(r"^  (\w+)", section, re.MULTILINE) == names
        assert "..." not in section


@pytest.mark.parametrize("name", COMMANDS, ids=" ".join)
def test_each_command_has_examples_that_parse_and_explains_its_options(name):
    command = COMMANDS[name]
    examples = re.findall(r"threadslice [^\n>)]+", command.help.partition("Example")[2])
    assert examples[0].startswith(" ".join(["threadslice", *name]))
    for example in examples:
        parse(example)
    options = [each for each in command.params if isinstance(each, click.Option)]
    assert [each.name for each in options if not (each.help or each.hidden)] == []


def status_of(state, **fields):
    usual = dict.fromkeys(["requests", "bytes", "gaps", "tasks_left"], 0)
    usual |= {"threads": 2, "posts": 1200, "replies_reach": None, "error": None}
    source = SourceStatus("board", "forum", state, **usual | fields)
    return threadslice.Status("my study.db", None, [source])


def ending(state="complete", **fields):
    text = "\n".join(closing_lines(status_of(state, **fields)))
    for suggested in re.findall("threadslice .*", text):
        parse(suggested)
    return " ".join(text.split())


def test_a_complete_harvest_ends_with_what_to_do_with_it():
    assert ending(checks=[{"passed": True}], unchecked=["totals"]) == (
        "Got: 1,200 posts in 2 threads from 1 source. "
        "Checked: 1 check passed, 1 check could not be made. Missing: no gap was found. "
        "Next: threadslice browse --db 'my study.db' --open "
        "threadslice export --db 'my study.db' --out posts.csv"
    )


@pytest.mark.parametrize("may_pass", [True, False])
def test_running_again_is_advised_only_for_gaps_that_may_pass(may_pass):
    said = ending("gaps", gaps=3, gap_list=[{"retry": may_pass}], checks=[{"passed": False}])
    assert "1 check FAILED. Missing: 3 gaps in 1 source." in said
    assert ("again" in said, "--all-gaps" in said) == (may_pass, True)


def test_a_gap_whose_details_give_no_advice_gets_that_of_its_reason():
    gap = {"reason": "unavailable", "url": "https://board.invalid/", "detail": "HTTP 503"}
    status = status_of("gaps", gaps=1, gaps_by_reason={"unavailable": 1}, gap_list=[gap])
    assert list(summary(status, 3))[-1] == "    what to do: run the same harvest again later"


def test_a_failed_source_is_not_said_to_lack_nothing():
    said = ending("unfinished", error="the key is refused")
    assert "Missing: the rest of 1 unfinished source. Next: Mend" in said


def test_a_path_is_a_target_even_if_it_is_named_like_a_host(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = Path("news.invalid")
    folder.mkdir()
    (folder / "all.mbox").write_bytes((ROOT / "examples/allotments.mbox").read_bytes())
    [source] = threadslice.harvest(folder, all_dates=True).sources
    assert (source.name, source.type, source.posts > 0) == ("news.invalid", "usenet", True)
    with pytest.raises(threadslice.UsageError, match="there is no file or folder"):
        threadslice.harvest(Path("absent"), all_dates=True)


def test_ctrl_c_that_breaks_a_library_still_ends_as_an_interrupt(monkeypatch):
    def status(*arguments, **flags):
        try:
            raise KeyboardInterrupt
        finally:
            raise AssertionError("a transaction is still active")

    monkeypatch.setattr(threadslice, "status", status)
    monkeypatch.setattr("os._exit", sys.exit)
    result = CliRunner().invoke(main, ["status"])
    assert (result.exit_code, "Interrupted" in result.stderr) == (130, True)
