"""Reads member lists and profiles."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from indexwalk.generic import words
from indexwalk.generic.lists import row_of
from indexwalk.generic.outline import Link, Node, inside
from indexwalk.generic.pagers import find_pager
from indexwalk.generic.scene import Scene
from indexwalk.generic.surroundings import problem_of, title_of
from indexwalk.page import Kind, Member, Page
from indexwalk.urls.places import role_by_words
from indexwalk.urls.shapes import id_in, own_id_of, shape_of
from slicecore.urls import site_of

_MEMBERS = re.compile(r"member|user ?list|\busers\b|mitglieder|membres|usuarios|пользовател", re.I)
_MESSENGERS = re.compile(r"(?:^|\.)(?:icq|aim|msn|yahoo|skype|gravatar)\.com$")
_FEWEST_UNNAMED = 5


def read_members(scene: Scene, page: Page) -> list[Node]:
    """A list in which each row is headed by another member. Returns its rows."""
    is_named = scene.addresses.role(scene.url) == Kind.MEMBERLIST
    if not is_named and not _MEMBERS.search(scene.outline.title):
        return []
    named = (a for a in scene.member_links if a.text and not scene.outline.is_chrome(a.node))
    shape = shape_of(list(dict.fromkeys(link.url for link in named))) or "(?!)"
    rows = _rows(scene, shape)
    if len(rows) < (1 if is_named else _FEWEST_UNNAMED) or (len(rows) < 3 and problem_of(scene)):
        return []
    for key, link, row in rows:
        outside = _outside_links(scene, inside(scene.outline.links, row))
        website = next((a for a in outside if _is_website(scene, a)), None)
        website = website or next(iter(outside), None)
        page.members.append(Member(key, link.url, link.text, website.url if website else None))
    page.kind, nodes = Kind.MEMBERLIST, [row for _, _, row in rows]
    page.websites = list(dict.fromkeys(m.website for m in page.members if m.website))
    page.pager = find_pager(scene, Kind.MEMBERLIST, None, nodes)
    return nodes


def read_profile(scene: Scene, page: Page) -> list[Node]:
    """Only a link that is labelled as the member's site is taken for it."""
    has_facts = any(words.JOINED.search(text.words[:40]) for text in scene.outline.texts)
    if not has_facts or problem_of(scene) or not (key := own_id_of(scene.url)):
        return []
    outside = _outside_links(scene, scene.outline.links)
    website = next((link.url for link in outside if _is_website(scene, link)), None)
    page.kind, page.title = Kind.PROFILE, title_of(scene)
    page.members = [Member(key, scene.url, page.title or "", website)]
    page.websites = [website] if website else []
    return [scene.outline.root]


def member_list_url(scene: Scene) -> str | None:
    return next((a.url for a in scene.own_links if role_by_words(a.url) == Kind.MEMBERLIST), None)


def _rows(scene: Scene, shape: str) -> list[tuple[str, Link, Node]]:
    firsts: dict[str, Link] = {}
    for link in scene.member_links:
        key = link.text and id_in([shape], link.url)
        if key and not scene.outline.is_chrome(link.node):
            firsts.setdefault(key, link)
    nodes = [link.node for link in firsts.values()]
    builds = defaultdict(list)
    for at, (key, link) in enumerate(firsts.items()):
        row = row_of(scene, link.node, nodes[max(at - 1, 0) : at] + nodes[at + 1 : at + 2])
        builds[row.tag, row.depth].append((key, link, row))
    return max(builds.values(), key=len, default=[])


def _outside_links(scene: Scene, links: Sequence[Link]) -> list[Link]:
    sites = ((link, site_of(link.url)) for link in links)
    outside = (a for a, site in sites if site not in scene.sites and not _MESSENGERS.search(site))
    return [link for link in outside if not scene.outline.is_chrome(link.node)]


def _is_website(scene: Scene, link: Link) -> bool:
    node = link.node
    before = scene.outline.texts[max(node.first - 1, 0) : node.first]
    near = [*islice(node.upward(), 2), *node.kids]
    labels = [text.words for text in before] + ([] if "." in link.text else [link.text])
    labels += [f"{n.names} {n.element.get('title', '')} {n.element.get('alt', '')}" for n in near]
    return any(words.WEBSITE.search(label) for label in labels if len(label) < 80)
