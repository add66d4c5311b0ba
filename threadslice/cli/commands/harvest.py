import sys
import warnings
from importlib import import_module
from typing import Any

import click

import threadslice
from threadslice.cli.options import job_options, reading_options
from threadslice.cli.terminal import say

# Each library imports the second if it can, for a feature that a harvest never uses.
_UNUSED_EXTRAS = {"requests": "charset_normalizer", "warcio": "fsspec"}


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

    _import_without_extras()
    with progress_display():
        status = threadslice.harvest(*targets, **flags)
    say_summary(status)
    say("\n".join(["", *closing_lines(status)]))
    sys.exit(exit_status(status))


def _import_without_extras() -> None:
    """Save 4 MB. The extras are hidden only meanwhile, so an adapter can still import them."""
    for library, extra in _UNUSED_EXTRAS.items():
        if extra in sys.modules:
            continue
        sys.modules[extra] = None  # type: ignore[assignment]
        with warnings.catch_warnings(action="ignore"):
            import_module(library)
        del sys.modules[extra]
