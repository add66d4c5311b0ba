import sys
from typing import Any

import click

import threadslice
from slicecore.amounts import counted
from threadslice.cli import GAPS
from threadslice.cli.options import db_option
from threadslice.cli.terminal import say


@click.command("forget")
@db_option
@click.option("--author", metavar="NAME|ID", multiple=True, help="All of this author's posts.")
@click.option("--thread", metavar="ID", multiple=True, help="This thread.")
@click.option("--post", metavar="ID", multiple=True, help="This post.")
@click.option("--deleted", is_flag=True, help="Every post that is marked deleted.")
@click.option(
    "--source", metavar="NAME", help="Alone: this whole source. Otherwise: where to look."
)
def command(db: str, **what: Any) -> None:
    """Remove an author, a thread, a post or a whole source for good.

    It goes from the database and from every capture that shows it, and later harvests and merges
    leave it out. Your own input files are never changed. A name that several people share is
    refused. The exit status is 3 if it has to be run again, such as where a WARC file is absent.

    \b
    Example:
      threadslice forget --author plot7 --source board
      threadslice forget --source board
    """
    from threadslice.cli.logs import progress_display

    with progress_display():
        removal = threadslice.forget(db, **{name: value for name, value in what.items() if value})
    counts = {"post": removal.posts, "thread": removal.threads, "capture": removal.captures}
    say(f"Removed {', '.join(counted(count, noun) for noun, count in counts.items())}.")
    for words in removal.out_of_reach:
        say(f"Not reached: {words}")
    say("Exports, reports and copies made earlier still hold it: make them again.")
    sys.exit(0 if removal.finished else GAPS)
