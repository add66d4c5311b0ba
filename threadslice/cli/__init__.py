"""The command line. Each module in `commands/` is a command, and wraps a public function."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from slicecore import __version__
from threadslice.cli import commands
from threadslice.cli.terminal import say

FAILED, WRONG_USAGE, GAPS, INTERRUPTED = 1, 2, 3, 130
COMMANDS_BY_JOB = {
    "Make a snapshot": ["init", "plan", "harvest", "status", "link", "merge"],
    "Study a snapshot": ["browse", "trend", "report", "export"],
    "Publish a snapshot": ["release", "verify", "forget"],
    "Find boards": ["seeds", "crawl"],
    "See how a board is read": ["inspect", "profile"],
    "Harvest on several machines": ["submit", "worker"],
    "Set up your shell": ["completion"],
}
_OBJECTS_BETWEEN_COLLECTIONS = 10_000


def _load(name: str) -> click.Command:
    command: click.Command = import_module(f"{commands.__name__}.{name}").command
    return command


def _in_words(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"Cannot use {error.filename}: {error.strerror}. Mend that, and run again."
    return str(error)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in COMMANDS_BY_JOB.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in self.list_commands(ctx) else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.list_commands(ctx)))
        for job, names in COMMANDS_BY_JOB.items():
            rows = [(name.ljust(width), _load(name).get_short_help_str(100)) for name in names]
            with formatter.section(job):
                formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        from slicecore.errors import ThreadsliceError, UsageError, is_interrupt

        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Such as `export | head`, which click ends quietly.
        except BaseException as error:
            if is_interrupt(error):
                say("\nInterrupted. What was stored is kept: run the same command to resume.")
                # Threads may be deep in a read or a parse, and hold nothing uncommitted.
                os._exit(INTERRUPTED)
            if not isinstance(error, ThreadsliceError | OSError):
                raise
            say(f"Error: {_in_words(error)}")
            sys.exit(WRONG_USAGE if isinstance(error, UsageError) else FAILED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="threadslice")
@click.option("-v", "--verbose", is_flag=True, help="Log retries, and the trace of any bug.")
def main(verbose: bool) -> None:
    """Take dated snapshots of online discussion.

    \b
    Example:
      threadslice harvest https://forum.example/ --from 2012-02-01 --to 2012-05-31

    Each command has its own --help, with an example. The exit status is 0 if a command is
    complete, 3 if it finished with gaps, 1 if it failed, 2 for wrong usage and 130 if it was
    interrupted.
    """
    from threadslice.cli.logs import start_logging

    # Looking for cycles among the objects of the loaded libraries, again and again and once more
    # at exit, would take a fifth of a short run.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Boards use letters that a console may lack.
        sys.stdout.reconfigure(errors="backslashreplace")
    start_logging(verbose)
