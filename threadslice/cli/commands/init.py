import shlex
from typing import Any

import click

import threadslice
from threadslice.cli.terminal import say


@click.command("init")
@click.argument("targets", nargs=-1, required=True, metavar="TARGET...")
@click.option("--from", "start", metavar="DATE", help="The window's first day, in UTC.")
@click.option("--to", "end", metavar="DATE", help="The window's last day or month, included.")
@click.option(
    "--out", default="config.yaml", show_default=True, metavar="FILE", help="The file to write."
)
def command(targets: tuple[str, ...], **flags: Any) -> None:
    """Write a commented config file to start from.

    Each TARGET names a source, as in harvest.

    \b
    Example:
      threadslice init https://forum.example/ reddit:science --from 2012-02 --to 2012-05
    """
    path = threadslice.init(*targets, **flags)
    say(f"Wrote {path}. Look it over, then run: threadslice plan --config {shlex.quote(str(path))}")
