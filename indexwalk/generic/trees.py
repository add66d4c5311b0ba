"""Reads a listing that shows each thread as a tree, with a dated line for every post."""

from dataclasses import replace
from typing import NamedTuple

from indexwalk.generic.lists import Family, Item
from indexwalk.generic.marks import DateMark
from indexwalk.generic.outline import PageLink, PageNode, inside
from indexwalk.generic.scene import Scene
from indexwalk.page import Kind, Row
from indexwalk.urls.shapes import own_id_of, shape_of

_LONGEST_LINE = 400


class Tree(NamedTuple):
    """`item` has only the opening post's line for its row. `dates` has one for each post."""

    item: Item
    root: PageNode
    dates: list[DateMark]


def find_trees(scene: Scene) -> list[Tree]:
    """Empty unless some thread has replies, here or on an earlier page."""
    trees: list[Tree] = []
    for node in (node for node in scene.outline.nodes if node.tag == "li"):
        below = next((kid for kid in node.kids if kid.tag in ("ul", "ol")), None)
        line = scene.outline.until(node, below)
        links = [] if line.size > _LONGEST_LINE else list(inside(scene.own_links, line))
        title = next((link for link in links if link.text), None)
        if title is None:
            continue
        marks = [mark for mark in inside(scene.marks, line) if mark.node not in title.node]
        if len(marks) != 1 or scene.outline.is_chrome(node):
            continue
        if trees and node in trees[-1].root:
            trees[-1].dates.append(marks[0])
        elif item := _item(scene, line, title, links):
            trees.append(Tree(item, node, marks))
    if any(len(tree.dates) > 1 for tree in trees) and len(trees) > 2:
        scene.habits.slots.setdefault("tree", trees[0].root.slot)
    return [tree for tree in trees if tree.root.slot == scene.habits.slots.get("tree")]


def _item(scene: Scene, line: PageNode, title: PageLink, links: list[PageLink]) -> Item | None:
    """The title can lead to one post, and another link with its number to the whole thread."""
    key = own_id_of(title.url)
    for link in links:
        if key and scene.addresses.role(link.url) == Kind.THREAD and own_id_of(link.url) == key:
            return Item(key, replace(title, url=link.url), line, True, False)
    return None


def unread_trees(scene: Scene, trees: list[Tree]) -> int:
    """Dated lines in the place of a tree's root that were not read as one."""
    taken = {at for tree in trees for at in range(tree.root.at, tree.root.end)}
    lines = (node for node in scene.outline.nodes if node.tag == "li" and node.at not in taken)
    return sum(n.slot == trees[0].root.slot and bool(inside(scene.marks, n)) for n in lines)


def family_of_trees(trees: list[Tree]) -> Family:
    items = [tree.item for tree in trees]
    return Family(Kind.THREAD, shape_of([item.link.url for item in items]), items)


def date_rows(rows: list[Row], trees: list[Tree]) -> None:
    """Replies stand under what they answer, so the last one shown need not be the latest."""
    by_id = {tree.item.id: tree for tree in trees}
    for row in rows:
        tree = by_id[row.id]
        marks = tree.dates
        latest = max(marks, key=lambda mark: mark.order or ())
        is_whole = len(marks) == 1 + len(tree.root.element.findall(".//li"))
        is_sure = is_whole and (len(marks) == 1 or all(mark.order for mark in marks))
        row.started, row.replies = marks[0].stamp(), len(marks) - 1
        row.last_post = latest.stamp() if is_sure else None
