"""Runs a command in a forked process, and kills it at a chosen time or step."""

import os
import select
import signal
import sys
import time
import traceback
from itertools import count
from typing import NamedTuple

import sqlalchemy as sa

from threadslice import cli

KILLED = -signal.SIGKILL
_FILE_CHANGES = {"os.rename", "os.remove", "os.truncate", "os.mkdir", "os.rmdir", "os.link"}
_LONGEST_RUN = 120


class Run(NamedTuple):
    """A step is a commit, or a change to a file. `steps` counts those that were begun."""

    status: int
    seconds: float
    steps: int


def run_here(arguments):
    """The command's exit status."""
    try:
        cli.main([str(each) for each in arguments])
    except SystemExit as end:
        return end.code or 0
    return 0


def run_forked(arguments, log, seconds=_LONGEST_RUN, step=None):
    """Send SIGKILL after `seconds`, or just before `step`. There is no start-up to wait for."""
    heard, told = os.pipe()
    if not (pid := os.fork()):
        _be_the_command(arguments, log, told, step)
    os.close(told)
    os.read(heard, 1)  # It has begun.
    began, steps = time.monotonic(), 0
    while select.select([heard], [], [], max(began + seconds - time.monotonic(), 0))[0]:
        if not (marks := os.read(heard, 4096)):
            break
        steps += len(marks)
    else:
        os.kill(pid, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    os.close(heard)
    return Run(status, time.monotonic() - began, steps)


def _be_the_command(arguments, log, told, fatal_step):
    numbers, status = count(), 70

    def step(*_):
        if next(numbers) == fatal_step:
            os.kill(os.getpid(), signal.SIGKILL)
        os.write(told, b".")

    def audit(event, details):
        if event in _FILE_CHANGES or (event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)):
            step()

    try:
        output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        os.dup2(output, 1)
        os.dup2(output, 2)
        sa.event.listen(sa.Engine, "commit", step)
        sys.addaudithook(audit)
        os.write(told, b".")
        status = run_here(arguments)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)
