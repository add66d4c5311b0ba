import signal
import sys
from typing import Any

import click

import threadslice


@click.command("worker")
@click.option("--db", required=True, metavar="URL", help="The snapshot: a postgresql:// URL.")
@click.option("--source", metavar="NAME", multiple=True, help="Work only on this source.")
@click.option(
    "--hosts", default=20, show_default=True, metavar="N", help="How many hosts to harvest at once."
)
@click.option("--until-idle", is_flag=True, help="End when the submitted work is finished.")
@click.option(
    "--name",
    metavar="NAME",
    help="The worker's name in status and WARC files. Default: the machine's.",
)
@click.option("--warc-dir", metavar="DIR", help="Where this worker's captures go.")
@click.option(
    "--warc-mb",
    default=1024.0,
    metavar="MB",
    help="Begin a new WARC file at this size. Default: 1024.",
)
def command(db: str, **flags: Any) -> None:
    """Harvest the sources that were submitted.

    Run any number, on any machines. A host is with one worker at a time, and a worker that dies
    or is stopped loses nothing.

    \b
    Example:
      threadslice worker --db postgresql://me@db.example/study --until-idle
    """
    from threadslice.cli.summary import exit_status, say_summary

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # As a service manager stops it.
    status = threadslice.worker(db, **flags)
    say_summary(status)
    sys.exit(exit_status(status))
