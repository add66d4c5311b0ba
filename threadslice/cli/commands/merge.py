import sys

import click

import threadslice
from threadslice.cli import GAPS


@click.command("merge")
@click.argument("snapshots", nargs=-1, required=True, metavar="SNAPSHOT...")
@click.option("--db", required=True, metavar="PATH|URL", help="The snapshot to make or add to.")
def command(snapshots: tuple[str, ...], db: str) -> None:
    """Join several snapshots into one.

    They must have the same window, or be pieces of a source that was split by forum or by window.
    Such a source is complete only if its pieces cover the whole. Captures, gaps, archive links and
    seeds come along. The order does not matter, and merging one twice changes nothing. If captures
    are missing, the exit status is 3.

    \b
    Example:
      threadslice merge forums.db reddit.db --db study.db
    """
    from storage.merge.progress import MISSING_CAPTURES
    from threadslice.cli.logs import progress_display
    from threadslice.cli.summary import say_summary

    with progress_display():
        merged = threadslice.merge(*snapshots, db=db)
    say_summary(merged)
    if any(MISSING_CAPTURES in source.gaps_by_reason for source in merged.sources):
        sys.exit(GAPS)
