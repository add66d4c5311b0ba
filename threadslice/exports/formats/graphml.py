"""The reply network as GraphML: a node per author, and a weighted edge per pair of them."""

from collections import Counter
from collections.abc import Iterator
from itertools import count, groupby
from typing import IO, Any

import orjson

from slicecore.window import iso
from storage.read.stored import StoredThread
from storage.scratch import SortedFile
from threadslice.exports.corpus import Corpus
from threadslice.exports.replies import BASES, Edge
from threadslice.exports.rows import author_node, json_text, xml_text

_NODE_KEYS = {
    "label": "string",
    "site": "string",
    "posts": "int",
    "threads": "int",
    "threads_started": "int",
    "first_post": "string",
    "last_post": "string",
}
_EDGE_KEYS = dict.fromkeys(("weight", *BASES), "int")


def write(corpus: Corpus, file: IO[bytes]) -> None:
    """Each thread's share of a node or an edge is sorted on disk, so memory stays flat."""
    with SortedFile() as nodes, SortedFile() as edges:
        serial = count()
        for thread, replies in corpus.conversations():
            for node, facts in _authors(thread, replies).items():
                nodes.add(f"{node} {next(serial)}", json_text(facts))
            for reply in replies:
                edges.add(f"{reply.post.node} {reply.target.node} {next(serial)}", reply.basis)
        file.writelines(line.encode() + b"\n" for line in _document(nodes, edges))


def _authors(thread: StoredThread, replies: list[Edge]) -> dict[str, dict[str, Any]]:
    """Describe who writes in a thread, and who is answered though the filters took their posts."""

    def blank(name: str | None) -> dict[str, Any]:
        return {"label": name, "site": thread.source, "posts": 0, "started": 0, "times": []}

    authors = {str(reply.target.node): blank(reply.target.name) for reply in replies}
    for post in thread.posts:
        if node := author_node(post):
            facts = authors.setdefault(node, blank(post.author))
            facts["posts"] += 1
            facts["started"] += post.opening
            facts["times"] += [iso(post.created_at)] if post.created_at else []
    return authors


def _document(nodes: SortedFile, edges: SortedFile) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    for domain, keys in (("node", _NODE_KEYS), ("edge", _EDGE_KEYS)):
        for name, kind in keys.items():
            yield f'<key id="{name}" for="{domain}" attr.name="{name}" attr.type="{kind}"/>'
    yield '<graph edgedefault="directed">'
    for node, shares in _grouped(nodes):
        yield f'<node id="{node}">{_data(_node(node, list(map(orjson.loads, shares))))}</node>'
    for pair, bases in _grouped(edges):
        source, target = pair.split()
        counts = Counter(bases)
        weights = {"weight": counts.total()} | {basis: counts[basis] for basis in BASES}
        yield f'<edge source="{source}" target="{target}">{_data(weights)}</edge>'
    yield "</graph>\n</graphml>"


def _grouped(items: SortedFile) -> Iterator[tuple[str, Iterator[str]]]:
    for key, group in groupby(items, lambda item: item[0].rpartition(" ")[0]):
        yield key, (value for _, value in group)


def _node(node: str, shares: list[dict[str, Any]]) -> dict[str, Any]:
    times = [time for share in shares for time in share["times"]]
    return {
        "label": next((share["label"] for share in shares if share["label"]), node),
        "site": shares[0]["site"],
        "posts": sum(share["posts"] for share in shares),
        "threads": sum(share["posts"] > 0 for share in shares),
        "threads_started": sum(share["started"] for share in shares),
        "first_post": min(times, default=None),
        "last_post": max(times, default=None),
    }


def _data(values: dict[str, Any]) -> str:
    return "".join(
        f'<data key="{key}">{xml_text(str(value))}</data>'
        for key, value in values.items()
        if value is not None
    )
