"""Reads a page's posts by a profile's rules."""

from typing import Any

from indexwalk.dates.stamp import Stamp
from indexwalk.engine import Document
from indexwalk.extract.profile import Profile
from indexwalk.page import Page, PagePost
from slicecore.body import body_of
from slicecore.markup import Element, remove
from slicecore.urls import absolute, without_session

_COUNTS = ("post_count", "likes", "reputation")


def read_posts(
    profile: Profile, document: Document, dated: dict[Element, Stamp | None], page: Page
) -> list[PagePost]:
    """Return the page's posts, without adverts and empty templates that only look like posts.

    Where an engine shows no ids, a post's place in its thread is used as its id.
    """
    rules = profile.thread
    posts: dict[str, PagePost] = {}
    for place, (element, created) in enumerate(dated.items(), 1):
        by_place = None if rules["post_id"] else f"{page.id}-{page.pager.number}-{place}"
        post_id, bodies = by_place or rules["post_id"].value(element), rules["body"].first(element)
        if not post_id or not bodies:
            page.unread += bool((post_id or bodies) and created)
        elif post_id not in posts:
            posts[post_id] = _post(profile, document, element, post_id, bodies[0])
            posts[post_id].created = created
    return list(posts.values())


def _post(
    profile: Profile, document: Document, element: Element, post_id: str, body: Element
) -> PagePost:
    rules = profile.thread
    author_url = document.link(rules["author_link"].value(element))
    edited = rules["edited"].stamp(element)
    author, meta = rules["author"].value(element), _meta(profile, document, element)
    quotes = set(rules["quote"].every(body))
    _clean(profile, document, body)
    address = profile.post_url and profile.post_url.format(id=post_id, page=document.url)
    return PagePost(
        post_id,
        body_of(body, document.base, quotes),
        author=author,
        author_id=profile.id_in("member", author_url),
        author_url=author_url,
        url=absolute(document.base, address),
        edited=edited,
        meta=meta,
    )


def _meta(profile: Profile, document: Document, element: Element) -> dict[str, Any]:
    meta: dict[str, Any] = {}
    for name in profile.post_meta.sources:
        rules = profile.post_meta[name]
        if name == "attachments":
            files = (a.get("href") or a.get("src") for a in rules.every(element))
            meta[name] = list(dict.fromkeys(filter(None, map(document.link, files)))) or None
        else:
            meta[name] = rules.number(element) if name in _COUNTS else rules.value(element)
    return {name: value for name, value in meta.items() if value is not None}


def _clean(profile: Profile, document: Document, body: Element) -> None:
    """Leave the author's own words, with addresses that work outside the page."""
    for furniture in profile.thread["furniture"].every(body):
        remove(furniture)
    if profile.signature_mark:
        _cut_signature(body, profile.signature_mark)
    for element in body.iter("a", "img"):
        name = "href" if element.tag == "a" else "src"
        address = element.get(name) or "#"
        if not address.startswith("#") and (url := absolute(document.base, address)):
            try:
                element.set(name, without_session(url))
            except ValueError:  # A control character: the link stays as it was written.
                continue


def _cut_signature(body: Element, mark: str) -> None:
    """For engines that put only a line of underscores between a post and its signature."""
    lines = [br for br in body.iter("br") if (br.tail or "").strip() == mark]
    if lines:
        last = lines[-1]
        chain = [last, *last.iterancestors()]
        for element in chain[: chain.index(body)]:
            element.tail = None
            for later in list(element.itersiblings()):
                later.tail = None
                remove(later)
        remove(last)
