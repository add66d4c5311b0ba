"""What is known of the board between two polls."""

from dataclasses import dataclass, field

from harvesters.fourchan.api import LiveThread

_ABOUT_TO_FALL_OFF = 0.7
_POLLS_BETWEEN_FETCHES = 6


@dataclass
class WatchedThread:
    """A live thread. `fetched` is the listing's `modified` when it was last read."""

    listed: LiveThread
    fetched: int = 0
    fetched_in_poll: int = -_POLLS_BETWEEN_FETCHES
    is_wanted: bool = True
    is_pinned: bool = False

    @property
    def has_news(self) -> bool:
        return self.is_wanted and self.fetched != self.listed.modified

    def is_urgent(self, poll: int) -> bool:
        has_waited = poll - self.fetched_in_poll >= _POLLS_BETWEEN_FETCHES
        return has_waited or self.listed.depth >= _ABOUT_TO_FALL_OFF


@dataclass
class BoardWatch:
    """`kept_since` is the earliest time from which the board is proven to have lost nothing."""

    follows: bool = False
    threads: dict[str, WatchedThread] = field(default_factory=dict)
    archived: list[int] = field(default_factory=list)
    last_modified: str | None = None
    archive_modified: str | None = None
    polled_at: float | None = None
    kept_since: float | None = None

    def update(self, live: dict[str, LiveThread], wants_new: bool) -> dict[str, WatchedThread]:
        """Take in a new listing, and return the wanted threads that have left the board."""
        left = {key: each for key, each in self.threads.items() if key not in live}
        self.threads = {
            key: self.threads.get(key) or WatchedThread(row, is_wanted=wants_new)
            for key, row in live.items()
        }
        for key, row in live.items():
            self.threads[key].listed = row
        return {key: each for key, each in left.items() if each.is_wanted}

    def due(self, poll: int, is_last: bool) -> list[str]:
        """Return the threads to fetch now, those nearest the bottom of the board first."""
        due = [
            (thread.listed.depth, key)
            for key, thread in self.threads.items()
            if thread.has_news and (is_last or thread.is_urgent(poll))
        ]
        return [key for _, key in sorted(due, reverse=True)]

    def has_running_threads(self) -> bool:
        return any(each.is_wanted and not each.is_pinned for each in self.threads.values())

    def note_kept(self, since: float) -> None:
        self.kept_since = min(since, self.kept_since or since)
