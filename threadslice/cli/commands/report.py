import click

import threadslice
from threadslice.cli.options import db_option
from threadslice.cli.terminal import say


@click.command("report")
@db_option
@click.option("--out", metavar="PATH|-", help="The page. Default: report.html.")
@click.option("--title", metavar="TEXT", help="Its heading. Default: one that names the window.")
@click.option("--keep-deleted", is_flag=True, help="Count the links and authors of deleted posts.")
def command(db: str, out: str | None, title: str | None, keep_deleted: bool) -> None:
    """Write a snapshot's data sheet, as one HTML page.

    \b
    Example:
      threadslice report --db snapshot.db --out report.html
    """
    threadslice.report(db, out=out, title=title, keep_deleted=keep_deleted)
    if out != "-":
        say(f"Wrote {out or 'report.html'}. Open it in a browser.")
