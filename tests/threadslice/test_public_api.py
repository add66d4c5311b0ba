"""What the user docs of a release show must keep working."""

import ast
import dataclasses
import inspect
import re
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest
import yaml

import threadslice
from tests.support import ROOT
from threadslice._loading import NAMES_BY_MODULE
from threadslice.cli import main
from threadslice.config.adapters import adapter_class
from threadslice.config.job import _TopSettings

RELEASED = Path(__file__).with_name("released")
DOCUMENTED = yaml.safe_load((RELEASED / "documented.yaml").read_text(encoding="utf-8"))


def commands(group=main, path=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield path + name, command
        if isinstance(command, click.Group):
            yield from commands(command, f"{name} ")


def python(*arguments, cwd):
    return subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True)


def test_the_documented_names_and_fields_exist():
    assert set(DOCUMENTED["names"].split()) <= set(threadslice.__all__)
    assert set(DOCUMENTED["seeds"].split()) <= set(threadslice.seeds.__all__)
    for name, fields in DOCUMENTED["fields"].items():
        present = {field.name for field in dataclasses.fields(getattr(threadslice, name))}
        assert set(fields.split()) <= present


@pytest.mark.parametrize("path", DOCUMENTED["flags"])
def test_the_documented_flags_exist(path):
    present = {flag for parameter in dict(commands())[path].params for flag in parameter.opts}
    assert set(DOCUMENTED["flags"][path].split()) <= present


@pytest.mark.parametrize("name", ["harvest", "export", "forget", "report", "worker", "init"])
def test_a_function_takes_the_flags_of_its_command(name):
    renamed = {"--from": "start", "--to": "end", "--no-warc": "warc"}
    flags = DOCUMENTED["flags"][name].split()
    arguments = {renamed.get(flag, flag[2:].replace("-", "_")) for flag in flags}
    assert arguments <= set(inspect.signature(getattr(threadslice, name)).parameters)


def test_the_documented_config_keys_exist():
    assert set(DOCUMENTED["top_keys"].split()) <= set(_TopSettings.model_fields)
    for source_type, keys in DOCUMENTED["source_keys"].items():
        wanted = {*keys.split(), *DOCUMENTED["common_keys"].split()}
        assert wanted <= set(adapter_class(source_type).Settings.model_fields)


def test_a_program_written_from_the_released_docs_runs(tmp_path):
    shutil.copy(RELEASED / "config.yaml", tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    run = python(RELEASED / "study.py", cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    assert {"board complete 32 0", "sampled 100", "refused True"} <= set(run.stdout.splitlines())
    assert len((tmp_path / "posts.jsonl").read_bytes().splitlines()) == 100


def test_type_checkers_and_programs_see_the_same_names():
    nodes = ast.walk(ast.parse(inspect.getsource(threadslice)))
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom)]
    typed = {(node.module, alias.name) for node in imports for alias in node.names}
    loaded = {(module, name) for module, names in NAMES_BY_MODULE.items() for name in names}
    assert loaded <= typed
    assert {"seeds", *(name for _, name in loaded)} == set(threadslice.__all__)
    assert all(hasattr(threadslice, name) for name in threadslice.__all__)


def test_help_imports_nothing_heavy(tmp_path):
    run = python("-X", "importtime", "-m", "threadslice", "--help", cwd=tmp_path)
    imported = set(re.findall(r"\| +(\w+)$", run.stderr, re.MULTILINE))
    assert "click" in imported
    assert not imported & {"sqlalchemy", "pydantic", "lxml", "requests", "rich", "jinja2"}


@pytest.mark.parametrize(
    "name", ["storage.py", "slicecore.py", "indexwalk.py", "seeds_mining.py", "harvesters"]
)
def test_a_file_that_hides_one_of_our_packages_is_named(tmp_path, name):
    own = tmp_path / name
    module = own if own.suffix else own / "__init__.py"
    module.parent.mkdir(exist_ok=True)
    module.touch()
    last_line = python("-c", "import threadslice", cwd=tmp_path).stderr.splitlines()[-1]
    assert f"{own} hides" in last_line
    assert "Rename it" in last_line


def test_a_folder_of_data_called_storage_hides_nothing(tmp_path):
    (tmp_path / "storage").mkdir()
    assert python("-c", "import threadslice", cwd=tmp_path).returncode == 0


def test_the_docs_list_every_public_name():
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs/python.md").read_text(encoding="utf-8")))
    assert set(threadslice.__all__) <= listed


def test_every_command_has_an_example():
    assert [path for path, command in commands() if f"threadslice {path}" not in command.help] == []


def test_a_harvest_skips_unused_extras_and_leaves_them_importable(tmp_path):
    program = """
import sys
from threadslice.cli import main
try:
    main(["harvest", "--config", "absent.yaml"])
except SystemExit:
    assert "requests" in sys.modules and "charset_normalizer" not in sys.modules
    import charset_normalizer
"""
    run = python("-c", program, cwd=tmp_path)
    assert run.returncode == 0
    assert "Warning" not in run.stderr
