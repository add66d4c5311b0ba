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
    """Return addresses with how promising each is. A link into a board stands for its root."""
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
    """Yield the addresses that a browser would load unasked: those of refreshes and frames."""
    for element in document.root.iter("meta", "frame", "iframe"):
        url = web_address(document.link(_forward_target(element)) or "")
        # Most inline frames hold videos or advertisements.
        if url and (element.tag != "iframe" or _FORUM.search(url.lower())):
            yield url


def _forward_target(element: Element) -> str | None:
    if element.get("http-equiv", "").lower() != "refresh":
        return element.get("src")
    refresh = _FORWARD.match(element.get("content", ""))
    return refresh[1] if refresh else None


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
    """Return how likely a link is to lead to the forum of the site at `home`. 0 is not at all."""
    is_menu_item = len(label) <= _MENU_LABEL
    says_forum = is_menu_item and bool(_FORUM.search(label))
    place = locate(url)
    if not _same_site(home, url):
        # Another site's forum is this one's only if the menu calls it that and little else.
        is_hosted = place is not None and place.engine in HOSTS
        return LIKELY if says_forum and (is_hosted or _is_own_name(label)) else 0
    address = _address_words(url)
    signs = [says_forum, _FORUM.search(address.replace("_", " ")), place]
    promise = LIKELY * sum(map(bool, signs))
    if not is_menu_item:
        return promise
    if _MEETING_PLACE.search(f"{label} {address}"):
        return promise + 2
    return promise or POSSIBLE * bool(_NEARBY.search(label))


def _address_words(url: str) -> str:
    """Return the sub-domain, first folders and query. Long parts are titles, and are left out."""
    parts = urlsplit(url.lower())
    address = " ".join([parts.netloc.partition(".")[0], *parts.path.split("/")[:3], parts.query])
    return " ".join(word for word in address.split() if len(word) <= _MENU_LABEL)


def _is_own_name(label: str) -> bool:
    """Return whether a label says no more than "our forum", "discussion board" or the like."""
    rest = re.sub(r"\b(?:our|my|the|visit|join|discussion|support|community|user)\b", "", label)
    return not re.search(r"\w", _FORUM.sub("", rest))


def _same_site(one: str, other: str) -> bool:
    """Return whether `other` is on the site, a sub-domain, or a sibling named like a forum."""
    ours, theirs = site_of(one), site_of(other)
    name, _, parent = theirs.partition(".")
    is_sibling = "." in parent and ours.partition(".")[2] == parent and _FORUM.fullmatch(name)
    return ours == theirs or theirs.endswith(f".{ours}") or bool(is_sibling)
