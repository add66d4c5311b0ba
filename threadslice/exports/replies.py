"""Works out whom each post answers, for the reply network."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from storage.read.stored import StoredPost, StoredThread
from threadslice.exports.filters import Excerpt
from threadslice.exports.rows import author_node

BASES = ("parent", "quote", "mention", "opening")
_MENTION = re.compile(r"(?<![\w./@])(?:@|/?u/)[\"“]?(?=(\w[^\n]{0,59}))")
_END_OF_NAME = re.compile(r"(?<=\S)(?![\w-])(?!\.\w)")


class _Reply(NamedTuple):
    """The positions of a post and of one that it answers. A name alone may fix only the author."""

    position: int
    target: int
    basis: str
    is_post_known: bool = True


class Speaker(NamedTuple):
    """What the network needs of a post. `node` is None if its author is unknown."""

    id: str
    node: str | None
    name: str | None
    created_at: datetime | None


class Edge(NamedTuple):
    """A post's answer to an author. `parent_id` is None if it names them, but no post of theirs."""

    post: Speaker
    target: Speaker
    basis: str
    parent_id: str | None


def reply_edges(excerpt: Excerpt, shown: StoredThread) -> list[Edge]:
    """Return the chosen posts' edges. `shown` is the whole thread with the names to publish."""
    speakers = {
        post.position: Speaker(post.id, author_node(post), post.author, post.created_at)
        for post in shown.posts
    }
    edges = []
    for reply in _replies(excerpt.whole, excerpt.chosen.posts):
        post, target = speakers[reply.position], speakers[reply.target]
        if post.node and target.node:
            edges.append(
                Edge(post, target, reply.basis, target.id if reply.is_post_known else None)
            )
    return edges


def _replies(thread: StoredThread, posts: Iterable[StoredPost]) -> Iterator[_Reply]:
    """Yield whom these posts of a thread answer, by the first kind of evidence that each has."""
    index = _ThreadIndex(thread)
    for post in posts:
        if post.parent_id:
            yield from index.to_post(post, post.parent_id, "parent")
        elif not post.opening:
            yield from index.addressed(post) or index.to_post(post, index.opening_id, "opening")


class _ThreadIndex:
    """A thread's posts by id, and its authors by name. It holds no text."""

    def __init__(self, thread: StoredThread) -> None:
        self.opening_id: str | None = None
        self._positions: dict[str | None, int] = {}
        self._names: dict[int, str] = {}
        self._nodes_by_name: dict[str, dict[str | None, int]] = {}
        for post in thread.posts:
            self._positions[post.id] = post.position
            self.opening_id = self.opening_id or (post.id if post.opening else None)
            if post.author:
                name = self._names[post.position] = post.author.casefold()
                self._nodes_by_name.setdefault(name, {})[author_node(post)] = post.position

    def to_post(self, post: StoredPost, target_id: str | None, basis: str) -> list[_Reply]:
        if target_id == post.id or target_id not in self._positions:
            return []
        return [_Reply(post.position, self._positions[target_id], basis)]

    def addressed(self, post: StoredPost) -> list[_Reply]:
        """Return a reply to each post that is quoted, and to each other author who is named."""
        quoted_ids = dict.fromkeys(quote.post_id for quote in post.quotes)
        replies = [reply for key in quoted_ids for reply in self.to_post(post, key, "quote")]
        named = [(quote.author.casefold(), "quote") for quote in post.quotes if quote.author]
        named += [(name, "mention") for name in self._mentioned(post.own_text)]
        seen = {self._names.get(at) for at in (post.position, *(each.target for each in replies))}
        for name, basis in named:
            namesakes = self._nodes_by_name.get(name, {})
            if name not in seen and len(namesakes) == 1:
                seen.add(name)
                [position] = namesakes.values()
                replies.append(_Reply(post.position, position, basis, is_post_known=False))
        return replies

    def _mentioned(self, text: str) -> Iterator[str]:
        """Yield the authors named after an `@` or `u/`. Of several names, the longest wins."""
        for mention in _MENTION.finditer(text):
            rest = mention[1].casefold()
            candidates = [rest[: end.start()] for end in _END_OF_NAME.finditer(rest)]
            if known := [name for name in candidates if name in self._nodes_by_name]:
                yield known[-1]
