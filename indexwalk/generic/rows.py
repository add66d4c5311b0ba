"""Reads the rows of a list of threads: dates, replies, and marks of stickies and moved topics."""

import re
from collections.abc import Iterator
from itertools import islice

from indexwalk.generic import words
from indexwalk.generic.lists import Item
from indexwalk.generic.marks import DateMark, stamp_of
from indexwalk.generic.outline import PageNode, inside
from indexwalk.generic.scene import Scene
from indexwalk.page import Row
from slicecore.markup import words_of

_NUMBER = re.compile(r"(\D{0,16}?)(\d{1,3}(?:[,. ]\d{3})+|\d{1,7})(?![.,]?\d| ?[kKM]\b)(\D{0,16})")
_PAGE_ONE = re.compile(r"(?<=/)unread/?$|[&;]extra=[^&]*")
_ROW_ID = re.compile(r"(?:topic|thread|discussion|post)[-_]?(\d+)$", re.IGNORECASE)
_LONGEST_LABEL = 24


def read_rows(scene: Scene, items: list[Item]) -> list[Row]:
    dates = [_dates(scene, item) for item in items]
    pairs = [(a.order, b.order) for a, b in dates if a and b and a.order and b.order]
    if sum(a > b for a, b in pairs) > sum(a < b for a, b in pairs):
        dates = [(last, start) if start and last else (start, last) for start, last in dates]
    rows: dict[str, Row] = {}
    counts = _replies(scene, items)
    is_counted = any(count is not None for count in counts)
    columns = zip(items, _ids(items), dates, counts, strict=True)
    for item, key, (started, last), replies in columns:
        signs = " ".join(_signs(scene, item))
        title = words_of(item.link.node.element)
        row = Row(key, _PAGE_ONE.sub("", item.link.url), title, replies=replies)
        row.sticky = bool(words.STICKY.search(signs))
        row.moved = bool(words.MOVED.search(signs)) or title.startswith("MOVED: ")
        # A member's own title can begin so too, but then its row has counts.
        row.moved |= is_counted and replies is None and bool(words.MOVED.match(title))
        row.started, row.last_post = stamp_of(started), stamp_of(last)
        if key not in rows or rows[key].moved:
            rows[key] = row
        elif words.REPLY_TITLE.match(title) and title != rows[key].title:
            _note_reply(rows[key])
    return list(rows.values())


def _note_reply(row: Row) -> None:
    """Where replies have rows of their own, the date on the thread's row is its start."""
    if row.last_post and not row.started:
        row.started, row.last_post = row.last_post, None
    row.replies = row.replies or 1  # At least, so that a page of one post is a gap.


def _ids(items: list[Item]) -> list[str]:
    """Where addresses hold only a slug, the row may have the number, which a rename keeps."""
    if all(item.id.isdecimal() for item in items):
        return [item.id for item in items]
    found = (_ROW_ID.search(item.row.element.get("id", "")) for item in items)
    return [number[1] if number else item.id for number, item in zip(found, items, strict=True)]


def _dates(scene: Scene, item: Item) -> tuple[DateMark | None, DateMark | None]:
    """(start, last post). A lone date is the last post's unless it says otherwise."""
    marks = [mark for mark in inside(scene.marks, item.row) if not _is_in_prose(mark, item)]
    if not marks:
        return None, None

    def says(mark: DateMark, pattern: re.Pattern[str]) -> bool:
        near = " ".join(node.names for node in islice(mark.node.upward(item.row), 4))
        return bool(pattern.search(mark.label) or pattern.search(near))

    lasts = [mark for mark in marks if says(mark, words.LAST)]
    if len({mark.order for mark in lasts if mark.order}) == len(marks) > 1:
        # Two different dates are not both the last post's: the name is that of a row's last line.
        lasts = [mark for mark in marks if words.LAST.search(mark.label)]
    last = (lasts or marks)[-1]
    if len(marks) == 1:
        return (last, None) if not lasts and says(last, words.STARTED) else (None, last)
    others = [mark for mark in marks if mark is not last and mark not in lasts]
    return next((m for m in others if m.text != last.text), others[0] if others else None), last


