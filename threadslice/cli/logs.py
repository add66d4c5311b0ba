"""Log lines and progress, on standard error."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from slicecore.progress import Step
from threadslice.cli.terminal import printable

log = logging.getLogger("threadslice")
_BAR_WIDTH = 16


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time: the progress display replaces the stream while it runs.
        print(printable(self.format(record)), file=sys.stderr, flush=True)


def start_logging(verbose: bool) -> None:
    handler = _Lines()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.handlers = [handler]
    log.setLevel(logging.DEBUG if verbose else logging.INFO)
    # Libraries would otherwise print their warnings, and those can hold a URL with its key.
    logging.lastResort = logging.NullHandler()


@contextmanager
def progress_display() -> Iterator[None]:
    """On a terminal, draw the latest step in a line that is erased at the end."""
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield
        return
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.spinner import Spinner
    from rich.table import Table
    from rich.text import Text

    spinner = Spinner("line")

    def draw() -> Table:
        step, line = Step.latest, Table.grid(padding=(0, 1))
        bar = [ProgressBar(step.total, step.done, _BAR_WIDTH)] if step and step.total else []
        line.add_row(spinner, *bar, Text(printable(step or "Working")))
        return line

    Step.latest, Step.is_drawn = None, True
    try:
        # rich would send redirected data to the terminal too, and not to its file or pipe.
        with Live(
            get_renderable=draw,
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
        ):
            yield
    finally:
        Step.is_drawn = False
