"""Read member lists and profiles from their structure, on boards that have no rules for them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, islice

from indexwalk.engine import Document
from indexwalk.page import Kind, Member
from indexwalk.urls.places import role_by_words
from indexwalk.urls.shapes import id_in, shape_of, tail_of
from indexwalk.walk.paging import Pager, label_number, read_pager
from slicecore.markup import Element, words_of
from slicecore.urls import site_of

# Boards put these contact buttons right beside a member's website.
MESSENGERS = re.compile(
    r"(?:^|\.)(?:icq|aim|skype|gravatar|members\.msn|(?:edit|opi|profiles)\.yahoo)\.com$"
)
_LIST = re.compile(
    r"\b(?:members?(?:[ _-]?list)?|users|user[ _-]?list|mlist|people|mitglieder(?:liste)?|membres"
    r"|miembros|usuarios|membros|utenti|leden(?:lijst)?|użytkownicy|пользовател\w+|участники)\b|会员",
    re.IGNORECASE,
)
_PERSON = re.compile(r"member|profil|user|people|person", re.IGNORECASE)
# A column's heading, or a button beside a name. A member can be called "sorter" or "mailman".
_CONTROL = re.compile(
    r"[?&;](?:sort|order|sk\b)|(?:=|/(?=\w+\.php))(?:search|e?mail|\w*message|pm\b)"
    r"|/(?:search|e?mail|messages?|pm)(?:[/?]|$)"
)
_WEBSITE = re.compile(
    r"web ?s(?:ite|eite)|home ?page|\b(?:web ?(?:page)?|www|url|blog|site|sitio|sito|strona)\b"
    r"|сайт|主页|网站",
    re.IGNORECASE,
)
_NEXT = re.compile(
    r"(?:next|weiter|nächste|suivante?|siguiente|далее)\b.{0,8}|[›»>]", re.IGNORECASE
)
_TEXT_BEFORE = "string(preceding::text()[normalize-space(translate(., ':', ''))][1])"
_LONGEST_LABEL = 40
_DEEPEST_NAME_IN_ROW = 8


def member_list_url(document: Document) -> str | None:
    """Return the link that leads to the member list, going by its address or else its label."""
    links = list(_own_links(document))
    by_address = (url for _, url in links if role_by_words(url) == Kind.MEMBERLIST)
    by_label = (url for a, url in links if _LIST.fullmatch(words_of(a) or a.get("title") or ""))
    return next(chain(by_address, by_label), None)


def is_called_a_list(document: Document) -> bool:
    """Return whether the page's address, title or heading speaks of members."""
    names = [words_of(heading) for heading in document.root.iter("title", "h1")]
    return any(map(_LIST.search, [tail_of(document.url), *names]))


def listed_members(document: Document) -> list[Member]:
    """Return the members of the largest group of like rows that each link to one person."""
    people = _people(document)
    ids_below: dict[Element, set[str]] = defaultdict(set)
    for anchor, member in people:
        for ancestor in islice(anchor.iterancestors(), _DEEPEST_NAME_IN_ROW):
            ids_below[ancestor].add(member.id)
    groups: dict[tuple[str, int], dict[str, Member]] = defaultdict(dict)
    for anchor, member in people:
        row = _row_of(anchor, ids_below)
        if row is anchor:  # Names that run on in a line say who is online.
            continue
        member.website = _website_in_row(document, row, member)
        depth = len(list(row.iterancestors()))
        groups[str(row.tag), depth].setdefault(member.id, member)
    return list(max(groups.values(), key=len, default={}).values())


def has_website_column(document: Document) -> bool:
    headings = map(words_of, document.root.iter("th"))
    return any(len(words) < _LONGEST_LABEL and _WEBSITE.search(words) for words in headings)


def profile_website(document: Document) -> str | None:
    """Return the outside link that is labelled as a website, unlike those in signatures."""
    for anchor, url in _outside_links(document, document.root):
        if _is_website(anchor) and not _is_boilerplate(anchor):
            return url
    return None


def member_list_pager(document: Document, number: int | None) -> Pager:
    """Return the pager of a member list. `number` is the page's own, if that is known."""
    numbered, next_url = [], None
    for anchor, url in _own_links(document):
        label = words_of(anchor)
        if label_number(label) and _LIST.search(url.split("/", 3)[-1]):
            numbered.append((label, url))
        elif anchor.get("rel") == "next" or _NEXT.fullmatch(label):
            next_url = next_url or url
    return read_pager(numbered, number, next_url, document.url)


