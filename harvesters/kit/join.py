"""Joins replies to their threads on disk, for dumps that keep them in different files."""

from collections.abc import Iterator

from harvesters.kit.id_set import IdSet
from slicecore.records import Gap, Note
from slicecore.state import State
from slicecore.window import Select, Selection


class ThreadJoin:
    """The ids of the posts that can be replied to.

    `known` has all that the files hold, `active` those with a reply in the window, and `wanted`
    those whose replies belong in the selection.
    """

    def __init__(self, state: State, selection: Selection) -> None:
        self.known = IdSet(state, "known")
        self.active = IdSet(state, "active")
        self.wanted = IdSet(state, "wanted")
        self._state = state
        self._selection = selection

    def wanted_parents(self, replies: list[tuple[int, float]]) -> set[int]:
        """Return the wanted parents of replies, each given as its parent's id and its Unix time.

        Replies of the window whose parent is not in the files are counted as orphans.
        """
        window = self._selection.window
        start, end = window.start.timestamp(), window.end.timestamp()
        wanted = self.wanted.among(parent for parent, _ in replies)
        others = [
            parent for parent, time in replies if parent not in wanted and start <= time < end
        ]
        known = self.known.among(others)
        orphans = sum(parent not in known for parent in others)
        self._state.set("orphans", self._state.get("orphans", 0) + orphans)
        return wanted

    def report_orphans(self, url: str, what: str, advice: str = "") -> Iterator[Gap | Note]:
        """Say how many orphans there were. `what` follows the number."""
        count = self._state.get("orphans")
        if not count:
            return
        if self._selection.mode == Select.STARTED:  # Their threads began earlier, as a rule.
            yield Note("orphans", f"{count:,} {what}, and are left out.")
        else:
            yield Gap("thread missing", url, f"{count:,} {what}{advice}", retry=False)
