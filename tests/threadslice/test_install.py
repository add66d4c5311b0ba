import os
import re
import subprocess
import sys
import venv
from zipfile import ZipFile

import pytest

from tests.support import ROOT, cli
from threadslice.config.job import load_job

pytestmark = pytest.mark.slow

USERS_PROGRAM = """\
import threadslice
from threadslice import Post, harvest
posts: int = harvest(config="config.yaml", delay=0.5).sources[0].posts
threadslice.plan("reddit:science", start="2012-02", end="2012-05")
threadslice.seeds.detect(db="seeds.db", delay=1)
threadslice.harvest(nonsense=1)
threadslice.plan(nonsense=1)
threadslice.submit(delay="slow")
threadslice.nonsense
name: str = threadslice.export().posts
"""


@pytest.fixture(scope="module")
def wheel_folder(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
    return tmp_path


def test_mypy_checks_a_users_calls_against_the_wheel(wheel_folder, tmp_path):
    (tmp_path / "study.py").write_text(USERS_PROGRAM, encoding="utf-8")
    # mypy treats PYTHONPATH as installed packages, which it reads only if they have `py.typed`.
    installed = os.environ | {"PYTHONPATH": str(wheel_folder)}
    # A bare environment hides the checkout, and spares mypy the reading of our dependencies.
    venv.create(tmp_path / "bare", symlinks=True)
    options = ["--strict", "--python-executable", tmp_path / "bare/bin/python"]
    command = [sys.executable, "-m", "mypy", *options, "study.py"]
    run = subprocess.run(command, cwd=tmp_path, env=installed, capture_output=True, text=True)
    wrong_lines = re.findall(r"^study.py:(\d+): error", run.stdout, re.MULTILINE)
    assert wrong_lines == ["6", "7", "8", "9", "10"], run.stdout


def test_the_wheel_harvests_and_reports_away_from_the_checkout(wheel_folder):
    # Python looks in the working folder first, so this is the wheel's code and data.
    run = cli("harvest", "--config", ROOT / "config.yaml", "--db", "snapshot.db", cwd=wheel_folder)
    assert run.returncode == 0, run.stderr
    assert cli("report", cwd=wheel_folder).returncode == 0
    assert not (wheel_folder / "tests").exists()


def test_init_writes_a_config_that_loads_and_replaces_none(tmp_path):
    arguments = ["init", "http://127.0.0.1:9/a: b", "--from", "Feb 2012", "--to", "2012-05"]
    assert cli(*arguments, cwd=tmp_path).returncode == 0
    job = load_job([], tmp_path / "config.yaml")
    assert (job.sources[0].url, job.selection.window.end.month) == ("http://127.0.0.1:9/a: b", 6)
    assert "exists already" in cli(*arguments, cwd=tmp_path).stderr


def test_completion_prints_a_script_for_the_shell():
    assert "complete -o nosort" in cli("completion", "bash").stdout
