"""Decides what kind of page this is, reads it, and learns from it."""

import re
from dataclasses import replace

from indexwalk.engine import Document, ListingOptions
from indexwalk.generic import names, surroundings, words
from indexwalk.generic.feeds import advertised_feeds
from indexwalk.generic.habits import Habits
from indexwalk.generic.listings import read_listing
from indexwalk.generic.lists import Item, find_families, forum_items, thread_list
from indexwalk.generic.members import read_members, read_profile
from indexwalk.generic.outline import Outline, PageNode
from indexwalk.generic.pagers import find_pager
from indexwalk.generic.posts import learn_slots, read_posts
from indexwalk.generic.records import PostBlock, find_records, swallowed
from indexwalk.generic.scene import Scene
from indexwalk.generic.trees import Tree, date_rows, family_of_trees, find_trees, unread_trees
from indexwalk.page import Kind, Page
from indexwalk.urls.places import Addresses, Locator, Place, UrlProfile, url_profile
from indexwalk.urls.shapes import tail_of

GENERIC = "generic"
_ENOUGH_SIGNS = 3
_LONGEST_NOTICE = 300


class GenericEngine:
    """`urls` are a user's own URL shapes. `profile` knows those of the engine that was seen."""

    name = GENERIC

    def __init__(
        self,
        habits: Habits | None = None,
        urls: dict[str, list[str]] | None = None,
        profile: Locator | None = None,
        language: str | None = None,
    ) -> None:
        self.habits = habits or Habits()
        self._urls, self._profile, self._language = urls or {}, profile, language
        self.options = self._options()

    def locate(self, url: str) -> Place | None:
        return self._addresses(url).locate(url)

    def read(self, document: Document) -> Page:
        declared = re.match(r"[a-z]{2,3}\b", (document.root.get("lang") or "").lower())
        language = self._language or (declared[0] if declared else "en")
        scene = Scene(Outline(document), self.habits, self._addresses(document.url), language)
        page = Page(document.url)
        records = _read(scene, page)
        if page.kind == Kind.OTHER:
            page.problem = surroundings.problem_of(scene)
            return page
        page.engine = url_profile(document.url).engine or GENERIC
        self.habits.feeds = self.habits.feeds or advertised_feeds(scene)
        page.clock, page.footer = surroundings.clock_and_zone(scene, records)
        if page.kind in (Kind.INDEX, Kind.THREAD):
            page.title = surroundings.title_of(scene)
            trail = surroundings.trail_of(scene)
            page.trail = [link for link in trail if page.posts or link.id != page.id]
        return page

    def _addresses(self, url: str) -> Addresses:
        host = url_profile(url)
        threads, forums = self._urls.get("thread", []), self._urls.get("forum", [])
        given = UrlProfile(thread=threads + host.thread, forum=forums + host.forum)
        return Addresses(self.habits, given, self._profile)

    def _options(self) -> ListingOptions:
        known = ListingOptions(**url_profile(self.habits.forum_url or "").options)
        return replace(known, by_start=known.by_start or self.habits.by_start)


def _read(scene: Scene, page: Page) -> list[PageNode]:
    """Fills in the page. Returns its rows or posts."""
    role, place = scene.addresses.role(scene.url), scene.addresses.locate(scene.url)
    if not place and surroundings.forum_signs(scene) < _ENOUGH_SIGNS - scene.habits.knows_board:
        return []
    if role == Kind.PROFILE:
        return read_profile(scene, page)
    if role == Kind.MEMBERLIST:
        return read_members(scene, page)
    if role != Kind.THREAD and (trees := find_trees(scene)):
        return _read_trees(scene, page, trees)
    records = [] if place and role == Kind.INDEX else find_records(scene)
    if role == Kind.THREAD and (place or records):
        return _read_thread(scene, page, records)
    families = find_families(scene)
    forums = forum_items(scene, families)
    threads = thread_list(scene, families, forums)
    items = [*(threads.items if threads else []), *forums]
    is_beside_a_list = threads and len(threads.items) > len(records) and _are_aside(scene, records)
    if not scene.is_at_root and not is_beside_a_list and _is_thread(records, items, role):
        return _read_thread(scene, page, records)
    return read_listing(scene, page, families, forums, threads) or read_members(scene, page)


def _read_trees(scene: Scene, page: Page, trees: list[Tree]) -> list[PageNode]:
    families = find_families(scene)
    rows = read_listing(scene, page, families, forum_items(scene, families), family_of_trees(trees))
    date_rows(page.rows, trees)
    page.unread += unread_trees(scene, trees)
    return rows


def _is_thread(records: list[PostBlock], items: list[Item], role: Kind | None) -> bool:
    """Rows with an excerpt or a description look like posts, but each is headed by a link."""
    rows = [i for i in items if (i.is_dated or i.is_counted) and not i.link.text.startswith("#")]
    titles = {row.link.text for row in rows}
    heads = [next((i for i in rows if _heads(i, record)), None) for record in records[:20]]
    headed = min(len({i.id for i in heads if i}), len({i.link.text for i in heads if i}))
    is_signed = any(record.byline for record in records)
    lists_replies = role == Kind.INDEX and headed > 2 and all(heads)
    if not is_signed or lists_replies or headed > max(len(heads) / 2, 1):
        return False
    if len(records) > 1:
        bodies = [record.body for record in records if record.body]
        return any(body.holds_body for body in bodies) or len(titles) < max(3, len(records))
    body = records[0].body
    is_first = all(row.link.node.at > records[0].parts[0].at for row in rows)
    is_named = body and (body.holds_body or (body.meaning & names.TEXT and body.prose > 80))
    return role != Kind.INDEX and (len(titles) < 8 or is_first) and bool(is_named)


def _heads(item: Item, record: PostBlock) -> bool:
    link, body = item.link.node, record.body
    is_in_text = (
        body and link in body and (body.meaning & names.BODY or link.first > body.first + 2)
    )
    return link in record and not is_in_text


def _are_doubtful(scene: Scene, records: list[PostBlock]) -> bool:
    """A login wall or an error page can have a dated notice, or a box of recent posts."""
    bodies = [record.body for record in records if record.body]
    if len(records) == 1 and not (records[0].byline and records[0].mark):
        return True
    if bodies[0].slot == scene.habits.slots.get("body"):
        return False
    if len(records) == 1 and not bodies[0].meaning & (names.BODY | names.TEXT):
        text = scene.outline.words(bodies[0])
        return len(text) < _LONGEST_NOTICE and any(
            p.search(text) for p in (words.DENIED, words.ERROR)
        )
    return _are_aside(scene, records) and bool(surroundings.problem_of(scene))


def _are_aside(scene: Scene, records: list[PostBlock]) -> bool:
    return all(scene.outline.is_chrome(record.body) for record in records if record.body)


def _read_thread(scene: Scene, page: Page, records: list[PostBlock]) -> list[PageNode]:
    if not records or _are_doubtful(scene, records):
        return []
    own_id = scene.own_id(Kind.THREAD)
    # A slug may differ from the id that the thread's row had, and would pass for a merge.
    page.kind, page.id = Kind.THREAD, own_id if own_id and own_id.isdecimal() else None
    bodies = [record.body for record in records if record.body]
    page.pager = find_pager(scene, Kind.THREAD, own_id, bodies)
    page.posts = read_posts(scene, records, own_id or tail_of(scene.url), page.pager.number)
    page.unread += swallowed(scene, records)
    learn_slots(scene, records)
    return [part for record in records for part in record.parts]