def _people(document: Document) -> list[tuple[Element, Member]]:
    """Return each link that bears a member's name, with that member."""
    links = list(_links(document, document.root))
    # Profiles can be on a sister site, and all links can name another host than the page's.
    counts = Counter(_domain_name(url) for _, url in links)
    domains = {name for name in counts if counts[name] > len(links) / 2}
    domains.add(_domain_name(document.base))
    links = [(a, url) for a, url in links if _domain_name(url) in domains]
    links = [(a, url) for a, url in links if _is_name(a, url, document)]
    # Links that only mention a word such as "user" count if there are no plain profile links.
    links = [link for link in links if role_by_words(link[1]) == Kind.PROFILE] or links
    shape = shape_of(list(dict.fromkeys(url for _, url in links)))
    shapes = [shape] if shape else []
    return [(a, Member(id_in(shapes, url) or url, url, words_of(a))) for a, url in links]


def _is_name(anchor: Element, url: str, document: Document) -> bool:
    """Return whether a link names a person, and is no page number, initial, heading or button."""
    tail, label = tail_of(url), words_of(anchor)
    if not label or url == document.url or _CONTROL.search(tail) or _is_boilerplate(anchor):
        return False
    if role_by_words(url) == Kind.PROFILE:
        return "avatar" not in _class_and_id(anchor)  # An avatar can hold the name's initial.
    is_word = len(label) > 1 and not label_number(label) and not _LIST.fullmatch(label)
    return is_word and tail != tail_of(document.url) and bool(_PERSON.search(tail))


def _row_of(anchor: Element, ids_below: dict[Element, set[str]]) -> Element:
    """Return the widest element around a name that holds no other name."""
    row = anchor
    for ancestor in anchor.iterancestors():
        if len(ids_below.get(ancestor, ())) != 1 or row.tag in ("tr", "li"):
            break
        if ancestor.tag != "body":
            row = ancestor
    return row


def _website_in_row(document: Document, row: Element, member: Member) -> str | None:
    """Return the row's link that is labelled as a website, or else its first outside link."""
    board = site_of(member.url)
    links = [each for each in _outside_links(document, row) if site_of(each[1]) != board]
    if len(links) > 1:
        links.sort(key=lambda link: not _is_website(link[0]))
    return links[0][1] if links else None


def _is_website(anchor: Element) -> bool:
    """Return whether the link, its icon or the text just before it calls it a website."""
    if "me" in anchor.get("rel", "").split():
        return True
    text = words_of(anchor)
    labels = [] if "." in text else [text[:_LONGEST_LABEL]]  # An address is not a label.
    for element in (anchor, *anchor, *islice(anchor.iterancestors(), 1)):
        labels += [_class_and_id(element), element.get("title") or "", element.get("alt") or ""]
    before = str(anchor.xpath(_TEXT_BEFORE))
    if len(before.strip()) < _LONGEST_LABEL:
        labels.append(before)
    return any(map(_WEBSITE.search, labels))


def _is_boilerplate(element: Element) -> bool:
    return any(
        each.tag in ("nav", "footer") or re.search("footer|signature", _class_and_id(each))
        for each in (element, *element.iterancestors())
        if each.tag not in ("body", "html")
    )


def _class_and_id(element: Element) -> str:
    return f"{element.get('class', '')} {element.get('id', '')}".lower()


def _domain_name(url: str) -> str:
    return site_of(url).split(".")[-2:][0]


def _links(document: Document, holder: Element) -> Iterator[tuple[Element, str]]:
    for anchor in holder.iter("a"):
        if url := document.link(anchor.get("href")):
            yield anchor, url


def _own_links(document: Document) -> Iterator[tuple[Element, str]]:
    site = site_of(document.base)
    return (link for link in _links(document, document.root) if site_of(link[1]) == site)


def _outside_links(document: Document, holder: Element) -> Iterator[tuple[Element, str]]:
    for anchor, url in _links(document, holder):
        site = site_of(url)
        if site != site_of(document.base) and not MESSENGERS.search(site):
            yield anchor, url
