"""Describes the short texts around a post's body that could be its author or its date."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from indexwalk.dates.shapes import Shape, find_date
from indexwalk.extract.rules import stamp_of
from indexwalk.learn.body_features import hint_features
from indexwalk.learn.model import Features
from indexwalk.learn.nodes import EDIT_NOTE, MEMBER_LINK, Node, Outline
from slicecore.markup import words_of

OWN_TEXT = "text()"
FIRST_TEXT = "text()[normalize-space()][1]"
_AFTER_LABEL = r"^(?:[^:]{0,20}:)? ?(.+)"
# A name in a line such as "Posted by marlow on 3 May".
NAME_IN_LINE = (
    r"(?i)(?:\b(?:by|von|par|por|door|from|autor|author|автор):? |^(?=.+ (?:wrote|said|says)\b))"
    r"(.+?)(?: (?:on|am|le|at|wrote|said|says)\b| [-»|(]|,|$)"
)
_LONGEST = {"author": 40, "date": 120}
_REACH = 150  # How many elements before and after a body are looked at.
_EDGE = 12  # A body can begin or end with its byline. Elements further in are its text.
_TAGS = "a span b strong div td time abbr h3 h4".split()
_LABELS = {
    "joined": re.compile(r"join|regist|since|seit|anmeld|inscri|dołącz|регистр|注册|登录|seen"),
    "edited": re.compile(r"edit|modifi|bearbeit|ändert|édit|edyt|редакт|编辑|updated"),
    "posted": re.compile(r"post|asked|answered|verfasst|erstellt|geschrieben|发表|добавлено"),
    "by": re.compile(r"\b(?:by|von|par|por|door|from)\W*$"),
    "quoted": re.compile(r"wrote|said|schrieb|quote|reply|repl(?:ied|ying) to"),
}


@dataclass(slots=True, eq=False)
class Byline:
    """A candidate author or date. `part` is an attribute, text nodes, or "" for all its text."""

    node: Node
    text: str
    part: str = ""
    pattern: str = ""
    shape: Shape | None = None


def byline_candidates(
    outline: Outline, bodies: list[Node], sample: Container[Node], field: str, language: str
) -> dict[Node, list[tuple[Byline, Features]]]:
    """Return the candidates for the `author` or `date` of the bodies in `sample`."""
    read = _names if field == "author" else _dates
    nearby: dict[int, list[Byline]] = {}
    for place, body in enumerate(bodies):
        if body in sample:
            start = max(body.index - _REACH, 0)
            if place:  # A tag that was left open puts a post inside the body before it.
                previous = bodies[place - 1]
                start = max(start, previous.index + 1 if previous.holds(body) else previous.end)
            end = bodies[place + 1].index if place + 1 < len(bodies) else len(outline.nodes)
            nodes = outline.nodes[start : min(end, body.end + _REACH)]
            nodes = [n for n in nodes if not body.index + _EDGE < n.index < body.end - _EDGE]
            nodes = [n for n in nodes if not EDIT_NOTE.search(n.own_text)]
            nearby[place] = [found for node in nodes for found in read(node, language)]
    columns: dict[object, dict[Node, str]] = {}
    for found in (found for near in nearby.values() for found in near):
        columns.setdefault((found.node.path, found.part), {})[found.node] = found.text
    return {
        bodies[place]: list(_described(outline, bodies, place, near, columns))
        for place, near in nearby.items()
    }


def _names(node: Node, language: str) -> Iterator[Byline]:
    is_wrapper = any(child.chars == node.chars for child in node.children)
    if 0 < node.chars <= _LONGEST["author"] and not is_wrapper:
        yield Byline(node, words_of(node.element))
    if 0 < len(node.own_text) <= _LONGEST["author"] and len(node.own_text) < node.chars:
        yield Byline(node, node.own_text, OWN_TEXT)
    if len(node.own_text) <= _LONGEST["date"] and (found := re.search(NAME_IN_LINE, node.own_text)):
        yield Byline(node, found[1], OWN_TEXT, NAME_IN_LINE)
    texts = [node.element.text, *(child.tail for child in islice(node.element, 3))]
    first = next((" ".join(text.split()) for text in texts if text and text.strip(" \t\r\n")), "")
    is_labelled_name = len(first) <= _LONGEST["author"] and ":" in first[:-1]
    if is_labelled_name and (found := re.search(_AFTER_LABEL, first)):
        yield Byline(node, found[1], FIRST_TEXT, _AFTER_LABEL)


def _dates(node: Node, language: str) -> Iterator[Byline]:
    attributes = node.element.attrib
    if any(each.element.get("itemprop") == "dateModified" for each in (node, *node.children[:1])):
        return
    before = islice(node.element.itersiblings(preceding=True), 2)
    if any(EDIT_NOTE.search(f"{(each.tail or '').strip()} 0") for each in before):
        return  # As the second date in "3 May. Edited by Ann, 5 May".
    parts: dict[str, str | None] = {
        f"@{name}": attributes.get(name) for name in ("title", "content")
    }
    is_wrapper = any(child.chars == node.chars for child in node.children)
    is_timed = "datetime" in attributes or "data-time" in attributes
    if is_timed or (0 < node.chars <= _LONGEST["date"] and not is_wrapper):
        stamp = stamp_of(node.element)
        machine = (stamp and stamp.machine) or ""
        parts[""] = machine if "-" in machine else stamp.text if stamp else None
    if len(node.own_text) < node.chars:
        parts[OWN_TEXT] = node.own_text
    for part, text in parts.items():
        if text and len(text) <= 2 * _LONGEST["date"]:
            shape = _shape(text, language)
            if shape or (not part and (is_timed or re.search(r"\d ?[^\W\d]", text[:20]))):
                yield Byline(node, text, part, shape=shape)


@lru_cache(maxsize=1024)
def _shape(text: str, language: str) -> Shape | None:
    return find_date(re.sub(r"(?<=\d)T(?=\d)", " ", text), language)


def _described(
    outline: Outline,
    bodies: list[Node],
    place: int,
    near: list[Byline],
    columns: dict[object, dict[Node, str]],
) -> Iterator[tuple[Byline, Features]]:
    body = bodies[place]
    others = [other for other in bodies[max(place - 1, 0) : place + 2] if other is not body]
    before = sum(found.node.index < body.index for found in near)
    texts = [found.text for found in near]
    rank_in_box: dict[Node, int] = {}
    for rank, found in enumerate(near):
        node = found.node
        shared = _common_ancestor(node, body)
        column = list(columns[node.path, found.part].values())
        rank_in_box[shared] = rank_in_box.get(shared, -1) + 1
        rivals = [_common_ancestor(node, other).depth for other in others]
        features = {
            "rank": rank - before,
            "rank_in_box": rank_in_box[shared],
            "in_body": body.holds(node),
            "nodes_away": node.index - (body.index if node.index < body.end else body.end),
            "chars_away": node.offset - body.offset - body.chars * (node.index >= body.end),
            "steps_up": body.depth - shared.depth,
            "steps_down": node.depth - shared.depth,
            "nearer_than_rival": shared.depth - max(rivals) if rivals else 0.5,
            "shared_extra": shared.chars - body.chars,
            "into_shared": node.offset - shared.offset,
            "posts": len(bodies),
            "per_post": len(outline.by_path[node.path]) / len(bodies),
            "distinct": len(set(column)) / len(column),
            "twins": texts.count(found.text),
            "on_page": outline.texts[found.text] / len(bodies),
        }
        yield found, features | _text_features(found) | _markup_features(outline, node)


def _text_features(found: Byline) -> Features:
    text, shape = found.text, found.shape
    features: Features = {
        "length": len(text),
        "words": text.count(" "),
        "digits": sum(map(str.isdigit, text)) / (len(text) + 1),
        "letters": sum(map(str.isalpha, text)) / (len(text) + 1),
        "colon": ":" in text,
        "capital": text[:1].isupper(),
        "own_text": found.part.startswith(OWN_TEXT),
        "attribute": found.part.startswith("@"),
        "pattern": bool(found.pattern),
        **{f"says_{name}": bool(label.search(text.lower())) for name, label in _LABELS.items()},
    }
    if shape:
        features["date_share"] = len(shape.text) / len(text)
        features["has_year"], features["has_time"] = bool(shape.days), bool(shape.clock)
    return features


def _markup_features(outline: Outline, node: Node) -> Features:
    lineage = node.lineage()
    outer = [*lineage[1:4], node, node, node]
    parent, above = outer[0], outer[1:]
    link = next((n for n in (node, parent, above[0]) if n.tag == "a"), None)
    address = link.element.get("href", "") if link else ""
    earlier = outline.nodes[max(node.index - 6, 0) : node.index]
    label = next((n.own_text for n in reversed(earlier) if n.own_text), "")[:60].lower()
    return {
        **{f"tag_{tag}": node.tag == tag for tag in _TAGS},
        **{f"after_{name}": bool(words.search(label)) for name, words in _LABELS.items()},
        **hint_features("own", node.hints),
        **hint_features("parent", parent.hints),
        **hint_features("near", above[0].hints | above[1].hints),
        "steps_to_date": next((up for up, n in enumerate(lineage) if n.counts["dates"]), 9),
        "steps_to_member": next((up for up, n in enumerate(lineage) if n.counts["members"]), 9),
        "dated_chars": next((n.chars for n in lineage if n.counts["dates"]), 0),
        "in_form": any(n.tag == "form" for n in lineage[:5]),
        "after_colon": label.endswith(":"),
        "is_link": link is not None,
        "is_member_link": bool(MEMBER_LINK.search(address[-200:])),
        "is_anchor": "#" in address,
        "text_in_link": bool(node.own_text) and node.own_text.lower() in address.lower(),
        "is_bold": any(n.tag in ("b", "strong", "h3", "h4") for n in (node, parent, above[0])),
        "is_quoted": node.is_quoted,
        "is_timed": "datetime" in node.element.attrib,
        "tags": node.counts["tags"],
        "dates": node.counts["dates"],
        "members": node.counts["members"],
        "parent_chars": parent.chars - node.chars,
        "parent_dates": parent.counts["dates"],
        "near_members": above[0].counts["members"],
        "near_images": above[0].counts["images"],
        "images_before": sum(n.tag == "img" for n in earlier),
    }


def _common_ancestor(node: Node, other: Node) -> Node:
    while node.parent and not node.holds(other):
        node = node.parent
    return node
