import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

import threadslice
from slicecore.amounts import duration, size
from threadslice.cli import FAILED
from threadslice.cli.options import job_options, json_option
from threadslice.cli.terminal import show, show_json, table

if TYPE_CHECKING:
    from threadslice.api.plan import Plan, SourcePlan


@click.command("plan")
@job_options
# Accepted and ignored, since `plan` takes the arguments of `harvest`.
@click.option("--refresh", is_flag=True, expose_value=False, hidden=True)
@click.option("--update", is_flag=True, expose_value=False, hidden=True)
@click.option("--thorough", is_flag=True, expose_value=False, hidden=True)
@json_option
def command(targets: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """Estimate a harvest's size and time before you run it.

    It takes the arguments of harvest, samples a few pages, and writes nothing.

    \b
    Example:
      threadslice plan https://forum.example/ --from 2012-02-01 --to 2012-05-31
    """
    from threadslice.cli.logs import progress_display

    with progress_display():
        plan = threadslice.plan(*targets, **flags)
    if as_json:
        show_json(plan.to_dict())
    else:
        show("\n".join(_lines(plan)))
    sys.exit(FAILED if any(source.error for source in plan.sources) else 0)


def _lines(plan: "Plan") -> Iterator[str]:
    from slicecore.adapter import LOCAL

    header = ["source", "threads", "posts", "requests", "time", "disk"]
    yield table(header, [_row(source) for source in plan.sources]) + "\n"
    if plan.slowest:
        host, seconds = plan.slowest
        what = "Reading the files takes" if host == LOCAL else f"Slowest host: {host},"
        yield f"{what} about {duration(seconds)}."
    if plan.bytes is not None:
        yield f"Disk needed: about {size(plan.bytes)}."
    if any(source.seconds is None or source.bytes is None for source in plan.sources):
        yield "What is unknown comes on top of that."
    for source in plan.sources:
        yield from (f"{source.name}: {words}" for words in [source.error, *source.notes] if words)


def _row(source: "SourcePlan") -> list[object]:
    cells: list[object] = [source.name]
    for name in ("threads", "posts", "requests"):
        value, span = getattr(source, name), source.ranges.get(name)
        spread = f" ({span[0]:,} to {span[1]:,})" if span and span[0] < span[1] else ""
        cells.append("unknown" if value is None else f"{value:,}{spread}")
    cells.append("unknown" if source.seconds is None else duration(source.seconds))
    return [*cells, "unknown" if source.bytes is None else size(source.bytes)]
