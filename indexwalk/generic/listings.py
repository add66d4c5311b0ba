"""Reads an entry page or a listing, and learns the board's addresses from it."""

import re
from itertools import islice

from indexwalk.generic import surroundings, words
from indexwalk.generic.habits import remember
from indexwalk.generic.lists import Family, Item, folders, has_counts, unread_rows
from indexwalk.generic.outline import PageNode, inside
from indexwalk.generic.pagers import find_pager
from indexwalk.generic.rows import read_rows, topic_count
from indexwalk.generic.scene import Scene
from indexwalk.members import member_list_url
from indexwalk.page import ForumLink, Kind, Page
from indexwalk.urls.places import role_by_words
from indexwalk.urls.shapes import repeats_itself

_MOST_BARREN = 100
_STRAY_THREADS = 5
_LONGEST_FORUM_ROW = 600
_SUB_FORUM = re.compile(
    r"forum[-_]?(?:title|bit)|sub[-_]?(?:forum|board|categ)|child(?:ren|[-_]?[bfc])"
)
_FORUM_PARAM = re.compile(r"[?&;](?:f|fid|(?:forum|board)_?(?:id)?)=(\d+)", re.IGNORECASE)
_NOT_A_FORUM = re.compile(r"[?&;](?:sort\w*|order\w*|filter|mark|prefix\w*)=")


def read_listing(
    scene: Scene, page: Page, families: list[Family], forums: list[Item], threads: Family | None
) -> list[PageNode]:
    """Fills in the page, if it is one of these. Returns its rows."""
    items = threads.items if threads else []
    taken = {at for item in items for at in range(item.row.at, item.row.end)}
    forums = [forum for forum in forums if forum.link.node.at not in taken]
    own_id = scene.own_id(Kind.INDEX)
    listed = [f for f in _in_rows(scene, forums, items) if f.id != own_id]
    pager = find_pager(scene, Kind.INDEX, own_id, [item.row for item in items])
    named = {forum for forum in forums if role_by_words(forum.link.url) == Kind.INDEX}
    has_forums = len(listed) >= min(2, len(items) + 1) or (
        scene.is_at_root and len(named) > 1 and not items
    )
    is_digest = pager.last == 1 or (scene.is_at_root and _belong_to(scene, items, listed))
    if own_id is None and is_digest and has_forums:
        page.kind, items = Kind.ENTRY, []  # Any threads are a box of recent ones.
        listed = sorted(named.union(listed), key=lambda forum: forum.link.node.at)
        page.member_list_url = member_list_url(scene.outline.document)
    elif items or (own_id and (listed or _is_empty(scene, own_id))):
        page.kind, page.id, page.pager = Kind.INDEX, own_id, pager
        page.rows = read_rows(scene, items)
        page.unread += unread_rows(scene, items) if items else _hides_threads(scene, page, listed)
    else:
        return []
    page.other_dates = [mark.stamp() for mark in scene.marks if not items and mark.shape][:50]
    _take_forums(scene, page, listed + folders(scene, listed))
    _learn(scene, page, [family for family in families if set(family.items) & set(listed)], threads)
    rows = sorted((item.row for item in (*listed, *items)), key=lambda row: row.at)
    return rows or [scene.outline.nodes[-1]]


def _in_rows(scene: Scene, forums: list[Item], threads: list[Item]) -> list[Item]:
    """Forums named as such, or with counts or a date in a row that sub-forums may share."""

    def is_listed(forum: Item) -> bool:
        if any(_SUB_FORUM.search(node.names) for node in islice(forum.link.node.upward(), 4)):
            return True
        for node in islice(forum.row.upward(), 6):
            if node.size > _LONGEST_FORUM_ROW and node is not forum.row:
                break
            if any(thread.row in node for thread in (*threads[:1], *threads[-1:])):
                break
            if node is forum.row and (forum.is_counted or forum.is_dated):
                return True
            if inside(scene.marks, node) and has_counts(scene, node, forum.link):
                return True
        return False

    return [f for f in forums if not _NOT_A_FORUM.search(f.link.url) and is_listed(f)]


def _belong_to(scene: Scene, threads: list[Item], forums: list[Item]) -> bool:
    """Whether each thread names one of these forums, so that their listings hold it too."""
    known = {forum.id for forum in forums}

    def forum_ids(thread: Item) -> set[str | None]:
        linked = {scene.addresses.forum_id(a.url) for a in inside(scene.own_links, thread.row)}
        return linked | set(_FORUM_PARAM.findall(thread.link.url))

    return bool(threads) and all(known & forum_ids(thread) for thread in threads)


def _is_empty(scene: Scene, own_id: str) -> bool:
    """It takes evidence: without any, a page that has no rows was not understood."""
    said = surroundings.says(scene, words.EMPTY)
    is_said = any(not words.NOTHING_NEW.search(text[:30]) for text in said)
    heads = (scene.outline.words(n) for n in scene.outline.nodes if n.tag == "tr" and n.size < 80)
    is_bare = any(words.LAST.search(head) and words.VIEWS.search(head) for head in heads)
    is_counted = own_id in scene.habits.empty_forums
    return (is_said or is_bare or is_counted) and not surroundings.problem_of(scene)


def _hides_threads(scene: Scene, page: Page, forums: list[Item]) -> bool:
    """Without rows, it links to more threads than its sub-forums' last posts account for."""
    links = (a for a in scene.own_links if not a.fragment and not scene.outline.is_chrome(a.node))
    threads = {a.text for a in links if scene.addresses.role(a.url) == Kind.THREAD}
    return page.pager.last > 1 or len(threads) > len(forums) + _STRAY_THREADS


def _take_forums(scene: Scene, page: Page, items: list[Item]) -> None:
    """Paths that repeat, and listings that only ever lead to listings, end here with a gap."""
    links: dict[str, ForumLink] = {}
    for item in items:
        link = ForumLink(item.id, item.link.text, item.link.url, topic_count(scene, item))
        links.setdefault(item.id, link)
    page.forums = [link for link in links.values() if not repeats_itself(link.url)]
    if page.rows:
        scene.habits.barren = 0
    elif page.forums:
        scene.habits.barren += 1
    if scene.habits.barren > _MOST_BARREN:
        page.forums = []
    page.unread += len(links) - len(page.forums)


def _learn(scene: Scene, page: Page, forums: list[Family], threads: Family | None) -> None:
    habits = scene.habits
    for family in forums:
        remember(habits.forum_shapes, family.shape)
    for empty in (forum for forum in page.forums if forum.threads == 0):
        remember(habits.empty_forums, empty.id)
    habits.forum_url = habits.forum_url or (page.forums[0].url if page.forums else scene.url)
    if page.rows and threads:
        remember(habits.thread_shapes, threads.shape)
        if len(page.rows) > 2 and threads.items[-1].row.label:
            habits.slots.setdefault("row", threads.items[-1].row.slot)
        habits.by_start = habits.by_start or surroundings.start_order(scene)
