"""Describes the elements that could be a post's text. A feature named `name_*` needs classes."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from statistics import fmean

from indexwalk.learn.model import Features
from indexwalk.learn.nodes import COUNTS, EDIT_NOTE, INLINE, NAME_HINTS, Node, Outline

_NEVER_A_BODY = (INLINE - {"span", "font"}) | frozenset(
    "html title body tr tbody thead table ul ol dl form button label th dt nav".split()
    + "h1 h2 h3 h4 h5 h6".split()
)
_TAGS = "div td p span li blockquote article".split()
_BOARD_WORDS = re.compile(
    r"f[oó]rum|форум|论坛|\bbbs|thread|topic|discuss|communit|repl(?:y|ies)|quote|joined|posts"
    r"|beiträge|antwort|回复|answer|question"
)
_MEMBER_DETAILS = re.compile(r"(?i)\b(?:joined|registered|join date|posts|beiträge): ?\w*\W*\d")
_SIGNATURE = re.compile(r"(?i)signature|\.sig(?:n|gy|line)?$")
_AUTHOR_HINT, _BODY_HINT = (1 << list(NAME_HINTS).index(name) for name in ("author", "body"))
_NOTICE = re.compile(
    r"(?i)©|®|copyright|powered by|all rights|cookies|\b(?:log|sign) ?in\b|register"
)
_LONGEST_NAME = 30
_ATTRIBUTION = re.compile(r".{1,40} (?:said|wrote)(?::| on )")
_LONGEST_NOTE = 120
_HEAD = 10  # The elements at a text's start in which a notice is looked for.
_FAR = 1000
_TIME = re.compile(r"\d:\d\d")


def body_candidates(outline: Outline) -> Iterator[tuple[Node, Features]]:
    """Yield each element that could be a post's text, with its features."""
    page = _page_features(outline)
    for group in outline.by_path.values():
        if group[0].tag in _NEVER_A_BODY or not any(node.prose > 0 for node in group):
            continue
        if _SIGNATURE.search(group[0].path[-1]):  # It can be longer than the post above it.
            continue
        is_authors = group[0].hints & (_AUTHOR_HINT | _BODY_HINT) == _AUTHOR_HINT
        if is_authors and all(node.chars < _LONGEST_NAME for node in group):
            continue  # A member's name or rank.
        own = [
            _own_features(node, group, place) | _date_features(outline, node)
            for place, node in enumerate(group)
        ]
        shared = page | _group_features(outline, group, own)
        for node, features in zip(group, own, strict=True):
            features["position"] = node.offset / (outline.nodes[0].chars + 1)
            if not is_a_note(node):
                yield node, features | shared


def is_a_note(node: Node) -> bool:
    """Return whether an element is only a quotation, a note on an edit, or a member's details."""
    if node.tag == "blockquote":
        head = next((each.own_text for each in node.children[:1]), "") or node.own_text
        if _ATTRIBUTION.match(head):
            return True
    if node.chars > _LONGEST_NOTE:
        return False
    words = " ".join(each.own_text for each in (node, *node.children))
    return bool(EDIT_NOTE.match(node.own_text)) or len(_MEMBER_DETAILS.findall(words)) > 1


def hint_features(prefix: str, hints: int) -> Features:
    return {f"name_{prefix}_{name}": 1 for bit, name in enumerate(NAME_HINTS) if hints >> bit & 1}


def _page_features(outline: Outline) -> Features:
    root = outline.nodes[0]
    labels = " ".join(text for text in outline.texts if len(text) < 40).lower()
    return {
        "page_board_words": len(set(_BOARD_WORDS.findall(labels))),
        "page_linked": root.counts["linked"] / (root.chars + 1),
    }


def _own_features(node: Node, group: list[Node], place: int) -> Features:
    counts, chars = node.counts, node.chars + 1
    parent = node.parent or node
    largest = max(node.children, key=lambda child: child.chars, default=node)
    box, wrapper = _box(node, group, place), _first_larger(node)
    flowing = sum(child.chars for child in node.children if child.tag in INLINE or child.tag == "p")
    return {
        "chars": node.chars,
        "linked": counts["linked"] / chars,
        "repeated": counts["repeated"] / chars,
        "marks": counts["marks"] / chars,
        "tags": counts["tags"] / chars,
        "breaks": counts["breaks"],
        "controls": counts["controls"],
        "dates": counts["dates"],
        "members": counts["members"],
        "children": len(node.children),
        "own_text": len(node.own_text) / chars,
        "flowing_text": (len(node.own_text) + flowing) / chars,
        "largest_child": largest.chars / chars,
        "parent_text": len(parent.own_text),
        "like_siblings": sum(
            other.parent is parent for other in group[max(place - 2, 0) : place + 3]
        ),
        "of_wrapper": node.prose / (wrapper.prose + 1),
        "wrapper_dates": wrapper.counts["dates"] - counts["dates"],
        "wrapper_links": wrapper.counts["links"] - counts["links"],
        "wrapper_height": node.depth - wrapper.depth,
        "of_box": node.prose / (box.prose + 1),
        "box_height": node.depth - box.depth,
        "box_before": node.offset - box.offset,
        "box_after": box.offset + box.chars - node.offset - node.chars,
        "box_has_number": any(map(str.isdigit, box.element.get("id", ""))),
        **{f"box_{name}": box.counts[name] - counts[name] for name in COUNTS[4:]},
    }


