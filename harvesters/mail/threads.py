"""Threads from References. The tree lives in the state, since it grows with the archive.

An article's own last reference is its parent. A missing ancestor gets the parent that some
article's References give it. Subjects are never compared: across years that joins strangers.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import Any

from harvesters.kit.spans import Span, Spans
from harvesters.kit.two_pass import batches
from harvesters.mail.message import Message
from slicecore.adapter import Checkpoint
from slicecore.state import State
from slicecore.window import from_epoch

_NODE, _ROOT = "article:", "root:"


@dataclass(slots=True)
class Node:
    """`where` says where the article is to be had. It is None for a missing ancestor."""

    parent: str | None = None
    seconds: float | None = None
    where: Any = None

    @property
    def moment(self) -> datetime | None:
        return None if self.seconds is None else from_epoch(self.seconds)


@dataclass(slots=True)
class Placed:
    """An article with its thread, which is named after the root article, present or not."""

    id: str
    node: Node
    thread_id: str
    span: Span
    is_wanted: bool


class Threads:
    def __init__(self, state: State, spans: Spans) -> None:
        self._state = state
        self._spans = spans

    def add(self, articles: list[tuple[Message, Any]]) -> None:
        """Each with where it lies. Of two copies, the first is kept."""
        ids = {each for message, _ in articles for each in (message.id, *message.references[1:])}
        nodes, changed = self._nodes(ids), set()
        for message, where in articles:
            if message.id in nodes and nodes[message.id].where is not None:
                continue
            seconds = message.dated.moment.timestamp() if message.dated else None
            parent = message.references[-1] if message.references else None
            nodes[message.id] = Node(parent, seconds, where)
            changed.add(message.id)
            for older, newer in pairwise(message.references):
                if newer not in nodes and newer != older:
                    nodes[newer] = Node(older)
                    changed.add(newer)
        for key in changed:
            self._state.set(_NODE + key, [nodes[key].parent, nodes[key].seconds, nodes[key].where])

    def settle(self) -> Iterator[Checkpoint]:
        """Find every article's root, and date the threads. Call it once all are added."""
        done = self._state.get("settled up to", "")
        for batch in batches(entry for entry in self._articles() if entry[0] > done):
            nodes = dict(batch)
            roots = self._find_roots(nodes)
            openings = {k: n.moment for k, n in batch if n.moment and roots[k] == k}
            self._spans.note(openings, [(roots[key], node.moment) for key, node in batch])
            self._state.set("settled up to", batch[-1][0])
            yield Checkpoint(None)

    def place(self, ids: Iterable[str]) -> dict[str, Placed]:
        return self._placed(self._nodes(ids))

    def wanted(self) -> Iterator[Placed]:
        for batch in batches(self._articles()):
            yield from (each for each in self._placed(dict(batch)).values() if each.is_wanted)

    def _placed(self, nodes: dict[str, Node]) -> dict[str, Placed]:
        roots = self._saved(_ROOT, nodes)
        spans = self._spans.of(roots.values())
        placed = {}
        for key, root in roots.items():
            is_wanted = self._spans.wants_post(spans[root], nodes[key].moment, root == key)
            placed[key] = Placed(key, nodes[key], root, spans[root], is_wanted)
        return placed

    def _articles(self) -> Iterator[tuple[str, Node]]:
        entries = ((key.removeprefix(_NODE), Node(*node)) for key, node in self._state.scan(_NODE))
        return (entry for entry in entries if entry[1].where is not None)

    def _find_roots(self, nodes: dict[str, Node]) -> dict[str, str]:
        """Climbs a generation per query, and no further than an ancestor whose root is known."""
        roots, parents = self._saved(_ROOT, nodes), {k: node.parent for k, node in nodes.items()}
        climbing = set(nodes) - set(roots)
        while climbing := {p for k in climbing if (p := parents[k]) and p not in parents}:
            roots |= self._saved(_ROOT, climbing)
            parents |= dict.fromkeys(climbing)
            climbing = {key for key in climbing if key not in roots}
            parents |= {key: node.parent for key, node in self._nodes(climbing).items()}
        for key in nodes:
            path, root = _climb(key, parents, roots)
            for each in path:
                roots[each] = root
                self._state.set(_ROOT + each, root)
        return roots

    def _nodes(self, ids: Iterable[str]) -> dict[str, Node]:
        return {key: Node(*node) for key, node in self._saved(_NODE, ids).items()}

    def _saved(self, prefix: str, ids: Iterable[str]) -> dict[str, Any]:
        found = self._state.get_many(prefix + each for each in ids)
        return {key.removeprefix(prefix): value for key, value in found.items()}


def _climb(
    key: str, parents: dict[str, str | None], roots: dict[str, str]
) -> tuple[list[str], str]:
    """The articles passed on the way up, and their root. A loop is cut where it closes."""
    path: dict[str, None] = {}
    while key not in roots and key not in path:
        path[key] = None
        key = parents[key] or key
    return list(path), roots.get(key, key)
