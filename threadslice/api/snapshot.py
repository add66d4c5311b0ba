"""`threadslice.open_snapshot`"""

from collections.abc import Iterator
from pathlib import Path
from typing import Self, Unpack

from slicecore.window import Selection
from storage.database import Database
from storage.read.stored import Archived, Link, StoredPost, StoredThread
from storage.write.selection import stored_selection
from threadslice.exports.filters import Wanted, checked_filters

__all__ = ["Archived", "Link", "Snapshot", "StoredPost", "StoredThread", "open_snapshot"]


class Snapshot:
    """An open snapshot. Iterating it gives its threads. It reads as it goes, in flat memory."""

    def __init__(self, db: str | Path) -> None:
        self._database = Database(db)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[StoredThread]:
        return self.threads()

    def __repr__(self) -> str:
        return f"<Snapshot {self._database.label}>"

    @property
    def selection(self) -> Selection | None:
        """The window and the rule that it was harvested with. None before any harvest."""
        return stored_selection(self._database)

    def threads(self, **filters: Unpack[Wanted]) -> Iterator[StoredThread]:
        """Yield threads by source and id, each with its posts in order, filtered as by `export`.

        Deleted posts come as they are stored, unless `keep_deleted` is False.
        """
        filters.setdefault("keep_deleted", not filters.get("drop_deleted"))
        return checked_filters(self._database, **filters).threads(self._database)

    def posts(self, **filters: Unpack[Wanted]) -> Iterator[StoredPost]:
        """Yield the posts of `threads`, one after another."""
        return (post for thread in self.threads(**filters) for post in thread.posts)

    def close(self) -> None:
        self._database.close()


def open_snapshot(db: str | Path = "snapshot.db") -> Snapshot:
    """Open a SQLite file or a postgresql:// URL for reading, best in a `with` statement."""
    return Snapshot(db)
