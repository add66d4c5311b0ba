"""The counts and statements that the report's template shows."""

from collections import Counter
from datetime import datetime, time, timedelta
from typing import Any

from slicecore.amounts import counted
from slicecore.window import Select, Window
from storage.database import Database
from storage.read import figures
from storage.read.licences import licences
from storage.read.summary import source_statuses
from storage.read.yields import yield_table
from storage.write.selection import stored_selection

_TOP = 10
_GAPS_LISTED = 3
_RULES = {
    Select.STARTED: "the threads begun {}, whole",
    Select.ACTIVE: "the threads with any post {}, whole",
    Select.POSTS: "the posts written {}, and their threads' opening posts",
}
# For each state, what is said of one source and of several.
_SHORTFALLS = {"unfinished": ("is unfinished", "are unfinished"), "gaps": ("has gaps", "have gaps")}


class Facts:
    def __init__(self, database: Database, keep_deleted: bool) -> None:
        self.selection = stored_selection(database)
        self.sources = source_statuses(database, _GAPS_LISTED)
        self.yields = yield_table(self.sources)
        self.threads = sum(source.threads for source in self.sources)
        self.posts = sum(source.posts for source in self.sources)
        self.post_counts = figures.post_counts(database, keep_deleted)
        self.links = figures.link_counts(database, _TOP, keep_deleted)
        self.top_forums = figures.top_forums(database, _TOP)
        self.licences = licences(database)

    @property
    def window(self) -> Window | None:
        """The snapshot's window, or None if it takes all dates."""
        if self.selection is None or self.selection.window == Window():
            return None
        return self.selection.window

    @property
    def title(self) -> str:
        if not self.window:
            return "A snapshot of online discussion"
        return f"Online discussion, {_span(self.window)}"

    @property
    def selection_in_words(self) -> str:
        if self.selection is None:
            return "No posts have been harvested into this snapshot."
        rule = "the threads of all dates"
        if self.window:
            rule = _RULES[self.selection.mode].format(f"from {_span(self.window)} (UTC)")
        words = f"This snapshot holds {rule}."
        if self.selection.replies_until:
            words += f" Replies after {_last_day(self.selection.replies_until)} are left out."
        if self.selection.match:
            terms = " or ".join(f"“{term}”" for term in self.selection.match)
            words += f" Only threads in which a post has {terms} are kept."
        return words

    @property
    def shortfalls(self) -> list[str]:
        """Phrases such as "2 sources have gaps"."""
        states = Counter(source.state for source in self.sources)
        return [
            f"{counted(states[state], 'source')} {singular if states[state] == 1 else plural}"
            for state, (singular, plural) in _SHORTFALLS.items()
            if states[state]
        ]

    @property
    def gaps(self) -> list[tuple[str, str, int, list[Any]]]:
        """Rows of a reason, a source, its number of such gaps, and some examples."""
        rows = []
        for source in self.sources:
            for reason, count in source.gaps_by_reason.items():
                examples = [gap for gap in source.gap_list if gap["reason"] == reason]
                rows.append((reason, source.name, count, examples))
        return sorted(rows)


def _span(window: Window) -> str:
    return f"{_in_words(window.start)} to {_last_day(window.end)}"


def _in_words(moment: datetime) -> str:
    day = f"{moment.day} {moment:%B %Y}"
    return day if moment.time() == time() else f"{day}, {moment:%X}"


def _last_day(end: datetime) -> str:
    """Name an end at midnight by the day that it closes."""
    return _in_words(end - timedelta(days=1) if end.time() == time() else end)
