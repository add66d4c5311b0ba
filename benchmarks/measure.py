"""Runs a command, and reads what it cost."""

import compileall
import json
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

# A child's peak memory starts from its parent's, so a small process stands between.
_LAUNCHER = """
import os, subprocess, sys, time
began = time.monotonic()
process = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(process.pid, 0)
print([time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024])
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_mb: int


def cost_of(*command, exit_status=0, **options):
    _compile()
    launched = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    run = subprocess.run(launched, stdout=subprocess.PIPE, check=False, **options)
    if exit_status not in (None, run.returncode):
        raise subprocess.CalledProcessError(run.returncode, command)
    return Cost(*json.loads(run.stdout))


def middle_pair(pairs):
    """Of runs taken in turn with their baseline, the pair with the median ratio of CPU.

    A shared machine's speed drifts, so the best run of each would come from different times.
    """
    return sorted(pairs, key=lambda pair: pair[0].cpu / pair[1].cpu)[len(pairs) // 2]


@cache
def _compile():
    """As pip has done for the baselines."""
    for package in Path(__file__).parent.parent.glob("*/__init__.py"):
        compileall.compile_dir(package.parent, quiet=1)
