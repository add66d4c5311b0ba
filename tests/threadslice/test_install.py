import subprocess
import sys
from zipfile import ZipFile

from tests.support import ROOT, cli
from threadslice.config.job import load_job


def test_the_wheel_harvests_away_from_the_checkout(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
    # Python looks in the working folder first, so this is the wheel's code and data.
    run = cli("harvest", "--config", ROOT / "config.yaml", "--db", "snapshot.db", cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    assert not (tmp_path / "tests").exists()


def test_init_writes_a_config_that_loads_and_replaces_none(tmp_path):
    arguments = ["init", "http://127.0.0.1:9/a: b", "--from", "Feb 2012", "--to", "2012-05"]
    assert cli(*arguments, cwd=tmp_path).returncode == 0
    job = load_job([], tmp_path / "config.yaml")
    assert (job.sources[0].url, job.selection.window.end.month) == ("http://127.0.0.1:9/a: b", 6)
    assert "exists already" in cli(*arguments, cwd=tmp_path).stderr


def test_completion_prints_a_script_for_the_shell():
    assert "complete -o nosort" in cli("completion", "bash").stdout
