"""What a release folder holds: the names of its files, and the shape of `release.json`."""

from typing import Any, Literal

from pydantic import BaseModel

DESCRIPTION = "release.json"
TABLES = ("posts", "threads", "archive_links", "gaps", "checks")
# The longest row, and the largest file outside `data/`, that `verify` reads.
MOST_BYTES = 64 << 20
_MOST_VALUES = 2_000_000
LIMITS = f"{MOST_BYTES >> 20} MB or {_MOST_VALUES:,} values"


class ReleasedSource(BaseModel, extra="allow"):
    """`site` is the same for any harvest of the same site, whatever the source is called."""

    name: str
    site: str
    threads: int
    posts: int


class Description(BaseModel, extra="allow"):
    """The keys of `release.json` that `verify` relies on. `counts` has each table's rows."""

    release_format: Literal[1]
    has_text: bool
    key_fingerprint: str | None
    filters: dict[str, Any]
    counts: dict[str, int]
    sources: list[ReleasedSource]


def is_too_large(content: bytes) -> bool:
    """Judge JSON before it is parsed: many small values take far more memory than their text."""
    if len(content) <= _MOST_VALUES:
        return False
    return len(content) > MOST_BYTES or sum(map(content.count, b",[{")) > _MOST_VALUES


def shard_folder(table: str) -> str:
    return f"data/{table}/"
