"""Gives each post or row an element of its own, where the page's markup does not."""

from collections.abc import Iterator
from itertools import takewhile

from indexwalk.extract.rules import Rules
from slicecore.markup import Element

_WRAPPER = "record"


def with_parts(records: list[Element], parts: Rules) -> list[Element]:
    """Wrap each record that spans siblings, together with those that `parts` selects for it."""
    if not parts:
        return records
    taken = set(records)
    selected = {record: set(parts.every(record)) for record in records}

    def take(record: Element, siblings: Iterator[Element]) -> list[Element]:
        free = selected[record] - taken
        run = list(takewhile(free.__contains__, siblings))
        taken.update(run)
        return run

    # Heads are given out first, so that a record which lacks its foot cannot take the next head.
    heads = [take(record, record.itersiblings(preceding=True))[::-1] for record in records]
    feet = [take(record, record.itersiblings()) for record in records]
    return [
        _wrapped([*head, record, *foot]) if selected[record] else record
        for head, record, foot in zip(heads, records, feet, strict=True)
    ]


def _wrapped(parts: list[Element]) -> Element:
    wrapper = parts[0].makeelement(_WRAPPER, {})
    parts[0].addprevious(wrapper)
    wrapper.extend(parts)
    return wrapper


def parts_of(record: Element) -> list[Element]:
    return list(record) if record.tag == _WRAPPER else [record]


def unclaimed_siblings(records: list[Element]) -> list[Element]:
    """Return the elements that stand beside the records, with the same tags, and hold none."""
    tags = {part.tag for each in records for part in parts_of(each)}
    parents = dict.fromkeys(record.getparent() for record in records)
    boxes = [parent for parent in parents if parent is not None]
    taken = {*records, *boxes, *(above for box in boxes for above in box.iterancestors())}
    return [kid for box in boxes for kid in box if kid.tag in tags and kid not in taken]


def unnest(posts: list[Element]) -> None:
    """Move each post out of any other, as replies in a tree and unclosed tags put them."""
    known = {post for post in posts if post.getparent() is not None}  # A root has no siblings.
    for post in reversed(posts):
        around = [above for above in post.iterancestors() if above in known]
        if not around:
            continue
        anchor = post.getprevious()
        around[-1].addnext(post)
        if anchor is not None and anchor.tag == "a" and not anchor.get("href"):
            post.addprevious(anchor)  # It may hold the post's id.
