"""What a saved page says of boards: its own, those that it links to, and its Disqus forum."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from urllib.parse import urljoin

from indexwalk.page import Kind, Page
from indexwalk.reader import BoardReader
from indexwalk.urls.boards import BoardAddress, forum_folder, locate, web_address
from seeds_mining.detector.features import FORUM_WORD
from seeds_mining.detector.page import GENERIC, judge
from slicecore.urls import absolute, site_of

DISQUS = "disqus"
_NAME = r"([A-Za-z\d][\w-]{0,63})"
_DISQUS_NAME = re.compile(
    rf"""(?:disqus_shortname|disqusShortname)["']?\s*[=:]\s*["']{_NAME}["']"""
    rf"|//{_NAME}\.disqus\.com\\?/(?:embed|count|blogger_\w+|\w+_widget)\.js"
    rf"|disqus\.com/forums/{_NAME}/(?:embed|count|get_num_replies|\w+_widget)\.js"
    rf"|disqus\.com/embed/comments/\?(?:[^\s\"']{{0,200}}?[&;])?f={_NAME}"
)
_PLACEHOLDER = re.compile(r"example|(?:your|my)?[_-]?(?:disqus|site|forum)?[_-]?short[_-]?name.*")
_HREF = re.compile(r"""href\s*=\s*["']?([^\s"'<>]{1,2048})""", re.IGNORECASE)
_FORUM_TALK = re.compile(rf"{FORUM_WORD}|topic|thread|discussion")
_FEWEST_MENTIONS = 3


def disqus_forums(text: str) -> Iterator[BoardAddress]:
    for found in _DISQUS_NAME.finditer(text) if DISQUS in text else ():
        name = found[found.lastindex or 0].lower()
        if not _PLACEHOLDER.fullmatch(name):
            yield BoardAddress(f"https://{name}.disqus.com/", DISQUS, Kind.OTHER)


def linked_places(text: str, url: str) -> Iterator[BoardAddress]:
    links = (absolute(url, html.unescape(href)) for href in set(_HREF.findall(text)))
    return filter(None, map(locate, filter(None, links)))


def own_place(text: str, url: str, threshold: float) -> BoardAddress | None:
    """Return the page's place on a board, or None if it is not part of one.

    The page is parsed only if its address does not tell and its text has words typical of forums.
    """
    if place := locate(url):
        return place
    if not web_address(url) or len(_FORUM_TALK.findall(text.lower())) < _FEWEST_MENTIONS:
        return None
    page = BoardReader().read(text, url)
    seen = judge(text, url, page)
    if not seen.is_forum(threshold):
        return None
    thread = page.id if page.kind == Kind.THREAD else None
    return BoardAddress(_root(text, page), seen.engine or GENERIC, page.kind, thread)


def _root(text: str, page: Page) -> str:
    """Return the address of the page's board: the one on its site that it links to most."""
    url = web_address(page.url) or page.url
    linked = (place.board for place in linked_places(text, url))
    boards = Counter(board for board in linked if site_of(board) == site_of(url))
    if boards:
        return min(boards, key=lambda board: (-boards[board], board))
    return forum_folder(url) or urljoin(url, "." if page.kind == Kind.ENTRY else "/")
