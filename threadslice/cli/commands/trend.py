import sys
from typing import Any

import click

import threadslice
from threadslice.cli.options import db_option, filter_options, json_option
from threadslice.cli.terminal import say, show, show_json


@click.command("trend")
@db_option
@click.option(
    "--match",
    metavar="SEARCH",
    multiple=True,
    help="What to count, such as 'vaccin* NOT flu'. Repeat it to compare. Default: all posts.",
)
@click.option("--by", default="month", metavar="PERIOD", help="day, week, month (default) or year.")
@click.option("--split", metavar="source|forum", help="Count each source or forum by itself.")
@filter_options
@click.option("--keep-deleted", is_flag=True, help="Search the words of deleted posts too.")
@click.option("--share", is_flag=True, help="Chart the share of posts instead of their number.")
@click.option("--out", metavar="FILE", help="Also write a .csv, .svg or .png file.")
@json_option
def command(db: str, as_json: bool, **choices: Any) -> None:
    """Count the posts that use some words, period by period.

    \b
    Example:
      threadslice trend --match 'vaccin*' --by week
      threadslice trend --match frost --match drought --out weather.png
    """
    from threadslice.trends.figure import as_text

    trend = threadslice.trend(db, **choices)
    if as_json:
        for row in trend.rows():
            show_json(row)
    else:
        has_blocks = sys.stdout.encoding.lower().startswith("utf")
        text = as_text(trend, choices["share"])
        show(text if has_blocks else text.replace("█", "#"))
    if any(point.gap for point in trend.points):
        say("A period with a gap may lack posts, so a fall there is no decline: see `status`.")
    for note in trend.notes:
        say(note)
    if choices["out"]:
        say(f"Wrote {choices['out']}.")
