"""Runs the README and the guides offline, and compares the output that they show."""

import doctest
import re
import shlex
import shutil
import subprocess

import pytest
from click.testing import CliRunner

from tests.support import ROOT
from threadslice.cli import main

pytestmark = pytest.mark.slow

PAGES = ["README.md", "docs/first-study.md", "docs/question.md", "docs/dead-board.md"]
# Progress is logged only when a command is slow.
LOG_LINE = re.compile(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d .*\n", re.M)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copy(ROOT / "config.yaml", tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.S | re.M)


def steps(page):
    """Return each command of a page's console blocks, with the output shown below it."""
    session = "".join(blocks(page, "console"))
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.M)


def run(command):
    if command.startswith("threadslice "):
        result = CliRunner().invoke(main, shlex.split(command)[1:], catch_exceptions=False)
        return result.exit_code, LOG_LINE.sub("", result.output)
    result = subprocess.run(command, shell=True, capture_output=True, encoding="utf-8")
    return result.returncode, result.stdout


def agrees(shown, output):
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return doctest.OutputChecker().check_output(shown, output, flags)


@pytest.mark.parametrize("page", PAGES)
def test_commands_give_the_output_shown(page, checkout):
    assert steps(page)
    status = 0
    for command, shown in steps(page):
        if command == "echo $?":
            assert status == int(shown)
            status = 0
            continue
        assert status == 0, f"the command before {command} failed"
        status, output = run(command)
        assert agrees(shown, output), f"$ {command}\n{output}"
    assert status == 0


def test_other_output_would_be_noticed():
    assert agrees("...\nPosts: 32.\n", "Wrote it.\nPosts:  32.\n")
    assert not agrees("...\nPosts: 32.\n", "Wrote it.\nPosts: 31.\n")


def test_the_python_examples_run(checkout, capsys):
    for program in blocks("docs/python.md", "python") + blocks("docs/analysis.md", "python"):
        exec(program, {})
    assert "board complete 32" in capsys.readouterr().out
    assert (checkout / "posts.jsonl").stat().st_size
