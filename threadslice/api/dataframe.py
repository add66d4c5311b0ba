"""`threadslice.dataframe`"""

import warnings
from collections.abc import Iterator
from dataclasses import asdict, fields
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Unpack

from slicecore.errors import UsageError
from storage.database import Database
from storage.read.stored import StoredPost, StoredThread
from threadslice.exports.corpus import Corpus
from threadslice.exports.filters import Wanted, checked_filters
from threadslice.exports.formats import reply_edges
from threadslice.exports.frames import data_frame
from threadslice.exports.rows import post_row
from threadslice.output.files import plain_errors

if TYPE_CHECKING:
    from pandas import DataFrame


def dataframe(
    db: str | Path = "snapshot.db", *, table: str = "posts", **filters: Unpack[Wanted]
) -> "DataFrame":
    """Return the `posts` or the `reply-edges` that `export` writes with the same filters.

    What `export` prints as a note, such as a source with gaps, comes as a warning.
    """
    table = table.strip().lower().replace("_", "-")
    if table not in ("posts", "reply-edges"):
        raise UsageError(f"There is no table {table!r}: use posts or reply-edges")
    with Database(db) as database, plain_errors(database):
        corpus = Corpus(database, checked_filters(database, **filters), table)
        if table == "posts":
            frame = data_frame(_post_rows(corpus), _post_columns())
        else:
            frame = data_frame(reply_edges.rows(corpus), reply_edges.COLUMNS)
    for note in corpus.notes:
        warnings.warn(note, stacklevel=2)
    return frame


def _post_rows(corpus: Corpus) -> Iterator[dict[str, Any]]:
    for thread, post in corpus.posts():
        yield {
            name: list(map(asdict, value)) if isinstance(value, list) else value
            for name, value in post_row(thread, post).items()
        }


def _post_columns() -> list[str]:
    """Return the keys of a post's row, which even a frame without rows needs."""
    names = [field.name for kind in (StoredThread, StoredPost) for field in fields(kind)]
    blank: Any = SimpleNamespace(**dict.fromkeys(names, ()))
    return list(post_row(blank, blank))
