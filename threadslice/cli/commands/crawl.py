import sys
from typing import Any

import click

import threadslice
from slicecore.amounts import counted
from threadslice.cli.options import db_option, json_option, network_options
from threadslice.cli.terminal import say, show, show_json

_GOALS = ["threads", "forums", "topic"]


@click.command("crawl")
@click.argument("urls", nargs=-1, required=True, metavar="URL...")
@click.option(
    "--goal",
    required=True,
    type=click.Choice(_GOALS, case_sensitive=False),
    help="What to look for.",
)
@click.option(
    "--strategy",
    metavar="NAME",
    default="best",
    show_default=True,
    help="The order of links: breadth, depth, best, learned, pagerank or topic-pagerank. "
    "For threads also patterns, and for forums also forward.",
)
@click.option(
    "--budget",
    required=True,
    type=int,
    metavar="REQUESTS",
    help="The most requests, over all its runs.",
)
@db_option
@click.option("--from", "start", metavar="DATE", help="Threads: the window's first day, in UTC.")
@click.option("--to", "end", metavar="DATE", help="Threads: its last day or month, included.")
@click.option("--engine", metavar="NAME", help="Threads: the board's software, or generic.")
@click.option("--timezone", metavar="ZONE", help="Threads: the zone of the displayed dates.")
@click.option(
    "--backlinks",
    metavar="FILE",
    multiple=True,
    help="Forums: an exported list, WARC files, or a host graph's vertices and edges.",
)
@click.option("--examples", metavar="FILE", help="Topic: relevant and irrelevant texts.")
@click.option("--keyword", "keywords", metavar="WORD", multiple=True, help="Topic: a key word.")
@click.option(
    "--blocks",
    type=click.Choice(["none", "density", "visual"], case_sensitive=False),
    default="none",
    show_default=True,
    help="Topic: how to find the block that a link stands in.",
)
@click.option("--no-blocks", is_flag=True, help="Topic: the same as --blocks none.")
@click.option("--same-site", is_flag=True, help="Topic: stay on the sites of the URLs.")
@click.option(
    "--max-depth",
    type=int,
    metavar="N",
    help="How many links to go from the start. Default for --strategy depth: 10.",
)
@network_options
@json_option
def command(urls: tuple[str, ...], as_json: bool, no_blocks: bool, **flags: Any) -> None:
    """Follow links to find threads, forums, or pages on a topic.

    Threads are stored as posts, and forums as seeds. Forums and pages are also printed. Run the
    same command again to resume, or with a larger budget to go on.

    \b
    Example:
      threadslice crawl https://forum.example/ --goal threads --strategy learned --budget 1000
    """
    from seeds_mining.crawl.stats import NAME_OF_A_FIND
    from threadslice.cli.logs import progress_display
    from threadslice.cli.summary import exit_status, say_summary

    if no_blocks:
        flags["blocks"] = "none"
    with progress_display():
        crawled = threadslice.crawl(*urls, **flags)
    for find in crawled.finds() if as_json or flags["goal"] != "threads" else ():
        show_json(find) if as_json else show(find["url"])
    say_summary(crawled.status)
    found = counted(crawled.found, NAME_OF_A_FIND[flags["goal"]])
    made = counted(crawled.requests, "request")
    rate = "an estimated harvest rate" if flags["goal"] == "topic" else "a harvest rate"
    say(f"\n{found} in {made}: {rate} of {crawled.harvest_rate:.1%}")
    say(_over_time(crawled.curve))
    sys.exit(exit_status(crawled.status))


def _over_time(curve: list[tuple[int, int]]) -> str:
    points = curve[:: -max(len(curve) // 4, 1)][:4]
    rates = (f"{found / made:.0%} after {made:,}" for made, found in reversed(points) if made)
    return f"Over time: {', '.join(rates) or 'no request was made'}"
