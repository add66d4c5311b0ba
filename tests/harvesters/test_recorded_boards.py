import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def score(shared, board, *flags):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = [sys.executable, "-B", shared / "boards/score.py", shared / "boards" / board, *flags]
    run = subprocess.run(command, capture_output=True, env=os.environ | {"PATH": path}, check=False)
    assert run.returncode == 0, run.stdout
    return json.loads(run.stdout)


@pytest.mark.parametrize("board", ["phpbb", "mybb", "smf", "xenforo"])
def test_the_reference_slice(shared, board):
    result = score(shared, board)
    assert result["exit"] == (3 if board == "smf" else 0)  # SMF's listings show no starts.
    assert result.get("request_ratio", 1) <= 1.1
    assert result.get("repeats", 0) <= 16  # The entry page, and a few pages of each listing.


@pytest.mark.parametrize(
    ("board", "select"), [("smf", "active"), ("mybb", "posts"), ("xenforo", "active")]
)
def test_other_selections(shared, board, select):
    window = ["--from", "2016-04-01", "--to", "2016-05-15"]
    result = score(shared, board, "--select", select, *window)
    assert result["exit"] in ((0, 3) if board == "smf" else (0,))