def _date_features(outline: Outline, node: Node) -> Features:
    """A post's text is most of the prose between two dates. A footer or a signature is not."""
    dates, prose = outline.dates, outline.prose_before
    first, last = bisect_left(dates, node.index), bisect_left(dates, node.end)
    start = dates[first - 1] + 1 if first else 0
    end = dates[last] if last < len(dates) else len(outline.nodes)
    before, after = prose[node.index] - prose[start], prose[end] - prose[node.end]
    dated = outline.nodes[start - 1] if first else outline.nodes[0]
    shared = next(above for above in node.lineage() if above.holds(dated))
    return {
        "prose_since_date": before,
        "prose_until_date": after,
        "between_dates": node.prose / (before + node.prose + after + 1),
        "nodes_since_date": node.index - start if first else _FAR,
        "steps_to_date": node.depth - shared.depth,
        "date_has_time": bool(_TIME.search(dated.own_text)) or dated.tag == "time",
        "prose_rank": prose[node.index] / (prose[-1] + 1),
    }


def _group_features(outline: Outline, group: list[Node], own: list[Features]) -> Features:
    """Describe all the elements of a path together, and the place where the first one stands."""
    first, root = group[0], outline.nodes[0]
    parent = first.parent or first
    sizes = [node.chars for node in group]
    largest_child = max(first.children, key=lambda child: child.chars, default=first)
    head = outline.nodes[first.index : min(first.end, first.index + _HEAD)]
    signed = next((n for n in first.lineage() if n.counts["dates"] > first.counts["dates"]), root)
    return {
        **{f"mean_{name}": fmean([each[name] for each in own]) for name in own[0]},
        **{f"tag_{tag}": first.tag == tag for tag in _TAGS},
        **hint_features("own", first.hints),
        **hint_features("parent", parent.hints),
        **hint_features("child", largest_child.hints if first.children else 0),
        **hint_features("above", first.inherited_hints),
        "name_is_text": first.element.get("itemprop") in ("text", "articleBody", "commentText"),
        "has_notice": bool(_NOTICE.search(" ".join(each.own_text[:300] for each in head))),
        "in_form": any(above.tag == "form" for above in first.lineage()[:5]),
        "has_class": "class" in first.element.attrib,
        "is_quoted": first.is_quoted,
        "is_linked": first.is_linked,
        "count": len(group),
        "per_parent": len(group) / len(outline.by_path[parent.path]),
        "per_date": len(group) / (root.counts["dates"] + 1),
        "distinct": len(set(sizes)) / len(sizes),
        "spread": (max(sizes) - min(sizes)) / (fmean(sizes) + 1),
        "longest": max(sizes),
        "of_page": sum(node.prose for node in group) / (root.prose + 1),
        "extent": (group[-1].offset + group[-1].chars - first.offset) / (root.chars + 1),
        "dated_boxes": fmean([each["box_dates"] > 0 for each in own]),
        "of_dated": first.prose / (signed.prose + 1),
        "dated_height": first.depth - signed.depth,
        "dated_members": signed.counts["members"] - first.counts["members"],
        "dated_dates": signed.counts["dates"] - first.counts["dates"],
        "same_step": outline.steps[first.path[-1]] / len(group),
    }


def _box(node: Node, group: list[Node], place: int) -> Node:
    """Return the largest element around a node that holds no other of its group."""
    neighbours = [other for other in group[max(place - 1, 0) : place + 2] if other is not node]
    box = node
    while box.parent and not any(map(box.parent.holds, neighbours)):
        box = box.parent
        if not neighbours and box.counts["dates"] > node.counts["dates"]:
            break
    return box


def _first_larger(node: Node) -> Node:
    wrapper = node
    while wrapper.parent and wrapper.chars == node.chars:
        wrapper = wrapper.parent
    return wrapper