def _is_in_prose(mark: DateMark, item: Item) -> bool:
    is_excerpt = re.search(r"excerpt|preview|snippet|desc", mark.names_near(2))
    return mark.node in item.link.node or bool(is_excerpt) or mark.is_about_member


def _signs(scene: Scene, item: Item) -> Iterator[str]:
    """What a row's markup, icons and short labels say, apart from its title and its members."""
    for node in islice(item.row.upward(), 1, 4):
        if node.size < scene.outline.root.size / 2 and len(node.kids) < 15:
            yield node.names
    for node in scene.outline.under(item.row)[:150]:
        yield re.sub(r"\S*(?:tag-|category-|important)\S*", "", node.names)
        if node.tag == "img" and "avatar" not in node.names:
            yield node.element.get("src", "").rpartition("/")[2]
        tip = node.element.get("alt" if node.tag == "img" else "title", "")
        is_title = item.link.text[:10] in " ".join(tip.split())
        if not node.size and not is_title and "avatar" not in node.names:
            yield tip[:_LONGEST_LABEL]
    for text in scene.outline.texts[item.row.first : item.link.node.last + 2]:
        if not text.node.is_linked and len(text.words.split()) == 1:
            yield text.words


def _replies(scene: Scene, items: list[Item]) -> list[int | None]:
    """A count of "posts" may include the opening one. It does not if it is ever zero."""
    counts = [list(_counts(scene, item)) for item in items]
    for pattern in (words.REPLIES, words.POSTS):
        found = [next((n for n, label in row if pattern.search(label)), None) for row in counts]
        if any(n is not None for n in found) and (pattern is words.REPLIES or 0 in found):
            return found
    return [None] * len(items)


def topic_count(scene: Scene, forum: Item) -> int | None:
    counts = _counts(scene, forum)
    return next(
        (n for n, label in counts if words.TOPICS.search(label) or "topiccount" in label), None
    )


def _counts(scene: Scene, item: Item) -> Iterator[tuple[int, str]]:
    """Each number in a row, with the words that label it."""
    dates = {mark.at for mark in inside(scene.marks, item.row)}
    for at in range(item.row.first, min(item.row.last, item.row.first + 60)):
        text, node = scene.outline.texts[at]
        found = _NUMBER.fullmatch(text)
        if not found or at in dates or node in item.link.node:
            continue
        label = found[1] + found[3] or _tooltip(node)
        if not re.search(r"\w", label):
            cell = next((n for n in node.upward(item.row) if n.last - n.first > 1), node)
            is_pair = cell.last - cell.first == 2 and not words.LAST.search(cell.names)
            label = scene.outline.words(cell) if is_pair else ""
            if len(re.findall(r"\d+(?:[,.]\d+)*", label)) != 1:
                label = _heading(scene, node, item.row) or node.names.replace("-", "")
        if not words.VIEWS.search(label) or _is_first_of_two(label, node, at):
            yield int(re.sub(r"\D", "", found[2])), label


def _tooltip(node: PageNode) -> str:
    """One that says what its number counts."""
    tip = node.element.get("title", "")
    return tip if len(tip) < _LONGEST_LABEL and not node.is_linked else ""


def _is_first_of_two(label: str, node: PageNode, at: int) -> bool:
    """Under a heading such as "Replies / Views"."""
    cell = next((n for n in node.upward() if n.tag == "td"), node)
    return bool(words.REPLIES.match(label)) and at == cell.first


def _heading(scene: Scene, node: PageNode, row: PageNode) -> str:
    """The heading of a table's column, counted from the right, where cells do not span."""
    cell = list(node.upward(row))[-1:] if row.tag == "tr" else []
    table = next((above for above in row.upward() if above.tag == "table"), None)
    if not cell or table is None:
        return ""
    back = len(row.kids) - cell[0].place
    for head in scene.outline.nodes[table.at : min(row.at, table.at + 300)]:
        if head.tag == "tr" and len(head.kids) > max(back, 2) and not inside(scene.marks, head):
            return scene.outline.words(head.kids[-back])[:40]
    return ""
