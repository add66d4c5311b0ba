import shlex
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import click

import threadslice
from slicecore.amounts import counted
from threadslice.cli.options import db_option, json_option, network_options, private_option, stacked
from threadslice.cli.terminal import say, show, show_json, table

if TYPE_CHECKING:
    from threadslice.seeds import Mined, Site


_output_options = stacked(db_option, json_option)


@click.group("seeds")
def command() -> None:
    """Find boards to harvest.

    A seed is a site that may have a board. Only `detect` contacts the sites that were found.

    \b
    Example:
      threadslice seeds memberlist https://forum.example/
      threadslice seeds detect
      threadslice seeds list --out boards.yaml --from 2012-02-01 --to 2012-05-31
      threadslice harvest --config boards.yaml
    """


@command.command()
@click.argument("url")
@network_options
@click.option("--cookies", metavar="FILE", help="A member's cookies.txt.")
@_output_options
def memberlist(url: str, **flags: Any) -> None:
    """Collect the websites of a board's members.

    \b
    Example:
      threadslice seeds memberlist https://forum.example/memberlist.php
    """
    _mine(threadslice.seeds.memberlist, [url], **flags)


@command.command()
@click.argument("url")
@network_options
@_output_options
def sitemap(url: str, **flags: Any) -> None:
    """Find the boards in a site's sitemaps.

    URL is the site, or one sitemap.

    \b
    Example:
      threadslice seeds sitemap https://www.example.org/
    """
    _mine(threadslice.seeds.sitemap, [url], **flags)


@command.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--links", is_flag=True, help="Also take the boards that pages link to.")
@click.option(
    "--threshold",
    default=0.9,
    show_default=True,
    help="How probable a board must be, where its software is unknown.",
)
@_output_options
def corpus(files: tuple[str, ...], **flags: Any) -> None:
    """Find the boards in archives, indexes, URL lists or snapshots.

    A FILE is a WARC, ARC, WACZ or CDX file, a ClueWeb id map, a list of URLs, a KBA chunk, a
    snapshot, or a folder of these.

    \b
    Example:
      threadslice seeds corpus ClueWeb12_All_edocid2url.txt.bz2 crawl/
    """
    _mine(threadslice.seeds.corpus, files, as_totals=True, **flags)


@command.command()
@click.argument("host")
@click.option("--url", metavar="URL", help="The directory's first page.")
@click.option("--via", metavar="ROUTE", help="live, or wayback. Default: wayback if it is gone.")
@click.option(
    "--max-pages",
    type=int,
    metavar="N",
    help="The most pages of the directory to read. Default: 20,000.",
)
@network_options
@_output_options
def directory(host: str, **flags: Any) -> None:
    """List the boards of a forum host.

    HOST is yuku, zetaboards, invisionfree, proboards, nabble or tapatalk.

    \b
    Example:
      threadslice seeds directory zetaboards
    """
    _mine(threadslice.seeds.directory, [host], **flags)


@command.command("import")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@_output_options
def import_list(files: tuple[str, ...], **flags: Any) -> None:
    """Add the sites in a text file, CSV, search export or backlink report.

    \b
    Example:
      threadslice seeds import backlinks.csv
    """
    _mine(threadslice.seeds.import_list, files, **flags)


@command.command()
@click.argument("urls", nargs=-1, metavar="[URL]...")
@click.option(
    "--threshold",
    default=0.5,
    show_default=True,
    help="How probable a board must be. A strict value is 0.9.",
)
@click.option("--again", is_flag=True, help="Also visit the seeds that were decided before.")
@network_options
@_output_options
def detect(urls: tuple[str, ...], **flags: Any) -> None:
    """Decide which sites have a board.

    With no URL, it visits the stored seeds.

    \b
    Example:
      threadslice seeds detect https://www.example.org/ --threshold 0.9
    """
    _mine(threadslice.seeds.detect, urls, **flags)


@command.command("list")
@click.option("--engine", metavar="NAME", multiple=True, help="Only this engine or host.")
@click.option(
    "--state",
    metavar="STATE",
    multiple=True,
    help="Only this state, such as forum, dead or unchecked.",
)
@click.option(
    "--found-by",
    metavar="MINER",
    multiple=True,
    help="Only seeds from this command, such as memberlist.",
)
@click.option(
    "--min-places", default=0, metavar="N", help="Only seeds that at least N sites or files name."
)
@click.option(
    "--sort",
    default="places",
    metavar="ORDER",
    help="Sort by places (default), siterank, threads, engine or url.",
)
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Only the first N.")
@click.option("--out", metavar="FILE", help="Write the boards as a config for plan and harvest.")
@click.option(
    "--from",
    "start",
    metavar="DATE",
    help="The first day of the config's window. Default: all dates.",
)
@click.option("--to", "end", metavar="DATE", help="Its last day or month, included.")
@click.option("--via", metavar="ROUTE", help="One route for every board: live, wayback or auto.")
@private_option
@_output_options
def list_sites(out: str | None, as_json: bool, **flags: Any) -> None:
    """Filter and rank the seeds, or write a config of them.

    \b
    Example:
      threadslice seeds list --engine phpbb --sort siterank --limit 100 --out boards.yaml
    """
    from threadslice.cli.logs import progress_display

    for_config = {key: flags.pop(key) for key in ("start", "end", "via", "allow_private")}
    if any(for_config.values()) and not out:
        raise click.UsageError(
            "--from, --to, --via and --allow-private are for a config: add --out"
        )
    with progress_display():
        sites = threadslice.seeds.list_sites(**flags)
    if out:
        written = threadslice.seeds.write_config(sites, out, **for_config)
        say(f"Wrote {out}, with {written:,} of {counted(len(sites), 'seed')}.")
        say(f"Next: threadslice plan --config {shlex.quote(out)}")
    if as_json or not out:
        (_show_lines if as_json else _show_table)(sites)


def _show_lines(sites: list["Site"]) -> None:
    for site in sites:
        show_json(site.to_dict())


def _show_table(sites: list["Site"]) -> None:
    header = ["url", "state", "engine", "probability", "places", "threads", "siterank", "found by"]
    rows: list[list[object]] = [
        [s.url, s.state, s.engine, s.probability, s.places, s.threads, s.site_rank, s.found_by]
        for s in sites
    ]
    if rows:
        show(table(header, rows))
    say(counted(len(sites), "seed"))


def _show_totals(mined: "Mined") -> None:
    totals = mined.totals()
    for heading, rows in totals.items():
        show(table([heading, "boards", "threads"], [list(row) for row in rows]) + "\n")
    boards = sum(row[1] for row in totals["engine"])
    say(f"{counted(boards, 'board')}. For the addresses: threadslice seeds list")


def _mine(
    miner: Callable[..., Any],
    arguments: Iterable[str],
    as_json: bool,
    as_totals: bool = False,
    **flags: Any,
) -> None:
    from threadslice.cli.logs import progress_display
    from threadslice.cli.summary import exit_status, say_summary

    with progress_display():
        mined = miner(*arguments, **flags)
    if as_totals and not as_json:
        _show_totals(mined)
    else:
        (_show_lines if as_json else _show_table)(mined.sites)
    mined.status.sources = [each for each in mined.status.sources if each.state != "complete"]
    if mined.status.sources:
        say_summary(mined.status)
    sys.exit(exit_status(mined.status))
