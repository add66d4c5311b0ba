"""The links of a page that are most likely to lead to its site's forum."""

import re
from collections import Counter
from collections.abc import Iterator
from urllib.parse import urlsplit

from indexwalk.engine import Document
from indexwalk.urls.boards import locate, web_address
from indexwalk.urls.hosts import HOSTS
from seeds_mining.detector.features import FORUM_WORD
from slicecore.markup import Element, words_of
from slicecore.urls import site_of

SURE, LIKELY, POSSIBLE = 6, 3, 1
_FORUM = re.compile(FORUM_WORD + r"|phpbb|\b(?:smf|mybb|vb|ipb|boards?)\b(?! of| member| game)")
_MEETING_PLACE = re.compile(
    r"communit|comunidad|communauté|gemeinschaft|сообщество|社区|discuss|diskussion|\btalk\b"
)
_NEARBY = re.compile(r"\b(?:support|help|connect|interact|members|club|enter|home|site ?map)\b")
_NOT_A_PAGE = re.compile(r"\.(?:jpe?g|png|gif|svg|pdf|zip|mp[34]|css|js|xml|rss|exe)$|/feed/?$")
_FORWARD = re.compile(r"""^\s*\d\s*[;,]\s*url\s*=\s*["']?([^"']+)""", re.IGNORECASE)
_MENU_LABEL = 30


def leads(document: Document) -> dict[str, int]:
    """Addresses and how promising each is. Links into a board stand for its root."""
    found: Counter[str] = Counter()
    for url, label in _links(document):
        place = locate(url)
        target = place.board if place else url
        promise = _promise(document.url, url, label)
        found[target] = max(found[target], promise)
    for url in forwards(document):
        found[url] = max(found[url], LIKELY)
    return {url: promise for url, promise in found.most_common() if promise}


def forwards(document: Document) -> Iterator[str]:
    """Where a page sends the browser by itself: a refresh, or its frames."""
    for element in document.root.iter("meta", "frame", "iframe"):
        is_refresh = (element.get("http-equiv") or "").lower() == "refresh"
        refresh = is_refresh and _FORWARD.match(element.get("content") or "")
        url = web_address(document.link(refresh[1] if refresh else element.get("src")) or "")
        if url and (element.tag != "iframe" or _FORUM.search(url.lower())):
            yield url


def _links(document: Document) -> Iterator[tuple[str, str]]:
    for anchor in document.root.iter("a", "area"):
        url = web_address(document.link(anchor.get("href")) or "")
        if url and not _NOT_A_PAGE.search(urlsplit(url).path.lower()):
            yield url, _label(anchor).lower()


def _label(anchor: Element) -> str:
    pictured = (image.get("alt") for image in anchor.iter("img"))
    hints = (anchor.get("title"), anchor.get("alt"), *pictured)
    return words_of(anchor) or next(filter(None, hints), "")


def _promise(home: str, url: str, label: str) -> int:
    is_menu_item = len(label) <= _MENU_LABEL
    says_forum = is_menu_item and bool(_FORUM.search(label))
    place = locate(url)
    if not _same_site(home, url):
        # Another site's forum is this one's only if the menu calls it that and little else.
        is_hosted = place is not None and place.engine in HOSTS
        return LIKELY if says_forum and (is_hosted or _is_own_name(label)) else 0
    parts = urlsplit(url.lower())
    address = " ".join([parts.netloc.partition(".")[0], *parts.path.split("/")[:3], parts.query])
    address = " ".join(word for word in address.split() if len(word) <= _MENU_LABEL)
    promise = LIKELY * (says_forum + bool(_FORUM.search(address.replace("_", " "))) + bool(place))
    if is_menu_item and _MEETING_PLACE.search(f"{label} {address}"):
        promise += 2
    return promise or POSSIBLE * bool(is_menu_item and _NEARBY.search(label))


def _is_own_name(label: str) -> bool:
    rest = re.sub(r"\b(?:our|my|the|visit|join|discussion|support|community|user)\b", "", label)
    return not re.search(r"\w", _FORUM.sub("", rest))


def _same_site(one: str, other: str) -> bool:
    """Sub-domains count, and a sibling whose name says that it is the forum."""
    ours, theirs = site_of(one), site_of(other)
    name, _, parent = theirs.partition(".")
    is_sibling = "." in parent and ours.partition(".")[2] == parent and _FORUM.fullmatch(name)
    return ours == theirs or theirs.endswith(f".{ours}") or bool(is_sibling)
