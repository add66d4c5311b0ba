"""`threadslice.report`. To add to the page, write a function in `sections` and list it there."""

from hashlib import sha256
from importlib.resources import files
from pathlib import Path

from slicecore.errors import UsageError
from storage.database import Database
from threadslice.output.files import STANDARD_OUTPUT, checked_path, new_file, plain_errors
from threadslice.web.report.facts import Facts
from threadslice.web.report.html import Html, tag
from threadslice.web.report.sections import SECTIONS

# The page can run nothing and fetch nothing, whatever a harvested title says.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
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
        page = f"<!DOCTYPE html>\n{_page(Facts(database, keep_deleted), title)}\n"
        content = page.encode(errors="replace")
        with new_file(path, database.is_private) as file:
            file.write(content + _stamp(content))


def _stamp(content: bytes) -> bytes:
    return f"<!-- threadslice report, SHA-256 {sha256(content).hexdigest()} -->\n".encode()


def _is_unchanged_report(path: Path) -> bool:
    content, size = path.read_bytes() if path.is_file() else b"", len(_stamp(b""))
    return content[-size:] == _stamp(content[:-size])


def _page(facts: Facts, title: str | None) -> Html:
    heading = title or facts.title
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("link", rel="icon", href="data:,"),
        tag("title", heading),
        tag("style", Html((files(__name__) / "style.css").read_text(encoding="utf-8"))),
    )
    header = tag("header", tag("p", "Data sheet", class_="kicker"), tag("h1", heading))
    sections = [
        tag("section", parts, id=section.__name__)
        for section in SECTIONS
        if (parts := list(section(facts)))
    ]
    return tag("html", head, tag("body", header, sections), lang="en")
