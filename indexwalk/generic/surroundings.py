"""What a page says around its rows and posts: title, trail, clock, and why it has none."""

import re
from itertools import islice

from indexwalk.generic import names, words
from indexwalk.generic.outline import PageNode, inside
from indexwalk.generic.scene import Scene
from indexwalk.page import ForumLink, Kind
from indexwalk.parked import PARKED_PHRASE
from indexwalk.urls.places import role_by_words
from indexwalk.urls.shapes import tail_of
from slicecore.markup import words_of
from slicecore.records import Reason

PARKED = "parked domain"
ARCHIVE_ERROR = "archive's error page"
_PAGE_SUFFIX = re.compile(r"\W+(?:page|seite) \d+(?: of \d+)?\W*$", re.IGNORECASE)
_TITLE_NAME = re.compile(r"title|subject|active|last")
_FORUM_SCHEMA = re.compile(r"DiscussionForumPosting|schema\.org/(?:QAPage|Question)\b")
_FORUM_URL = re.compile(
    r"forum|foro|board|bbs|community|discuss|talk|[/?](?:topic|thread)s?\b", re.I
)
_BOARD_MARKUP = re.compile(r"forum|thread|topic|postbit|last[-_]?post|signature|poster|sticky")
_FORUM_ROW_MARKUP = re.compile(r"forum[-_]?(?:title|info|name|bit|desc|post|message|row)")
_BLOG_COMMENTS = re.compile(r"wp-comments-post|id=.commentform|class=.comment-?list")
_SORT_PARAM = re.compile(r"[?&;](\w*(?:sort|order)\w*)=(\w+)", re.IGNORECASE)
_START_KEYS = frozenset("started dateline start_date post_date created first_post creation".split())
_SHORT_PAGE = 3000


def title_of(scene: Scene) -> str | None:
    """The longest heading that the page's title repeats. One that links elsewhere is the site's."""
    whole = scene.outline.title
    own: list[str] = []
    others: list[str] = []
    for node in scene.outline.nodes:
        is_heading = node.tag in ("h1", "h2", "h3") or _TITLE_NAME.search(node.names)
        if is_heading and 0 < node.size <= len(whole) and (text := words_of(node.element)) in whole:
            links = inside(scene.own_links, node)
            is_site = (
                links
                and scene.addresses.role(links[0].url) is None
                and tail_of(links[0].url) != tail_of(scene.url)
            )
            (others if is_site else own).append(text)
    for text in others:
        whole = re.sub(rf"^{re.escape(text)} \W+ | \W+ {re.escape(text)}$", "", whole)
    first = [text for text in own if whole.startswith(text)]
    return max(first or own, key=len, default=None) or _PAGE_SUFFIX.sub("", whole) or None


def trail_of(scene: Scene) -> list[ForumLink]:
    for box in scene.outline.nodes:
        is_trail = box.meaning & names.TRAIL and (box.tag != "nav" or "crumb" in box.names)
        if is_trail and box.size < 400 and "menu" not in box.names:
            links: dict[str, ForumLink] = {}
            for link in inside(scene.own_links, box):
                key = link.text and not link.text.isdecimal() and scene.addresses.forum_id(link.url)
                if key:
                    links.setdefault(key, ForumLink(key, link.text, link.url))
            if 0 < len(links) < 7:
                return list(links.values())
    return []


def clock_and_zone(scene: Scene, records: list[PageNode]) -> tuple[str | None, str | None]:
    """The board's present time and the words that name its zone, outside what members wrote."""
    texts = scene.outline.texts
    start, end = (records[0].first, records[-1].last) if records else (len(texts), len(texts))
    clock = zone = None
    for at in (*range(start), *range(end, len(texts))):
        if 4 < len(texts[at].words) < 120:
            line = " ".join(text.words for text in texts[at : at + 3])
            if not zone and words.ZONE.search(texts[at].words):
                zone = line
            if not clock and (found := words.CLOCK.search(texts[at].words)):
                timed = re.match(
                    r".{0,50}?\d:\d\d(?::\d\d)?(?: ?[ap]m)?", line[found.end() :], re.I
                )
                clock = timed and timed[0]
    return clock or _unlabelled_clock(scene, start), zone


