"""The date window, and the rule that says which threads and posts belong to a snapshot."""

import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from enum import StrEnum

from slicecore.search import parse_search, searched_words

BEGINNING = datetime(1900, 1, 1, tzinfo=UTC)
END = datetime(9000, 1, 1, tzinfo=UTC)
# How far a time whose zone is unknown can be from UTC.
ZONE_MARGIN = timedelta(days=1)
# A post's `zone_error_hours` where only summer time is in doubt, and where the zone is unknown.
SUMMER_TIME_HOURS = 1
UNKNOWN_ZONE_HOURS = 14


def iso(moment: datetime) -> str:
    """Format a moment in UTC, as in `2012-02-01T09:30:00Z`."""
    return moment.astimezone(UTC).isoformat()[:19] + "Z"


def from_epoch(seconds: float | str) -> datetime:
    return datetime.fromtimestamp(float(seconds), UTC)


def as_utc(moment: datetime) -> datetime:
    """Return a moment in UTC. One without a zone is taken to be in UTC already."""
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def time_after(seconds: float) -> str:
    """Format the moment that is so many seconds from now."""
    return iso(from_epoch(time.time() + seconds))


@dataclass(frozen=True)
class Window:
    """From `start` up to, but not including, `end`. The default holds all dates."""

    start: datetime = BEGINNING
    end: datetime = END

    def __contains__(self, moment: datetime | None) -> bool:
        return moment is not None and self.start <= moment < self.end

    def covers(self, other: "Window") -> bool:
        return self.start <= other.start and other.end <= self.end

    def __str__(self) -> str:
        if self == Window():
            return "all dates"
        return f"{iso(self.start)} up to {iso(self.end)}"


class Select(StrEnum):
    STARTED = "started"
    ACTIVE = "active"
    POSTS = "posts"


@dataclass(frozen=True)
class Selection:
    """What the user wants. Adapters ask it what they may skip; storage applies it to the rest."""

    window: Window = Window()
    mode: Select = Select.STARTED
    replies_until: datetime | None = None
    match: tuple[str, ...] = ()

    @property
    def horizon(self) -> datetime:
        """The moment from which no reply is wanted."""
        limit = self.replies_until or END
        return min(limit, self.window.end) if self.mode == Select.POSTS else limit

    def widened(self, hours: int) -> "Selection":
        """Return what must be read where dates can be this many hours off."""
        if not hours:
            return self
        error, window = timedelta(hours=hours), self.window
        if window != Window():
            window = Window(window.start - error, window.end + error)
        until = self.replies_until and self.replies_until + error
        return replace(self, window=window, replies_until=until)

    def may_want(self, started: datetime | None, last_post: datetime | None = None) -> bool:
        """Return False only if these dates prove a thread unwanted. None stands for unknown."""
        if last_post and last_post < self.window.start:
            return False
        if started is None:
            return True
        return started in self.window if self.mode == Select.STARTED else started < self.window.end

    def wants_reply(self, created: datetime) -> bool:
        """Return whether a selected thread keeps a reply of this date."""
        too_early = self.mode == Select.POSTS and created < self.window.start
        return not too_early and created < self.horizon

    def matches(self, own_text: str, title: str | None = None) -> bool:
        """Return whether a post answers `match`. Give the title with an opening post."""
        return not self.match or parse_search(*self.match).matches(searched_words(own_text, title))
