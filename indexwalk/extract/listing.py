"""Reads a listing's rows and links to forums by a profile's rules."""

import re
from collections import Counter
from collections.abc import Iterable
from urllib.parse import urlsplit

from indexwalk.engine import Document
from indexwalk.extract.profile import GENERIC, Profile
from indexwalk.extract.rules import Rules
from indexwalk.page import ForumLink, Kind, Page, Row
from indexwalk.urls.places import role_by_words
from slicecore.markup import Element, words_of
from slicecore.urls import site_of, url_key


def read_row(
    profile: Profile, document: Document, element: Element, page: Page, link: Element | None = None
) -> Row | None:
    """Return a row's thread, or None for a heading, a notice or an advert."""
    rules = profile.listing
    links = rules["link"].first(element) if link is None else [link]
    if not links:
        return None
    url = document.link(links[0].get("href"))
    thread_id = profile.id_in("thread", url)
    if profile.name == GENERIC and not thread_id and profile.id_in("forum", url):
        return None  # A sub-forum's row can look like a thread's.
    if not (thread_id and thread_id.isdecimal()):  # A rename changes a slug, but no number.
        thread_id = rules["id"].value(element) or thread_id
    if not url or not thread_id:
        page.unread += 1
        return None
    for shape in profile.urls["jump"]:
        url = shape.sub("", url)
    views, posts = rules["views"].number(element), rules["posts"].number(element)
    row = Row(
        thread_id,
        url,
        next(filter(None, map(words_of, [links[0], *element.iter("a")])), ""),
        sticky=_is_marked(rules["sticky"], element),
        moved=_is_marked(rules["moved"], element),
        replies=posts - 1 if posts else rules["replies"].number(element),
        started=rules["started"].stamp(element),
        last_post=rules["last_post"].stamp(element),
        meta={} if views is None else {"views": views},
    )
    if rules["reply"]:
        replies = rules["reply"].first(element)
        row.replies = len(replies)
        if replies:  # A tree is not in order of time, but its posts are numbered in that order.
            newest = max(replies, key=_number_in_address)
            row.last_post = rules["last_post"].stamp(next(newest.iterancestors("li"), element))
    return row


def title_link(profile: Profile, document: Document, row: Element) -> Element | None:
    """Return the title of a row that learnt rules miss, such as a pinned thread's in bold.

    A sub-forum's row links to a thread too, but only after its own name.
    """
    for anchor in row.iter("a"):
        url, words = document.link(anchor.get("href")), words_of(anchor)
        if not words or words.isdecimal():
            continue
        if profile.id_in("thread", url):
            return anchor
        if profile.id_in("forum", url):
            break
    return None


def _number_in_address(link: Element) -> int:
    return max(map(int, re.findall(r"\d{1,15}", link.get("href", ""))), default=0)


def _is_marked(rules: Rules, row: Element) -> bool:
    """A mark is an element, or text or attributes in which a rule's pattern is found."""
    return any(rule.is_found(row) for rule in rules.rules)


def sub_forums(
    profile: Profile, document: Document, page: Page, rows: set[Element]
) -> list[ForumLink]:
    """Return the forums that a page lists. If most links are not understood, flag the page.

    In a forum's `rows`, a link to another forum only says where an announcement was made.
    """
    links, unrecognised = [], 0
    for anchor in profile.listing["forum_link"].every(document.root):
        if link := _forum_link(profile, document, anchor):
            link.threads = profile.listing["forum_threads"].number(anchor)
            links.append(link)
        else:
            unrecognised += _is_of_unknown_shape(profile, document, anchor)
    counts, taken = profile.listing["forum_threads"], set()
    for anchor in profile.listing["other_link"].every(document.root):
        link = _forum_link(profile, document, anchor)
        if not link or (page.id and _is_announced(profile, anchor, rows)):
            continue
        is_plain = role_by_words(link.url) in (None, Kind.INDEX) and not link.name.isdecimal()
        if is_plain and link.id != page.id and not profile.id_in("thread", link.url):
            links.append(link)
            # A row's count is that of its first link. Later ones are its sub-forums.
            cells = counts.first(anchor)[:1]
            link.threads = counts.number(anchor) if cells and cells[0] not in taken else None
            taken.update(cells)
    if unrecognised > len(links) > 0:  # A few are expected: links in the forums' descriptions.
        page.unread += 1
    # A board's links can name another host than its pages came from. Other sites' are adverts.
    sites = Counter(site_of(link.url) for link in links).most_common(1)
    ours = {site_of(document.base), *(site for site, count in sites if count > len(links) / 2)}
    return _distinct(link for link in links if site_of(link.url) in ours)


def _is_announced(profile: Profile, anchor: Element, rows: set[Element]) -> bool:
    row = next((above for above in anchor.iterancestors() if above in rows), None)
    return row is not None and _is_marked(profile.listing["sticky"], row)


def trail(profile: Profile, document: Document) -> list[ForumLink]:
    """Return the forums in the page's breadcrumbs."""
    anchors = profile.page["trail"].first(document.root)
    return _distinct(_forum_link(profile, document, anchor) for anchor in anchors)


def path_id(url: str) -> str:
    """Return the id of a forum whose search-friendly address holds no number."""
    return url_key(url.partition("?")[0]).partition("/")[2].strip("/") or "/"


def _forum_id(profile: Profile, url: str) -> str | None:
    if (forum_id := profile.id_in("forum", url)) or not profile.urls["named_forum"]:
        return forum_id
    path = urlsplit(url)._replace(scheme="", netloc="").geturl()
    return path_id(url) if profile.id_in("named_forum", path) else None


def _forum_link(profile: Profile, document: Document, anchor: Element) -> ForumLink | None:
    name, url = words_of(anchor), document.link(anchor.get("href"))
    forum_id = _forum_id(profile, url) if name and url else None
    return ForumLink(forum_id, name, url) if forum_id and url else None


def _is_of_unknown_shape(profile: Profile, document: Document, anchor: Element) -> bool:
    url = document.link(anchor.get("href"))
    if not url or not words_of(anchor) or site_of(url) != site_of(document.base):
        return False
    return not (profile.id_in("thread", url) or profile.id_in("member", url))


def _distinct(links: Iterable[ForumLink | None]) -> list[ForumLink]:
    by_id: dict[str, ForumLink] = {}
    for link in filter(None, links):
        by_id.setdefault(link.id, link)
    return list(by_id.values())
