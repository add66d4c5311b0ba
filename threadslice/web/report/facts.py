"""What several sections need to know, read once."""

from datetime import datetime, time, timedelta
from functools import cached_property

from slicecore.window import Window
from storage.database import Database
from storage.read import figures
from storage.read.summary import source_statuses
from storage.write.selection import stored_selection

TOP = 10
_GAPS_LISTED = 3


class Facts:
    def __init__(self, database: Database, keep_deleted: bool = False) -> None:
        self._keep_deleted = keep_deleted
        self.database = database
        self.selection = stored_selection(database)
        self.sources = source_statuses(database, _GAPS_LISTED)
        self.threads = sum(source.threads for source in self.sources)
        self.posts = sum(source.posts for source in self.sources)

    @property
    def window(self) -> Window | None:
        """None if the snapshot takes all dates."""
        chosen = self.selection
        return chosen.window if chosen and chosen.window != Window() else None

    @property
    def title(self) -> str:
        if not self.window:
            return "A snapshot of online discussion"
        return f"Online discussion, {spoken(self.window.start)} to {last_day(self.window.end)}"

    @cached_property
    def post_counts(self) -> figures.PostCounts:
        return figures.post_counts(self.database, self._keep_deleted)

    @cached_property
    def links(self) -> figures.LinkCounts:
        return figures.link_counts(self.database, TOP, self._keep_deleted)


def spoken(moment: datetime) -> str:
    return f"{moment.day} {moment:%B %Y}" + (f", {moment:%X}" if moment.time() != time() else "")


def last_day(end: datetime) -> str:
    """An end at midnight is named by the day that it closes."""
    return spoken(end - timedelta(days=1) if end.time() == time() else end)
