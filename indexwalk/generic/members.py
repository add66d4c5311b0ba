"""Decide whether a page is a member list or a profile, and fill it in if so."""

from indexwalk.generic import words
from indexwalk.generic.outline import PageNode
from indexwalk.generic.pagers import find_pager
from indexwalk.generic.scene import Scene
from indexwalk.generic.surroundings import problem_of, title_of
from indexwalk.members import is_called_a_list, listed_members, profile_website
from indexwalk.page import Kind, Member, Page
from indexwalk.urls.shapes import own_id_of

_FEWEST_WITHOUT_LIST_ADDRESS = 5
_FEWEST_ON_AN_ERROR_PAGE = 3


def read_members(scene: Scene, page: Page) -> list[PageNode]:
    """Fill in a member list. Return the nodes that were read, or none if the page is no list."""
    document = scene.outline.document
    has_list_address = scene.addresses.role(scene.url) == Kind.MEMBERLIST
    if not has_list_address and not is_called_a_list(document):
        return []
    members = listed_members(document)
    if len(members) < (1 if has_list_address else _FEWEST_WITHOUT_LIST_ADDRESS):
        return []
    if len(members) < _FEWEST_ON_AN_ERROR_PAGE and problem_of(scene):
        return []
    page.kind, page.members = Kind.MEMBERLIST, members
    page.websites = list(dict.fromkeys(m.website for m in members if m.website))
    page.pager = find_pager(scene, Kind.MEMBERLIST, None, [])
    return [scene.outline.root]


def read_profile(scene: Scene, page: Page) -> list[PageNode]:
    """Fill in a member's profile. Return the nodes that were read, or none if it is no profile."""
    has_facts = any(words.JOINED.search(text.words[:40]) for text in scene.outline.texts)
    if not has_facts or problem_of(scene) or not (member_id := own_id_of(scene.url)):
        return []
    website = profile_website(scene.outline.document)
    page.kind, page.title = Kind.PROFILE, title_of(scene)
    page.members = [Member(member_id, scene.url, page.title or "", website)]
    page.websites = [website] if website else []
    return [scene.outline.root]
