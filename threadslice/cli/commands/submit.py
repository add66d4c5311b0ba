from typing import Any

import click

import threadslice
from threadslice.cli.options import job_options, reading_options
from threadslice.cli.terminal import say


@click.command("submit")
@job_options
@reading_options
@click.option("--seeds", is_flag=True, help="Queue every board among the snapshot's seeds.")
def command(targets: tuple[str, ...], **flags: Any) -> None:
    """Queue sources in a PostgreSQL snapshot, for workers.

    It takes the arguments of harvest. Write each key as "${NAME}" in the config, and set NAME
    where the workers run. Submit a source again to retry its gaps.

    \b
    Example:
      threadslice submit --config config.yaml --db postgresql://me@db.example/study
    """
    status = threadslice.submit(*targets, **flags)
    waiting = sum(bool(source.tasks_left) for source in status.sources)
    say(f"Sources submitted to {status.db}: {len(status.sources):,}, with work left: {waiting:,}.")
    say("On each machine, run `threadslice worker` with the same --db.")
