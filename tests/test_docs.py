"""The docs agree with the code. `make lint` checks their anchors, and test_guides.py runs them."""

import ast
import re
import shlex
from importlib import import_module

import click
import pytest
import yaml

import threadslice.cli
from docs import reference
from indexwalk.notices import PARKED
from slicecore.media.records import NOT_YET, OVER_BUDGET
from storage.merge.progress import MISSING_CAPTURES
from tests.support import ROOT
from threadslice import Reason
from threadslice.cli import main
from threadslice.config.adapters import adapter_class

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
PACKAGES = ["threadslice", "harvesters", "indexwalk", "seeds_mining", "slicecore", "storage"]
SOURCE_FILES = [path for package in PACKAGES for path in (ROOT / package).rglob("*.py")]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def commands(page):
    lines = "\n".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    lines = [
        re.sub(r"[\[\]]| [>|].*", "", line) for line in lines if line.startswith("threadslice ")
    ]
    return [shlex.split(line, comments=True)[1:] for line in lines]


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


@pytest.mark.parametrize("name", ["config.md", "schema.md", "python.md"])
def test_the_reference_is_up_to_date(name):
    page = (ROOT / "docs" / name).read_text(encoding="utf-8")
    assert "<!-- generated:" in page
    assert reference.regenerated(page) == page, "run `make docs`"


def test_no_page_replaces_the_sites_own_search_page():
    assert not (ROOT / "docs/search.md").exists()


def test_pages_that_the_code_names_exist():
    code = "".join(path.read_text(encoding="utf-8") for path in SOURCE_FILES)
    named = set(re.findall(r"docs/[\w-]+\.md", code))
    assert named
    assert [page for page in named if not (ROOT / page).exists()] == []


def reasons_given_in(path):
    """Yield the reasons that a module gives to its gaps as a string or a constant."""
    code = path.read_text(encoding="utf-8")
    places = {"Gap": 0, "Missed": 0, "flaw": 1}
    if not any(f"{name}(" in code for name in places):
        return
    module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for call in ast.walk(ast.parse(code)):
        if not isinstance(call, ast.Call):
            continue
        place = places.get(ast.unparse(call.func).rpartition(".")[2])
        if place is None or place >= len(call.args):
            continue
        reason = call.args[place]
        if isinstance(reason, ast.Constant):
            yield reason.value
        elif isinstance(reason, ast.Name) and reason.id.isupper():
            yield getattr(import_module(module), reason.id)


def explained_in_gaps_page():
    page = (ROOT / "docs/gaps.md").read_text(encoding="utf-8")
    first_cells = re.findall(r"^\| (.*?) \|", page, re.M)
    return set(re.findall(r"`(.*?)`", "".join(first_cells)))


def test_every_gap_and_exit_status_is_explained_and_no_other():
    reasons = {reason for path in SOURCE_FILES for reason in reasons_given_in(path)}
    given_indirectly = {PARKED, MISSING_CAPTURES, NOT_YET, OVER_BUDGET}
    given_indirectly |= {"fewer reviews than promised", "fewer comments than promised"}
    statuses = {
        str(value)
        for name, value in vars(threadslice.cli).items()
        if isinstance(value, int) and name.isupper() and not name.startswith("_")
    }
    assert explained_in_gaps_page() == {*Reason, *reasons, *given_indirectly, "0", *statuses}
