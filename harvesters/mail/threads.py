"""Threads messages by their References. The tree is kept in the state, since it can be large.

An article's own last reference is its parent. A missing ancestor gets the parent that some
article's References give it. Subjects are never compared, because unrelated threads share them.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any

from harvesters.kit.spans import Spans, ThreadSpan
from harvesters.kit.two_pass import batches
from harvesters.mail.message import Message
from slicecore.adapter import Checkpoint
from slicecore.state import State
from slicecore.window import UNKNOWN_ZONE_HOURS, ZONE_MARGIN, Select, Selection, Window, from_epoch

_NODE, _ROOT, _NEAR_EDGE = "article:", "root:", "near edge:"
_SETTLED = "settled up to"


@dataclass(slots=True)
class MessageNode:
    """A message in the tree. `where` locates it for its source, or is None if it is missing."""

    parent: str | None = None
    seconds: float | None = None
    where: Any = None
    digest: int | None = None
    has_zone: bool = True
    lists: list[str] = field(default_factory=list)

    @property
    def moment(self) -> datetime | None:
        return None if self.seconds is None else from_epoch(self.seconds)

    def nearest_to(self, window: Window) -> datetime | None:
        """Return its date, or a date in the window if its unknown zone may put it there."""
        moment = self.moment
        if self.has_zone or not moment:
            return moment
        nearest = min(max(moment, window.start), window.end - timedelta(seconds=1))
        return nearest if abs(nearest - moment) <= timedelta(hours=UNKNOWN_ZONE_HOURS) else moment


@dataclass(slots=True)
class ThreadedMessage:
    """An article with its thread, which is named after the root article, present or not."""

    id: str
    node: MessageNode
    thread_id: str
    span: ThreadSpan
    is_wanted: bool


class ThreadTree:
    """Use it in three steps: `add` all messages, `settle`, and then `place` them.

    The messages are kept in `lasting`, if that is given, so that a later run can add to them.
    """

    def __init__(self, state: State, selection: Selection, lasting: State | None = None) -> None:
        self._state = state
        self._lasting = lasting or state
        self._selection = selection
        self._spans = Spans(state, selection)

    def add(self, articles: list[tuple[Message, Any]]) -> bool:
        """Add messages with their locations, and say if any was new. A first copy is kept."""
        ids = {each for message, _ in articles for each in (message.id, *message.references[1:])}
        nodes = self._nodes(ids)
        changed = set()
        for message, where in articles:
            if _reuses_id(message, nodes.get(message.id)):
                message.id = _own_id(message)
            lists = [] if "newsgroups" in message.fields else message.groups
            if (first := nodes.get(message.id)) and first.where is not None:
                if further := [name for name in lists if name not in first.lists]:
                    first.lists += further
                    changed.add(message.id)
                continue
            seconds = message.dated.moment.timestamp() if message.dated else None
            parent = message.references[-1] if message.references else None
            has_zone = not message.dated or message.dated.has_zone
            nodes[message.id] = MessageNode(
                parent, seconds, where, message.digest, has_zone, [*lists]
            )
            changed.add(message.id)
            for older, newer in pairwise(message.references):
                if newer not in nodes and newer != older:
                    nodes[newer] = MessageNode(older)
                    changed.add(newer)
        for key in changed:
            node = nodes[key]
            value = [node.parent, node.seconds, node.where, node.digest, node.has_zone, node.lists]
            self._lasting.set(_NODE + key, value)
        return bool(changed)

    def place_messages(self, messages: list[Message]) -> dict[str, ThreadedMessage]:
        """As `place`. A message that reuses another's id first gets the one that `add` gave it."""
        nodes = self._nodes(message.id for message in messages)
        reusing = [each for each in messages if _reuses_id(each, nodes.get(each.id))]
        for message in reusing:
            message.id = _own_id(message)
        return self._threaded(nodes | self._nodes(each.id for each in reusing))

    def missing_roots(self, ids: Iterable[str]) -> dict[str, tuple[str, MessageNode]]:
        """Return the roots of these messages that were not added, each with one of its replies."""
        nodes = self._nodes(ids)
        # Roots that `settle` saved are ignored, since an earlier message may have been added.
        unsettled = ThreadTree(State(), self._selection, self._lasting)
        roots = unsettled._find_roots(nodes)
        held = {key for key, node in self._nodes(roots.values()).items() if node.where is not None}
        return {roots[key]: (key, node) for key, node in nodes.items() if roots[key] not in held}

    def settle(self) -> Iterator[Checkpoint]:
        """Find every article's root, and date the threads. Call it once all are added."""
        done = self._state.get(_SETTLED, "")
        for batch in batches(entry for entry in self.articles() if entry[0] > done):
            nodes = dict(batch)
            roots = self._find_roots(nodes)
            openings = {
                key: node.moment for key, node in batch if node.moment and roots[key] == key
            }
            self._spans.note(openings, [(roots[key], node.moment) for key, node in batch])
            for key, node in batch:
                may_select = roots[key] == key or self._selection.mode != Select.STARTED
                if may_select and node.nearest_to(self._selection.window) != node.moment:
                    self._state.set(_NEAR_EDGE + roots[key], True)
            self._state.set(_SETTLED, batch[-1][0])
            yield Checkpoint(None)

    def unsettle(self) -> Iterator[Checkpoint]:
        """Undo `settle`, so that more messages can be added."""
        self._state.set(_SETTLED, None)
        yield from cleared(self._state, _ROOT, _NEAR_EDGE, "span:")

    def place(self, ids: Iterable[str]) -> dict[str, ThreadedMessage]:
        """Return these messages with their threads, by id."""
        return self._threaded(self._nodes(ids))

    def placed(self) -> Iterator[ThreadedMessage]:
        """Yield every message with its thread."""
        for batch in batches(self.articles()):
            yield from self._threaded(dict(batch)).values()

    def _threaded(self, nodes: dict[str, MessageNode]) -> dict[str, ThreadedMessage]:
        roots = self._saved(_ROOT, nodes)
        spans = self._spans.of(roots.values())
        near_edge = self._saved(_NEAR_EDGE, spans)
        threaded = {}
        for key, root in roots.items():
            moment = nodes[key].nearest_to(self._selection.window)
            is_kept = root == key or not moment or self._selection.wants_reply(moment)
            is_wanted = is_kept and (root in near_edge or self._spans.wants(spans[root]))
            threaded[key] = ThreadedMessage(key, nodes[key], root, spans[root], is_wanted)
        return threaded

    def articles(self) -> Iterator[tuple[str, MessageNode]]:
        """Yield every message that was added, in the order of their ids."""
        saved = self._lasting.scan(_NODE)
        entries = ((key.removeprefix(_NODE), MessageNode(*node)) for key, node in saved)
        return (entry for entry in entries if entry[1].where is not None)

    def _find_roots(self, nodes: dict[str, MessageNode]) -> dict[str, str]:
        """Return the root of each message, and save it for every ancestor on the way up."""
        roots = self._saved(_ROOT, nodes)
        parents = {key: node.parent for key, node in nodes.items()}
        # Each round loads one generation, and stops at ancestors whose root is known.
        generation = set(nodes) - set(roots)
        while unseen := {up for key in generation if (up := parents[key]) and up not in parents}:
            roots |= self._saved(_ROOT, unseen)
            generation = {key for key in unseen if key not in roots}
            parents |= dict.fromkeys(unseen)
            parents |= {key: node.parent for key, node in self._nodes(generation).items()}
        for key in nodes:
            path, root = _climb(key, parents, roots)
            for each in path:
                roots[each] = root
                self._state.set(_ROOT + each, root)
        return roots

    def _nodes(self, ids: Iterable[str]) -> dict[str, MessageNode]:
        return {key: MessageNode(*node) for key, node in self._saved(_NODE, ids).items()}

    def _saved(self, prefix: str, ids: Iterable[str]) -> dict[str, Any]:
        store = self._lasting if prefix == _NODE else self._state
        found = store.get_many(prefix + each for each in ids)
        return {key.removeprefix(prefix): value for key, value in found.items()}


def cleared(state: State, *prefixes: str) -> Iterator[Checkpoint]:
    """Remove all keys with these prefixes, a batch at a time."""
    for prefix in prefixes:
        for batch in batches(state.scan(prefix)):
            for key, _ in batch:
                state.set(key, None)
            yield Checkpoint(None)


def _reuses_id(message: Message, first: MessageNode | None) -> bool:
    """Return whether another message, of another date and with other words, has this one's id."""
    if not first or first.digest in (None, message.digest) or not message.dated:
        return False
    is_exact = first.has_zone and message.dated.has_zone
    leeway = timedelta() if is_exact else ZONE_MARGIN
    return first.moment is not None and abs(first.moment - message.dated.moment) > leeway


def _own_id(message: Message) -> str:
    return f"{message.id.removesuffix('>')}#{message.digest:08x}>"


def _climb(
    key: str, parents: dict[str, str | None], roots: dict[str, str]
) -> tuple[list[str], str]:
    """Return the messages on the way up, and their root. A loop is cut where it closes."""
    path: dict[str, None] = {}
    while key not in roots and key not in path:
        path[key] = None
        key = parents[key] or key
    return list(path), roots.get(key, key)
