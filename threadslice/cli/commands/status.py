from dataclasses import replace

import click

import threadslice
from threadslice.cli.options import db_option, json_option
from threadslice.cli.terminal import show, show_json


@click.command("status")
@db_option
@click.option("--attention", is_flag=True, help="List only the sources that need attention.")
@click.option("--source", metavar="NAME", multiple=True, help="Only this source, in full.")
@click.option("--all-gaps", is_flag=True, help="List every gap, not the first of each reason.")
@json_option
def command(
    db: str, attention: bool, source: tuple[str, ...], all_gaps: bool, as_json: bool
) -> None:
    """Show a snapshot's sources, with their checks and gaps.

    It also shows what was assumed, and any workers. With more than 20 sources it shows only
    totals, by kind of source and by engine.

    \b
    Example:
      threadslice status --db snapshot.db
      threadslice status --attention
    """
    from threadslice.cli.summary import attention_list, summary

    status = threadslice.status(db, source=source, most_gaps=None if all_gaps or as_json else 20)
    if unknown := set(source).difference(each.name for each in status.sources):
        raise threadslice.UsageError(f"--source: there is no {min(unknown)!r} in {status.db}.")
    if attention:
        status = replace(status, sources=status.needing_attention)
    if as_json:
        show_json(status.to_dict())
        return
    if attention and not all_gaps:
        lines = attention_list(status.sources)
    else:
        lines = summary(status, None, lists_all=all_gaps or bool(source), with_yield=not source)
    for line in lines:
        show(line)
