"""The Jinja environment for `templates/`. Every value is escaped, so harvested text stays text."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from slicecore.amounts import counted
from threadslice.cli.terminal import printable


def share(part: float, whole: float) -> str:
    """Return a percentage that is never rounded to all or to nothing."""
    if not whole:
        return "–"
    percent = 100 * part / whole
    if 0 < percent < 0.1:
        return "<0.1%"
    if 99.9 < percent < 100:
        return ">99.9%"
    return f"{percent:.1f}%"


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _displayed(value: object) -> object:
    """Format what a template prints. Markup that a macro made is left as it is."""
    if hasattr(value, "__html__"):
        return value
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{round(value, 2):g}"
    return "–" if value is None else printable(value)


templates = Environment(
    loader=PackageLoader("threadslice.web"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_displayed,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters.update(share=share, shortened=shortened, counted=counted)
