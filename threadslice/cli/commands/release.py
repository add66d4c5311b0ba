from typing import Any

import click

import threadslice
from threadslice.cli.options import db_option, export_options
from threadslice.cli.terminal import say


@click.command("release")
@db_option
@click.option("--out", required=True, metavar="DIR", help="The folder to write.")
@click.option(
    "--no-text",
    is_flag=True,
    help="Give only ids, addresses, dates, structure and a digest of each text.",
)
@click.option("--title", metavar="TEXT", help="The corpus's title, for citing it.")
@click.option(
    "--creator", metavar="NAME", multiple=True, help="Who made it: 'Family, Given', or a group."
)
@click.option("--doi", metavar="DOI", help="A DOI that you have reserved for it.")
@export_options
def command(db: str, out: str, no_text: bool, **choices: Any) -> None:
    """Write a folder that is ready to deposit in a data repository.

    It holds the posts, threads and archive links, a data sheet, the gaps and checks, licences, a
    citation file, the config that rebuilds it, and checksums.

    \b
    Example:
      threadslice release --out corpus --title 'Allotments, 2012' --creator 'Soil Lab'
      threadslice release --out corpus-ids --no-text
    """
    from threadslice.cli.logs import progress_display

    with progress_display():
        released = threadslice.release(db, out=out, text=not no_text, **choices)
    say(f"Wrote {out}. Posts: {released.posts:,}. Threads: {released.threads:,}.")
    for note in released.notes:
        say(note)
