import sys
from typing import TYPE_CHECKING, Any

import click

import threadslice
from threadslice.cli import GAPS
from threadslice.cli.options import db_option, json_option
from threadslice.cli.terminal import say, show, show_json, table

if TYPE_CHECKING:
    from threadslice.api.link import Linked


@click.command("link")
@click.argument("archives", nargs=-1, required=True, metavar="ARCHIVE...")
@db_option
@click.option("--name", metavar="NAME", help="Count all the files as one archive of this name.")
@click.option(
    "--config", metavar="FILE", help="A config to take contact, proxy and endpoints from."
)
@click.option("--contact", metavar="ADDRESS", help="Where a remote index can reach you.")
@click.option("--delay", type=float, metavar="SECONDS", help="Ask a remote index more slowly.")
@json_option
def command(archives: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """Match the snapshot's URLs with web archives.

    An ARCHIVE is a WARC, ARC, WACZ, CDX or CDXJ file, a ClueWeb id-to-URL map, a folder of
    these, or a remote index: wayback, commoncrawl, or one crawl as commoncrawl:CC-MAIN-2012.

    \b
    Example:
      threadslice link ClueWeb12_All_edocid2url.txt.bz2 wayback
    """
    from threadslice.cli.logs import progress_display

    with progress_display():
        linked = threadslice.link(*archives, **flags)
    if as_json:
        show_json(linked.to_dict())
    else:
        show(_table(linked))
    _say_what_was_skipped(linked)
    sys.exit(GAPS if any(archive.unanswered for archive in linked.archives) else 0)


def _table(linked: "Linked") -> str:
    rows: list[list[object]] = [
        [
            archive.name,
            _share(archive.links_found, linked.links),
            _share(archive.thread_urls_found, linked.thread_urls),
            archive.exact,
            archive.normalised,
        ]
        for archive in linked.archives
    ]
    return table(["archive", "links found", "threads found", "exact", "normalised"], rows)


def _share(found: int, wanted: int) -> str:
    return f"{found:,} of {wanted:,}" + (f" ({found / wanted:.1%})" if wanted else "")


def _say_what_was_skipped(linked: "Linked") -> None:
    if linked.unparsable:
        say(f"Unparsable URLs in the snapshot, left out: {linked.unparsable:,}")
    for archive in linked.archives:
        if archive.damaged or archive.unparsable:
            say(
                f"{archive.name}: {archive.records:,} records read. Skipped: {archive.damaged:,} "
                f"bad lines or damaged records, {archive.unparsable:,} unparsable URLs."
            )
        if archive.unanswered:
            say(
                f"{archive.name}: no answer for {archive.unanswered:,} pages ({archive.problem}). "
                "Run the same command again: it asks only for those."
            )
