"""Describes the short texts around a post's body that could be its author or its date."""

import re
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice, pairwise
from statistics import fmean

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
_HANDLE = re.compile(r"[a-z]\S*|\S*[a-z][A-Z\d_]\S*")  # As "ann", "AnnB" or "Ann77".
_OFFSET = re.compile(r"T.*[Z+-]")
_LAST_LABEL = re.compile(r"([^:\d]{1,20}):[^:\d]{0,12}$")
_SYMBOL = re.compile(r"[^\w\s.-]")
_AVERAGED = (
    "is_member_link is_link in_attributes in_title is_handle says_rank says_action"
    " length words digits"
).split()
_LABELS = {
    "joined": re.compile(r"join|regist|since|seit|anmeld|inscri|dołącz|регистр|注册|登录|seen"),
    "edited": re.compile(r"edit|modifi|bearbeit|ändert|édit|edyt|редакт|编辑|updated"),
    "posted": re.compile(r"post|asked|answered|verfasst|erstellt|geschrieben|发表|добавлено"),
    "by": re.compile(r"\b(?:by|von|par|por|door|from)\W*$"),
    "quoted": re.compile(r"wrote|said|schrieb|quote|reply|repl(?:ied|ying) to"),
    "rank": re.compile(
        r"member|mitglied|membre|miembro|admin|moderat|staff|newbie|senior|junior|novice|regular"
        r"|veteran|expert|participant|contributor|benutzer|участник|пользовател|会员|o(?:n|ff)line"
    ),
    "action": re.compile(
        r"\b(?:view|profile?|log ?in|register|repl(?:y|ies)|quote|report|share|like|send|e-?mail"
        r"|top|posts?|author|autor|website|follow|permalink|re|aw)\b"
    ),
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
    described = {
        bodies[place]: list(_described(outline, bodies, place, near))
        for place, near in nearby.items()
    }
    columns: dict[object, list[tuple[Byline, Features]]] = {}
    for found, features in chain.from_iterable(described.values()):
        key = found.node.path, found.part, found.pattern, features["rank"] < 0
        columns.setdefault(key, []).append((found, features))
    for column in columns.values():
        shared = _column_features(column) | {"filled": len(column) / len(described)}
        for _, features in column:
            features.update(shared)
    return described


def _column_features(column: list[tuple[Byline, Features]]) -> Features:
    """Describe what stands in one place of every post. Names vary, and dates come in order."""
    texts = list({found.node: found.text for found, _ in column}.values())
    shapes = (found.shape for found, _ in column)
    days = [min(shape.days.values()) for shape in shapes if shape and shape.days]
    steps = [one < two for one, two in pairwise(days) if one != two]
    words = Counter(word for text in texts for word in set(text.split()))
    return {
        **{f"mean_{name}": fmean(each.get(name, 0) for _, each in column) for name in _AVERAGED},
        "distinct": len(set(texts)) / len(texts),
        "different": len(set(texts)),
        "repeats": len(texts) - len(set(texts)),
        "common_word": max(words.values(), default=0) / len(texts) if len(texts) > 1 else -1,
        "out_of_order": min(sum(steps), len(steps) - sum(steps)),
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
    is_labelled_name &= not re.search(r"\d:\d\d", first)  # A clock's colon ends no label.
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
        f"@{name}": " ".join(attributes.get(name, "").split()) for name in ("title", "content")
    }
    is_wrapper = any(child.chars == node.chars for child in node.children)
    is_timed = "datetime" in attributes or "data-time" in attributes
    if is_timed or (0 < node.chars <= _LONGEST["date"] and not is_wrapper):
        parts[""] = _stamp_text(node)
    if _OFFSET.search(attributes.get("datetime", "")):
        parts = {"": parts[""]}  # Nothing that the element shows is as exact.
    elif len(node.own_text) < node.chars:
        parts[OWN_TEXT] = node.own_text
    for part, text in parts.items():
        if text and len(text) <= 2 * _LONGEST["date"]:
            shape = _shape(text, language)
            if shape and not part and not is_timed and _is_loose(node, shape, language):
                continue
            if shape or (not part and (is_timed or re.search(r"\d ?[^\W\d]", text[:20]))):
                yield Byline(node, text, part, shape=shape)


def is_date_of_joining(found: Byline) -> bool:
    """The model learns from such dates, but is not trusted to rule out each of them."""
    lines = (words_of(n.element) for n in found.node.lineage()[:2] if n.chars <= _LONGEST["date"])
    heads = [line.partition(found.shape.text)[0] for line in lines] if found.shape else []
    labels = [label[1].lower() for head in heads if (label := _LAST_LABEL.search(head))]
    return any(_LABELS["joined"].search(k) and not _LABELS["posted"].search(k) for k in labels)


def _is_loose(node: Node, shape: Shape, language: str) -> bool:
    """Return whether a child shows the same date, or the element mixes those of several."""
    inner = [_shape(_stamp_text(child), language) for child in node.children]
    return shape in inner or sum(bool(each and each.days) for each in inner) > 1


def _stamp_text(node: Node) -> str:
    stamp = stamp_of(node.element)
    if stamp is None:
        return ""
    return stamp.machine if stamp.machine and "-" in stamp.machine else stamp.text


@lru_cache(maxsize=1024)
def _shape(text: str, language: str) -> Shape | None:
    return find_date(re.sub(r"(?<=\d)T(?=\d)", " ", text), language)


def _described(
    outline: Outline, bodies: list[Node], place: int, near: list[Byline]
) -> Iterator[tuple[Byline, Features]]:
    if not near:
        return
    body = bodies[place]
    others = [other for other in bodies[max(place - 1, 0) : place + 2] if other is not body]
    before = sum(found.node.index < body.index for found in near)
    texts = [found.text for found in near]
    rank_in_box: dict[Node, int] = {}
    stated = _attributes_of(outline.nodes[near[0].node.index : near[-1].node.end][: 4 * _REACH])
    timed = sum(bool(found.shape and found.shape.clock) for found in near)
    for rank, found in enumerate(near):
        node = found.node
        shared = _common_ancestor(node, body)
        branch = next((n for n in node.lineage() if n.parent is shared), node)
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
            "timed_rivals": timed - bool(found.shape and found.shape.clock),
            "posts": len(bodies),
            "per_post": len(outline.by_path[node.path]) / len(bodies),
            "into_branch": node.offset - branch.offset,
            "branch_rest": branch.offset + branch.chars - node.offset - node.chars,
            "branch_images": branch.counts["images"],
            "in_attributes": len(found.text) > 2 and stated.count(found.text.lower()),
            "in_title": len(found.text) > 2 and found.text.removeprefix("Re: ") in outline.title,
            "twins": texts.count(found.text),
            "on_page": outline.texts[found.text] / len(bodies),
        }
        yield found, features | _text_features(found) | _markup_features(outline, node)


def _attributes_of(nodes: list[Node]) -> str:
    """A name recurs in the address of its profile, and in the label of its picture."""
    pairs = (pair for node in nodes for pair in node.element.items())
    values = (str(value) for name, value in pairs if name not in ("class", "style"))
    return " ".join(value[-100:] for value in values).lower()


def _text_features(found: Byline) -> Features:
    text, shape = found.text, found.shape
    features: Features = {
        "length": len(text),
        "words": text.count(" "),
        "digits": sum(map(str.isdigit, text)) / (len(text) + 1),
        "letters": sum(map(str.isalpha, text)) / (len(text) + 1),
        "colon": ":" in text,
        "capital": text[:1].isupper(),
        "is_handle": bool(_HANDLE.fullmatch(text)),
        "symbols": len(_SYMBOL.findall(text)),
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
