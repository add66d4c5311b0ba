import sys
from typing import Any

import click

import threadslice
from threadslice.cli.options import job_options, reading_options
from threadslice.cli.terminal import say


@click.command("harvest")
@job_options
@reading_options
def command(targets: tuple[str, ...], **flags: Any) -> None:
    """Fetch a window's discussions into a snapshot.

    Each TARGET names a source: the URL of a board, a forum, a thread, a blog or a list's archive;
    a file or folder of saved pages, mail or dumps; or reddit:NAME, stackexchange:SITE,
    disqus:FORUM, news://HOST/GROUP or 4chan:BOARD. With none, the config's sources are harvested.
    Run the same command again to resume, and to retry gaps.

    \b
    Example:
      threadslice harvest https://forum.example/ --from 2012-02-01 --to 2012-05-31
      threadslice harvest board.warc.gz --all-dates --db board.db
      threadslice harvest --config config.yaml --update
    """
    from threadslice.cli.logs import progress_display
    from threadslice.cli.outcome import closing_lines
    from threadslice.cli.summary import exit_status, say_summary

    with progress_display():
        status = threadslice.harvest(*targets, **flags)
    say_summary(status)
    say("\n".join(["", *closing_lines(status)]))
    sys.exit(exit_status(status))
