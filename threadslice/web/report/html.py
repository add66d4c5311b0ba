"""Building HTML. Any value is escaped unless one of these functions made it."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape

from threadslice.cli.terminal import printable

_VOID = ("meta", "link", "br")
_LONGEST_CELL = 400


class Html(str):
    """Text that is markup already."""


class Number(str):
    """Text that a table aligns as it does numbers."""


def tag(element: str, /, *children: object, **attributes: object) -> Html:
    """A child may be a list, or None for nothing. `class_` and `http_equiv` are spelled as HTML."""
    written = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{_escaped(value)}"'
        for name, value in attributes.items()
        if value is not None
    )
    end = "" if element in _VOID else f"</{element}>"
    return Html(f"<{element}{written}>{''.join(map(_markup, children))}{end}")


def table(caption: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> Html:
    kinds = [
        "number" if any(isinstance(row[at], int | Number) for row in rows) else None
        for at in range(len(header))
    ]

    def line(element: str, values: Iterable[object]) -> Html:
        cells = zip(values, kinds, strict=True)
        return tag("tr", [tag(element, _cell(value), class_=kind) for value, kind in cells])

    head, body = tag("thead", line("th", header)), tag("tbody", [line("td", row) for row in rows])
    return tag("div", tag("table", tag("caption", caption), head, body), class_="table")


def figure(content: object, caption: str) -> Html:
    return tag("figure", content, tag("figcaption", caption))


def share(part: float, whole: float) -> Number:
    """A share is never rounded to all or to nothing."""
    if not whole:
        return Number("–")
    percent = 100 * part / whole
    if 0 < percent < 0.1 or 99.9 < percent < 100:
        return Number("<0.1%" if percent < 1 else ">99.9%")
    return Number(f"{percent:.1f}%")


def size(count: float) -> Number:
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= scale:
            return Number(f"{count / scale:.1f} {unit}")
    return Number(f"{count:.0f} B")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def _cell(value: object) -> object:
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, str) and not isinstance(value, Html):
        return shortened(value, _LONGEST_CELL)
    return "–" if value is None else value


def _markup(child: object) -> str:
    if isinstance(child, Html):
        return child
    if isinstance(child, list | Iterator):
        return "".join(map(_markup, child))
    return "" if child is None else _escaped(child)


def _escaped(value: object) -> str:
    return escape(f"{round(value, 2):g}" if isinstance(value, float) else printable(value))
