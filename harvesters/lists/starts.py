"""Chooses the earlier volumes in which to look for the first messages of the window's threads.

`--select posts` reads only the volumes just before the window, and a few older ones whose dates
the replies quote.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, time

from harvesters.kit.two_pass import batches
from harvesters.lists.server import Volume
from harvesters.mail.message import Message, split_head
from harvesters.mail.threads import MessageNode, ThreadTree
from indexwalk.dates.shapes import find_date
from slicecore import codec
from slicecore.adapter import Context
from slicecore.records import Check, Gap
from slicecore.window import ZONE_MARGIN, Window, from_epoch

VOLUMES_BACK_FOR_POSTS = 5
START_NOT_FOUND = "start not found"
QUOTED = "quoted:"
_MOST_QUOTED_VOLUMES = 2
_CHECK = "first messages sought"
_NEAR, _FAR = "earlier:", "beyond reach:"
# The one or two lines that introduce a quotation, or the date in a quoted message's headers.
_ATTRIBUTION = re.compile(
    rb"^(?:[^>\n].{0,200}\n)?[^>\n].{0,200}:\n{1,3}>|^(?:Sent|Date): .{0,80}", re.MULTILINE
)


class StartSearch:
    """Keeps each list's unread volumes in the state: the near ones, and those beyond reach."""

    def __init__(self, ctx: Context, threads: ThreadTree, window: Window) -> None:
        self._state = ctx.state
        self._knowledge = ctx.knowledge
        self._threads = threads
        self._window = window

    def begin(self, name: str, near: list[Volume], far: list[Volume]) -> None:
        self._save(_NEAR + name, near)
        self._save(_FAR + name, far)

    def forget_missing(self) -> None:
        """Call this when the window may have gained a message."""
        self._state.set("rootless", None)

    def note_quoted_dates(self, messages: list[Message]) -> None:
        """Save, by the id of a first message, the earliest date that its replies quote."""
        ids = {message.id for message in messages}
        for message in messages:
            if not message.references or message.references[-1] in ids:
                continue
            if quoted := _quoted_date(message):
                key, seconds = QUOTED + message.references[0], quoted.timestamp()
                self._knowledge.set(key, min(seconds, self._knowledge.get(key, seconds)))

    def next_volumes(self, is_thorough: bool) -> Iterator[Volume]:
        """Take one more volume of each list that has a thread without its start."""
        for name, roots in self._missing_roots().items():
            if near := self._state.get(_NEAR + name):
                self._state.set(_NEAR + name, near[1:])
                yield codec.decode(near[0], Volume)
                continue
            far, count_key = self._unread(_FAR + name), f"volumes beyond reach:{name}"
            candidates = self._quoted_among(far, roots) or (far if is_thorough else [])
            count = self._state.get(count_key, 0)
            if candidates and (is_thorough or count < _MOST_QUOTED_VOLUMES):
                self._state.set(count_key, count + 1)
                self._save(_FAR + name, [each for each in far if each != candidates[0]])
                yield candidates[0]

    def report(self) -> Iterator[Gap | Check]:
        """A missing first message is a gap for as long as an unread volume may hold it."""
        missing = self._missing_roots()
        for name in [key.removeprefix(_FAR) for key, _ in self._state.scan(_FAR)]:
            far, roots = self._unread(_FAR + name), missing.get(name)
            yield Check(_CHECK, not (far and roots), subject=name)
            if far and roots:
                why = (
                    f"{len(roots):,} threads answer a message that is in no volume read, most "
                    "often a private one. The same command with --thorough looks for their first "
                    f"messages, in at most {len(far):,} more volumes"
                )
                yield Gap(START_NOT_FOUND, far[0].list.url, why)

    def _missing_roots(self) -> dict[str, list[str]]:
        """Return, by list, the ids of the first messages that the window's threads lack."""
        replies = self._state.get("rootless")
        if replies is None:
            replies = (
                key
                for key, node in self._threads.articles()
                if node.parent and node.nearest_to(self._window) in self._window
            )
        by_root: dict[str, tuple[str, MessageNode]] = {}
        for ids in batches(replies):
            by_root |= self._threads.missing_roots(ids)
        self._state.set("rootless", [key for key, _ in by_root.values()])
        by_list = defaultdict(list)
        for root, (_, node) in by_root.items():
            by_list[node.lists[0]].append(root)
        return by_list

    def _quoted_among(self, volumes: list[Volume], roots: list[str]) -> list[Volume]:
        quoted = self._knowledge.get_many(QUOTED + root for root in roots)
        dates = [from_epoch(seconds) for seconds in quoted.values()]
        return [each for each in volumes if any(date in each.period for date in dates)]

    def _unread(self, key: str) -> list[Volume]:
        return [codec.decode(each, Volume) for each in self._state.get(key, [])]

    def _save(self, key: str, volumes: list[Volume]) -> None:
        self._state.set(key, [codec.encode(each) for each in volumes])


def _quoted_date(reply: Message) -> datetime | None:
    """Return the day of the message that a reply quotes. Of several readings, the latest counts."""
    found = _ATTRIBUTION.search(split_head(reply.raw)[2])
    shape = find_date(" ".join(found[0].decode("latin-1").split()), "en") if found else None
    if not shape or not shape.days or not reply.dated:
        return None
    days = (datetime.combine(day, time(), UTC) for day in shape.days.values())
    return max((day for day in days if day <= reply.dated.moment + ZONE_MARGIN), default=None)
