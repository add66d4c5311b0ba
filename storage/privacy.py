"""Keeps what was harvested with a member's cookies from the machine's other users."""

from pathlib import Path

from storage.database import Database
from storage.schema import flags
from storage.sqlite_file import SIDE_FILES
from storage.warc.files import hide_from_others, restrict


def make_private(database: Database) -> None:
    """Call it before anything private is stored. Files made later follow `is_private`."""
    if database.path:
        for ending in ("", *SIDE_FILES):
            restrict(Path(f"{database.path}{ending}"))
    mark = database.insert(flags).values(name="private").on_conflict_do_nothing()
    database.write(lambda connection: connection.execute(mark))
    hide_from_others(database)
