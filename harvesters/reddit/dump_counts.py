"""Compares the comments in dump files with the counts in their submissions."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta

from harvesters.reddit.things import Thing, count_slack, counted_comments, thread_id
from slicecore.records import Check, Gap, Reason
from slicecore.state import State

_CHECK = "comments in the files"
_STILL_GROWING = timedelta(30)


class DumpCounts:
    """Keeps each wanted thread's start, its count, and the number of comments found."""

    def __init__(self, state: State) -> None:
        self._state = state

    def note_submissions(self, submissions: list[Thing]) -> None:
        for submission in submissions:
            if counted := counted_comments(submission):
                entry = [submission["created_utc"], counted, 0]
                self._state.set(f"count:{thread_id(submission)}", entry)

    def note_comments(self, comments: list[Thing]) -> None:
        more = Counter(f"count:{thread_id(comment)}" for comment in comments)
        for key, (start, counted, found) in self._state.get_many(more).items():
            self._state.set(key, [start, counted, found + more[key]])

    def check(self, url: str, files_end: datetime, horizon: datetime) -> Iterator[Check | Gap]:
        """Fail if a thread is short and the files end soon after it, or if much is missing.

        An older thread may be short alone, since dumps lack what was removed at once.
        """
        expected = held = cut_off = 0
        growing_since = (files_end - _STILL_GROWING).timestamp()
        for _, (start, counted, found) in self._state.scan("count:"):
            expected, held = expected + counted, held + min(found, counted)
            cut_off += start > growing_since and found < counted - count_slack(counted)
        if not expected:
            yield Check(_CHECK, None, detail="the submissions give no count of comments")
            return
        if held < expected and horizon <= files_end + timedelta(1):
            yield Check(_CHECK, None, detail="the submissions count later replies too")
            return
        passed = not cut_off and held >= expected - count_slack(expected)
        yield Check(_CHECK, passed, expected, held)
        if not passed:
            detail = (
                f"the submissions count {expected:,} comments, and the files have {held:,}. "
                "The rest may have been removed, or written later: add the files from after "
                f"{files_end:%Y-%m-%d}, or set --replies-until to that day"
            )
            yield Gap(Reason.FEWER_POSTS, url, detail, retry=False)
