"""Turns the records of a thread's page into posts."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from indexwalk.generic import names, words
from indexwalk.generic.marks import stamp_of
from indexwalk.generic.outline import PageNode, inside
from indexwalk.generic.post_ids import made_id, post_ids
from indexwalk.generic.records import PostBlock
from indexwalk.generic.scene import Scene
from indexwalk.page import PagePost
from indexwalk.urls.shapes import own_id_of
from slicecore.body import Body, body_of
from slicecore.markup import Element, remove, words_of
from slicecore.urls import absolute, without_session

_SIGNATURE_RULE = re.compile(r"_{10,20}")
_LONGEST_NOTE = 250


def read_posts(scene: Scene, records: list[PostBlock], thread_id: str, page: int) -> list[PagePost]:
    posts: dict[str, PagePost] = {}
    made: Counter[str] = Counter()
    own_ids = post_ids(scene, records, thread_id, page)
    for record, post_id in zip(records, own_ids, strict=True):
        post = _post(scene, record)
        if post_id is None and record is records[0] and (page == 1 or any(own_ids)):
            post_id = f"t{thread_id}"  # An opening post may be numbered only as its thread.
        elif post_id is None:
            is_fixed = record.mark and record.mark.shape and record.mark.shape.days
            shown = record.mark.machine or record.mark.text if record.mark and is_fixed else None
            post_id = made_id(thread_id, post.author, shown, post.body.text)
            made[post_id] += 1
            post_id += f"-{made[post_id]}" if made[post_id] > 1 else ""
        post.id, post.url = post_id, _permalink(scene, record, post_id)
        posts.setdefault(post_id, post)
    return list(posts.values())


def learn_slots(scene: Scene, records: list[PostBlock]) -> None:
    """Where several posts agree, a thread of one short post can be read the same way."""
    bodies = Counter(record.body.slot for record in records if record.body)
    dates = Counter(record.mark.node.slot for record in records if record.mark)
    for name, slots in (("body", bodies), ("date", dates)):
        for slot, count in slots.most_common(1):
            if count >= 3:
                scene.habits.slots.setdefault(name, slot)


def _post(scene: Scene, record: PostBlock) -> PagePost:
    marks = inside(scene.marks, record.parts[0], record.parts[-1])
    edit = next(
        (mark for mark in marks if mark.node in record and mark.is_edit and mark.shape), None
    )
    post = PagePost("", _body(scene, record), created=stamp_of(record.mark))
    post.edited = stamp_of(edit)
    if byline := record.byline:
        post.author, post.author_url = byline.name, byline.url
        post.author_id = byline.url and own_id_of(byline.url)
    return post


def _permalink(scene: Scene, record: PostBlock, post_id: str) -> str | None:
    for link in inside(scene.own_links, record.parts[0], record.parts[-1]):
        if link.fragment.endswith(post_id) and not re.search(r"\d", link.fragment[: -len(post_id)]):
            return f"{link.url}#{link.fragment}"
    return None


def _body(scene: Scene, record: PostBlock) -> Body:
    """From a copy, since other readers may yet want the page as it is."""
    assert record.body
    nodes, base = scene.outline.under(record.body), scene.outline.document.base
    copy = scene.outline.copy_of(record.body)
    twins = dict(zip(record.body.element.iter(), copy.iter(), strict=False))
    quotes = {twins[node.element] for node in _quotes(nodes[1:])}
    _cut_signature(copy)
    for node in _furniture(record, nodes[1:]):
        remove(twins[node.element])
    _cut_edit_note(copy)
    for element in copy.iter("a", "img"):
        _resolve(element, "href" if element.tag == "a" else "src", base)
    return body_of(copy, base, quotes)


def _quotes(nodes: list[PageNode]) -> Iterator[PageNode]:
    """One node for each quote, though its wrapper, head and text may all be named for it."""
    for node in nodes:
        if node.is_quote and node.tag != "blockquote" and node.parent:
            if any(kid.tag == "blockquote" for kid in node.kids):
                yield from (kid for kid in node.kids if kid.tag != "blockquote")
            elif not node.parent.is_quote:
                yield node


def _furniture(record: PostBlock, nodes: list[PageNode]) -> Iterator[PageNode]:
    assert record.body
    for node in nodes:
        is_note = node.meaning & names.EDIT and node.size < _LONGEST_NOTE
        is_control = node.meaning & names.CONTROLS and not node.prose and node.tag != "a"
        is_note = is_note and node.tag not in ("a", "code") and not node.is_quote
        if node.meaning & names.SIGNATURE or is_note or is_control or _heads_code(node):
            yield node
    for head in (record.mark, record.byline):  # Where the text shares an element with them.
        if head and head.node in record.body and head.node is not record.body:
            line = [n for n in head.node.upward(record.body) if n.size < 120]
            yield from line[-1:]


def _heads_code(node: PageNode) -> bool:
    """Such as "Code: Select all", in the box or just above it."""
    if node.size > 30 or node.tag in ("pre", "code") or node.parent is None:
        return False
    is_first = node.parent.meaning & names.CODE and not node.place and len(node.siblings) > 1
    if node.meaning & names.CODE and words.CODE_HEAD.match(words_of(node.element)):
        return not node.is_linked and "code" not in (node.parent.tag, *(k.tag for k in node.kids))
    in_box = is_first and node.parent.tag in ("div", "dl") and node.tag in ("p", "div", "dt")
    return bool(in_box or re.search(r"code[-_]?(?:head|title)", node.names))


def _cut_signature(body: Element) -> None:
    """Older boards put only a rule or a line of underscores between a post and its signature."""
    rules = [
        rule
        for rule in body.iter("br", "hr")
        if _SIGNATURE_RULE.fullmatch((rule.tail or "").strip())
        or names.meaning_of(rule.get("class", "")) & names.SIGNATURE
    ]
    if rules:
        chain: list[Any] = [rules[-1], *rules[-1].iterancestors()]
        for element in chain[:-1]:
            element.tail = None
            for later in list(element.itersiblings()):
                element.getparent().remove(later)


def _cut_edit_note(body: Element) -> None:
    """Some boards add it to the text itself, as its last line."""
    for box in [kid for kid in body if kid.tag in ("div", "p") and words_of(kid)][-1:]:
        note, is_last = words_of(box), not (box.tail or "").strip()
        if (
            is_last
            and words.EDIT_NOTE.match(note)
            and len(note) < _LONGEST_NOTE
            and note != words_of(body)
        ):
            remove(box)
    for line in [br for br in body.iterchildren("br") if (br.tail or "").strip()][-1:]:
        if (
            words.EDIT_NOTE.match((line.tail or "").strip())
            and len(line.tail or "") < _LONGEST_NOTE
        ):
            line.tail = None


def _resolve(element: Element, name: str, base: str) -> None:
    address = element.get(name) or "#"
    if not address.startswith("#") and (url := absolute(base, address)) and url.isprintable():
        element.set(name, without_session(url))
