"""Log lines and progress, on standard error."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from threadslice.cli.terminal import counted, duration, printable

if TYPE_CHECKING:
    from threadslice.runner import Progress

log = logging.getLogger("threadslice")
_SECONDS_BETWEEN_LINES = 10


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
def progress_display() -> Iterator[Callable[["Progress | str"], None]]:
    """One line that updates on a terminal, and a log line now and then elsewhere."""
    if not sys.stderr.isatty():
        yield _ProgressLog()
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("Starting") as spinner:
        yield lambda progress: spinner.update(Text(printable(_words(progress))))


class _ProgressLog:
    def __init__(self) -> None:
        self._next_line = time.monotonic() + 2

    def __call__(self, progress: "Progress | str") -> None:
        if time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            log.info(_words(progress))


def _words(progress: "Progress | str") -> str:
    if isinstance(progress, str):
        return progress
    counts = {"thread": progress.threads, "post": progress.posts, "request": progress.requests}
    words = ", ".join(counted(count, noun) for noun, count in counts.items())
    if progress.file:
        source, done, total = progress.file
        return f"{words}; {source}: {done / 1e6:,.1f} of {total / 1e6:,.1f} MB read"
    left = progress.seconds_left
    return f"{words}; {progress.tasks_left:,} queued" + (
        "" if left is None else f", at least {duration(left)} left"
    )
