"""Threads messages by their References. The tree is kept in the state, since it can be large.

An article's own last reference is its parent. A missing ancestor gets the parent that some
article's References give it. Subjects are never compared, because unrelated threads share them.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import Any

from harvesters.kit.spans import Spans, ThreadSpan
from harvesters.kit.two_pass import batches
from harvesters.mail.message import Message
from slicecore.adapter import Checkpoint
from slicecore.state import State
from slicecore.window import from_epoch

_NODE, _ROOT = "article:", "root:"


@dataclass(slots=True)
class MessageNode:
    """A message in the tree. `where` locates it for its source, or is None if it is missing."""

    parent: str | None = None
    seconds: float | None = None
    where: Any = None

    @property
    def moment(self) -> datetime | None:
        return None if self.seconds is None else from_epoch(self.seconds)


@dataclass(slots=True)
class ThreadedMessage:
    """An article with its thread, which is named after the root article, present or not."""

    id: str
    node: MessageNode
    thread_id: str
    span: ThreadSpan
    is_wanted: bool


class ThreadTree:
    """Use it in three steps: `add` all messages, `settle`, and then `place` or `wanted`."""

    def __init__(self, state: State, spans: Spans) -> None:
        self._state = state
        self._spans = spans

    def add(self, articles: list[tuple[Message, Any]]) -> None:
        """Add messages, each with its location. Of two copies, the first is kept."""
        ids = {each for message, _ in articles for each in (message.id, *message.references[1:])}
        nodes = self._nodes(ids)
        changed = set()
        for message, where in articles:
            if message.id in nodes and nodes[message.id].where is not None:
                continue
            seconds = message.dated.moment.timestamp() if message.dated else None
            parent = message.references[-1] if message.references else None
            nodes[message.id] = MessageNode(parent, seconds, where)
            changed.add(message.id)
            for older, newer in pairwise(message.references):
                if newer not in nodes and newer != older:
                    nodes[newer] = MessageNode(older)
                    changed.add(newer)
        for key in changed:
            node = nodes[key]
            self._state.set(_NODE + key, [node.parent, node.seconds, node.where])

    def settle(self) -> Iterator[Checkpoint]:
        """Find every article's root, and date the threads. Call it once all are added."""
        done = self._state.get("settled up to", "")
        for batch in batches(entry for entry in self._articles() if entry[0] > done):
            nodes = dict(batch)
            roots = self._find_roots(nodes)
            openings = {
                key: node.moment for key, node in batch if node.moment and roots[key] == key
            }
            self._spans.note(openings, [(roots[key], node.moment) for key, node in batch])
            self._state.set("settled up to", batch[-1][0])
            yield Checkpoint(None)

    def place(self, ids: Iterable[str]) -> dict[str, ThreadedMessage]:
        """Return these messages with their threads, by id."""
        return self._threaded(self._nodes(ids))

    def wanted(self) -> Iterator[ThreadedMessage]:
        """Yield every message that belongs in the slice."""
        for batch in batches(self._articles()):
            yield from (each for each in self._threaded(dict(batch)).values() if each.is_wanted)

    def _threaded(self, nodes: dict[str, MessageNode]) -> dict[str, ThreadedMessage]:
        roots = self._saved(_ROOT, nodes)
        spans = self._spans.of(roots.values())
        threaded = {}
        for key, root in roots.items():
            is_wanted = self._spans.wants_post(spans[root], nodes[key].moment, root == key)
            threaded[key] = ThreadedMessage(key, nodes[key], root, spans[root], is_wanted)
        return threaded

    def _articles(self) -> Iterator[tuple[str, MessageNode]]:
        entries = (
            (key.removeprefix(_NODE), MessageNode(*node)) for key, node in self._state.scan(_NODE)
        )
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
        found = self._state.get_many(prefix + each for each in ids)
        return {key.removeprefix(prefix): value for key, value in found.items()}


def _climb(
    key: str, parents: dict[str, str | None], roots: dict[str, str]
) -> tuple[list[str], str]:
    """Return the messages on the way up, and their root. A loop is cut where it closes."""
    path: dict[str, None] = {}
    while key not in roots and key not in path:
        path[key] = None
        key = parents[key] or key
    return list(path), roots.get(key, key)
