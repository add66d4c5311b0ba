"""The files of posts, as `harvest --media` stored them."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import sqlalchemy as sa
from warcio.archiveiterator import ArchiveIterator
from warcio.exceptions import ArchiveLoadFailed

from slicecore.errors import ThreadsliceError
from storage.database import Database
from storage.schema import captures, files
from storage.warc.files import locate

_CHUNK = 1 << 16
_file = files.c


class UnreadableFile(ThreadsliceError):
    """A stored file's WARC file is gone or damaged."""


@dataclass(slots=True)
class StoredFile:
    """A file attached to a post or, with `inline`, an image shown in it.

    It has either a `digest`, which is its SHA-256 in hex, or the reason why it is `missing`.
    `name` and `media_type` are the site's words: never make a path of them.
    """

    url: str
    name: str | None
    inline: bool
    media_type: str | None
    size: int | None
    digest: str | None
    missing: str | None


def file_counts(database: Database) -> list[Any]:
    """Count each source's addresses of posts' files by `missing`, which is None for stored ones."""
    count = sa.func.count(_file.url.distinct()).label("addresses")
    query = sa.select(_file.source, _file.missing, count).where(_file.post_id != "")
    return database.rows(query.group_by(_file.source, _file.missing).order_by(_file.missing))


def stored_bytes(database: Database) -> int:
    """Return the size of all stored files. One that has many addresses counts once."""
    distinct = sa.select(_file.source, _file.digest, _file.size).distinct().subquery()
    return int(database.rows(sa.select(sa.func.sum(distinct.c.size)))[0][0] or 0)


def file_chunks(database: Database, digest: str) -> Iterator[bytes]:
    """Yield a stored file's bytes. Raises `UnreadableFile`, at the latest at their end."""
    is_its = (captures.c.source == _file.source) & (captures.c.id == _file.capture_id)
    query = sa.select(captures).join_from(files, captures, is_its).where(_file.digest == digest)
    rows = database.rows(query.where(captures.c.length.is_not(None)).limit(1))
    if not rows:
        raise UnreadableFile(f"The snapshot has no file with the digest {digest}.")
    path, found = locate(database, rows[0].file), sha256()
    try:
        with path.open("rb") as warc:
            warc.seek(rows[0].file_offset)
            content = next(ArchiveIterator(warc)).raw_stream
            while chunk := content.read(_CHUNK):
                found.update(chunk)
                yield chunk
    except (OSError, EOFError, StopIteration, zlib.error, ArchiveLoadFailed) as error:
        raise UnreadableFile(f"{path} is gone or damaged. Restore it from a copy.") from error
    if found.hexdigest() != digest:
        raise UnreadableFile(
            f"{path} is damaged at byte {rows[0].file_offset:,}. Restore it from a copy."
        )
