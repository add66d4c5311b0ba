"""Gives posts ids that are unique on their board and the same at every visit."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from hashlib import sha256
from itertools import islice

from indexwalk.generic.outline import PageNode, inside
from indexwalk.generic.records import PostBlock
from indexwalk.generic.scene import Scene

_NUMBERED = re.compile(r"(\D{0,30})(\d{1,15})\D{0,12}")
_IN_URL = re.compile(
    r"[?&;./](pid|p|msg|post_?id|msgid|posts?|comment|reply)[=/-]?(\d{1,15})\b", re.I
)
_OF_A_POST = re.compile(r"post|msg|message|comment|reply|entry|answer|pid|^\W*[pmc]?[-_]?$", re.I)
_OF_ANOTHER = re.compile(r"user|uid|author|member|avatar|attach|poll|forum|count|time|date", re.I)
_MOST_NODES = 300
_LARGEST_PAGE = 100


def post_ids(scene: Scene, records: list[PostBlock], thread_id: str, page: int) -> list[str | None]:
    """The board's own numbers. None for a post that has none."""
    found: dict[str, dict[PostBlock, str]] = defaultdict(dict)
    for record in records:
        for key, number in _numbers(scene, record, is_alone=len(records) == 1):
            found[key].setdefault(record, number)
    echoes = Counter((r, number) for numbers in found.values() for r, number in numbers.items())

    def merit(key: str) -> tuple[float, ...]:
        numbers = found[key]
        is_ordinal = _is_ordinal(scene, key, records, numbers, page)
        is_whole = len(set(numbers.values())) >= max(len(records) - 1, len(numbers))
        is_usual = key == scene.habits.slots.get("id")
        is_named = bool(_OF_A_POST.search(key.partition(":")[2]))
        echo = sum(echoes[pair] for pair in numbers.items())
        return is_whole, is_usual, is_named, not is_ordinal, len(numbers), echo

    key = max(found, key=merit, default="")
    if not key or len(set(found[key].values())) < len(found[key]):
        return [None] * len(records)
    numbers = found[key]
    if not _OF_A_POST.search(key.partition(":")[2]) and list(numbers.values()) == [thread_id]:
        return [None] * len(records)
    is_ordinal = _is_ordinal(scene, key, records, numbers, page)
    if len(numbers) > 1 and merit(key)[0]:
        scene.habits.slots.setdefault("id", key)
        if page == 1 and thread_id != "1" and len(scene.habits.ordinals) < 20:
            scene.habits.ordinals.setdefault(key, is_ordinal)
    # Thread 1 starts from 1 either way, and no other thread's ids can clash with its bare ones.
    prefix = f"{thread_id}-" if is_ordinal and thread_id != "1" else ""
    return [prefix + numbers[record] if record in numbers else None for record in records]


def made_id(thread_id: str, *content: str | None) -> str:
    return f"{thread_id}-{sha256(repr(content).encode()).hexdigest()[:12]}"


def _is_ordinal(
    scene: Scene, key: str, records: list[PostBlock], numbers: dict[PostBlock, str], page: int
) -> bool:
    """Whether the numbers count a thread's posts, and so recur in other threads."""
    if key in scene.habits.ordinals:
        return scene.habits.ordinals[key]
    first, number = next(iter(numbers.items()))
    if page == 1:
        return int(number) <= records.index(first) + 1
    values = list(map(int, numbers.values()))
    return max(values) <= page * _LARGEST_PAGE and max(values) - min(values) == len(values) - 1


def _numbers(scene: Scene, record: PostBlock, is_alone: bool) -> Iterator[tuple[str, str]]:
    """(what kind of number, the number) for each one in a record's markup, outside its text."""
    first, body = record.parts[0], record.body
    # An empty anchor after a post belongs to the next one.
    last = next((part for part in reversed(record.parts) if part.size or part is body), first)
    nodes = scene.outline.nodes[first.at : min(last.end, record.span.stop)]
    holds_head = body and record.mark and record.mark.node in body
    nodes = [n for n in nodes if holds_head or not body or n is body or n not in body]
    wrappers = list(islice(first.upward(), 1, 4)) if is_alone else []
    wrappers = wrappers or ([record.shell] if record.shell else [])
    for node in [*nodes[:_MOST_NODES], *wrappers, *_anchors_before([first, *wrappers])]:
        for name, value in node.attributes:
            is_name = name == "id" or (name == "name" and node.tag == "a")
            if is_name or (name.startswith("data-") and name.endswith("id")):
                yield from _keyed("" if is_name else name, value)
            elif name == "href" and "#" in value:
                yield from _keyed("", value.partition("#")[2])
    for link in inside(scene.own_links, first, last)[:_MOST_NODES]:
        if (
            link.node in record
            and not (body and link.node in body)
            and (found := _IN_URL.search(link.url))
        ):
            yield f"url:{found[1]}", found[2]


def _anchors_before(nodes: list[PageNode]) -> list[PageNode]:
    before = (node.siblings[node.place - 1] for node in nodes if node.place)
    return [node for node in before if node.tag == "a" and not node.size]


def _keyed(attribute: str, value: str) -> Iterator[tuple[str, str]]:
    found = _NUMBERED.fullmatch(value)
    if found and not _OF_ANOTHER.search(attribute + found[1]):
        yield f"name:{attribute}{found[1]}", found[2]
