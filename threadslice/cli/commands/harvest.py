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

    A TARGET is the URL of a board, a forum or a thread, or reddit:NAME, stackexchange:SITE,
    disqus:FORUM, news://HOST/GROUP or 4chan:BOARD. With none, the config's sources are
    harvested. Run the same command again to resume, and to retry gaps.

    \b
    Example:
      threadslice harvest https://forum.example/ --from 2012-02-01 --to 2012-05-31
    """
    from threadslice.cli.logs import progress_display
    from threadslice.cli.summary import exit_status, summary

    with progress_display() as on_progress:
        status = threadslice.harvest(*targets, on_progress=on_progress, **flags)
    for line in summary(status, gaps_per_reason=3):
        say(line)
    if any(gap["retry"] for source in status.sources for gap in source.gap_list):
        say("\nSome gaps may pass: run the same command again to retry them.")
    sys.exit(exit_status(status))
