"""Each command that writes is killed just before a seeded commit or change to a file."""

import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

from storage.database import Database
from storage.warc import files as warc_files
from tests.support.postgres import programs

pytestmark = pytest.mark.slow

WRITING_COMMANDS = {"harvest", "worker", "merge", "forget", "link", "export", "seeds"}


@pytest.mark.skipif(not programs(), reason="PostgreSQL is not installed")
def test_a_killed_command_ends_as_a_clean_run_does():
    # In a process of its own, since one that forks must have no threads.
    script = f"from benchmarks.kills import main; main({len(WRITING_COMMANDS)}, timed_share=0)"
    root = Path(__file__).parents[2]
    run = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    lines = run.stdout.splitlines()
    passed = {line.split()[0] for line in lines if line.endswith(" 1 kills, 0 failed")}
    assert passed == WRITING_COMMANDS, run.stdout


def test_a_lock_without_a_file_is_removed_unless_it_is_held(db):
    with Database(db, write=True) as database:
        folder = warc_files.default_folder(database)
        folder.mkdir()
        (folder / ".killed.warc.gz.lock").touch()
        with FileLock(folder / ".starting.warc.gz.lock"):
            warc_files.recover(database)
            assert [path.name for path in folder.iterdir()] == [".starting.warc.gz.lock"]
