"""The docs' commands and examples. Those that need a live site are checked, not run."""

import re
import shlex
import shutil
import subprocess
import sys

import click
import pytest
import yaml

from tests.support import ROOT, cli
from threadslice.cli import main
from threadslice.config.adapters import adapter_class

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def commands(page):
    lines = "\n".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    lines = [
        re.sub(r"[\[\]]| [>|].*", "", line) for line in lines if line.startswith("threadslice ")
    ]
    return [shlex.split(line, comments=True)[1:] for line in lines]


@pytest.mark.slow
def test_the_first_study_runs_as_written(tmp_path):
    shutil.copy(ROOT / "config.yaml", tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for arguments in commands(ROOT / "docs/first-study.md"):
        run = cli(*arguments, cwd=tmp_path)
        assert run.returncode == 0, (arguments, run.stderr)
    [program] = blocks(ROOT / "docs/python.md", "python")
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert all(
        (tmp_path / name).stat().st_size for name in ("report.html", "posts.csv", "posts.jsonl")
    )


@each_page
def test_commands_have_such_flags(page):
    for arguments in commands(page):
        assert usage_error(arguments) is None, arguments


def test_a_wrong_flag_or_a_stray_word_in_the_docs_would_be_noticed():
    assert "--nonsense" in usage_error(["seeds", "list", "--nonsense"])
    assert "stray" in usage_error(["status", "stray"])


def usage_error(arguments):
    command, arguments = main, list(arguments)
    while isinstance(command, click.Group):
        command = command.get_command(click.Context(command), arguments.pop(0))
    try:
        command.make_context("threadslice", arguments)
    except click.UsageError as error:
        return error.format_message()
    return None


@each_page
def test_sources_have_such_keys(page):
    for example in map(yaml.safe_load, blocks(page, "yaml")):
        for source in example.get("sources", []) if isinstance(example, dict) else example:
            known = adapter_class(source.get("type", "forum")).Settings.model_fields
            assert set(source) <= set(known)


@each_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    table_of_sources = (ROOT / "docs/sources.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if page.name not in readme + table_of_sources] == []
