"""The files and snapshots that miners read."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from seeds_mining.corpus import miner as corpora
from slicecore.errors import UsageError
from slicecore.files import matching, path_text, unread_links, walk
from storage.database import Database, is_url
from storage.read.links import count_links, link_pages
from storage.sqlite_file import is_database
from storage.write.sources import stored_settings


def paths_of(file: str | Path) -> list[Path]:
    """Return the files that a path, a folder or a glob stands for."""
    hits = matching(file)
    if problem := next(unread_links(hits), None):
        raise UsageError(f"{problem}.")
    if paths := sorted(map(Path.resolve, walk(hits))):
        return paths
    raise UsageError(f"No file matches {file}. Check its spelling.")


def corpus_inputs(file: str | Path) -> Iterator[tuple[str, Path | corpora.SnapshotLinks]]:
    """Yield each input with its label.

    A file of unknown format is refused if it was named itself. In a folder, it becomes a gap.
    """
    if is_url(file):
        yield _snapshot(file)
        return
    for path in paths_of(file):
        is_snapshot = is_database(path)
        if not is_snapshot and Path(file).is_file() and not corpora.reader_of(path):
            raise UsageError(f"{file}: {corpora.UNKNOWN_FORMAT}.")
        yield _snapshot(path) if is_snapshot else (path_text(path), path)


def _snapshot(db: str | Path) -> tuple[str, corpora.SnapshotLinks]:
    with Database(db) as database:
        size = count_links(database)
        label = path_text(database.label)
        return label, corpora.SnapshotLinks(label, size, partial(_links_of, db))


def _links_of(db: str | Path, after: Any) -> Iterator[tuple[dict[str, list[str]], Any]]:
    with Database(db) as database:
        places = {name: given.get("url", name) for name, given in stored_settings(database).items()}
        for rows in link_pages(database, after):
            by_source = defaultdict(list)
            for row in rows:
                by_source[places.get(row.source, row.source)].append(row.url)
            yield by_source, list(rows[-1][1:])
