"""A row per post, typed, with links nested and `meta` as JSON text."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import IO, Any

from slicecore.errors import missing_extra
from threadslice.exports.corpus import Corpus
from threadslice.exports.rows import json_text, post_row

try:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter
except ImportError:
    raise missing_extra("Parquet", "parquet") from None

_BATCH_ROWS, _BATCH_CHARACTERS = 2000, 4_000_000
_GROUP_BYTES = 12_000_000
_TEXT, _TIME = pa.string(), pa.timestamp("ms", "UTC")
_ARCHIVED = pa.list_(
    pa.struct({"archive": _TEXT, "id": _TEXT, "captured_at": _TIME, "match": _TEXT})
)
_LINKS = pa.list_(pa.struct({"url": _TEXT, "archived": _ARCHIVED}))


def _typed(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


_FILE = [
    *_typed(_TEXT, "url name media_type digest missing"),
    ("inline", pa.bool_()),
    ("size", pa.int64()),
]
_SCHEMA = pa.schema(
    _typed(
        _TEXT, "source thread_id id parent_id forum thread_title thread_url url author author_id"
    )
    + _typed(pa.int32(), "position depth")
    + _typed(pa.bool_(), "opening in_window deleted")
    + _typed(_TIME, "created_at edited_at thread_started_at")
    + _typed(_TEXT, "date_precision text html meta forum_id thread_meta")
    + _typed(_LINKS, "links thread_links")
    + _typed(_ARCHIVED, "thread_archived")
    + _typed(pa.int32(), "zone_error_hours")
    + _typed(_TEXT, "own_text")
    + _typed(pa.list_(pa.struct(_typed(_TEXT, "post_id author text"))), "quotes")
    + _typed(pa.list_(pa.struct(_FILE)), "files")
)


def write(corpus: Corpus, file: IO[bytes]) -> None:
    with ParquetWriter(file, _SCHEMA, compression="snappy") as writer:
        group, size = [], 0
        for rows in _batches(corpus):
            group.append(pa.RecordBatch.from_pylist(rows, _SCHEMA))
            size += group[-1].nbytes
            if size >= _GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group, size = [], 0
        if group:
            writer.write_table(pa.Table.from_batches(group))
        writer.add_key_value_metadata({"threadslice": json_text(corpus.description())})


def _batches(corpus: Corpus) -> Iterator[list[dict[str, Any]]]:
    rows, characters = [], 0
    for thread, post in corpus.posts():
        row = post_row(thread, post)
        row["meta"], row["thread_meta"] = json_text(post.meta), json_text(thread.meta)
        for name in ("links", "thread_links", "thread_archived", "quotes", "files"):
            row[name] = list(map(asdict, row[name]))
        rows.append(row)
        characters += len(post.text)
        if len(rows) == _BATCH_ROWS or characters >= _BATCH_CHARACTERS:
            yield rows
            rows, characters = [], 0
    if rows:
        yield rows
