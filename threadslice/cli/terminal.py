"""Text for people. Harvested text goes through `printable`, so that it cannot steer a terminal."""

import re

import click

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_PERCENT = re.compile(r"[\d.]+%")


def printable(text: object) -> str:
    """Replace the control characters that could steer a terminal."""
    return _CONTROL.sub("\ufffd", str(text))


def say(text: object = "") -> None:
    """Print a message to standard error, which carries everything but data."""
    click.echo(printable(text), err=True)


def show(text: object = "") -> None:
    """Print data to standard output."""
    click.echo(printable(text))


def show_json(value: object) -> None:
    import json

    click.echo(json.dumps(value))


def table(header: list[str], rows: list[list[object]]) -> str:
    """Return the rows as plain columns. Numbers are aligned right, and None is a dash.

    rich measures the cells, since some characters take two columns. Its `Table` is not used: it
    takes over a millisecond for each row, and `seeds list` can have a hundred thousand.
    """
    from rich.cells import cell_len

    columns = []
    for values in zip(header, *rows, strict=True):
        cells = [_cell(value) for value in values]
        width = max(map(cell_len, cells))
        is_numeric = any(
            isinstance(value, int) or _PERCENT.fullmatch(str(value)) for value in values
        )
        align = str.rjust if is_numeric else str.ljust
        columns.append([align(cell, width - cell_len(cell) + len(cell)) for cell in cells])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def _cell(value: object) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return "-" if value is None else printable(" ".join(str(value).split()))
