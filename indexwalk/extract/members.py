"""Reads member lists and members' profiles by a profile's rules."""

from indexwalk.engine import Document
from indexwalk.extract.profile import Profile
from indexwalk.extract.rules import Rules
from indexwalk.members import MESSENGERS
from indexwalk.page import Member
from slicecore.markup import Element, words_of
from slicecore.urls import absolute, site_of


def listed_members(profile: Profile, document: Document, rows: list[Element]) -> list[Member]:
    members = filter(None, (_member_in(profile, document, row) for row in rows))
    return list({member.id: member for member in members}.values())


def shown_member(profile: Profile, document: Document) -> Member | None:
    """Return the member whose profile this page is, or None if it is no profile."""
    rules, root = profile.profile, document.root
    if not rules["marker"].first(root):
        return None
    name = rules["name"].value(root) or ""
    website = _website(rules["website"], document, root)
    return Member(profile.id_in("member", document.url) or name, document.url, name, website)


def _member_in(profile: Profile, document: Document, row: Element) -> Member | None:
    for anchor in row.iter("a"):
        url, name = document.link(anchor.get("href")), words_of(anchor)
        is_avatar = "avatar" in (anchor.get("class") or "")  # It can hold the name's initial.
        if url and name and not is_avatar and (member_id := profile.id_in("member", url)):
            return Member(member_id, url, name, _website(profile.members["website"], document, row))
    return None


def _website(rules: Rules, document: Document, holder: Element) -> str | None:
    for url in filter(None, (absolute(document.base, href) for href in rules.values(holder))):
        site = site_of(url)
        if site != site_of(document.base) and not MESSENGERS.search(site):
            return url
    return None
