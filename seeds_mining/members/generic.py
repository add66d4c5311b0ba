"""Reads member lists and profiles of engines that have no rules for them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from indexwalk.engine import Document
from indexwalk.page import Member
from indexwalk.walk.paging import Pager, label_number, read_pager
from slicecore.markup import Element, words_of
from slicecore.urls import site_of

_LIST = re.compile(
    r"\b(?:members?(?:[ _-]?list)?|users|user[ _-]?list|mlist|people|mitglieder(?:liste)?|membres"
    r"|miembros|usuarios|membros|utenti|leden(?:lijst)?|użytkownicy|пользователи|участники)\b|会员",
    re.IGNORECASE,
)
_PERSON = re.compile(r"member|profil|user|people|person|/u/|/~|[?&;](?:u|uid)=", re.IGNORECASE)
_WEBSITE = re.compile(
    r"\b(?:web ?(?:site|page|seite)?|home ?page|www|url|blog|site|sitio|sito|strona|сайт)\b"
    r"|主页|网站",
    re.IGNORECASE,
)
_NETWORKS = re.compile(r"(?:^|\.)(?:icq|aim|skype|msn|yahoo|gravatar)\.com$")
_NEXT = re.compile(
    r"(?:next|weiter|nächste|suivante?|siguiente|далее)\b.{0,8}|[›»>]", re.IGNORECASE
)
_SHORT = 40


def list_link(document: Document) -> str | None:
    for anchor, url in _own_links(document):
        if _LIST.fullmatch(words_of(anchor) or anchor.get("title") or ""):
            return url
    return None


def is_called_a_list(document: Document) -> bool:
    names = [words_of(heading) for heading in document.root.iter("title", "h1")]
    return any(map(_LIST.search, [document.url.split("/", 3)[-1], *names]))


def listed_members(document: Document) -> list[Member]:
    """The largest run of sibling rows that each link to one person."""
    people = [
        (anchor, url)
        for anchor, url in _own_links(document)
        if _PERSON.search(url.split("/", 3)[-1]) and _is_name(anchor, url, document)
    ]
    below: dict[Element, set[str]] = defaultdict(set)
    for anchor, url in people:
        for above in islice(anchor.iterancestors(), 8):
            below[above].add(url)
    runs: dict[Element | None, dict[str, Member]] = defaultdict(dict)
    for anchor, url in people:
        row = _row_of(anchor, below)
        if row.tag != "a" and not _is_furniture(row):
            website = next((link for _, link in _outside_links(document, row)), None)
            runs[row.getparent()].setdefault(url, Member(url, url, words_of(anchor), website))
    return list(max(runs.values(), key=len, default={}).values())


def has_website_column(document: Document) -> bool:
    headings = map(words_of, document.root.iter("th"))
    return any(len(words) < _SHORT and _WEBSITE.search(words) for words in headings)


def profile_website(document: Document) -> str | None:
    """An outside link that is labelled as a website, unlike those of signatures and footers."""
    for anchor, url in _outside_links(document, document.root):
        is_own = "me" in (anchor.get("rel") or "").split()
        if (is_own or any(map(_WEBSITE.search, _labels(anchor)))) and not _is_furniture(anchor):
            return url
    return None


def pager(document: Document, number: int | None) -> Pager:
    links = [(words_of(anchor), url, anchor.get("rel")) for anchor, url in _own_links(document)]
    following = (url for label, url, rel in links if rel == "next" or _NEXT.fullmatch(label))
    numbered = [(label, url) for label, url, _ in links if _LIST.search(url.split("/", 3)[-1])]
    numbered = [link for link in numbered if label_number(link[0])]
    return read_pager(numbered, number, next(following, None), document.url)


def asks_for_password(document: Document) -> bool:
    return document.root.find(".//input[@type='password']") is not None


def _own_links(document: Document) -> Iterator[tuple[Element, str]]:
    for anchor in document.root.iter("a"):
        url = document.link(anchor.get("href"))
        if url and site_of(url) == site_of(document.base):
            yield anchor, url


def _outside_links(document: Document, holder: Element) -> Iterator[tuple[Element, str]]:
    for anchor in holder.iter("a"):
        url = document.link(anchor.get("href"))
        if url and site_of(url) != site_of(document.base) and not _NETWORKS.search(site_of(url)):
            yield anchor, url


def _is_name(anchor: Element, url: str, document: Document) -> bool:
    """Not a page number, a letter, a column's heading, or a button beside the name."""
    label = words_of(anchor)
    is_control = re.search(r"sort|order|[?&;/](?:page|start)\b|search|mail|message|[/=]pm\b", url)
    is_word = len(label) > 1 and not label_number(label) and not _LIST.fullmatch(label)
    return is_word and not is_control and url != document.url


def _row_of(anchor: Element, below: dict[Element, set[str]]) -> Element:
    """The widest element around a name that holds no other."""
    row = anchor
    for above in anchor.iterancestors():
        if len(below.get(above, ())) != 1 or row.tag in ("tr", "li") or above.tag == "body":
            break
        row = above
    return row


def _is_furniture(element: Element) -> bool:
    return any(
        above.tag in ("nav", "footer") or re.search("footer|signature", _names_of(above))
        for above in (element, *element.iterancestors())
        if above.tag not in ("body", "html")
    )


def _names_of(element: Element) -> str:
    return f"{element.get('class', '')} {element.get('id', '')}".lower()


def _labels(anchor: Element) -> Iterator[str]:
    """What a link is called, by itself and by the text just before it."""
    own = words_of(anchor)
    yield "" if "." in own else own[:_SHORT]
    yield f"{anchor.get('title', '')} {_names_of(anchor)}"
    yield from (image.get("alt", "") for image in anchor.iter("img"))
    before = anchor.xpath("preceding::text()[normalize-space(translate(., ':', ''))][1]")
    yield from (text for text in map(str, before) if len(text.strip()) < _SHORT)  # type: ignore[arg-type]
