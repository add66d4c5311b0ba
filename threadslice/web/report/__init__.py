"""`threadslice.report`. The page itself is `web/templates/data_sheet.html`."""

from hashlib import sha256
from pathlib import Path

from slicecore import __version__
from slicecore.errors import UsageError
from storage.database import Database
from threadslice.output.files import STANDARD_OUTPUT, checked_path, new_file, plain_errors
from threadslice.web.rendering import templates
from threadslice.web.report.facts import Facts
from threadslice.web.report.figures import activity_figure, crawl_figures, thread_sizes_figure

_DEFAULT_NAME = "report.html"


def report(
    db: str | Path = "snapshot.db",
    *,
    out: str | Path | None = None,
    title: str | None = None,
    keep_deleted: bool = False,
) -> None:
    """Write a snapshot's data sheet as one self-contained HTML page. `-` is standard output.

    Without `out` it writes report.html, and replaces only a report that nobody has changed.
    """
    with Database(db) as database, plain_errors(database):
        path = None if out == STANDARD_OUTPUT else checked_path(database, out or _DEFAULT_NAME)
        if path and not out and path.exists() and not _is_unchanged_report(path):
            raise UsageError(
                f"{_DEFAULT_NAME} exists, and is not a report as threadslice wrote it. "
                "Move it, or name a file with --out."
            )
        content = _page(database, title, keep_deleted).encode(errors="replace") + b"\n"
        with new_file(path, database.is_private) as file:
            file.write(content + _stamp(content))


def _stamp(content: bytes) -> bytes:
    return f"<!-- threadslice report, SHA-256 {sha256(content).hexdigest()} -->\n".encode()


def _is_unchanged_report(path: Path) -> bool:
    """Return whether a file ends in the stamp of all that comes before it."""
    if not path.is_file():
        return False
    content, length = path.read_bytes(), len(_stamp(b""))
    return content[-length:] == _stamp(content[:-length])


def _page(database: Database, title: str | None, keep_deleted: bool) -> str:
    facts = Facts(database, keep_deleted)
    return templates.get_template("data_sheet.html").render(
        title=title or facts.title,
        facts=facts,
        activity=activity_figure(database, facts.window),
        thread_sizes=thread_sizes_figure(database, facts.posts),
        crawls=list(crawl_figures(database)),
        version=__version__,
    )