def _unlabelled_clock(scene: Scene, before: int) -> str | None:
    """A date that stands by itself at the head of the page."""
    for mark in islice(scene.marks, 1):
        is_head = any(
            re.search(r"header|upper|top", n.names) for n in islice(mark.node.upward(), 6)
        )
        is_alone = mark.node.parent and not inside(scene.outline.links, mark.node.parent)
        if mark.at < min(before, 25) and is_head and is_alone and not mark.label.strip():
            return mark.text if not mark.node.is_linked and mark.is_exact else None
    return None


def start_order(scene: Scene) -> dict[str, str]:
    """The parameters of a link that sorts the listing by start, turned to oldest first."""
    for link in scene.own_links:
        params = dict(_SORT_PARAM.findall(link.url))
        if _START_KEYS & set(params.values()):
            params |= dict(re.findall(r"[?&;](\w+)=(asc|desc)\b", link.url, re.IGNORECASE))
            turned = {"desc": "asc", "DESC": "ASC"}
            return {name: turned.get(value, value) for name, value in params.items()}
    return {}


def forum_signs(scene: Scene) -> int:
    """How many things say that this is a board. Comments under an article look like posts too."""
    text, outline = scene.outline.document.text, scene.outline
    short = [t.words for t in outline.texts if len(t.words) < 30]
    talk = {word.lower() for word in words.BOARD_TALK.findall("\n".join(short))}
    markup = " ".join({node.names for node in outline.nodes})
    forum_urls = (link.url for link in scene.own_links if "forum" in tail_of(link.url))
    signs = [
        _FORUM_URL.search(scene.url),
        scene.addresses.role(scene.url) in (Kind.THREAD, Kind.INDEX),
        words.FORUM.search(outline.title) or any(map(words.FORUM.search, short)),
        words.FORUM.search(outline.title),
        len(set(_BOARD_MARKUP.findall(markup))) > 1,
        _FORUM_ROW_MARKUP.search(markup),
        any(map(words.LAST_POST.match, short)),
        sum(mark.is_about_member for mark in scene.marks) > 1,
        len(talk) > 1,
        len(talk) > 3,
        len({link.url for link in scene.member_links}) > 1,
    ]
    strong = [
        _FORUM_SCHEMA.search(text),
        len({url for url in forum_urls if role_by_words(url) == Kind.INDEX}) > 1,
    ]
    is_blog = _BLOG_COMMENTS.search(text)
    return sum(map(bool, signs)) + 2 * sum(map(bool, strong)) - 2 * bool(is_blog)


def says(scene: Scene, pattern: re.Pattern[str]) -> list[str]:
    """The page's own short messages that match, outside its menus and links."""
    texts = (text for text in scene.outline.texts if len(text.words) < 300)
    found = (text for text in texts if not text.node.is_linked and pattern.search(text.words))
    return [text.words for text in found if not scene.outline.is_chrome(text.node)]


def problem_of(scene: Scene) -> str | None:
    """Why a page without rows or posts has none, if it says."""
    outline = scene.outline
    if outline.root.prose > _SHORT_PAGE * 2:
        return None
    everything = f"{outline.title} {outline.words(outline.root, 400)}"
    if words.ARCHIVE_ERROR.search(everything):
        return ARCHIVE_ERROR
    if PARKED_PHRASE.search(everything):
        return PARKED
    if says(scene, words.DENIED):
        return Reason.LOGIN
    if outline.root.prose > _SHORT_PAGE:
        return None
    if words.ERROR.search(outline.title) or says(scene, words.ERROR):
        return Reason.ERROR_PAGE
    is_login = re.search(r"(?:log|sign) ?in|anmeld|connexion|вход", outline.title, re.IGNORECASE)
    return Reason.LOGIN if is_login and any(map(_is_password, outline.nodes)) else None


def _is_password(node: PageNode) -> bool:
    return node.tag == "input" and node.element.get("type") == "password"
